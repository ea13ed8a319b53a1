"""Networks on a segment that the operator chooses."""

from __future__ import annotations

from collections.abc import Iterable

from ...model.context import Context
from ...model.facets import Claim, HasClaims
from ...model.resource import Resource
from ...model.schema import ADMIN_STATE_UP, NAME, TAGS, Invalid, Prop, Properties
from ...values import is_known, reveal
from ..shared.rest import DNS_LABEL, TENANT
from .net import Net

NETWORK_TYPES = ("local", "vlan", "vxlan", "gre", "geneve", "flat")


def check_segment(given: Properties) -> None:
    for name, types in (
        ("segmentation_id", ("local", "flat")),
        ("physical_network", ("local", "vxlan", "gre", "geneve")),
    ):
        if isinstance(given[name], str | int) and given["network_type"] in types:
            raise Invalid(f"a {given['network_type']} network has no {name}", name)


def segment_claims(given: Properties) -> list[Claim]:
    segment = [given[name] for name in ("network_type", "physical_network", "segmentation_id")]
    return [("segment", *map(str, segment))] if is_known(segment) and (segment[0] == "flat" or segment[2]) else []


class ProviderNet(Net, HasClaims):
    name = "OS::Neutron::ProviderNet"
    extension = "provider"
    probed = False
    # Of a segment, Neutron changes only the id in place.
    properties = {
        "name": NAME,
        "network_type": Prop(required=True, choices=NETWORK_TYPES, api="provider:network_type"),
        "physical_network": Prop(api="provider:physical_network"),
        "segmentation_id": Prop(change="update", api="provider:segmentation_id", canonical=str),
        "admin_state_up": ADMIN_STATE_UP,
        "shared": Prop("boolean", "update", default=True),
        "port_security_enabled": Prop("boolean", "update", reset=True),
        "router_external": Prop("boolean", "update", default=False, api="router:external"),
        "dns_domain": DNS_LABEL,
        "availability_zone_hints": Prop("list", item=Prop(), unordered=True),
        "tags": TAGS,
        "tenant_id": TENANT,
    }
    attributes = ("segments", "status", "subnets")

    def prepare(self, properties: Properties, context: Context) -> Properties:
        properties = properties | {name: properties[name] or None for name in ("physical_network", "segmentation_id")}
        check_segment(reveal(properties))
        return properties

    def wants(self, resource: Resource) -> Iterable[Claim]:
        return segment_claims(resource.properties)

    def holds(self, resource: Resource) -> Iterable[Claim]:
        """Only a delete frees a segment, and a network that stays must not pay that for its old one."""
        return self.wants(resource) if resource.object_id in resource.outlook.doomed else []
