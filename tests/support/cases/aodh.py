"""Aodh's alarms. They are disabled, so that the lab's evaluator writes nothing between a test's read and its write."""

from tests.support.alarms import NOWHERE, alarms, edit
from tests.support.hot import own_network, ref, resource
from tests.support.type_cases import Case

GNOCCHI = {"aggregation_method": "mean", "threshold": 80}
QUERY = '{"=": {"server_group": "shop"}}'
NIGHTS = {"name": "nights", "start": "0 23 * * *", "duration": 3600}


def alarm(type, aodh_type, first, second, shows, values, **more) -> Case:
    """`shows` is given the rule. Each second version also changes what all alarms share, and someone spoils that."""

    def objects(project):
        return [each for each in alarms(project) if each["type"] == aodh_type]

    def shown(each):
        windows = [window["name"] for window in each["time_constraints"]]
        return shows(each[f"{aodh_type}_rule"]), each["severity"], each["ok_actions"], windows

    first = first | {"enabled": False, "ok_actions": [f"{NOWHERE}/ok?"]}
    second = second | {"severity": "critical", "ok_actions": [], "time_constraints": [NIGHTS], "description": "new"}
    return Case(
        *(f"Aodh::{type}", first, second, "update", "aodh POST /v2/alarms$", objects, shown),
        ((values[0], "low", [f"{NOWHERE}/ok"], []), (values[1], "critical", [], ["nights"])),
        lambda project, found: edit(project, found, severity="moderate", ok_actions=[NOWHERE], time_constraints=[]),
        needs="alarming",
        **more,
    )


def fields(*names):
    return lambda rule: tuple(rule[name] for name in names)


BY_METRICS = GNOCCHI | {"type": "gnocchi_aggregation_by_metrics_threshold", "metrics": ["a"]}
BY_RESOURCES = GNOCCHI | {"metric": "cpu", "resource_type": "instance", "query": QUERY}
NESTED = {"and": [BY_RESOURCES | {"type": "gnocchi_aggregation_by_resources_threshold"}, BY_METRICS]}
POOL = own_network() | {
    "balancer": resource("Octavia::LoadBalancer", vip_subnet=ref("subnet")),
    "pool": resource("Octavia::Pool", loadbalancer=ref("balancer"), protocol="HTTP", lb_algorithm="ROUND_ROBIN"),
}
CASES = [
    alarm(
        *("GnocchiResourcesAlarm", "gnocchi_resources_threshold"),
        GNOCCHI | {"metric": "cpu", "resource_id": "a", "resource_type": "instance", "granularity": 300},
        {"threshold": 0.5, "granularity": None, "comparison_operator": "gt"},
        *(fields("threshold", "granularity", "comparison_operator"), ((80, 300, "eq"), (0.5, 60, "gt"))),
    ),
    alarm(
        *("GnocchiAggregationByMetricsAlarm", "gnocchi_aggregation_by_metrics_threshold"),
        *(GNOCCHI | {"metrics": ["a"]}, {"metrics": ["a", "b"], "evaluation_periods": 3}),
        *(fields("metrics", "evaluation_periods"), ((["a"], 1), (["a", "b"], 3))),
    ),
    alarm(
        *("GnocchiAggregationByResourcesAlarm", "gnocchi_aggregation_by_resources_threshold"),
        *(BY_RESOURCES, {"query": '{"=":{"server_group":"mill"}}'}),
        # However often it is written, Aodh's filter for the project is there once.
        *(lambda rule: ("mill" in rule["query"], rule["query"].count('"or"')), ((False, 1), (True, 1))),
    ),
    alarm(
        *("PrometheusAlarm", "prometheus", {"query": "up", "threshold": 1}, {"query": "up{a='b'}"}),
        *(fields("query"), (("up",), ("up{a='b'}",))),
    ),
    alarm(
        *("EventAlarm", "event", {}, {"event_type": "compute.*", "query": [{"field": "traits.a", "value": 1}]}),
        fields("event_type", "query"),
        (("*", []), ("compute.*", [{"field": "traits.a", "op": "eq", "type": "string", "value": "1"}])),
    ),
    alarm(
        *("LBMemberHealthAlarm", "loadbalancer_member_health"),
        *({"pool": ref("pool"), "stack": "shop", "autoscaling_group_id": "a"}, {"autoscaling_group_id": "b"}),
        *(fields("stack_id", "autoscaling_group_id"), (("shop", "a"), ("shop", "b"))),
        around=POOL,
    ),
    alarm(
        *("CompositeAlarm", "composite", {"composite_rule": {"operator": "or", "rules": [BY_METRICS, NESTED]}}),
        {"composite_rule": {"operator": "and", "rules": [BY_METRICS | {"threshold": "5"}, NESTED]}},
        *(lambda rule: {key: rules[0]["threshold"] for key, rules in rule.items()}, ({"or": 80}, {"and": 5})),
    ),
]
