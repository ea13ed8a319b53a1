"""A server in a cell that is down is neither gone nor known."""

import contextlib

import pytest

from tests.sandbox.services.traits.down_cell import cell_down
from tests.support.hot import attr, group, hot, ref, resource, server
from tests.support.project import until
from tests.support.stacks import InProcess
from tests.support.trust import external, remove, stranger

pytestmark = pytest.mark.traits("down_cell")


@pytest.fixture(autouse=True, params=[68, 96], ids=["answers-500", "gives-stubs"])
def nova(request, project, sandbox):
    """A 500 is tried for the length of an outage."""
    project.pace = project.pace.__class__(**vars(project.pace) | {"outage": 0.2})
    with sandbox.tuned(compute_microversion=request.param):
        yield


def template(count=2):
    return hot(
        {"name": attr("web", "name")},
        spread=resource("Nova::ServerGroup", policies=["soft-anti-affinity"]),
        web=server("web", scheduler_hints={"group": ref("spread")}),
        disk=resource("Cinder::Volume", size=1),
        mount=resource("Cinder::VolumeAttachment", instance_uuid=ref("web"), volume_id=ref("disk")),
        pool=group(count, server("node-%index%")),
    )


def test_every_operation_is_refused_and_reports_go_on(stack, project, sandbox):
    stack.deploy(template(1)).succeeded()
    stack.deploy(template()).succeeded()
    before, web = project.picture(), project.servers()["web"]["id"]
    with cell_down(sandbox.cloud, web):
        for result in (
            stack.deploy(template()),
            stack.deploy(template(), flags=("--check",)),
            stack.call("stack_diff", **stack.inputs(template())),
            stack.call("stack_scale", group="pool", count=3),
            stack.call("server_replace", server="web"),
            stack.call("stack_rollback", revision="previous"),
            stack.call("stack", state="abandoned"),
            stack.delete(),
        ):
            assert result.failed(f"web ({web})", "cell", "again").writes == []
        [info] = stack.call("stack_info", include=["drift"]).succeeded().returned["stacks"]
    assert [bool(each["addresses"]) for each in info["servers"]] == [True] * 3
    assert {each["address"] for each in info["drift"]} == {"spread", "web", "mount"}
    assert all(each["kind"] == "failed" and "cell" in each["detail"] for each in info["drift"])
    stack.deploy(template()).unchanged()
    assert project.picture() == before


def test_report_goes_on_without_an_external_server(stack, project, sandbox):
    other = stranger(project).boot().rpartition("/")[2]
    stack.deploy(hot(other=external("Nova::Server", other))).succeeded()
    with cell_down(sandbox.cloud, other):
        [info] = stack.call("stack_info", include=["drift"]).succeeded().returned["stacks"]
    assert [(each["address"], each["kind"]) for each in info["drift"]] == [("other", "failed")]
    remove(project, "servers", other)


def test_another_stack_of_the_project_works(stack, project, sandbox, tmp_path):
    stack.deploy(hot(web=server("web"))).succeeded()
    web, other = project.servers()["web"]["id"], InProcess(project, tmp_path, "other")
    mount = resource("Cinder::VolumeAttachment", instance_uuid=web, volume_id=ref("disk"))
    with cell_down(sandbox.cloud, web):
        result = other.deploy(hot(disk=resource("Cinder::Volume", size=1), mount=mount))
        assert result.failed(web).writes == []
        assert "its cell is down" in result.message or "Nova answered 500" in result.message
        other.deploy(hot(db=server("db"))).succeeded()
        other.delete().succeeded()


def test_boot_whose_reply_was_lost_is_not_sent_again(stack, project, sandbox):
    lost = {"call": "nova POST .*/servers$", "status": 504, "after": True}
    with project.faults(lost, {"call": "nova GET .*/servers/detail", "skip": 1, "status": 403, "times": 100}):
        stack.deploy(hot(web=server("web")), rollback=False).failed("403")
    until(lambda: project.servers()["web"]["status"] == "ACTIVE")
    web = project.servers()["web"]["id"]
    with cell_down(sandbox.cloud, web):
        assert stack.deploy(hot(web=server("web"))).failed(web, "cell").writes == []
        assert stack.call("stack_rollback").failed(web, "cell").writes == []
    stack.deploy(hot(web=server("web"))).succeeded()
    assert project.servers()["web"]["id"] == web


def test_lost_state_is_not_disposed_of_by_halves(stack, project, sandbox, tmp_path):
    stack.deploy(hot(web=server("web"), disk=resource("Cinder::Volume", size=1))).succeeded()
    with cell_down(sandbox.cloud, project.servers()["web"]["id"]):
        result = stack.delete(lost_state="delete", state_store=str(tmp_path / "empty"))
    assert result.failed("cell").writes == []


def test_cell_that_goes_down_during_a_run(stack, project, sandbox):
    stack.deploy(hot(web=server("web"))).succeeded()
    before = project.picture()
    with contextlib.ExitStack() as outage:

        def strike(call):
            if call.project == project.name and str(call).endswith("/action"):
                outage.enter_context(cell_down(sandbox.cloud, project.servers()["web"]["id"]))

        with sandbox.hooks(after=strike):
            stack.deploy(hot(web=server("web", user_data="two"))).failed("cell", "stack_rollback")
    stack.call("stack_rollback").succeeded()
    assert project.picture() == before
