"""A router's interface on a subnet."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

from ...cloud.call_errors import NotFound
from ...cloud.endpoint import Body, Source
from ...cloud.gate import Location
from ...cloud.kinds import PORTS, PORTS_OF_DEVICE, ROUTERS
from ...model.context import Context
from ...model.facets import Claim, HasCascade, HasClaims, HasComparison, HasOrder, use_of
from ...model.index import ObjectId
from ...model.resource import Resource
from ...model.schema import Invalid, Prop, Properties
from ..shared.link import LinkType
from .gateways import floating_ips_behind, gateway_of, is_interface, moves_gateway
from .router import ROUTING


class RouterInterface(LinkType, HasComparison, HasOrder, HasClaims, HasCascade):
    name = "OS::Neutron::RouterInterface"
    properties = {
        "router": Prop(required=True, lookup="router", old_names=("router_id",)),
        "subnet": Prop(lookup="subnet", old_names=("subnet_id",)),
        "port": Prop(lookup="port", old_names=("port_id",)),
    }

    def prepare(self, properties: Properties, context: Context) -> Properties:
        if (properties["subnet"] is None) == (properties["port"] is None):
            raise Invalid("give either subnet or port", "subnet")
        return properties

    def _end(self, properties: Properties) -> tuple[str, Any]:
        return ("subnet_id", properties["subnet"]) if properties["subnet"] else ("port_id", properties["port"])

    def identity(self, resource: Resource) -> Body:
        key, value = self._end(resource.applied)
        return {"id": f"{resource.applied['router']}:{key}={value}"}

    def _subnets(self, resource: Resource) -> list[str]:
        """The IPv6 subnets of one network share a port, though each has an interface of its own."""
        held = [ip["subnet_id"] for ip in resource.live["fixed_ips"]] if resource.live else []
        return [id for id in held if resource.applied["subnet"] in (None, id)]

    def to_reapply(self, resource: Resource) -> dict[str, str]:
        subnet = resource.outlook.planned.get(("subnet", resource.properties["subnet"]))
        return {"subnet": "follows its subnet's new gateway"} if subnet and moves_gateway(subnet) else {}

    def vet(self, resource: Resource) -> None:
        subnet = resource.outlook.planned.get(("subnet", resource.properties["subnet"]))
        if subnet is None or subnet.properties["value_specs"]:
            return
        if subnet.properties["gateway_ip"] == "":
            raise Invalid("its subnet has no gateway_ip for the router to take. Give it one, or name a port", "subnet")
        if subnet.properties["ipv6_address_mode"] and subnet.properties["ipv6_ra_mode"] is None:
            raise Invalid("its subnet expects a router outside Neutron. Give the subnet an ipv6_ra_mode", "subnet")

    def quota(self, resource: Resource) -> dict[str, int]:
        return {"ports": 1} if resource.properties["subnet"] else {}

    def provides(self, resource: Resource) -> Iterable[Hashable]:
        return [ROUTING]

    def wants(self, resource: Resource) -> Iterable[Claim]:
        return [("router interface", self._end(resource.properties)[1])]

    def holds(self, resource: Resource) -> Iterable[Claim]:
        gateway = [gateway_of(resource.applied["subnet"])] if resource.applied["subnet"] else []
        return [*self.wants(resource), *gateway, *(use_of("subnet", id) for id in self._subnets(resource))]

    def locations(self, resource: Resource) -> Iterable[Location]:
        return [ROUTERS.location(resource.applied["router"], "interface", self._end(resource.applied)[1])]

    def takes_along(self, resource: Resource) -> Iterable[ObjectId]:
        return [("port", resource.applied["port"])] if resource.applied["port"] else []

    def watches(self, resource: Resource) -> Iterable[tuple[Source, str]]:
        return [(PORTS_OF_DEVICE, resource.applied["router"])]

    def look(self, resource: Resource) -> Body | None:
        key, value = self._end(resource.applied)
        for port in (resource.cache.get(PORTS_OF_DEVICE, resource.applied["router"]) or {"items": []})["items"]:
            ends = [port["id"]] if key == "port_id" else [ip["subnet_id"] for ip in port["fixed_ips"]]
            if value in ends and is_interface(port):
                return dict(port)
        return None

    def reserve(self, resource: Resource) -> None:
        if resource.refresh():
            raise Invalid(f"the router has this interface already (port {resource.body['id']}), not from this stack")

    def create(self, resource: Resource) -> Body:
        path = f"{ROUTERS.url(resource.properties['router'])}/add_router_interface"
        resource.cloud.network.put(path, dict([self._end(resource.properties)]), repeatable=False)
        resource.cache.forget(PORTS_OF_DEVICE, resource.properties["router"])
        return self.identity(resource)

    def delete(self, resource: Resource) -> None:
        (key, value), router = self._end(resource.applied), resource.applied["router"]
        # If two subnets leave a port that they share at once, Neutron keeps the port, with no address.
        port = (resource.live or {}).get("id", value)
        try:
            with resource.context.lock(("interface", port)):
                resource.cloud.network.put(f"{ROUTERS.url(router)}/remove_router_interface", {key: value})
        except NotFound:
            return
        finally:
            # Neutron deletes the interface's port with it, also one that the template made.
            resource.cache.forget(PORTS, value)
            resource.cache.forget(PORTS_OF_DEVICE, router)

    def obstacles(self, resource: Resource) -> dict[ObjectId, str]:
        return {
            ("floatingip", ip["id"]): f"floating IP {ip['floating_ip_address']} ({ip['id']}) on port {ip['port_id']}"
            for ip in floating_ips_behind(resource.cloud, resource.applied["router"], self._subnets(resource))
        }
