"""Nova's `createImage`, with what it leaves in Glance and Cinder."""

import json

import pytest

from tests.support.project import until
from tests.support.raw import Api

TASK = "OS-EXT-STS:task_state"
BACKUP = {"createImage": {"name": "backup"}}


@pytest.fixture
def glance(project):
    return Api(project.cloud.image)


def image(project, key):
    return next((each for each in project.images() if each["id"] == key), None)


def holds(found, **wanted):
    assert {name: found.get(name) for name in wanted} == wanted


def slow_server(project, make):
    server = make.boot(metadata={"lab_snapshot_seconds": str(project.seconds(4, 0.5))})
    make.settled(server, "ACTIVE")
    return server


def begin(nova, server):
    key = nova(f"POST {server}/action", BACKUP, 202)
    until(lambda: nova(f"GET {server}")[TASK] == "image_pending_upload")
    return key


def test_image_is_queued_while_the_server_is_busy_and_then_boots(project, nova, make):
    server = slow_server(project, make)
    nova(f"POST {server}/action", {"createImage": {}}, 400, "'name' is a required property")
    nova(f"POST {server}/action", {"createImage": {"name": "i", "metadata": {"a": 1}}}, 400, "not of type 'string'")
    key = nova(f"POST {server}/action", {"createImage": {"name": "i", "metadata": {"a": "b"}}}, 202)
    busy = until(lambda: (found := nova(f"GET {server}"))[TASK] == "image_pending_upload" and found)
    holds(image(project, key), status="queued", size=None, disk_format=None, instance_uuid=busy["id"])
    assert busy["status"] == "ACTIVE"
    for action in (BACKUP, {"os-stop": None}):
        nova(f"POST {server}/action", action, 409, "task_state image_pending_upload")
    make.boot(400, "is not active", imageRef=key)

    make.settled(server, "ACTIVE")
    (found,) = project.images()
    holds(found, id=key, name="i", a="b", status="active", owner=project.id, visibility="private", min_disk=1)
    holds(found, image_type="snapshot", user_id=busy["user_id"], base_image_ref=make.image("cirros"))
    holds(found, disk_format="raw", container_format="bare", size=1024, image_state="available")
    assert make.settled(make.boot(imageRef=key), "ACTIVE")["image"]["id"] == key


def test_stopped_and_locked_server_gives_an_image_of_a_name_that_is_taken(project, nova, make):
    server = make.boot()
    make.settled(server, "ACTIVE")
    nova(f"POST {server}/action", {"os-stop": None}, 202)
    make.settled(server, "SHUTOFF")
    nova(f"POST {server}/action", {"lock": None}, 202)
    first = nova(f"POST {server}/action", BACKUP, 202)
    make.settled(server, "SHUTOFF")
    old = project.cloud.compute.post(f"{server}/action", json=BACKUP, microversion="2.44")
    assert (old.status_code, old.text) == (202, "")
    make.settled(server, "SHUTOFF")
    second = old.headers["Location"].rpartition("/images/")[2]
    assert {each["id"]: each["status"] for each in project.images()} == {first: "active", second: "active"}


def test_image_that_an_admin_makes_is_shared_with_the_servers_project(project, make):
    server, glance = make.boot(), Api(project.admin.image)
    make.settled(server, "ACTIVE")
    key = Api(project.admin.compute, "2.85")(f"POST {server}/action", BACKUP, 202)
    make.settled(server, "ACTIVE")
    holds(project.admin.image.get(f"/images/{key}").json(), status="active", visibility="shared")
    assert [each["member_id"] for each in glance(f"GET /images/{key}/members")] == [project.id]
    assert project.images() == []
    glance(f"DELETE /images/{key}", None, 204)


def test_server_that_builds_or_is_in_error_is_refused(project, nova, make):
    server = make.boot(metadata={"lab_boot_seconds": str(project.seconds(3, 0.5)), "lab_fail": "boot"})
    until(lambda: nova(f"GET {server}")[TASK] == "spawning")
    nova(f"POST {server}/action", BACKUP, 409, "while it is in vm_state building")
    make.settled(server, "ERROR")
    nova(f"POST {server}/action", BACKUP, 409, "Cannot 'createImage' instance")
    assert project.images() == []


def test_failure_shows_only_in_that_the_image_is_gone(project, nova, make):
    server = make.boot(metadata={"lab_fail": "snapshot"})
    make.settled(server, "ACTIVE")
    nova(f"POST {server}/action", BACKUP, 202)
    assert "fault" not in make.settled(server, "ACTIVE")
    assert project.images() == []
    entry = nova(f"GET {server}/os-instance-actions")[0]
    holds(entry, action="createImage", message=None)
    (event,) = nova(f"GET {server}/os-instance-actions/{entry['request_id']}")["events"]
    holds(event, event="compute_snapshot_instance", result="Success")


def test_deleting_the_image_or_the_server_meanwhile_leaves_no_image(project, nova, glance, make):
    server = slow_server(project, make)
    glance(f"DELETE /images/{begin(nova, server)}", None, 204)
    make.settled(server, "ACTIVE")
    assert project.images() == []
    begin(nova, server)
    nova(f"DELETE {server}", None, 204)
    nova.gone(server)
    until(lambda: project.images() == [])


