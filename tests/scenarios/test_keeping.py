"""What a stack leaves alone: retained and external objects, older data, and a stack whose state is lost."""

import pytest

from tests.support.hot import PUBLIC_KEY, SITE_COUNTS, attr, hot, port, ref, resource, server, site
from tests.support.project import until


def remove_volumes(project):
    for volume in project.volumes():
        project.cloud.block_storage.delete_volume(volume["id"])
    until(lambda: not project.volumes())


def test_retained_volume_outlives_the_stack_without_its_marker(stack, project):
    template = hot(disk=resource("Cinder::Volume", size=1) | {"deletion_policy": "Retain"})
    stack.deploy(template).succeeded()
    stack.delete().succeeded()
    assert [volume["metadata"] for volume in project.volumes()] == [{}]
    stack.deploy(hot(net=resource("Neutron::Net"))).succeeded()
    remove_volumes(project)


def test_volume_that_cannot_be_backed_up_is_kept(stack, project):
    stack.deploy(hot(disk=resource("Cinder::Volume", size=1) | {"deletion_policy": "Snapshot"})).succeeded()
    with project.faults({"call": "cinder POST .*/backups", "status": 400}):
        assert "could not be backed up" in stack.delete().succeeded().printed
    assert len(project.volumes()) == 1
    remove_volumes(project)


def test_external_object_is_read_and_never_written(stack, project):
    net = project.cloud.network.create_network(name="theirs")
    template = hot(
        net=resource("Neutron::Net") | {"external_id": net.id},
        port=port(ref("net")),
        outputs={"name": attr("net", "name")},
    )
    assert stack.deploy(template).succeeded().outputs == {"name": "theirs"}
    stack.deploy(template).unchanged()
    stack.delete().succeeded()
    assert not [write for write in project.writes() if net.id in write]
    project.cloud.network.delete_network(net)


def test_rollback_keeps_a_rebuilt_disk_and_says_so(stack, project):
    stack.deploy(hot(web=server("web"))).succeeded()
    changed = hot(web=server("web", image="cirros-next"), extra=server("extra", image="broken", depends_on=["web"]))
    stack.deploy(changed).failed("extra", "web keeps its image")
    assert project.servers()["web"]["image"]["id"] == project.cloud.image.find_image("cirros-next").id


def test_step_with_no_inverse_waits_for_the_others(stack, project):
    stack.deploy(hot(web=server("web"))).succeeded()
    before = project.snapshot()
    stack.deploy(hot(web=server("web", image="cirros-next"), extra=server("extra", image="broken"))).failed("extra")
    assert project.snapshot() == before


def test_earlier_revision_brings_back_its_random_string(stack):
    def template(salt):
        return hot(token=resource("Heat::RandomString", salt=salt), outputs={"token": ref("token")})

    first = stack.deploy(template("a")).succeeded().outputs
    assert stack.deploy(template("b")).succeeded().outputs != first
    assert stack.call("stack_rollback", revision="previous").succeeded().outputs == first
    stack.deploy(template("a")).unchanged()


def test_ten_revisions_are_kept(stack):
    for number in range(1, 13):
        assert stack.deploy(hot(n=resource("Heat::Value", value=number))).succeeded().returned["revision"] == number
    stack.call("stack_rollback", revision=2).failed("3, 4", "12")
    stack.call("stack_rollback", revision=3).succeeded()


def test_failed_rollback_is_resumed_and_the_events_tell_the_story(stack, project):
    stack.deploy(site()).succeeded()
    before = project.picture()
    with project.faults({"call": "nova POST .*/os-interface", "status": 403}):
        stack.deploy(site(key_name=None, image="broken")).failed("rollback failed", "stack_rollback")
    [info] = stack.call("stack_info", include=["events"]).succeeded().returned["stacks"]
    assert info["status"] == "ROLLBACK_FAILED"
    assert any(each["address"] == "web" and "ERROR" in each["reason"] for each in info["events"])
    assert stack.call("stack_rollback").succeeded().returned["stack"]["status"] == "ROLLBACK_COMPLETE"
    assert project.picture() == before


def test_locked_server_is_waited_for(stack, project):
    stack.deploy(hot(web=server("web"))).succeeded()
    id = project.servers()["web"]["id"]
    project.cloud.compute.lock_server(id)
    run = stack.start("stack", state="absent")
    until(lambda: sum(call["status"] == 409 for call in project.calls(run.began)) > 5)
    project.cloud.compute.unlock_server(id)
    run.finish().succeeded()


def test_server_in_error_blocks_no_delete_and_strict_drift_replaces_it(stack, project):
    stack.deploy(site()).succeeded()
    old = project.servers()["web"]["id"]
    project.admin.compute.reset_server_state(old, "error")
    stack.deploy(site()).failed("web", "server_replace")
    new = stack.deploy(site(), drift="strict").succeeded()
    assert new.outputs["server"] != old and new.returned["stack"]["status"] == "UPDATE_COMPLETE"
    project.admin.compute.reset_server_state(new.outputs["server"], "error")


