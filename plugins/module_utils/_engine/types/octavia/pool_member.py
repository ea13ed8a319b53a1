"""A pool's members."""

from __future__ import annotations

from collections.abc import Iterable

from ...cloud.endpoint import Body
from ...model.facets import Claim, Follower, HasClaims, use_of
from ...model.resource import Resource
from ...model.schema import ADMIN_STATE_UP, Prop
from .octavia_api import POOLS, Objects, members_of
from .octavia_type import PORT_NUMBER, OctaviaType, balancer_above, claim, parent_id


class PoolMember(OctaviaType, HasClaims, Follower):
    name = "OS::Octavia::PoolMember"
    aliases = ("OS::Neutron::LBaaS::PoolMember",)
    kind = "member"
    named = False
    follows = ("OS::Neutron::Port",)
    sends_traffic = True
    properties = {
        "pool": Prop(required=True, lookup="pool", api=""),
        "address": Prop(required=True, format="ip"),
        "protocol_port": PORT_NUMBER,
        "subnet": Prop(lookup="subnet", api="subnet_id"),
        "monitor_address": Prop(change="update", format="ip", reset=None),
        "monitor_port": Prop("integer", "update", minimum=1, maximum=65535, reset=None),
        "weight": Prop("integer", "update", default=1, minimum=0, maximum=256),
        "admin_state_up": ADMIN_STATE_UP,
        "tags": Prop("list", "update", default=[], item=Prop(maximum=255), unordered=True, additive=True),
    }

    def source(self, resource: Resource) -> Objects:
        return members_of(parent_id(resource, "pool"))

    def balancer(self, resource: Resource) -> str | None:
        return balancer_above(resource.context, POOLS, parent_id(resource, "pool"))

    def wants(self, resource: Resource) -> Iterable[Claim]:
        given = resource.properties
        return claim("pool member", given["pool"], given["address"], given["protocol_port"])

    def holds(self, resource: Resource) -> Iterable[Claim]:
        # Octavia puts a port of its own on a member's subnet.
        subnet = resource.body["subnet_id"]
        return [*self.wants(resource), *([use_of("subnet", subnet)] if subnet else [])]

    def stand_back(self, resource: Resource) -> None:
        """Disabled rather than deleted: it keeps its id, and one call brings it back."""
        if (body := resource.refresh()) and body["admin_state_up"]:
            resource.data["stood_back"] = True
            resource.save()
            self.put(resource, {"admin_state_up": False})

    def amendment(self, resource: Resource) -> Body:
        body = super().amendment(resource)
        if resource.data.get("stood_back"):
            body["admin_state_up"] = resource.properties["admin_state_up"]
        return body

    def update(self, resource: Resource) -> None:
        super().update(resource)
        resource.data.pop("stood_back", None)
