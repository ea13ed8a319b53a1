"""Addresses that Neutron gives unasked, or will not change."""

import pytest

SLAAC = {"ip_version": 6, "ipv6_address_mode": "slaac", "ipv6_ra_mode": "slaac"}
MAC, DERIVED = "fa:16:3e:00:00:07", "fd00:7::f816:3eff:fe00:7"


def addresses(port):
    return sorted(ip["ip_address"] for ip in port["fixed_ips"])


@pytest.mark.parametrize("modes", [SLAAC, {"ip_version": 6, "ipv6_ra_mode": "dhcpv6-stateless"}], ids=["slaac", "ra"])
def test_port_gets_and_keeps_an_address_that_it_did_not_ask_for(neutron, make, modes):
    network = make.subnet()["network_id"]
    auto = make("subnet", network_id=network, cidr="fd00:7::/64", **modes)
    make("port", 409, "already allocated", network_id=network, mac_address=MAC, fixed_ips=[{"ip_address": DERIVED}])
    port = make("port", network_id=network, mac_address=MAC, fixed_ips=[{"ip_address": "192.168.7.50"}])
    assert addresses(port) == ["192.168.7.50", DERIVED]
    assert len(make("port", network_id=network, fixed_ips=[])["fixed_ips"]) == 1

    def ask(fixed_ips, *answer):
        return neutron(f"PUT /ports/{port['id']}", {"port": {"fixed_ips": fixed_ips}}, *answer)

    assert addresses(ask([{"ip_address": "192.168.7.51"}])) == ["192.168.7.51", DERIVED]
    for wanted in ([], [{"subnet_id": auto["id"]}], [{"ip_address": DERIVED}]):
        assert addresses(ask(wanted)) == [DERIVED]
    ask([{"ip_address": "fd00:7::9"}], 400, "configured for automatic addresses")
    make("port", 400, "automatic addresses", network_id=network, fixed_ips=[{"ip_address": "fd00:7::9"}])


def test_slaac_subnet_comes_and_goes_under_ports_but_a_routers(neutron, make):
    subnet, router = make.subnet(), f"/routers/{make('router')['id']}"
    network = subnet["network_id"]
    interface = f"/ports/{make('port', network_id=network, fixed_ips=[{'ip_address': '192.168.7.1'}])['id']}"
    neutron(f"PUT {router}/add_router_interface", {"port_id": interface.removeprefix("/ports/")})
    port = make("port", network_id=network, mac_address=MAC, fixed_ips=[{"ip_address": "192.168.7.50"}])
    auto = make("subnet", network_id=network, cidr="fd00:7::/64", **SLAAC)["id"]
    assert addresses(neutron(f"GET /ports/{port['id']}")) == ["192.168.7.50", DERIVED]
    assert addresses(neutron(f"GET {interface}")) == ["192.168.7.1"]
    neutron(f"PUT {router}/add_router_interface", {"subnet_id": auto})
    neutron(f"DELETE /subnets/{auto}", status=409, says="SubnetInUse")
    neutron(f"PUT {router}/remove_router_interface", {"subnet_id": auto})
    neutron(f"DELETE /subnets/{auto}", status=204)
    assert addresses(neutron(f"GET /ports/{port['id']}")) == ["192.168.7.50"]


def test_ipv6_modes_are_checked(neutron, make):
    subnet = {"network_id": make("network")["id"], "cidr": "fd00:7::/64"} | SLAAC
    make("subnet", 400, "/64", **subnet | {"cidr": "fd00:7::/80"})
    make("subnet", 400, "enable_dhcp", **subnet | {"enable_dhcp": False})
    make("subnet", 400, "same value", **subnet | {"ipv6_ra_mode": "dhcpv6-stateful"})
    outside = make.subnet("fd00:8::/64", ipv6_address_mode="slaac")
    neutron(f"PUT /routers/{make('router')['id']}/add_router_interface", {"subnet_id": outside["id"]}, 400, "RAs")


def test_ipv6_subnets_of_one_network_share_the_routers_port(neutron, make):
    network, router = make("network")["id"], make("router")["id"]
    subnets = [make("subnet", network_id=network, cidr=f"fd00:{n}::/64", **SLAAC) for n in (7, 8)]
    for subnet in subnets:
        neutron(f"PUT /routers/{router}/add_router_interface", {"subnet_id": subnet["id"]})
    assert [len(port["fixed_ips"]) for port in neutron(f"GET /ports?device_id={router}")] == [2]
    neutron(f"PUT /routers/{router}/remove_router_interface", {"subnet_id": subnets[0]["id"]})
    assert [addresses(port) for port in neutron(f"GET /ports?device_id={router}")] == [[subnets[1]["gateway_ip"]]]


def test_gateway_that_a_router_holds_cannot_change(neutron, make):
    subnet, router = make.subnet()["id"], f"/routers/{make('router')['id']}"
    moved = {"gateway_ip": "192.168.7.254"}
    pools = {"allocation_pools": [{"start": "192.168.7.1", "end": "192.168.7.253"}]}
    neutron(f"PUT {router}/add_router_interface", {"subnet_id": subnet})
    for change in (moved | pools, {"gateway_ip": None}):
        neutron(f"PUT /subnets/{subnet}", {"subnet": change}, 409, "GatewayIpInUse")
    neutron(f"PUT /subnets/{subnet}", {"subnet": {"gateway_ip": "192.168.7.1"}})
    neutron(f"PUT {router}/remove_router_interface", {"subnet_id": subnet})
    neutron(f"PUT /subnets/{subnet}", {"subnet": moved}, 409, "GatewayConflictWithAllocationPools")
    neutron(f"PUT /subnets/{subnet}", {"subnet": moved | pools})


def test_distributed_router_has_a_port_for_snat_that_is_no_interface(project, neutron, make):
    wanted = {"project_id": project.id, "distributed": True, "external_gateway_info": {"network_id": make.public["id"]}}
    router = project.admin.network.post("/routers", json={"router": wanted}, raise_exc=True).json()["router"]["id"]
    subnet = make.subnet()
    neutron(f"PUT /routers/{router}/add_router_interface", {"subnet_id": subnet["id"]})
    ports = {port["device_owner"]: port["id"] for port in neutron(f"GET /ports?device_id={router}")}
    assert ports.keys() == {"network:router_interface_distributed", "network:router_centralized_snat"}
    remove = f"PUT /routers/{router}/remove_router_interface"
    neutron(remove, {"port_id": ports["network:router_centralized_snat"]}, 404, "RouterInterfaceNotFound")
    neutron(remove, {"subnet_id": subnet["id"]})
    assert neutron(f"GET /ports?device_id={router}") == []
    neutron(f"DELETE /routers/{router}", status=204)


def test_protocol_zero_has_two_names_and_is_not_any(make):
    rule = {"security_group_id": make("security_group")["id"], "direction": "ingress"}
    for sent, kept in (("any", None), ("ip", "ip"), ("HOPOPT", "hopopt")):
        assert make("security_group_rule", protocol=sent, **rule)["protocol"] == kept
    make("security_group_rule", 409, "SecurityGroupRuleExists", protocol="0", **rule)
