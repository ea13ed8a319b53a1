"""stack_snapshot: take, restore and delete."""

import pytest

from tests.support.hot import group, hot, port, ref, resource, server, site
from tests.support.project import until

DISK = resource("Cinder::Volume", size=1)
CHECK = ("--check",)


@pytest.fixture
def stack(stack, project):
    yield stack
    stack.leave_nothing()
    assert copies(project) == set()


def copies(project):
    return {each["id"] for each in (*project.images(), *project.block_storage("snapshots"))}


def snapshot(stack, state="present", name="monday", **options):
    return stack.call("stack_snapshot", snapshot=name, state=state, **options)


def info(stack):
    return stack.call("stack_info", include=["drift"]).succeeded().returned["stacks"][0]


def copy_of(stack, name="monday"):
    [found] = [each for each in info(stack)["snapshots"] if each["name"] == name]
    return {each["address"]: each["id"] for each in found["copies"]}


def losses(result):
    return {each["address"] for each in result.returned["changes"] if each["data_loss"]}


def attached(project, name):
    """The snapshot that each of the server's volumes was made from."""
    ids = {each["id"] for each in project.servers()[name]["os-extended-volumes:volumes_attached"]}
    return sorted(str(each["snapshot_id"]) for each in project.volumes() if each["id"] in ids)


def test_restore_brings_back_disks_and_template_and_keeps_addresses(stack, project):
    outputs = stack.deploy(site()).succeeded().outputs
    interfaces, [old] = project.interfaces("web"), project.volumes()
    preview = snapshot(stack, flags=CHECK).succeeded()
    assert preview.actions() == {"@monday/web": "create", "@monday/disk": "create"} and preview.writes == []
    taken = snapshot(stack, plan_digest=preview.returned["plan_digest"], message="ticket 1").succeeded()
    assert (taken.returned["stack"]["status"], taken.returned["revision"]) == ("SNAPSHOT_COMPLETE", 1)
    snapshot(stack).unchanged()
    made = copy_of(stack)
    assert set(made.values()) == copies(project)
    stack.deploy(site()).unchanged()

    later = site(metadata={"release": "2"}, image="cirros-next")
    later["resources"]["extra"] = DISK
    stack.deploy(later).succeeded()
    preview = snapshot(stack, "restored", flags=CHECK).succeeded()
    assert preview.actions() == {"web": "rebuild", "disk": "replace", "mount": "update", "extra": "delete"}
    assert losses(preview) == {"web", "disk", "extra"} and preview.writes == []
    snapshot(stack, "restored", plan_digest="0" * 56).failed("not the approved plan")
    result = snapshot(stack, "restored", plan_digest=preview.returned["plan_digest"]).succeeded()

    web = project.servers()["web"]
    assert (web["image"]["id"], web["status"], "release" in web["metadata"]) == (made["web"], "ACTIVE", False)
    assert attached(project, "web") == [made["disk"]]
    assert result.outputs == outputs and project.interfaces("web") == interfaces
    assert (result.returned["stack"]["status"], result.returned["revision"]) == ("RESTORE_COMPLETE", 3)
    stack.deploy(site()).unchanged()
    assert info(stack)["drift"] == [] and info(stack)["servers"][0]["image"] == "cirros"
    shown = stack.call("stack_info", view="show").returned["report"]
    assert old["id"] in shown and any("monday" in line and "ticket 1" in line for line in shown.splitlines())

    assert snapshot(stack, "absent", flags=CHECK).actions().keys() == {"@monday/web", "@monday/disk", "@set aside/disk"}
    snapshot(stack, "absent").succeeded()
    assert copies(project) == set() and [each["snapshot_id"] for each in project.volumes()] == [made["disk"]]
    snapshot(stack, "absent").unchanged()
    stack.deploy(site()).unchanged()


@pytest.mark.sandbox_only
def test_guest_never_runs_with_the_old_disk_and_the_new_volume_or_the_reverse(stack, project, sandbox):
    stack.deploy(site()).succeeded()
    snapshot(stack).succeeded()
    order = []

    def note(call):
        request = call.request
        if call.project == project.name and request.method != "GET" and "/servers/" in request.path:
            order.append(next(iter(request.json)) if request.method == "POST" else "detach")

    with sandbox.hooks(before=note):
        snapshot(stack, "restored").succeeded()
    assert order == ["os-stop", "detach", "rebuild", "os-start", "volumeAttachment"]


