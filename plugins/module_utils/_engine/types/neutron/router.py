"""Routers."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from ...cloud.endpoint import Body, Source
from ...cloud.kinds import PORTS, ROUTERS
from ...model.facets import HasComparison, HasLinks, HasOrder
from ...model.index import ObjectId
from ...model.link_index import Link
from ...model.resource import Resource
from ...model.schema import ADMIN_STATE_UP, NAME, TAGS, Prop, Properties
from ...model.updates import value_to_send, values_given
from ...values import UNKNOWN, Unknown, is_known
from ..shared.link import LinkType
from ..shared.rest import TENANT, VALUE_SPECS, RestType, ports_in_the_way
from .gateways import is_interface
from .net import subnets_of
from .routing import GATEWAY, gateway_network, in_the_way_of_gateway, leaning_on_gateway

ROUTING = "routing"
"""Provided by routers, gateways and interfaces: a floating IP needs a way from its port to its network."""

_AGENTS = "placing agents is left to Neutron's scheduler"
_EXTERNAL_IP = Prop(
    "map",
    fields={"ip_address": Prop(format="ip"), "subnet": Prop(lookup="subnet", api="subnet_id")},
    needs_a_field=True,
)
_GATEWAY = {
    "network": Prop(required=True, lookup="network", api="network_id"),
    "enable_snat": Prop("boolean"),
    "external_fixed_ips": Prop("list", item=_EXTERNAL_IP, unordered=True),
}


def _meets(observed: Any, declared: Any) -> bool:
    """Whether all that is declared is there; Neutron fills in the rest."""
    if isinstance(declared, dict):
        return isinstance(observed, dict) and all(_meets(observed.get(key), item) for key, item in declared.items())
    if isinstance(declared, list):
        return all(any(_meets(other, item) for other in observed or []) for item in declared)
    return declared is None or bool(declared == observed)


def interfaces_of(router: Resource) -> list[Body]:
    return list(filter(is_interface, PORTS.search(router.cloud, device_id=router.id)))


def _network(gateway: Any) -> Any:
    return gateway["network"] if isinstance(gateway, dict) else gateway and UNKNOWN


class Router(RestType, HasComparison, HasOrder, HasLinks):
    name = "OS::Neutron::Router"
    kind = "router"
    extension = "router"
    endpoint = ROUTERS
    counts_as = "routers"
    properties = {
        "name": NAME,
        "external_gateway_info": Prop("map", "update", fields=_GATEWAY, reset=None, detaches=True),
        "value_specs": VALUE_SPECS,
        "admin_state_up": ADMIN_STATE_UP,
        "l3_agent_id": Prop(refused=_AGENTS),
        "l3_agent_ids": Prop("list", refused=_AGENTS),
        "distributed": Prop("boolean"),
        "ha": Prop("boolean"),
        "availability_zone_hints": Prop("list", item=Prop(), unordered=True),
        "tags": TAGS,
        "tenant_id": TENANT,
    }
    extensions = RestType.extensions | {
        "distributed": "dvr",
        "ha": "l3-ha",
        "availability_zone_hints": "router_availability_zone",
    }
    attributes = ("admin_state_up", "external_gateway_info", "name", "status", "tenant_id")

    def provides(self, resource: Resource) -> Iterable[Hashable]:
        return [ROUTING]

    def needs(self, resource: Resource) -> Iterable[Hashable]:
        gateway = resource.properties["external_gateway_info"]
        return [subnets_of(gateway["network"])] if isinstance(gateway, dict) else []

    def declared_links(self, resource: Resource) -> Iterable[Link]:
        network = _network(resource.properties["external_gateway_info"])
        return [(GATEWAY, resource.record.id or Unknown(resource.record.address), network)] if network else []

    def held_links(self, resource: Resource) -> Iterable[Link]:
        network = gateway_network(resource.live)
        is_own = network and any(values_given(resource, "external_gateway_info"))
        return [(GATEWAY, resource.id, network)] if is_own else []

    def _hands_gateway_on(self, resource: Resource) -> bool:
        link = (GATEWAY, resource.record.id, gateway_network(resource.live))
        return resource.properties["external_gateway_info"] is None and link in resource.outlook.links.handed_on

    def ignores(self, resource: Resource) -> set[str]:
        """A RouterGateway cannot say more than the network, so any further setting is taken back."""
        given = filter(None, values_given(resource, "external_gateway_info"))
        is_plain = all(each["enable_snat"] is None for each in given)
        return {"external_gateway_info"} if self._hands_gateway_on(resource) and is_plain else set()

    def amendment(self, resource: Resource) -> Body:
        body = super().amendment(resource)
        if "external_gateway_info" in body and self._hands_gateway_on(resource):
            body["external_gateway_info"] = {"network_id": gateway_network(resource.live)}
        return body

    def links_in_the_way(self, resource: Resource) -> Mapping[Link, str]:
        if "external_gateway_info" not in resource.changed or self._hands_gateway_on(resource):
            return {}
        network, now = _network(value_to_send(resource, "external_gateway_info")), gateway_network(resource.live)
        holders = resource.outlook.links.holders.get((GATEWAY, resource.id, now), []) if now != network else []
        found = in_the_way_of_gateway(resource.context, resource.id, network)
        return found | {(GATEWAY, resource.id, now): ""} if any(each.type is not self for each in holders) else found

    def links_leaning(self, resource: Resource) -> Mapping[Link, str]:
        return leaning_on_gateway(resource.context, resource.id)

    def cut(self, resource: Resource, links: set[Link]) -> None:
        if (GATEWAY, resource.id, gateway_network(resource.live)) in links:
            self.put(resource, {"external_gateway_info": {}})

    def read(self, resource: Resource) -> Properties:
        observed, declared = super().read(resource), resource.properties["external_gateway_info"]
        gateway = observed.get("external_gateway_info")
        if declared and is_known(declared) and _meets(gateway, declared):
            observed["external_gateway_info"] = declared
        elif gateway:
            # A member may not ask for these two, so an undo must not send them back unasked.
            given = resource.applied["external_gateway_info"] or {}
            observed["external_gateway_info"] = {
                key: value if key == "network" or given.get(key) is not None else None for key, value in gateway.items()
            }
        return observed

    def obstacles(self, resource: Resource) -> dict[ObjectId, str]:
        return ports_in_the_way(interfaces_of(resource))


ROUTER = Prop(required=True, lookup="router")


class OnRouter(LinkType):
    router_property = "router_id"

    def router_id(self, resource: Resource) -> Any:
        return resource.applied[self.router_property]

    def watches(self, resource: Resource) -> Iterable[tuple[Source, str]]:
        return [(ROUTERS, resource.applied[self.router_property])]

    def put(self, resource: Resource, body: Body, action: str = "") -> None:
        id = self.router_id(resource)
        try:
            resource.cloud.network.put(ROUTERS.url(id) + action, {"router": body})
        finally:
            resource.cache.forget(ROUTERS, id)
