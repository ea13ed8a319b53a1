"""Aodh's alarms as resources, beyond the life that test_types.py gives each type."""

import json

import pytest

from tests.scenarios.test_adopt import Heat
from tests.support.alarms import NOWHERE, alarm_of, alarms, ask, edit, gauge, judge, scaling, trusted
from tests.support.cases.aodh import BY_METRICS, BY_RESOURCES, NIGHTS
from tests.support.hot import attr, hot, param, ref, resource, server
from tests.support.stacks import InProcess

WORD = resource("Heat::RandomString")


@pytest.fixture(autouse=True)
def aodh(project):
    project.need("alarming")
    yield
    for each in alarms(project):
        ask(project, "DELETE", f"/v2/alarms/{each['id']}")


def event(**given):
    return resource("Aodh::EventAlarm", **given)


def by_hand(project, **given):
    return ask(project, "POST", "/v2/alarms", {"name": "theirs", "type": "event", "event_rule": {}} | given).json()


def composite(*rules):
    return resource("Aodh::CompositeAlarm", composite_rule={"operator": "or", "rules": list(rules)})


def test_stack_without_alarms_never_calls_aodh(stack, project):
    stack.deploy(hot(web=server("web"))).succeeded()
    assert "has no alarm" in stack.call("stack_scale", alarms=True).unchanged().printed
    stack.delete().succeeded()
    assert project.calls() and [each for each in project.calls() if each["call"].startswith("aodh")] == []


