"""Links that are spelt anew, and links that lean on each other. tests/sweeps/test_template_pairs.py mixes them."""

import pytest

from tests.support.hot import attr, hot, own_network, port, ref, resource, routed_network, server
from tests.support.pauses import Roll
from tests.support.trust import fail_at_the_end, preview, refused, stranger, volume

GATEWAY = "192.168.24.1"
ROUTE = {"destination": "10.77.0.0/16", "nexthop": "192.168.24.9"}
OUTSIDE = {"external_gateway_info": {"network": "public"}}


def router(name="edge", **properties):
    return resource("Neutron::Router", name=name, **properties)


def interface(to="router", **end):
    return resource("Neutron::RouterInterface", router=ref(to), **end or {"subnet": ref("subnet")})


def floating(**properties):
    return resource("Neutron::FloatingIP", floating_network="public", **properties)


def at(*addresses):
    return [{"ip_address": each} for each in addresses]


def mount(on="web"):
    return resource("Cinder::VolumeAttachment", instance_uuid=ref(on), volume_id=ref("disk"))


def wiring(project):
    """Each link, by the names of its ends."""
    routers = {each["id"]: each for each in project.network("routers")}
    ports = {each["id"]: each for each in project.network("ports")}
    found = {("gateway", each["name"]) for each in routers.values() if each["external_gateway_info"]}
    found |= {("route", each["name"], route["destination"]) for each in routers.values() for route in each["routes"]}
    found |= {
        ("interface", routers[each["device_id"]]["name"], each["fixed_ips"][0]["ip_address"])
        for each in ports.values()
        if each["device_owner"] == "network:router_interface"
    }
    pointing = (each for each in project.network("floatingips") if each["port_id"])
    found |= {("floating", ports[each["port_id"]]["name"]) for each in pointing}
    return found | {("volume", each["name"]) for each in project.volumes() if each["attachments"]}


def settles(stack, resources, **options):
    result = stack.deploy(hot(**resources), **options).succeeded()
    stack.deploy(hot(**resources)).unchanged()
    return result


ON_PORT = {"port": port(name="port"), "web": server("web", networks=[{"port": ref("port")}]), "address": floating()}
ROUTED = own_network() | {"router": router(), "interface": interface()}
SPELLINGS = {
    "floating IP": [
        ON_PORT
        | {"link": resource("Neutron::FloatingIPAssociation", floatingip_id=ref("address"), port_id=ref("port"))},
        ON_PORT | {"address": floating(port_id=ref("port"))},
        ON_PORT | {"old": resource("Nova::FloatingIPAssociation", floating_ip=ref("address"), server_id=ref("web"))},
        ON_PORT | {"web": server("web", networks=[{"port": ref("port"), "floating_ip": ref("address")}])},
    ],
    "gateway": [
        {"router": router(), "link": resource("Neutron::RouterGateway", router_id=ref("router"), network="public")},
        {"router": router(**OUTSIDE)},
    ],
    "route": [
        ROUTED | {"one": resource("Neutron::ExtraRoute", router_id=ref("router"), **ROUTE)},
        ROUTED | {"set": resource("Neutron::ExtraRouteSet", router=ref("router"), routes=[ROUTE])},
    ],
    "interface on a port": [
        ROUTED | {"leg": port(ref("net"), fixed_ips=at(GATEWAY)), "interface": interface(port=ref("leg"))},
        own_network()
        | {"router": router(), "leg": port(ref("net"), fixed_ips=at(GATEWAY)), "renamed": interface(port=ref("leg"))},
    ],
    "volume": [{"web": server("web"), "disk": volume(name="disk"), name: mount()} for name in ("mount", "renamed")],
}


@pytest.mark.parametrize("link", SPELLINGS)
def test_link_that_is_spelt_anew_is_never_cut(stack, project, link):
    first, *others = SPELLINGS[link]
    stack.deploy(hot(**first)).succeeded()
    before = wiring(project), project.inventory()
    assert before[0]
    for spelling in (*others, first):
        result = settles(stack, spelling)
        assert result.returned["changed"] and result.writes == []
        assert (wiring(project), project.inventory()) == before


CLOSED = ROUTED | {"port": port(ref("net"), name="port")}
EXPOSED = CLOSED | {"router": router(**OUTSIDE), "address": floating(port_id=ref("port"))}


def test_floating_ip_goes_before_its_gateway(stack, project):
    stack.deploy(hot(**CLOSED)).succeeded()
    before = wiring(project), project.inventory()
    fail_at_the_end(stack, EXPOSED).failed("Rolled back")
    assert (wiring(project), project.inventory()) == before

    stack.deploy(hot(**EXPOSED)).succeeded()
    assert wiring(project) - before[0] == {("gateway", "edge"), ("floating", "port")}
    settles(stack, CLOSED)
    assert (wiring(project), project.inventory()) == before


