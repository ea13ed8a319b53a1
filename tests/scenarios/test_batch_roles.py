"""The user's own tasks around each batch, through the roles."""

import json

import pytest

from tests.ansible.plays import role, start, variables
from tests.support.pauses import TWO, Roll, workers
from tests.sweeps.journeys import FULL

UNWELL = {"ansible.builtin.fail": {"msg": "the canary is unwell"}}
PING = {"ansible.builtin.ping": None, "delegate_to": "{{ item }}", "loop": "{{ hearth_batch_hosts }}"}
NOWHERE = ("-e", json.dumps({"ansible_ssh_common_args": "-o ProxyCommand=false"}))
FILES = {"before_batch": "drain.yml", "after_batch": "check.yml", "after_rollback": "back.yml"}


def note(word):
    said = "{{ hearth_batch }}/{{ hearth_batches }} {{ hearth_batch_hosts | join(' ') }}"
    return {"ansible.builtin.debug": {"msg": f"NOTE {word} {said}"}}


def files(*check):
    return {"drain.yml": [note("drain")], "check.yml": [note("check"), *check], "back.yml": [note("back")]}


def notes(run):
    return [line.partition("NOTE ")[2].strip('"') for line in run.printed.splitlines() if '"msg": "NOTE ' in line]


def test_relaunched_job_repeats_its_check_and_goes_on_to_the_commit(playbook, stack, project):
    stack.deploy(workers(2)).succeeded()
    Roll(stack, serial=1, finalize=False, **TWO).until(1)
    given = files() | {"verify.yml": [{"ansible.builtin.debug": {"msg": "NOTE {{ hearth_new_hosts | length }} new"}}]}
    run = role(playbook, "deploy", parameter_release="two", serial="1", verify="verify.yml", files=given, **FILES)
    assert notes(run.succeeded()) == [
        "check 1/2 app.workers.0",
        "drain 2/2 app.workers.1",
        "check 2/2 app.workers.1",
        "2 new",
    ]
    assert {project.user_data(each["id"]) for each in project.servers().values()} == {"two"}


@pytest.mark.slow
def test_failed_canary_in_a_play_of_the_users_own_is_put_back_in_service(playbook, stack, project):
    stack.deploy(workers(2)).succeeded()
    before, task = project.picture(), {"ansible.builtin.include_role": {"name": "hearth.openstack.deploy"}}
    given = variables(name="app", parameter_release="two", serial=1, **FILES)
    run = start(playbook, [task], *given, files=files(UNWELL)).finish().failed()
    assert "The check of batch 1 failed: the canary is unwell. The run was rolled back." in run.printed
    assert notes(run) == ["drain 1/2 app.workers.0", "check 1/2 app.workers.0", "back 1/2 app.workers.0"]
    assert "the run stays paused" in run.printed and project.picture() == before


@pytest.mark.each_release
def test_unreachable_host_is_a_failed_check_and_ends_the_importing_playbook(playbook, stack, project):
    stack.deploy(workers(1)).succeeded()
    before = project.picture()
    later = {"hosts": "all:localhost", "gather_facts": False, "tasks": [{"ansible.builtin.debug": {"msg": "NOTE on"}}]}
    site = {"site.yml": [{"ansible.builtin.import_playbook": "hearth.openstack.replace"}, later]}
    given = variables(name="app", server="workers/0", **FILES)
    run = playbook.command("ansible-playbook", "site.yml", *given, *NOWHERE, files=files(PING) | site).failed()
    assert "unreachable" in run.printed and "The run was rolled back." in run.printed
    assert [each.split()[0] for each in notes(run)] == ["drain", "check", "back"] and project.picture() == before


def test_servers_are_put_back_in_service_after_a_failed_boot(playbook, stack, project):
    stack.deploy(workers(1)).succeeded()
    with project.faults({"call": "nova POST .*/servers$", "status": 400}):
        run = role(playbook, "deploy", parameter_release="two", after_rollback="back.yml", files=files()).failed()
    assert notes(run) == ["back 0/0 app.workers.0"] and "Rolled back: workers/0" in run.printed


@pytest.mark.slow
def test_hooks_run_the_users_tasks_before_and_after_the_commit(playbook, stack, project):
    rules = {"resource_registry": {"resources": {"workers": {"*": {"hooks": ["pre-delete", "post-delete"]}}}}}
    stack.deploy(workers(2), rules).succeeded()
    said = {"ansible.builtin.debug": {"msg": "NOTE {{ hearth_hook.hook }} {{ hearth_hook.address }}"}}
    given = {"hook.yml": [said], "verify.yml": [{"ansible.builtin.debug": {"msg": "NOTE verify"}}]}
    run = role(playbook, "scale", group="workers", count="1", on_hook="hook.yml", verify="verify.yml", files=given)
    assert notes(run.succeeded()) == ["pre-delete workers/1", "verify", "post-delete workers/1"]
    assert list(project.servers()) == ["n0"] and stack.call("stack_info").returned["stacks"][0]["paused"] is None


@pytest.mark.skipif(not FULL, reason="starts the engine 202 times: set HEARTH_SWEEP=full")
@pytest.mark.sandbox_only
@pytest.mark.timeout(7200)
def test_roll_of_200_batches(playbook, stack, project):
    project.compute_quota(instances=-1, cores=-1, ram=-1)
    project.network_quota(port=-1)
    stack.deploy(workers(200)).succeeded()
    run = role(playbook, "deploy", parameter_release="two", serial="1", after_batch="check.yml", files=files())
    assert notes(run.succeeded()) == [f"check {n + 1}/200 app.workers.{n}" for n in range(200)]
