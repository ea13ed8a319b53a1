"""The whole loop, with the example's template: from measures in Gnocchi to the members of a pool."""

import json
import shutil
import socket
import time

import pytest
import requests

from tests.ansible.plays import EXAMPLES, role
from tests.scenarios.test_load_balancers import octavia as octavia
from tests.support.alarms import alarms, ask
from tests.support.playbook import Run
from tests.support.project import until

TEMPLATE = EXAMPLES / "autoscaling/pool.yaml"
STEP = 10
"""The granularity of the lab's archive policy `brisk`."""
SMALL = {"max_size": 2, "cooldown": 0, "granularity": STEP, "high": 8e9, "low": 2e9}
PATIENCE = 600


class Meter:
    """Does Ceilometer's part: reports each server's CPU time, under the group that its metadata names."""

    def __init__(self, project, load):
        self.project, self.load, self.used, self.step = project, load, 0.0, 0

    def post(self, path, body, **options):
        return ask(self.project, "POST", f"/v1/resource/{path}", body, "metric", self.project.admin.session, **options)

    def __call__(self):
        """Sends each measure half a minute ahead, so that a busy machine leaves no gap."""
        now, measures = int(time.time() // STEP), []
        for step in range(self.step or now, now + 4):
            self.used, self.step = self.used + self.load * 1e9 * STEP, step + 1
            measures.append({"timestamp": step * STEP, "value": self.used})
        for server in self.project.all_servers() if measures else ():
            known = {"id": server["id"], "project_id": self.project.id, "user_id": server["user_id"]}
            known |= {"server_group": server["metadata"]["metering.server_group"]}
            reply = self.post(
                "instance", known | {"metrics": {"cpu": {"archive_policy_name": "brisk"}}}, raise_exc=False
            )
            assert reply.status_code in (201, 409), reply.text
            self.post(f"instance/{server['id']}/metric/cpu/measures", measures)


def drain(log):
    """Notes who is drained, and all that the playbook has heard of the webhook's call."""
    heard = {"hosts": "{{ hearth_batch_hosts | map('extract', hostvars, ['hearth', 'id']) | list }}"}
    heard |= {"event": "{{ ansible_eda.event | default({}) }}"}
    return [{"ansible.builtin.copy": {"dest": str(log), "content": "{{ heard | to_json }}"}, "vars": {"heard": heard}}]


def pooled(project, octavia):
    """The ids of the servers in the pool, once every server is in it."""
    by_address = {ip["ip_address"]: port["device_id"] for port in project.ports() for ip in port["fixed_ips"]}
    found = {by_address.get(member["address"]) for member in octavia.all("members")}
    return found if found == {each["id"] for each in project.all_servers()} else set()


def is_at_rest(stack, revision):
    [facts] = stack.call("stack_info").returned["stacks"]
    return facts["revision"] == revision and facts["status"] == "UPDATE_COMPLETE"


@pytest.fixture
def rulebook(playbook, project, tmp_path):
    """The shipped rulebook, listening on loopback."""
    program = project.site.home / "rulebook/bin/ansible-rulebook"
    if not (program.exists() and shutil.which("java")):
        pytest.skip("needs Java, and the ansible-rulebook that lab up --aodh installs")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    home = playbook.folder()
    files = {
        "vars.yml": {"hearth_stacks": ["app"], "hearth_listen_port": port},
        "inventory.yml": {"all": {"vars": {"hearth_before_batch": str(home / "drain.yml")}}},
        "drain.yml": drain(tmp_path / "drained.json"),
    }
    for name, document in files.items():
        (home / name).write_text(json.dumps(document))
    arguments = ["--rulebook", "hearth.openstack.autoscale", "--inventory", "inventory.yml", "--vars", "vars.yml"]
    run = Run(project, home, [str(program), *arguments])
    run.url = f"http://127.0.0.1:{port}"

    def is_listening():
        assert run.running(), run.printed()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        until(is_listening, PATIENCE)
        yield run
    finally:
        run.kill()
        print(run.printed())


@pytest.mark.lab_only
@pytest.mark.timeout(3600)
def test_measures_go_up_and_a_server_joins_and_they_go_down_and_it_leaves(stack, project, octavia, rulebook, tmp_path):
    project.need("alarming")
    stack.deploy(TEMPLATE, parameters=SMALL, alarm_receiver=f"{rulebook.url}/alarms").succeeded()
    [first] = pooled(project, octavia)

    with requests.Session() as forger:
        forger.trust_env = False
        body = {"alarm_id": alarms(project)[0]["id"], "current": "alarm", "reason": "{{ 6 * 7 }}"}
        for name in ("unlisted", "{{ 'app' }}", "app", "app"):
            forger.post(f"{rulebook.url}/{name}?hearth_policy=grow", json=body, timeout=60).raise_for_status()
    until(lambda: "PLAY RECAP" in rulebook.printed(), PATIENCE)
    assert "changed=0" in rulebook.printed() and "failed=0" in rulebook.printed()
    assert pooled(project, octavia) == {first}

    with project.watching(meter := Meter(project, load=0.9)):
        until(lambda: len(pooled(project, octavia)) == 2 and is_at_rest(stack, 2), PATIENCE)
        [second] = pooled(project, octavia) - {first}
        assert not (tmp_path / "drained.json").exists()

        meter.load = 0.1
        until(lambda: pooled(project, octavia) == {second} and is_at_rest(stack, 3), PATIENCE)
    rulebook.kill()
    project.end_leases()
    drained = json.loads((tmp_path / "drained.json").read_text())
    assert drained["hosts"] == [first]
    assert drained["event"].keys() == {"stack", "meta"} and "headers" not in drained["event"]["meta"]
    assert "unlisted" not in rulebook.printed()


@pytest.mark.sandbox_only
def test_playbook_on_a_schedule_drains_before_a_scale_in(playbook, stack, project, octavia, tmp_path):
    def fire(operator):
        for each in alarms(project):
            fires = each[f"{each['type']}_rule"]["comparison_operator"] == operator
            ask(project, "PUT", f"/v2/alarms/{each['id']}/state", "alarm" if fires else "ok")

    stack.deploy(TEMPLATE, parameters=SMALL).succeeded()
    [first] = pooled(project, octavia)
    fire("gt")
    stack.call("stack_scale", alarms=True).succeeded()
    [second] = pooled(project, octavia) - {first}
    fire("lt")
    # A workflow shares its variables, so those of the role `scale` must do no harm.
    files = {"drain.yml": drain(tmp_path / "drained.json")}
    role(playbook, "autoscale", before_batch="drain.yml", group="web", count="5", files=files).succeeded()
    assert pooled(project, octavia) == {second}
    assert json.loads((tmp_path / "drained.json").read_text())["hosts"] == [first]
