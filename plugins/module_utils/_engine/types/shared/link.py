"""What the types share that join two objects and are none themselves."""

from __future__ import annotations

from typing import Any

from ...cloud.endpoint import Body
from ...model.resource import Resource
from ...model.resource_type import ResourceType


class LinkType(ResourceType):
    service: str | None = "network"
    extension: str | None = "router"

    def identity(self, resource: Resource) -> Body:
        """A link has no id in the cloud. With one made of its ends, two records of the same link know each other."""
        return {"id": resource.record.key}

    def find(self, resource: Resource) -> list[Body]:
        return [self.identity(resource)] if resource.refresh() else []

    def attribute(self, resource: Resource, name: str) -> Any:
        return None
