"""Nova's old type for a floating IP, which Heat too carries out in Neutron."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

from ...cloud.endpoint import Body
from ...cloud.kinds import FLOATING_IPS, NETWORKS
from ...model.facets import HasOrder
from ...model.resource import Resource
from ...model.schema import Invalid, Prop
from ..neutron.floating_ip_import import ImportedFloatingIP
from ..neutron.net import subnets_of


class NovaFloatingIP(ImportedFloatingIP, HasOrder):
    name = "OS::Nova::FloatingIP"
    kind = "floatingip"
    extension = "router"
    endpoint = FLOATING_IPS
    counts_as = "floating_ips"
    named = False
    probed = False
    properties = {"pool": Prop(lookup="network", api="floating_network_id")}
    attributes = ("ip", "pool")

    def _network(self, resource: Resource) -> Any:
        if resource.properties["pool"] is not None:
            return resource.properties["pool"]
        external = NETWORKS.search(resource.cloud, **{"router:external": True})
        if len(external) != 1:
            raise Invalid(f"the project sees {len(external)} external networks: name one in pool", "pool")
        return external[0]["id"]

    def vet(self, resource: Resource) -> None:
        if resource.cloud.has_extension("router"):
            self._network(resource)

    def needs(self, resource: Resource) -> Iterable[Hashable]:
        return [subnets_of(resource.properties["pool"])]

    def request(self, resource: Resource) -> Body:
        return super().request(resource) | {"floating_network_id": self._network(resource)}

    def attribute(self, resource: Resource, name: str) -> Any:
        return super().attribute(resource, {"ip": "floating_ip_address", "pool": "floating_network_id"}.get(name, name))
