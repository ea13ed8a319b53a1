"""The alarm types, each with the table of its rule."""

from __future__ import annotations

import json
import re
from typing import Any

from ...cloud.endpoint import Body
from ...model.context import Context
from ...model.schema import Checker, Invalid, Prop, Properties, Table
from ...template.custom_constraints import holds
from ...values import is_known, reveal
from .alarm import COMMON, Alarm

_OPERATORS = ("le", "ge", "eq", "lt", "gt", "ne")
_TEXT = Prop(change="update", required=True)
_THRESHOLD = {
    "comparison_operator": Prop(change="update", choices=_OPERATORS, reset="eq"),
    "threshold": Prop("number", "update", required=True, canonical=float),
}
_GNOCCHI = _THRESHOLD | {
    # Heat lets a template leave it out, and Aodh then refuses the alarm.
    "aggregation_method": _TEXT,
    "evaluation_periods": Prop("integer", "update", minimum=1, reset=1),
    "granularity": Prop("integer", "update", minimum=1, reset=60),
}
_ONLY_THE_PROJECT = re.compile(r'\{("or": \[\{)?"=": \{"created_by_project_id": ')


def _unscoped(query: str) -> Any:
    """At each write by a member, Aodh wraps the query in one more filter for the project's own resources."""
    match tree := json.loads(query):
        case {"and": [first, rest]} if _ONLY_THE_PROJECT.match(json.dumps(first)):
            return _unscoped(json.dumps(rest))
    return tree


class GnocchiResourcesAlarm(Alarm):
    name = "OS::Aodh::GnocchiResourcesAlarm"
    alarm_type = "gnocchi_resources_threshold"
    properties = {"metric": _TEXT, "resource_id": _TEXT, "resource_type": _TEXT, **_GNOCCHI, **COMMON}


class GnocchiAggregationByMetricsAlarm(Alarm):
    name = "OS::Aodh::GnocchiAggregationByMetricsAlarm"
    alarm_type = "gnocchi_aggregation_by_metrics_threshold"
    properties = {"metrics": Prop("list", "update", required=True, item=Prop()), **_GNOCCHI, **COMMON}


class GnocchiAggregationByResourcesAlarm(Alarm):
    name = "OS::Aodh::GnocchiAggregationByResourcesAlarm"
    alarm_type = "gnocchi_aggregation_by_resources_threshold"
    properties = {
        "metric": _TEXT,
        "query": Prop(change="update", required=True, canonical=_unscoped),
        "resource_type": _TEXT,
        **_GNOCCHI,
        **COMMON,
    }

    def prepare(self, properties: Properties, context: Context) -> Properties:
        query = reveal(properties["query"])
        if is_known(query) and not (holds("json_string", query) and query.lstrip().startswith("{")):
            raise Invalid('property query must be a map in JSON, such as {"=": {"server_group": "ID"}}', "query")
        return super().prepare(properties, context)

    def from_rule(self, rule: Body) -> Body:
        return rule | {"query": json.dumps(_unscoped(rule["query"]))}


class PrometheusAlarm(Alarm):
    name = "OS::Aodh::PrometheusAlarm"
    alarm_type = "prometheus"
    properties = {"query": _TEXT, **_THRESHOLD, **COMMON}


class EventAlarm(Alarm):
    name = "OS::Aodh::EventAlarm"
    alarm_type = "event"
    _factor = {
        "field": Prop(required=True),
        "type": Prop(default="string", choices=("integer", "float", "string", "boolean", "datetime")),
        "op": Prop(default="eq", choices=_OPERATORS),
        "value": Prop(required=True),
    }
    properties = {
        "event_type": Prop(change="update", default="*", canonical=lambda pattern: pattern or "*"),
        "query": Prop("list", "update", default=[], item=Prop("map", fields=_factor)),
        **COMMON,
    }


class LBMemberHealthAlarm(Alarm):
    name = "OS::Aodh::LBMemberHealthAlarm"
    alarm_type = "loadbalancer_member_health"
    properties = {
        "pool": Prop(change="update", required=True, lookup="pool", api="pool_id"),
        "stack": Prop(change="update", required=True, api="stack_id"),
        "autoscaling_group_id": _TEXT,
        **COMMON,
    }


_COMBINABLE = (GnocchiResourcesAlarm, GnocchiAggregationByMetricsAlarm, GnocchiAggregationByResourcesAlarm)
_TABLES: dict[str, Table] = {
    each.alarm_type: {"type": _TEXT} | {name: prop for name, prop in each.properties.items() if name not in COMMON}
    for each in (*_COMBINABLE, PrometheusAlarm)
}


def _as_stored(rule: Any, path: str, checker: Checker) -> Body:
    """With Aodh's defaults, and numbers as it keeps them."""
    match rule:
        case {"and": [_, *_]} | {"or": [_, *_]} if len(rule) == 1:
            [(operator, parts)] = rule.items()
            return {operator: [_as_stored(part, f"{path}.{operator}[{i}]", checker) for i, part in enumerate(parts)]}
        case {"type": str(type)} if type in _TABLES:
            table = _TABLES[type]
            given = checker.table(table, rule, f"{path}.")
            filled = {name: table[name].reset if value is None else value for name, value in given.items()}
            return filled | ({"threshold": float(filled["threshold"])} if is_known(filled) else {})
    message = f"property {path} must have a list of rules under and or or, or a type of {', '.join(_TABLES)}"
    checker.problems.append(Invalid(message))
    return {}


def _combined(given: Body, checker: Checker | None = None) -> Body:
    checker = checker or Checker(lambda kind, name: name)
    rules = [_as_stored(rule, f"composite_rule.rules[{i}]", checker) for i, rule in enumerate(given["rules"])]
    return {given["operator"]: rules}


class CompositeAlarm(Alarm):
    name = "OS::Aodh::CompositeAlarm"
    alarm_type = "composite"
    _fields = {"operator": Prop(required=True, choices=("or", "and")), "rules": Prop("list", required=True)}
    properties = {"composite_rule": Prop("map", "update", required=True, fields=_fields, canonical=_combined), **COMMON}

    def prepare(self, properties: Properties, context: Context) -> Properties:
        if is_known(given := reveal(properties["composite_rule"])):
            _combined(given, checker := Checker(lambda kind, name: name))
            if checker.problems or len(given["rules"]) < 2:
                few = "property composite_rule.rules must list two rules or more"
                raise Invalid(str(next(iter(checker.problems), few)), "composite_rule")
        return super().prepare(properties, context)

    def to_rule(self, fields: Body) -> Body:
        return _combined(fields["composite_rule"])

    def from_rule(self, rule: Body) -> Body:
        operator = "or" if "or" in rule else "and"
        return {"composite_rule": {"operator": operator, "rules": rule.get(operator, [rule])}}


CLASSES = (*_COMBINABLE, PrometheusAlarm, EventAlarm, LBMemberHealthAlarm, CompositeAlarm)
