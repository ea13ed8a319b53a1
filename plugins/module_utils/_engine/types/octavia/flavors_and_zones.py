"""What an operator offers to load balancers: flavors and availability zones, each with a profile behind it."""

from __future__ import annotations

import json
from typing import Any

from ...cloud.endpoint import Body, Endpoint
from ...cloud.kinds import KINDS
from ...model.context import Context
from ...model.index import ObjectId
from ...model.resource import Resource
from ...model.resource_type import Effect
from ...model.schema import NAME, Invalid, Prop, Properties
from ...values import reveal
from ..shared.known_by_name import NamedLater, UniqueName
from .octavia_api import LOAD_BALANCERS
from .octavia_type import DESCRIPTION

_OFFER = {"description": DESCRIPTION, "enabled": Prop("boolean", "update", default=True)}
_PROFILE = {"name": NAME, "provider_name": Prop(change="update", required=True)}
_DATA = Prop(change="update", required=True, maximum=4096)


class _Offer(UniqueName):
    service = "load-balancer"
    used_as: str
    """The field of a load balancer that names it."""

    def obstacles(self, resource: Resource) -> dict[ObjectId, str]:
        users = LOAD_BALANCERS.search(resource.cloud, **{self.used_as: resource.id})
        return {("loadbalancer", each["id"]): f"load balancer {each['id']}" for each in users}


class BalancerFlavor(_Offer):
    name = "OS::Octavia::Flavor"
    kind = "loadbalancer_flavor"
    endpoint = KINDS[kind]
    used_as = "flavor_id"
    properties = {
        "name": NAME,
        "flavor_profile": Prop(required=True, lookup="loadbalancer_flavor_profile", api="flavor_profile_id"),
        **_OFFER,
    }
    attributes = ("flavor_profile_id",)


class AvailabilityZone(_Offer):
    """Its name is its id."""

    name = "OS::Octavia::AvailabilityZone"
    kind = "loadbalancer_zone"
    endpoint = KINDS[kind]
    used_as = "availability_zone"
    properties = {
        "name": Prop(maximum=255),
        "availability_zone_profile": Prop(
            required=True, lookup="loadbalancer_zone_profile", api="availability_zone_profile_id"
        ),
        **_OFFER,
    }
    attributes = ("availability_zone_profile_id",)

    def look(self, resource: Resource) -> Body | None:
        """A zone of that name with another profile is a successor's, or a stranger's."""
        zone = super().look(resource)
        is_same = zone and zone["availability_zone_profile_id"] == resource.applied["availability_zone_profile"]
        return zone if is_same or resource.record.external else None


class _Profile(NamedLater):
    service = "load-balancer"
    offer: type[_Offer]
    data: str
    """The property that holds its JSON."""

    def prepare(self, properties: Properties, context: Context) -> Properties:
        try:
            if isinstance(text := reveal(properties[self.data]), str):
                json.loads(text)
        except ValueError as error:
            raise Invalid(f"property {self.data} is not JSON: {error}", self.data) from None
        return properties

    def _users(self, resource: Resource) -> dict[ObjectId, str]:
        offers: Endpoint = self.offer.endpoint
        users = offers.search(resource.cloud, **{self.offer.attributes[0]: resource.id})
        return {(self.offer.kind, each["id"]): f"the {offers.title} '{each['name']}'" for each in users}

    def effect(self, resource: Resource) -> Effect:
        """Of a profile that is in use, Octavia changes only the name."""
        forcing = resource.changed - {"name"}
        users = self._users(resource) if forcing and resource.live is not None else {}
        others = [words for id, words in users.items() if not (own := resource.index.find(*id)) or own.external]
        if others:
            reason = f"Octavia changes no profile that is in use, and {others[0]} uses it. Make a new profile"
            return Effect(impossible=dict.fromkeys(forcing, reason))
        return Effect("replace", forcing) if users else Effect()

    def obstacles(self, resource: Resource) -> dict[ObjectId, str]:
        return self._users(resource)


class FlavorProfile(_Profile):
    name = "OS::Octavia::FlavorProfile"
    kind = "loadbalancer_flavor_profile"
    endpoint = KINDS[kind]
    offer, data = BalancerFlavor, "flavor_data"
    properties = {**_PROFILE, data: _DATA}


class AvailabilityZoneProfile(_Profile):
    name = "OS::Octavia::AvailabilityZoneProfile"
    kind = "loadbalancer_zone_profile"
    endpoint = KINDS[kind]
    offer, data = AvailabilityZone, "availability_zone_data"
    properties = {**_PROFILE, data: _DATA}
    attributes = ("availability_zone_profile_id",)

    def attribute(self, resource: Resource, name: str) -> Any:
        return super().attribute(resource, name if name == "show" else "id")
