"""A router's gateway, as a resource of its own."""

from __future__ import annotations

from collections.abc import Hashable, Iterable

from ...cloud.endpoint import Body
from ...cloud.gate import Location
from ...cloud.kinds import FLOATING_IPS, ROUTERS
from ...model.facets import Claim, HasCascade, HasClaims, HasOrder
from ...model.index import ObjectId
from ...model.resource import Resource
from ...model.schema import Invalid, Prop
from .net import subnets_of
from .router import ROUTER, ROUTING, OnRouter


def _gateway_of(router: Body | None) -> str | None:
    return ((router or {}).get("external_gateway_info") or {}).get("network_id")


class RouterGateway(OnRouter, HasOrder, HasClaims, HasCascade):
    name = "OS::Neutron::RouterGateway"
    properties = {"router_id": ROUTER, "network": Prop(required=True, lookup="network", old_names=("network_id",))}

    def provides(self, resource: Resource) -> Iterable[Hashable]:
        return [ROUTING]

    def needs(self, resource: Resource) -> Iterable[Hashable]:
        return [subnets_of(resource.properties["network"])]

    def wants(self, resource: Resource) -> Iterable[Claim]:
        return [("gateway", resource.properties["router_id"])]

    def releases_by_deleting(self, claims: set[Claim]) -> bool:
        """The successor sets the gateway over it: Neutron clears none that floating IPs use."""
        return False

    def locations(self, resource: Resource) -> Iterable[Location]:
        return [ROUTERS.location(self.router_id(resource), "gateway")]

    def takes_from(self, resource: Resource) -> Iterable[ObjectId]:
        router = resource.properties["router_id"]
        network = _gateway_of(resource.cache.get(ROUTERS, router)) if isinstance(router, str) else None
        return [] if network in (None, resource.properties["network"]) else [("router", router)]

    def identity(self, resource: Resource) -> Body:
        return {"id": f"{resource.applied['router_id']}:{resource.applied['network']}"}

    def look(self, resource: Resource) -> Body | None:
        network = _gateway_of(resource.cache.get(ROUTERS, self.router_id(resource)))
        return self.identity(resource) if network == resource.applied["network"] else None

    def reserve(self, resource: Resource) -> None:
        router = resource.properties["router_id"]
        network = _gateway_of(resource.cache.fetch(ROUTERS, router))
        owner = resource.index.find("router", router)
        declared_twice = owner is not None and not owner.external and network == resource.properties["network"]
        set_by_stack = any(
            str(record.id).startswith(f"{router}:") and record.type == self.name for record in resource.index.records()
        )
        if network and not (declared_twice or set_by_stack):
            raise Invalid(f"the router has a gateway already, on network {network}, and not from this resource")

    def create(self, resource: Resource) -> Body:
        given = resource.properties
        if _gateway_of(resource.cache.get(ROUTERS, given["router_id"])) != given["network"]:
            self.put(resource, {"external_gateway_info": {"network_id": given["network"]}})
        return self.identity(resource)

    def delete(self, resource: Resource) -> None:
        if resource.refresh():
            self.put(resource, {"external_gateway_info": {}})

    def obstacles(self, resource: Resource) -> dict[ObjectId, str]:
        floating = FLOATING_IPS.search(resource.cloud, router_id=self.router_id(resource))
        return {("floatingip", ip["id"]): f"floating IP {ip['floating_ip_address']} ({ip['id']})" for ip in floating}
