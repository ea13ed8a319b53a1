"""A gateway answers 504, and the service carries the create out after it has been sent again."""

import dataclasses
import re
import time

import pytest

from tests.sandbox.services.traits import slow_gateway
from tests.support.hot import SITE_COUNTS, group, hot, own_network, port, ref, resource, server, site
from tests.support.stacks import InProcess
from tests.support.trust import external, ids, remove, stuck, volume

pytestmark = pytest.mark.traits("slow_gateway")

KINDS = {
    "networks": ("POST .*/networks", resource("Neutron::Net")),
    "routers": ("POST .*/routers", resource("Neutron::Router", external_gateway_info={"network": "public"})),
    "security_groups": ("POST .*/security-groups", resource("Neutron::SecurityGroup")),
    "floatingips": ("POST .*/floatingips", resource("Neutron::FloatingIP", floating_network="public")),
    "ports": ("POST .*/ports", port()),
    "servers": ("POST .*/servers", server("web", networks=[{"allocate_network": "none"}])),
    "server_groups": ("POST .*/os-server-groups", resource("Nova::ServerGroup", policies=["affinity"])),
    "volumes": ("POST .*/volumes", resource("Cinder::Volume", size=1)),
}


class Gateway:
    def __init__(self, sandbox, project):
        self.sandbox, self.project = sandbox, project

    def hold(self, calls, times=1):
        slow_gateway.hold(self.sandbox.cloud, self.project.id, calls, times)

    def land(self):
        statuses = slow_gateway.land(self.sandbox.cloud, self.project.id)
        assert statuses and max(statuses) < 300, statuses

    def landing_before(self, calls):
        def land(call):
            if call.project == self.project.name and re.search(calls, str(call)):
                slow_gateway.land(self.sandbox.cloud, self.project.id)

        return self.sandbox.hooks(before=land)


@pytest.fixture
def gateway(sandbox, project):
    return Gateway(sandbox, project)


def ports(count):
    return hot(**own_network(), ports=group(count, port(ref("net"))))


def test_creates_that_outlast_the_gateway_make_no_twins(stack, project):
    stack.deploy(site()).succeeded()
    assert project.counts() == SITE_COUNTS and 504 in [call["status"] for call in project.calls()]


def test_bulk_create_that_lands_after_the_run_goes_with_the_stack(stack, project, gateway):
    gateway.hold("POST .*/ports")
    stack.deploy(ports(6)).succeeded()
    gateway.land()
    assert project.counts()["ports"] > 6
    stack.delete().succeeded()


@pytest.mark.parametrize("kind", KINDS)
def test_next_run_shows_a_late_twin_and_deletes_it(stack, project, gateway, kind):
    calls, thing = KINDS[kind]
    gateway.hold(calls)
    stack.deploy(hot(thing=thing)).succeeded()
    serving = project.inventory()
    gateway.land()
    (twin,) = set(project.inventory()[kind]) - set(serving[kind])
    preview = stack.deploy(hot(thing=thing), flags=("--check",)).succeeded()
    assert preview.writes == [] and preview.actions() == {"thing": "delete"}
    assert [permit["id"] for permit in preview.returned["changes"][0]["permits"]] == [twin]
    assert stack.deploy(hot(thing=thing), protect=["thing"]).succeeded().returned["revision"] == 1
    assert project.inventory() == serving
    stack.deploy(hot(thing=thing)).unchanged()
    stack.delete(protect=[]).succeeded()


def test_twin_that_lands_during_the_run_is_gone_at_its_end(stack, project, gateway):
    gateway.hold("POST .*/ports")
    with gateway.landing_before("nova POST .*/servers"):
        stack.deploy(site()).succeeded()
    assert project.counts() == SITE_COUNTS


def test_twin_that_lands_during_the_delete_does_not_hold_it_up(stack, gateway):
    gateway.hold("POST .*/ports")
    stack.deploy(ports(2)).succeeded()
    with gateway.landing_before("DELETE .*/subnets"):
        stack.delete().succeeded()


def test_twin_is_found_after_its_resource_has_left(stack, project, gateway):
    gateway.hold("POST .*/ports")
    stack.deploy(ports(1)).succeeded()
    stack.deploy(ports(0)).succeeded()
    gateway.land()
    stack.deploy(ports(0)).succeeded()
    assert project.ports() == []


@pytest.mark.parametrize("then", ["deploy", "delete"])
def test_create_that_lands_after_its_rollback_is_no_lost_state(stack, project, gateway, then):
    gateway.hold("POST .*/ports", times=99)
    stack.deploy(hot(port=port()), pace=dataclasses.replace(project.pace, outage=0.3)).failed("504", "rolled back")
    gateway.hold("POST .*/ports", times=0)
    gateway.land()
    if then == "deploy":
        stack.deploy(hot(port=port())).succeeded()
        assert project.counts() == {"ports": 1}


def test_scale_leaves_a_twin_outside_its_group_for_the_next_deploy(stack, project, gateway):
    template = hot(other=resource("Neutron::Net"), ports=group(1, port()))
    gateway.hold("POST .*/networks")
    stack.deploy(template).succeeded()
    gateway.land()
    stack.call("stack_scale", group="ports", count=2).succeeded()
    assert project.counts() == {"networks": 2, "ports": 2}
    stack.deploy(template).succeeded()
    assert project.counts() == {"networks": 1, "ports": 2}


