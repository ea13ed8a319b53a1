"""Stacks that the first release left must go on working. See README.md."""

import contextlib
import json
import os
import re
import subprocess

import pytest

from tests.sandbox.server import Sandbox
from tests.support.hot import SITE_COUNTS, resource
from tests.support.project import Project
from tests.support.site import Site
from tests.support.stacks import InProcess
from tests.support.type_cases import CASES
from tests.upgrade.freezer import FROZEN, thaw

pytestmark = pytest.mark.sandbox_only
KILLED = ["killed_at_detach", "killed_at_boot"]
BOOKKEEPING = re.compile(r"\w+ (GET|HEAD) |keystone |swift \w+ /v1/\w+/hearth(/|$)")


def having(*names):
    return pytest.mark.parametrize("frozen", names, indirect=True)


@pytest.fixture
def frozen(request):
    return json.loads((FROZEN / f"{request.param}.json").read_text())


@pytest.fixture
def project(frozen, monkeypatch):
    """The project that the release worked in, on a sandbox of its own."""
    monkeypatch.delenv("HEARTH_STATE_STORE", raising=False)
    with Sandbox() as sandbox:
        project = Project(Site(sandbox))
        thaw(sandbox, frozen["cloud"])
        project.site = site = Site(sandbox)  # the administrator is another one now
        project.id, project.name = frozen["project"]["id"], frozen["project"]["name"]
        project.admin, project.connection = site.admin, site.credentials(project.name)
        yield project
        assert not sandbox.crashes, "\n".join(sandbox.crashes)


@contextlib.contextmanager
def no_write(project):
    """To any service, Octavia and Swift too, but for the stack's state and lock."""
    calls, pools = [], [pool["id"] for pool in project.network("subnetpools")]

    def note(call):
        is_lock = "/subnetpools" in str(call) and not any(pool in str(call) for pool in pools)
        if not (is_lock or BOOKKEEPING.match(str(call))):
            calls.append(str(call))

    before = project.snapshot()
    with project.sandbox.hooks(before=note):
        yield
    assert calls == [] and project.snapshot() == before


def containers(project):
    return {found.name for found in project.cloud.object_store.containers() if found.name != "hearth"}


def assert_nothing_is_left(project):
    """Also of the kinds that an inventory lacks."""
    assert project.inventory() == {} and containers(project) == set()
    assert [case.type for case in CASES if case.objects(project)] == []
    assert project.listed(project.cloud.load_balancer, "/lbaas/loadbalancers", "loadbalancers") == []
    assert InProcess(project, None).call("stack_info").succeeded().returned["stacks"] == []


def picture(project):
    return json.loads(json.dumps(project.picture()))


def assert_serves(stack, frozen, version):
    """One server, with all that the first one had, and a state that agrees."""
    project, (old, *had) = stack.project, frozen["before"]["servers"]["web"]
    now, *has = picture(project)["servers"]["web"]
    assert (now == old, project.user_data(now), has) == (version == "old", version, had)
    assert picture(project) | {"servers": None} == frozen["before"] | {"servers": None}
    assert project.counts() == SITE_COUNTS | {"ports": 2}
    assert [found["port_id"] for found in project.network("floatingips")] == [frozen["floating_port"]]
    assert stack.deploy(frozen[version]).unchanged().outputs["server"] == now


@having("every_type", "encrypted", "typed_values")
def test_plans_and_reruns_as_unchanged_and_is_then_deleted(stack, project, frozen):
    with no_write(project):
        assert stack.deploy(**frozen["inputs"], flags=("--check",)).unchanged().actions() == {}
        assert stack.deploy(**frozen["inputs"]).unchanged().outputs == frozen["outputs"]
        # What the rerun may have stored is as good.
        assert stack.deploy(**frozen["inputs"]).unchanged().outputs == frozen["outputs"]
    stack.delete(state_passphrase=frozen["inputs"].get("state_passphrase")).succeeded()
    assert_nothing_is_left(project)


@having("every_type")
def test_is_deleted_without_a_rerun(stack, project):
    stack.delete().succeeded()
    assert_nothing_is_left(project)


