"""DNS zones."""

from __future__ import annotations

from collections.abc import Hashable, Iterable

from ...cloud.call_errors import Conflict
from ...cloud.endpoint import Body
from ...model.context import Context
from ...model.facets import Claim, HasOrder
from ...model.index import ObjectId
from ...model.resource import Resource
from ...model.schema import Invalid, Prop, Properties, text_map
from ...values import reveal
from .designate_type import (
    DESCRIPTION,
    LONGEST_TTL,
    ZONES,
    DesignateType,
    is_designates,
    listed_once,
    record_sets_of,
    refuse_if_foreign,
)

_PRIMARY = Prop(canonical=lambda server: server.removesuffix(":53"))


def _name(resource: Resource) -> str:
    """Empty while it is not known."""
    name = resource.properties["name"] or (resource.live or {}).get("name")
    return name.lower() if isinstance(name, str) else ""


def _contents(context: Context, zone: Body) -> dict[ObjectId, str]:
    """Designate deletes record sets with their zone, whoever made them, and keeps a zone that has another below it."""
    sets = record_sets_of(zone["id"]).search(context.cloud) if zone["type"] == "PRIMARY" else []
    found = {
        ("recordset", each["id"]): f"the {each['type']} record set {each['name']}"
        for each in sets
        if not is_designates(each) and each["action"] != "DELETE"
    }
    below = (each for each in ZONES.search(context.cloud, name=f"*.{zone['name']}"))
    return found | {
        ("zone", each["id"]): f"the zone {each['name']}" for each in below if each["pool_id"] == zone["pool_id"]
    }


class Zone(DesignateType, HasOrder):
    name = "OS::Designate::Zone"
    kind = "zone"
    endpoint = ZONES
    exclusive = {"zone name": "name"}
    properties = {
        "name": Prop(required=True, maximum=255, canonical=str.lower),
        "ttl": Prop("integer", "update", minimum=1, maximum=LONGEST_TTL, reset=3600),
        "description": DESCRIPTION,
        "email": Prop(change="update"),
        "type": Prop(default="PRIMARY", choices=("PRIMARY", "SECONDARY")),
        "primaries": Prop("list", "update", item=_PRIMARY, old_names=("masters",), api="masters", unordered=True),
        "attributes": Prop("map", canonical=text_map),
    }
    attributes = ("serial",)
    affects = dict.fromkeys(properties, ("serial",))

    def prepare(self, properties: Properties, context: Context) -> Properties:
        name, type = reveal(properties["name"]), reveal(properties["type"])
        if isinstance(name, str) and not name.endswith("."):
            raise Invalid("property name must end with a dot, as in example.com.", "name")
        if not isinstance(type, str):
            return properties
        needed, ignored = ("email", ["primaries"]) if type == "PRIMARY" else ("primaries", ["email", "ttl"])
        if not reveal(properties[needed]):
            raise Invalid(f"property {needed} is required for a {type} zone", needed)
        return properties | dict.fromkeys(ignored)

    def wants(self, resource: Resource) -> Iterable[Claim]:
        return [("zone name", name)] if (name := _name(resource)) else []

    def provides(self, resource: Resource) -> Iterable[Hashable]:
        return [("zone", _name(resource))]

    def needs(self, resource: Resource) -> Iterable[Hashable]:
        labels = _name(resource).split(".")
        return [("zone", ".".join(labels[start:])) for start in range(1, len(labels) - 1)]

    def vet(self, resource: Resource) -> None:
        if resource.record.id or resource.undoing or not resource.cloud.has("dns"):
            return
        for zone in (each for each in listed_once(resource.context, ZONES) if each["name"].lower() == _name(resource)):
            refuse_if_foreign(resource, zone, f"the zone {zone['name']}")
            for (kind, id), words in _contents(resource.context, zone).items():
                record = resource.index.find(kind, id)
                if kind == "zone" or not record or record.external or record.deletion_policy != "Delete":
                    raise Invalid(f"the old zone of this name would have to be deleted first, and it has {words}")

    def request(self, resource: Resource) -> Body:
        return super().request(resource) | {"attributes": text_map(resource.properties["attributes"] or {})}

    def update(self, resource: Resource) -> None:
        """A secondary zone stays PENDING until its next transfer, which may be hours away."""
        if resource.body["type"] == "PRIMARY":
            super().update(resource)
        elif body := self.amendment(resource):
            self.put(resource, body)

    def obstacles(self, resource: Resource) -> dict[ObjectId, str]:
        return _contents(resource.context, resource.body)

    def delete(self, resource: Resource) -> None:
        if not self.is_leaving(resource) and self.obstacles(resource):
            raise Conflict("the zone is not empty")
        super().delete(resource)
