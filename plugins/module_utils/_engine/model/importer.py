"""The facet by which a type takes over an object that Heat built. Most need only its id."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..cloud.endpoint import Endpoint
from ..state.records import Record
from .schema import LookUp, Properties

if TYPE_CHECKING:
    from .context import Context
    from .resource import Resource


@dataclass(frozen=True)
class Origin:
    """What Heat tells of one of its resources."""

    id: str
    name: str
    attribute: Callable[[str], Any]
    stack_ids: set[str]
    """Those of all the resources in Heat's stack."""


class Importer:
    has_object = True
    """Heat's delete would destroy something that the stack still needs."""
    renewed_by_heat = False
    """Any update in Heat replaces it."""

    def endpoint_by_id(self) -> Endpoint | None:
        """Where the object can be read by its id alone."""
        return None

    def server_of(self, record: Record) -> Any:
        """The id of the server that the object is, or exists only with."""
        return None

    def ids_in_use(self, context: Context, id: str) -> dict[str, list[str]]:
        """By kind, the ids that the live object points at."""
        return {}

    def ids_of_parts(self, context: Context, id: str, given: Properties, look_up: LookUp) -> list[str | None]:
        """For each part that is an object, in order, the one that exists; None if that is gone."""
        return []

    def adopted_id(self, resource: Resource, origin: Origin) -> str:
        """A link is no object, and Heat gives it another's id or one of its own making."""
        return resource.record.key if resource.type.moves else origin.id

    def adopt(self, resource: Resource, origin: Origin) -> None:
        """Fills in the `data` that only a create would learn."""
        if resource.type.service is None:
            resource.type.reserve(resource)

    def finish_adoption(self, resource: Resource) -> None:
        """Runs once all the stack's resources have their records."""

    def witnesses(self, resource: Resource, origin: Origin) -> Iterable[tuple[str, Any, Any]]:
        """Where a hidden value can be read back: words for the place, what it should hold, and what it does."""
        observed = resource.type.read(resource)
        return [
            (f"{name} of {resource.record.address}", resource.declared.get(name), observed[name]) for name in observed
        ]

    def take_over(self, resource: Resource) -> None:
        """The one write of an adoption."""
        if not resource.type.health.fault(resource):
            resource.type.marker.mark(resource)
