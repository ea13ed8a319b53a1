"""One task stops another's run through the stack's lock, and undoes it."""

import dataclasses

import pytest

from tests.support.hot import hot, port, resource, server
from tests.support.pauses import TWO, Roll, workers
from tests.support.project import until
from tests.unit.state.conftest import database, location, postgres  # noqa: F401

SLOW = hot(port=port(), web=server("web"), slow=resource("Heat::Delay", ["web"], min_wait=200))


@pytest.fixture
def pace(project):
    """The holder of a lease hears a request when it renews."""
    return project.pace if project.site.is_lab else dataclasses.replace(project.pace, lease=12)


def test_run_is_stopped_and_undone_in_each_store(stack, project, pace, location):  # noqa: F811
    stack.deploy(hot(port=port()), state_store=location).succeeded()
    before = project.picture()
    run = stack.start("stack", **stack.inputs(SLOW), state_store=location, pace=pace)
    until(lambda: "slow" in run.printed())

    preview = stack.call("stack_rollback", cancel=True, state_store=location, flags=("--check",)).succeeded()
    assert preview.actions()["web"] == "delete" and "would be asked to stop" in preview.returned["plan"]
    assert preview.writes == [] and run.running()

    result = stack.call("stack_rollback", cancel=True, state_store=location, lock_timeout=0).succeeded()
    run.finish().failed("cancel: true")
    assert result.returned["stack"]["status"] == "ROLLBACK_COMPLETE" and project.picture() == before

    # The request has ended with the lock that it was left on.
    slow_enough = hot(port=port(), wait=resource("Heat::Delay", min_wait=0.7))
    stack.deploy(slow_enough, state_store=location).succeeded()
    stack.call("stack_rollback", cancel=True, state_store=location).unchanged()
    stack.delete(state_store=location).succeeded()


def test_run_that_has_committed_is_stopped_and_not_undone(stack, project, tmp_path):
    store = {"state_store": str(tmp_path / "state")}
    wait = resource("Heat::Delay", ["old"], min_wait=200, actions=["DELETE"])
    stack.deploy(hot(old=port(), wait=wait), **store).succeeded()
    run = stack.start("stack", **stack.inputs(hot(new=port(name="new"))), **store)
    until(lambda: "deleting" in run.printed())
    stack.call("stack_rollback", cancel=True, **store).failed("had committed revision 2", "revision: previous")
    run.finish().failed("cancelled")
    stack.call("stack_rollback", cancel=True, **store).failed("had committed revision 2")
    assert len(project.ports()) == 2

    stack.deploy(hot(old=port(), wait=resource("Heat::Delay", ["old"])), **store).succeeded()
    stack.delete(**store).succeeded()


def test_paused_run_is_shown_and_cancelled(stack, project):
    stack.deploy(workers(3)).succeeded()
    before, roll = project.picture(), Roll(stack, serial=2, message="ticket 7", **TWO)
    token = roll.until(1)["token"]
    shown = " ".join(stack.call("stack_info", view="show").returned["report"].split())
    for words in ("ticket 7) is paused after batch 1 of 2", f"resume: {token}", "Just done workers/", "Next workers/2"):
        assert words in shown
    assert stack.call("stack_info", view="list", name=None).returned["report"].endswith("paused")
    assert stack.call("stack", state="suspended").failed("paused after batch 1").writes == []
    assert stack.call("stack_snapshot", snapshot="now").failed("paused after batch 1").writes == []

    result = stack.call("stack_rollback", cancel=True).succeeded()
    assert "was paused after batch 1 of 2" in result.returned["plan"] and result.returned["paused"] is None
    assert roll.call(resume=token).failed("rolled back").writes == []
    assert project.picture() == before


def test_cancel_takes_no_revision(stack):
    stack.call("stack_rollback", cancel=True, revision="previous").failed("leave revision out")
