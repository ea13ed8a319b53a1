"""Servers, with their ports and volumes. A boot is costly on the lab, so each test follows one server a long way."""

import pytest

from tests.support.hot import PUBLIC_KEY
from tests.support.project import until
from tests.support.raw import Api

NOTHING = "00000000-0000-4000-8000-000000000000"


def failed_action(nova, server, name):
    entry = until(lambda: (newest := nova(f"GET {server}/os-instance-actions")[0])["message"] and newest)
    assert (entry["action"], entry["message"]) == (name, "Error")
    return nova(f"GET {server}/os-instance-actions/{entry['request_id']}")


def test_bad_creates_are_refused_at_once(project, nova, make):
    make.boot(400, "could not be found", flavorRef="none")
    make.boot(400, "Can not find requested image", imageRef=NOTHING)
    make.boot(400, "Invalid key_name provided", key_name="none")
    make.boot(400, "key_name", key_name=None)
    make.boot(400, "does not match", tags=["a/b"])
    make.boot(400, "is too long", metadata={"a": "x" * 256})
    make.boot(400, "is not of type 'string'", metadata={"a": 1})
    make.boot(400, "availability zone is not available", availability_zone="mars")
    make.boot(400, "could not be found", networks=[{"port": NOTHING}])
    make.boot(400, "requires a FixedIP", networks=[{"port": make("port", network_id=make("network")["id"])["id"]}])
    make.boot(409, "Multiple possible networks", networks="auto")
    make.boot(400, "could not be found", hints={"group": NOTHING})
    project.compute_quota(instances=0)
    make.boot(403, "Quota exceeded for instances: Requested 1, but already used 0 of 0 instances")
    assert nova(f"GET /os-quota-sets/{project.id}/detail")["instances"] == {"limit": 0, "in_use": 0, "reserved": 0}


def test_keys_are_generated_only_by_older_microversions(nova):
    nova("POST /os-keypairs", {"keypair": {"name": "k"}}, 400, "'public_key' is a required property", "2.92")
    assert "PRIVATE KEY" in nova("POST /os-keypairs", {"keypair": {"name": "k"}}, 201)["private_key"]
    nova("POST /os-keypairs", {"keypair": {"name": "k", "public_key": PUBLIC_KEY}}, 409, "already exists")
    nova("POST /os-keypairs", {"keypair": {"name": "j", "public_key": "junk"}}, 400, "Keypair data is invalid")
    assert "private_key" not in nova("GET /os-keypairs/k")
    nova("DELETE /os-keypairs/k", None, 204)
    nova("DELETE /os-keypairs/k", None, 404)


def test_ports_through_a_server_life(project, nova, neutron, make):
    given, on = make.port(), {"uuid": make.private["id"]}
    knobs = {"lab_boot_seconds": str(project.seconds(6, 0.5))}
    server = make.boot(networks=[{"port": given["id"]}, on, on], metadata=knobs, tags=["mine"])
    nova(f"POST {server}/metadata", {"metadata": {"a": "b"}}, 409, "vm_state building")
    nova(f"PUT {server}/tags/other", None, 409, "vm_state building")
    until(lambda: nova(f"GET {server}")["OS-EXT-STS:task_state"] == "spawning")
    nova(f"POST {server}/action", {"os-stop": None}, 409, "vm_state building")
    found = make.settled(server, "ACTIVE")
    assert found["addresses"]["private"][0]["addr"] == given["fixed_ips"][0]["ip_address"]
    assert [len(nova(f"GET /servers/detail?{query}")) for query in ("tags=mine", "tags=no", "metadata=no")] == [1, 0, 1]
    make.boot(409, "is still in use", networks=[{"port": given["id"]}])
    neutron(f"DELETE /ports/{given['id']}", None, 403)

    nova(f"POST {server}/action", {"lock": None}, 202)
    nova(f"DELETE {server}", None, 409, "is locked")
    nova(f"DELETE {server}/os-interface/{given['id']}", None, 409, "is locked")
    nova(f"POST {server}/action", {"unlock": None}, 202)
    nova(f"POST {server}/action", {"os-stop": None}, 202)
    make.settled(server, "SHUTOFF")
    nova(f"POST {server}/action", {"os-stop": None}, 409, "vm_state stopped")

    lost, saved = (each["port_id"] for each in nova(f"GET {server}/os-interface") if each["port_id"] != given["id"])
    for key in (given["id"], lost):
        nova(f"DELETE {server}/os-interface/{key}", None, 202)
    neutron.gone(f"/ports/{lost}")
    until(lambda: neutron(f"GET /ports/{given['id']}")["device_owner"] == "")
    nova(f"DELETE {server}/os-interface/{NOTHING}", None, 202)
    failed_action(nova, server, "detach_interface")
    nova(f"POST {server}/os-interface", {"interfaceAttachment": {"port_id": given["id"]}})
    nova(f"POST {server}/os-interface", {"interfaceAttachment": {"port_id": given["id"]}}, 409, "is still in use")

    nova(f"POST {server}/metadata", {"metadata": {"lab_fail": "attach,detach"}})
    nova(f"DELETE {server}/os-interface/{given['id']}", None, 202)
    [event] = failed_action(nova, server, "detach_interface")["events"]
    assert event["result"] == "Error" and "details" not in event
    nova(
        f"POST {server}/os-interface", {"interfaceAttachment": {"port_id": make.port()["id"]}}, 500, "Failed to attach"
    )

    neutron(f"PUT /ports/{saved}", {"port": {"device_id": ""}})
    nova(f"DELETE {server}", None, 204)
    nova.gone(server)
    assert neutron(f"GET /ports/{given['id']}")["device_id"] == ""
    assert neutron(f"GET /ports/{saved}")["device_owner"] == "compute:nova"
    assert [each["status"] for each in nova("GET /servers/detail?changes-since=2020-01-01T00:00:00Z")] == ["DELETED"]


