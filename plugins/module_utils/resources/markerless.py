"""Neutron objects with no description to carry a marker, of which the cloud allows only one of a kind."""

from __future__ import annotations

from collections.abc import Iterable

from .base import Claim
from .collections import Body
from .rest import RestType
from .schema import Invalid
from .subject import Subject
from .world import World


class Markerless(RestType):
    """Found by its natural key, which was seen to be free before the intent was saved."""

    named = False
    telltale = False

    def alike(self, subject: Subject) -> list[Body]:
        """The objects that have its natural key now."""
        raise NotImplementedError

    def holds(self, subject: Subject) -> Iterable[Claim]:
        """Only a delete frees the key, and an object that stays must not pay that for its old one."""
        return self.wants(subject) if subject.object_id in subject.world.outlook.doomed else []

    def reserve(self, subject: Subject) -> None:
        if taken := self.alike(subject):
            raise Invalid(f"there is one like it already ({taken[0]['id']}), and not from this resource")

    def find(self, subject: Subject) -> list[Body]:
        return self.alike(subject)

    def request(self, subject: Subject) -> Body:
        return {key: value for key, value in super().request(subject).items() if key != "description"}

    def marked(self, world: World) -> list[Body]:
        return []

    def mark(self, subject: Subject) -> None:
        pass
