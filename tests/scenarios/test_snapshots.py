"""`deletion_policy: Snapshot` and `Retain`, also where an earlier try or an earlier stack has left something."""

import pytest

from tests.support.hot import group, hot, ref, resource, server
from tests.support.trust import fail_at_the_end, ids, preview, remove, stranger, stuck, volume

RETAINED_BOX = resource("Swift::Container") | {"deletion_policy": "Retain"}


def imaged(**properties) -> dict:
    return server("web", **properties) | {"deletion_policy": "Snapshot"}


def sources(project) -> list[str]:
    return sorted(image["instance_uuid"] for image in project.images() if image["status"] == "active")


def test_server_of_each_life_gets_an_image(stack, project):
    lived = []
    for _ in range(2):
        stack.deploy(hot(web=imaged())).succeeded()
        lived += ids(project, "servers")
        stack.delete().succeeded()
    assert sources(project) == sorted(lived)


def test_image_is_made_once_for_a_delete_and_anew_after_the_server_has_served_again(stack, project):
    stack.deploy(hot(web=imaged())).succeeded()
    [web] = ids(project, "servers")
    with stuck(project, "servers"):
        for _ in range(2):
            stack.deploy(hot()).failed("403")
    assert sources(project) == [web]
    stack.deploy(hot(web=imaged())).succeeded()
    stack.delete().succeeded()
    assert sources(project) == [web, web]


def test_server_whose_image_fails_stays_with_its_port(stack, project):
    stack.deploy(hot(web=imaged(metadata={"lab_fail": "snapshot"}))).succeeded()
    before, held = project.picture(), project.inventory()
    assert "web: kept, because" in stack.delete().succeeded().printed
    assert project.picture() == before
    for kind in ("servers", "ports"):
        remove(project, kind, *held[kind])


def test_server_that_must_go_first_stays_the_stacks_if_its_image_fails(stack, project):
    template = hot(web=imaged(metadata={"lab_fail": "snapshot"}))
    stack.deploy(template).succeeded()
    before = project.picture()
    stack.call("server_replace", server="web", replace_strategy="delete_old").failed("no snapshot", "Rolled back")
    assert project.picture() == before
    stack.deploy(hot(web=server("web"))).succeeded()


def test_plan_shows_the_loss_of_a_volume_that_the_image_leaves_out(stack):
    scratch = {"image": "cirros", "volume_size": 1, "boot_index": -1, "delete_on_termination": True}
    stack.deploy(hot(plain=imaged(), more=imaged(block_device_mapping_v2=[scratch]))).succeeded()
    assert {address: each["data_loss"] for address, each in preview(stack, hot()).items()} == {
        "plain": False,
        "more": True,
    }


def test_server_in_error_is_not_deleted_for_the_sake_of_its_attachment(stack, project):
    mount = resource("Cinder::VolumeAttachment", instance_uuid=ref("web"), volume_id=ref("disk"))
    stack.deploy(hot(web=imaged(), disk=volume(), mount=mount)).succeeded()
    [web] = ids(project, "servers")
    project.admin.compute.post(f"/servers/{web}/action", json={"os-resetState": {"state": "error"}}, raise_exc=True)
    stack.delete().succeeded()
    assert sources(project) == [web]


@pytest.mark.parametrize("left_by", ["a delete", "a rollback"])
def test_retained_container_without_a_name_blocks_no_later_deploy(stack, project, left_by):
    stack.deploy(hot(pool=group(0, volume()))).succeeded()
    if left_by == "a delete":
        stack.deploy(hot(box=RETAINED_BOX)).succeeded()
        stack.delete().succeeded()
        stack.deploy(hot(pool=group(0, volume()))).succeeded()
    else:
        fail_at_the_end(stack, {"box": RETAINED_BOX})
    stack.deploy(hot(box=RETAINED_BOX)).succeeded()
    boxes = [name for name in project.cloud.object_store.get("").text.split() if name.startswith("app-box")]
    assert len(boxes) == 2


def test_rollback_needs_no_image_of_the_new_server_to_start_the_old_one(stack, project):
    stack.deploy(hot(web=imaged())).succeeded()
    old = project.picture()["servers"]["web"]
    new = imaged(user_data="two", metadata={"lab_fail": "snapshot"})
    new["properties"]["name"] = "new"
    fail_at_the_end(stack, {"web": new}).failed("Rolled back")
    assert project.picture()["servers"]["web"] == old
    remove(project, "servers", project.servers()["new"]["id"])


def test_server_on_a_volume_goes_only_once_its_volumes_are_copied(stack, project):
    root = {"image": "cirros", "volume_size": 1, "boot_index": 0, "delete_on_termination": True}
    stack.deploy(hot(web=imaged(image=None, block_device_mapping_v2=[root]))).succeeded()
    assert not preview(stack, hot())["web"]["data_loss"]
    stack.delete().succeeded()
    cinder = stranger(project).cinder
    [snapshot] = cinder("GET /snapshots/detail")
    assert snapshot["status"] == "available" and project.all_servers() == []
    calls = [each["call"] for each in project.calls()]
    last_look = max(place for place, call in enumerate(calls) if "GET" in call and snapshot["id"] in call)
    assert last_look < next(place for place, call in enumerate(calls) if call.startswith("nova DELETE"))
    cinder(f"DELETE /snapshots/{snapshot['id']}", status=202)
    cinder.gone(f"/snapshots/{snapshot['id']}")
    remove(project, "volumes", *ids(project, "volumes"))


@pytest.mark.parametrize("policy", ["Retain", "Snapshot"])
def test_server_in_error_is_stopped_so_that_its_policy_can_be_kept(stack, project, policy):
    stack.deploy(
        hot(web=server("web", networks=[{"allocate_network": "none"}]) | {"deletion_policy": policy})
    ).succeeded()
    [web] = ids(project, "servers")
    project.admin.compute.reset_server_state(web, "error")
    run = stack.delete().succeeded()
    if policy == "Retain":
        assert "it is stopped" in run.returned["plan"] and project.servers()["web"]["metadata"] == {}
        remove(project, "servers", web)
    assert sources(project) == [web] * (policy == "Snapshot")
