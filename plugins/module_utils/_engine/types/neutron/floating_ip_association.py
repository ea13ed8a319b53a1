"""The association of a floating IP with a port."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

from ...cloud.endpoint import Body, Source
from ...cloud.gate import Location
from ...cloud.kinds import FLOATING_IPS
from ...model.facets import Claim, HasCascade, HasClaims, HasComparison, HasOrder
from ...model.index import ObjectId
from ...model.link_index import Link
from ...model.markers import unmarked
from ...model.resource import Resource
from ...model.schema import Prop, Properties
from ..shared.link import LinkType
from .floating_ip import (
    FIXED_IP_CLAIM,
    PointsFloatingIP,
    held_fixed_ip,
    in_use,
    is_readdressed,
    is_there,
    link_claims,
    wanted_fixed_ip,
)
from .port import point_floating_ip
from .router import ROUTING
from .routing import floating_link


class FloatingIPAssociation(PointsFloatingIP, LinkType, HasComparison, HasOrder, HasClaims, HasCascade):
    name = "OS::Neutron::FloatingIPAssociation"
    moves = "points the floating IP anew"
    properties = {
        "floatingip_id": Prop(required=True, lookup="floatingip"),
        "port_id": Prop(required=True, lookup="port"),
        "fixed_ip_address": Prop(change="update", format="ip"),
    }

    def to_reapply(self, resource: Resource) -> dict[str, str]:
        return {"fixed_ip_address": "follows its port's new address"} if is_readdressed(resource) else {}

    def needs(self, resource: Resource) -> Iterable[Hashable]:
        return [ROUTING, ("forwards to", resource.properties["port_id"])]

    def declared_links(self, resource: Resource) -> Iterable[Link]:
        return [self._declared(resource)]

    def _declared(self, resource: Resource) -> Link:
        given = resource.properties
        return floating_link(resource.context, given["floatingip_id"], given["port_id"], given["fixed_ip_address"])

    def _link(self, resource: Resource) -> list[Claim]:
        return link_claims(resource.properties["floatingip_id"], resource.properties["port_id"])

    def wants(self, resource: Resource) -> Iterable[Claim]:
        return [*self._link(resource), *wanted_fixed_ip(resource)]

    def holds(self, resource: Resource) -> Iterable[Claim]:
        return [*self._link(resource), *held_fixed_ip(resource)]

    def releases_by_deleting(self, claims: set[Claim]) -> bool:
        return any(claim[0] != FIXED_IP_CLAIM for claim in claims)

    def release(self, resource: Resource, claims: set[Claim]) -> None:
        """Until its own step points it again, the association counts as being there."""
        resource.data["let_go"] = True
        resource.save()
        point_floating_ip(resource.context, resource.applied["floatingip_id"], None)

    def locations(self, resource: Resource) -> Iterable[Location]:
        return [FLOATING_IPS.location(resource.applied["floatingip_id"], "port")]

    def takes_from(self, resource: Resource) -> Iterable[ObjectId]:
        return in_use(resource.context, self._declared(resource))

    def watches(self, resource: Resource) -> Iterable[tuple[Source, str]]:
        return [(FLOATING_IPS, resource.applied["floatingip_id"])]

    def look(self, resource: Resource) -> Body | None:
        address = resource.cache.get(FLOATING_IPS, resource.applied["floatingip_id"])
        ports = [resource.applied["port_id"], *([None] if resource.data.get("let_go") else [])]
        return address if address and address["port_id"] in ports else None

    def identity(self, resource: Resource) -> Body:
        """One that repairs a lost association has its id, so the clean-up of the lost one leaves the link alone."""
        return {"id": f"{resource.applied['floatingip_id']}:{resource.applied['port_id']}"}

    def attribute(self, resource: Resource, name: str) -> Any:
        return unmarked(resource.body)

    def read(self, resource: Resource) -> Properties:
        return {"fixed_ip_address": resource.body["fixed_ip_address"]}

    def create(self, resource: Resource) -> Body:
        if not is_there(resource.context, self._declared(resource)):
            self.update(resource)
        return self.identity(resource)

    def update(self, resource: Resource) -> None:
        given = resource.properties
        point_floating_ip(resource.context, given["floatingip_id"], given["port_id"], given["fixed_ip_address"])
        resource.data.pop("let_go", None)

    def delete(self, resource: Resource) -> None:
        if resource.refresh():
            point_floating_ip(resource.context, resource.applied["floatingip_id"], None)
