"""Every example, on the sandbox. Guests are played by stand-ins for ssh and for the programs on them."""

import json
import os
import re
import subprocess

import pytest

from tests.ansible.plays import EXAMPLES, fake_ssh, role, script
from tests.support.pauses import workers
from tests.support.project import until

pytestmark = pytest.mark.sandbox_only


@pytest.fixture
def guest(tmp_path, monkeypatch):
    """A folder of programs that come first on the guests' path."""
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    return tmp_path


@pytest.mark.slow
def test_web_tier_is_checked_on_its_new_server(playbook, stack, project, guest):
    first = stack.deploy(EXAMPLES / "web/web.yaml", parameters={"size": 1}).succeeded().outputs["addresses"]
    script(guest / "systemctl", f'echo "$@" >>{guest}/asked')
    role(playbook, "scale", *fake_ssh(guest), group="web", count="2", verify=EXAMPLES / "web/verify.yml").succeeded()
    [added] = {address["floating_ip_address"] for address in project.network("floatingips")} - set(first)
    assert set((guest / "ssh.log").read_text().split()) == {added}
    assert (guest / "asked").read_text() == "is-active nginx\n"
    assert not stack.call("stack").unchanged().returned["awaits_finalize"]


@pytest.mark.slow
def test_hadoop_worker_is_drained_before_it_goes(playbook, stack, project, guest):
    stack.deploy(EXAMPLES / "hadoop/cluster.yaml").succeeded()
    script(guest / "hdfs", "echo 'Decommissioning datanodes (0):'")
    flags = (*fake_ssh(guest), "-e", f"hadoop_conf={guest}")
    role(playbook, "scale", *flags, group="workers", remove="1", verify=EXAMPLES / "hadoop/drain.yml").succeeded()
    excluded = guest / "dfs.exclude"
    assert excluded.read_text() == "worker-1\n" and project.writes(since=excluded.stat().st_mtime)
    assert not [
        call
        for call in project.calls()
        if "DELETE" in call["call"]
        and call["at"] < excluded.stat().st_mtime
        and call["call"].startswith(("nova", "cinder"))
    ]
    assert sorted(project.servers()) == ["master", "worker-0", "worker-2"] and len(project.volumes()) == 2


@pytest.mark.slow
def test_hadoop_worker_is_drained_for_its_replacement_and_comes_back(playbook, stack, guest):
    stack.deploy(EXAMPLES / "hadoop/cluster.yaml").succeeded()
    answer = "echo 'Decommissioning datanodes (0): Hostname: worker-1.lake'"
    script(guest / "hdfs", f'echo "$* [$(cat {guest}/dfs.exclude)]" >>{guest}/asked; {answer}')
    tasks = {"before_batch": EXAMPLES / "hadoop/drain.yml", "after_batch": EXAMPLES / "hadoop/restore.yml"}
    role(playbook, "replace", *fake_ssh(guest), "-e", f"hadoop_conf={guest}", server="workers/1", **tasks).succeeded()
    assert (guest / "asked").read_text().splitlines() == [
        "dfsadmin -refreshNodes [worker-1]",
        "dfsadmin -report -decommissioning [worker-1]",
        "dfsadmin -refreshNodes []",
        "dfsadmin -report -live []",
    ]


@pytest.mark.slow
def test_kubernetes_node_is_drained_and_uncordoned(playbook, stack, guest):
    stack.deploy(workers(1)).succeeded()
    script(guest / "kubectl", f'echo "$*" >>{guest}/asked; echo $(cat /proc/sys/kernel/random/boot_id) True')
    tasks = {"before_batch": EXAMPLES / "kubernetes/drain.yml", "after_batch": EXAMPLES / "kubernetes/restore.yml"}
    role(playbook, "replace", *fake_ssh(guest), server="workers/0", **tasks).succeeded()
    asked = [line.split() for line in (guest / "asked").read_text().splitlines()]
    assert [(words[0], words[-1]) for words in asked] == [("drain", "n0"), ("get", "n0"), ("uncordon", "n0")]


def test_vnf_is_done_when_its_guest_signals(stack, project, guest):
    script(guest / "sysctl", "true")
    run = stack.start("stack", **stack.inputs(EXAMPLES / "vnf/vnf.yaml"))
    until(lambda: [found for found in project.all_servers() if found["status"] == "ACTIVE"] or not run.running())
    assert run.running(), run.finish().message
    user_data = project.user_data(project.servers()["vnf"]["id"])
    assert set(re.findall(r"https?://([^:/]+)", user_data)) == {"127.0.0.1"}
    environment = {"PATH": os.environ["PATH"], "no_proxy": "127.0.0.1"}
    subprocess.run(["sh", "-c", user_data], env=environment, check=True, capture_output=True, timeout=60)
    assert json.loads(run.finish().succeeded().outputs["report"]) == {"vnf": "forwarding"}


def test_bare_metal_machine_changes_address_on_the_same_port(stack, project):
    stack.deploy(EXAMPLES / "baremetal/node.yaml").succeeded()
    [(port, mac, _)] = project.interfaces("machine")
    run = stack.call("stack", parameters={"address": "192.168.90.20"}).succeeded()
    assert project.interfaces("machine") == [(port, mac, ["192.168.90.20"])]
    assert run.outputs == {"address": "192.168.90.20"} and not [call for call in run.writes if "nova" in call]
