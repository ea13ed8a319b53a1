"""Host keys from consoles, and the name of a server's disk. tests/guests has the same with a real ssh."""

import pytest
from ansible_collections.hearth.openstack.plugins.plugin_utils.hosts import hosts_of
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tests.support.hot import hot, server
from tests.support.project import until

BEGIN, END = "-----BEGIN SSH HOST KEY KEYS-----", "-----END SSH HOST KEY KEYS-----"
FINISHED = "Cloud-init v. 22.4.2 finished at Sun, 27 Dec 2026\n"


def new_key() -> str:
    return Ed25519PrivateKey.generate().public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()


def block(*keys: str, prefix: str = "", end: str = "\n") -> str:
    return "".join(f"{prefix}{line}{end}" for line in (BEGIN, *(f"{key} root@web" for key in keys), END))


def console_reads(project) -> int:
    return sum(call["call"].endswith("/action") for call in project.calls())


@pytest.fixture
def web(stack, project):
    stack.deploy(hot(web=server("web"))).succeeded()
    return project.servers()["web"]["id"]


def keys(stack, **options) -> list[str]:
    [found] = stack.call("stack_host_keys", **options).succeeded().returned["host_keys"].values()
    return found


def test_only_cloud_inits_own_lines_give_keys(web, stack, project):
    real, forged = new_key(), new_key()
    log = project.site.home / f"data/consoles/{web}"
    for text, expected in (
        (block(real, end="\r\n"), [real]),
        (block(real, prefix="[   12.345678] cloud-init[812]: "), [real]),
        ("web login: " + block(real), [real]),
        (block(real).replace(END, f"[  13.1] eth0: link is up\n{END}"), [real]),
        (block(real) + block(forged), [real]),
        (block(forged, prefix="sshd[4]: Invalid user ") + block(real), [real]),
        ("app: " + block(forged, end="\r") + "\n" + block(real), [real]),
        (f"{forged}\n{END}\n" + block(real), [real]),
        (block(f"* {forged}", f"@cert-authority * {forged}", f"{forged}'$(id)'", forged[:-4], real), [real]),
        (block(forged.replace("ssh-ed25519", "ssh-rsa"), "{{ 1 }}"), []),
        (block(real).replace(END, ""), []),
    ):
        log.write_text(text)
        assert keys(stack, flags=("--check",)) == expected, text


def test_keys_are_stored_and_outlast_the_console(web, stack, project):
    key = new_key()
    project.write_console(web, block(key))
    assert stack.call("stack_host_keys").succeeded().returned["changed"]
    (project.site.home / f"data/consoles/{web}").write_text(block(new_key()))
    stack.deploy(hot(web=server("renamed"))).succeeded()
    reads = console_reads(project)
    assert stack.call("stack_host_keys").unchanged().returned["host_keys"] == {web: [key]}
    assert console_reads(project) == reads


def test_new_server_is_waited_for_and_a_rollback_brings_the_old_keys_back(web, stack, project):
    old, new = new_key(), new_key()
    project.write_console(web, block(old))
    assert keys(stack) == [old]
    [replaced] = stack.call("server_replace", server="web", finalize=False).succeeded().returned["servers"]
    run = stack.start("stack_host_keys")
    until(lambda: "Waiting for the SSH host keys" in run.printed() or not run.running())
    project.write_console(replaced["id"], block(new))
    assert run.finish().succeeded().returned["host_keys"] == {replaced["id"]: [new]}
    stack.call("stack_rollback").succeeded()
    (project.site.home / f"data/consoles/{web}").unlink()
    assert keys(stack) == [old]


def test_missing_keys_fail_for_a_new_server_and_warn_for_an_old_one(web, stack, project):
    assert "console of web shows no SSH host keys" in stack.call("stack_host_keys").succeeded().printed
    [replaced] = stack.call("server_replace", server="web", finalize=False).succeeded().returned["servers"]
    stack.call("stack_host_keys", timeout=project.seconds(10, 1)).failed("console of web", "by_server")
    project.write_console(replaced["id"], FINISHED)
    assert "Waiting" not in stack.call("stack_host_keys").failed("console of web").printed
    with project.faults({"call": "nova POST .*/action", "status": 403}):
        stack.call("stack_host_keys").failed("this cloud shows none", "by_server")


def test_each_rebuild_is_a_new_host_with_new_keys(web, stack, project):
    def alias() -> str:
        [found] = stack.call("stack_info").succeeded().returned["stacks"]
        return hosts_of("app", found["servers"])[0]["host_key_alias"]

    first, second = new_key(), new_key()
    project.write_console(web, block(first))
    aliases = [alias()]
    assert keys(stack) == [first] and aliases == [web]
    stack.deploy(hot(web=server("web", flavor="m1.small"))).succeeded()
    assert alias() == web
    stack.deploy(hot(web=server("web", flavor="m1.small", image="cirros-next")), finalize=False).succeeded()
    aliases.append(alias())
    assert keys(stack, flags=("--check",)) == [], "the log still holds the keys of the old disk"
    project.write_console(web, block(second))
    assert keys(stack) == [second]
    stack.call("stack", state="finalized").succeeded()
    stack.call("stack_rollback", revision="previous").succeeded()
    assert len({*aliases, alias()}) == 3 and keys(stack, flags=("--check",)) == []


def test_refused_rebuild_leaves_the_keys(web, stack, project):
    key = new_key()
    project.write_console(web, block(key))
    assert keys(stack) == [key]
    with project.faults({"call": "nova POST .*/action", "status": 403}):
        stack.deploy(hot(web=server("web", image="cirros-next"))).failed()
    assert keys(stack, flags=("--check",)) == [key]
