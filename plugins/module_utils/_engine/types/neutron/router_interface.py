"""A router's interface on a subnet."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from ...cloud.call_errors import NotFound
from ...cloud.endpoint import Body, Source
from ...cloud.gate import Location
from ...cloud.kinds import PORTS, PORTS_OF_DEVICE, ROUTERS, SUBNETS
from ...model.context import Context
from ...model.facets import Claim, HasCascade, HasClaims, HasComparison, HasOrder, use_of
from ...model.index import ObjectId
from ...model.link_index import Link
from ...model.resource import Resource
from ...model.schema import Invalid, Prop, Properties
from ..shared.link import LinkType
from .gateways import gateway_of, gateway_to_send, is_interface, moves_gateway
from .router import ROUTING
from .routing import FLOATING, INTERFACE, cidr_of, leaning_on_interface, overlap, subnets_held, subnets_joined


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
        return [("router interface", self._end(resource.properties)[1]), *self._gateway_address(resource)]

    def _gateway_address(self, resource: Resource) -> list[Claim]:
        """A new interface on a subnet takes that, perhaps from a port that goes."""
        id = resource.properties["subnet"]
        subnet = resource.cache.get(SUBNETS, id) if isinstance(id, str) and resource.record.id is None else None
        planned = resource.outlook.planned.get(("subnet", id))
        asked = gateway_to_send(planned) if planned and moves_gateway(planned) else None
        return [("ip", subnet["network_id"], asked or subnet["gateway_ip"])] if subnet else []

    def holds(self, resource: Resource) -> Iterable[Claim]:
        yield "router interface", self._end(resource.properties)[1]
        subnets, by_subnet = self._subnets(resource), resource.applied["subnet"]
        yield from [gateway_of(by_subnet)] if by_subnet else []
        yield from (use_of("subnet", id) for id in subnets)
        for ip in resource.live["fixed_ips"] if resource.live else []:
            if by_subnet == ip["subnet_id"]:
                yield "ip", resource.body["network_id"], ip["ip_address"]
            elif not by_subnet and (subnet := resource.outlook.planned.get(("subnet", ip["subnet_id"]))):
                yield from [gateway_of(subnet.id)] if (subnet.live or {}).get("gateway_ip") == ip["ip_address"] else []

    def declared_links(self, resource: Resource) -> Iterable[Link]:
        return [(INTERFACE, resource.properties["router"], *self._end(resource.properties))]

    def links_in_the_way(self, resource: Resource) -> Mapping[Link, str]:
        """A router is on no two subnets whose ranges overlap."""
        context, links, (wanted,) = resource.context, resource.outlook.links, self.declared_links(resource)
        going = [link for link in links.of_kind(INTERFACE, links.going) if link[1] == wanted[1]]
        cidrs = [cidr_of(context, id) for id in subnets_joined(context, wanted)] if going else []
        return {
            link: ""
            for link in going
            if any(overlap(cidr, cidr_of(context, id)) for id in subnets_held(context, link) for cidr in cidrs)
        }

    def links_leaning(self, resource: Resource) -> Mapping[Link, str]:
        return leaning_on_interface(resource.context, resource.applied["router"], self._subnets(resource))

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
        if self.is_strangers(resource):
            raise Invalid(f"the router has this interface already (port {resource.body['id']}), not from this stack")

    def create(self, resource: Resource) -> Body:
        if resource.live is not None:
            return self.identity(resource)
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
        resource.cache.forget(ROUTERS, resource.applied["router"])
        return {
            ("floatingip", link[1]) if link[0] == FLOATING else ("route", link): words
            for link, words in self.links_leaning(resource).items()
        }
