"""stack_scale with `alarms: true`."""

import re
import threading
import time
from datetime import UTC, datetime

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.operations import policies
from ansible_collections.hearth.openstack.plugins.module_utils._engine.run import revisions

from tests.support.alarms import NOWHERE, alarm_of, ask, gauge, judge, policy, pool, scaling, trusted
from tests.support.cfn import cfn
from tests.support.hot import attr, hot, resource, server
from tests.support.project import until

NET = resource("Neutron::Net")
DRAINED = {"pause": ["batches"]}


@pytest.fixture(autouse=True)
def aodh(project):
    project.need("alarming")


@pytest.fixture
def later(monkeypatch):
    """Moves the clock of cooldowns, and no other."""

    class Clock:
        ahead = 0

        def time(self):
            return time.time() + self.ahead

        def __call__(self, seconds):
            self.ahead += seconds

    clock = Clock()
    for module in (policies, revisions):
        monkeypatch.setattr(module, "time", clock)
    return clock


def tick(stack, **options):
    return stack.call("stack_scale", alarms=True, **options)


def notes(run):
    return " ".join(run.returned["notes"])


def nets(project):
    return len(project.network("networks"))


def test_group_follows_its_alarms_once_in_each_cooldown_and_within_its_limits(stack, project, later):
    stack.deploy(scaling(project, size=2, cooldown=600, member=NET)).succeeded()
    assert alarm_of(project, "high")["state"] == "insufficient data"
    tick(stack).unchanged()

    judge(project, high="alarm", low="ok")
    preview = tick(stack, flags=("--check",)).succeeded()
    assert preview.returned["changed"] and preview.writes == []
    run = tick(stack, plan_digest=preview.returned["plan_digest"]).succeeded()
    assert nets(project) == 3 and "The alarm high calls up: pool goes from 2 to 3." in notes(run)
    assert "The alarm high" in stack.call("stack_info").returned["stacks"][0]["history"][-1]["message"]
    assert "cooldown" in notes(tick(stack).unchanged())
    later(601)
    tick(stack).succeeded()
    later(601)
    assert "stays at 4" in notes(tick(stack).unchanged())

    judge(project, low="alarm")
    tick(stack).unchanged()
    judge(project, high="ok")
    tick(stack).succeeded()
    tick(stack).unchanged()
    assert nets(project) == 3
    stack.deploy(scaling(project, size=2, cooldown=600, member=NET)).unchanged()


def test_cooldown_begins_when_the_scale_has_ended(stack, project, sandbox, later):
    stack.deploy(scaling(project, cooldown=600, member=NET)).succeeded()
    judge(project, high="alarm")
    with sandbox.hooks(after=lambda call: later(1000) if str(call).endswith("POST /v2.0/networks") else None):
        tick(stack).succeeded()
    tick(stack).unchanged()


@pytest.mark.parametrize(
    ("size", "alarm", "held"), [(1, "high", "POST .*/networks"), (3, "low", "DELETE .*/networks/")], ids=["out", "in"]
)
def test_two_jobs_at_once_scale_once_even_with_no_cooldown(stack, project, sandbox, tmp_path, size, alarm, held):
    store = {"state_store": str(tmp_path / "store")}
    stack.deploy(scaling(project, size, member=NET), **store).succeeded()
    judge(project, **{alarm: "alarm"})
    reached, go_on = threading.Event(), threading.Event()

    def hold(call):
        if re.search(held, str(call)):
            reached.set()
            go_on.wait(60)

    with sandbox.hooks(before=hold):
        first = stack.start("stack_scale", alarms=True, **store)
        assert reached.wait(60)
        second = stack.start("stack_scale", alarms=True, **store)
        until(lambda: "Waiting for the lock" in second.printed())
        go_on.set()
        changed = [run.finish().succeeded().returned["changed"] for run in (first, second)]
    assert changed == [True, False] and nets(project) == 2
    stack.delete(**store).succeeded()


def test_jobs_that_start_together_scale_once(stack, project):
    stack.deploy(scaling(project, cooldown=600, member=NET)).succeeded()
    judge(project, high="alarm")
    runs = [stack.start("stack_scale", alarms=True) for _ in range(3)]
    assert sum(run.finish().succeeded().returned["changed"] for run in runs) == 1 and nets(project) == 2


