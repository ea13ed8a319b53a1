"""The segments of a routed network."""

from __future__ import annotations

from collections.abc import Hashable, Iterable

from ...cloud.endpoint import Body, Related
from ...cloud.kinds import KINDS, NETWORKS, SUBNETS
from ...model.context import Context
from ...model.facets import Claim, HasClaims, HasOrder
from ...model.index import ObjectId
from ...model.resource import Resource
from ...model.schema import NAME, Invalid, Prop, Properties
from ...values import reveal
from ..shared.rest import RestType
from .provider_net import NETWORK_TYPES, check_segment, segment_claims


class Segment(RestType, HasClaims, HasOrder):
    name = "OS::Neutron::Segment"
    kind = "segment"
    extension = "segment"
    endpoint = KINDS["segment"]
    probed = False
    exclusive = {"segment": "segment"}
    properties = {
        "network": Prop(required=True, lookup="network", api="network_id"),
        "network_type": Prop(required=True, choices=NETWORK_TYPES),
        "physical_network": Prop(),
        "segmentation_id": Prop("integer", minimum=1),
        "name": NAME,
        "description": Prop(change="update", reset=""),
    }

    def prepare(self, properties: Properties, context: Context) -> Properties:
        properties = properties | {"physical_network": properties["physical_network"] or None}
        given = reveal(properties)
        check_segment(given)
        for name, types in (("physical_network", ("flat", "vlan")), ("segmentation_id", ("vlan",))):
            if given[name] is None and given["network_type"] in types:
                raise Invalid(f"a {given['network_type']} segment needs a {name}", "network_type")
        number = given["segmentation_id"]
        if given["network_type"] == "vlan" and isinstance(number, int) and number > 4094:
            raise Invalid("a vlan's segmentation_id is at most 4094", "segmentation_id")
        return properties

    def wants(self, resource: Resource) -> Iterable[Claim]:
        return segment_claims(resource.properties)

    def create_lock(self, resource: Resource) -> Hashable | None:
        """Neutron numbers a network's segments by counting them."""
        return ("segments of", resource.properties["network"])

    def marked(self, context: Context) -> list[Body]:
        """A segment has no project but its network's."""
        networks = NETWORKS.search(context.cloud, project_id=context.cloud.project_id, fields="id")
        found = Related(self.endpoint, "network_id").read_many(context.cloud, [each["id"] for each in networks])
        return [segment for each in found.values() for segment in each["items"]]

    def obstacles(self, resource: Resource) -> dict[ObjectId, str]:
        subnets = SUBNETS.search(resource.cloud, segment_id=resource.id)
        return {("subnet", subnet["id"]): f"subnet {subnet['id']}" for subnet in subnets}
