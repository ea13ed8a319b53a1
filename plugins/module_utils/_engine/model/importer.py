"""The facet by which a type takes over an object that it did not make: from Heat, another stack or anyone."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..cloud.endpoint import Endpoint
from ..state.records import Record
from .markers import Marker, marker_of
from .schema import LookUp, Properties

if TYPE_CHECKING:
    from .context import Context
    from .resource import Resource


@dataclass(frozen=True)
class Origin:
    """What is known of an object's past. Heat tells a resource's name and attributes; an import has neither."""

    id: str
    name: str
    attribute: Callable[[str], Any]
    stack_ids: set[str]
    """Those of all the objects that come with it."""
    is_heat: bool = True


class Importer:
    has_object = True
    """Heat's delete would destroy something that the stack still needs."""
    is_in_cloud = True
    """Otherwise its id means nothing outside its record."""
    renewed_by_heat = False
    """Any update in Heat replaces or breaks it."""
    found_by_ends = False
    """It joins other objects, and is imported along with them, with no id."""
    empty_means_none: tuple[str, ...] = ()
    """The properties that say something by being left out. The object may have any value for the others."""
    costly: tuple[str, ...] = ()
    """The properties that replace or rebuild the object, though the table says `update`, and that `read` lacks."""

    def read_before_marked(self, context: Context, ids: Collection[str]) -> None:
        """Reads objects that do not carry the stack's marker, with one list."""
        if endpoint := self.endpoint_by_id():
            context.cache.prefetch((endpoint, id) for id in ids)

    def id_by_ends(self, resource: Resource) -> str | None:
        """With `found_by_ends`: the id for its record, if the cloud has it."""
        return None

    def vet_import(self, resource: Resource, from_stack: bool) -> None:
        """Raises Invalid if no stack can hold the object."""

    def as_found(self, resource: Resource) -> Properties:
        """What the object really has, where `read` does not tell. The cloud hides what neither of them gives."""
        return {}

    def may_have(self, resource: Resource, name: str) -> bool:
        """Of a property that the cloud hides in part: what it does show agrees with the template's value."""
        return True

    def is_in_the_way(self, resource: Resource, name: str, item: Any) -> bool:
        """Of an item that the object has and the template lacks: it cannot stay beside the template's."""
        return False

    def restore(self, resource: Resource) -> None:
        """When it is given back: undoes what other resources of the run did to it."""

    def bearer_of(self, resource: Resource) -> Marker | None:
        """The marker that tells whose it is."""
        return marker_of(resource.body, resource.cloud.project_id)

    def take_from(self, resource: Resource, previous: Marker) -> None:
        """Puts the stack's marker in the place of another stack's."""
        resource.type.marker.mark(resource)

    def give_back(self, resource: Resource) -> None:
        """Takes off as much of the marker as `take_over` got to put on."""
        if self.bearer_of(resource) == resource.marker:
            resource.type.marker.unmark(resource)

    def endpoint_by_id(self) -> Endpoint | None:
        """Where the object can be read by its id alone."""
        return None

    def server_of(self, record: Record) -> Any:
        """The id of the server that the object is, or exists only with."""
        return None

    def ids_in_use(self, context: Context, id: str) -> dict[str, list[str]]:
        """By kind, the ids that the live object points at."""
        return {}

    def ids_of_parts(self, context: Context, origin: Origin, given: Properties, look_up: LookUp) -> list[str | None]:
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

    def quieting(self, record: Record) -> Properties:
        """The properties that keep Heat from acting when it updates the resource, as it does to retain it."""
        return {}

    def advice(self, resource: Resource) -> str | None:
        """What stays tied to Heat, and what to do about it."""
        return None

    def take_over(self, resource: Resource) -> None:
        """The one write of an adoption or an import."""
        if not resource.type.health.fault(resource):
            resource.type.marker.mark(resource)