def leaned_on(to="edge", joint="interface", net="net", cidr="192.168.24.0/24"):
    return {
        net: resource("Neutron::Net"),
        "subnet": resource("Neutron::Subnet", network=ref(net), cidr=cidr),
        to: router(to, **OUTSIDE),
        joint: interface(to),
        "port": port(ref(net), name="port"),
        "address": floating(port_id=ref("port")),
        "routes": resource("Neutron::ExtraRouteSet", router=ref(to), routes=[ROUTE]),
    }


def whole(to):
    return {("gateway", to), ("interface", to, GATEWAY), ("floating", "port"), ("route", to, ROUTE["destination"])}


UNDERNEATH = {
    "new router": {"to": "core"},
    "renamed interface": {"joint": "uplink"},
    "grown subnet": {"cidr": "192.168.24.0/23"},
    "replaced network": {"net": "lan"},
}


@pytest.mark.parametrize("change", UNDERNEATH.values(), ids=UNDERNEATH)
def test_own_route_and_floating_ip_stand_back_and_return(stack, project, change):
    stack.deploy(hot(**leaned_on())).succeeded()
    [address] = project.inventory()["floatingips"]
    fail_at_the_end(stack, leaned_on(**change)).failed("Rolled back")
    assert wiring(project) == whole("edge")

    settles(stack, leaned_on(**change))
    assert wiring(project) == whole(change.get("to", "edge"))
    assert project.inventory()["floatingips"] == [address]


def test_plan_shows_the_downtime_of_a_link_that_stands_back(stack):
    stack.deploy(hot(**leaned_on())).succeeded()
    address = preview(stack, hot(**leaned_on("core")))["address"]
    assert (address["action"], address["downtime"]) == ("update", True)
    assert address["reason"] == "its link is cut while interface changes"
    assert [each["act"] for each in address["permits"]] == ["detach"]


def test_floating_ip_of_a_stranger_is_not_cut(stack, project):
    stack.deploy(hot(**leaned_on())).succeeded()
    by_hand, [subnet] = stranger(project), project.network("subnets")
    theirs = by_hand("port", network_id=subnet["network_id"])
    address = by_hand("floatingip", floating_network_id=by_hand.public["id"], port_id=theirs["id"])
    refused(stack.deploy(hot(**leaned_on("core"))), f"{address['floating_ip_address']} .* not from this stack")
    by_hand.neutron(f"DELETE /floatingips/{address['id']}", status=204)
    by_hand.neutron(f"DELETE /ports/{theirs['id']}", status=204)


def test_floating_ip_that_would_lose_its_way_out_is_refused(stack):
    stack.deploy(hot(**EXPOSED)).succeeded()
    refused(stack.deploy(hot(**EXPOSED | {"router": router()})), "address.* needs a router .* leaves it none")


def test_port_that_neutron_deletes_with_its_interface_is_made_again(stack, project):
    base = own_network() | {"a": router("a"), "b": router("b"), "leg": port(ref("net"), name="leg")}
    stack.deploy(hot(**base, interface=interface("a", port=ref("leg")))).succeeded()
    [(_, _, address)] = wiring(project)
    settles(stack, base | {"interface": interface("b", port=ref("leg"))})
    assert wiring(project) == {("interface", "b", address)}

    settles(stack, base)
    assert wiring(project) == set()
    assert [each["fixed_ips"][0]["ip_address"] for each in project.network("ports", name="leg")] == [address]


def test_routers_port_keeps_its_address_in_a_subnet_that_is_made_anew(stack, project):
    base = {"router": router(), "leg": port(ref("net")), "interface": interface(port=ref("leg"))}
    stack.deploy(hot(**base, **own_network())).succeeded()
    before = wiring(project)
    fail_at_the_end(stack, base | own_network("192.168.24.0/22")).failed("Rolled back")
    assert wiring(project) == before
    settles(stack, base | own_network("192.168.24.0/21"))
    assert wiring(project) == before


@pytest.mark.parametrize("address", ["192.168.25.0", "192.168.25.1", "192.168.25.255"])
@pytest.mark.parametrize("asks", [None, [{"subnet": ref("subnet")}]], ids=["any address", "the subnet"])
def test_port_gives_up_an_address_that_the_new_subnet_has_for_no_port(stack, project, address, asks):
    stack.deploy(hot(**own_network("192.168.24.0/22"), port=port(ref("net"), fixed_ips=at(address)))).succeeded()
    settles(stack, own_network("192.168.25.0/24") | {"port": port(ref("net"), name="port", fixed_ips=asks)})
    [[held]] = (each["fixed_ips"] for each in project.network("ports", name="port"))
    assert held["ip_address"].startswith("192.168.25.") and held["ip_address"] != address


