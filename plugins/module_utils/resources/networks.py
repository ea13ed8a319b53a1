"""Networks and subnets."""

from __future__ import annotations

import ipaddress
from collections.abc import Hashable, Iterable
from typing import Any

from ..values import reveal
from .base import Claim, Effect
from .collections import NETWORKS, SUBNETS, Body
from .gateways import gateway_of, moves_gateway, pools_around, why_gateway_stays
from .rest import DNS_LABEL, QOS_POLICY, TENANT, VALUE_SPECS, RestType, ports_matching
from .schema import ADMIN_STATE_UP, NAME, TAGS, Invalid, Prop, Properties
from .slaac import check_ipv6_modes
from .subject import Subject
from .world import ObjectId, World

_IPV6_MODE = Prop(choices=("dhcpv6-stateful", "dhcpv6-stateless", "slaac"))
_IP = Prop(required=True, format="ip")


def subnets_of(network: Any) -> Hashable:
    return ("subnets", network)


class Net(RestType):
    name = "OS::Neutron::Net"
    kind = "network"
    collection = NETWORKS
    counts_as = "networks"
    properties = {
        "name": NAME,
        "value_specs": VALUE_SPECS,
        "admin_state_up": ADMIN_STATE_UP,
        "tenant_id": TENANT,
        "shared": Prop("boolean", "update", default=False),
        "dhcp_agent_ids": Prop("list", refused="placing agents is left to Neutron's scheduler"),
        "port_security_enabled": Prop("boolean", "update", reset=True),
        "qos_policy": QOS_POLICY,
        "dns_domain": DNS_LABEL,
        "availability_zone_hints": Prop("list", item=Prop(), unordered=True),
        "tags": TAGS,
    }
    attributes: tuple[str, ...] = (
        *("admin_state_up", "l2_adjacency", "mtu", "name", "port_security_enabled", "qos_policy_id"),
        *("segments", "status", "subnets", "tenant_id"),
    )

    def attribute(self, subject: Subject, name: str) -> Any:
        if name == "segments" and subject.cloud.has_extension("segment"):
            return subject.cloud.network.list("/segments", "segments", params={"network_id": subject.id})
        return super().attribute(subject, name)

    def takes_along(self, subject: Subject) -> Iterable[ObjectId]:
        return [("subnet", id) for id in (subject.live or {}).get("subnets", ())]

    def obstacles(self, subject: Subject) -> dict[ObjectId, str]:
        return ports_matching(subject, network_id=subject.id)


def _network_of(cidr: str) -> str:
    return str(ipaddress.ip_network(cidr, strict=False))


def _cidr_claims(subject: Subject, own: str, wider: str) -> list[Claim]:
    """Two ranges overlap if they are the same, or if one is among the wider ranges around the other."""
    network, cidr = subject.properties["network"], subject.properties["cidr"]
    if not isinstance(cidr, str):
        return []
    block = ipaddress.ip_network(cidr, strict=False)
    around = [(wider, network, str(block.supernet(new_prefix=length))) for length in range(block.prefixlen)]
    return [("CIDR", network, str(block)), (own, network, str(block)), *around]


