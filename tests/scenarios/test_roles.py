"""The lifecycle as AWX runs it: the collection's playbooks, with every variable a string."""

import json

import pytest

from tests.ansible.plays import role, start
from tests.support.hot import group, hot, param, resource, server

TEMPLATE = hot(
    parameters={"release": {"type": "string", "default": "one"}},
    workers=group(2, server("n%index%", user_data=param("release"))),
)


@pytest.mark.lab_smoke
@pytest.mark.each_release
def test_playbooks_take_a_stack_through_its_life(playbook, project):
    # The roles have a main.yml of their own, which must not be taken for the user's.
    role(playbook, "deploy", template="main.yml", environment="", files={"main.yml": TEMPLATE}).succeeded()
    role(playbook, "scale", group="workers", count="3", remove="").succeeded()
    assert sorted(project.servers()) == ["n0", "n1", "n2"]
    role(playbook, "rollback", revision="1").succeeded()
    assert sorted(project.servers()) == ["n0", "n1"]
    project.cloud.compute.update_server(project.servers()["n0"]["id"], name="renamed")
    assert "app: workers/0" in role(playbook, "drift", name="").failed().printed
    role(playbook, "destroy", template="gone.yaml").succeeded()
    assert project.inventory() == {}


def test_validate_names_what_is_not_supported(playbook, project):
    template = hot(alarm=resource("Aodh::Alarm"), web=server("web"))
    run = role(playbook, "validate", template="main.yaml", files={"main.yaml": template})
    assert "alarm (OS::Aodh::Alarm)" in run.failed().printed and project.calls() == []


@pytest.mark.each_release
def test_failed_verification_brings_the_old_servers_back(playbook, stack, project):
    stack.deploy(TEMPLATE).succeeded()
    before = project.picture()
    message = "{{ groups.app_workers | join(' and ') }} of {{ hearth_result.servers | length }} are unwell"
    files = {"verify.yml": [{"ansible.builtin.fail": {"msg": message}}], "main.yml": TEMPLATE}
    settings = {"name": "app", "template": "main.yml", "parameters": '{"release": "two"}', "verify": "verify.yml"}
    task = {
        "ansible.builtin.include_role": {"name": "hearth.openstack.deploy"},
        "vars": {f"hearth_{name}": value for name, value in settings.items()},
    }
    run = start(playbook, [task], files=files).finish()
    assert "app.workers.0 and app.workers.1 of 2 are unwell" in run.failed().printed
    assert run.writes and project.picture() == before


def test_missing_verification_file_stops_the_role_before_it_starts(playbook, project):
    run = role(playbook, "deploy", template="main.yaml", verify="verify.yml", files={"main.yaml": TEMPLATE})
    assert "verify.yml does not exist" in run.failed().printed and project.calls() == []


@pytest.mark.each_release
def test_inventory_groups_servers_and_caches_them(playbook, stack, project, tmp_path):
    stack.deploy(TEMPLATE | {"outputs": {"key": {"value": "s3cret"}}}, tags=["blue"]).succeeded()
    settings = {
        "plugin": "hearth.openstack.stacks",
        "compose": {"short_name": "hearth.name"},
        "groups": {"first": "hearth.member == '0'"},
        "keyed_groups": [{"key": "hearth.tags", "prefix": "tag"}],
        "strict": True,
        "cache": True,
        "cache_plugin": "ansible.builtin.jsonfile",
        "cache_connection": str(tmp_path / "cache"),
    }
    source = tmp_path / "hearth.yml"
    source.write_text(json.dumps(settings))

    def listed():
        printed = playbook.command("ansible-inventory", "-i", str(source), "--list").succeeded().printed
        return json.JSONDecoder().raw_decode(printed[printed.index("{\n") :])[0]

    inventory, hosts = listed(), ["app.workers.0", "app.workers.1"]
    assert [inventory[name]["hosts"] for name in ("app", "app_workers", "tag_blue", "first")] == [
        *[hosts] * 3,
        hosts[:1],
    ]
    second = inventory["_meta"]["hostvars"]["app.workers.1"]
    assert project.interfaces("n1")[0][2][0] in json.dumps(second["ansible_host"])
    assert "n1" in json.dumps(second["short_name"])

    stack.delete().succeeded()
    assert listed() == inventory
    assert not [file for file in (tmp_path / "cache").iterdir() if "s3cret" in file.read_text()]
