"""Quotas for one type, one volume and one group, and what Nova leaves out by microversion."""


def test_quotas_of_a_volume_type_and_of_one_volume(project, cinder, make):
    project.volume_quota(volumes___DEFAULT__=1, gigabytes___DEFAULT__=2, per_volume_gigabytes=3)
    cinder("POST /volumes", {"volume": {"size": 4}}, 413, "larger than maximum allowed limit 3G")
    cinder("POST /volumes", {"volume": {"size": 3}}, 413, "exceeds allowed gigabytes___DEFAULT__ quota")
    volume = make.volume()
    cinder("POST /volumes", {"volume": {"size": 1}}, 413, "exceeded for quota 'volumes___DEFAULT__'")
    cinder(f"POST /volumes/{volume['id']}/action", {"os-extend": {"new_size": 3}}, 413, "quota is -1G and 1G has been")
    cinder(f"POST /volumes/{volume['id']}/action", {"os-extend": {"new_size": 4}}, 413, "maximum allowed limit 3G")
    report = cinder(f"GET /os-quota-sets/{project.id}?usage=true")
    assert [report["gigabytes___DEFAULT__"][name] for name in ("in_use", "limit")] == [1, 2]
    assert cinder("GET /types/default")["name"] == "__DEFAULT__"


def test_flavors_by_microversion(nova, make):
    path = f"GET /flavors/{make.flavor('m1.tiny')}"
    later = {"description", "extra_specs"}
    shown = [nova(path, version=version).keys() & later for version in ("2.54", "2.55", "2.61")]
    assert shown == [set(), {"description"}, later]
    assert [nova(path, version=version)["swap"] for version in ("2.74", "2.75")] == ["", 0]
