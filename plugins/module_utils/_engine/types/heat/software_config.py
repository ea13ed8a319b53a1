"""A script or another config, as text or as a map."""

from __future__ import annotations

import json
from typing import Any

from ...model.resource import Resource
from ...model.schema import Prop
from ...values import UNKNOWN
from .config import CONFIG_GROUP, Config

_PORT = {
    "name": Prop(required=True),
    "description": Prop(),
    "type": Prop(default="String", choices=("String", "Number", "CommaDelimitedList", "Json", "Boolean")),
}
_INPUT = Prop("map", fields=_PORT | {"default": Prop("any"), "replace_on_change": Prop("boolean", default=False)})
_OUTPUT = Prop("map", fields=_PORT | {"error_output": Prop("boolean", default=False)})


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
