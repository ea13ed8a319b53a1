"""A type that fails on request, for rehearsing failures."""

from __future__ import annotations

from typing import Any

from ...errors import HearthError
from ...model.context import Context
from ...model.facets import HasHealth
from ...model.resource import Resource
from ...model.resource_type import Effect
from ...model.schema import Prop, Properties
from .state_only import Predictable

_ENGINE_LOAD = {
    **dict.fromkeys(("attr_wait_secs", "constraint_prop_secs"), Prop("number", "nothing")),
    **dict.fromkeys(("client_name", "entity_name"), Prop(change="nothing")),
}


def _spend(resource: Resource, seconds: float) -> None:
    """A negative time is for ever, which is until the run's deadline."""
    if seconds > 0:
        resource.cloud.sleep(seconds)
    elif seconds < 0:
        for _ in resource.waiter.rounds("a wait without end"):
            pass


class TestResource(Predictable, HasHealth):
    name = "OS::Heat::TestResource"
    properties = {
        "value": Prop(change="update", default="test_string"),
        "update_replace_value": Prop(),
        "update_replace": Prop("boolean", "update", default=False),
        "fail": Prop("boolean", "update", default=False),
        "wait_secs": Prop("number", "update", default=0),
        "action_wait_secs": Prop("map", "update", fields=dict.fromkeys(("create", "update", "delete"), Prop("number"))),
        **_ENGINE_LOAD,
    }
    attributes = ("output",)

    def prepare(self, properties: Properties, context: Context) -> Properties:
        for name in _ENGINE_LOAD:
            if properties[name]:
                context.warn(f"{name} of {self.name} has no effect: it only puts load on Heat's own engine.")
        return properties

    def effect(self, resource: Resource) -> Effect:
        if "value" in resource.changed and resource.properties["update_replace"]:
            return Effect("replace", super().effect(resource).forcing | {"value"})
        return super().effect(resource)

    def attribute(self, resource: Resource, name: str) -> Any:
        return resource.declared["value"] if name == "output" else None

    def fault(self, resource: Resource) -> str | None:
        return "it was told to fail" if resource.record.phase == "creating" and resource.applied["fail"] else None

    def _act(self, resource: Resource, action: str) -> None:
        given = resource.properties
        seconds = (given["action_wait_secs"] or {}).get(action)
        # As in Heat, only a new value takes time, but any update can fail.
        if action != "update" or "value" in resource.changed:
            _spend(resource, given["wait_secs"] if seconds is None else seconds)
        if given["fail"] and action != "delete" and not resource.undoing:
            raise HearthError("Test Resource failed, as its property fail asks")

    def finish_create(self, resource: Resource) -> None:
        self._act(resource, "create")

    def update(self, resource: Resource) -> None:
        self._act(resource, "update")

    def delete(self, resource: Resource) -> None:
        self._act(resource, "delete")
