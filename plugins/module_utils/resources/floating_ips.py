"""Floating IPs, and their association with a port."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

from ..cloud.gate import Location
from ..state.model import Record
from .base import Claim, ResourceType
from .collections import FLOATING_IPS, Body, Source
from .networks import subnets_of
from .ports import point_floating_ip
from .rest import DNS_LABEL, RestType
from .routers import ROUTING
from .schema import Prop, Properties
from .subject import Subject
from .world import ObjectId, World

_PLACE = "fixed IP under a floating one"
_LET_GO = "let_go"


def _claims(floating_ip: Any, port: Any) -> list[Claim]:
    return [("floating ip", floating_ip), ("floating ip on", port)] if port else []


def _place(port: Any, fixed_ip: Any) -> list[Claim]:
    """Within one port Neutron does not check that a fixed IP is free: a clash hangs for minutes, and ends in 500."""
    return [(_PLACE, port, fixed_ip)] if port and fixed_ip else []


def _held_place(subject: Subject) -> list[Claim]:
    address = subject.live or {}
    is_as_declared = address.get("port_id") == subject.properties["port_id"]
    return _place(address.get("port_id"), address.get("fixed_ip_address")) if is_as_declared else []


def _wanted_place(subject: Subject) -> list[Claim]:
    return _place(subject.properties["port_id"], subject.properties["fixed_ip_address"]) or _held_place(subject)


def in_use(world: World, floating_ip: Any) -> list[ObjectId]:
    """The floating IP, if it points at a port now."""
    address = world.get(FLOATING_IPS, floating_ip) if isinstance(floating_ip, str) else None
    return [("floatingip", floating_ip)] if address and address["port_id"] else []


def _readdressed(subject: Subject) -> bool:
    port = subject.properties["port_id"]
    return isinstance(port, str) and "fixed_ips" in subject.world.outlook.changing.get(("port", port), ())


class FloatingIP(RestType):
    name = "OS::Neutron::FloatingIP"
    kind = "floatingip"
    extension = "router"
    collection = FLOATING_IPS
    counts_as = "floating_ips"
    named = False
    properties = {
        "floating_network": Prop(
            required=True, lookup="network", old_names=("floating_network_id",), api="floating_network_id"
        ),
        "floating_subnet": Prop(lookup="subnet", api="subnet_id"),
        "value_specs": Prop("map", default={}, api=""),
        "port_id": Prop(change="update", lookup="port", reset=None, detaches=True),
        "fixed_ip_address": Prop(change="update", format="ip", detaches=True),
        "floating_ip_address": Prop(format="ip"),
        "dns_name": DNS_LABEL,
        "dns_domain": DNS_LABEL,
    }
    attributes: tuple[str, ...] = (
        *("fixed_ip_address", "floating_ip_address", "floating_network_id", "port_id", "router_id", "tenant_id"),
    )
    affects = {"port_id": ("fixed_ip_address", "router_id")}

    def stirred(self, subject: Subject) -> dict[str, str]:
        return {"port_id": "follows its port's new address"} if _readdressed(subject) else {}

    def needs(self, subject: Subject) -> Iterable[Hashable]:
        return [
            subnets_of(subject.properties["floating_network"]),
            *([ROUTING] if subject.properties["port_id"] else []),
        ]

    def wants(self, subject: Subject) -> Iterable[Claim]:
        return [*self._link(subject), *_wanted_place(subject)]

    def holds(self, subject: Subject) -> Iterable[Claim]:
        return [*self._link(subject), *_held_place(subject)]

    def _link(self, subject: Subject) -> list[Claim]:
        return _claims(subject.record.id or subject.record.key, subject.properties["port_id"])

    def releases_by_deleting(self, claims: set[Claim]) -> bool:
        return False

    def release(self, subject: Subject, claims: set[Claim]) -> None:
        if subject.body["port_id"] == subject.before["port_id"]:
            point_floating_ip(subject.world, subject.id, None)

    def amendment(self, subject: Subject) -> Body:
        body = super().amendment(subject)
        if subject.changed & {"port_id", "fixed_ip_address"}:
            body.pop("fixed_ip_address", None)
            body["port_id"] = subject.target("port_id")
            if body["port_id"] and subject.properties["fixed_ip_address"]:
                body["fixed_ip_address"] = subject.properties["fixed_ip_address"]
        return body


class FloatingIPAssociation(ResourceType):
    name = "OS::Neutron::FloatingIPAssociation"
    service = "network"
    extension = "router"
    moves = "points the floating IP anew"
    properties = {
        "floatingip_id": Prop(required=True, lookup="floatingip"),
        "port_id": Prop(required=True, lookup="port"),
        "fixed_ip_address": Prop(change="update", format="ip"),
    }

    def stirred(self, subject: Subject) -> dict[str, str]:
        return {"fixed_ip_address": "follows its port's new address"} if _readdressed(subject) else {}

    def needs(self, subject: Subject) -> Iterable[Hashable]:
        return [ROUTING]

    def wants(self, subject: Subject) -> Iterable[Claim]:
        return [*_claims(subject.properties["floatingip_id"], subject.properties["port_id"]), *_wanted_place(subject)]

    def holds(self, subject: Subject) -> Iterable[Claim]:
        return [*_claims(subject.properties["floatingip_id"], subject.properties["port_id"]), *_held_place(subject)]

    def releases_by_deleting(self, claims: set[Claim]) -> bool:
        return any(claim[0] != _PLACE for claim in claims)

    def release(self, subject: Subject, claims: set[Claim]) -> None:
        """Until its own step points it again, the association counts as being there."""
        subject.data[_LET_GO] = True
        subject.save()
        point_floating_ip(subject.world, subject.before["floatingip_id"], None)

    def locations(self, subject: Subject) -> Iterable[Location]:
        return [FLOATING_IPS.location(subject.before["floatingip_id"], "port")]

    def takes_from(self, subject: Subject) -> Iterable[ObjectId]:
        return in_use(subject.world, subject.properties["floatingip_id"])

    def watches(self, world: World, record: Record) -> Iterable[tuple[Source, str]]:
        return [(FLOATING_IPS, Subject(world, self, record, {}).before["floatingip_id"])]

    def look(self, subject: Subject) -> Body | None:
        address = subject.world.get(FLOATING_IPS, subject.before["floatingip_id"])
        ports = [subject.before["port_id"], *([None] if subject.data.get(_LET_GO) else [])]
        return address if address and address["port_id"] in ports else None

    def _identity(self, subject: Subject) -> Body:
        """One that repairs a lost association has its id, so the clean-up of the lost one leaves the link alone."""
        return {"id": f"{subject.before['floatingip_id']}:{subject.before['port_id']}"}

    def find(self, subject: Subject) -> list[Body]:
        return [self._identity(subject)] if subject.refresh() else []

    def read(self, subject: Subject) -> Properties:
        return {"fixed_ip_address": subject.body["fixed_ip_address"]}

    def create(self, subject: Subject) -> Body:
        self.update(subject)
        return self._identity(subject)

    def update(self, subject: Subject) -> None:
        given = subject.properties
        point_floating_ip(subject.world, given["floatingip_id"], given["port_id"], given["fixed_ip_address"])
        subject.data.pop(_LET_GO, None)

    def delete(self, subject: Subject) -> None:
        if subject.refresh():
            point_floating_ip(subject.world, subject.before["floatingip_id"], None)


TYPES = (FloatingIP(), FloatingIPAssociation())
