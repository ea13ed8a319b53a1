"""What Neutron and Octavia fill in, where the template is silent, is not drift."""

import time

import pytest

from tests.sandbox.services.neutron.networks import SUBNETS
from tests.sandbox.services.octavia.parts import LISTENERS
from tests.support.hot import hot, own_network, ref, resource
from tests.support.playbook import Killable
from tests.support.project import until

pytestmark = pytest.mark.sandbox_only


def filling_in(sandbox, project, calls, kind, fields):
    def fill(call):
        if call.project == project.name and str(call).endswith(calls):
            with sandbox.cloud.lock:
                call.request.json[kind.singular].update(fields)

    return sandbox.hooks(before=fill)


def with_dns(*servers):
    resources = own_network()
    resources["subnet"]["properties"] |= {"dns_nameservers": list(servers)} if servers else {}
    return hot(**resources)


def test_clouds_own_name_servers_stay_and_come_back(stack, project, sandbox):
    with filling_in(sandbox, project, "POST /v2.0/subnets", SUBNETS, {"dns_nameservers": ["192.0.2.53"]}):
        stack.deploy(with_dns()).succeeded()
    assert stack.deploy(with_dns(), drift="strict").unchanged().returned["drift"] == []
    for servers, expected in (["192.0.2.1"], ["192.0.2.1"]), ([], ["192.0.2.53"]):
        stack.deploy(with_dns(*servers)).succeeded()
        assert project.network("subnets")[0]["dns_nameservers"] == expected
    project.cloud.network.update_subnet(project.network("subnets")[0]["id"], dns_nameservers=["192.0.2.66"])
    stack.deploy(with_dns()).succeeded()
    assert project.network("subnets")[0]["dns_nameservers"] == ["192.0.2.53"]


def test_template_may_name_what_the_cloud_filled_in(stack, project, sandbox):
    with filling_in(sandbox, project, "POST /v2.0/subnets", SUBNETS, {"dns_nameservers": ["192.0.2.53"]}):
        stack.deploy(with_dns()).succeeded()
    stack.deploy(with_dns("192.0.2.53")).succeeded()
    assert stack.deploy(with_dns("192.0.2.53")).unchanged().returned["drift"] == []
    assert stack.deploy(with_dns()).succeeded().writes == []


@pytest.mark.parametrize("edited", [False, True])
def test_after_a_kill_a_persons_edit_is_not_the_clouds(stack, project, sandbox, edited):
    began, filled = time.time(), {} if edited else {"dns_nameservers": ["192.0.2.53"]}
    with (
        filling_in(sandbox, project, "POST /v2.0/subnets", SUBNETS, filled),
        project.faults({"call": "POST .*/subnets$", "delay": 60}),
    ):
        run = Killable(project, stack.scratch).start("stack", **stack.inputs(with_dns()))
        until(lambda: project.faulted(began) or not run.running())
        run.kill()
    project.end_leases()
    [subnet] = until(lambda: project.network("subnets"))
    if edited:
        project.cloud.network.update_subnet(subnet["id"], dns_nameservers=["192.0.2.66"])
        with sandbox.cloud.lock:
            sandbox.cloud[SUBNETS][subnet["id"]]["updated_at"] = sandbox.cloud.stamp(3600)
    stack.deploy(with_dns()).succeeded()
    stack.deploy(with_dns()).succeeded()
    assert project.network("subnets")[0]["dns_nameservers"] == filled.get("dns_nameservers", [])


def test_providers_own_connection_limit_stays(stack, project, sandbox):
    template = hot(
        lb=resource("Octavia::LoadBalancer", vip_subnet="private"),
        listener=resource("Octavia::Listener", loadbalancer=ref("lb"), protocol="HTTP", protocol_port=80),
    )
    with filling_in(sandbox, project, "POST /v2/lbaas/listeners", LISTENERS, {"connection_limit": 50_000}):
        stack.deploy(template).succeeded()
    assert sandbox.cloud[LISTENERS].first("project_id", project.id)["connection_limit"] == 50_000
    stack.deploy(template).unchanged()


def test_routes_between_the_segments_of_a_routed_network_are_neutrons(stack, project, sandbox):
    template = hot(**own_network(), other=resource("Neutron::Subnet", network=ref("net"), cidr="192.168.25.0/24"))
    stack.deploy(template).succeeded()
    with sandbox.cloud.lock:
        one, other = sandbox.cloud[SUBNETS].find("project_id", project.id)
        for here, there in (one, other), (other, one):
            route = {"destination": there["cidr"], "nexthop": here["gateway_ip"]}
            here.update(segment_id=here["id"], host_routes=[route])
    assert stack.deploy(template, drift="strict").unchanged().returned["drift"] == []
