"""Import together with pauses, signals, software deployments, CloudFormation's types and the other options."""

import pytest

from tests.scenarios.test_import import failing, ids_of
from tests.scenarios.test_one_owner import data as data
from tests.support.agents import Agents, deployment, node, script
from tests.support.by_hand import (
    clear_away,
    described_site,
    hand_made_server,
    importing,
    only_markers,
    taken,
)
from tests.support.exports import exported
from tests.support.hot import group, hot, param, ref, resource, server
from tests.support.pauses import Roll
from tests.support.signals import containers, guests, says, web
from tests.support.trust import refused, stranger, volume


@pytest.mark.parametrize("ending", ["to the end", "rollback"])
def test_imported_servers_are_resized_in_batches(stack, project, ending):
    ids = {f"pool/{number}": hand_made_server(project, name=f"n{number}") for number in range(2)}
    before = project.snapshot()
    template = hot(pool=group(2, server("n%index%", flavor="m1.small")))
    roll = Roll(stack, **stack.inputs(template), serial=1, **{"import": ids})
    if ending == "rollback":
        roll.until(1)
        stack.call("stack_rollback").succeeded()
        assert project.snapshot() == before
        clear_away(project)
    else:
        assert roll.story() == [([], ["n0"]), (["n0"], ["n1"]), (["n1"], [])]
        assert {each["id"]: each["flavor"]["original_name"] for each in project.all_servers()} == dict.fromkeys(
            ids.values(), "m1.small"
        )
        importing(stack, template, ids).unchanged()


def test_stopped_server_stays_off(stack, project):
    hand, id = stranger(project), hand_made_server(project)
    hand.nova(f"POST /servers/{id}/action", {"os-stop": None}, 202)
    hand.settled(f"/servers/{id}", "SHUTOFF")
    only_markers(importing(stack, hot(web=server("web")), {"web": id}))
    stack.deploy(hot(web=server("web"))).unchanged()
    assert project.servers()["web"]["status"] == "SHUTOFF"


def test_split_takes_two_deploys_and_disturbs_nothing(stack, project, data):
    template = described_site()
    stack.deploy(template).succeeded()
    before, resources = project.picture(), template["resources"]
    moving = {name: resources.pop(name) for name in ("net", "subnet", "disk")}
    outputs = {name: ref(name) for name in ("net", "disk")}
    ids = only_markers(importing(data, hot(outputs, **moving), {name: taken(name) for name in moving})).outputs
    resources["web"]["properties"]["networks"] = [{"network": param("net")}]
    resources["mount"]["properties"]["volume_id"] = param("disk")
    rest = hot(parameters={name: {"type": "string"} for name in ids}, **resources)
    assert stack.deploy(rest, parameters=ids).succeeded().writes == [] and project.picture() == before
    stack.call("server_replace", server="web").succeeded()
    stack.delete().succeeded()
    assert project.counts() == {"networks": 1, "subnets": 1, "volumes": 1}
    data.delete().succeeded()


def test_nested_stack_passes_with_its_wait_condition(stack, project, data):
    files, whole = {"files": {"node.yaml": web(says())}}, resource("node.yaml")
    with guests(project):
        stack.deploy(hot(old=whole), **files).succeeded()
        held = containers(project)
        importing(data, failing(hot(new=whole)), {"new": taken("old")}, **files).failed("late")
        stack.deploy(hot(old=whole), **files).unchanged()
        only_markers(importing(data, hot(new=whole), {"new": taken("old")}, **files))
        stack.delete().succeeded()
        assert containers(project) == held
        data.call("server_replace", server="new/web").succeeded()
    data.delete().succeeded()
    assert containers(project) == []


def test_server_passes_with_its_deployment_which_does_not_run_again(stack, project, data):
    def template(word):
        inner = hot(web=node("web"), config=script(inputs=[{"name": "word"}]), setup=deployment(values={"word": word}))
        return {"template": hot(whole=resource("node.yaml")), "files": {"node.yaml": inner}}

    with Agents(project) as agents:
        stack.deploy(**template("one")).succeeded()
        only_markers(data.deploy(**template("one"), **{"import": {"whole": taken("whole")}}))
        stack.delete().succeeded()
        data.deploy(**template("two")).succeeded()
        assert agents.journal("web") == ["CREATE setup one", "UPDATE setup two"]
        url = agents.url(project.servers()["web"]["id"])
        assert len(agents.document(url)["deployments"]) == 1
        data.delete().succeeded()
    assert containers(project) == []


def test_what_lives_in_the_state_has_no_id_to_import(stack, project):
    template = hot(web=resource("Heat::DeployedServer"), config=script(), setup=deployment())
    for address in ("web", "setup"):
        refused(importing(stack, template, {address: "abc"}), f"{address}: .*nothing to import")


def test_cloudformation_types_are_imported_as_what_they_stand_for(stack, project, data):
    disk = {"Type": "AWS::EC2::Volume", "Properties": {"Size": 1, "AvailabilityZone": "nova"}}
    given = {
        "ImageId": "cirros",
        "InstanceType": "m1.tiny",
        "SubnetId": {"Ref": "Subnet"},
        "Volumes": [{"VolumeId": {"Ref": "Disk"}, "Device": "/dev/vdb"}],
    }
    resources = {
        "Vpc": {"Type": "AWS::EC2::VPC", "Properties": {"CidrBlock": "10.0.0.0/16"}},
        "Subnet": {"Type": "AWS::EC2::Subnet", "Properties": {"VpcId": {"Ref": "Vpc"}, "CidrBlock": "10.0.0.0/24"}},
        "Disk": disk,
        "Box": {"Type": "AWS::EC2::Instance", "Properties": given},
    }
    template = {"AWSTemplateFormatVersion": "2010-09-09", "Resources": resources}
    stack.deploy(template).succeeded()
    ids, before = ids_of(stack), project.inventory()
    stack.call("stack", state="abandoned").succeeded()
    only_markers(importing(data, template, ids))
    only_markers(importing(stack, template, {name: taken(name, "data") for name in resources}))
    data.delete().succeeded()
    stack.deploy(template).unchanged()
    assert project.inventory() == before


def test_first_stack_neither_suspends_nor_restores_what_was_taken(stack, project, data):
    stack.deploy(hot(web=server("web"), db=volume())).succeeded()
    stack.call("stack_snapshot", snapshot="early").succeeded()
    importing(data, hot(web=server("web")), {"web": taken("web")}).succeeded()
    for state in ("suspended", "resumed"):
        assert stack.call("stack", state=state).succeeded().writes == []
    for _ in ("still in the template", "dropped"):
        refused(stack.call("stack_snapshot", snapshot="early", state="restored"), "web: the stack 'data' has taken it")
        stack.deploy(hot(db=volume())).succeeded()
    found = exported(stack)
    assert found["import"] == {} and found["left_out"] == []
    stack.delete().succeeded()
    data.deploy(hot(web=server("web"))).unchanged()
    data.delete().succeeded()