def test_resize_rebuild_and_error(project, nova, make):
    server, port = make.boot(), make.port()
    act = f"POST {server}/action"
    make.settled(server, "ACTIVE")
    nova(act, {"resize": {"flavorRef": make.flavor("m1.tiny")}}, 400, "must change flavor")
    nova(act, {"confirmResize": None}, 409, "vm_state active")
    nova(act, {"resize": {"flavorRef": make.flavor("m1.medium")}}, 202)
    assert make.settled(server, "VERIFY_RESIZE")["flavor"]["original_name"] == "m1.medium"
    nova(act, {"os-stop": None}, 409, "vm_state resized")
    nova(act, {"confirmResize": None}, 204)
    make.settled(server, "ACTIVE")
    assert nova("GET /limits")["absolute"]["totalCoresUsed"] == 2
    nova(act, {"resize": {"flavorRef": make.flavor("m1.tiny")}}, 202)
    failed_action(nova, server, "resize")
    assert make.settled(server, "ACTIVE")["flavor"]["original_name"] == "m1.medium"

    nova(act, {"rebuild": {"imageRef": make.image("cirros-next"), "user_data": "dHdv"}}, 202)
    found = make.settled(server, "ACTIVE")
    assert (found["image"]["id"], project.user_data(found["id"])) == (make.image("cirros-next"), "two")
    project.write_console(found["id"], "one\ntwo")
    assert nova(act, {"os-getConsoleOutput": {"length": 1}}) == "two"
    nova(act, {"changePassword": {"adminPass": "x"}}, 202)

    nova(f"POST {server}/os-interface", {"interfaceAttachment": {"port_id": port["id"]}})
    nova(act, {"os-resetState": {"state": "error"}}, 403)
    Api(project.admin.compute)(act, {"os-resetState": {"state": "error"}}, 202)
    nova(f"DELETE {server}/os-interface/{port['id']}", None, 409, "vm_state error")
    nova(f"POST {server}/metadata", {"metadata": {"a": "b"}}, 409, "vm_state error")
    nova(act, {"os-stop": None}, 202)
    make.settled(server, "SHUTOFF")


