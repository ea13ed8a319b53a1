"""Aodh's API. Nothing judges an alarm or calls its actions: a test sets its state."""

import json
from urllib.parse import urlsplit

from ..cloud import Cloud, Kind, Row, new_id, shown
from ..web import Refusal, Reply, Request, Service

ALARMS = Kind("project_id")
STATES = ("ok", "alarm", "insufficient data")
ACTIONS = ("ok_actions", "alarm_actions", "insufficient_data_actions")
SCHEMES = ("http", "https", "log", "test", "zaqar", "trust+http", "trust+https", "trust+heat", "trust+zaqar")
DEFAULTS: Row = {"enabled": True, "repeat_actions": False, "severity": "low", "state": "insufficient data"}
IGNORED = ("alarm_id", "project_id", "user_id", "timestamp", "state_timestamp", "state_reason", "evaluate_timestamp")
_THRESHOLD: Row = {"threshold": None, "comparison_operator": "eq"}
_GNOCCHI: Row = _THRESHOLD | {"aggregation_method": None, "evaluation_periods": 1, "granularity": 60}
BY_RESOURCES = "gnocchi_aggregation_by_resources_threshold"
RULES: dict[str, Row] = {
    "gnocchi_resources_threshold": _GNOCCHI | dict.fromkeys(("metric", "resource_id", "resource_type")),
    "gnocchi_aggregation_by_metrics_threshold": _GNOCCHI | {"metrics": None},
    BY_RESOURCES: _GNOCCHI | dict.fromkeys(("metric", "query", "resource_type")),
    "prometheus": _THRESHOLD | {"query": None},
    "event": {"event_type": "*", "query": []},
    "loadbalancer_member_health": dict.fromkeys(("pool_id", "stack_id", "autoscaling_group_id")),
}
"""Each field's default, or None if it must be given."""


def _error(refusal: Refusal) -> Reply:
    fault = {"faultcode": "Client", "faultstring": refusal.message, "debuginfo": None}
    return Reply(refusal.status, {"error_message": fault})


aodh = Service("aodh", "alarming", _error, prefix="/v2")


def _require(given: Row, *names: str) -> None:
    if missing := [name for name in names if given.get(name) is None]:
        raise Refusal(400, f"Invalid input for field/attribute {missing[0]}. Value: 'None'. Mandatory field missing.")


def _allow(given: Row, *names: str) -> None:
    if unknown := given.keys() - set(names):
        raise Refusal(400, f"Unknown attribute for argument data: {', '.join(sorted(unknown))}")


def _rule(type: str, given: Row) -> Row:
    if type == "composite":
        if len(given) == 1:
            return {operator: [_rule(type, each) for each in parts] for operator, parts in given.items()}
        return _rule(given["type"], {key: given[key] for key in given if key != "type"}) | {"type": given["type"]}
    _allow(given, *RULES[type])
    _require(rule := RULES[type] | given, *RULES[type])
    if type == "event":
        return rule | {"event_type": rule["event_type"] or "*", "query": [{"op": "eq"} | q for q in rule["query"]]}
    return rule | ({"threshold": float(rule["threshold"])} if "threshold" in rule else {})


def _scoped(query: str, project: str) -> str:
    metered = {"and": [{"=": {"created_by_project_id": "f" * 32}}, {"=": {"project_id": project}}]}
    return json.dumps({"and": [{"or": [{"=": {"created_by_project_id": project}}, metered]}, json.loads(query)]})


def _actions(urls: list[str]) -> list[str]:
    if wrong := [url for url in urls if urlsplit(url).scheme not in SCHEMES]:
        raise Refusal(400, f"Unsupported action {wrong[0]}")
    return [urlsplit(url).geturl() for url in dict.fromkeys(urls)]


def _window(given: Row) -> Row:
    description = f"Time constraint at {given['start']} lasting for {given['duration']} seconds"
    return {"timezone": ""} | given | {"description": given.get("description") or description}