@pytest.mark.parametrize("spelling", ["property", "association"])
def test_two_floating_ips_swap_their_ports(stack, project, spelling):
    def resources(**targets):
        made = routed_network() | {name: port(ref("net"), name=name) for name in "ab"}
        for name, target in targets.items():
            made[name] = floating(port_id=ref(target)) if spelling == "property" else floating()
            if spelling == "association":
                ends = {"floatingip_id": ref(name), "port_id": ref(target)}
                made[f"{name}_link"] = resource("Neutron::FloatingIPAssociation", **ends)
        return made

    def targets():
        return {each["id"]: each["port_id"] for each in project.network("floatingips")}

    stack.deploy(hot(**resources(x="a", y="b"))).succeeded()
    before = targets()
    fail_at_the_end(stack, resources(x="b", y="a")).failed("Rolled back")
    assert targets() == before
    settles(stack, resources(x="b", y="a"))
    assert targets() == dict(zip(before, reversed(before.values()), strict=True))


@pytest.mark.parametrize("spelling", ["attachment", "mapping"])
def test_attached_volume_turns_read_only(stack, project, spelling):
    def resources(read_only):
        made = {"disk": volume(name="disk", read_only=read_only), "web": server("web"), "mount": mount()}
        mapped = server("web", block_device_mapping_v2=[{"volume_id": ref("disk"), "boot_index": -1}])
        return made if spelling == "attachment" else {"disk": made["disk"], "web": mapped}

    def state():
        return [(each["status"], each["metadata"]["readonly"]) for each in project.volumes()], project.picture()

    stack.deploy(hot(**resources(False))).succeeded()
    before = project.picture()
    fail_at_the_end(stack, resources(True)).failed("Rolled back")
    assert state() == ([("in-use", "False")], before)
    settles(stack, resources(True))
    assert state() == ([("in-use", "True")], before)


def test_boot_volume_cannot_turn_read_only(stack):
    web = server("web", image=None, block_device_mapping_v2=[{"volume_id": ref("disk"), "boot_index": 0}])
    stack.deploy(hot(disk=volume(image="cirros"), web=web)).succeeded()
    refused(stack.deploy(hot(disk=volume(image="cirros", read_only=True), web=web)), "web boots from the volume")


def test_security_groups_switch_the_security_of_their_port_on_again(stack, project):
    base = own_network() | {"firewall": resource("Neutron::SecurityGroup", name="firewall")}
    stack.deploy(hot(**base, port=port(ref("net"), port_security_enabled=False))).succeeded()
    settles(stack, base | {"port": port(ref("net"), security_groups=[ref("firewall")])})
    [found] = project.ports()
    assert (found["port_security_enabled"], found["security_groups"]) == (True, project.inventory()["security_groups"])


def test_security_groups_that_would_filter_nothing_are_refused(stack):
    base = own_network() | {"net": resource("Neutron::Net", port_security_enabled=False)}
    base["firewall"] = resource("Neutron::SecurityGroup")
    guarded = hot(**base, port=port(ref("net"), security_groups=[ref("firewall")]))
    refused(stack.deploy(guarded), "would filter nothing")
    stack.deploy(hot(**base, port=port(ref("net")))).succeeded()
    refused(stack.deploy(guarded), "would filter nothing")


def test_outputs_are_read_after_the_clean_up(stack):
    base = {"disk": volume(), "web": server("web"), "outputs": {"on": attr("disk", "attachments_list")}}
    assert len(stack.deploy(hot(**base, mount=mount())).succeeded().outputs["on"]) == 1
    assert stack.deploy(hot(**base)).succeeded().outputs == {"on": []}
    assert stack.call("stack_info").returned["stacks"][0]["output_values"] == {"on": []}


def test_live_port_keeps_the_address_that_a_new_port_asks_for(stack, project):
    stack.deploy(hot(**own_network(), web=port(ref("net"), name="web"))).succeeded()
    [[held]] = [[ip["ip_address"] for ip in each["fixed_ips"]] for each in project.ports()]
    taking = hot(**own_network(), web=port(ref("net"), name="www"), vip=port(ref("net"), fixed_ips=at(held)))
    refused(stack.deploy(taking), f"same address as web, which has {held}")


@pytest.mark.parametrize("change", UNDERNEATH.values(), ids=UNDERNEATH)
def test_links_are_whole_whenever_a_batch_is_checked(stack, project, change):
    def template(release, **change):
        web = server("web", networks=[{"port": ref("port")}], user_data=release)
        return hot(**leaned_on(**change), web=web, other=server("other", user_data=release))

    stack.deploy(template("one")).succeeded()
    for paused in Roll(stack, **stack.inputs(template("two", **change))):
        if not paused["batch"]:
            assert wiring(project) == whole("edge")
        elif "web" in [each["name"] for each in paused["done"]]:
            assert wiring(project) >= whole(change.get("to", "edge"))
    assert wiring(project) == whole(change.get("to", "edge"))
    stack.deploy(template("two", **change)).unchanged()
