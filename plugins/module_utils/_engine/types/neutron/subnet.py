"""Subnets."""

from __future__ import annotations

import ipaddress
from collections.abc import Hashable, Iterable
from typing import Any

from ...cloud.endpoint import Body
from ...cloud.kinds import KINDS, NETWORKS, SUBNETS
from ...model.context import Context
from ...model.facets import Claim, HasClaims, HasComparison, HasOrder, use_of
from ...model.index import ObjectId
from ...model.resource import Resource
from ...model.resource_type import Effect
from ...model.schema import KEEP, NAME, TAGS, Invalid, Prop, Properties, network_of_cidr
from ...values import reveal
from ..shared.rest import TENANT, VALUE_SPECS, RestType, ports_matching
from .gateways import gateway_of, gateway_to_send, moves_gateway, pools_around, why_gateway_stays
from .net import subnets_of
from .slaac import check_ipv6_modes

_IPV6_MODE = Prop(choices=("dhcpv6-stateful", "dhcpv6-stateless", "slaac"))
_IP = Prop(required=True, format="ip")


def _cidr_claims(resource: Resource, own: str, wider: str) -> list[Claim]:
    """Two ranges overlap if they are the same, or if one is among the wider ranges around the other."""
    network, cidr = resource.properties["network"], resource.properties["cidr"]
    if not isinstance(cidr, str):
        return []
    block = ipaddress.ip_network(cidr, strict=False)
    around = [(wider, network, str(block.supernet(new_prefix=length))) for length in range(block.prefixlen)]
    return [("CIDR", network, str(block)), (own, network, str(block)), *around]


class Subnet(RestType, HasComparison, HasOrder, HasClaims):
    name = "OS::Neutron::Subnet"
    kind = "subnet"
    endpoint = SUBNETS
    exclusive = {"CIDR": "CIDR"}
    counts_as = "subnets"
    properties = {
        "network": Prop(required=True, lookup="network", old_names=("network_id",), api="network_id"),
        "subnetpool": Prop(lookup="subnetpool", api="subnetpool_id"),
        "prefixlen": Prop("integer", minimum=0),
        "cidr": Prop(format="cidr", canonical=network_of_cidr),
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

    def prepare(self, properties: Properties, context: Context) -> Properties:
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

    def to_reapply(self, resource: Resource) -> dict[str, str]:
        wanted = gateway_to_send(resource) if resource.live and resource.properties["gateway_ip"] is None else KEEP
        is_reset = wanted is not KEEP and not resource.undoing and wanted != resource.body["gateway_ip"]
        return {"gateway_ip": ""} if is_reset else {}

    def effect(self, resource: Resource) -> Effect:
        effect = super().effect(resource)
        if "segment" in resource.changed and effect.action == "update" and resource.live is not None:
            effect = self._effect_of_segment(resource)
        moves = effect.action == "update" and resource.live is not None and moves_gateway(resource)
        if moves and (reason := why_gateway_stays(resource, gateway_to_send(resource))):
            effect.impossible["gateway_ip"] = reason
        return effect

    def _effect_of_segment(self, resource: Resource) -> Effect:
        """Neutron lets a subnet join the only segment of its network, and nothing else."""
        wanted, reason = resource.properties["segment"], "a subnet cannot leave its segment"
        if wanted is None:
            return Effect(impossible={"segment": reason})
        may_join = isinstance(wanted, str) and not resource.body.get("segment_id")
        if may_join and len(KINDS["segment"].search(resource.cloud, network_id=resource.body["network_id"])) <= 1:
            return Effect(reversible=False, reason=reason)
        return Effect("replace", {"segment"})

    def predict(self, resource: Resource, name: str | None) -> Any:
        if name == "cidr" and isinstance(resource.declared["cidr"], str):
            return network_of_cidr(resource.declared["cidr"])
        return resource.declared["network"] if name == "network_id" else super().predict(resource, name)

    def provides(self, resource: Resource) -> Iterable[Hashable]:
        return [subnets_of(resource.properties["network"])]

    def wants(self, resource: Resource) -> Iterable[Claim]:
        gateway = [gateway_of(resource.id)] if resource.live is not None and moves_gateway(resource) else []
        return [*_cidr_claims(resource, own="CIDR: inside", wider="CIDR: around"), *gateway]

    def holds(self, resource: Resource) -> Iterable[Claim]:
        segment = [use_of("segment", id)] if (id := (resource.live or {}).get("segment_id")) else []
        return [*_cidr_claims(resource, own="CIDR: around", wider="CIDR: inside"), *segment]

    def read(self, resource: Resource) -> Properties:
        observed = super().read(resource) | {"gateway_ip": resource.body["gateway_ip"] or ""}
        if resource.body.get("segment_id"):
            neutrons = self._routes_to_other_segments(resource)
            observed["host_routes"] = [route for route in observed["host_routes"] if route not in neutrons]
        return observed

    def as_found(self, resource: Resource) -> Properties:
        return super().as_found(resource) | {"prefixlen": int(resource.body["cidr"].partition("/")[2])}

    def _routes_to_other_segments(self, resource: Resource) -> list[Body]:
        """On a routed network Neutron adds these, and puts them back after each update."""
        body, context = resource.body, resource.context
        others = (
            context.cache.get(SUBNETS, id)
            for id in (context.cache.get(NETWORKS, body["network_id"]) or {}).get("subnets", ())
        )
        cidrs = [other["cidr"] for other in others if other and other.get("segment_id") != body["segment_id"]]
        declared = resource.properties["host_routes"]
        routes = ({"destination": cidr, "nexthop": body["gateway_ip"]} for cidr in cidrs)
        return [route for route in routes if not (isinstance(declared, list) and route in declared)]

    def request(self, resource: Resource) -> Body:
        return _without_gateway(super().request(resource))

    def amendment(self, resource: Resource) -> Body:
        moved = {"gateway_ip": gateway_to_send(resource)} if moves_gateway(resource) else {}
        body = _without_gateway(moved | super().amendment(resource))
        if "gateway_ip" in body and "allocation_pools" not in body and resource.properties["allocation_pools"] is None:
            body["allocation_pools"] = pools_around(resource.body, body["gateway_ip"])
        return body

    def obstacles(self, resource: Resource) -> dict[ObjectId, str]:
        return ports_matching(resource, fixed_ips=f"subnet_id={resource.id}")


def _without_gateway(body: Body) -> Body:
    return body | {"gateway_ip": None} if body.get("gateway_ip") == "" else body