class Subnet(RestType):
    name = "OS::Neutron::Subnet"
    kind = "subnet"
    collection = SUBNETS
    counts_as = "subnets"
    properties = {
        "network": Prop(required=True, lookup="network", old_names=("network_id",), api="network_id"),
        "subnetpool": Prop(lookup="subnetpool", api="subnetpool_id"),
        "prefixlen": Prop("integer", minimum=0),
        "cidr": Prop(format="cidr", canonical=_network_of),
        "value_specs": VALUE_SPECS,
        "name": NAME,
        "ip_version": Prop("integer", default=4, choices=(4, 6)),
        "dns_nameservers": Prop("list", "update", default=[], item=Prop(format="ip")),
        "gateway_ip": Prop(change="update"),
        "enable_dhcp": Prop("boolean", "update", default=True),
        "allocation_pools": Prop("list", "update", item=Prop("map", fields={"start": _IP, "end": _IP}), unordered=True),
        "tenant_id": TENANT,
        "host_routes": Prop(
            "list",
            "update",
            default=[],
            item=Prop("map", fields={"destination": Prop(required=True, format="cidr"), "nexthop": _IP}),
            unordered=True,
            additive=True,
        ),
        "ipv6_ra_mode": _IPV6_MODE,
        "ipv6_address_mode": _IPV6_MODE,
        "segment": Prop(change="update", lookup="segment", api="segment_id"),
        "tags": TAGS,
    }
    attributes = (
        *("allocation_pools", "cidr", "dns_nameservers", "enable_dhcp", "gateway_ip", "host_routes"),
        *("ip_version", "name", "network_id", "tenant_id"),
    )
    null_means = {"gateway_ip": ""}
    affects = {"gateway_ip": ("allocation_pools",)}

    def prepare(self, properties: Properties, world: World) -> Properties:
        given = reveal(properties)
        if (given["cidr"] is None) == (given["subnetpool"] is None):
            raise Invalid("give either cidr or subnetpool", "cidr")
        if given["prefixlen"] and given["cidr"] is not None:
            raise Invalid("prefixlen goes with subnetpool, not with cidr", "prefixlen")
        if given["ip_version"] == 4 and (given["ipv6_ra_mode"] or given["ipv6_address_mode"]):
            raise Invalid("ipv6_ra_mode and ipv6_address_mode need ip_version 6", "ip_version")
        if isinstance(given["cidr"], str) and given["ip_version"] == (4 if ":" in given["cidr"] else 6):
            raise Invalid("cidr does not match ip_version", "cidr")
        check_ipv6_modes(given)
        return properties | self._gateway(given["gateway_ip"])

    def _gateway(self, gateway: Any) -> Properties:
        """An empty gateway means none at all; one left out is Neutron's choice."""
        if gateway in ("~", "auto"):
            return {"gateway_ip": "" if gateway == "~" else None}
        if not isinstance(gateway, str) or not gateway:
            return {}
        try:
            spelling = str(ipaddress.ip_address(gateway))
        except ValueError:
            raise Invalid("gateway_ip is not an IP address", "gateway_ip") from None
        return {} if spelling == gateway else {"gateway_ip": spelling}

    def effect(self, subject: Subject) -> Effect:
        effect = super().effect(subject)
        moves = effect.action == "update" and subject.live is not None and moves_gateway(subject)
        if moves and (reason := why_gateway_stays(subject, subject.target("gateway_ip"))):
            effect.impossible["gateway_ip"] = reason
        return effect

    def predict(self, subject: Subject, name: str | None) -> Any:
        if name == "cidr" and isinstance(subject.declared["cidr"], str):
            return _network_of(subject.declared["cidr"])
        return subject.declared["network"] if name == "network_id" else super().predict(subject, name)

    def provides(self, subject: Subject) -> Iterable[Hashable]:
        return [subnets_of(subject.properties["network"])]

    def wants(self, subject: Subject) -> Iterable[Claim]:
        gateway = [gateway_of(subject.id)] if subject.live is not None and moves_gateway(subject) else []
        return [*_cidr_claims(subject, own="CIDR inside", wider="CIDR around"), *gateway]

    def holds(self, subject: Subject) -> Iterable[Claim]:
        return _cidr_claims(subject, own="CIDR around", wider="CIDR inside")

    def read(self, subject: Subject) -> Properties:
        observed = super().read(subject) | {"gateway_ip": subject.body["gateway_ip"] or ""}
        if subject.body.get("segment_id"):
            neutrons = self._routes_to_other_segments(subject)
            observed["host_routes"] = [route for route in observed["host_routes"] if route not in neutrons]
        return observed

    def _routes_to_other_segments(self, subject: Subject) -> list[Body]:
        """On a routed network Neutron adds these, and puts them back after each update."""
        body, world = subject.body, subject.world
        others = (world.get(SUBNETS, id) for id in (world.get(NETWORKS, body["network_id"]) or {}).get("subnets", ()))
        cidrs = [other["cidr"] for other in others if other and other.get("segment_id") != body["segment_id"]]
        declared = subject.properties["host_routes"]
        routes = ({"destination": cidr, "nexthop": body["gateway_ip"]} for cidr in cidrs)
        return [route for route in routes if not (isinstance(declared, list) and route in declared)]

    def request(self, subject: Subject) -> Body:
        return _without_gateway(super().request(subject))

    def amendment(self, subject: Subject) -> Body:
        body = _without_gateway(super().amendment(subject))
        if "gateway_ip" in body and "allocation_pools" not in body and subject.properties["allocation_pools"] is None:
            body["allocation_pools"] = pools_around(subject.body, body["gateway_ip"])
        return body

    def obstacles(self, subject: Subject) -> dict[ObjectId, str]:
        return ports_matching(subject, fixed_ips=f"subnet_id={subject.id}")


def _without_gateway(body: Body) -> Body:
    return body | {"gateway_ip": None} if body.get("gateway_ip") == "" else body


TYPES = (Net(), Subnet())
