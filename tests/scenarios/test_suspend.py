"""Suspend and resume."""

import pytest

from tests.support.hot import group, hot, param, resource, server, site
from tests.support.project import until

CHAIN = hot(
    db=server("db"),
    wait=resource("Heat::Delay", ["db"], actions=["RESUME"]),
    web=server("web") | {"depends_on": ["wait"]},
)


def statuses(project):
    return {name: each["status"] for name, each in project.servers().items()}


def acted_on(project, result):
    names = {each["id"]: name for name, each in project.servers().items()}
    return [names[call.split("/")[-2]] for call in result.writes]


def by_hand(project, name, action, status):
    project.cloud.compute.post(f"/servers/{project.servers()[name]['id']}/action", json={action: None}, raise_exc=True)
    until(lambda: (now := project.servers()[name])["status"] == status and not now["OS-EXT-STS:task_state"])


def test_servers_sleep_and_wake_in_the_order_of_their_dependencies(stack, project):
    stack.deploy(CHAIN, protect=["db"]).succeeded()
    before = project.picture()
    preview = stack.call("stack_diff", state="suspended").succeeded()
    assert preview.actions() == {"db": "suspend", "web": "suspend"} and preview.writes == []
    assert all(each["downtime"] and each["permits"][0]["act"] == "stop" for each in preview.returned["changes"])
    stack.call("stack", state="suspended", plan_digest="0" * 56).failed("not the approved plan")

    result = stack.call("stack", state="suspended", plan_digest=preview.returned["plan_digest"]).succeeded()
    assert acted_on(project, result) == ["web", "db"] and set(statuses(project).values()) == {"SUSPENDED"}
    assert result.returned["stack"]["status"] == "SUSPEND_COMPLETE"
    stack.call("stack", state="suspended").unchanged()
    stack.call("stack_rollback").unchanged()

    result = stack.call("stack", state="resumed").succeeded()
    assert result.actions() == {"db": "resume", "wait": "resume", "web": "resume"}
    assert acted_on(project, result) == ["db", "web"] and project.picture() == before
    assert (result.returned["stack"]["status"], result.returned["revision"]) == ("RESUME_COMPLETE", 1)
    stack.call("stack", state="resumed").unchanged()
    stack.deploy(CHAIN, protect=[]).succeeded()


def test_what_did_not_run_before_stays_as_it_was(stack, project):
    stack.deploy(hot(workers=group(4, server("n%index%")))).succeeded()
    by_hand(project, "n0", "os-stop", "SHUTOFF")
    by_hand(project, "n1", "suspend", "SUSPENDED")
    by_hand(project, "n2", "pause", "PAUSED")
    before = project.picture()
    assert stack.call("stack", state="suspended").succeeded().actions() == {"workers/3": "suspend"}
    by_hand(project, "n3", "resume", "ACTIVE")
    assert stack.call("stack", state="suspended").succeeded().actions() == {"workers/3": "suspend"}
    assert "workers/1 stays suspended" in stack.call("stack", state="resumed").succeeded().returned["plan"]
    assert project.picture() == before


def test_suspended_stack_refuses_changes_and_can_be_deleted(stack, project):
    template = site(flavor=param("flavor")) | {"parameters": {"flavor": {"type": "string", "default": "m1.tiny"}}}
    stack.deploy(template).succeeded()
    stack.call("stack", state="suspended").succeeded()
    assert stack.deploy(template).unchanged().returned["stack"]["status"] == "SUSPEND_COMPLETE"
    assert stack.call("stack", parameters={"flavor": "m1.small"}).failed("suspended", "state: resumed").writes == []
    assert stack.call("server_replace", server="web").failed("state: resumed").writes == []
    assert stack.call("stack_info", include=["drift"]).returned["stacks"][0]["drift"] == []


def test_retained_server_is_not_left_suspended(stack, project):
    stack.deploy(hot(web=server("web") | {"deletion_policy": "Retain"})).succeeded()
    stack.call("stack", state="suspended").succeeded()
    assert stack.delete().failed("web", "state: resumed").writes == []
    stack.call("stack", state="resumed").succeeded()
    stack.deploy(hot(web=server("web"))).succeeded()


@pytest.mark.parametrize("rollback", [True, False])
def test_failed_suspend_is_undone(stack, project, rollback):
    stack.deploy(CHAIN).succeeded()
    before, db = project.picture(), project.servers()["db"]["id"]
    with project.faults({"call": f"nova POST .*/servers/{db}/action", "status": 403}):
        result = stack.call("stack", state="suspended", rollback=rollback).failed("db")
    if not rollback:
        assert statuses(project) == {"db": "ACTIVE", "web": "SUSPENDED"}
        stack.deploy(CHAIN).failed("partly suspended")
        result = stack.call("stack_rollback").succeeded()
    assert result.returned["stack"]["status"] == "ROLLBACK_COMPLETE" and project.picture() == before
    stack.deploy(CHAIN).unchanged()


def test_unfinished_or_missing_stack_is_not_suspended(stack, project):
    stack.call("stack", state="suspended").failed("no stack")
    stack.call("stack", state="resumed").failed("no stack")
    stack.deploy(hot(web=server("web")), finalize=False).succeeded()
    assert stack.call("stack", state="suspended").failed("not finished").writes == []


@pytest.mark.sandbox_only
@pytest.mark.traits("ironic")
def test_bare_metal_is_refused_before_any_write(stack, project):
    stack.deploy(hot(node=server("node", flavor="baremetal"))).succeeded()
    assert stack.call("stack", state="suspended").failed("node", "bare-metal").writes == []


def test_resource_with_nothing_to_suspend_gets_its_event(stack):
    stack.deploy(hot(word=resource("Heat::RandomString"))).succeeded()
    stack.call("stack", state="suspended").succeeded()
    events = stack.call("stack_info", include=["events"]).returned["stacks"][0]["events"]
    assert [each["status"] for each in events if each["address"] == "word"][-1] == "SUSPEND_COMPLETE"