def _definition(request: Request) -> Row:
    """A PUT keeps nothing of what was there."""
    given = {key: value for key, value in request.json.items() if key not in IGNORED}
    rules = (f"{each}_rule" for each in (*RULES, "composite"))
    _allow(given, "name", "type", "description", "time_constraints", *DEFAULTS, *ACTIONS, *rules)
    _require(given, "name", "type")
    type = given["type"]
    if f"{type}_rule" not in given:
        raise Refusal(400, f"{type}_rule must be set for {type} type alarm")
    rule = _rule(type, given[f"{type}_rule"])
    if type == BY_RESOURCES and not request.caller.admin:
        rule["query"] = _scoped(rule["query"], request.caller.project_id)
    usual = f"Alarm when {rule['event_type']} event occurred." if type == "event" else f"{type} alarm rule"
    return {
        **DEFAULTS,
        **given,
        **{name: _actions(given.get(name, [])) for name in ACTIONS},
        "description": given.get("description") or usual,
        "time_constraints": list(map(_window, given.get("time_constraints", []))),
        "timestamp": request.cloud.fine_stamp(),
        "evaluate_timestamp": request.json.get("evaluate_timestamp"),
        f"{type}_rule": rule,
    }


def _view(row: Row) -> Row:
    kept = (key for key in shown(row) if key != "id" and (not key.endswith("_rule") or key == f"{row['type']}_rule"))
    return {key: row[key] for key in kept} | {"alarm_id": row["id"]}


def _alarm(request: Request, id: str) -> Row:
    row = request.cloud[ALARMS].get(id)
    if not row or not request.caller.owns(row):
        raise Refusal(404, f"Alarm {id} not found")
    return row


def judge(cloud: Cloud, row: Row, state: str) -> None:
    """As the evaluator does, which leaves `state_timestamp` alone, and misses an alarm with no `evaluate_timestamp`."""
    if row["evaluate_timestamp"]:
        _enter(cloud, row, state)


def _enter(cloud: Cloud, row: Row, state: str) -> None:
    row["state"] = state
    row["_history"].append({"type": "state transition", "timestamp": cloud.fine_stamp()})


@aodh.route("GET", "/alarms")
def list_alarms(request: Request) -> Reply:
    return Reply(200, [_view(row) for row in request.cloud[ALARMS].find("project_id", request.caller.project_id)])


@aodh.route("POST", "/alarms")
def create(request: Request) -> Reply:
    caller, now = request.caller, request.cloud.fine_stamp()
    own = {"id": new_id(), "project_id": caller.project_id, "user_id": caller.user_id, "state_timestamp": now}
    row = _definition(request) | own | {"evaluate_timestamp": now, "_history": [{"type": "creation", "timestamp": now}]}
    return Reply(201, _view(request.cloud[ALARMS].add(row)))


@aodh.route("GET PUT DELETE", "/alarms/{}")
def one(request: Request, id: str) -> Reply:
    row = _alarm(request, id)
    if request.method == "DELETE":
        request.cloud[ALARMS].remove(row)
        return Reply(204)
    if request.method == "PUT":
        new = _definition(request)
        row |= new | ({"state_timestamp": new["timestamp"]} if new["state"] != row["state"] else {})
    return Reply(200, _view(row))


@aodh.route("PUT", "/alarms/{}/state")
def set_state(request: Request, id: str) -> Reply:
    row = _alarm(request, id)
    if request.json not in STATES:
        raise Refusal(400, "state invalid")
    _enter(request.cloud, row, request.json)
    row["state_timestamp"] = request.cloud.fine_stamp()
    return Reply(200, request.json)


@aodh.route("GET", "/alarms/{}/history")
def history(request: Request, id: str) -> Reply:
    """The newest first. It can be filtered only by type."""
    entries = [each for each in _alarm(request, id)["_history"] if request.param("q.value") in ("", each["type"])]
    return Reply(200, entries[::-1][: int(request.param("limit", "1000"))])