def test_twin_of_a_servers_port_costs_the_server_nothing(stack, project, gateway):
    gateway.hold("POST .*/ports")
    stack.deploy(hot(web=server("web"))).succeeded()
    before = project.picture()
    gateway.land()
    assert len(stack.deploy(hot(web=server("web"))).succeeded().writes) == 1
    assert project.picture() == before


def test_only_twins_are_taken(stack, project, gateway, tmp_path):
    """Not a neighbour's namesake, and not what the stack has left in the cloud."""
    kept = resource("Nova::ServerGroup", policies=["affinity"]) | {"deletion_policy": "Retain"}
    named = resource("Nova::ServerGroup", name="web", policies=["affinity"])
    gateway.hold("POST .*/os-server-groups", times=2)
    stack.deploy(hot(kept=kept, named=named)).succeeded()
    neighbour = InProcess(project, tmp_path, "neighbour")
    neighbour.deploy(hot(named=named)).succeeded()
    stack.deploy(hot(named=named)).succeeded()
    stack.deploy(hot(named=named)).unchanged()
    stack.delete().succeeded()
    assert project.counts() == {"server_groups": 2}
    neighbour.delete().succeeded()
    project.cloud.compute.delete_server_group(*project.inventory()["server_groups"])


def test_marker_that_is_copied_long_afterwards_makes_no_twin(stack, project, gateway, sandbox, monkeypatch):
    gateway.hold("POST .*/networks")
    stack.deploy(hot(net=resource("Neutron::Net"))).succeeded()
    with monkeypatch.context() as patch:
        patch.setattr(sandbox.cloud, "stamp", lambda ahead=0: time.strftime("%FT%TZ", time.gmtime(time.time() + 7200)))
        copy = project.cloud.network.create_network(description=project.network("networks")[0]["description"])
    stack.deploy(hot(net=resource("Neutron::Net"))).unchanged()
    project.cloud.network.delete_network(copy)


def retained_group():
    return resource("Nova::ServerGroup", policies=["affinity"]) | {"deletion_policy": "Retain"}


def assert_only_the_group_is_left(stack, project):
    stack.delete().succeeded()
    assert project.counts() == {"server_groups": 1}
    project.cloud.compute.delete_server_group(*project.inventory()["server_groups"])


def test_retained_object_of_a_run_with_no_commit_is_no_twin(stack, project, gateway):
    gateway.hold("POST .*/os-server-groups")
    stack.deploy(hot(kept=retained_group(), port=port()), finalize=False).succeeded()
    with stuck(project, "ports"):
        stack.delete().failed("Still in the cloud: port")
    assert_only_the_group_is_left(stack, project)


def test_twin_that_came_to_serve_is_retained_like_any_other(stack, project, gateway):
    gateway.hold("POST .*/os-server-groups")
    stack.deploy(hot(kept=retained_group())).succeeded()
    project.cloud.compute.delete_server_group(*project.inventory()["server_groups"])
    gateway.land()
    stack.deploy(hot(kept=retained_group())).succeeded()
    stack.deploy(hot(port=port())).succeeded()
    assert_only_the_group_is_left(stack, project)


def test_outage_of_a_service_that_the_stack_has_left_puts_off_only_the_search(stack, project, gateway):
    gateway.hold("POST .*/volumes")
    stack.deploy(hot(disk=KINDS["volumes"][1])).succeeded()
    stack.deploy(hot(one=port())).succeeded()
    gateway.land()
    template, pace = hot(one=port(), two=port()), dataclasses.replace(project.pace, outage=0.2)
    with project.faults({"call": "cinder ", "status": 503, "times": 9999}):
        assert "next run will look for" in stack.deploy(template, pace=pace).succeeded().printed
        stack.delete(pace=pace).failed("Cinder answered 503")
    assert stack.deploy(template).succeeded().actions() == {"disk": "delete"}


def test_twin_that_the_plan_could_not_show_is_not_deleted(stack, project, gateway):
    gateway.hold("POST .*/volumes")
    stack.deploy(hot(disk=KINDS["volumes"][1])).succeeded()
    stack.deploy(hot(one=port())).succeeded()
    gateway.land()
    with project.faults({"call": "cinder GET .*/volumes", "status": 403, "times": 1}):
        assert stack.deploy(hot(two=port())).succeeded().actions() == {"one": "delete", "two": "create"}
    assert project.counts() == {"ports": 1, "volumes": 1}


@pytest.mark.parametrize("how", ["external", "attached"])
def test_twin_that_the_template_refers_to_is_left_for_good(stack, project, gateway, how):
    gateway.hold("POST .*/volumes")
    own = {"disk": volume(), "web": server("web")}
    stack.deploy(hot(**own)).succeeded()
    serving = ids(project, "volumes")
    gateway.land()
    (twin,) = set(ids(project, "volumes")) - set(serving)
    mount = resource("Cinder::VolumeAttachment", instance_uuid=ref("web"), volume_id=twin)
    stack.deploy(hot(**own, user=mount if how == "attached" else external("Cinder::Volume", twin))).succeeded()
    stack.delete().succeeded()
    assert ids(project, "volumes") == [twin]
    remove(project, "volumes", twin)


def test_abandoned_stack_leaves_no_marker_on_a_twin(stack, project, gateway):
    gateway.hold("POST .*/ports")
    stack.deploy(hot(port=port())).succeeded()
    gateway.land()
    stack.call("stack", state="abandoned").succeeded()
    assert [each["description"] for each in project.ports()] == ["", ""]
    remove(project, "ports", *ids(project, "ports"))
