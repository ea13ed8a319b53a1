"""Object stores that limit the rate, drop a write, or refuse the user."""

import itertools
import json

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.operations import move_state

from tests.sandbox.server import Sandbox
from tests.sandbox.web import Reply
from tests.support.hot import hot, port, resource
from tests.support.project import Project
from tests.support.signals import containers, guests, said, says, web
from tests.support.site import Site
from tests.support.stacks import InProcess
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
        refused(stack.deploy(SMALL, state_store="swift://hearth"), "401.*Set state_store")
        stack.delete().succeeded()


def test_one_refused_token_does_not_move_the_state(stack, project, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    stack.deploy(SMALL).succeeded()
    with project.faults(UNKNOWN_USER | {"times": 1}):
        assert "WARNING" not in stack.deploy(SMALL).unchanged().printed
    assert project.faulted()


@pytest.mark.parametrize("store", [None, "swift://hearth"])
def test_store_that_has_let_the_user_in_is_not_given_up_for_two_refused_tokens(stack, project, store):
    stack.deploy(SMALL).succeeded()
    with project.faults(UNKNOWN_USER | {"call": "swift HEAD /v1/AUTH_[^/]*$", "times": 2}), guests(project):
        assert said(stack.deploy(web(says(data="up")), state_store=store)) == {"1": "up"}
    assert "temp_url_sig" in project.user_data(project.servers()["web"]["id"])


def test_two_refused_tokens_do_not_empty_the_list_of_stacks(stack, project, sandbox):
    def refuse_second_and_third(call):
        return Reply(401) if str(call).startswith("swift") and next(turns) in (1, 2) else None

    stack.deploy(SMALL).succeeded()
    turns = itertools.count()
    with sandbox.hooks(before=refuse_second_and_third):
        assert len(stack.call("stack_info", name=None).succeeded().returned["stacks"]) == 1


@pytest.mark.parametrize(("store", "most"), [(None, 3), ("swift://hearth", 2)])
def test_stack_is_read_without_a_search(stack, sandbox, store, most):
    stack.deploy(SMALL).succeeded()
    calls = []
    with sandbox.hooks(before=lambda call: calls.append(str(call))):
        stack.deploy(SMALL, state_store=store).unchanged()
    assert sum(call.startswith("swift") and "/journal" not in call for call in calls) == most


def test_move_between_the_default_and_its_own_container_erases_nothing(stack, project, tmp_path, monkeypatch, capsys):
    (tmp_path / "clouds.yaml").write_text(json.dumps({"clouds": {"here": project.connection}}))
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(tmp_path / "clouds.yaml"))
    monkeypatch.setenv("OS_CLOUD", "here")
    own = f"swift://hearth-{project.id}"
    stack.deploy(SMALL, state_store=own).succeeded()
    for stores in (("", own), (own, "")):
        assert move_state.main(["app", *stores]) == 1 and "the same store" in capsys.readouterr().err
    assert move_state.main(["app", "", "swift://hearth"]) == 0
    stack.deploy(SMALL, state_store="swift://hearth").unchanged()


@pytest.mark.parametrize("traits", [(), ("rgw",)], ids=["swift", "rgw"])
def test_handle_works_where_a_cache_turns_head_into_get(tmp_path, traits):
    def cache(call):
        if call.request.method == "HEAD" and "temp_url_sig" in call.request.query:
            call.request.method = "GET"

    with Sandbox(traits=list(traits)) as sandbox, sandbox.hooks(before=cache):
        project = Project(Site(sandbox))
        stack = InProcess(project, tmp_path)
        with guests(project):
            for word in ("one", "two"):
                assert said(stack.deploy(web(says(data=word)))) == {"1": word}


def test_handle_whose_container_has_another_key_is_told_before_a_server_is_replaced(stack, project):
    with guests(project):
        stack.deploy(web(says(data="one"))).succeeded()
    [name] = containers(project)
    project.cloud.object_store.post(f"/{name}", headers={"X-Container-Meta-Temp-URL-Key": "other"}, raise_exc=True)
    refused(stack.deploy(web(says(data="two"))), "no signal can reach")


def test_swift_that_refuses_a_containers_key_gets_no_key_on_the_account(stack, project, sandbox):
    with sandbox.hooks(before=lambda call: Reply(401) if "temp_url_sig" in call.request.query else None):
        assert "by the console" in stack.deploy(hot(handle=resource("Heat::WaitConditionHandle"))).succeeded().printed
    assert not [name for name in project.cloud.object_store.head("").headers if "temp-url" in name.lower()]
