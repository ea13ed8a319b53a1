"""A map as cloud-init's YAML."""

from __future__ import annotations

from typing import Any

from ...model.resource import Resource
from ...model.schema import Prop
from ...template.loader import dump_yaml
from .config import Config


class CloudConfig(Config):
    name = "OS::Heat::CloudConfig"
    properties = {"cloud_config": Prop("map")}

    def sources(self, resource: Resource) -> Any:
        return resource.declared.get("cloud_config")

    def render(self, sources: Any) -> Any:
        # Whether a lone null gets a document end marker depends on the build of PyYAML.
        return "#cloud-config\n" + ("null\n" if sources is None else dump_yaml(sources))
