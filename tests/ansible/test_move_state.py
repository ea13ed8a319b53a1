"""The two ways to move a stack's state: the documented command, and the playbook."""

import sys

import pytest

from tests.ansible.plays import role
from tests.support.hot import hot, port
from tests.support.playbook import ROOT

pytestmark = pytest.mark.sandbox_only
TEMPLATE = hot(port=port())
COMMAND = "ansible_collections.hearth.openstack.plugins.module_utils.state.move"


def test_documented_command(playbook, stack, tmp_path):
    assert COMMAND in (ROOT / "docs/state.md").read_text()
    stack.deploy(TEMPLATE).succeeded()
    target = str(tmp_path / "state")
    words = ("env", f"PYTHONPATH={ROOT / '.cache'}", sys.executable, "-m", COMMAND, "app", "swift://hearth", target)
    assert f"The state is now in {target}" in playbook.command(*words).succeeded().printed
    stack.deploy(TEMPLATE, state_store=target).unchanged()
    stack.delete(state_store=target).succeeded()


@pytest.mark.slow
def test_playbook(playbook, stack, tmp_path):
    target, secret = tmp_path / "state", {"state_passphrase": "s3cret words"}
    stack.deploy(TEMPLATE, **secret).succeeded()
    answers = {"target_state_store": target, "state_store": "", "lock_source": ""}
    files = {"credential.yml": {"hearth_state_passphrase": secret["state_passphrase"]}}

    def move(*flags):
        return role(playbook, "move_state", "-vvv", "-e", "@credential.yml", *flags, files=files, **answers).succeeded()

    checked = move("--check")
    assert "changed=1" in checked.printed and checked.writes == [] and not target.exists()
    moved = move()
    # At -vvv Ansible prints each command line that it runs.
    assert f"The state is now in {target}" in moved.printed and "s3cret" not in moved.printed
    assert stack.call("stack_info", **secret).returned["stacks"] == []
    assert not stack.call("state_move", target_state_store=str(target), **secret).succeeded().returned["changed"]
    stack.deploy(TEMPLATE, state_store=str(target), **secret).unchanged()
    stack.delete(state_store=str(target), **secret).succeeded()


@pytest.mark.parametrize("flags", [(), ("--check",)])
def test_refusals_are_the_same_in_check_mode(stack, tmp_path, flags):
    stack.call("state_move", flags=flags).failed("Give target_state_store")
    stack.call("state_move", flags=flags, target_state_store=str(tmp_path / "state")).failed("no stack 'app'")
    stack.call("state_move", flags=flags, target_state_store="swift://hearth").failed("the same store")
