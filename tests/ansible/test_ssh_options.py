"""What `hearth_host_keys` hands to SSH. tests/guests shows what SSH makes of it."""

import pytest
from ansible_collections.hearth.openstack.plugins.filter.host_key_advice import host_key_advice
from ansible_collections.hearth.openstack.plugins.module_utils._engine.errors import HearthError
from ansible_collections.hearth.openstack.plugins.plugin_utils.ssh_options import (
    chosen_way,
    options_for,
    variables_with,
    way_in,
)

from tests.ansible.plays import check, role
from tests.support.hot import PUBLIC_KEY, hot, server


@pytest.mark.parametrize("first", ["by_server", "console"])
@pytest.mark.parametrize("then", ["by_address", "by_server", "console"])
def test_own_arguments_stay_and_ours_do_not_pile_up(first, then, monkeypatch):
    monkeypatch.setenv("ANSIBLE_SFTP_EXTRA_ARGS", "-l 100")
    before = variables_with(options_for(first, "old", [PUBLIC_KEY]), {"ansible_ssh_extra_args": "-A"}.get)
    assert way_in(before["ansible_scp_extra_args"]) == first
    options = options_for(then, "new")
    expected = [f"{own} {options}".strip() for own in ("-A", "-l 100", "")]
    assert list(variables_with(options, before.get).values()) == expected


def test_text_that_is_no_key_reaches_no_command():
    assert options_for("console", "a", ["ssh-rsa A;id", "ssh-rsa A\n", "%h $(id)"]) == options_for("console", "a")


def test_survey_answers():
    assert [chosen_way(answer) for answer in (None, " ", " console\n")] == [None, None, "console"]
    with pytest.raises(HearthError, match=r"hearth_host_keys must be .* Did you mean 'by_server'"):
        chosen_way("by-server")


def test_advice_is_only_for_host_keys():
    changed = {"msg": "One or more items failed", "results": [{}, {"msg": "REMOTE HOST IDENTIFICATION HAS CHANGED!"}]}
    assert "hearth_host_keys" in host_key_advice(changed) and host_key_advice({"msg": "No route to host"}) == ""


def test_role_follows_the_inventory_to_the_new_server_and_warns_of_a_slip(playbook, stack, project):
    stack.deploy(hot(web=server("web"))).succeeded()
    old, web = project.servers()["web"]["id"], "hostvars['app.web']"
    inventory = {"plugin": "hearth.openstack.stacks", "host_keys": "by_server"}
    inventory["compose"] = {"ansible_ssh_extra_args": "'-A'"}
    expected = check(
        f"{web}.ansible_ssh_extra_args.startswith('-A -o HostKeyAlias=' ~ {web}.hearth.id)",
        f"'{old}' not in {web}.ansible_sftp_extra_args",
    )
    files = {"hearth.yml": inventory, "check.yml": [expected]}
    run = role(playbook, "replace", "-i", "hearth.yml", files=files, server="web", verify="check.yml", rolback="no")
    assert run.succeeded().printed.count("[WARNING]: No role reads") == 1 and "hearth_rolback" in run.printed