@having("every_type")
def test_old_handles_hear_new_servers(stack, project, frozen):
    def play_guests():
        for found in project.all_servers():
            if found["status"] == "ACTIVE" and found["id"] not in played:
                played.add(found["id"])
                # Swift has another port than it had then. The signature covers only the path.
                script = re.sub(r"http://127[.\d]+:\d+", swift, project.user_data(found["id"]))
                script = script.replace('"up"', '"again"').replace('"done"', '"again"')
                environment = {"PATH": os.environ["PATH"], "no_proxy": "127.0.0.1"}
                subprocess.run(["sh", "-c", script], capture_output=True, timeout=30, env=environment, check=True)

    played, swift = set(project.inventory()["servers"]), project.sandbox.cloud.urls["swift"]
    before = containers(project)
    with project.watching(play_guests):
        outputs = stack.deploy(**frozen["inputs"], replace=["sender", "cfn_sender"], timeout=30).succeeded().outputs
    assert "again" in outputs["said"] and "again" in outputs["cfn_said"]
    assert containers(project) == before


@having("encrypted")
def test_secrets_need_the_passphrase_and_reach_a_new_server(stack, project, frozen):
    passphrase, old = frozen["inputs"]["state_passphrase"], project.servers()["web"]["id"]
    with no_write(project):
        stack.delete().failed("passphrase")
        stack.delete(state_passphrase="wrong").failed("passphrase")
    user_data = project.user_data(old)
    replaced = stack.call("server_replace", server="web", state_passphrase=passphrase, flags=("-v",)).succeeded()
    new = project.servers()["web"]["id"]
    assert new != old and project.user_data(new) == user_data and user_data.startswith("hunter2 ")
    assert "hunter2" not in replaced.printed
    stack.delete(state_passphrase=passphrase).succeeded()


@having("typed_values")
def test_converted_value_holds_until_the_template_gives_another(stack, project, frozen):
    def user_data():
        return project.user_data(project.servers()["web"]["id"])

    template, before = frozen["inputs"]["template"], project.picture()
    assert user_data() == "0.125 404 True"
    failing = template | {
        "resources": template["resources"] | {"probe": resource("Heat::TestResource", ["web"], fail=True)}
    }
    assert stack.deploy(failing, parameters={"share": "0.50"}).failed("probe").returned["not_undone"] == []
    assert stack.deploy(template).unchanged().outputs == frozen["outputs"] and project.picture() == before
    assert stack.deploy(template, parameters={"share": "0.50"}).succeeded().outputs["share"] == "0.50"
    assert user_data() == "0.50 404 True"
    assert stack.call("stack_rollback", revision=1).succeeded().outputs == frozen["outputs"]
    assert stack.deploy(template, replace=["share", "code", "on"]).succeeded().outputs["code"] == 404
    assert user_data() == "0.1250 404 true"


@having("update_handle")
def test_update_handle_gives_way_to_a_new_one(stack, project, frozen):
    (old,) = containers(project)
    assert stack.deploy(**frozen["inputs"]).succeeded().actions() == {"handle": "replace"}
    (new,) = containers(project)
    assert new != old
    stack.delete().succeeded()
    assert containers(project) == set()


@having("unfinalized", *KILLED)
def test_replacement_is_rolled_back(stack, project, frozen):
    assert len(project.network("ports", device_id=frozen["before"]["servers"]["web"][0])) < 2, "it had not begun"
    stack.call("stack_rollback").succeeded()
    assert_serves(stack, frozen, "old")


@having("unfinalized")
def test_replacement_is_finalized(stack, project, frozen):
    (new,) = {found["id"] for found in project.all_servers()} - {frozen["before"]["servers"]["web"][0]}
    stack.call("stack", state="finalized").succeeded()
    assert project.inventory()["servers"] == [new]
    assert_serves(stack, frozen, "new")


@having(*KILLED)
def test_killed_replacement_is_finished_by_the_next_run(stack, project, frozen):
    booted = {found["id"] for found in project.all_servers()} - {frozen["before"]["servers"]["web"][0]}
    stack.deploy(frozen["new"]).succeeded()
    assert booted <= set(project.inventory()["servers"]), "a server that the dead run booted is taken, not made again"
    assert_serves(stack, frozen, "new")


@having("unfinalized", *KILLED)
def test_half_replaced_stack_is_deleted_whole(stack, project):
    stack.delete().succeeded()
    assert_nothing_is_left(project)
