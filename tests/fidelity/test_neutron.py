"""What Neutron refuses, and what it does unasked."""

from email.utils import parsedate_to_datetime

import pytest

from tests.support.raw import Api

NOTHING = "00000000-0000-4000-8000-000000000000"


def test_what_a_port_uses_cannot_be_deleted(neutron, make):
    subnet, group = make.subnet(), make("security_group", name="fw")
    port = make("port", network_id=subnet["network_id"], security_groups=[group["id"]])
    neutron(f"DELETE /networks/{subnet['network_id']}", None, 409, "NetworkInUse")
    neutron(f"DELETE /subnets/{subnet['id']}", None, 409, "SubnetInUse")
    neutron(f"DELETE /security-groups/{group['id']}", None, 409, "SecurityGroupInUse")
    assert neutron(f"PUT /ports/{port['id']}", {"port": {"fixed_ips": []}})["fixed_ips"] == []
    neutron(f"DELETE /subnets/{subnet['id']}", None, 204)
    neutron(f"DELETE /ports/{port['id']}", None, 204)
    neutron(f"DELETE /ports/{port['id']}", None, 404, "PortNotFound")
    neutron(f"DELETE /security-groups/{group['id']}", None, 204)
    neutron(f"DELETE /networks/{subnet['network_id']}", None, 204)


@pytest.mark.parametrize("name", ["a\x1b[2Jb", "a\u202eb", " a"])
def test_name_must_be_printable_and_trimmed(make, name):
    make("network", 400, "is not a valid string", name=name)


def test_addresses_are_held_by_one_port(neutron, make):
    subnet = make.subnet("192.168.7.0/29")
    on = {"network_id": subnet["network_id"]}
    assert subnet["allocation_pools"] == [{"start": "192.168.7.2", "end": "192.168.7.6"}]
    port = make("port", **on, fixed_ips=[{"ip_address": "192.168.7.4"}])
    make("port", 409, "IpAddressAlreadyAllocated", **on, fixed_ips=[{"ip_address": "192.168.7.4"}])
    make("port", 400, "InvalidIpForNetwork", **on, fixed_ips=[{"ip_address": "192.168.8.4"}])
    make("port", 400, "InvalidIpForSubnet", **on, fixed_ips=[{"subnet_id": subnet["id"], "ip_address": "192.168.8.4"}])
    make("port", 409, "MacAddressInUse", **on, mac_address=port["mac_address"])
    make("subnet", 400, "overlaps with another subnet", **on, cidr="192.168.0.0/16", ip_version=4)
    kept = neutron(f"PUT /ports/{port['id']}", {"port": {"fixed_ips": [{"subnet_id": subnet["id"]}]}})
    assert kept["fixed_ips"] == port["fixed_ips"]
    neutron("POST /ports", {"ports": [on] * 5}, 409, "IpAddressGenerationFailure")
    assert len(neutron(f"GET /ports?network_id={subnet['network_id']}")) == 1
    assert len(neutron("POST /ports", {"ports": [on] * 2}, 201)) == 2


def test_slaac_address_follows_from_the_mac(neutron, make):
    subnet = make.subnet("fd00:7::/64", ipv6_address_mode="slaac", ipv6_ra_mode="slaac")
    port = make("port", network_id=subnet["network_id"], mac_address="fa:16:3e:01:02:03")
    assert port["fixed_ips"][0]["ip_address"] == "fd00:7::f816:3eff:fe01:203"
    assert subnet["gateway_ip"] == "fd00:7::"
    assert make.subnet("fd00:8::/64")["allocation_pools"] == [
        {"start": "fd00:8::1", "end": "fd00:8::ffff:ffff:ffff:ffff"}
    ]
    neutron(f"DELETE /subnets/{subnet['id']}", None, 204)


def test_member_cannot_choose_an_address_on_a_shared_network(neutron, make):
    on = {"network_id": make.private["id"]}
    port = make.port(fixed_ips=[{"subnet_id": make.private["subnets"][0]}])
    chosen = {"fixed_ips": [{"ip_address": "10.0.200.200"}]}
    make("port", 403, "PolicyNotAuthorized", **on, **chosen)
    make("port", 403, "PolicyNotAuthorized", **on, mac_address="fa:16:3e:01:02:03")
    make("port", 403, "PolicyNotAuthorized", **on, port_security_enabled=False)
    make("port", 403, "PolicyNotAuthorized", **on, allowed_address_pairs=[{"ip_address": "10.0.0.9"}])
    make("port", 403, "PolicyNotAuthorized", network_id=make.public["id"])
    neutron(f"PUT /ports/{port['id']}", {"port": chosen}, 403, "PolicyNotAuthorized")
    make("network", 403, "PolicyNotAuthorized", shared=True)


@pytest.mark.parametrize("own_network", [False, True])
def test_port_of_a_server_is_deleted_only_once_its_owner_is_cleared(neutron, make, own_network):
    network_id = make.subnet()["network_id"] if own_network else make.private["id"]
    port = make("port", network_id=network_id, device_owner="compute:nova")
    neutron(f"DELETE /ports/{port['id']}", None, 403, "PolicyNotAuthorized")
    neutron(f"PUT /ports/{port['id']}", {"port": {"device_owner": ""}})
    neutron(f"DELETE /ports/{port['id']}", None, 204)


