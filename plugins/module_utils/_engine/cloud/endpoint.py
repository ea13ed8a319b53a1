"""Where the objects of one kind are, and how many of them are read in one call."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol, Self, cast
from urllib.parse import quote

from .call_errors import NotFound
from .catalog import NETWORK, Api
from .client import Cloud
from .gate import Location, location
from .service import Service

Body = dict[str, Any]

# Front ends refuse request lines of more than 8 KB.
_IDS_PER_CALL = 150


class Source(Protocol):
    """What reads objects by id. It is hashable, and equal sources share their reads."""

    def read_many(self, cloud: Cloud, ids: Iterable[str], /) -> Mapping[str, Body]:
        """One list, by id. It may leave some out."""

    def read_one(self, cloud: Cloud, id: str, /) -> Body | None:
        """None on 404."""


def _pages(ids: Iterable[str]) -> Iterator[list[str]]:
    ordered = sorted(ids)
    for start in range(0, len(ordered), _IDS_PER_CALL):
        yield ordered[start : start + _IDS_PER_CALL]


@dataclass(frozen=True)
class Endpoint:
    api: Api
    path: str
    singular: str
    """The key around one object; Glance has none."""
    plural: str
    title: str = ""
    """For messages."""
    listing: str = ""
    """What a list of whole objects adds to the path."""
    filters: tuple[tuple[str, str], ...] = ()
    name: str = "name"
    by_name: Literal["filter", "regex", "whole", "path"] = "filter"
    """How a name is found: by an exact filter, by Nova's pattern, in the whole (short) list, or as the id."""
    owner: str = "project_id"
    extension: str = ""
    """The Neutron extension that brings it."""

    def __hash__(self) -> int:
        return hash(self.path)

    @classmethod
    def like(cls, other: Endpoint, **changes: Any) -> Self:
        return cls(**vars(other) | changes)

    def service(self, cloud: Cloud) -> Service:
        return cloud.service(self.api)

    def url(self, id: str | None) -> str:
        return f"{self.path}/{quote(str(id), safe='')}"

    def location(self, id: str | None, *link: str) -> Location:
        return location(self.api.types[0], self.url(id), *link)

    def search(self, cloud: Cloud, **filters: Any) -> list[Body]:
        return self.service(cloud).list(self.path + self.listing, self.plural, params=dict(self.filters) | filters)

    def create(self, cloud: Cloud, fields: Body, version: str | None = None) -> Body:
        return cast(Body, self.service(cloud).post(self.path, {self.singular: fields}, version=version)[self.singular])

    def update(self, cloud: Cloud, id: str | None, fields: Body) -> Body:
        return cast(Body, self.service(cloud).put(self.url(id), {self.singular: fields})[self.singular])

    def read_many(self, cloud: Cloud, ids: Iterable[str]) -> dict[str, Body]:
        """Only Neutron lists by ids."""
        if self.api is NETWORK:
            return {body["id"]: body for page in _pages(ids) for body in self.search(cloud, id=page)}
        wanted = set(ids)
        return {body["id"]: body for body in self.search(cloud) if body["id"] in wanted}

    def read_one(self, cloud: Cloud, id: str) -> Body | None:
        reply = self.service(cloud).find(self.url(id))
        return reply[self.singular] if reply and self.singular else reply


@dataclass(frozen=True, eq=False)
class Keyed(Endpoint):
    """Its objects have their id under another name, or as a number."""

    key: str = "id"

    def with_id(self, body: Body) -> Body:
        return body | {"id": str(body[self.key])}

    def search(self, cloud: Cloud, **filters: Any) -> list[Body]:
        return [self.with_id(body) for body in super().search(cloud, **filters)]

    def create(self, cloud: Cloud, fields: Body, version: str | None = None) -> Body:
        return self.with_id(super().create(cloud, fields, version))

    def update(self, cloud: Cloud, id: str | None, fields: Body) -> Body:
        return self.with_id(super().update(cloud, id, fields))

    def read_one(self, cloud: Cloud, id: str) -> Body | None:
        return (body := super().read_one(cloud, id)) and self.with_id(body)


@dataclass(frozen=True)
class Related:
    """All the objects that point at an id, as one body: `{"items": [...]}`."""

    endpoint: Endpoint
    field: str

    def read_many(self, cloud: Cloud, ids: Iterable[str]) -> dict[str, Body]:
        found: dict[str, Body] = {id: {"items": []} for id in ids}
        for page in _pages(found):
            for body in self.endpoint.search(cloud, **{self.field: page}):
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
