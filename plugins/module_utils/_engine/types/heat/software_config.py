"""A script or another config, as text or as a map."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from ...model.context import Context
from ...model.importer import Origin
from ...model.resource import Resource
from ...model.schema import Invalid, Prop, Properties
from ...values import UNKNOWN, is_known, reveal
from .config import CONFIG_GROUP, Config

_PORT = {
    "name": Prop(required=True),
    "description": Prop(),
    "type": Prop(default="String", choices=("String", "Number", "CommaDelimitedList", "Json", "Boolean")),
}
_INPUT = Prop("map", fields=_PORT | {"default": Prop("any"), "replace_on_change": Prop("boolean", default=False)})
_OUTPUT = Prop("map", fields=_PORT | {"error_output": Prop("boolean", default=False)})
_PART = {
    "actions": Prop("list", default=["CREATE", "UPDATE"], item=Prop()),
    "config": Prop(),
    "tool": Prop(required=True),
}


class SoftwareConfig(Config):
    name = "OS::Heat::SoftwareConfig"
    properties = {
        "config": Prop(),
        "group": CONFIG_GROUP,
        "options": Prop("map"),
        "inputs": Prop("list", item=_INPUT),
        "outputs": Prop("list", item=_OUTPUT),
    }


class StructuredConfig(Config):
    name = "OS::Heat::StructuredConfig"
    properties = SoftwareConfig.properties | {"config": Prop("map")}

    def render(self, sources: Any) -> Any:
        return json.dumps(sources, sort_keys=True)

    def predict(self, resource: Resource, name: str | None) -> Any:
        return self.sources(resource) if name == "config" else UNKNOWN

    def attribute(self, resource: Resource, name: str) -> Any:
        return self.sources(resource) if name == "config" else super().attribute(resource, name)


class SoftwareComponent(StructuredConfig):
    name = "OS::Heat::SoftwareComponent"
    properties = {
        "configs": Prop("list", required=True, item=Prop("map", fields=_PART)),
        **{name: SoftwareConfig.properties[name] for name in ("options", "inputs", "outputs")},
    }
    attributes = ("configs",)

    def prepare(self, properties: Properties, context: Context) -> Properties:
        parts = reveal(properties["configs"])
        if parts == []:
            raise Invalid("configs must not be empty", "configs")
        known = (part["actions"] for part in parts if isinstance(part, dict)) if isinstance(parts, list) else ()
        lists = [set(actions) for actions in known if is_known(actions)]
        if not all(lists):
            raise Invalid("each of its configs needs at least one action", "configs")
        if sum(map(len, lists)) > len(set().union(*lists)):
            raise Invalid("two of its configs are for the same action", "configs")
        return properties

    def sources(self, resource: Resource) -> Any:
        return resource.declared.get("configs")

    def predict(self, resource: Resource, name: str | None) -> Any:
        return self.sources(resource) if name == "configs" else UNKNOWN

    def attribute(self, resource: Resource, name: str) -> Any:
        return self.sources(resource) if name == "configs" else {**resource.declared, "id": resource.id}

    def witnesses(self, resource: Resource, origin: Origin) -> Iterable[tuple[str, Any, Any]]:
        return [(resource.record.address, self.sources(resource), origin.attribute("configs"))]
