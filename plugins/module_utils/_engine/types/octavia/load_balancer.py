"""Load balancers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ...cloud.call_errors import Unavailable
from ...cloud.endpoint import Body
from ...model.context import Context
from ...model.facets import Claim, HasClaims, HasLinks, use_of
from ...model.link_index import Link
from ...model.resource import Resource
from ...model.schema import ADMIN_STATE_UP, NAME, Prop
from ..neutron.routing import own_floating_ips
from .octavia_api import LOAD_BALANCERS
from .octavia_type import DESCRIPTION, PROJECT, OctaviaType, claim


class LoadBalancer(OctaviaType, HasClaims, HasLinks):
    name = "OS::Octavia::LoadBalancer"
    aliases = ("OS::Neutron::LBaaS::LoadBalancer",)
    kind = "loadbalancer"
    endpoint = LOAD_BALANCERS
    counts_as = "ports"
    probed = True
    # Up to Victoria, a balancer keeps its port on the subnet of any member that it ever had.
    deleted_before = ("subnet", "network")
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "provider": Prop(),
        "vip_address": Prop(format="ip"),
        "vip_subnet": Prop(required=True, lookup="subnet", api="vip_subnet_id"),
        "admin_state_up": ADMIN_STATE_UP,
        "tenant_id": PROJECT,
        "flavor": Prop(lookup="loadbalancer_flavor", api="flavor_id"),
        "availability_zone": Prop(),
    }
    attributes = ("flavor_id", "pools", "vip_address", "vip_port_id", "vip_subnet_id")
    set_by_parts = ("pools", "show")

    def balancer(self, resource: Resource) -> str | None:
        return resource.record.id

    def marked(self, context: Context) -> list[Body]:
        """Every new stack asks, and most need no Octavia: they must not wait for one that is down."""
        own = {"project_id": context.cloud.project_id}
        try:
            return context.cloud.load_balancer.list(
                LOAD_BALANCERS.path, LOAD_BALANCERS.plural, params=own, retries=False
            )
        except Unavailable as error:
            context.warn(f"Octavia could not be asked for load balancers of this stack, so the run goes on: {error}")
            return []

    def predict(self, resource: Resource, name: str | None) -> Any:
        given = {"vip_address": resource.declared["vip_address"], "vip_subnet_id": resource.declared["vip_subnet"]}
        return given.get(name or "") or super().predict(resource, name)

    def wants(self, resource: Resource) -> Iterable[Claim]:
        return claim("virtual address", resource.properties["vip_subnet"], resource.properties["vip_address"])

    def holds(self, resource: Resource) -> Iterable[Claim]:
        body = resource.body
        yield from claim("virtual address", body["vip_subnet_id"], body["vip_address"])
        yield from claim("ip", body["vip_network_id"], body["vip_address"])
        yield use_of("subnet", body["vip_subnet_id"])

    def create(self, resource: Resource) -> Body:
        return self.send_create(resource)

    def links_leaning(self, resource: Resource) -> Mapping[Link, str]:
        """Its port goes with it."""
        return own_floating_ips(resource.context, resource.body["vip_port_id"])
