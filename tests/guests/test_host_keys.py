"""Each value of `host_keys`, between a real ssh and a real sshd."""

import json

import pytest

from tests.ansible.plays import role
from tests.support.hot import hot, param, ref, resource, server
from tests.support.project import until

PARAMETERS = {"release": {"type": "string", "default": "one"}, "image": {"type": "string", "default": "cirros"}}
NEW_KEY = "rm /etc/ssh/ssh_host_*; ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key"


def on_web(task: dict) -> dict:
    return task | {"delegate_to": "{{ item }}", "loop": "{{ hearth_new_hosts }}"}


def check(seconds: int = 120) -> list[dict]:
    """`copy` uses sftp, which has arguments of its own."""
    copy = {"ansible.builtin.copy": {"content": "yes", "dest": "/tmp/checked"}}
    return [on_web({"ansible.builtin.wait_for_connection": {"timeout": seconds}}), on_web(copy)]


@pytest.fixture
def web(guests, stack):
    script = {"str_replace": {"template": "#!/bin/sh\necho R >/release\n", "params": {"R": param("release")}}}
    key = resource("Nova::KeyPair", name="key", public_key=guests.public_key)
    machine = server("web", key_name=ref("key"), image=param("image"), user_data=script)
    stack.deploy(hot(parameters=PARAMETERS, key=key, web=machine)).succeeded()
    guests.booted("web")


def connection(guests, **more) -> tuple[str, str]:
    return "-e", json.dumps(guests.ansible_variables | {"ansible_ssh_transfer_method": "sftp"} | more)


def deploy(playbook, guests, tasks=None, extra=None, **values):
    files = {"check.yml": tasks or check()}
    return role(playbook, "deploy", *connection(guests, **extra or {}), files=files, verify="check.yml", **values)


def log_in(playbook, guests, way: str, **more):
    """Through the inventory."""
    files = {"hearth.yml": {"plugin": "hearth.openstack.stacks", "host_keys": way}}
    words = ("-i", "hearth.yml", "app.web", "-m", "raw", "-a", "cat /release", *connection(guests, **more))
    return playbook.command("ansible", *words, files=files)


def test_by_address_meets_a_changed_key_and_says_what_to_set(web, playbook, guests, project):
    log_in(playbook, guests, "by_address").succeeded()
    before = project.picture()
    run = deploy(playbook, guests, check(project.seconds(45, 30)), parameter_release="two")
    run.failed("changed host key", "hearth_host_keys to by_server")
    assert project.picture() == before


def test_by_server_lasts_through_a_replacement_and_a_rebuild(web, playbook, guests, project):
    first = project.servers()["web"]["id"]
    log_in(playbook, guests, "by_address").succeeded()
    log_in(playbook, guests, "by_server").succeeded()
    assert f"{first} ssh-ed25519" in guests.known_hosts.read_text()
    for change in ({"parameter_release": "two"}, {"parameter_image": "cirros-next"}):
        deploy(playbook, guests, host_keys="by_server", **change).succeeded()
        assert guests.read("web", "/tmp/checked") == "yes"
    assert "two" in log_in(playbook, guests, "by_server").succeeded().printed
    guests.run("web", NEW_KEY)
    assert "IDENTIFICATION HAS CHANGED" in log_in(playbook, guests, "by_server").failed().printed


def test_console_trusts_nothing_on_first_use(web, playbook, guests, project):
    log_in(playbook, guests, "console").succeeded()
    for change in ({"parameter_release": "two"}, {"parameter_image": "cirros-next"}):
        deploy(playbook, guests, host_keys="console", **change).succeeded()
        assert guests.read("web", "/tmp/checked") == "yes"

    guests.run("web", "touch /run/first-boot")
    project.cloud.compute.reboot_server(project.servers()["web"]["id"], "HARD")
    until(lambda: guests.read("web", "/run/first-boot") is None)
    guests.booted("web")
    assert "HOST KEY" not in project.cloud.compute.get_server_console_output(project.servers()["web"]["id"])["output"]
    assert "two" in log_in(playbook, guests, "console").succeeded().printed

    guests.run("web", NEW_KEY)
    lax = guests.ansible_variables["ansible_ssh_common_args"].replace("accept-new", "no")
    run = log_in(playbook, guests, "console", ansible_ssh_common_args=lax, ansible_host_key_checking=False)
    assert "not the key that the server printed" in run.failed().printed
    assert guests.known_hosts.read_text() == ""


def test_console_refuses_a_server_that_printed_no_key(guests, stack, playbook):
    key = resource("Nova::KeyPair", name="key", public_key=guests.public_key)
    quiet = "#cloud-config\nssh: {emit_keys_to_console: false}\nwrite_files: [{path: /release, content: one}]\n"
    stack.deploy(hot(key=key, web=server("web", key_name=ref("key"), user_data=quiet))).succeeded()
    guests.booted("web")
    assert "its console showed no key" in log_in(playbook, guests, "console").failed().printed
    log_in(playbook, guests, "by_server").succeeded()