def test_what_has_left_the_template_comes_back_with_its_data(stack, project):
    first = hot(disk=DISK, workers=group(2, server("n%index%", user_data="#!/bin/true")))
    stack.deploy(first).succeeded()
    snapshot(stack).succeeded()
    made = copy_of(stack)
    second = hot(workers=group(1, server("n%index%", user_data="#!/bin/true")))
    assert "until the snapshot 'monday' is deleted" in stack.deploy(second).succeeded().returned["plan"]
    stack.deploy(second).unchanged()

    result = snapshot(stack, "restored").succeeded()
    assert result.actions() == {"disk": "create", "workers/0": "rebuild", "workers/1": "create"}
    assert "workers/1: the server's id is not the one in the snapshot" in result.returned["plan"]
    assert {name: each["image"]["id"] for name, each in project.servers().items()} == {
        "n0": made["workers/0"],
        "n1": made["workers/1"],
    }
    assert {each["snapshot_id"] for each in project.volumes()} == {None, made["disk"]}
    stack.deploy(first).unchanged()

    preview = stack.delete(flags=CHECK).succeeded()
    assert {"@monday/disk", "@monday/workers/1", "@set aside/disk"} <= losses(preview)
    assert "The snapshot 'monday' is deleted too" in preview.returned["plan"] and len(copies(project)) == 3


def test_servers_on_volumes_are_replaced_on_their_ports(stack, project):
    made_by_nova = [
        {"image": "cirros-next", "volume_size": 2, "boot_index": -1, "delete_on_termination": True},
        {"image": "cirros", "volume_size": 1, "boot_index": 0, "delete_on_termination": True},
    ]
    template = hot(
        root=resource("Cinder::Volume", size=1, image="cirros"),
        given=server("given", image=None, block_device_mapping_v2=[{"volume_id": ref("root")}]),
        made=server("made", image=None, block_device_mapping_v2=made_by_nova),
    )
    stack.deploy(template).succeeded()
    interfaces = {name: project.interfaces(name) for name in ("given", "made")}
    snapshot(stack).succeeded()
    for name in ("monday", "tuesday"):
        taken = {each["id"]: each for each in project.block_storage("snapshots")}
        result = snapshot(stack, "restored", name).succeeded()
        assert result.actions() == dict.fromkeys(("root", "given", "made"), "replace")
        assert {name: project.interfaces(name) for name in interfaces} == interfaces
        assert attached(project, "given") == [copy_of(stack, name)["root"]]
        devices = {
            each["attachments"][0]["device"][-1]: (each["size"], taken[each["snapshot_id"]]["size"])
            for each in project.volumes()
            if [one["server_id"] for one in each["attachments"]] == [project.servers()["made"]["id"]]
        }
        assert devices == {"a": (1, 1), "b": (2, 2)}
        stack.deploy(template).unchanged()
        snapshot(stack, name="tuesday").succeeded()
    assert len(project.volumes()) == 9
    snapshot(stack, "absent").succeeded()
    assert len(project.volumes()) == 6


def test_snapshot_outlives_the_history(stack, project):
    stack.deploy(hot(port=port(name="then"))).succeeded()
    snapshot(stack).succeeded()
    for number in range(11):
        stack.deploy(hot(port=port(name=f"now {number}"))).succeeded()
    assert snapshot(stack, "restored").succeeded().actions() == {"port": "update"}
    assert [each["name"] for each in project.ports()] == ["then"]
    snapshot(stack, "restored").unchanged()
    snapshot(stack, "absent").succeeded()
    assert "app/revision.1\n" not in project.cloud.object_store.get("/hearth").text


@pytest.mark.parametrize("rollback", [True, False])
def test_failed_snapshot_leaves_no_copy(stack, project, rollback):
    stack.deploy(hot(disk=DISK, web=server("web"))).succeeded()
    with project.faults({"call": "cinder POST .*/snapshots", "status": 403}):
        snapshot(stack, rollback=rollback).failed("@monday/disk")
    if not rollback:
        stack.call("stack_rollback").succeeded()
    assert copies(project) == set() and info(stack)["snapshots"] == []
    snapshot(stack, "restored").failed("no snapshot 'monday'")


def test_lost_replies_make_no_second_copy(stack, project):
    stack.deploy(hot(disk=DISK, web=server("web"))).succeeded()
    lost = (
        {"call": call, "status": 504, "after": True} for call in ("cinder POST .*/snapshots", "nova POST .*/action")
    )
    with project.faults(*lost):
        snapshot(stack).succeeded()
    stack.deploy(hot(disk=DISK, web=server("web"))).unchanged()
    assert copies(project) == set(copy_of(stack).values()) and len(copies(project)) == 2


