"""What all of Aodh's alarms share. Each type adds the table of its rule."""

from __future__ import annotations

from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from ...cloud.catalog import ALARMING
from ...cloud.client import Cloud
from ...cloud.endpoint import Body, Endpoint
from ...model.context import Context
from ...model.facets import CallsPolicies, Suspendable
from ...model.importer import Origin
from ...model.resource import Resource
from ...model.schema import Invalid, Prop, Properties
from ..shared.rest import RestType
from . import actions, time_constraints

_QUEUES = Prop("list", refused="it needs Zaqar. Give a webhook's URL as an action")
_OWN_FIELDS = ("name", "state", "description", "enabled", "repeat_actions", "severity", "time_constraints")
COMMON = {
    "description": Prop(change="update", reset=""),
    "enabled": Prop("boolean", "update", default=True),
    "repeat_actions": Prop("boolean", "update", default=True),
    "severity": Prop(change="update", default="low", choices=("low", "moderate", "critical")),
    "time_constraints": time_constraints.PROP,
    **dict.fromkeys(actions.NAMES, actions.PROP),
    **dict.fromkeys(("alarm_queues", "ok_queues", "insufficient_data_queues"), _QUEUES),
}


def _with_id(body: Body) -> Body:
    return body | {"id": body["alarm_id"]}


class Alarms(Endpoint):
    """Aodh puts no key around a body. A list holds all of the project's alarms, on one page."""

    def search(self, cloud: Cloud, **filters: Any) -> list[Body]:
        # Older releases give an admin those of every project.
        return [_with_id(each) for each in self.service(cloud).get(self.path) if each["project_id"] == cloud.project_id]

    def create(self, cloud: Cloud, fields: Body, version: str | None = None) -> Body:
        return _with_id(self.service(cloud).post(self.path, fields))

    def update(self, cloud: Cloud, id: str | None, fields: Body) -> Body:
        return _with_id(self.service(cloud).put(self.url(id), fields))

    def read_one(self, cloud: Cloud, id: str) -> Body | None:
        return (body := super().read_one(cloud, id)) and _with_id(body)


class Alarm(RestType, Suspendable, CallsPolicies):
    service = "alarm"
    kind = "alarm"
    endpoint = Alarms(ALARMING, "/alarms", "", "", "alarm")
    alarm_type: str

    @cached_property
    def _rule_keys(self) -> list[str]:
        return [prop.api or name for name, prop in self.properties.items() if name not in COMMON]

    def to_rule(self, fields: Body) -> Body:
        """From the properties that are not common, under Aodh's names."""
        return fields

    def from_rule(self, rule: Body) -> Body:
        return rule

    def _flat(self, body: Body) -> Body:
        """With the rule's fields beside the others, as a template has them. Another type's rule counts as none."""
        rule = self.from_rule(body[f"{self.alarm_type}_rule"]) if body["type"] == self.alarm_type else {}
        return {key: body[key] for key in (*_OWN_FIELDS, *actions.NAMES)} | {k: rule.get(k) for k in self._rule_keys}

    def _nested(self, flat: Body) -> Body:
        rule = self.to_rule({key: flat[key] for key in self._rule_keys if flat.get(key) is not None})
        body = {key: flat[key] for key in _OWN_FIELDS if key in flat} | {"type": self.alarm_type}
        return body | {name: actions.as_sent(flat[name]) for name in actions.NAMES} | {f"{self.alarm_type}_rule": rule}

    def prepare(self, properties: Properties, context: Context) -> Properties:
        actions.check(properties)
        time_constraints.check(properties["time_constraints"])
        return properties

    def vet(self, resource: Resource) -> None:
        if actions.names_a_policy(resource.declared["insufficient_data_actions"]):
            resource.context.warn(
                f"{resource.record.address}: a policy in insufficient_data_actions is never applied. "
                f"An alarm with too little data scales nothing."
            )

    def find(self, resource: Resource) -> list[Body]:
        return [body for body in super().find(resource) if body["type"] == self.alarm_type]

    def marked(self, context: Context) -> list[Body]:
        return [body for body in super().marked(context) if body["type"] == self.alarm_type]

    def read(self, resource: Resource) -> Properties:
        observed = super().read(replace(resource, live=self._flat(resource.body)))
        if resource.record.key in resource.context.suspended and not observed["enabled"]:
            observed["enabled"] = resource.applied["enabled"]
        return observed | {name: actions.as_given(resource, name, observed[name]) for name in actions.NAMES}

    def request(self, resource: Resource) -> Body:
        return self._nested(super().request(resource))

    def put(self, resource: Resource, body: Body) -> None:
        """Aodh resets whatever a PUT leaves out, even the state."""
        resource.refresh()
        now = self._flat(resource.body)
        if body.get("enabled") and not now["enabled"]:
            # Aodh has not judged it since it was disabled, and would keep that old verdict until its next round.
            now["state"] = "insufficient data"
        # Without this time, which older releases lack, the evaluator would never pick the alarm again.
        judged = {key: value for key, value in resource.body.items() if key == "evaluate_timestamp" and value}
        super().put(resource, self._nested(now | body) | judged)

    def vet_import(self, resource: Resource, from_stack: bool) -> None:
        if resource.body["type"] != self.alarm_type:
            raise Invalid(f"the alarm {resource.id} is of Aodh's type {resource.body['type']}, not {self.alarm_type}")

    def adopt(self, resource: Resource, origin: Origin) -> None:
        super().adopt(resource, origin)
        if origin.is_heat and any(actions.names_a_policy(resource.declared[name]) for name in actions.NAMES):
            resource.context.warn(
                "Alarms still call Heat's policies. Deploy the stack once to end that, and run the role autoscale."
            )

    def can_suspend(self, resource: Resource) -> bool:
        return bool(resource.body["enabled"])

    def can_resume(self, resource: Resource) -> bool:
        return not resource.body["enabled"]

    def suspend(self, resource: Resource) -> None:
        self.put(resource, {"enabled": False})

    def resume(self, resource: Resource) -> None:
        self.put(resource, {"enabled": True})

    def calls_now(self, resource: Resource) -> list[str]:
        body = resource.body
        name = {"alarm": "alarm_actions", "ok": "ok_actions"}.get(body["state"])
        if not (name and body["enabled"]):
            return []
        urls = [actions.untrusted(url) for url in (body if resource.record.external else resource.applied)[name]]
        return urls if urls and time_constraints.allow(body["time_constraints"], datetime.now(UTC)) else []

    def called_once_at(self, resource: Resource) -> float | None:
        # Aodh never turns an event's alarm off again.
        if resource.body["repeat_actions"] and resource.body["type"] != "event":
            return None
        # The evaluator notes a change of state only in the history.
        newest = {"q.field": "type", "q.value": "state transition", "sort": "timestamp:desc", "limit": 1}
        history = self.endpoint.service(resource.cloud).get(f"{self.endpoint.url(resource.id)}/history", params=newest)
        times = [resource.body["state_timestamp"], *(each["timestamp"] for each in history)]
        return max(datetime.fromisoformat(each).replace(tzinfo=UTC).timestamp() for each in times)
