"""An abandon, or a delete of lost state, that fails half way."""

from tests.support.hot import hot, port, ref, resource, routed_network

REFUSED = {"status": 403, "times": 999}


def network_with_port():
    return hot(**routed_network(), port=port(ref("net"), depends_on=["subnet"]))


def test_failed_abandon_leaves_the_stack_whole(stack, project):
    stack.deploy(network_with_port()).succeeded()
    before = project.inventory()
    with project.faults({"call": "neutron PUT .*/networks/", **REFUSED}):
        stack.call("stack", state="abandoned").failed("403")
    stack.deploy(network_with_port()).succeeded()
    assert project.inventory() == before


def test_failed_delete_of_lost_state_keeps_the_guard(stack, project, tmp_path):
    stack.deploy(network_with_port(), state_store=str(tmp_path / "lost")).succeeded()
    with project.faults({"call": "neutron DELETE .*/networks/", **REFUSED}):
        stack.delete(lost_state="delete").failed("403")
    assert stack.deploy(network_with_port()).failed("lost_state").writes == []
    stack.delete(lost_state="delete").succeeded()


def test_lost_router_with_routes_is_deleted(stack, project, tmp_path):
    route = {"router_id": ref("router"), "destination": "10.9.0.0/24", "nexthop": "192.168.24.9"}
    template = hot(**routed_network(), route=resource("Neutron::ExtraRoute", ["interface"], **route))
    stack.deploy(template, state_store=str(tmp_path / "lost")).succeeded()
    stack.delete(lost_state="delete").succeeded()
    assert project.inventory() == {}
