"""A subnet's gateway_ip changes, which Neutron refuses while a router holds it."""

import pytest

from tests.support.hot import hot, own_network, port, ref, resource, routed_network

OLD, NEW = "192.168.24.1", "192.168.24.254"
REFUSED = {"call": "POST .*/security-groups", "status": 403}


def with_gateway(gateway, resources):
    resources["subnet"]["properties"]["gateway_ip"] = gateway
    return hot(**resources)


def layout(project):
    """The gateway, the pools, and the addresses of routers."""
    (subnet,) = project.network("subnets")
    ports = [each for each in project.network("ports") if "router_interface" in each["device_owner"]]
    pools = [(pool["start"], pool["end"]) for pool in subnet["allocation_pools"]]
    return subnet["gateway_ip"], pools, [ip["ip_address"] for each in ports for ip in each["fixed_ips"]]


def test_interface_is_made_anew_and_the_pools_follow(stack, project):
    stack.deploy(with_gateway(OLD, routed_network())).succeeded()
    before = layout(project)
    moved = stack.deploy(with_gateway(NEW, routed_network())).succeeded()
    assert moved.actions() == {"subnet": "update", "interface": "replace"}
    assert layout(project) == (NEW, [(OLD, "192.168.24.253")], [NEW])
    stack.deploy(with_gateway(NEW, routed_network())).unchanged()
    stack.call("stack_rollback", revision="previous").succeeded()
    assert layout(project) == before


@pytest.mark.parametrize("start", [routed_network, own_network])
def test_failure_afterwards_puts_all_back(stack, project, start):
    stack.deploy(hot(**start())).succeeded()
    before, last = layout(project), {"last": resource("Neutron::SecurityGroup", ["interface"])}
    with project.faults(REFUSED):
        stack.deploy(with_gateway(NEW, routed_network() | last)).failed("rolled back")
    assert layout(project) == before
    stack.deploy(hot(**start())).unchanged()


@pytest.mark.parametrize("call", ["PUT .*/subnets/", "add_router_interface"])
def test_failure_halfway_puts_all_back(stack, project, call):
    stack.deploy(with_gateway(OLD, routed_network())).succeeded()
    before = layout(project)
    with project.faults({"call": call, "status": 403}):
        stack.deploy(with_gateway(NEW, routed_network())).failed("rolled back")
    assert layout(project) == before


def test_gateway_goes_in_the_run_that_drops_the_router(stack, project):
    stack.deploy(with_gateway(OLD, routed_network())).succeeded()
    assert stack.deploy(with_gateway(None, routed_network())).failed("interface", "no gateway_ip").writes == []
    stack.deploy(with_gateway(None, own_network())).succeeded()
    assert layout(project) == (None, [(OLD, NEW)], [])


LEANING = {
    "floating IP": {
        "port": port(ref("net"), fixed_ips=[{"ip_address": "192.168.24.9"}]),
        "address": resource("Neutron::FloatingIP", floating_network="public", port_id=ref("port")),
    },
    "route": {
        "route": resource(
            "Neutron::ExtraRoute", router_id=ref("router"), destination="10.9.0.0/16", nexthop="192.168.24.9"
        )
    },
}


@pytest.mark.parametrize("what", LEANING)
def test_what_leans_on_the_interface_returns(stack, project, what):
    def leaning():
        pointing = [(each["id"], each["port_id"]) for each in project.network("floatingips")]
        return pointing, [each["routes"] for each in project.network("routers")]

    stack.deploy(with_gateway(OLD, routed_network() | LEANING[what])).succeeded()
    before = leaning()
    stack.deploy(with_gateway(NEW, routed_network() | LEANING[what])).succeeded()
    assert (layout(project)[2], leaning()) == ([NEW], before)


def test_port_that_has_the_new_address_is_named_in_the_plan(stack):
    holder = {"port": port(ref("net"), fixed_ips=[{"ip_address": NEW}])}
    stack.deploy(with_gateway(OLD, routed_network() | holder)).succeeded()
    moving = stack.deploy(with_gateway(NEW, routed_network() | holder))
    assert moving.failed("gateway_ip", "has the new address").writes == []


def test_strangers_router_is_named_in_the_plan_and_its_drift_blocks_nothing(stack, project):
    stack.deploy(with_gateway(OLD, own_network())).succeeded()
    network, subnet = project.cloud.network, project.network("subnets")[0]["id"]
    network.update_subnet(subnet, gateway_ip=NEW, allocation_pools=[{"start": OLD, "end": "192.168.24.253"}])
    router = network.create_router()
    network.add_interface_to_router(router, subnet)
    stack.deploy(with_gateway(OLD, own_network())).unchanged()
    assert stack.deploy(with_gateway("192.168.24.7", own_network())).failed("gateway_ip", router.id).writes == []
    network.remove_interface_from_router(router, subnet)
    network.delete_router(router)


@pytest.mark.parametrize("drift", ["ignore", "repair"])
def test_naming_the_gateway_that_the_subnet_has_leaves_the_interface(stack, project, drift):
    def resources():
        return routed_network() | LEANING["floating IP"]

    stack.deploy(hot(**resources())).succeeded()
    before = project.picture()
    for template in (with_gateway(OLD, resources()), hot(**resources())):
        assert "interface" not in stack.deploy(template, drift=drift).succeeded().actions()
    assert project.picture() == before
