"""What the two types of copy in a stack's snapshot share."""

from __future__ import annotations

from ...cloud.endpoint import Body
from ...model.facets import HasHealth, HasMarker
from ...model.markers import marker_of
from ...model.resource import Resource
from ...model.resource_type import ResourceType


def is_original(body: Body) -> bool:
    """The image of a restored server inherits the marker, but not the name, which ends in the same key."""
    marker = marker_of(body)
    return marker is not None and (body.get("name") or "").endswith(marker.key)


class CopyType(ResourceType, HasMarker, HasHealth):
    internal = True
    holds_data = True
    can_double = True
    probed = False

    def description(self, resource: Resource) -> str:
        return resource.marker.description(f"Part of a snapshot of the stack {resource.context.stack_name}")

    def among(self, resource: Resource, bodies: list[Body]) -> list[Body]:
        return [body for body in bodies if is_original(body) and marker_of(body) == resource.marker]
