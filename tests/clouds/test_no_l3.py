"""A Neutron with no routers and floating IPs, or without another extension."""

import pytest

from tests.sandbox.services.neutron.api import EXTENSIONS
from tests.sandbox.web import Reply
from tests.support.hot import attr, hot, own_network, port, ref, resource, server

no_l3 = pytest.mark.traits("no_l3")


def flat(address="192.168.24.10", **web):
    networks = [{"subnet": ref("subnet"), "fixed_ip": address}]
    return hot({"ip": attr("web", "first_address")}, **own_network(), web=server("web", networks=networks, **web))


@no_l3
def test_server_is_made_described_readdressed_and_replaced(stack, project):
    made = stack.deploy(flat()).succeeded()
    assert made.outputs == {"ip": "192.168.24.10"} and "WARNING" not in made.printed
    stack.deploy(flat()).unchanged()
    assert stack.deploy(flat("192.168.24.11")).succeeded().outputs == {"ip": "192.168.24.11"}
    interfaces, old = project.interfaces("web"), project.servers()["web"]["id"]
    stack.call("server_replace", server="web").succeeded()
    assert project.interfaces("web") == interfaces and project.servers()["web"]["id"] != old
    (info,) = stack.call("stack_info", include=["drift"]).succeeded().returned["stacks"]
    assert [each["addr"] for listed in info["servers"][0]["addresses"].values() for each in listed] == ["192.168.24.11"]
    assert info["drift"] == []
    assert stack.call("stack_rollback", revision=1).succeeded().outputs == {"ip": "192.168.24.10"}


@no_l3
def test_lost_state_has_its_way_out(stack, project, tmp_path):
    stack.deploy(flat(), state_store=str(tmp_path / "lost")).succeeded()
    stack.deploy(flat()).failed("lost_state")
    stack.delete(lost_state="delete").succeeded()
    assert project.inventory() == {}


@no_l3
@pytest.mark.parametrize(
    "needy",
    [
        resource("Neutron::Router"),
        resource("Neutron::FloatingIP", floating_network="public"),
        resource("Nova::FloatingIP"),
        resource("Neutron::RouterInterface", router="theirs", subnet=ref("subnet")),
        server("web", networks=[{"network": "private", "floating_ip": "198.18.0.9"}]),
    ],
    ids=lambda each: each["type"],
)
def test_what_needs_a_router_is_refused_in_the_plan(stack, needy):
    assert stack.deploy(hot(**own_network(), needy=needy)).failed("needy", "extension 'router'").writes == []


@pytest.mark.parametrize(
    ("extension", "needy"),
    [
        ("security-group", resource("Neutron::SecurityGroup")),
        ("security-group", port(security_groups=[])),
        ("port-security", resource("Neutron::Net", port_security_enabled=False)),
        ("allowed-address-pairs", port(allowed_address_pairs=[{"ip_address": "10.0.0.9"}])),
        ("dns-integration", port(dns_name="web")),
        ("l3-ha", resource("Neutron::Router", ha=True)),
        ("trunk", resource("Neutron::Trunk", port=ref("plain"))),
        ("qos", resource("Neutron::QoSPolicy")),
    ],
)
def test_what_needs_another_extension_is_refused_in_the_plan(stack, sandbox, extension, needy):
    def without_it(call):
        if str(call) == "neutron GET /v2.0/extensions":
            return Reply(200, {"extensions": [{"alias": alias} for alias in EXTENSIONS - {extension}]})
        return None

    with sandbox.hooks(before=without_it):
        assert stack.deploy(hot(plain=port(), needy=needy)).failed("needy", f"extension '{extension}'").writes == []
        stack.deploy(hot(plain=port())).succeeded()


def test_server_needs_neither_security_groups_nor_quota_details(stack, project):
    with project.faults({"call": "neutron .*/(security-group|trunks|qos/|quotas/)", "status": 404, "times": 999}):
        stack.deploy(flat()).succeeded()
        stack.deploy(flat()).unchanged()
        stack.delete().succeeded()
