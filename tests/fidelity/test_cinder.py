"""Volumes and snapshots."""

from tests.support.project import until


def test_volume_only_grows_and_its_snapshot_holds_it(cinder, make):
    volume = make.volume(metadata={"owner": "me"})
    path = f"/volumes/{volume['id']}"
    for ignored in ("metadata={'owner':'you'}", "status=error", "name=other"):
        assert len(cinder(f"GET /volumes/detail?{ignored}")) == 1
    cinder("GET /volumes/detail?status=error", None, 400, "Invalid filters", "3.31")
    cinder(f"POST {path}/action", {"os-extend": {"new_size": 1}}, 400, "must be greater than current size")
    cinder(f"POST {path}/action", {"os-extend": {"new_size": 2}}, 202)
    assert make.volume_is(volume, "available")["size"] == 2
    cinder(f"POST {path}/action", {"os-retype": {"new_type": volume["volume_type"]}}, 400)
    cinder(f"POST {path}/action", {"os-set_bootable": {"bootable": True}})
    cinder(f"POST {path}/action", {"os-update_readonly_flag": {"readonly": True}}, 202)
    cinder(f"PUT {path}/metadata", {"metadata": {"<<": "b"}}, 400, "Invalid input")
    cinder(f"PUT {path}/metadata", {"metadata": {"a": "b"}})
    found = cinder(f"GET {path}")
    assert (found["bootable"], found["metadata"]) == ("true", {"a": "b", "readonly": "True"})
    snapshot = cinder("POST /snapshots", {"snapshot": {"volume_id": volume["id"]}}, 202)
    until(lambda: cinder(f"GET /snapshots/{snapshot['id']}")["status"] == "available")
    cinder(f"DELETE {path}", None, 400, "have snapshots")
    cinder(f"DELETE /snapshots/{snapshot['id']}", None, 202)
    cinder.gone(f"/snapshots/{snapshot['id']}")


def test_volume_filters_work_where_they_are_configured(sandbox, cinder, make):
    make.volume(metadata={"owner": "me"})
    with sandbox.tuned(volume_filters=True):
        assert [len(cinder(f"GET /volumes?metadata={{'owner':'{who}'}}")) for who in ("me", "you")] == [1, 0]


def test_quota_is_refused_with_413_and_its_use_can_be_read(project, cinder, make):
    project.volume_quota(volumes=1, gigabytes=2)
    cinder("POST /volumes", {"volume": {"size": 3}}, 413, "exceeds allowed gigabytes quota")
    cinder("POST /volumes", {"volume": {"size": 1, "volume_type": "none"}}, 404, "could not be found")
    cinder("POST /volumes", {"volume": {"size": 1, "availability_zone": "mars"}}, 400, "is invalid")
    volume = make.volume()
    cinder("POST /volumes", {"volume": {"size": 1}}, 413, "VolumeLimitExceeded")
    usage = cinder(f"GET /os-quota-sets/{project.id}?usage=true")["gigabytes"]
    assert cinder("GET /limits")["absolute"]["totalVolumesUsed"] == 1
    assert (usage["limit"], usage["in_use"]) == (2, 1)
    cinder(f"DELETE /volumes/{volume['id']}", None, 202)
    cinder.gone(f"/volumes/{volume['id']}")


def test_member_may_not_filter_the_types(cinder):
    cinder("GET /types?is_public=None", None, 400, "Invalid filters", "3.59")
