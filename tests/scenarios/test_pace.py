"""A large run goes at the cloud's pace with few threads, and a roll asks the cloud little."""

import re
import threading
import time
from collections import Counter
from datetime import timedelta

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.run import scheduler
from ansible_collections.hearth.openstack.plugins.module_utils._engine.types.nova.server import polls

from tests.benchmarks.design import BATCH, FILES, cluster
from tests.support.hot import group, hot, ref, resource, server
from tests.support.project import until
from tests.support.signals import guest, guests, says

# Only a broken engine makes a hook wait so long.
LIMIT = 60


def own_threads():
    return sum(thread.name.startswith("hearth-") for thread in threading.enumerate())


def ids(project):
    return {each["id"] for each in project.all_servers()}


def test_more_servers_boot_side_by_side_than_there_are_threads(stack, project, sandbox):
    """No boot is seen to end until every one has begun."""
    members, boots, threads, all_begun = 320, [], [], threading.Event()

    def hold_polls(call):
        threads.append(own_threads())
        if str(call) == "nova POST /v2.1/servers":
            boots.append(call)
            if len(boots) == members:
                all_begun.set()
        elif boots and str(call).startswith("nova GET /v2.1/servers"):
            assert all_begun.wait(LIMIT), f"only {len(boots)} boots began"

    with sandbox.hooks(before=hold_polls):
        stack.deploy(hot(nodes=group(members, server("n%index%", networks=[{"allocate_network": "none"}])))).succeeded()
    assert len(ids(project)) == members and max(threads) <= 300


def test_waits_for_signals_leave_the_threads_to_what_they_wait_for(stack, project, monkeypatch):
    """The workers report only once the master has."""
    monkeypatch.setattr(scheduler, "MOST_AT_WORK", 2)
    resources = {}
    for name in ("a", "b", "c", "master"):
        resources[f"{name}_handle"] = resource("Heat::WaitConditionHandle")
        resources[name] = resource("Heat::WaitCondition", handle=ref(f"{name}_handle"), timeout=3 * LIMIT)
    notify = {name: {"get_attr": [f"{name}_handle", "curl_cli"]} for name in ("a", "b", "c", "master")}
    resources["head"] = guest("head", says(status="SUCCESS"), notify.pop("master"))
    for name, command in notify.items():
        resources[f"{name}_box"] = guest(name, says(status="SUCCESS"), command) | {"depends_on": ["master"]}
    with guests(project):
        stack.deploy(hot(**resources)).succeeded()
    assert sorted(project.servers()) == ["a", "b", "c", "head"]


@pytest.mark.sandbox_only
@pytest.mark.parametrize("most", [32, 3])
def test_a_stack_lives_where_few_threads_can_start(stack, project, monkeypatch, most):
    start, refused = threading.Thread.start, []

    def limited(thread):
        if thread.name.startswith("hearth-") and own_threads() >= most:
            refused.append(thread)
            raise RuntimeError("can't start new thread")
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", limited)
    members = most + 8
    stack.deploy(cluster(members), files=FILES).succeeded()
    old = ids(project)
    stack.deploy(cluster(members, "two"), files=FILES).succeeded()
    assert refused and len(old) == len(ids(project) - old) == len(ids(project)) == members


def test_a_roll_reads_little_of_each_server_and_nothing_while_it_is_down(stack, project):
    stack.deploy(cluster(2 * BATCH), files=FILES).succeeded()
    old, began = ids(project), time.time()
    stack.deploy(cluster(2 * BATCH, "two"), files=FILES).succeeded()
    calls = [each["call"] for each in sorted(project.calls(began), key=lambda each: each["at"])]
    for id in old:
        own = [re.sub(r"nova (\w+) .*?" + id + r"(/[a-z-]+)?.*", r"\1\2", call) for call in calls if id in call]
        writes = [call for call in own if not call.startswith("GET")]
        assert writes == ["POST/action", "DELETE/os-interface", "DELETE"]
        # A poll for one server is a GET of it.
        assert set(own[own.index(writes[0]) + 1 : own.index(writes[1])]) <= {"GET"}
        assert own[: own.index(writes[0])] == ["GET", "GET/os-instance-actions"]
    assert Counter(calls)["neutron GET /v2.0/ports"] <= 2 * len(old) + 5


def test_the_old_servers_of_a_batch_go_side_by_side(stack, project, sandbox):
    together = threading.Barrier(BATCH, timeout=LIMIT)

    def meet(call):
        if re.fullmatch(r"nova DELETE /v2.1/servers/[^/]+", str(call)):
            together.wait()

    stack.deploy(cluster(2 * BATCH), files=FILES).succeeded()
    with sandbox.hooks(before=meet):
        stack.deploy(cluster(2 * BATCH, "two"), files=FILES).succeeded()
    assert not together.broken and len(ids(project)) == 2 * BATCH


def test_a_roll_polls_only_the_servers_that_changed_lately(stack, project, sandbox):
    lists = []

    def note(call):
        if str(call) == "nova GET /v2.1/servers/detail":
            lists.append(bool(call.request.param("changes-since")))

    stack.deploy(cluster(BATCH), files=FILES).succeeded()
    with sandbox.tuned(transition=0.1), sandbox.hooks(before=note):
        stack.deploy(cluster(BATCH, "two"), files=FILES).succeeded()
    # The plan, the final check and the clean-up read them all.
    assert any(lists) and lists.count(False) <= 4


def test_a_clock_that_is_ahead_of_the_clouds_costs_only_calls(stack, project, monkeypatch):
    monkeypatch.setattr(polls, "_LATELY", timedelta(hours=-1))
    stack.deploy(cluster(3), files=FILES).succeeded()
    old = ids(project)
    stack.deploy(cluster(3, "two"), files=FILES).succeeded()
    assert len(ids(project) - old) == len(ids(project)) == 3


def test_a_cancel_ends_a_boot_whose_poll_hangs(stack, project, sandbox):
    polled, over = threading.Event(), threading.Event()

    def hang(call):
        if re.fullmatch(r"nova GET /v2.1/servers/[0-9a-f-]{36}", str(call)):
            polled.set()
            over.wait(LIMIT)

    with sandbox.hooks(before=hang):
        run = stack.start("stack", **stack.inputs(hot(web=server("web"))))
        assert polled.wait(LIMIT)
        run.cancel()
        try:
            until(lambda: "cancelled" in "".join(run.lines), LIMIT / 2)
        finally:
            over.set()
    run.finish().failed("was cancelled")
