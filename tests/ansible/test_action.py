"""What only real Ansible can show: files, vault, secrets at -vvv, connections, async and cancelling."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from ansible.parsing.vault import VaultLib, VaultSecret
from ansible_collections.hearth.openstack.plugins.module_utils._engine.ansible_io.specs import SPECS

from tests.ansible.plays import NOVA_IS_BUSY, check, fake_ssh, start
from tests.support.hot import hot, param, port, ref, server
from tests.support.playbook import ROOT
from tests.support.project import until

pytestmark = pytest.mark.sandbox_only


def vaulted(document) -> str:
    return VaultLib().encrypt(json.dumps(document), VaultSecret(b"open sesame")).decode()


@pytest.mark.each_release
def test_secrets_stay_out_of_the_log_and_mask_nothing_else(playbook, project):
    hidden = {"type": "string", "hidden": True}
    template = hot(
        parameters={"vaulted": hidden, "given": hidden, "pin": {"type": "number"}},
        web=server("web", user_data={"list_join": [" ", [param("vaulted"), param("given"), {"get_file": "boot"}]]}),
        outputs={"address": "10.0.0.1", "user": project.name, "jinja": "{{ 6 * 7 }}", "pin": param("pin")},
    )
    options = {"name": "app", "template": "main.yaml", "environment": ["env.yaml"], "secret_parameters": {"pin": 1}}
    tasks = [
        {"hearth.openstack.stack": options | {"parameters": {"given": "{{ first }}"}}, "register": "made"},
        check(
            "made.outputs.address == '10.0.0.1'",
            f"made.outputs.user == '{project.name}'",
            "'6 * 7' in made.outputs.jinja",
            "made.outputs.pin == 'VALUE_SPECIFIED_IN_NO_LOG_PARAMETER'",
        ),
        {"hearth.openstack.stack_diff": options | {"parameters": {"given": "{{ second }}"}}, "register": "preview"},
        check("preview.has_changes", "preview is not changed", "'\x1b' not in preview.plan"),
    ]
    files = {
        "files/main.yaml": template,
        "files/boot": "{{ as typed }}",
        "env.yaml": vaulted({"parameters": {"vaulted": "s3cret-a"}}),
        "password": "open sesame",
        "vars.yml": {"first": "s3cret-b", "second": "s3cret-c"},
    }
    run = start(
        playbook,
        tasks,
        *("-vvv", "--diff", "--vault-password-file=password", "-e", "@vars.yml"),
        files=files,
        prefix=("env", "ANSIBLE_FORCE_COLOR=1", "ANSIBLE_COLOR_DIFF_ADD=blue"),
        module_defaults={"group/hearth.openstack.all": {"auth": project.connection["auth"]}},
    ).finish()
    assert run.ok, run.printed
    assert project.user_data(project.servers()["web"]["id"]) == "s3cret-a s3cret-b {{ as typed }}"
    assert "s3cret" not in run.printed and '"lab"' not in run.printed
    assert "\x1b[0;34m  + web (OS::Nova::Server)" in run.printed
    assert "-/+ web (OS::Nova::Server)" in run.printed


@pytest.mark.each_release
def test_mistakes_on_the_controller_are_plain_messages(playbook, project):
    mistakes = {
        "missing.yaml does not exist on the controller": {"template": "missing.yaml"},
        "no vault password": {"template": "locked.yaml"},
        "Did you mean": {"templte": "main.yaml"},
    }
    tasks = []
    for words, options in mistakes.items():
        call = {"hearth.openstack.stack": {"name": "app", **options}, "register": "run", "ignore_errors": True}
        tasks += [call, check("run is failed", f"'{words}' in run.msg")]
    run = start(playbook, tasks, files={"locked.yaml": vaulted(hot())}).finish()
    assert run.ok and "Traceback" not in run.printed, run.printed
    assert project.calls() == []


@pytest.mark.each_release
def test_in_the_background_on_another_host_with_a_task_environment(playbook, stack, project, tmp_path):
    store = tmp_path / "state"
    task = {
        "hearth.openstack.stack": {"name": "app", "remote_src": True, **stack.inputs(hot(port=port()))},
        "environment": {"HEARTH_STATE_STORE": str(store)},
        "async": 60,
        "poll": 1,
        "register": "made",
    }
    tasks = [task, check("made is changed", "made.stack.status == 'CREATE_COMPLETE'")]
    run = start(playbook, tasks, "-i", "bastion,", *fake_ssh(tmp_path), hosts="all").finish()
    assert run.ok, run.printed
    assert set((tmp_path / "ssh.log").read_text().split()) == {"bastion"} and len(project.ports()) == 1
    stack.delete(state_store=str(store)).succeeded()


@pytest.mark.parametrize("how", ["task timeout", "SIGINT", "lost connection"])
def test_stopped_run_starts_nothing_new_and_frees_the_lock(playbook, stack, project, tmp_path, how):
    template = hot(web=server("web"), later=port(name=ref("web")))
    task = {"hearth.openstack.stack": {"name": "app", **stack.inputs(template)}, "timeout": 3600}
    remote = ["-i", "bastion,", *fake_ssh(tmp_path)] if how == "lost connection" else []
    hosts = "all" if remote else "localhost"
    with project.faults(NOVA_IS_BUSY):
        run = start(playbook, [task], *remote, hosts=hosts, prefix=("env", "--default-signal=INT"))
        until(lambda: project.faulted() or not run.running())
        main = run.process
        if how == "task timeout":
            # The limit is an alarm in the worker; ringing it by hand spares a race with a slow start.
            for worker in Path(f"/proc/{main.pid}/task/{main.pid}/children").read_text().split():
                os.kill(int(worker), signal.SIGALRM)
        elif how == "SIGINT":
            main.send_signal(signal.SIGINT)
        else:
            main.kill()
        assert not run.finish().ok
        if how == "SIGINT":
            assert "app: stopped. The stack is CREATE_FAILED." in run.printed() and "stack_rollback" in run.printed()
        # Well inside the lease of 60 s, after which a dead holder's lock would free itself too.
        until(lambda: not stack.call("stack_info").returned["stacks"][0]["lock_holder"], 30)
    assert project.counts() == {"ports": 1}
    stack.deploy(template).succeeded()
    assert project.counts() == {"ports": 2, "servers": 1}


def test_ctrl_c_is_answered_for_every_module_that_changes_a_stack():
    actions = {path.stem for path in (ROOT / "plugins/action").glob("*.py")} - {"run_configs"}
    assert actions == {module for module, spec in SPECS.items() if "plan_digest" in spec}


def test_signal_that_another_thread_takes_stops_the_module():
    program = """
import signal, threading
from ansible_collections.hearth.openstack.plugins.module_utils._engine.ansible_io.console import watched_console
console = watched_console(None)
threading.Timer(0.2, lambda: signal.pthread_kill(threading.get_ident(), signal.SIGTERM)).start()
console.cancelled.wait()
print("stopped")
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT / ".cache", capture_output=True, timeout=60)
    assert done.stdout == b"stopped\n", done.stderr
