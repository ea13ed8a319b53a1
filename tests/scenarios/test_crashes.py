"""Lost replies, killed runs and runs that overlap."""

import time

import pytest

from tests.support.hot import SITE_COUNTS, hot, server, site
from tests.support.playbook import Killable
from tests.support.project import until

CREATES = {
    "network": "neutron POST .*/networks",
    "subnet": "neutron POST .*/subnets",
    "router": "neutron POST .*/routers",
    "interface": "neutron PUT .*/add_router_interface",
    "security-group": "neutron POST .*/security-groups",
    "rule": "neutron POST .*/security-group-rules",
    "port": "neutron POST .*/ports",
    "floating-ip": "neutron POST .*/floatingips",
    "keypair": "nova POST .*/os-keypairs",
    "server": "nova POST .*/servers$",
    "volume": "cinder POST .*/volumes$",
    "attachment": "nova POST .*/os-volume_attachments",
}
REPLACEMENT = {
    "detach": "nova DELETE .*/os-interface/",
    "boot": "nova POST .*/servers$",
    "attachment": "nova POST .*/os-volume_attachments",
    "cleanup": "nova DELETE .*/servers/[^/]+$",
}


def kill_during(stack, call, template):
    """The cloud carries the call out; the run dies before it hears so."""
    began = time.time()
    with stack.project.faults({"call": call, "delay": 8}):
        run = Killable(stack.project, stack.scratch, stack.name).start("stack", **stack.inputs(template))
        until(lambda: stack.project.faulted(began) or not run.running())
        assert stack.project.faulted(began), run.printed()
        run.kill()
    if not stack.project.site.is_lab:
        stack.project.end_leases()


@pytest.mark.parametrize("kind", CREATES)
def test_lost_reply_makes_no_twin(stack, project, kind):
    with project.faults({"call": CREATES[kind], "status": 504, "after": True}):
        stack.deploy(site()).succeeded()
    assert project.faulted() and project.counts() == SITE_COUNTS


def test_stranger_of_the_same_name_is_not_taken_for_a_lost_server(stack, project):
    compute = project.cloud.compute
    stranger = compute.create_server(
        name="web",
        flavor_id=compute.find_flavor("m1.tiny").id,
        networks="none",
        image_id=project.cloud.image.find_image("cirros").id,
    )
    with project.faults({"call": CREATES["server"], "status": 504}):
        assert stack.deploy(site()).succeeded().outputs["server"] != stranger.id
    stack.delete().succeeded()
    assert project.inventory() == {"servers": [stranger.id]}
    compute.delete_server(stranger)
    until(lambda: not project.all_servers())


@pytest.mark.parametrize("kind", ["network", "port", "floating-ip", "server", "volume"])
def test_killed_create_is_finished_by_the_next_run(stack, project, kind):
    kill_during(stack, CREATES[kind], site())
    stack.deploy(site()).succeeded()
    assert project.counts() == SITE_COUNTS


def test_killed_create_is_deleted_whole(stack):
    kill_during(stack, CREATES["server"], site())


@pytest.mark.parametrize("step", REPLACEMENT)
def test_killed_replacement_is_finished_by_the_next_run(stack, project, step):
    stack.deploy(site()).succeeded()
    interfaces = project.interfaces("web")
    kill_during(stack, REPLACEMENT[step], site(key_name=None))
    stack.deploy(site(key_name=None)).succeeded()
    assert project.counts() == SITE_COUNTS and project.interfaces("web") == interfaces
    assert project.servers()["web"]["key_name"] is None and project.volumes()[0]["status"] == "in-use"


@pytest.mark.parametrize("step", ["detach", "boot"])
def test_killed_replacement_is_rolled_back(stack, project, step):
    stack.deploy(site()).succeeded()
    before = project.picture()
    kill_during(stack, REPLACEMENT[step], site(key_name=None))
    stack.call("stack_rollback").succeeded()
    assert project.picture() == before


def test_runs_that_overlap_take_turns(stack, project):
    runs = [stack.start("stack", **stack.inputs(site())) for _ in range(4)]
    assert sorted(run.finish().succeeded().returned["changed"] for run in runs) == [False, False, False, True]
    assert project.counts() == SITE_COUNTS


def test_stack_whose_state_is_elsewhere_is_not_built_twice(stack, project, tmp_path):
    stack.deploy(site(), state_store=str(tmp_path / "laptop")).succeeded()
    assert stack.deploy(site(), state_store=str(tmp_path / "other")).failed("state").writes == []
    stack.delete(state_store=str(tmp_path / "laptop")).succeeded()


def test_progress_shows_while_the_run_lasts(playbook, project):
    slow = server("web", metadata={"lab_boot_seconds": str(project.seconds(10, 2))})
    run = playbook.start("stack", **playbook.inputs(hot(tortoise=slow)))
    until(lambda: "tortoise" in run.printed() or not run.running())
    assert "tortoise" in run.printed() and "ACTIVE" not in [found["status"] for found in project.all_servers()]
    run.finish().succeeded()