def test_port_security_rules(neutron, make):
    on = {"network_id": make.subnet()["network_id"]}
    port, off = make("port", **on), {"port_security_enabled": False}
    [default] = port["security_groups"]
    assert (
        make("port", **on, **off)["security_groups"] == make("port", **on, security_groups=[])["security_groups"] == []
    )
    make("port", 400, "PortSecurityAndIPRequiredForSecurityGroups", **on, **off, security_groups=[default])
    make(
        "port",
        409,
        "AddressPairAndPortSecurityRequired",
        **on,
        **off,
        allowed_address_pairs=[{"ip_address": "1.1.1.1"}],
    )
    make("port", 404, "SecurityGroupNotFound", **on, security_groups=[NOTHING])
    neutron(f"PUT /ports/{port['id']}", {"port": off}, 409, "PortSecurityPortHasSecurityGroup")
    neutron(f"PUT /ports/{port['id']}", {"port": off | {"security_groups": []}})
    neutron(f"PUT /ports/{port['id']}", {"port": on}, 400, "Cannot update read-only attribute network_id")
    make("port", 400, "Unrecognized attribute(s) 'dns_name'", **on, dns_name="a")
    make("port", 400, "exceeds maximum length of 255", **on, description="x" * 256)


def test_floating_ip_on_a_port_with_two_addresses_takes_no_update_without_them(neutron, make):
    subnet, router = make.subnet(), make("router", external_gateway_info={"network_id": make.public["id"]})
    neutron(f"PUT /routers/{router['id']}/add_router_interface", {"subnet_id": subnet["id"]})
    port = make("port", network_id=subnet["network_id"], fixed_ips=[{"subnet_id": subnet["id"]}] * 2)
    ends = {"port_id": port["id"], "fixed_ip_address": port["fixed_ips"][1]["ip_address"]}
    path = f"/floatingips/{make('floatingip', floating_network_id=make.public['id'], **ends)['id']}"
    neutron(f"PUT {path}", {"floatingip": {"description": "x"}}, 400, "multiple fixed IPv4 addresses")
    assert neutron(f"PUT {path}", {"floatingip": ends | {"description": "x"}})["description"] == "x"


def test_floating_ip_holds_its_route(neutron, make):
    subnet = make.subnet()
    port, router = make("port", network_id=subnet["network_id"]), make("router")
    path, interface = f"/routers/{router['id']}", {"subnet_id": subnet["id"]}
    mapped = {"floating_network_id": make.public["id"], "port_id": port["id"]}
    neutron(f"PUT {path}/remove_router_interface", interface, 404, "RouterInterfaceNotFoundForSubnet")
    leg = neutron(f"PUT {path}/add_router_interface", interface) and neutron(f"GET /ports?device_id={router['id']}")[0]
    neutron(f"PUT {path}/add_router_interface", interface, 400, "Router already has a port on subnet")
    make("floatingip", 404, "ExternalGatewayForFloatingIPNotFound", **mapped)
    gateway = {"network_id": make.public["id"]}
    neutron(f"PUT {path}", {"router": {"external_gateway_info": gateway | {"enable_snat": False}}}, 403)
    neutron(f"PUT {path}", {"router": {"external_gateway_info": gateway}})
    floating = make("floatingip", **mapped)
    make("floatingip", 409, "FloatingIPPortAlreadyAssociated", **mapped)
    neutron(f"PUT /ports/{port['id']}", {"port": {"fixed_ips": [{"subnet_id": subnet["id"]}]}}, 400, "floating ip")
    neutron(f"PUT /ports/{port['id']}", {"port": {"fixed_ips": []}}, 400)
    neutron(f"PUT {path}/remove_router_interface", interface, 409, "RouterInterfaceInUseByFloatingIP")
    neutron(f"PUT {path}", {"router": {"external_gateway_info": {}}}, 409, "RouterExternalGatewayInUseByFloatingIp")
    neutron(f"DELETE {path}", None, 409, "RouterInUse")
    neutron(f"DELETE /ports/{leg['id']}", None, 409, "ServicePortInUse")
    neutron(f"DELETE /ports/{port['id']}", None, 204)
    assert neutron(f"GET /floatingips/{floating['id']}")["port_id"] is None
    routes = [{"destination": "10.9.0.0/16", "nexthop": "192.168.7.9"}]
    neutron(f"PUT {path}/add_extraroutes", {"router": {"routes": routes}})
    neutron(f"PUT {path}/remove_router_interface", interface, 409, "RouterInterfaceInUseByRoute")
    neutron(f"PUT {path}", {"router": {"routes": []}})
    neutron(f"PUT {path}/remove_router_interface", interface)
    neutron(f"PUT {path}", {"router": {"routes": routes}}, 400, "InvalidRoutes")
    neutron(f"DELETE {path}", None, 204)


