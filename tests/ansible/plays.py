"""Short ways to run Ansible for a test."""

import json
import sys

from tests.support.playbook import ROOT, Run

EXAMPLES = ROOT / "examples"
NOVA_IS_BUSY = {"call": "nova POST .*/servers$", "status": 429, "times": 1000}
"""A fault that holds a run at its first server."""


def variables(**values) -> list[str]:
    return ["-e", json.dumps({f"hearth_{name}": value for name, value in values.items()}, default=str)]


def role(playbook, job, *flags, files=None, **values):
    """Runs one of the collection's playbooks, in a folder that holds the files."""
    words = variables(**{"name": playbook.name} | values)
    return playbook.command("ansible-playbook", f"hearth.openstack.{job}", *words, *flags, files=files)


def start(playbook, tasks, *flags, files=None, prefix=(), **keywords) -> Run:
    home = playbook.folder()
    play = {"hosts": "localhost", "gather_facts": False, "tasks": tasks} | keywords
    for name, content in ({"play.yml": [play]} | (files or {})).items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(content if isinstance(content, str) else json.dumps(content, indent=1, default=str))
    return Run(playbook.project, home, [*prefix, "ansible-playbook", "play.yml", *flags])


def check(*conditions: str) -> dict:
    return {"ansible.builtin.assert": {"that": list(conditions)}}


def script(path, body: str):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def fake_ssh(folder) -> list[str]:
    """Flags under which Ansible's SSH connection runs each command on this machine, and notes its host in ssh.log."""
    lines = (
        'case " $* " in *" -O "*) exit 255;; esac  # there is no master connection to ask',
        "for word; do host=$command command=$word; done",
        f'echo "$host" >>{folder}/ssh.log',
        'exec sh -c "$command"',
    )
    ssh = script(folder / "ssh", "\n".join(lines))
    settings = {
        "ansible_ssh_executable": str(ssh),
        "ansible_ssh_transfer_method": "piped",
        "ansible_ssh_use_tty": False,
        "ansible_pipelining": True,
        "ansible_become": False,
        "ansible_remote_tmp": str(folder / "remote"),
        "ansible_python_interpreter": sys.executable,
    }
    return ["-e", json.dumps(settings)]
