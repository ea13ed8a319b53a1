"""The Swift store's lock, a subnet pool, where Neutron is slow, has a quota on pools, or forbids them."""

import dataclasses
import json
import threading

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.operations import move_state

from tests.support.hot import hot, port, resource
from tests.support.project import until
from tests.support.stacks import InProcess
from tests.support.trust import refused

SMALL = hot(port=port())
WAYS_OUT = "Set state_store.*postgresql://.*directory"


def add_pool(project, name: str) -> str:
    pool = {"name": name, "description": "token.0 the other", "prefixes": ["192.0.2.0/24"]}
    made = project.cloud.network.post("/subnetpools", json={"subnetpool": pool}, raise_exc=True)
    return made.json()["subnetpool"]["id"]


def leasing(project, seconds: float) -> dict:
    return {"pace": dataclasses.replace(project.pace, lease=seconds)}


def test_renewal_that_hangs_does_not_end_the_run(stack, project, sandbox):
    def hang_once(call):
        if call.project == project.name and str(call).startswith("neutron PUT /v2.0/subnetpools"):
            renewals.append(call)
            if len(renewals) == 1:
                over.wait()

    renewals, over = [], threading.Event()
    slow = hot(wait=resource("Heat::TestResource", wait_secs=5), port=port() | {"depends_on": ["wait"]})
    try:
        with sandbox.hooks(before=hang_once):
            stack.deploy(slow, **leasing(project, 8)).succeeded()
    finally:
        over.set()
    assert len(renewals) > 1 and len(project.ports()) == 1


@pytest.mark.parametrize("dead", ["app", "another"])
def test_dead_runs_lock_in_a_full_quota_is_freed(stack, project, dead):
    project.network_quota(subnetpool=1)
    add_pool(project, f"hearth-lock-{dead}")
    stack.deploy(SMALL, lock_timeout=90, **leasing(project, project.seconds(10, 4))).succeeded()
    assert project.network("subnetpools") == []


@pytest.mark.parametrize("holder", ["app", "another"])
def test_run_waits_its_turn_in_a_full_quota(stack, project, holder):
    project.network_quota(subnetpool=1)
    pool = add_pool(project, f"hearth-lock-{holder}")
    assert stack.deploy(SMALL, lock_timeout=1).failed("lock_timeout").writes == []
    running = stack.start("stack", **stack.inputs(SMALL))
    until(lambda: running.printed() or not running.running())
    assert [each["id"] for each in project.network("subnetpools")] == [pool]
    project.cloud.network.delete(f"/subnetpools/{pool}", raise_exc=True)
    running.finish().succeeded()


@pytest.mark.parametrize("limit", [0, 1])
def test_quota_that_no_wait_would_mend_is_told_at_once(stack, project, limit):
    project.network_quota(subnetpool=limit)
    pools = [add_pool(project, "ours") for _ in range(limit)]
    refused(stack.deploy(SMALL, lock_timeout=3600), f"quota of {limit} subnet pools.*{WAYS_OUT}")
    assert [each["id"] for each in project.network("subnetpools")] == pools
    project.network_quota(subnetpool=-1)
    for pool in pools:
        project.cloud.network.delete(f"/subnetpools/{pool}", raise_exc=True)


@pytest.mark.traits("strict_policy")
def test_policy_that_forbids_the_lock_is_told_at_once_and_a_directory_does_without(stack, project):
    refused(stack.deploy(SMALL, state_store="swift://hearth", lock_timeout=3600), f"policy forbids.*{WAYS_OUT}")
    assert sum("subnetpools" in call["call"] and "POST" in call["call"] for call in project.calls()) == 1
    stack.deploy(SMALL).succeeded()


def test_stack_can_leave_swift_once_the_lock_is_forbidden(project, tmp_path, monkeypatch, capsys):
    (tmp_path / "clouds.yaml").write_text(json.dumps({"clouds": {"here": project.connection}}))
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(tmp_path / "clouds.yaml"))
    monkeypatch.setenv("OS_CLOUD", "here")
    stack, target = InProcess(project, tmp_path), str(tmp_path / "state")
    stack.deploy(SMALL).succeeded()
    with project.faults({"call": "neutron POST .*subnetpools", "status": 403, "times": 99}):
        assert stack.call("stack_info").succeeded().returned["stacks"][0]["status"] == "CREATE_COMPLETE"
        assert move_state.main(["app", "swift://hearth", target]) == 1 and "policy forbids" in capsys.readouterr().err
        assert move_state.main(["app", "swift://hearth", target, "--no-source-lock"]) == 0
        stack.deploy(SMALL, state_store=target).unchanged()
        stack.delete(state_store=target).succeeded()
    assert project.inventory() == {}
