"""A port forward leans on its floating IP, its port, and the router's interface and gateway."""

import pytest

from tests.support.cases.core import forward, forwards
from tests.support.hot import attr, hot, ref, resource, routed_network, server
from tests.support.trust import fail_at_the_end, preview, refused
from tests.support.type_cases import TWO_PORTS, fixed_port, send

ADDRESS = {"address": resource("Neutron::FloatingIP", floating_network="public")}


def forwarded(*ends, **changes):
    return resource("Neutron::FloatingIPPortForward", **forward(*ends) | changes)


def seen(project):
    return sorted((each["external_port"], each["internal_ip_address"][-2:]) for each in forwards(project))


def ids(project):
    return sorted(each["id"] for each in forwards(project))


def test_forwards_stand_back_for_the_router_the_port_and_each_other(stack, project):
    own = forwarded("one", 11, 2201, internal_ip_address=attr("one", "fixed_ips", 0, "ip_address"))
    first = TWO_PORTS | ADDRESS | {"a": own, "b": forwarded("two", 12, 2202)}
    stack.deploy(hot(**first)).succeeded()
    before = seen(project)

    moved = first | {"new": first["router"], "one": fixed_port(13)}
    moved["interface"] = resource("Neutron::RouterInterface", router=ref("new"), subnet=ref("subnet"))
    swapped = first | {"a": forwarded("one", 11, 2202), "b": forwarded("two", 12, 2201)}
    pointed = TWO_PORTS | {"address": resource("Neutron::FloatingIP", floating_network="public", port_id=ref("one"))}
    for resources in (moved, swapped, pointed):
        fail_at_the_end(stack, resources).failed("Rolled back")
        assert seen(project) == before == [(2201, "11"), (2202, "12")]
    assert preview(stack, hot(**moved))["b"]["downtime"]
    stack.deploy(hot(**moved)).succeeded()
    assert seen(project) == [(2201, "13"), (2202, "12")]

    held = ids(project)
    moved["renamed"] = moved.pop("b")
    assert stack.deploy(hot(**moved)).succeeded().writes == [] and ids(project) == held
    del moved["interface"]
    refused(stack.deploy(hot(**moved)), "needs a router with an interface")


def test_forward_stays_while_its_server_is_replaced(stack, project):
    nic = {name: attr("web", "addresses", "lan", 0, key) for name, key in (("port", "port"), ("ip", "addr"))}
    resources = routed_network() | ADDRESS | {"web": server("web", networks=[{"subnet": ref("subnet")}])}
    resources["net"] = resource("Neutron::Net", name="lan")
    resources["ssh"] = forwarded("web", 0, 22, None, internal_port=nic["port"], internal_ip_address=nic["ip"])
    stack.deploy(hot(**resources)).succeeded()
    before = forwards(project)
    stack.call("server_replace", server="web").succeeded()
    assert forwards(project) == before and before[0]["internal_port"] == 22


def test_forward_of_someone_else_is_neither_taken_nor_cut(stack, project):
    resources = TWO_PORTS | ADDRESS
    made = stack.deploy(hot({"address": ref("address"), "port": ref("one")}, **resources)).succeeded().outputs
    theirs = {"internal_port_id": made["port"], "internal_ip_address": "192.168.24.11", "internal_port": 22}
    theirs |= {"protocol": "tcp", "external_port": 2201}
    send(project.cloud.network, "POST", f"/floatingips/{made['address']}/port_forwardings", {"port_forwarding": theirs})
    for changes in (
        {"ssh": forwarded("one", 11, 2201)},
        {"ssh": forwarded("two", 12, 2201)},
        {"router": resource("Neutron::Router")},
    ):
        refused(stack.deploy(hot(**resources | changes)), "the port forward .* is in its way, and is not from this")
    stack.deploy(hot(**TWO_PORTS)).failed("held by the port forward")
    [found] = forwards(project)
    send(project.cloud.network, "DELETE", found["path"])


def test_mistakes_are_refused(stack):
    pointed = resource("Neutron::FloatingIP", floating_network="public", port_id=ref("two"))
    for changes, words in (
        ({"b": forwarded("two", 12, 2201)}, "b: it wants the same external_port as a"),
        ({"b": forwarded("one", 11, 2202)}, "b: it wants the same internal_port_number as a"),
        ({"address": pointed}, "a: a floating IP has either a port_id or port forwards"),
        ({"a": forwarded("one", 11, 2201, internal_ip_address="fd00::1")}, "only to an IPv4 address"),
    ):
        refused(stack.deploy(hot(**TWO_PORTS | ADDRESS | {"a": forwarded("one", 11, 2201)} | changes)), words)


@pytest.mark.parametrize("how", ["delete", "abandon"])
def test_lost_state(stack, project, how):
    stack.deploy(hot(**TWO_PORTS, **ADDRESS, ssh=forwarded("one", 11, 2201))).succeeded()
    state = "absent" if how == "delete" else "abandoned"
    stack.call("stack", state=state, lost_state=how, state_store=str(stack.folder())).succeeded()
    assert seen(project) == ([] if how == "delete" else [(2201, "11")])
    assert (project.inventory() == {}) == (how == "delete")


def test_second_try_reads_the_address_that_the_first_gave_the_port(stack, project):
    own = forwarded("one", 11, 2201, internal_ip_address=attr("one", "fixed_ips", 0, "ip_address"))
    first = TWO_PORTS | ADDRESS | {"ssh": own}
    stack.deploy(hot(**first)).succeeded()
    second = hot(**first | {"one": fixed_port(13)})
    with project.faults({"call": "neutron POST .*/port_forwardings", "status": 403}):
        stack.deploy(second, rollback=False).failed("403")
    stack.deploy(second).succeeded()
    assert seen(project) == [(2201, "13")]
    stack.deploy(second).unchanged()
