"""Ports that Neutron and Octavia make for themselves on the stack's networks."""

import dataclasses

import pytest

from tests.support.hot import hot, own_network, ref, resource, routed_network, site

pytestmark = pytest.mark.traits("service_ports")


def owners(project):
    ports = project.listed(project.cloud.network, "/ports", "ports")
    return sorted(port["device_owner"].removeprefix("network:") for port in ports)


def test_lost_state_removes_only_a_routers_interfaces(stack, project, tmp_path):
    stack.deploy(site(key_name=None), state_store=str(tmp_path / "lost")).succeeded()
    assert {"dhcp", "distributed", "router_centralized_snat", "router_interface_distributed"} < set(owners(project))
    writes = stack.delete(lost_state="delete").succeeded().writes
    assert len([call for call in writes if "remove_router_interface" in call]) == 1 and owners(project) == []
    project.cloud.compute.delete_keypair("key")


@pytest.mark.parametrize("distributed", [True, False])
def test_administrator_sees_ha_ports_too_and_leaves_them_to_neutron(stack, project, tmp_path, distributed):
    identity = project.admin.identity
    (user,), (role,) = identity.users(name=project.name), identity.roles(name="admin")
    identity.put(f"/projects/{project.id}/users/{user.id}/roles/{role.id}", raise_exc=True)
    template = hot(**routed_network())
    template["resources"]["router"]["properties"] |= {"ha": True, "distributed": distributed}
    stack.deploy(template, state_store=str(tmp_path / "lost")).succeeded()
    stack.deploy(template, state_store=str(tmp_path / "lost")).unchanged()
    ports = project.admin.network.ports(device_id=project.network("routers")[0]["id"])
    assert "network:router_ha_interface" in [port.device_owner for port in ports]
    stack.delete(lost_state="delete").succeeded()


def test_router_that_will_not_go_is_held_by_the_interface_alone(stack, project):
    router = resource("Neutron::Router", external_gateway_info={"network": "public"})
    made = stack.deploy(hot({"router": ref("router"), "subnet": ref("subnet")}, **own_network(), router=router))
    path, end = f"/routers/{made.outputs['router']}", {"subnet_id": made.outputs["subnet"]}
    interface = project.cloud.network.put(f"{path}/add_router_interface", json=end, raise_exc=True).json()["port_id"]
    assert "snat" not in stack.deploy(hot(**own_network())).failed(interface).message
    project.cloud.network.put(f"{path}/remove_router_interface", json=end, raise_exc=True)


def balanced(*, with_member=True):
    member = resource(
        "Octavia::PoolMember", pool=ref("pool"), address="192.168.24.9", protocol_port=80, subnet=ref("subnet")
    )
    return hot(
        **own_network(),
        lb=resource("Octavia::LoadBalancer", vip_subnet="private"),
        pool=resource("Octavia::Pool", loadbalancer=ref("lb"), protocol="HTTP", lb_algorithm="ROUND_ROBIN"),
        **({"member": member} if with_member else {}),
    )


@pytest.mark.parametrize("member_goes_earlier", [False, True])
def test_balancer_goes_before_its_members_subnet(stack, project, member_goes_earlier):
    stack.deploy(balanced()).succeeded()
    if member_goes_earlier:
        stack.deploy(balanced(with_member=False)).succeeded()
    assert "compute:nova" in owners(project)
    stack.delete(pace=dataclasses.replace(project.pace, outage=30)).succeeded()
    calls = [call["call"] for call in project.calls() if " DELETE " in call["call"]]
    kinds = [kind for call in calls for kind in ("/loadbalancers/", "/subnets/") if kind in call]
    assert kinds[0] == "/loadbalancers/"


def test_subnet_that_a_staying_balancer_holds_is_told_and_goes_with_it(stack):
    stack.deploy(balanced()).succeeded()
    template = balanced(with_member=False)
    del template["resources"]["net"], template["resources"]["subnet"]
    stack.deploy(template).failed("is in place", "held by port", "project octavia")