@pytest.mark.parametrize(
    ("alarm", "words"),
    [
        (resource("Ceilometer::Alarm", meter_name="cpu", threshold=1), "Use OS::Aodh::GnocchiAggregationByResources"),
        (resource("Metering::Alarm"), "Aodh has dropped"),
        (resource("Ceilometer::CombinationAlarm"), "Use OS::Aodh::CompositeAlarm"),
        (event(alarm_queues=["q"]), "alarm_queues is not supported: it needs Zaqar"),
        (event(alarm_actions=["up"]), "alarm_actions must list URLs"),
        (event(ok_actions=["trust+heat://"]), "ok_actions cannot call Heat"),
        (event(time_constraints=[NIGHTS | {"start": "99 * * * *"}]), "[0].start must be a cron expression"),
        (event(time_constraints=[NIGHTS | {"timezone": "Mars/Base"}]), "must be the name of a time zone"),
        (event(time_constraints=[NIGHTS, NIGHTS]), "has a name twice"),
        (event(query=[{"field": "a"}]), "query[0].value is required"),
        (resource("Aodh::GnocchiAggregationByResourcesAlarm", **BY_RESOURCES | {"query": "a=b"}), "a map in JSON"),
        (resource("Aodh::GnocchiAggregationByMetricsAlarm", metrics=["a"], threshold=1), "aggregation_method is req"),
        (composite(BY_METRICS), "two rules or more"),
        (composite(BY_METRICS, {"type": "threshold"}), "composite_rule.rules[1] must have"),
        (composite(BY_METRICS, {"and": [BY_METRICS | {"threshold": "x"}]}), "rules[1].and[0].threshold must be of"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
@pytest.mark.sandbox_only
def test_mistake_is_refused_before_any_write(stack, project, alarm, words):
    run = stack.deploy(hot(net=resource("Neutron::Net"), it=alarm)).failed("main.yaml, line", words)
    assert run.writes == [] and alarms(project) == []


def test_ceilometers_name_is_the_same_type(stack, project):
    made = gauge(project, "high")
    stack.deploy(hot(it=made | {"type": "OS::Ceilometer::GnocchiResourcesAlarm"})).succeeded()
    stack.deploy(hot(it=made)).unchanged()
    assert len(alarms(project)) == 1


def test_receiver_is_stored_undone_and_taken_away(stack, project):
    template = scaling(project, member=WORD, outputs={"url": attr("up", "alarm_url")})
    first = stack.deploy(template).succeeded()
    assert first.outputs == {"url": "https://stack-scale.invalid/app/up"} and "autoscale" in first.printed
    assert alarm_of(project, "high")["alarm_actions"] == []

    run = stack.call("stack", alarm_receiver=f"{NOWHERE}/hooks/").succeeded()
    url = f"{NOWHERE}/hooks/app?hearth_policy=up"
    assert (
        run.actions() == dict.fromkeys(("up", "down", "high", "low"), "update") and run.returned["warnings"][1:] == []
    )
    # Without the template's `trust+`, for which Aodh would send a token.
    assert (run.outputs, alarm_of(project, "high")["alarm_actions"]) == ({"url": url}, [url])
    stack.deploy(template).unchanged()
    assert stack.call("stack_scale", group="pool", count=2).succeeded().outputs == {"url": url}

    bomb = resource("Heat::TestResource", ["high"], fail=True)
    stack.deploy(scaling(project, member=WORD, bomb=bomb), alarm_receiver=NOWHERE).failed("bomb")
    assert alarm_of(project, "high")["alarm_actions"] == [url]
    stack.deploy(template).unchanged()

    stack.deploy(template, alarm_receiver="none").succeeded()
    assert alarm_of(project, "high")["alarm_actions"] == []
    stack.call("stack_rollback", revision="previous").succeeded()
    assert alarm_of(project, "high")["alarm_actions"] == [url]


@pytest.mark.sandbox_only
@pytest.mark.parametrize("url", ["http://me:s3cret@eda/", "https://eda/?token=s3cret", "eda:5000/s3cret", ""])
def test_receiver_holds_no_secret(stack, project, url):
    run = stack.deploy(scaling(project), alarm_receiver=url).failed("alarm_receiver must be")
    assert "s3cret" not in json.dumps(run.returned) and project.calls() == []


def test_other_actions_reach_aodh_as_given_and_secret_ones_are_not_shown(stack, project):
    actions = [param("pager"), f"trust+{NOWHERE}/theirs", "", f"trust+{NOWHERE}/theirs"]
    parameters = {"pager": {"type": "string", "hidden": True, "default": f"{NOWHERE}/s3cret"}}
    template = hot(parameters=parameters, it=event(alarm_actions=actions))
    runs = [stack.deploy(template, flags=("--diff", "-v")).succeeded(), stack.deploy(template).unchanged()]
    [found] = alarms(project)
    assert sorted(found["alarm_actions"]) == [f"{NOWHERE}/s3cret", f"trust+{NOWHERE}/theirs"]
    edit(project, found, alarm_actions=[f"{NOWHERE}/s3cret", f"{NOWHERE}/signal?Signature=s1gned"])
    runs.append(stack.call("stack_info", include=["drift"], flags=("-v",)))
    runs.append(stack.deploy(template, flags=("--diff", "-v")).succeeded())
    assert runs[-1].actions() == {"it": "update"} and len(alarms(project)[0]["alarm_actions"]) == 2
    assert not any(word in run.printed for run in runs for word in ("s3cret", "s1gned"))


def test_update_keeps_the_state_and_a_suspend_disables(stack, project):
    def template(**given):
        return hot(on=event(description="on", **given), off=event(description="off", enabled=False))

    stack.deploy(template()).succeeded()
    ask(project, "PUT", f"/v2/alarms/{alarm_of(project, 'on')['id']}/state", "alarm")
    stack.deploy(template(severity="critical")).succeeded()
    assert alarm_of(project, "on")["state"] == "alarm"

    assert stack.call("stack", state="suspended").succeeded().actions() == {"on": "suspend"}
    assert [each["enabled"] for each in alarms(project)] == [False, False]
    assert stack.deploy(template(severity="critical")).unchanged().returned["drift"] == []
    stack.call("stack", state="resumed").succeeded()
    # What it said before the suspend is stale.
    assert [alarm_of(project, "on")[key] for key in ("enabled", "state")] == [True, "insufficient data"]
    assert not alarm_of(project, "off")["enabled"]
    stack.deploy(template(severity="critical")).unchanged()


def test_aodh_goes_on_judging_an_alarm_after_an_update(stack, project):
    for severity in ("low", "critical"):
        stack.deploy(hot(it=gauge(project, "high", severity=severity))).succeeded()
    judge(project, high="alarm")
    assert [alarm_of(project, "high")[key] for key in ("state", "severity")] == ["alarm", "critical"]


def test_alarm_that_someone_deleted_or_gave_another_type_is_repaired(stack, project):
    template = hot(it=gauge(project, "high", enabled=False))
    stack.deploy(template).succeeded()
    [found] = alarms(project)
    del found["gnocchi_resources_threshold_rule"]
    edit(project, found, type="event", event_rule={})
    assert stack.deploy(template).succeeded().actions() == {"it": "update"}
    assert alarms(project)[0]["gnocchi_resources_threshold_rule"]["granularity"] == 3600
    ask(project, "DELETE", f"/v2/alarms/{found['id']}")
    assert stack.deploy(template).succeeded().actions() == {"it": "create"}
    assert len(alarms(project)) == 1


def test_alarms_of_others_stay(stack, project):
    stack.deploy(hot(it=event(), kept=event(description="kept") | {"deletion_policy": "Retain"})).succeeded()
    namesake = by_hand(project, name=alarm_of(project, "[hearth")["name"], description="namesake")
    external = {"type": "OS::Aodh::EventAlarm", "external_id": namesake["alarm_id"]}
    assert stack.deploy(hot(theirs=external, outputs={"id": ref("theirs")})).outputs == {"id": namesake["alarm_id"]}
    wrong = {"import": {"high": by_hand(project, description="other")["alarm_id"]}}
    stack.deploy(hot(high=gauge(project, "high")), **wrong).failed("is of Aodh's type event")
    stack.delete().succeeded()
    assert sorted(each["description"] for each in alarms(project)) == ["kept", "namesake", "other"]


def test_alarms_are_found_when_the_state_is_lost(stack, project, tmp_path):
    template = hot(one=event(), two=gauge(project, "high"))
    stack.deploy(template, state_store=str(tmp_path / "lost")).succeeded()
    InProcess(project, tmp_path, "other").deploy(hot(it=event(description="other"))).succeeded()
    stack.deploy(template).failed("carry its marker", "OS::Aodh::EventAlarm", "OS::Aodh::GnocchiResourcesAlarm")
    stack.delete(lost_state="delete").succeeded()
    assert [each["description"].split()[0] for each in alarms(project)] == ["other"]


def test_member_without_the_right_is_told_and_leaves_nothing(stack, project):
    with project.faults({"call": "aodh POST", "status": 403}):
        stack.deploy(hot(net=resource("Neutron::Net"), it=event(depends_on=["net"]))).failed("it", "Aodh answered 403")
    assert project.inventory() == {} and alarms(project) == []


def test_policy_for_too_little_data_is_warned_of(stack, project):
    template = scaling(project, member=WORD, high=gauge(project, "high", insufficient_data_actions=[trusted("up")]))
    assert "insufficient_data_actions is never applied" in stack.deploy(template).succeeded().printed
    stack.call("stack_scale", alarms=True).unchanged()


@pytest.mark.lab_only
def test_stack_that_heat_built_goes_on_scaling_here(stack, project):
    project.need("orchestration")
    query = {"list_join": ["", [{"=": {"server_group": param("OS::stack_id")}}]]}
    # Heat sends null for what a template leaves out of a rule, and Aodh refuses that.
    rule = BY_RESOURCES | {"query": query, "comparison_operator": "gt", "granularity": 60, "evaluation_periods": 1}
    usual = resource("Aodh::GnocchiAggregationByResourcesAlarm", **rule, description="cpu")
    template = scaling(project, usual=usual)
    for name in ("high", "low"):
        template["resources"][name]["properties"]["evaluation_periods"] = 1
    template["resources"]["pool"]["properties"]["resource"]["properties"].pop("name")
    (heat := Heat(project, "app")).deploy(template)
    id = heat.show()["id"]
    ids = sorted(each["id"] for each in alarms(project))

    assert "still call Heat's policies" in stack.call("stack_adopt", release=True).succeeded().printed
    assert stack.deploy(template).succeeded().actions() == {"high": "update", "low": "update"}
    assert sorted(each["id"] for each in alarms(project)) == ids and alarm_of(project, "high")["alarm_actions"] == []
    judge(project, high="alarm")
    stack.call("stack_scale", alarms=True).succeeded()
    assert [each["metadata"]["metering.server_group"] for each in project.all_servers()] == [id, id]
    assert id in alarm_of(project, "cpu")["gnocchi_aggregation_by_resources_threshold_rule"]["query"]