def test_volumes_through_a_server_life(nova, cinder, make):
    root, data = make.volume(imageRef=make.image("cirros")), make.volume()
    disk = {"source_type": "volume", "destination_type": "volume", "boot_index": 0, "delete_on_termination": True}
    make.boot(400, "is not bootable", imageRef="", block_device_mapping_v2=[disk | {"uuid": data["id"]}])
    from_root = {"imageRef": "", "block_device_mapping_v2": [disk | {"uuid": root["id"]}]}
    server = make.boot(**from_root)
    attachments = f"{server}/os-volume_attachments"
    assert make.settled(server, "ACTIVE")["image"] == ""
    make.boot(400, "Invalid volume", **from_root)
    nova(f"DELETE {attachments}/{root['id']}", None, 400, "Cannot detach a root device volume")
    attach = {"volumeAttachment": {"volumeId": data["id"], "delete_on_termination": True}}
    nova(f"POST {attachments}", attach)
    assert make.volume_is(data, "in-use")["attachments"][0]["device"] == "/dev/sdb"
    nova(f"POST {attachments}", attach, 400, "already attached")
    cinder(f"DELETE /volumes/{data['id']}", None, 400, "Volume status must be available")
    cinder(f"POST /volumes/{data['id']}/action", {"os-extend": {"new_size": 2}}, 400)
    keep = {"volumeAttachment": {"volumeId": root["id"], "delete_on_termination": False}}
    nova(f"PUT {attachments}/{root['id']}", keep, 400, version="2.79")
    nova(f"PUT {attachments}/{root['id']}", keep, 202)
    nova(f"DELETE {server}", None, 204)
    cinder.gone(f"/volumes/{data['id']}")
    make.volume_is(root, "available")


def test_failed_boot_frees_its_port_and_deletes_its_terminal_volume(nova, neutron, cinder, make):
    port, volume = make.port(), make.volume()
    disk = {"source_type": "volume", "destination_type": "volume", "uuid": volume["id"], "delete_on_termination": True}
    broken = make.image("broken")
    make.boot(400, "Boot sequence", imageRef=broken, block_device_mapping_v2=[disk])
    root = {"source_type": "image", "destination_type": "local", "uuid": broken, "boot_index": 0}
    server = make.boot(imageRef=broken, networks=[{"port": port["id"]}], block_device_mapping_v2=[root, disk])
    assert "aborted: lab_fail=boot" in make.settled(server, "ERROR")["fault"]["message"]
    until(lambda: neutron(f"GET /ports/{port['id']}")["device_id"] == "")
    cinder.gone(f"/volumes/{volume['id']}")
    nova(f"POST {server}/action", {"os-stop": None}, 409, "is not ready")
    nova(f"POST {server}/action", {"rebuild": {"imageRef": make.image("cirros")}}, 409)
    assert nova("GET /limits")["absolute"]["totalInstancesUsed"] == 1


def test_hard_anti_affinity_runs_out_of_hosts(nova, make):
    group = nova("POST /os-server-groups", {"server_group": {"name": "g", "policy": "anti-affinity"}})
    first = make.settled(make.boot(hints={"group": group["id"]}), "ACTIVE")
    assert first["server_groups"] == [group["id"]]
    assert "No valid host" in make.settled(make.boot(hints={"group": group["id"]}), "ERROR")["fault"]["message"]
    nova(f"DELETE /os-server-groups/{group['id']}", None, 204)


@pytest.mark.sandbox_only  # on the lab, the race can go either way
def test_create_sent_twice_unbinds_the_winners_port(sandbox, neutron, make):
    port = make.port()
    with sandbox.tuned(transition=0.4):
        winner, loser = (make.boot(networks=[{"port": port["id"]}]) for _ in range(2))
    make.settled(loser, "ERROR")
    make.settled(winner, "ACTIVE")
    assert neutron(f"GET /ports/{port['id']}")["device_id"] == ""


def test_suspended_server_takes_little_but_a_resume_or_a_delete(nova, make):
    server, volume = make.boot(), make.volume()
    make.settled(server, "ACTIVE")
    nova(f"POST {server}/os-volume_attachments", {"volumeAttachment": {"volumeId": volume["id"]}})
    make.volume_is(volume, "in-use")
    nova(f"POST {server}/action", {"resume": None}, 409, "vm_state active")
    nova(f"POST {server}/action", {"suspend": None}, 202)
    make.settled(server, "SUSPENDED")
    nova(f"POST {server}/action", {"suspend": None}, 409, "vm_state suspended")
    nova(f"POST {server}/action", {"os-stop": None}, 409, "vm_state suspended")
    nova(f"DELETE {server}/os-volume_attachments/{volume['id']}", None, 409, "vm_state suspended")
    nova(f"POST {server}/action", {"resume": None}, 202)
    make.settled(server, "ACTIVE")