def test_removing_an_interface_deletes_the_port_that_it_was_given(neutron, make):
    port, router = make("port", network_id=make.subnet()["network_id"]), make("router")
    for verb in ("add", "remove"):
        neutron(f"PUT /routers/{router['id']}/{verb}_router_interface", {"port_id": port["id"]})
    neutron(f"GET /ports/{port['id']}", None, 404)


def test_rules_are_compared_by_meaning(neutron, make):
    group, other = make("security_group", name="fw"), make("security_group", name="fw")
    assert sorted(rule["direction"] for rule in group["security_group_rules"]) == ["egress"] * 2
    inbound = {"security_group_id": group["id"], "direction": "ingress"}
    ssh = inbound | {"protocol": "tcp", "port_range_min": 22, "port_range_max": 22}
    rule = make("security_group_rule", **ssh)
    make("security_group_rule", 409, rule["id"], **ssh | {"protocol": "6", "remote_ip_prefix": "0.0.0.0/0"})
    make("security_group_rule", 400, "SecurityGroupInvalidPortRange", **ssh | {"port_range_max": 21})
    make("security_group_rule", 400, "SecurityGroupProtocolRequiredWithPorts", **ssh | {"protocol": None})
    make("security_group_rule", 400, "SecurityGroupRuleParameterConflict", **ssh, remote_ip_prefix="::/0")
    assert make("security_group_rule", **ssh | {"port_range_min": 1, "port_range_max": 65535})["port_range_min"] is None
    assert make("security_group_rule", **inbound, protocol="icmp", ethertype="IPv6")["protocol"] == "ipv6-icmp"
    assert make("security_group_rule", **ssh, remote_ip_prefix="10.1.2.3/8")["normalized_cidr"] == "10.0.0.0/8"
    neutron("POST /security-group-rules", {"security_group_rules": [inbound | {"protocol": "udp"}, ssh]}, 409)
    assert neutron(f"GET /security-group-rules?security_group_id={group['id']}&protocol=udp") == []
    remote = make("security_group_rule", **ssh, remote_group_id=other["id"])
    neutron(f"DELETE /security-groups/{other['id']}", None, 204)
    neutron(f"GET /security-group-rules/{remote['id']}", None, 404, "SecurityGroupRuleNotFound")


def test_quota_is_refused_with_409_and_its_use_can_be_read(project, neutron, make):
    project.network_quota(network=1)
    make("network")
    make("network", 409, "OverQuota")
    assert neutron(f"GET /quotas/{project.id}/details")["network"] == {"limit": 1, "used": 1, "reserved": 0}


def test_lists_filter_and_page(project, neutron, make):
    ports = [make.port(description=f"d{number}") for number in range(3)]
    ids = sorted(port["id"] for port in ports)
    pages = project.listed(project.cloud.network, "/ports", "ports", {"limit": 2, "fields": "id"})
    assert pages == [{"id": key} for key in ids]
    assert len(neutron(f"GET /ports?id={ids[0]}&id={ids[1]}&id={NOTHING}")) == 2
    address = ports[1]["fixed_ips"][0]["ip_address"]
    for query in ("description=d1", f"fixed_ips=ip_address={address}"):
        assert [port["id"] for port in neutron(f"GET /ports?{query}")] == [ports[1]["id"]]
    neutron("GET /ports?colour=red", None, 400, "invalid attribute for filtering")
    assert ids[0] in [
        port["id"] for port in Api(project.admin.network)("GET /ports?description=d0&description=d1&description=d2")
    ]


def test_tags_need_a_call_of_their_own(neutron, make):
    [port] = neutron("POST /ports", {"ports": [{"network_id": make.private["id"], "tags": ["a"]}]}, 201)
    assert neutron("GET /ports?tags=a") == []
    make("network", 400, tags=["a"])
    neutron(f"PUT /ports/{port['id']}/tags", {"tags": ["a", "b"]})
    assert [found["id"] for found in neutron("GET /ports?tags=a,b")] == [port["id"]]


def test_subnet_pool_carries_a_lease(project, neutron, make):
    pool = make("subnetpool", name="lock", prefixes=["10.0.0.0/24"])
    renewed = neutron(f"PUT /subnetpools/{pool['id']}", {"subnetpool": {"description": "again"}})
    assert renewed["revision_number"] > pool["revision_number"]
    reply = project.cloud.network.get("/subnetpools?name=lock")
    assert f"{parsedate_to_datetime(reply.headers['Date']):%Y-%m-%dT%H:%M:%SZ}" >= renewed["updated_at"]
    neutron(f"DELETE /subnetpools/{pool['id']}", None, 204)
    neutron(f"GET /subnetpools/{pool['id']}", None, 404, "SubnetPoolNotFound")


def test_fields_that_a_template_sees_through_show(neutron, make):
    port = make("port", network_id=make.subnet()["network_id"])
    network = neutron(f"GET /networks/{port['network_id']}")
    assert network["qinq"] is False and "is_default" not in network
    assert neutron(f"GET /ports/{port['id']}")["qos_network_policy_id"] is None
