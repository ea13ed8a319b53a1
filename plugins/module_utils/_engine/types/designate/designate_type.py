"""What zones and record sets share: bodies with no key around them, and changes that name servers must confirm."""

from __future__ import annotations

from typing import Any, cast

from ...cloud.call_errors import NotFound
from ...cloud.catalog import DNS
from ...cloud.client import Cloud
from ...cloud.endpoint import Body, Endpoint
from ...cloud.once import Once
from ...errors import HearthError
from ...model.context import Context
from ...model.facets import HasClaims, HasHealth
from ...model.markers import UUID, marker_of
from ...model.resource import Resource
from ...model.schema import Invalid, Prop, Properties
from ..shared.rest import RestType

DESCRIPTION = Prop(change="update", default="", maximum=160)
LONGEST_TTL = 2**31 - 1


class DnsEndpoint(Endpoint):
    def search(self, cloud: Cloud, **filters: Any) -> list[Body]:
        """Pages hold 20 unless more are asked for. A zone that is gone has no record sets."""
        try:
            return super().search(cloud, limit="max", **filters)
        except NotFound:
            return []

    def create(self, cloud: Cloud, fields: Body, version: str | None = None) -> Body:
        return cast(Body, self.service(cloud).post(self.path, fields))

    def update(self, cloud: Cloud, id: str | None, fields: Body) -> Body:
        api = self.service(cloud)
        return cast(Body, (api.patch if self == ZONES else api.put)(self.url(id), fields))

    def read_one(self, cloud: Cloud, id: str) -> Body | None:
        if self == RECORD_SETS:
            # This path answers an id with a redirect, whose host is often wrong behind a proxy.
            return self.read_many(cloud, [id]).get(id)
        return super().read_one(cloud, id) if UUID.fullmatch(id) else None


ZONES = DnsEndpoint(DNS, "/zones", "", "zones", "zone")
RECORD_SETS = DnsEndpoint(DNS, "/recordsets", "", "recordsets", "record set")


def record_sets_of(zone: str) -> DnsEndpoint:
    return DnsEndpoint.like(RECORD_SETS, path=f"{ZONES.url(zone)}/recordsets")


def is_designates(record_set: Body) -> bool:
    """It comes and goes with its zone."""
    return record_set["type"] in ("SOA", "NS") and record_set["name"] == record_set["zone_name"]


def listed_once(context: Context, source: DnsEndpoint) -> list[Body]:
    lists: Once[list[Body]] = context.shared(DnsEndpoint, Once)
    return lists.get((source, context.cloud.writes), lambda: source.search(context.cloud))


def refuse_if_foreign(resource: Resource, other: Body, what: str) -> None:
    """Of an object that has the name which a new one wants."""
    record, marker = resource.index.find(resource.type.kind, other["id"]), marker_of(other)
    if record.external if record else not (marker and marker.label == resource.context.label):
        advice = "Choose another name, or give its id in the option import"
        raise Invalid(f"{what} exists already ({other['id']}), and is not this stack's. {advice}", "name")


class DesignateType(RestType, HasClaims, HasHealth):
    """ERROR fails a write, but is no lasting fault: Designate tries again, and a new object would not help."""

    service = "dns"
    can_double = False
    named = False
    extensions = {}
    longest_description = 160

    def is_leaving(self, resource: Resource) -> bool:
        return bool(resource.body["action"] == "DELETE")

    def find(self, resource: Resource) -> list[Body]:
        found = self.source(resource).search(resource.cloud, description=f"*{resource.marker}]")
        return [body for body in found if marker_of(body) == resource.marker and body["action"] != "DELETE"]

    def marked(self, context: Context) -> list[Body]:
        found = self.endpoint.search(context.cloud, description=f"*[hearth {context.label}:*")
        return [body for body in found if body["project_id"] == context.cloud.project_id]

    def read(self, resource: Resource) -> Properties:
        observed = super().read(resource)
        return observed | {"description": observed["description"] or ""}

    def _outcome(self, resource: Resource) -> Body | None:
        def has_ended(body: Body | None) -> bool:
            return body is None or body["status"] not in ("PENDING", "DELETED")

        source = self.source(resource)
        what = f"the name servers to take {source.title} {resource.id}"
        resource.live = resource.cache.until(source, resource.id, has_ended, what)
        return resource.live

    def confirm(self, resource: Resource) -> None:
        if resource.live and resource.live["status"] == "ERROR":
            # That was an earlier run's write. Any other makes Designate try at once.
            self.put(resource, {"description": resource.live["description"]})
        if not resource.live or resource.live["status"] != "ACTIVE":
            self._outcome(resource)
        if resource.body["status"] == "ERROR":
            raise HearthError("Designate has it in ERROR: too few name servers took it. Ask the cloud's operator")

    def finish_create(self, resource: Resource) -> None:
        self.confirm(resource)

    def update(self, resource: Resource) -> None:
        super().update(resource)
        self.confirm(resource)

    def delete(self, resource: Resource) -> None:
        super().delete(resource)
        if self._outcome(resource) is not None:
            raise HearthError("Designate failed to take it off the name servers. Ask the cloud's operator")
        resource.context.lookups.forget(self.kind, resource.id)
