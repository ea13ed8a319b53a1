"""The forward of one TCP or UDP port of a floating IP."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from ...cloud.endpoint import Body, Endpoint
from ...cloud.kinds import FLOATING_IPS, FLOATING_IPS_OF_PORT
from ...model.context import Context
from ...model.facets import Claim, HasLinks, HasOrder
from ...model.link_index import Link
from ...model.resource import Resource
from ...model.schema import Invalid, Prop, Properties
from ...values import UNKNOWN, reveal
from ..shared.link import may_take
from .forwarding import FORWARD, FORWARD_TYPE, forward_link, forwards_of
from .markerless import Markerless
from .router import ROUTING
from .routing import in_the_way_of_floating_ip, in_words, subnets_of_port, why_floating_ip_is_stranded


def _places(link: Link) -> set[Claim]:
    """Neutron has one forward from each outer port, and one to each inner port."""
    _, floating_ip, port, address, inner, protocol, outer = link
    return {("outer port", floating_ip, protocol, outer), ("inner port", port, address, protocol, inner)}


def _number(**more: Any) -> Prop:
    return Prop("integer", "update", minimum=1, maximum=65535, detaches=True, **more)


class FloatingIPPortForward(Markerless, HasLinks, HasOrder):
    name = FORWARD_TYPE
    kind = "port_forward"
    extension = "floating-ip-port-forwarding"
    is_link = True
    stands_back_by_deleting = True
    exclusive = {"outer port": "external_port", "inner port": "internal_port_number"}
    properties = {
        "floating_ip": Prop(required=True, lookup="floatingip", api=""),
        "protocol": Prop(change="update", required=True, choices=("tcp", "udp", "icmp", "sctp", "dccp"), detaches=True),
        "external_port": _number(required=True),
        "internal_port": Prop(change="update", required=True, lookup="port", api="internal_port_id", detaches=True),
        "internal_ip_address": Prop(change="update", required=True, format="ip", detaches=True),
        "internal_port_number": _number(api="internal_port"),
    }

    def prepare(self, properties: Properties, context: Context) -> Properties:
        if isinstance(address := reveal(properties["internal_ip_address"]), str) and ":" in address:
            raise Invalid("Neutron forwards only to an IPv4 address", "internal_ip_address")
        return properties | {"internal_port_number": properties["internal_port_number"] or properties["external_port"]}

    def vet(self, resource: Resource) -> None:
        address = resource.outlook.planned.get(("floatingip", resource.properties["floating_ip"]))
        if address and address.properties.get("port_id"):
            raise Invalid("a floating IP has either a port_id or port forwards", "floating_ip")

    def source(self, resource: Resource) -> Endpoint:
        return forwards_of(resource.applied["floating_ip"])

    def needs(self, resource: Resource) -> Iterable[Hashable]:
        return [ROUTING]

    def provides(self, resource: Resource) -> Iterable[Hashable]:
        """Neutron makes no forward to a port that has a floating IP, but lets one be added afterwards."""
        return [("forwards to", resource.properties["internal_port"])]

    def create_lock(self, resource: Resource) -> Hashable | None:
        """The first forward puts the floating IP on a router, and the last takes it off."""
        return ("forwards of", resource.properties["floating_ip"])

    def _declared(self, resource: Resource) -> Link:
        fields = {prop.api or name: resource.properties[name] for name, prop in self._sent()}
        return forward_link(resource.properties["floating_ip"], fields)

    def wants(self, resource: Resource) -> Iterable[Claim]:
        return _places(self._declared(resource))

    def holds(self, resource: Resource) -> Iterable[Claim]:
        """It gives way as a link, which can come back."""
        return ()

    def declared_links(self, resource: Resource) -> Iterable[Link]:
        return [self._declared(resource)]

    def held_links(self, resource: Resource) -> Iterable[Link]:
        return [forward_link(resource.applied["floating_ip"], resource.live)] if resource.live else []

    def _is_handed_over(self, resource: Resource, link: Link) -> bool:
        outlook = resource.outlook
        holders = outlook.links.holders.get(link, [])
        is_needed = any(each.object_id in outlook.planned or each.record.key in outlook.remade for each in holders)
        return resource.record.id is None and link == self._declared(resource) and bool(holders) and not is_needed

    def links_in_the_way(self, resource: Resource) -> Mapping[Link, str]:
        context, links, wanted = resource.context, resource.outlook.links, self._declared(resource)
        floating_ip, port = wanted[1:3]
        if self._is_handed_over(resource, wanted):
            return {}
        is_aimed = resource.record.id is None or "internal_port" in resource.changed
        address = resource.cache.get(FLOATING_IPS, floating_ip) if isinstance(floating_ip, str) else None
        on_port = resource.cache.get(FLOATING_IPS_OF_PORT, port) if is_aimed and isinstance(port, str) else None
        near = dict.fromkeys(links.of_kind(FORWARD, links.holders), "")
        near |= in_words(context, [*filter(None, [address]), *(on_port["items"] if on_port else ())])
        own, subnets = set(self.held_links(resource)), set(subnets_of_port(context, port))

        def is_in_the_way(link: Link) -> bool:
            if link[0] != FORWARD or (link not in own and _places(link) & _places(wanted)):
                return True
            # All forwards of a floating IP go through one router, and another subnet may have another.
            may_hold_router = link[1] == floating_ip and link in links.going and UNKNOWN not in subnets
            return may_hold_router and subnets.isdisjoint(subnets_of_port(context, link[2]))

        found = {link: words for link, words in near.items() if is_in_the_way(link)}
        return found | in_the_way_of_floating_ip(context, port)

    def why_stranded(self, resource: Resource, link: Link) -> str | None:
        return why_floating_ip_is_stranded(resource.context, link)

    def alike(self, resource: Resource) -> list[Body]:
        wanted = self._declared(resource)
        return [
            each for each in self.source(resource).search(resource.cloud) if forward_link(wanted[1], each) == wanted
        ]

    def reserve(self, resource: Resource) -> None:
        if not may_take(resource, self._declared(resource)):
            super().reserve(resource)

    def create(self, resource: Resource) -> Body:
        taken = self.alike(resource) if may_take(resource, self._declared(resource)) else []
        return self._heard(resource, taken[0]) if taken else super().create(resource)

    def amendment(self, resource: Resource) -> Body:
        """Neutron checks the fields against each other, and refuses even the same port if that has a floating IP."""
        body = self.request(resource) if resource.changed else {}
        return {key: value for key, value in body.items() if key != "internal_port_id" or value != resource.body[key]}

    def _heard(self, resource: Resource, body: Body) -> Body:
        resource.cache.forget(FLOATING_IPS, resource.applied["floating_ip"])
        return super()._heard(resource, body)

    def delete(self, resource: Resource) -> None:
        with resource.context.lock(self.create_lock(resource)):
            super().delete(resource)
        resource.cache.forget(FLOATING_IPS, resource.applied["floating_ip"])

    def as_found(self, resource: Resource) -> Properties:
        return {"floating_ip": resource.properties["floating_ip"]}
