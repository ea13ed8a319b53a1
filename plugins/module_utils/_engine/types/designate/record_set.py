"""DNS record sets."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterable
from typing import Any

from ...cloud.endpoint import Body
from ...model.context import Context
from ...model.facets import Claim, use_of
from ...model.resource import Resource
from ...model.resource_type import Effect
from ...model.schema import Invalid, Prop, Properties
from ...values import is_known, reveal
from .designate_type import (
    DESCRIPTION,
    LONGEST_TTL,
    RECORD_SETS,
    DesignateType,
    DnsEndpoint,
    is_designates,
    listed_once,
    record_sets_of,
    refuse_if_foreign,
)

_TYPES = ("A", "AAAA", "CNAME", "MX", "SRV", "TXT", "SPF", "NS", "PTR", "SSHFP", "SOA", "CAA", "CERT", "NAPTR")
_ADDRESSES = {"A": (ipaddress.IPv4Address, "IPv4"), "AAAA": (ipaddress.IPv6Address, "IPv6")}


def _zone_name(resource: Resource) -> str | None:
    zone, context = resource.properties["zone"], resource.context
    planned = resource.outlook.planned.get(("zone", zone))
    name = planned and (planned.live or planned.properties)["name"]
    if not name and isinstance(zone, str) and not context.offline:
        name = (context.lookups.get("zone", zone) or {}).get("name")
    return name if isinstance(name, str) else None


def _full_name(resource: Resource) -> str | None:
    """As in Heat, a name with no dot at its end is below the zone's. None while it is not known."""
    if not is_known(resource.properties["name"]):
        return None
    if resource.name.endswith("."):
        return resource.name
    return (zone := _zone_name(resource)) and f"{resource.name}.{zone}"


def _has_its_name(resource: Resource) -> bool:
    return resource.live is not None and resource.live["name"].lower() == (_full_name(resource) or "").lower()


def _places(zone: Any, name: str, type: str) -> set[Claim]:
    """A CNAME shares its name with no other type."""
    return {("name and type", zone, name.lower(), each) for each in (_TYPES if type == "CNAME" else ()) + (type,)}


def _places_of(body: Body) -> set[Claim]:
    return _places(body["zone_id"], body["name"], body["type"])


class RecordSet(DesignateType):
    name = "OS::Designate::RecordSet"
    kind = "recordset"
    endpoint = RECORD_SETS
    exclusive = {"name and type": "name and type (a CNAME counts as every type)"}
    properties = {
        "name": Prop(maximum=255, api="", canonical=str.lower),
        "ttl": Prop("integer", "update", minimum=1, maximum=LONGEST_TTL, reset=None),
        "description": DESCRIPTION,
        "type": Prop(required=True, choices=_TYPES),
        "records": Prop(
            "list", "update", True, item=Prop(), unordered=True, canonical=lambda all: list({*all}), detaches=True
        ),
        "zone": Prop(required=True, lookup="zone", api=""),
    }

    def prepare(self, properties: Properties, context: Context) -> Properties:
        type, records = reveal(properties["type"]), reveal(properties["records"])
        if type == "SOA":
            raise Invalid("Designate makes a zone's SOA record by itself, from the zone's email and ttl", "type")
        for place, record in enumerate(records) if type in _ADDRESSES and isinstance(records, list) else ():
            parse, family = _ADDRESSES[type]
            try:
                is_known(record) and parse(record)
            except ValueError:
                raise Invalid(
                    f"property records[{place}] of an {type} record is no {family} address", "records"
                ) from None
        return properties

    def source(self, resource: Resource) -> DnsEndpoint:
        """One that exists is in the zone of its record, whichever the template names now."""
        recorded = resource.record.id and resource.applied["zone"]
        zone = (resource.live or {}).get("zone_id") or recorded or resource.properties["zone"]
        return record_sets_of(zone) if isinstance(zone, str) else RECORD_SETS

    def effect(self, resource: Resource) -> Effect:
        forcing = super().effect(resource).forcing
        if "name" in forcing and _has_its_name(resource):
            forcing.remove("name")
        return Effect("replace", forcing) if forcing else Effect()

    def wants(self, resource: Resource) -> Iterable[Claim]:
        given = resource.properties
        if not given["type"] or not is_known([given["name"], given["type"]]):
            return ()
        return _places(given["zone"], _full_name(resource) or resource.name, given["type"])

    def holds(self, resource: Resource) -> Iterable[Claim]:
        if resource.live is None:
            return [*self.wants(resource), use_of("zone", resource.properties["zone"])]
        return [*_places_of(resource.live), use_of("zone", resource.live["zone_id"])]

    def vet(self, resource: Resource) -> None:
        if resource.record.id or resource.undoing or not resource.cloud.has("dns"):
            return
        name, zone, given = _full_name(resource), _zone_name(resource), resource.properties
        if name and zone and not f".{name}".endswith(f".{zone}"):
            raise Invalid(f"property name is not in the zone {zone}", "name")
        if name and name == zone and given["type"] in ("NS", "CNAME"):
            raise Invalid(f"the zone's own name can have no {given['type']} record of the template's", "name")
        wanted = set(self.wants(resource))
        for other in listed_once(resource.context, self.source(resource)) if isinstance(given["zone"], str) else ():
            if wanted & _places_of(other):
                refuse_if_foreign(resource, other, f"the {other['type']} record set {other['name']}")

    def request(self, resource: Resource) -> Body:
        return super().request(resource) | {"name": _full_name(resource) or resource.name}

    def vet_import(self, resource: Resource, from_stack: bool) -> None:
        if is_designates(resource.body):
            raise Invalid("Designate keeps a zone's own SOA and NS records to itself")

    def as_found(self, resource: Resource) -> Properties:
        name = resource.properties["name"] if _has_its_name(resource) else resource.body["name"]
        return super().as_found(resource) | {"name": name, "zone": resource.body["zone_id"]}
