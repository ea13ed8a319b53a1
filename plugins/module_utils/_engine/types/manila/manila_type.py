"""What Manila's types share."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from ...cloud.call_errors import CloudError
from ...cloud.catalog import SHARE
from ...cloud.client import Cloud
from ...cloud.endpoint import Body, Endpoint
from ...cloud.lost_replies import ensure
from ...model.context import Context
from ...model.facets import HasOrder
from ...model.markers import marker_of
from ...model.resource import Resource
from ...model.schema import Prop, Properties
from ...threads import side_by_side
from ..shared.rest import RestType

SHARES = Endpoint(SHARE, "/shares", "share", "shares", "share", "/detail")
DESCRIPTION = Prop(change="update", default="", maximum=255)
TEXT = Prop(change="update", maximum=255, reset=None)


@dataclass(frozen=True)
class Below:
    """The list that belongs to one object, as `{"items": [...]}`. It keeps only `fields`, and so no key or password."""

    path: str
    """With `{}` for the object's id."""
    key: str
    fields: tuple[str, ...]
    version: str | None = None

    def read_many(self, cloud: Cloud, ids: Iterable[str]) -> dict[str, Body]:
        wanted = list(ids)
        return dict(zip(wanted, side_by_side(partial(self.read_one, cloud), wanted), strict=True))

    def read_one(self, cloud: Cloud, id: str) -> Body:
        try:
            items = cloud.service(SHARE).get(self.path.format(id), version=self.version)[self.key]
        except CloudError as error:
            if error.status != 404 and (error.status, "not found" in error.words) != (400, True):
                raise
            items = []
        return {"items": [{field: item[field] for field in self.fields} for item in items]}

    def of(self, resource: Resource) -> list[Body]:
        return list((resource.cache.get(self, resource.id) or {"items": []})["items"])

    def now(self, resource: Resource) -> list[Body]:
        resource.cache.forget(self, resource.id)
        return self.of(resource)


def why_fixed(context: Context, networks: Iterable[str], what: str) -> str | None:
    """A share makes Manila start a share server on its network. Only an admin can see those."""
    for network in networks:
        if shares := SHARES.search(context.cloud, share_network_id=network):
            return (
                f"Manila cannot change {what} while a share ({shares[0]['id']}) is on the share network. "
                f"Add a new share network, and move the data to shares on that"
            )
    return None


class ManilaType(RestType, HasOrder):
    service = "shared-file-system"
    extensions = {}

    def marked(self, context: Context) -> list[Body]:
        return self.endpoint.search(context.cloud)

    def find(self, resource: Resource) -> list[Body]:
        return [body for body in self.endpoint.search(resource.cloud) if marker_of(body) == resource.marker]

    def read(self, resource: Resource) -> Properties:
        observed = super().read(resource)
        return observed | ({"description": observed["description"] or ""} if "description" in observed else {})

    def finish_create(self, resource: Resource) -> None:
        """Manila fills in none of the tables' defaults."""

    def act(self, resource: Resource, action: Body, is_done: Callable[[], bool]) -> None:
        """Manila refuses each action the second time."""
        api, path = self.endpoint.service(resource.cloud), f"{self.endpoint.url(resource.id)}/action"
        ensure(resource.waiter, partial(api.post, path, action, repeatable=True), is_done)

    def delete(self, resource: Resource) -> None:
        super().delete(resource)
        resource.cache.forget(self.endpoint, resource.id)
        resource.context.lookups.forget(self.kind, resource.id)
