"""What the types share that join two objects and are none themselves."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ...cloud.endpoint import Body
from ...model.facets import HasLinks
from ...model.importer import Importer
from ...model.link_index import Link
from ...model.markers import Marker
from ...model.resource import Resource
from ...model.resource_type import ResourceType
from ...model.schema import Properties


def may_take(resource: Resource, link: Link) -> bool:
    """Whether a link that the cloud has already can become this resource's, as it is."""
    return link in resource.outlook.links.holders


class LinkType(ResourceType, HasLinks, Importer):
    found_by_ends = True
    service: str | None = "network"
    extension: str | None = "router"
    is_link = True
    stands_back_by_deleting = True

    def identity(self, resource: Resource) -> Body:
        """A link has no id in the cloud. With one made of its ends, two records of the same link know each other."""
        return {"id": resource.record.key}

    def find(self, resource: Resource) -> list[Body]:
        return [self.identity(resource)] if resource.refresh() else []

    def attribute(self, resource: Resource, name: str) -> Any:
        return None

    def held_links(self, resource: Resource) -> Iterable[Link]:
        return self.declared_links(replace(resource, declared=resource.record.properties))

    def is_strangers(self, resource: Resource) -> bool:
        """The cloud has the link of this new resource, and not for the stack."""
        return bool(resource.refresh()) and not all(may_take(resource, link) for link in self.declared_links(resource))

    def id_by_ends(self, resource: Resource) -> str | None:
        return self.identity(resource)["id"] if self.look(resource) is not None else None

    def as_found(self, resource: Resource) -> Properties:
        return dict(resource.declared)

    def bearer_of(self, resource: Resource) -> Marker | None:
        """Its body may be that of one of its ends."""
        return None
