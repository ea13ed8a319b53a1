"""What runs a config on a server, here in a folder of its own."""

import json
import shutil
import subprocess
import sys

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._guest.runner import (
    borrow_ansible,
    collect,
    run_all,
    wants_ansible,
)
from ansible_collections.hearth.openstack.plugins.plugin_utils.portable_ansible import least_python, packed


@pytest.fixture
def tools(tmp_path, monkeypatch):
    """The whole PATH, so that neither this machine's cloud-init nor its Ansible is started."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/cat").symlink_to(shutil.which("cat"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return tmp_path / "bin"


def run(home, config, group="script", options=None, **inputs):
    listed = [
        {"name": name, "type": "Json" if name == "map" else "String", "value": each} for name, each in inputs.items()
    ]
    outputs = [{"name": "said"}, {"name": "unsaid"}]
    entry = {
        "id": "1",
        "group": group,
        "config": config,
        "options": options or {},
        "inputs": listed,
        "outputs": outputs,
    }
    run_all(home, [entry])
    return collect(home, [entry], 0)["1"]


def test_script_runs_once_and_leaves_only_its_reply(tools, tmp_path):
    text = f'#!/bin/sh\necho >>{tmp_path}/ran\nprintf "$map $none" >$heat_outputs_path.said\necho oh >&2\nexit 3'
    for _ in range(2):
        assert run(tmp_path, text, map={"a": [1]}, none=None) == {
            "said": '{"a": [1]} None',
            "deploy_stdout": "",
            "deploy_stderr": "oh\n",
            "deploy_status_code": 3,
        }
    assert (tmp_path / "ran").read_text() == "\n" and [each.name for each in (tmp_path / "1").iterdir()] == ["reply"]


def test_config_that_was_interrupted_is_not_run_again(tools, tmp_path):
    (tmp_path / "1").mkdir()
    assert "interrupted" in run(tmp_path, "#!/bin/sh")["deploy_trouble"]


def test_script_that_cannot_start_does_not_tell_its_inputs(tools, tmp_path):
    reply = run(tmp_path, "echo", password="very-s3cret")
    assert reply["deploy_status_code"] == 126 and "#!" in reply["deploy_stderr"] and "s3cret" not in str(reply)


def test_playbook_gets_its_inputs_and_options(tools, tmp_path):
    (tools / "ansible-playbook").write_text('#!/bin/sh\necho "$1 $2 $5 $6 $7" >&2\ncat "${4#@}"')
    (tools / "ansible-playbook").chmod(0o700)
    reply = run(tmp_path, [{"hosts": "all"}], "ansible", {"tags": "a,b"}, word="hi")
    assert reply["deploy_stderr"] == "-i localhost, --connection local --tags=a,b\n"
    assert json.loads(reply["deploy_stdout"]) == {"word": "hi", "heat_outputs_path": str(tmp_path / "1/work/output")}


def test_borrowed_ansible_needs_no_library_of_the_servers(tools, tmp_path):
    entries = [{"group": "ansible"}]
    assert wants_ansible(tmp_path, entries, least_python())
    borrow_ansible(tmp_path, str(packed(tmp_path)))
    assert not wants_ansible(tmp_path, entries, least_python())
    (tmp_path / "play.yml").write_text("[{hosts: localhost, gather_facts: no, tasks: [debug: {msg: '{{ 6 * 7 }}!'}]}]")
    command = [sys.executable, "-S", tmp_path / "ansible/ansible-playbook", tmp_path / "play.yml"]
    ran = subprocess.run(command, env={"HOME": tmp_path}, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert "42!" in ran.stdout, ran.stderr


def test_server_whose_python_is_too_old_needs_its_own_ansible(tools, tmp_path):
    assert not wants_ansible(tmp_path, [{"group": "ansible"}], "4.0")
    assert "has no ansible-playbook" in run(tmp_path, "[]", "ansible")["deploy_stderr"]
