"""Neutron objects with no description to carry a marker, of which the cloud allows only one of a kind."""

from __future__ import annotations

from collections.abc import Iterable

from ...cloud.endpoint import Body
from ...model.context import Context
from ...model.facets import Claim, HasClaims
from ...model.resource import Resource
from ...model.schema import Invalid
from ..shared.rest import RestType


class Markerless(RestType, HasClaims):
    """Found by its natural key, which was seen to be free before the intent was saved."""

    can_double = False
    named = False
    probed = False

    def alike(self, resource: Resource) -> list[Body]:
        """The objects that have its natural key now."""
        raise NotImplementedError

    def holds(self, resource: Resource) -> Iterable[Claim]:
        """Only a delete frees the key, and an object that stays must not pay that for its old one."""
        return self.wants(resource) if resource.object_id in resource.outlook.doomed else []

    def reserve(self, resource: Resource) -> None:
        if taken := self.alike(resource):
            raise Invalid(f"there is one like it already ({taken[0]['id']}), and not from this resource")

    def find(self, resource: Resource) -> list[Body]:
        return self.alike(resource)

    def request(self, resource: Resource) -> Body:
        return {key: value for key, value in super().request(resource).items() if key != "description"}

    def marked(self, context: Context) -> list[Body]:
        return []

    def mark(self, resource: Resource) -> None:
        pass
