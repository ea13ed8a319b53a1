"""Object stores that limit the rate, drop a write, or refuse the user."""

import itertools

import pytest

from tests.sandbox.web import Reply
from tests.support.hot import hot, port, resource
from tests.support.signals import guests, said, says, web
from tests.support.trust import refused

pytestmark = pytest.mark.sandbox_only

SMALL = hot(port=port())
UNKNOWN_USER = {"call": "swift ", "status": 401, "times": 9999}


def test_rate_limit_is_waited_out(stack, project):
    with project.faults({"call": "swift PUT .*/journal", "status": 498, "times": 3}):
        stack.deploy(SMALL).succeeded()
    assert project.faulted()
    stack.deploy(SMALL).unchanged()


def writes_state(call) -> bool:
    return str(call).startswith("swift PUT") and call.request.path.count("/") > 3


def test_write_that_swift_drops_for_a_newer_copy_is_repeated(stack, project, sandbox):
    def drop_every_other(call):
        return Reply(202) if call.project == project.name and writes_state(call) and next(turns) else None

    stack.deploy(SMALL).succeeded()
    larger, turns = hot(port=port(), other=port()), itertools.cycle([True, True, False])
    with sandbox.hooks(before=drop_every_other):
        revision = stack.deploy(larger).succeeded().returned["revision"]
    assert stack.deploy(larger).unchanged().returned["revision"] == revision == 2
    stack.call("stack_rollback", revision=1).succeeded()
    assert len(project.ports()) == 1


def test_store_that_drops_every_write_stops_the_run_before_the_cloud_changes(stack, sandbox):
    with sandbox.hooks(before=lambda call: Reply(202) if writes_state(call) else None):
        refused(stack.deploy(SMALL), "clocks of its proxies")


def test_user_whom_the_store_does_not_know_logs_in_once_more(stack, project, sandbox, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    calls = []
    with project.faults(UNKNOWN_USER), guests(project):
        with sandbox.hooks(before=lambda call: calls.append(str(call))):
            run = stack.deploy(web(says(data="up")))
        assert said(run) == {"1": "up"} and "refuses the user" in run.printed
        assert calls.count("keystone POST /v3/auth/tokens") == sum(call.startswith("swift") for call in calls) == 2
        refused(stack.deploy(hot(box=resource("Swift::Container"))), "refuses this user")
        refused(stack.deploy(SMALL, state_store="swift://hearth"), r"refuses the user \(401\)")
        stack.delete().succeeded()


def test_one_refused_token_does_not_move_the_state(stack, project, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    stack.deploy(SMALL).succeeded()
    with project.faults(UNKNOWN_USER | {"times": 1}):
        assert "WARNING" not in stack.deploy(SMALL).unchanged().printed
    assert project.faulted()
