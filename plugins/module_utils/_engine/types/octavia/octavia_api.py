"""Octavia's collections, and what hangs below what."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ...cloud.call_errors import NotFound
from ...cloud.catalog import LOAD_BALANCER
from ...cloud.client import Cloud
from ...cloud.endpoint import Body, Endpoint
from ...cloud.kinds import KINDS, octavia
from ...model.markers import Marker

_TAG_PREFIX = "hearth:"


def marker_tag(marker: Marker) -> str:
    return f"{_TAG_PREFIX}{marker}"


@dataclass(frozen=True, eq=False)
class Objects(Endpoint):
    described: bool = True
    """Members, monitors and rules have no description, so their marker travels as a tag."""

    def usual(self, body: Body) -> Body:
        """The body with its marker in `description`, where the rest of the engine looks for it."""
        if self.described:
            return body
        tags = body.get("tags") or []
        marks = [tag.removeprefix(_TAG_PREFIX).rpartition(":") for tag in tags if tag.startswith(_TAG_PREFIX)]
        return body | {
            "tags": [tag for tag in tags if not tag.startswith(_TAG_PREFIX)],
            "description": Marker(marks[0][0], marks[0][2]).description(None) if marks else "",
        }

    def search(self, cloud: Cloud, **filters: Any) -> list[Body]:
        return [self.usual(body) for body in super().search(cloud, **filters) if _exists(body)]

    def read_many(self, cloud: Cloud, ids: Iterable[str]) -> dict[str, Body]:
        """Not every release of Octavia filters by several ids."""
        wanted = set(ids)
        return {body["id"]: body for body in self.search(cloud, project_id=cloud.project_id) if body["id"] in wanted}

    def read_one(self, cloud: Cloud, id: str) -> Body | None:
        body = super().read_one(cloud, id)
        return self.usual(body) if body and _exists(body) else None


@dataclass(frozen=True, eq=False)
class Nested(Objects):
    """Its path holds a parent's id, and answers 404 once the parent is gone."""

    def search(self, cloud: Cloud, **filters: Any) -> list[Body]:
        try:
            return super().search(cloud, **filters)
        except NotFound:
            return []

    def read_many(self, cloud: Cloud, ids: Iterable[str]) -> dict[str, Body]:
        return Endpoint.read_many(self, cloud, ids)


def _exists(body: Body) -> bool:
    return body.get("provisioning_status") != "DELETED"


LOAD_BALANCERS = Objects.like(KINDS["loadbalancer"])
LISTENERS = Objects.like(KINDS["listener"])
POOLS = Objects.like(KINDS["pool"])
MONITORS = Objects.like(octavia("health monitor", "healthmonitor"), described=False)
POLICIES = Objects.like(KINDS["l7policy"])


def members_of(pool: str) -> Nested:
    return Nested(LOAD_BALANCER, f"{POOLS.url(pool)}/members", "member", "members", described=False)


def rules_of(policy: str) -> Nested:
    return Nested(LOAD_BALANCER, f"{POLICIES.url(policy)}/rules", "rule", "rules", described=False)


def descendants(cloud: Cloud, source: Objects, id: str) -> Iterator[tuple[Objects, str]]:
    """The endpoint and id of everything that Octavia deletes along with the object, as it is now."""
    body = source.read_one(cloud, id) if source in (LOAD_BALANCERS, LISTENERS, POOLS, POLICIES) else None
    if body is None:
        return
    below = {LOAD_BALANCERS: (LISTENERS, POOLS), LISTENERS: (POLICIES,)}
    for below_it in below.get(source, ()):
        for child in body.get(below_it.plural) or ():
            yield below_it, child["id"]
            yield from descendants(cloud, below_it, child["id"])
    yield from ((members_of(id), member["id"]) for member in body.get("members") or ())
    yield from ((rules_of(id), rule["id"]) for rule in body.get("rules") or ())
    if body.get("healthmonitor_id"):
        yield MONITORS, body["healthmonitor_id"]
