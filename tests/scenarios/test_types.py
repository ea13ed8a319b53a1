"""The life of every resource type that makes something in the cloud."""

import re

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils.resources.registry import ALL

from tests.sandbox.tap import Drop
from tests.support.hot import resource
from tests.support.type_cases import CASES, make_admin
from tests.support.web import web as web

every_type = pytest.mark.parametrize("case", CASES, ids=lambda case: case.type)


@pytest.fixture
def template(case, project, web):
    if case.admin:
        make_admin(project)
    if "Glance" in case.type and project.site.is_lab:
        pytest.skip("the lab's Glance downloads from no server that a test can start")
    parameters = {"parameters": {"url": {"type": "string", "default": f"{web}/disk"}}}
    return lambda *args, **more: case.template(*args, **more) | parameters


def test_every_type_of_these_services_has_a_case():
    ours = re.compile("OS::(Neutron|Nova|Cinder|Glance|Swift)::")
    assert {f"OS::{case.type}" for case in CASES} == {type.name for type in ALL if ours.match(type.name)}


@every_type
def test_life(stack, project, case, template):
    first, second = ([value] for value in case.values)
    # The first POST of a subnet pool is that of the stack's lock.
    lost_reply = {"call": case.create, "status": 504, "after": True, "skip": int("SubnetPool" in case.type)}
    with project.faults(lost_reply):
        stack.deploy(template(0)).succeeded()
    assert project.faulted() or (project.site.is_lab and case.create.startswith("swift"))
    assert case.seen(project) == first
    stack.deploy(template(0)).unchanged()

    assert stack.deploy(template(1)).succeeded().actions() == {"it": case.action}
    assert case.seen(project) == second
    stack.deploy(template(1)).unchanged()

    case.spoil(project, case.objects(project)[0])
    assert case.seen(project) != second
    assert list(stack.deploy(template(1)).succeeded().actions()) == ["it"]
    assert case.seen(project) == second

    stack.deploy(template(1, "renamed")).succeeded()
    assert case.seen(project) == second
    stack.deploy(template(1, "renamed")).unchanged()

    stack.delete().succeeded()
    assert case.seen(project) == []


@every_type
def test_create_that_was_never_heard_of_is_found_and_a_failed_update_undone(stack, project, sandbox, case, template):
    runs = []

    def stop_the_run(call):
        if runs and re.match(case.create, str(call)) and b"hearth-lock" not in call.request.data:
            runs.pop().cancel()
            raise Drop

    with sandbox.hooks(after=stop_the_run):
        runs.append(run := stack.start("stack", **stack.inputs(template(0))))
        run.finish().failed()
    made = [each.get("id") for each in case.objects(project)]
    stack.deploy(template(0)).succeeded()
    assert [each.get("id") for each in case.objects(project)] == made and case.seen(project) == [case.values[0]]

    stack.deploy(template(1, bomb=resource("Heat::TestResource", ["it"], fail=True))).failed("bomb")
    assert stack.call("stack_info").returned["stacks"][0]["status"] == "ROLLBACK_COMPLETE"
    assert case.seen(project) == [case.values[0]]
    stack.delete().succeeded()
    assert case.seen(project) == []
