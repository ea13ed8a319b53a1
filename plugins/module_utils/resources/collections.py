"""The kinds of cloud object, and how many of one kind are read in one call."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol
from urllib.parse import quote

from ..cloud.errors import NotFound
from ..cloud.gate import Location, location
from .markers import STACK_KEY

if TYPE_CHECKING:
    from ..cloud.client import Cloud, Service

Body = dict[str, Any]

# Front ends refuse request lines of more than 8 KB.
_IDS_PER_CALL = 150


class Source(Protocol):
    def read_many(self, cloud: Cloud, ids: Iterable[str]) -> dict[str, Body]: ...

    def read_one(self, cloud: Cloud, id: str) -> Body | None: ...


def _pages(ids: Iterable[str]) -> Iterator[list[str]]:
    ordered = sorted(ids)
    for start in range(0, len(ordered), _IDS_PER_CALL):
        yield ordered[start : start + _IDS_PER_CALL]


@dataclass(frozen=True)
class Collection:
    """A REST collection that filters by repeated `id`, as Neutron's and Octavia's do."""

    service: str
    """An attribute of `Cloud`."""
    path: str
    singular: str
    plural: str

    def api(self, cloud: Cloud) -> Service:
        service: Service = getattr(cloud, self.service)
        return service

    def url(self, id: str | None) -> str:
        return f"{self.path}/{quote(str(id), safe='')}"

    def location(self, id: str | None, *link: str) -> Location:
        return location(self.service, self.url(id), *link)

    def search(self, cloud: Cloud, **filters: Any) -> list[Body]:
        return self.api(cloud).list(self.path, self.plural, params=filters)

    def read_many(self, cloud: Cloud, ids: Iterable[str]) -> dict[str, Body]:
        return {body["id"]: body for page in _pages(ids) for body in self.search(cloud, id=page)}

    def read_one(self, cloud: Cloud, id: str) -> Body | None:
        reply = self.api(cloud).find(self.url(id))
        return reply[self.singular] if reply else None


@dataclass(frozen=True)
class Detailed(Collection):
    """Nova and Cinder cannot list by ids: they list what matches a fixed filter."""

    filters: tuple[tuple[str, str], ...] = ()
    listing: str = "/detail"

    def search(self, cloud: Cloud, **filters: Any) -> list[Body]:
        return self.api(cloud).list(self.path + self.listing, self.plural, params=dict(self.filters) | filters)

    def read_many(self, cloud: Cloud, ids: Iterable[str]) -> dict[str, Body]:
        wanted = set(ids)
        return {body["id"]: body for body in self.search(cloud) if body["id"] in wanted}


@dataclass(frozen=True)
class Related:
    """All the objects that point at an id, as one body: `{"items": [...]}`."""

    collection: Collection
    field: str

    def read_many(self, cloud: Cloud, ids: Iterable[str]) -> dict[str, Body]:
        found: dict[str, Body] = {id: {"items": []} for id in ids}
        for page in _pages(found):
            for body in self.collection.search(cloud, **{self.field: page}):
                if body[self.field] in found:
                    found[body[self.field]]["items"].append(body)
        return found

    def read_one(self, cloud: Cloud, id: str) -> Body:
        return self.read_many(cloud, [id])[id]


@dataclass(frozen=True)
class RelatedIfAny(Related):
    """Of a kind that comes from an optional plugin. Without the plugin its path answers 404, and there are none."""

    def read_many(self, cloud: Cloud, ids: Iterable[str]) -> dict[str, Body]:
        wanted = list(ids)
        try:
            return super().read_many(cloud, wanted)
        except NotFound:
            return {id: {"items": []} for id in wanted}


def neutron(singular: str, plural: str = "", path: str = "") -> Collection:
    plural = plural or f"{singular}s"
    return Collection("network", path or f"/{plural.replace('_', '-')}", singular, plural)


def volumes(label: str) -> Detailed:
    return Detailed("volume", "/volumes", "volume", "volumes", (("metadata", json.dumps({STACK_KEY: label})),))


NETWORKS = neutron("network")
SUBNETS = neutron("subnet")
PORTS = neutron("port")
ROUTERS = neutron("router")
SECURITY_GROUPS = neutron("security_group")
SECURITY_GROUP_RULES = neutron("security_group_rule")
FLOATING_IPS = neutron("floatingip")
FLOATING_IPS_OF_PORT = RelatedIfAny(FLOATING_IPS, "port_id")
PORTS_OF_DEVICE = Related(PORTS, "device_id")
