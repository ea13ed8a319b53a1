"""Networks."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

from ...cloud.kinds import NETWORKS, SUBNETS
from ...model.context import Context
from ...model.facets import HasCascade
from ...model.index import ObjectId
from ...model.resource import Resource
from ...model.schema import ADMIN_STATE_UP, NAME, TAGS, Invalid, Prop
from ...values import UNKNOWN, Unknown
from ..shared.rest import DNS_LABEL, QOS_POLICY, TENANT, VALUE_SPECS, RestType, ports_matching


def subnets_of(network: Any) -> Hashable:
    return ("subnets", network)


def network_of_subnet(subnet: Any, context: Context, name: str) -> Any:
    """`name` is the property that gives the subnet."""
    planned = context.outlook.planned.get(("subnet", subnet))
    if planned and (isinstance(subnet, Unknown) or context.offline):
        return planned.declared.get("network", UNKNOWN)
    if isinstance(subnet, Unknown):
        return UNKNOWN
    if context.offline:
        return f"the network of {subnet}"
    body = context.cache.get(SUBNETS, subnet)
    if body is None:
        raise Invalid(f"subnet {subnet} no longer exists", name)
    return body["network_id"]


class Net(RestType, HasCascade):
    name = "OS::Neutron::Net"
    kind = "network"
    endpoint = NETWORKS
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

    def attribute(self, resource: Resource, name: str) -> Any:
        if name == "segments" and resource.cloud.has_extension("segment"):
            return resource.cloud.network.list("/segments", "segments", params={"network_id": resource.id})
        return super().attribute(resource, name)

    def takes_along(self, resource: Resource) -> Iterable[ObjectId]:
        return [("subnet", id) for id in (resource.live or {}).get("subnets", ())]

    def obstacles(self, resource: Resource) -> dict[ObjectId, str]:
        return ports_matching(resource, network_id=resource.id)
