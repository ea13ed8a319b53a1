"""Ports that an older Nova takes only at boot."""

import pytest

from tests.support.hot import hot, port, ref, resource, server
from tests.support.project import until
from tests.support.trust import fail_at_the_end, preview
from tests.support.type_cases import make_admin

pytestmark = pytest.mark.traits("sriov")
PLAIN = {"network": "private"}
DIRECT = PLAIN | {"port_extra_properties": {"binding:vnic_type": "direct"}}


@pytest.fixture(params=["direct", "minimum-bandwidth"])
def fast(request, project):
    if request.param == "direct":
        return port(**{"binding:vnic_type": "direct"})
    neutron = project.admin.network
    policy = neutron.post("/qos/policies", json={"policy": {"name": project.name, "shared": True}}).json()["policy"][
        "id"
    ]
    rule = {"minimum_bandwidth_rule": {"min_kbps": 1000}}
    neutron.post(f"/qos/policies/{policy}/minimum_bandwidth_rules", json=rule, raise_exc=True)
    return port(qos_policy=policy)


def on(fast, **more):
    return hot(fast=fast, web=server("web", networks=[{"port": ref("fast")}], **more))


def test_failed_replacement_leaves_a_server_on_the_port(stack, project, fast):
    stack.deploy(on(fast)).succeeded()
    interfaces, broken = project.interfaces("web"), on(fast, user_data="two", image="broken")
    change = preview(stack, broken)["web"]
    assert not change["reversible"] and "2.88" in change["reason"]
    assert stack.deploy(broken, replace_strategy="keep_old").failed("keep_old", "SR-IOV").writes == []
    stack.deploy(broken).failed("back at revision 1")
    assert project.servers()["web"]["status"] == "ACTIVE" and project.interfaces("web") == interfaces
    stack.deploy(on(fast, user_data="two")).succeeded()
    assert project.interfaces("web") == interfaces


def test_newer_nova_keeps_the_old_server(stack, project, sandbox, fast):
    with sandbox.tuned(compute_microversion=88):
        stack.deploy(on(fast)).succeeded()
        before = project.picture()
        stack.deploy(on(fast, user_data="two", image="broken")).failed("web")
        assert project.picture() == before


def test_attaching_is_refused_and_a_replacement_does_it(stack, project, fast):
    stack.deploy(hot(web=server("web"))).succeeded()
    template = hot(fast=fast, web=server("web", networks=[PLAIN, {"port": ref("fast")}]))
    assert stack.deploy(template).failed("SR-IOV", "2.88", "option replace").writes == []
    stack.deploy(template, replace=["web"]).succeeded()
    assert len(project.interfaces("web")) == 2


def test_port_is_not_taken_off_to_make_room_before_it(stack, project):
    stack.deploy(hot(web=server("web", networks=[DIRECT]))).succeeded()
    for networks in ([PLAIN, DIRECT], [DIRECT | {"tag": "fast"}]):
        assert stack.deploy(hot(web=server("web", networks=networks))).failed("SR-IOV").writes == []
    stack.deploy(hot(web=server("web", networks=[DIRECT, PLAIN]))).succeeded()


def test_detach_is_not_reversible(stack, project):
    before = stack.deploy(hot({"id": ref("web")}, web=server("web", networks=[PLAIN, DIRECT]))).succeeded().outputs
    assert not preview(stack, hot(web=server("web")))["web"]["reversible"]
    result = fail_at_the_end(stack, {"web": server("web")})
    assert "web keeps its" in result.message and "rollback failed" not in result.message
    assert project.servers()["web"]["id"] == before["id"] and len(project.interfaces("web")) == 1


def test_port_that_someone_took_off_is_reported(stack, project):
    template = hot(web=server("web", networks=[DIRECT]))
    stack.deploy(template).succeeded()
    [(port_id, _, _)], web = project.interfaces("web"), project.servers()["web"]["id"]
    project.cloud.compute.delete(f"/servers/{web}/os-interface/{port_id}", raise_exc=True)
    until(lambda: not project.interfaces("web"))
    assert [each["address"] for each in stack.deploy(template).unchanged().returned["drift"]] == ["web"]


def test_port_becomes_fast_and_plain_again_as_its_server_is_replaced(stack, project, fast):
    stack.deploy(on(port())).succeeded()
    before, interfaces = project.picture(), project.interfaces("web")
    failed = stack.deploy(on(fast, user_data="two", image="broken")).failed("back at revision 1")
    assert project.picture() == before and failed.returned["not_undone"] == []
    stack.deploy(on(fast, user_data="two")).succeeded()
    stack.deploy(on(port(), user_data="three")).succeeded()
    assert project.interfaces("web") == interfaces


def test_own_policy_gains_a_minimum_as_the_server_is_replaced(stack, project):
    def template(**more):
        web = server("web", networks=[{"port": ref("fast")}], user_data=str(len(more)))
        return hot(policy=resource("Neutron::QoSPolicy"), fast=port(qos_policy=ref("policy")), web=web, **more)

    make_admin(project)
    stack.deploy(template()).succeeded()
    ruled = template(rule=resource("Neutron::QoSMinimumBandwidthRule", policy=ref("policy"), min_kbps=1))
    assert stack.deploy(ruled).failed("web", "rollback", "delete_old").writes == []
    stack.deploy(ruled, replace_strategy="delete_old").succeeded()


def test_port_that_becomes_fast_is_not_attached(stack, fast):
    stack.deploy(hot(fast=port(), web=server("web"))).succeeded()
    template = hot(fast=fast, web=server("web", networks=[PLAIN, {"port": ref("fast")}]))
    assert stack.deploy(template).failed("SR-IOV", "2.88").writes == []