def test_scale_in_waits_for_its_drain_and_ends_whatever_the_alarm_says_then(stack, project):
    stack.deploy(scaling(project, size=3), alarm_receiver=NOWHERE).succeeded()
    judge(project, low="alarm")
    paused = tick(stack, **DRAINED).succeeded().returned["paused"]
    [leaving] = paused["next"]
    assert [each["status"] for each in project.all_servers()] == ["ACTIVE"] * 3

    judge(project, low="ok", high="alarm")
    assert tick(stack, **DRAINED).unchanged().returned["paused"]["token"] == paused["token"]
    run = tick(stack, resume=paused["token"], **DRAINED).succeeded()
    while run.returned["paused"]:
        run = tick(stack, resume=run.returned["paused"]["token"], **DRAINED).succeeded()
    # The second job comes back from its own drain.
    assert tick(stack, resume=paused["token"], **DRAINED).unchanged().returned["paused"] is None
    servers = project.all_servers()
    assert len(servers) == 2 and leaving["id"] not in [each["id"] for each in servers]
    assert {each["metadata"]["metering.server_group"] for each in servers} == {run.returned["stack"]["id"]}


@pytest.mark.sandbox_only
def test_job_hears_that_the_scale_which_it_drained_for_was_undone(stack, project):
    stack.deploy(scaling(project, size=2)).succeeded()
    judge(project, low="alarm")
    token = tick(stack, **DRAINED).succeeded().returned["paused"]["token"]
    stack.call("stack_rollback").succeeded()
    tick(stack, resume=token, **DRAINED).failed("rolled back")
    assert len(project.all_servers()) == 2


@pytest.mark.sandbox_only
@pytest.mark.parametrize("options", [DRAINED, {"finalize": False}], ids=["paused", "unfinalized"])
def test_run_of_another_task_is_left_alone_and_not_handed_out(stack, project, options):
    stack.deploy(scaling(project)).succeeded()
    judge(project, high="alarm")
    stack.deploy(scaling(project, web=server("web")), **options).succeeded()
    run = tick(stack, **options).unchanged()
    assert (run.returned["paused"], run.returned["awaits_finalize"]) == (None, False)
    assert "No alarm was read" in run.printed


@pytest.mark.sandbox_only
def test_failed_update_is_not_given_up_for_an_alarm(stack, project):
    stack.deploy(scaling(project, member=NET)).succeeded()
    stack.deploy(scaling(project, member=NET, bomb=resource("Heat::TestResource", fail=True)), rollback=False).failed()
    tick(stack).unchanged()
    judge(project, high="alarm")
    assert tick(stack).failed("high calls up", "did not finish").writes == []


@pytest.mark.sandbox_only
def test_failed_scale_starts_no_cooldown_and_a_stuck_clean_up_blocks_no_scale(stack, project, later):
    stack.deploy(scaling(project, size=2, cooldown=600, member=NET)).succeeded()
    judge(project, low="alarm")
    stuck = {"call": "neutron DELETE .*/networks/", "status": 403, "times": 99}
    with project.faults(stuck):
        tick(stack).failed("could not be deleted")
    tick(stack).succeeded()
    assert nets(project) == 1

    later(601)
    judge(project, low="ok", high="alarm")
    with project.faults({"call": "neutron POST .*/networks", "status": 403}):
        tick(stack).failed("403")
    tick(stack).succeeded()
    later(601)
    judge(project, low="alarm", high="ok")
    with project.faults(stuck):
        tick(stack).failed("could not be deleted")
        later(601)
        judge(project, low="ok", high="alarm")
        tick(stack).failed("could not be deleted")
    assert nets(project) == 3


@pytest.mark.sandbox_only
def test_each_group_gets_its_largest_size_in_one_run(stack, project):
    ports = pool(2, resource("Neutron::Port", network="private"))
    more = {
        "ports": ports,
        "fewer": policy(-1, "ports"),
        "jump": policy(2),
        "high": gauge(project, "high", "up", "jump"),
    }
    calm = gauge(project, "calm", ok_actions=[trusted("fewer")])
    stack.deploy(scaling(project, member=NET, calm=calm, **more)).succeeded()
    judge(project, high="alarm", low="alarm", calm="ok")
    assert tick(stack).succeeded().returned["revision"] == 2
    assert project.counts() == {"networks": 3, "ports": 1}


@pytest.mark.sandbox_only
def test_group_inside_a_member_waits_while_that_may_leave(stack, project):
    inner = hot(pool=pool(1, NET), up=policy(1), high=gauge(project, "inner", "up"))
    template = scaling(project, size=2, member=resource("inner.yaml"))
    stack.deploy(template, files={"inner.yaml": inner}).succeeded()
    for each in ask(project, "GET", "/v2/alarms").json():
        if not each["description"].startswith("high"):
            ask(project, "PUT", f"/v2/alarms/{each['alarm_id']}/state", "alarm")
    assert "left for the next run" in notes(tick(stack).succeeded()) and nets(project) == 1
    tick(stack).succeeded()
    assert nets(project) == 2


