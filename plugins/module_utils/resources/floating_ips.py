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
from .rest import RestType
from .routers import ROUTING
from .schema import Prop, Properties
from .subject import Subject
from .world import ObjectId, World


def _claims(floating_ip: Any, port: Any) -> list[Claim]:
    return [("floating ip", floating_ip), ("floating ip on", port)] if port else []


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
        "dns_name": Prop(change="update", reset=""),
        "dns_domain": Prop(change="update", reset=""),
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
        return _claims(subject.properties["floatingip_id"], subject.properties["port_id"])

    def locations(self, subject: Subject) -> Iterable[Location]:
        return [FLOATING_IPS.location(subject.before["floatingip_id"], "port")]

    def takes_from(self, subject: Subject) -> Iterable[ObjectId]:
        return in_use(subject.world, subject.properties["floatingip_id"])

    def watches(self, world: World, record: Record) -> Iterable[tuple[Source, str]]:
        return [(FLOATING_IPS, Subject(world, self, record, {}).before["floatingip_id"])]

    def look(self, subject: Subject) -> Body | None:
        address = subject.world.get(FLOATING_IPS, subject.before["floatingip_id"])
        return address if address and address["port_id"] == subject.before["port_id"] else None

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

    def delete(self, subject: Subject) -> None:
        if subject.refresh():
            point_floating_ip(subject.world, subject.before["floatingip_id"], None)


TYPES = (FloatingIP(), FloatingIPAssociation())