def test_image_of_a_server_on_its_own_disk_leaves_its_volumes_out(project, nova, cinder, make):
    server, volume = make.boot(), make.volume()
    make.settled(server, "ACTIVE")
    nova(f"POST {server}/os-volume_attachments", {"volumeAttachment": {"volumeId": volume["id"]}})
    make.volume_is(volume, "in-use")
    key = nova(f"POST {server}/action", BACKUP, 202)
    make.settled(server, "ACTIVE")
    nova(f"DELETE {server}", None, 204)
    nova.gone(server)
    holds(image(project, key), status="active", block_device_mapping=None)
    assert cinder("GET /snapshots") == []


def test_image_of_a_volume_backed_server_is_a_list_of_snapshots(project, nova, cinder, glance, make):
    root, data = make.volume(imageRef=make.image("cirros")), make.volume()
    disk = {"source_type": "volume", "destination_type": "volume"}
    disks = [disk | {"uuid": root["id"], "boot_index": 0, "delete_on_termination": True}, disk | {"uuid": data["id"]}]
    server = make.boot(imageRef="", block_device_mapping_v2=disks, metadata={"lab_fail": "snapshot"})
    make.settled(server, "ACTIVE")
    project.volume_quota(snapshots=1)
    nova(f"POST {server}/action", BACKUP, 403, "Quota exceeded for resources: snapshots")
    assert (project.images(), cinder("GET /snapshots")) == ([], [])
    project.volume_quota(snapshots=2)

    key = nova(f"POST {server}/action", BACKUP, 202)
    assert nova(f"GET {server}")[TASK] is None
    found = image(project, key)
    holds(found, status="active", size=0, visibility="private", bdm_v2="True", root_device_name="/dev/sda")
    holds(found, instance_uuid=None, image_type=None, base_image_ref="")
    until(lambda: {each["status"] for each in cinder("GET /snapshots/detail")} == {"available"})
    snapshots = {each["volume_id"]: each for each in cinder("GET /snapshots/detail")}
    assert {each["name"] for each in snapshots.values()} == {"snapshot for backup"}
    of_root, of_data = snapshots[root["id"]]["id"], snapshots[data["id"]]["id"]
    first, second = sorted(json.loads(found["block_device_mapping"]), key=lambda each: each["device_name"])
    holds(first, source_type="snapshot", snapshot_id=of_root, boot_index=0, delete_on_termination=True)
    holds(second, source_type="snapshot", snapshot_id=of_data, boot_index=None, delete_on_termination=False)

    nova(f"DELETE {server}", None, 204)
    nova.gone(server)
    make.volume_is(root, "available")  # despite its flag
    cinder(f"DELETE /volumes/{root['id']}", None, 400, "have snapshots")

    restored = make.boot(imageRef=key)
    assert make.settled(restored, "ACTIVE")["image"]["id"] == key
    attached = {each["device"]: each["volumeId"] for each in nova(f"GET {restored}/os-volume_attachments")}
    sources = {device: cinder(f"GET /volumes/{each}")["snapshot_id"] for device, each in attached.items()}
    assert sources == {"/dev/sda": of_root, "/dev/sdb": of_data}

    cinder(f"DELETE /snapshots/{of_data}", None, 202)
    cinder.gone(f"/snapshots/{of_data}")
    assert image(project, key)["status"] == "active"
    make.boot(400, f"failed to get snapshot {of_data}", imageRef=key)
    glance(f"DELETE /images/{key}", None, 204)
    assert [each["id"] for each in cinder("GET /snapshots")] == [of_root]


def test_volume_quota_that_runs_out_midway_leaves_a_snapshot_and_no_image(project, nova, cinder, make):
    root, data = make.volume(imageRef=make.image("cirros")), make.volume()
    disk = {"source_type": "volume", "destination_type": "volume"}
    disks = [disk | {"uuid": root["id"], "boot_index": 0}, disk | {"uuid": data["id"]}]
    server = make.boot(imageRef="", block_device_mapping_v2=disks)
    make.settled(server, "ACTIVE")
    project.volume_quota(gigabytes=3)
    nova(f"POST {server}/action", BACKUP, 403, "Quota exceeded for resources: snapshots")
    assert (project.images(), len(cinder("GET /snapshots"))) == ([], 1)


def test_image_is_saving_while_the_server_uploads(sandbox, project, nova, make):
    server = make.boot()
    make.settled(server, "ACTIVE")
    with sandbox.tuned(transition=0.3):
        key = nova(f"POST {server}/action", BACKUP, 202)
        assert nova(f"GET {server}")[TASK] == "image_snapshot_pending"
        until(lambda: image(project, key)["status"] == "saving")
        assert nova(f"GET {server}")[TASK] == "image_uploading"
    make.settled(server, "ACTIVE")


def test_purge_removes_every_image_of_the_project(project, glance):
    for body in ({"protected": True}, {"os_hidden": True}, {"visibility": "community"}, *[{}] * 26):
        glance("POST /images", body, 201)
    assert len(project.images()) == 29
    project.purge()
    assert project.images() == []
