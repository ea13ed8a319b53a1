"""A router's gateway, as a resource of its own."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping

from ...cloud.endpoint import Body
from ...cloud.gate import Location
from ...cloud.kinds import FLOATING_IPS, ROUTERS
from ...model.facets import HasCascade, HasOrder
from ...model.index import ObjectId
from ...model.link_index import Link
from ...model.resource import Resource
from ...model.schema import Invalid, Prop
from ..shared.link import may_take
from .net import subnets_of
from .router import ROUTER, ROUTING, OnRouter
from .routing import GATEWAY, gateway_network, leaning_on_gateway


class RouterGateway(OnRouter, HasOrder, HasCascade):
    name = "OS::Neutron::RouterGateway"
    properties = {"router_id": ROUTER, "network": Prop(required=True, lookup="network", old_names=("network_id",))}

    def provides(self, resource: Resource) -> Iterable[Hashable]:
        return [ROUTING]

    def needs(self, resource: Resource) -> Iterable[Hashable]:
        return [subnets_of(resource.properties["network"])]

    def declared_links(self, resource: Resource) -> Iterable[Link]:
        return [(GATEWAY, resource.properties["router_id"], resource.properties["network"])]

    def links_in_the_way(self, resource: Resource) -> Mapping[Link, str]:
        links, router = resource.outlook.links, resource.properties["router_id"]
        return {link: "" for link in links.of_kind(GATEWAY, links.going) if link[1] == router}

    def links_leaning(self, resource: Resource) -> Mapping[Link, str]:
        return leaning_on_gateway(resource.context, self.router_id(resource))

    def locations(self, resource: Resource) -> Iterable[Location]:
        return [ROUTERS.location(self.router_id(resource), "gateway")]

    def identity(self, resource: Resource) -> Body:
        return {"id": f"{resource.applied['router_id']}:{resource.applied['network']}"}

    def look(self, resource: Resource) -> Body | None:
        network = gateway_network(resource.cache.get(ROUTERS, self.router_id(resource)))
        return self.identity(resource) if network == resource.applied["network"] else None

    def _was_set_by_stack(self, resource: Resource) -> bool:
        """Then another gateway on the router is drift."""
        router = resource.properties["router_id"]
        return any(
            str(record.id).startswith(f"{router}:") and record.type == self.name for record in resource.index.records()
        )

    def takes_from(self, resource: Resource) -> Iterable[ObjectId]:
        router = resource.properties["router_id"]
        network = gateway_network(resource.cache.get(ROUTERS, router)) if isinstance(router, str) else None
        is_own = (GATEWAY, router, network) in resource.outlook.links.holders
        return [] if is_own or network in (None, resource.properties["network"]) else [("router", router)]

    def reserve(self, resource: Resource) -> None:
        router = resource.properties["router_id"]
        network = gateway_network(resource.cache.fetch(ROUTERS, router))
        owner = resource.index.find("router", router)
        is_own = (owner is not None and not owner.external) or may_take(resource, (GATEWAY, router, network))
        is_as_declared = is_own and network == resource.properties["network"]
        if network and not (is_as_declared or self._was_set_by_stack(resource)):
            raise Invalid(f"the router has a gateway already, on network {network}, and not from this resource")

    def create(self, resource: Resource) -> Body:
        given = resource.properties
        if gateway_network(resource.cache.get(ROUTERS, given["router_id"])) != given["network"]:
            self.put(resource, {"external_gateway_info": {"network_id": given["network"]}})
        return self.identity(resource)

    def delete(self, resource: Resource) -> None:
        if resource.refresh():
            self.put(resource, {"external_gateway_info": {}})

    def obstacles(self, resource: Resource) -> dict[ObjectId, str]:
        floating = FLOATING_IPS.search(resource.cloud, router_id=self.router_id(resource))
        return {
            ("floatingip", each["id"]): f"floating IP {each['floating_ip_address']} ({each['id']})" for each in floating
        }
