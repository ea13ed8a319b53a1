"""The number of calls grows neither with the stack nor with what else the project holds."""

import time

import pytest

from tests.benchmarks.design import FILES, cluster
from tests.support.stacks import InProcess

pytestmark = pytest.mark.sandbox_only


def calls_of(project, act):
    began = time.time()
    act().succeeded()
    return [call["call"] for call in project.calls(began)]


def test_preview_rerun_and_one_more_member_cost_the_same_at_any_size(stack, project, tmp_path):
    def costs(members):
        stack.deploy(cluster(members), files=FILES).succeeded()
        preview = calls_of(project, lambda: stack.deploy(cluster(members), files=FILES, flags=("--check",)))
        rerun = calls_of(project, lambda: stack.deploy(cluster(members), files=FILES))
        grown = calls_of(project, lambda: stack.deploy(cluster(members + 1), files=FILES))
        # How often the new server is polled is a matter of time, not of size.
        polled = [
            call for call in grown if call.startswith("nova GET") and "/servers/" in call and "detail" not in call
        ]
        return [len([call for call in calls if "subnetpools" not in call]) for calls in (preview, rerun, grown)], polled

    small, polled = costs(3)
    small[2] -= len(polled)
    neighbour = InProcess(project, tmp_path, "neighbour")
    neighbour.deploy(cluster(10), files=FILES).succeeded()
    large, polled = costs(25)
    large[2] -= len(polled)
    neighbour.delete().succeeded()
    assert small == large and large[1] <= 12 and large[2] <= 35


def test_ports_that_are_ready_together_are_made_together(stack, project):
    pace = project.pace.__class__(**vars(project.pace) | {"first_poll": 0.25})
    calls = calls_of(project, lambda: stack.deploy(cluster(20), files=FILES, pace=pace))
    assert len([call for call in calls if call == "neutron POST /v2.0/ports"]) < 10


def test_lists_are_followed_through_their_pages(stack, project, sandbox):
    def note(call):
        if call.request.method == "GET":
            reads.append((str(call), call.request.param("marker")))

    reads = []
    with sandbox.tuned(page_size=2):
        stack.deploy(cluster(5), files=FILES).succeeded()
        with sandbox.hooks(before=note):
            stack.deploy(cluster(5), files=FILES).unchanged()
    for listing in ("nova GET /v2.1/servers/detail", "neutron GET /v2.0/ports"):
        assert len({marker for call, marker in reads if call == listing and marker}) >= 2, f"{listing}: no third page"
    # What a list left out would be read by its id, and the rerun would be unchanged all the same.
    ids = [*project.inventory()["servers"], *project.inventory()["ports"]]
    assert [call for call, _ in reads if call.endswith(tuple(ids))] == []
