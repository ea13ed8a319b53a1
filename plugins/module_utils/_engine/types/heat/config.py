"""What the types that put together a server's user data share. Each keeps its final text in `data["config"]`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ...model.importer import Importer, Origin
from ...model.resource import Resource
from ...model.schema import Prop
from ...values import UNKNOWN, conceal, has_secret, is_known, reveal
from .state_only import StateOnly

CONFIG_GROUP = Prop(default="Heat::Ungrouped")


class Config(StateOnly, Importer):
    """Any change makes a new one with a new id, as in Heat: that is how a server that names it learns of it."""

    kind = "config"
    attributes: tuple[str, ...] = ("config",)

    def sources(self, resource: Resource) -> Any:
        """What the text is made from, with its secrets wrapped."""
        return resource.declared.get("config")

    def render(self, sources: Any) -> Any:
        return sources

    def text(self, resource: Resource) -> Any:
        sources = self.sources(resource)
        if not is_known(sources):
            return UNKNOWN
        text = self.render(reveal(sources))
        return conceal(text) if has_secret(sources) else text

    def reserve(self, resource: Resource) -> None:
        resource.data["config"] = self.text(resource)

    def predict(self, resource: Resource, name: str | None) -> Any:
        return self.text(resource) if name == "config" else UNKNOWN

    def attribute(self, resource: Resource, name: str) -> Any:
        if name == "show":
            return {**resource.declared, "id": resource.id, "config": self.attribute(resource, "config")}
        return resource.data["config"] if "config" in resource.data else self.text(resource)

    def witnesses(self, resource: Resource, origin: Origin) -> Iterable[tuple[str, Any, Any]]:
        return [(resource.record.address, resource.data["config"], origin.attribute("config"))]