def test_failed_restore_puts_the_volume_back_and_tells_of_the_disk(stack, project):
    stack.deploy(site()).succeeded()
    snapshot(stack).succeeded()
    before = project.picture()
    with project.faults({"call": "nova POST .*/action", "skip": 1, "status": 403}):
        result = snapshot(stack, "restored").failed("web", "back at revision 1")
    assert result.returned["not_undone"] == [] and project.picture() == before
    with project.faults({"call": "nova POST .*/os-volume_attachments", "status": 403}):
        snapshot(stack, "restored").failed("mount", "web keeps the disk of the snapshot")
    assert project.picture() == before
    stack.deploy(site()).unchanged()


def test_guards_come_before_any_write(stack, project):
    snapshot(stack).failed("no stack")
    snapshot(stack, "absent").unchanged()
    snapshot(stack, name="a/b").failed("snapshot must be a name")
    stack.deploy(hot(disk=DISK, web=server("web")), protect=["web"]).succeeded()
    project.volume_quota(snapshots=0)
    assert snapshot(stack).failed("quota", "snapshots").writes == []
    project.volume_quota(snapshots=10)
    snapshot(stack).succeeded()
    snapshot(stack, "restored", "mondy").failed("monday")
    assert snapshot(stack, "restored").failed("web would be rebuilt", "protect").writes == []
    stack.call("stack", protect=[]).succeeded()

    project.cloud.image.delete(f"/images/{copy_of(stack)['web']}", raise_exc=True)
    assert snapshot(stack, "restored").failed("lost its copy of web").writes == []
    snapshot(stack).failed("lost its copy of web")
    project.cloud.compute.delete(f"/servers/{project.servers()['web']['id']}", raise_exc=True)
    until(lambda: not project.all_servers())
    assert snapshot(stack, name="tuesday").failed("web", "it is gone").writes == []


def test_suspended_stack_is_copied_and_stays_suspended(stack, project):
    stack.deploy(hot(web=server("web"))).succeeded()
    stack.call("stack", state="suspended").succeeded()
    assert snapshot(stack).succeeded().returned["stack"]["status"] == "SUSPEND_COMPLETE"
    assert snapshot(stack, "restored").failed("state: resumed").writes == []
    stack.call("stack", state="suspended").unchanged()


def test_copy_that_will_not_go_stays_with_its_snapshot(stack, project):
    stack.deploy(hot(disk=DISK, web=server("web"))).succeeded()
    snapshot(stack).succeeded()
    with project.faults({"call": "glance DELETE", "status": 409}):
        snapshot(stack, "absent").failed("@monday/web", "Ceph")
    assert copies(project) == set(copy_of(stack).values()) and len(copies(project)) == 1
    stack.deploy(hot(disk=DISK, web=server("web"))).unchanged()
    snapshot(stack, "restored").failed("half deleted")
    snapshot(stack, "absent").succeeded()
    assert copies(project) == set()


@pytest.mark.parametrize("state", ["absent", "abandoned"])
def test_copies_are_found_by_their_markers_until_the_stack_is_abandoned(stack, project, tmp_path, state):
    elsewhere = {"state_store": str(tmp_path / "state")}
    stack.deploy(hot(disk=DISK, web=server("web")), **elsewhere).succeeded()
    snapshot(stack, **elsewhere).succeeded()
    if state == "abandoned":
        stack.call("stack", state=state, **elsewhere).succeeded()
    stack.delete(lost_state="delete").succeeded()
    assert len(copies(project)) == (2 if state == "abandoned" else 0)
    if state == "abandoned":
        _sweep(project)


def _sweep(project):
    for each in project.images():
        project.cloud.image.delete(f"/images/{each['id']}", raise_exc=True)
    project.cloud.compute.delete(f"/servers/{project.servers()['web']['id']}", raise_exc=True)
    project.cloud.block_storage.delete(f"/volumes/{project.volumes()[0]['id']}?cascade=true", raise_exc=True)
    until(lambda: not (project.all_servers() or project.volumes()))
    project.cloud.network.delete(f"/ports/{project.ports()[0]['id']}", raise_exc=True)


@pytest.mark.sandbox_only
@pytest.mark.traits("ironic")
def test_bare_metal_is_refused_before_any_write(stack):
    stack.deploy(hot(node=server("node", flavor="baremetal"))).succeeded()
    assert snapshot(stack).failed("node", "bare-metal").writes == []
