"""Floating IPs."""

from __future__ import annotations

import ipaddress
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from ...cloud.endpoint import Body
from ...cloud.kinds import FLOATING_IPS, SUBNETS
from ...model.context import Context
from ...model.facets import Claim, HasClaims, HasComparison, HasLinks, HasOrder
from ...model.index import ObjectId
from ...model.link_index import Link
from ...model.resource import Resource
from ...model.schema import Prop, Properties
from ...model.updates import value_to_send, values_given
from ...values import Unknown
from ..shared.rest import DNS_LABEL
from .floating_ip_import import ImportedFloatingIP
from .forwarding import FORWARD, forwards_in_words
from .net import subnets_of
from .port import point_floating_ip
from .router import ROUTING
from .routing import floating_link, in_the_way_of_floating_ip, pointing, why_floating_ip_is_stranded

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


def in_use(context: Context, link: Link) -> list[ObjectId]:
    """The link's floating IP, if it points elsewhere now."""
    address = context.cache.get(FLOATING_IPS, link[1]) if isinstance(link[1], str) else None
    return [("floatingip", link[1])] if address and address["port_id"] and pointing(address) != link else []


def is_there(context: Context, link: Link) -> bool:
    """One that the plan found, and that nothing has cut since."""
    address = context.cache.fetch(FLOATING_IPS, str(link[1])) if link in context.outlook.links.holders else None
    return address is not None and pointing(address) == link


class PointsFloatingIP(HasLinks):
    """What the spellings of a floating IP's link share."""

    def held_links(self, resource: Resource) -> Iterable[Link]:
        return [pointing(resource.body)] if resource.live and resource.live["port_id"] else []

    def links_in_the_way(self, resource: Resource) -> Mapping[Link, str]:
        link = next(iter(self.declared_links(resource)), None)
        if link is None:
            return {}
        links = resource.outlook.links
        forwards = [each for each in links.of_kind(FORWARD, links.going) if each[1] == link[1] or each[2] == link[2]]
        return in_the_way_of_floating_ip(resource.context, link[2]) | dict.fromkeys(forwards, "")

    def why_stranded(self, resource: Resource, link: Link) -> str | None:
        return why_floating_ip_is_stranded(resource.context, link)


def is_readdressed(resource: Resource) -> bool:
    port = resource.properties["port_id"]
    return isinstance(port, str) and "fixed_ips" in resource.outlook.changing.get(("port", port), ())


class FloatingIP(ImportedFloatingIP, HasComparison, HasOrder, HasClaims, PointsFloatingIP):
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

    def ignores(self, resource: Resource) -> set[str]:
        link = pointing(resource.live) if resource.live else None
        hands_on = resource.properties["port_id"] is None and link in resource.outlook.links.handed_on
        return {"port_id", "fixed_ip_address"} if hands_on else set()

    def declared_links(self, resource: Resource) -> Iterable[Link]:
        given, id = resource.properties, resource.record.id or Unknown(resource.record.address)
        return (
            [floating_link(resource.context, id, given["port_id"], given["fixed_ip_address"])]
            if given["port_id"]
            else []
        )

    def held_links(self, resource: Resource) -> Iterable[Link]:
        return super().held_links(resource) if any(values_given(resource, "port_id")) else []

    def cut(self, resource: Resource, links: set[Link]) -> None:
        if pointing(resource.body) in links:
            point_floating_ip(resource.context, resource.id, None)

    def needs(self, resource: Resource) -> Iterable[Hashable]:
        given = resource.properties
        pointed = [ROUTING, ("forwards to", given["port_id"])] if given["port_id"] else []
        return [subnets_of(given["floating_network"]), *pointed]

    def wants(self, resource: Resource) -> Iterable[Claim]:
        return [*self._link(resource), *wanted_fixed_ip(resource)]

    def holds(self, resource: Resource) -> Iterable[Claim]:
        return [*self._link(resource), *held_fixed_ip(resource)]

    def _link(self, resource: Resource) -> list[Claim]:
        return link_claims(resource.record.id or resource.record.key, resource.properties["port_id"])

    def releases_by_deleting(self, claims: set[Claim]) -> bool:
        return False

    def release(self, resource: Resource, claims: set[Claim]) -> None:
        if resource.body["port_id"] and resource.body["port_id"] == resource.applied["port_id"]:
            point_floating_ip(resource.context, resource.id, None)

    def as_found(self, resource: Resource) -> Properties:
        found, id = super().as_found(resource), resource.properties["floating_subnet"]
        # Neutron does not tell the subnet, and may hide an external network's from a member.
        if subnet := resource.cache.get(SUBNETS, id) if isinstance(id, str) else None:
            inside = ipaddress.ip_address(found["floating_ip_address"]) in ipaddress.ip_network(subnet["cidr"])
            found["floating_subnet"] = id if inside else None
        return found

    def obstacles(self, resource: Resource) -> dict[ObjectId, str]:
        return {
            ("port_forward", link): words for link, words in forwards_in_words(resource.cloud, resource.body).items()
        }

    def amendment(self, resource: Resource) -> Body:
        body = super().amendment(resource)
        is_off = resource.properties["port_id"] and not resource.body["port_id"]
        stood_back = any(link[1] == resource.id for link in resource.outlook.links.standing_back)
        if resource.changed & {"port_id", "fixed_ip_address"} or (is_off and stood_back):
            body.pop("fixed_ip_address", None)
            body["port_id"] = value_to_send(resource, "port_id")
            if body["port_id"] and resource.properties["fixed_ip_address"]:
                body["fixed_ip_address"] = resource.properties["fixed_ip_address"]
        return body
