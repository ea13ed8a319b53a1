"""Networks with a SLAAC subnet, in which Neutron gives each port an address that no template asks for."""

import time

import pytest

from tests.support.hot import attr, hot, port, ref, resource, routed_network, server

SLAAC = {"ipv6_address_mode": "slaac", "ipv6_ra_mode": "slaac"}
STATEFUL = dict.fromkeys(SLAAC, "dhcpv6-stateful")
REFUSED = {"call": "POST .*/security-groups", "status": 403}


def six(cidr="fd00:24::/64", modes=SLAAC):
    return resource("Neutron::Subnet", network=ref("net"), cidr=cidr, ip_version=6, **modes)


def dual(address="192.168.24.10", **more):
    """`pinned` names its IPv4 address, and `free` none. A resource that is None is left out."""
    resources = routed_network() | {
        "six": six(),
        "pinned": port(ref("net"), fixed_ips=[{"subnet": ref("subnet"), "ip_address": address}], name="pinned"),
        "free": port(ref("net"), name="free"),
        "web": server("web", networks=[{"port": ref("pinned")}]),
        "address": resource("Neutron::FloatingIP", floating_network="public", port_id=ref("pinned")),
    }
    return hot(
        {"ips": attr("pinned", "fixed_ips")}, **{name: each for name, each in (resources | more).items() if each}
    )


def addresses(project):
    return {each["name"]: sorted(ip["ip_address"] for ip in each["fixed_ips"]) for each in project.ports()}


def prefixes(project):
    """Of each port's IPv6 addresses."""
    return {name: [ip[:7] for ip in ips if ":" in ip] for name, ips in addresses(project).items()}


@pytest.mark.parametrize("modes", [SLAAC, {"ipv6_ra_mode": "dhcpv6-stateless"}], ids=["slaac", "ra"])
def test_create_rerun_address_change_replacement_and_rollback(stack, project, modes):
    subnet = six(modes=modes)
    stack.deploy(dual(six=subnet)).succeeded()
    first = addresses(project)
    assert prefixes(project) == {"pinned": ["fd00:24"], "free": ["fd00:24"]}
    assert stack.deploy(dual(six=subnet), drift="strict").unchanged().returned["drift"] == []
    with project.faults(REFUSED):
        last = resource("Neutron::SecurityGroup", ["address"])
        stack.deploy(dual("192.168.24.11", six=subnet, last=last)).failed("rolled back")
    assert addresses(project) == first
    stack.deploy(dual("192.168.24.11", six=subnet)).succeeded()
    stack.call("server_replace", server="web").succeeded()
    assert addresses(project) == first | {"pinned": ["192.168.24.11", first["pinned"][1]]}
    stack.call("stack_rollback", revision=1).succeeded()
    assert addresses(project) == first and project.network("floatingips")[0]["fixed_ip_address"] == "192.168.24.10"


def test_subnet_comes_is_replaced_and_goes_under_the_ports(stack, project):
    stack.deploy(dual(six=None)).succeeded()
    first = addresses(project)
    with project.faults(REFUSED):
        stack.deploy(dual(last=resource("Neutron::SecurityGroup", ["six"]))).failed("rolled back")
    assert addresses(project) == first
    for subnet, expected in (six(), ["fd00:24"]), (six("fd00:25::/64"), ["fd00:25"]), (None, []):
        stack.deploy(dual(six=subnet)).succeeded()
        assert prefixes(project) == {"pinned": expected, "free": expected}
        outputs = stack.deploy(dual(six=subnet)).unchanged().outputs
        assert sorted(ip["ip_address"] for ip in outputs["ips"]) == addresses(project)["pinned"]
    assert addresses(project) == first


