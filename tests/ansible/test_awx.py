"""The playbooks under ansible-runner, with a credential and survey answers as AWX gives them."""

import json
import os
import sys
from pathlib import Path

import ansible_runner
import pytest

from tests.ansible.plays import EXAMPLES, NOVA_IS_BUSY
from tests.support.hot import group, hot, param, server
from tests.support.playbook import ROOT
from tests.support.project import until

pytestmark = pytest.mark.sandbox_only
TEMPLATE = hot(
    parameters={"size": {"type": "number", "default": 1}},
    workers=group(param("size"), server("n%index%")),
    outputs={"size": param("size")},
)


@pytest.fixture
def launch(stack, project):
    # Given no cancel_callback, ansible-runner takes over this process's SIGINT and SIGTERM.
    def launch(job, answers, cancel_callback=lambda: False, **hooks):
        home = stack.folder()
        (home / "project").mkdir()
        (home / "project/main.yaml").write_text(json.dumps(TEMPLATE))
        (home / "clouds.yaml").write_text(json.dumps({"clouds": {"devstack": project.connection | {"private": True}}}))
        environment = {
            "HOME": str(home),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "ANSIBLE_COLLECTIONS_PATH": str(ROOT / ".cache"),
            "OS_CLIENT_CONFIG_FILE": str(home / "clouds.yaml"),
            "AWX_PRIVATE_DATA_DIR": str(home),
        }
        return ansible_runner.run(
            private_data_dir=str(home),
            playbook=str(EXAMPLES / f"awx/{job}.yml"),
            inventory="localhost",
            extravars={"hearth_name": "app", "hearth_template": "main.yaml", "hearth_timeout": ""} | answers,
            envvars=environment,
            settings={"pexpect_timeout": 0.1},
            quiet=True,
            cancel_callback=cancel_callback,
            **hooks,
        )

    return launch


@pytest.fixture(autouse=True)
def no_cloud_of_the_developer(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("OS_", "HEARTH_"))]:
        monkeypatch.delenv(name)


def printed(job):
    with job.stdout as file:
        return file.read()


def artifacts(job):
    assert job.status == "successful", printed(job)
    [stats] = [event for event in job.events if event["event"] == "playbook_on_stats"]
    return stats["event_data"]["artifact_data"]


def test_workflow_applies_just_the_approved_plan(launch, project):
    answers = {"hearth_parameter_size": "2", "hearth_parameters": ""}
    approved = artifacts(plan := launch("plan", answers))
    assert f"hearth_plan_digest={approved['hearth_plan_digest']}" in printed(plan)
    assert "workers/" in approved["hearth_plan"] and approved["hearth_has_changes"] is True

    assert "plan_digest is empty" in printed(launch("deploy", answers))
    assert launch("deploy", approved | {"hearth_parameter_size": "3"}).status == "failed"
    assert project.writes() == []

    assert artifacts(launch("deploy", approved | answers))["hearth_outputs"] == {"size": 2}
    assert sorted(project.servers()) == ["n0", "n1"]


@pytest.mark.each_release
def test_job_shows_progress_live_and_is_resumed_after_a_cancel(launch, stack, project):
    digest = stack.deploy(json.dumps(TEMPLATE), flags=("--check",)).returned["plan_digest"]
    lines = []
    with project.faults(NOVA_IS_BUSY):
        job = launch(
            "deploy",
            {"hearth_plan_digest": digest},
            event_handler=lambda event: lines.append(event.get("stdout", "")) or True,
            cancel_callback=lambda: any("workers/0" in line for line in lines) and project.faulted(),
            timeout=90,
        )
        assert job.status == "canceled", printed(job)
        # Well inside the lease of 60 s, after which a dead holder's lock would free itself too.
        until(lambda: not stack.call("stack_info").returned["stacks"][0]["lock_holder"], 30)
    assert project.counts() == {"ports": 1}
    stack.deploy(json.dumps(TEMPLATE)).succeeded()
    assert project.counts() == {"ports": 1, "servers": 1}
