"""A subnet that is too small is found in the plan, and one that is just large enough is not refused."""

import pytest

from tests.support.hot import group, hot, own_network, port, ref, resource, routed_network, server
from tests.support.trust import remove, stranger


def subnet(cidr, **more):
    return resource("Neutron::Subnet", network=ref("net"), cidr=cidr, **more)


def ports(count, **more):
    return group(count, port(ref("net"), **more))


def refused(result, *words):
    assert result.failed("too small", *words).writes == []


@pytest.mark.parametrize(
    ("room", "subnets"),
    [
        (5, [subnet("10.9.0.0/29")]),
        (6, [subnet("10.9.0.0/29", gateway_ip=None)]),
        (2, [subnet("10.9.0.0/24", allocation_pools=[{"start": "10.9.0.7", "end": "10.9.0.8"}])]),
        (2, [subnet("10.9.0.0/30"), subnet("10.9.1.0/30")]),
        (3, [subnet("10.9.0.0/24"), subnet("fd00::/126", ip_version=6, enable_dhcp=False)]),
    ],
    ids=["gateway", "no-gateway", "pools", "two-subnets", "dual-stack"],
)
def test_new_network_takes_exactly_what_it_has_room_for(stack, project, room, subnets):
    def template(count):
        return hot(net=resource("Neutron::Net"), **{f"s{n}": each for n, each in enumerate(subnets)}, pool=ports(count))

    refused(stack.deploy(template(room + 1)), f"{room + 1} more addresses needed")
    stack.deploy(template(room)).succeeded()
    refused(stack.call("stack_scale", group="pool", count=room + 1), "1 more addresses needed, at most 0 free")


def test_strangers_ports_count_and_a_routers_does_not(stack, project):
    def template(count):
        return hot(
            **routed_network("10.9.0.0/29"), pool=group(count, server(None, networks=[{"subnet": ref("subnet")}]))
        )

    stack.deploy(template(1)).succeeded()
    make, [network] = stranger(project), project.network("networks")
    others = [make("port", network_id=network["id"])["id"] for _ in range(3)]
    refused(stack.deploy(template(3)), "subnet subnet")
    stack.deploy(template(2)).succeeded()
    stack.call("server_replace", server="pool/0").succeeded()
    remove(project, "ports", *others)


def test_old_and_new_ports_stand_side_by_side(stack, project):
    network = own_network("10.9.0.0/30")
    stack.deploy(hot(**network, old=port(ref("net")))).succeeded()
    refused(stack.deploy(hot(**network, new=port(ref("net")))), "until the commit")
    stack.deploy(hot(**network, new=port(ref("net"), fixed_ips=[{"ip_address": "10.9.0.2"}]))).succeeded()


def test_address_outside_the_pools_needs_no_room_and_wider_pools_give_some(stack, project):
    def template(end, count):
        pools = [{"start": "10.9.0.7", "end": f"10.9.0.{end}"}]
        pinned = port(ref("net"), fixed_ips=[{"ip_address": "10.9.0.99"}])
        return hot(
            net=resource("Neutron::Net"),
            s=subnet("10.9.0.0/24", allocation_pools=pools),
            pinned=pinned,
            pool=ports(count),
        )

    stack.deploy(template(7, 1)).succeeded()
    refused(stack.deploy(template(8, 3)))
    stack.deploy(template(8, 2)).succeeded()


def test_ports_that_move_to_a_smaller_subnet(stack, project):
    def template(cidr):
        return hot(**own_network(cidr), pool=ports(2, fixed_ips=[{"subnet": ref("subnet")}]))

    stack.deploy(template("10.9.0.0/24")).succeeded()
    refused(stack.deploy(template("10.9.1.0/30")))
    stack.deploy(template("10.9.1.0/29")).succeeded()


def test_gateway_that_goes_leaves_its_address_to_a_port(stack):
    net = resource("Neutron::Net")
    stack.deploy(hot(net=net, s=subnet("10.9.0.0/30"), pool=ports(1))).succeeded()
    stack.deploy(hot(net=net, s=subnet("10.9.0.0/30", gateway_ip=None), pool=ports(2))).succeeded()


@pytest.mark.parametrize("kind", ["subnets", "ports"])
def test_what_cannot_be_read_counts_as_room(stack, project, kind):
    with project.faults({"call": f"GET .*/{kind}", "status": 403, "times": 99}):
        assert stack.deploy(hot(new=port()), flags=("--check",)).succeeded().actions() == {"new": "create"}