@pytest.mark.parametrize("named", [False, True])
def test_subnet_changes_its_mode(stack, project, named):
    free = port(ref("net"), name="free", fixed_ips=[{"subnet": ref(name)} for name in ("subnet", "six") if named])
    for modes, pinned in (STATEFUL, []), (SLAAC, ["fd00:24"]), (STATEFUL, []):
        template = dual(six=six(modes=modes), free=free, web=None, address=None)
        stack.deploy(template).succeeded()
        assert prefixes(project) == {"pinned": pinned, "free": ["fd00:24"]}
        stack.deploy(template).unchanged()


def test_ipv4_subnet_that_is_made_anew_gives_each_port_its_address_back(stack, project):
    stack.deploy(dual()).succeeded()
    first = addresses(project)
    stack.deploy(dual(), replace=["subnet"]).succeeded()
    assert addresses(project) == first


def test_only_a_port_that_has_it_may_name_the_address_that_follows_from_its_mac(stack, project):
    def template(**more):
        return dual(free=port(ref("net"), name="free", mac_address="fa:16:3e:00:00:07", **more))

    derived = "fd00:24::f816:3eff:fe00:7"
    assert stack.deploy(template(fixed_ips=[{"ip_address": derived}])).failed("Leave the address out").writes == []
    stack.deploy(template()).succeeded()
    stack.deploy(template(fixed_ips=[{"ip_address": derived}])).succeeded()
    assert addresses(project)["free"] == [derived]


def test_port_that_wants_no_address_gets_one_and_is_left_so(stack, project):
    template = dual(free=port(ref("net"), name="free", no_fixed_ips=True), web=None)
    stack.deploy(dual(web=None)).succeeded()
    stack.deploy(template).succeeded()
    assert len(addresses(project)["free"]) == 1
    stack.deploy(template).unchanged()


def test_subnets_leave_a_port_that_they_share_one_at_a_time(stack, project, sandbox):
    def note(word):
        def hook(call):
            if call.project == project.name and str(call).endswith("/remove_router_interface"):
                seen.append(word)
                time.sleep(0.1)

        return hook

    resources, seen = {"net": resource("Neutron::Net"), "router": resource("Neutron::Router")}, []
    for name in "ab":
        link = resource("Neutron::RouterInterface", router=ref("router"), subnet=ref(name))
        resources |= {name: six(f"fd00:{name}::/64"), f"to_{name}": link}
    stack.deploy(hot(**resources)).succeeded()
    with sandbox.hooks(before=note("begins"), after=note("ends")):
        stack.delete().succeeded()
    assert seen == ["begins", "ends"] * 2


def test_two_subnets_that_share_a_routers_port_have_an_interface_each(stack, project):
    def routed(modes):
        subnets = {"six": six(), "other": six("fd00:25::/64", modes)}
        links = {
            f"to_{name}": resource("Neutron::RouterInterface", router=ref("router"), subnet=ref(name))
            for name in subnets
        }
        return hot(**routed_network(), **subnets, **links)

    stack.deploy(routed(SLAAC)).succeeded()
    assert stack.deploy(routed(STATEFUL)).succeeded().actions() == {"other": "replace", "to_other": "replace"}
    stack.deploy(routed(STATEFUL)).unchanged()


MISTAKES = {
    "length 64": {"six": six("fd00:24::/80")},
    "must be the same": {"six": six(modes=SLAAC | {"ipv6_ra_mode": "dhcpv6-stateful"})},
    "need enable_dhcp": {"six": six(modes=SLAAC | {"enable_dhcp": False})},
    "from its MAC": {"free": port(ref("net"), fixed_ips=[{"subnet": ref("six"), "ip_address": "fd00:24::9"}])},
    "ipv6_ra_mode": {
        "six": six(modes={"ipv6_address_mode": "slaac"}),
        "link": resource("Neutron::RouterInterface", router=ref("router"), subnet=ref("six")),
    },
}


@pytest.mark.parametrize("words", MISTAKES)
def test_what_neutron_would_refuse_is_refused_in_the_plan(stack, words):
    assert stack.deploy(dual(**MISTAKES[words])).failed(words).writes == []
