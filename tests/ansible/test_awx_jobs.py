"""Two jobs on each of many stacks, all at once, through ansible-runner's transmit, worker and process.

AWX_STACKS sets the number of stacks. With -s, the test prints what the locks cost.
"""

import json
import os
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import ansible_runner
import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.cloud.connection import connect
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state.ledger import Ledger
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state.stores import open_store

from tests.support.hot import attr, hot, ref, resource, server
from tests.support.playbook import ROOT
from tests.support.project import until
from tests.support.stacks import InProcess
from tests.unit.state import postgres_server
from tests.unit.state.samples import locked

pytestmark = [pytest.mark.slow, pytest.mark.starts_ansible, pytest.mark.timeout(1800)]
STACKS = int(os.environ.get("AWX_STACKS", "10"))
WATCHED_SECONDS = 15
LEAST_PAUSE = 2.5


def template(name):
    return hot(
        workers=resource("Heat::AutoScalingGroup", min_size=0, max_size=9, resource=server(name)),
        grow=resource(
            "Heat::ScalingPolicy",
            auto_scaling_group_id=ref("workers"),
            adjustment_type="change_in_capacity",
            scaling_adjustment=1,
        ),
        outputs={"size": attr("workers", "current_size")},
    )


class Job:
    """Adds one server to a stack. The controller and the worker share nothing but two pipes."""

    def __init__(self, number, stack, state_store):
        self.number, self.stack, self.events = number, stack, []
        self.controller, self.node = stack.folder(), stack.folder() / "runner"
        files = {
            "project/scale.yml": [{"import_playbook": "hearth.openstack.scale"}],
            "inventory/hosts.json": {"all": {"hosts": {"localhost": None}}},
            "env/clouds.yaml": {"clouds": {"devstack": stack.project.connection | {"private": True}}},
            "env/extravars": {"hearth_name": stack.name, "hearth_policy": "grow", "hearth_lock_timeout": "1200"},
            "env/envvars": {
                "JOB_ID": str(number),
                "AWX_PRIVATE_DATA_DIR": str(self.node),
                "OS_CLIENT_CONFIG_FILE": str(self.node / "env/clouds.yaml"),
                "HEARTH_STATE_STORE": state_store,
            },
        }
        for name, content in files.items():
            (self.controller / name).parent.mkdir(exist_ok=True)
            (self.controller / name).write_text(json.dumps(content))

    def run(self):
        image = {
            "HOME": str(self.node.parent),
            "LANG": "C.UTF-8",
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "ANSIBLE_COLLECTIONS_PATH": str(ROOT / ".cache"),
        }
        command = ["ansible-runner", "worker", "--private-data-dir", self.node, "--delete"]
        common = {"private_data_dir": str(self.controller), "cancel_callback": lambda: False}
        with subprocess.Popen(command, env=image, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
            ansible_runner.run(streamer="transmit", _output=worker.stdin, playbook="scale.yml", timeout=1500, **common)
            worker.stdin.close()
            return ansible_runner.run(
                streamer="process", _input=worker.stdout, event_handler=self.events.append, quiet=True, **common
            ).status

    def printed(self):
        return "\n".join(event.get("stdout", "") for event in list(self.events))

    def artifacts(self):
        [stats] = [event for event in self.events if event["event"] == "playbook_on_stats"]
        return stats["event_data"]["artifact_data"]


@pytest.fixture(params=["swift", "postgres"])
def state_store(request):
    if request.param == "swift":
        yield "swift://hearth"
    elif postgres_server.programs():
        with postgres_server.running() as url:
            yield f"{url}/postgres"
    else:
        pytest.skip("PostgreSQL is not installed")


@contextmanager
def all_locked(project, stacks, state_store):
    """Each through a connection of its own, as separate runs would."""
    with ExitStack() as held:
        ledgers = []
        for stack in stacks:
            cloud = connect({"cloud": project.connection}, pace=project.pace, cancelled=threading.Event())
            ledgers.append(Ledger(open_store(state_store, held.enter_context(closing(cloud)), pytest.fail), stack.name))
            held.enter_context(locked(ledgers[-1], "the test"))
        yield ledgers


def until_waiting(runs, holders):
    def all_wait():
        for holder in holders:
            holder.check_lock()
        for job, run in runs.items():
            assert not run.done(), f"{run.result()}: {job.printed()}"
        return all("Waiting for the lock" in job.printed() for job in runs)

    until(all_wait, 900)


def lock_calls(project, since):
    return Counter(call["call"].split()[1] for call in project.calls(since) if "/subnetpools" in call["call"])


def test_each_job_counts_once(project, tmp_path, state_store):
    stacks = [InProcess(project, tmp_path, f"app{number}") for number in range(STACKS)]
    for run in [each.start("stack", **each.inputs(template(each.name)), state_store=state_store) for each in stacks]:
        run.finish().succeeded()
    jobs = [Job(number, stack, state_store) for number, stack in enumerate(stacks * 2, 1)]

    # The lab shares its cores with the jobs, and its Neutron renews no lease while twenty of them start.
    together = 4 if project.site.is_lab else len(jobs)

    # However unevenly the jobs start, they all wait, and then the two of each stack race for its lock.
    began, runs = time.time(), {}
    with ThreadPoolExecutor(len(jobs)) as pool:
        with all_locked(project, stacks, state_store) as holders:
            for first in range(0, len(jobs), together):
                runs |= {job: pool.submit(job.run) for job in jobs[first : first + together]}
                until_waiting(runs, holders)
            all_wait = time.time()
            time.sleep(WATCHED_SECONDS)
            waiting, watched = lock_calls(project, all_wait), time.time() - all_wait
            assert project.all_servers() == []
        freed = time.time()
    racing = lock_calls(project, freed)
    print(f"\n{len(jobs)} jobs all waited after {all_wait - began:.0f} s. Calls for locks, in {watched:.0f} s of that:")
    print(f"{dict(waiting)}, and in the {time.time() - freed:.0f} s from then to the last job's end: {dict(racing)}")

    for job, run in runs.items():
        assert run.result() == "successful", job.printed()
    assert Counter(each["name"] for each in project.all_servers()) == {stack.name: 2 for stack in stacks}
    assert {each["status"] for each in project.all_servers()} == {"ACTIVE"}
    assert project.counts() == {"servers": len(jobs), "ports": len(jobs)}
    assert sum(call.endswith("/servers") for call in project.writes(began)) == len(jobs)
    for stack in stacks:
        [facts] = stack.call("stack_info", state_store=state_store).succeeded().returned["stacks"]
        assert (facts["revision"], facts["lock_holder"], len(facts["history"])) == (3, None, 3)
        by = {entry["revision"]: entry["by"] for entry in facts["history"]}
        for job in (each for each in jobs if each.stack is stack):
            revision = job.artifacts()["hearth_stack_revision"]
            assert by[revision] == f"{project.name} (job {job.number})"
            assert job.artifacts()["hearth_outputs"] == {"size": revision - 1}

    # The PUTs are the holders' renewals.
    assert set(waiting) <= {"GET", "PUT"} and waiting["GET"] <= len(jobs) * (watched / LEAST_PAUSE + 1)
    assert racing["POST"] <= 2 * len(jobs)
    assert bool(waiting) == bool(racing) == state_store.startswith("swift")

    for run in [stack.start("stack", state="absent", state_store=state_store) for stack in stacks]:
        run.finish().succeeded()
    assert project.inventory() == {}