def test_lost_state_has_a_way_out(stack, project, tmp_path):
    stack.deploy(site(), state_store=str(tmp_path / "lost")).succeeded()
    assert stack.delete().failed(project.servers()["web"]["id"], "lost_state").writes == []
    stack.delete(lost_state="delete").succeeded()
    assert project.counts() == {"keypairs": 1}
    project.cloud.compute.delete_keypair("key")
    stack.deploy(site()).succeeded()
    assert project.counts() == SITE_COUNTS


def test_abandoned_stack_leaves_its_objects_and_frees_its_name(stack, project):
    template = hot(net=resource("Neutron::Net"))
    stack.deploy(template).succeeded()
    [left] = project.inventory()["networks"]
    stack.call("stack", state="abandoned").succeeded()
    assert stack.call("stack_info").succeeded().returned["stacks"] == []
    stack.deploy(template).succeeded()
    stack.delete().succeeded()
    assert project.inventory() == {"networks": [left]}
    project.cloud.network.delete_network(left)


def test_store_that_refuses_a_write_stops_the_run(stack, project, sandbox):
    with project.faults({"call": "swift PUT .*journal", "status": 413, "skip": 1, "times": 999}):
        stack.deploy(site()).failed("swift://hearth")
    assert "servers" not in project.inventory()
    stack.deploy(site()).succeeded()
    assert project.counts() == SITE_COUNTS


def test_external_object_is_taken_over_and_handed_back(stack, project):
    net = project.cloud.network.create_network(name="theirs")
    external = hot(net=resource("Neutron::Net") | {"external_id": net.id})
    stack.deploy(external).succeeded()
    stack.deploy(hot(net=resource("Neutron::Net", name="ours"))).succeeded()
    assert [(each["id"], each["name"]) for each in project.network("networks")] == [(net.id, "ours")]
    stack.deploy(external).succeeded()
    stack.delete().succeeded()
    assert project.inventory() == {"networks": [net.id]}
    project.cloud.network.delete_network(net)


def test_failed_create_retains_what_asks_for_it_and_names_it(stack, project):
    disk = resource("Cinder::Volume", size=1) | {"deletion_policy": "Retain"}
    message = stack.deploy(hot(disk=disk, web=server("web", image="broken", depends_on=["disk"]))).failed("web").message
    [volume] = project.volumes()
    assert volume["id"] in message and project.counts() == {"volumes": 1}
    remove_volumes(project)


def test_deleted_key_blocks_no_update_of_its_server(stack, project):
    project.cloud.compute.create_keypair(name="old", public_key=PUBLIC_KEY)
    stack.deploy(hot(web=server("web", key_name="old"))).succeeded()
    project.cloud.compute.delete_keypair("old")
    assert stack.deploy(hot(web=server("www", key_name="old"))).succeeded().actions() == {"web": "update"}


def test_lost_state_finds_the_rarer_kinds_too(stack, project, tmp_path):
    template = hot(
        port=port(),
        trunk=resource("Neutron::Trunk", port=ref("port")),
        firewall=resource("Neutron::SecurityGroup"),
        rule=resource("Neutron::SecurityGroupRule", security_group=ref("firewall")),
        pool=resource("Neutron::SubnetPool", prefixes=["10.77.0.0/16"]),
    )
    stack.deploy(template, state_store=str(tmp_path / "lost")).succeeded()
    stack.delete(lost_state="delete").succeeded()
    assert project.inventory() == {}


def test_old_server_is_not_given_up_for_a_new_one_that_has_failed_since(stack, project):
    stack.deploy(site()).succeeded()
    before = project.picture()
    new = stack.deploy(site(key_name=None), finalize=False).succeeded().outputs["server"]
    project.admin.compute.reset_server_state(new, "error")
    assert stack.call("stack", state="finalized").failed("web", "stack_rollback").writes == []
    stack.call("stack_rollback").succeeded()
    assert project.picture() == before


@pytest.mark.lab_only
def test_shelved_server_keeps_its_volume_through_a_rollback_and_blocks_no_delete(stack, project):
    id = stack.deploy(site()).succeeded().outputs["server"]
    project.cloud.compute.post(f"/servers/{id}/action", json={"shelve": None}, raise_exc=True)
    until(lambda: project.servers()["web"]["status"] == "SHELVED_OFFLOADED")
    before = project.picture()
    stack.deploy(site()).unchanged()
    stack.call("server_replace", server="web", timeout=60).failed("delete_old", "Rolled back")
    assert project.picture() == before
    stack.delete(timeout=90).succeeded()
