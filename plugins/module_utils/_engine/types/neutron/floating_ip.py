"""Floating IPs."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

from ...cloud.endpoint import Body
from ...cloud.kinds import FLOATING_IPS
from ...model.context import Context
from ...model.facets import Claim, HasClaims, HasComparison, HasOrder
from ...model.index import ObjectId
from ...model.resource import Resource
from ...model.schema import Prop
from ...model.updates import value_to_send
from ..shared.rest import DNS_LABEL, RestType
from .net import subnets_of
from .port import point_floating_ip
from .router import ROUTING

FIXED_IP_CLAIM = "fixed IP under a floating one"


def link_claims(floating_ip: Any, port: Any) -> list[Claim]:
    return [("floating ip", floating_ip), ("floating ip on", port)] if port else []


def _place(port: Any, fixed_ip: Any) -> list[Claim]:
    """Within one port Neutron does not check that a fixed IP is free: a clash hangs for minutes, and ends in 500."""
    return [(FIXED_IP_CLAIM, port, fixed_ip)] if port and fixed_ip else []


def held_fixed_ip(resource: Resource) -> list[Claim]:
    address = resource.live or {}
    is_as_declared = address.get("port_id") == resource.properties["port_id"]
    return _place(address.get("port_id"), address.get("fixed_ip_address")) if is_as_declared else []


def wanted_fixed_ip(resource: Resource) -> list[Claim]:
    return _place(resource.properties["port_id"], resource.properties["fixed_ip_address"]) or held_fixed_ip(resource)


def in_use(context: Context, floating_ip: Any) -> list[ObjectId]:
    """The floating IP, if it points at a port now."""
    address = context.cache.get(FLOATING_IPS, floating_ip) if isinstance(floating_ip, str) else None
    return [("floatingip", floating_ip)] if address and address["port_id"] else []


def is_readdressed(resource: Resource) -> bool:
    port = resource.properties["port_id"]
    return isinstance(port, str) and "fixed_ips" in resource.outlook.changing.get(("port", port), ())


class FloatingIP(RestType, HasComparison, HasOrder, HasClaims):
    name = "OS::Neutron::FloatingIP"
    kind = "floatingip"
    extension = "router"
    endpoint = FLOATING_IPS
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

    def to_reapply(self, resource: Resource) -> dict[str, str]:
        return {"port_id": "follows its port's new address"} if is_readdressed(resource) else {}

    def needs(self, resource: Resource) -> Iterable[Hashable]:
        given = resource.properties
        return [subnets_of(given["floating_network"]), *([ROUTING] if given["port_id"] else [])]

    def wants(self, resource: Resource) -> Iterable[Claim]:
        return [*self._link(resource), *wanted_fixed_ip(resource)]

    def holds(self, resource: Resource) -> Iterable[Claim]:
        return [*self._link(resource), *held_fixed_ip(resource)]

    def _link(self, resource: Resource) -> list[Claim]:
        return link_claims(resource.record.id or resource.record.key, resource.properties["port_id"])

    def releases_by_deleting(self, claims: set[Claim]) -> bool:
        return False

    def release(self, resource: Resource, claims: set[Claim]) -> None:
        if resource.body["port_id"] == resource.applied["port_id"]:
            point_floating_ip(resource.context, resource.id, None)

    def amendment(self, resource: Resource) -> Body:
        body = super().amendment(resource)
        if resource.changed & {"port_id", "fixed_ip_address"}:
            body.pop("fixed_ip_address", None)
            body["port_id"] = value_to_send(resource, "port_id")
            if body["port_id"] and resource.properties["fixed_ip_address"]:
                body["fixed_ip_address"] = resource.properties["fixed_ip_address"]
        return body
