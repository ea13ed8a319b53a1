"""A Nova with `reclaim_instance_interval`: a deleted server is only put aside, with its ports and volumes."""

import pytest

from tests.sandbox.services.nova.instances import SERVERS
from tests.support.hot import group, hot, server, site
from tests.support.project import until
from tests.support.trust import fail_at_the_end, preview, refused

pytestmark = pytest.mark.traits("soft_delete")

SOON = {"timeout": 60}
FORCE_IS_REFUSED = {"call": "nova POST .*/action$", "status": 403, "times": 99}
OWN_DISK = [{"image": "cirros", "volume_size": 1, "boot_index": 0, "delete_on_termination": True}]


def put_aside(project) -> list[str]:
    """No list shows them."""
    servers = project.sandbox.cloud[SERVERS].find("project_id", project.id)
    return [each["id"] for each in servers if each["vm_state"] == "soft-delete"]


def delete_by_hand(project, name: str) -> str:
    id = project.servers()[name]["id"]
    project.cloud.compute.delete(f"/servers/{id}", raise_exc=True)
    until(lambda: name not in project.servers())
    return id


def test_scale_in_replacement_rollback_and_destroy_delete_for_good(stack, project):
    def resources(count, **member):
        return {"webs": group(count, server("web%index%", **member))}

    stack.deploy(hot(**resources(3))).succeeded()
    stack.deploy(hot(**resources(2)), **SOON).succeeded()
    stack.deploy(hot(**resources(2, user_data="two")), **SOON).succeeded()
    stack.call("server_replace", server="webs/0", replace_strategy="delete_old", **SOON).succeeded()
    before = project.picture()
    fail_at_the_end(stack, resources(3, user_data="three"), **SOON).failed("Rolled back")
    assert project.picture() == before and put_aside(project) == []
    stack.delete(**SOON).succeeded()
    assert put_aside(project) == []


@pytest.mark.parametrize("way_out", ["again", "rollback", "destroy"])
def test_delete_that_stopped_halfway_is_finished_by_whatever_comes_next(stack, project, way_out):
    def template(user_data):
        return site(user_data=user_data, image=None, block_device_mapping_v2=OWN_DISK)

    stack.deploy(template("one")).succeeded()
    before, ports = project.counts(), project.interfaces("web")
    task = stack.inputs(template("two")) | {"replace_strategy": "delete_old"} | SOON
    with project.faults(FORCE_IS_REFUSED):
        stack.call("stack", **task, rollback=False).failed("policy forbids forceDelete")
    assert len(put_aside(project)) == 1
    if way_out == "destroy":
        stack.delete(**SOON).succeeded()
    else:
        (stack.call("stack", **task) if way_out == "again" else stack.call("stack_rollback", **SOON)).succeeded()
        assert (project.counts(), project.interfaces("web")) == (before, ports)
    assert put_aside(project) == []


def test_rollback_restores_a_server_that_could_not_be_deleted_for_good(stack, project):
    def template(user_data):
        return site(user_data=user_data, image=None, block_device_mapping_v2=OWN_DISK)

    stack.deploy(template("one")).succeeded()
    before = project.snapshot()
    with project.faults(FORCE_IS_REFUSED | {"times": 1}):
        stack.deploy(template("two"), replace_strategy="delete_old", **SOON).failed("forceDelete", "back at revision 1")
    assert project.snapshot() == before


def test_delete_that_is_still_to_be_forced_shows_its_loss_again(stack, project):
    stack.deploy(hot(web=server("web"))).succeeded()
    with project.faults(FORCE_IS_REFUSED):
        stack.deploy(hot(), **SOON).failed("is in place", "forceDelete")
    assert preview(stack, hot())["web"]["data_loss"]
    stack.deploy(hot(web=server("web")), **SOON).succeeded()
    assert project.servers()["web"]["status"] == "ACTIVE" and put_aside(project) == []


def test_server_that_someone_deleted_can_be_restored_after_a_deploy(stack, project):
    stack.deploy(site()).succeeded()
    id = delete_by_hand(project, "web")
    assert stack.deploy(site(), **SOON).failed("web", "restore", "server_replace").writes == []
    project.cloud.compute.post(f"/servers/{id}/action", json={"restore": None}, raise_exc=True)
    stack.deploy(site()).unchanged()


def test_server_that_someone_deleted_is_replaced_on_request_with_its_loss_shown(stack, project):
    stack.deploy(site()).succeeded()
    before, ports = project.counts(), project.interfaces("web")
    delete_by_hand(project, "web")
    shown = preview(stack, site(), replace=["web"])["web"]
    assert shown["data_loss"] and shown["deletes_first"]
    refused(stack.deploy(site(), replace=["web"], protect=["web"]), "protect")
    stack.call("server_replace", server="web", **SOON).succeeded()
    assert (project.counts(), project.interfaces("web"), put_aside(project)) == (before, ports, [])


def test_destroy_takes_a_server_that_someone_deleted(stack, project):
    stack.deploy(site()).succeeded()
    delete_by_hand(project, "web")
    stack.delete(**SOON).succeeded()
    assert put_aside(project) == []


@pytest.mark.parametrize("policy", ["Retain", "Snapshot"])
def test_destroy_leaves_restorable_a_server_whose_data_was_to_be_kept(stack, project, policy):
    stack.deploy(hot(web=server("web", networks=[{"allocate_network": "none"}]) | {"deletion_policy": policy}))
    id = delete_by_hand(project, "web")
    stack.delete(**SOON).succeeded()
    assert put_aside(project) == [id]