def test_event_scales_once_though_its_alarm_stays_on(stack, project):
    alarm = resource("Aodh::EventAlarm", description="event", alarm_actions=[attr("up", "alarm_url")])
    stack.deploy(hot(pool=pool(1, NET), up=policy(1), it=alarm)).succeeded()
    for size in (2, 3):
        ask(project, "PUT", f"/v2/alarms/{alarm_of(project, 'event')['id']}/state", "alarm")
        tick(stack).succeeded()
        tick(stack).unchanged()
        assert nets(project) == size


def test_alarm_without_repeat_actions_scales_once_each_time_it_goes_on(stack, project):
    stack.deploy(scaling(project, member=NET, high=gauge(project, "high", "up", repeat_actions=False))).succeeded()
    for size in (2, 3):
        judge(project, high="ok")
        judge(project, high="alarm")
        tick(stack).succeeded()
        tick(stack).unchanged()
        assert nets(project) == size


def test_alarm_that_is_off_duty_keeps_its_state_and_scales_nothing(stack, project):
    def deploy(hours_ago=None, **given):
        if hours_ago is not None:
            # Tokyo is nine hours ahead all year.
            start = f"0 {(datetime.now(UTC).hour + 9 - hours_ago) % 24} * * *"
            window = {"name": "busy", "start": start, "duration": 3 * 3600, "timezone": "Asia/Tokyo"}
            given["time_constraints"] = [window]
        stack.deploy(scaling(project, member=NET, high=gauge(project, "high", "up", **given))).succeeded()
        assert alarm_of(project, "high")["state"] == "alarm"

    stack.deploy(scaling(project, member=NET)).succeeded()
    judge(project, high="alarm")
    deploy(hours_ago=4)
    tick(stack).unchanged()
    deploy(hours_ago=1)
    assert tick(stack).succeeded().returned["changed"]
    deploy(enabled=False)
    tick(stack).unchanged()


@pytest.mark.sandbox_only
def test_alarm_that_is_gone_or_cannot_be_read_scales_nothing(stack, project):
    stack.deploy(scaling(project, size=2, member=NET)).succeeded()
    judge(project, low="alarm")
    with project.faults({"call": "aodh GET", "status": 403, "times": 9}):
        assert tick(stack).failed("Aodh answered 403").writes == []
    ask(project, "DELETE", f"/v2/alarms/{alarm_of(project, 'low')['id']}")
    assert "The alarm low is gone" in tick(stack).unchanged().printed


@pytest.mark.sandbox_only
def test_alarm_follows_a_renamed_policy_and_another_policy(stack, project):
    stack.deploy(scaling(project, size=2, member=NET)).succeeded()
    judge(project, high="alarm")
    template = hot(pool=pool(2, NET), grow=policy(1), down=policy(-1), high=gauge(project, "high", "grow"))
    stack.deploy(template, moved={"up": "grow"}).succeeded()
    tick(stack).succeeded()
    assert nets(project) == 3
    template["resources"]["high"] = gauge(project, "high", "down")
    assert stack.deploy(template).succeeded().actions() == {"high": "update"}
    tick(stack).succeeded()
    assert nets(project) == 2


@pytest.mark.sandbox_only
def test_group_of_cloudformation_scales_and_its_servers_carry_its_name(stack, project):
    def typed(type, **properties):
        return {"Type": type, "Properties": properties}

    launch = typed("AWS::AutoScaling::LaunchConfiguration", ImageId="cirros", InstanceType="m1.tiny")
    place = {
        "AvailabilityZones": ["nova"],
        "VPCZoneIdentifier": ["private"],
        "LaunchConfigurationName": {"Ref": "Launch"},
    }
    step = {"AutoScalingGroupName": {"Ref": "Pool"}, "AdjustmentType": "ChangeInCapacity", "ScalingAdjustment": 1}
    query = [{"field": "traits.group", "value": {"Ref": "Pool"}}]
    template = cfn(
        Launch=launch,
        Pool=typed("AWS::AutoScaling::AutoScalingGroup", MinSize=1, MaxSize=2, **place),
        Up=typed("AWS::AutoScaling::ScalingPolicy", **step),
        High=typed("OS::Aodh::EventAlarm", description="high", alarm_actions=[{"Ref": "Up"}], query=query),
    )
    stack.deploy(template, alarm_receiver=NOWHERE).succeeded()
    judge(project, high="alarm")
    tick(stack).succeeded()
    name = alarm_of(project, "high")["event_rule"]["query"][0]["value"]
    assert [each["metadata"]["metering.AutoScalingGroupName"] for each in project.all_servers()] == [name, name]


@pytest.mark.sandbox_only
@pytest.mark.parametrize("given", [{"group": "pool"}, {"count": 0}, {"policy": "up"}, {"remove": ["1"]}])
def test_alarms_choose_alone(stack, given):
    tick(stack, **given).failed("leave group, count, remove and policy out")
