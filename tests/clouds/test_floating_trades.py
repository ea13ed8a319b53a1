"""Floating IPs that trade the fixed IPs of one port."""

import pytest

from tests.support.hot import hot, port, ref, resource, routed_network

ONE, TWO = "192.168.24.11", "192.168.24.12"
SPELLINGS = [("inline", "inline"), ("associated", "associated"), ("inline", "associated")]


def pointed(spellings, *fixed):
    resources = routed_network() | {"port": port(ref("net"), fixed_ips=[{"ip_address": ONE}, {"ip_address": TWO}])}
    for name, spelling, address in zip("ab", spellings, fixed, strict=True):
        target = {"port_id": ref("port"), "fixed_ip_address": address}
        inline = target if spelling == "inline" else {}
        resources[name] = resource("Neutron::FloatingIP", floating_network="public", **inline)
        if not inline:
            resources[f"{name}_link"] = resource("Neutron::FloatingIPAssociation", floatingip_id=ref(name), **target)
    return hot({name: ref(name) for name in "ab"}, **resources)


def fixed_ips(project, ids):
    found = {each["id"]: each["fixed_ip_address"] for each in project.network("floatingips")}
    return [found[ids[name]] for name in "ab"]


@pytest.mark.parametrize("spellings", SPELLINGS, ids="-".join)
def test_one_lets_go_first(stack, project, spellings):
    ids = stack.deploy(pointed(spellings, ONE, TWO)).succeeded().outputs
    stack.deploy(pointed(spellings, TWO, ONE)).succeeded()
    assert fixed_ips(project, ids) == [TWO, ONE]
    assert max(call["status"] for call in project.calls()) < 500
    stack.deploy(pointed(spellings, TWO, ONE)).unchanged()


@pytest.mark.parametrize("spellings", SPELLINGS[:2], ids="-".join)
@pytest.mark.parametrize("done", [1, 2])
def test_trade_that_fails_halfway_is_undone(stack, project, spellings, done):
    ids = stack.deploy(pointed(spellings, ONE, TWO)).succeeded().outputs
    with project.faults({"call": "PUT .*/floatingips/", "status": 403, "skip": done}):
        stack.deploy(pointed(spellings, TWO, ONE)).failed("rolled back")
    assert fixed_ips(project, ids) == [ONE, TWO]
    stack.deploy(pointed(spellings, ONE, TWO)).unchanged()


@pytest.mark.parametrize("spellings", SPELLINGS[:2], ids="-".join)
def test_trade_that_someone_else_made_is_repaired(stack, project, spellings):
    ids = stack.deploy(pointed(spellings, ONE, TWO)).succeeded().outputs
    on_port = {"port_id": project.ports()[0]["id"]}
    for name, target in (
        ("a", {"port_id": None}),
        ("b", on_port | {"fixed_ip_address": ONE}),
        ("a", on_port | {"fixed_ip_address": TWO}),
    ):
        project.cloud.network.put(f"/floatingips/{ids[name]}", json={"floatingip": target}, raise_exc=True)
    stack.deploy(pointed(spellings, ONE, TWO)).succeeded()
    assert fixed_ips(project, ids) == [ONE, TWO]
