"""One object as a resource type sees it."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ..errors import HearthError
from ..state.model import STALE_COPIES, Record
from ..values import reveal
from .collections import Body
from .comparing import additions, with_additions
from .markers import Marker
from .schema import KEEP, Properties
from .world import ObjectId, World

if TYPE_CHECKING:
    from ..cloud.client import Cloud
    from .base import ResourceType

_LONGEST_NAME = 63


def working_copy(record: Record) -> Record:
    """Stored records are never changed in place: another thread may be writing them out."""
    fresh = copy.copy(record)
    fresh.data, fresh.saved = copy.deepcopy(record.data), copy.deepcopy(record.saved)
    return fresh


def default_name(stack_name: str, record: Record) -> str:
    """Short enough for a host name."""
    words = re.sub(r"[^A-Za-z0-9_-]+", "-", f"{stack_name}-{record.address}")
    return f"{words[: _LONGEST_NAME - len(record.key) - 1]}-{record.key}"


@dataclass
class Subject:
    world: World
    type: ResourceType
    record: Record
    declared: Properties
    """The target, with its secrets wrapped. In a plan it may hold Unknown; in a delete it is the record's."""
    live: Body | None = None
    """The object as last read: None before it exists, when it is gone, and when there is no cloud."""
    changed: set[str] = field(default_factory=set)
    restoring: bool = False
    """A run is being undone."""
    strict: bool = False
    siblings: list[Record] = field(default_factory=list)
    """The other records of the address: those that this one displaces."""
    followed: bool = False
    """A server that it follows went down in this run."""
    supposed: bool = False
    """It counts as being there, whatever the cloud says."""

    @cached_property
    def properties(self) -> Properties:
        """The target in plain values. Every name of the type's table is there; None stands for not given."""
        return dict.fromkeys(self.type.properties) | dict(reveal(self.declared))

    @cached_property
    def before(self) -> Properties:
        """What was last applied, in plain values."""
        return dict.fromkeys(self.type.properties) | dict(reveal(self.record.properties))

    @property
    def context(self) -> World:
        return self.world

    @property
    def cloud(self) -> Cloud:
        return self.world.cloud

    @property
    def id(self) -> str:
        if self.record.id is None:
            raise HearthError(f"{self.record.address} does not exist yet")
        return self.record.id

    @property
    def object_id(self) -> ObjectId:
        return self.type.object_kind, self.record.id

    @property
    def body(self) -> Body:
        """`live`, where the object must exist."""
        if self.live is None:
            raise HearthError("it was deleted by someone else")
        return self.live

    @property
    def data(self) -> dict[str, Any]:
        """The type's own notes, which are stored with the record. Wrap what is secret in Secret."""
        return self.record.data

    @property
    def saved(self) -> dict[str, Any]:
        """What `remember` returned before the unfinished run's first write, with `observed` from `read`."""
        return self.record.saved if self.record.saved is not None else {}

    @property
    def marker(self) -> Marker:
        return Marker(self.world.label, self.record.key)

    @property
    def name(self) -> str:
        """The template's, else a default that is unique and outlives a move."""
        given = self.properties.get("name")
        if isinstance(given, str) and given:
            return given
        return str(self.data.get("default_name") or default_name(self.world.stack_name, self.record))

    def save(self) -> None:
        """Makes `data` durable, ahead of a write that depends on it."""
        self.world.save(working_copy(self.record))

    def stale_copies(self, namesakes: Callable[[], list[Body]]) -> list[str]:
        """The ids of the snapshots that are older than the decision to delete the object, and so do not count."""
        if STALE_COPIES not in self.data:
            self.data[STALE_COPIES] = [each["id"] for each in namesakes()]
            self.save()
        return list(self.data[STALE_COPIES])

    def refresh(self) -> Body | None:
        for source, id in self.type.watches(self.world, self.record):
            self.world.forget(source, id)
        self.live = self.type.look(self)
        return self.live

    def declared_values(self, name: str) -> list[Any]:
        """Each value that the stack may have given the property."""
        attempts = [reveal(attempt.get(name)) for attempt in self.record.attempted]
        return [self.properties[name], self.before[name], *attempts]

    def target(self, name: str) -> Any:
        """What an update should send: with what others added, or the reset value, or KEEP to send nothing."""
        prop, value = self.type.properties[name], self.properties[name]
        if value is None:
            earlier = reveal(self.saved.get("observed", {})) if self.restoring else {}
            return earlier.get(name, prop.reset)
        if prop.additive and not self.strict and self.live is not None:
            observed = self.type.read(self).get(name)
            return with_additions(value, additions(prop, observed, self.declared_values(name)))
        return value

    def targets(self) -> Properties:
        """`target` of each changed property that has something to send."""
        return {name: value for name in sorted(self.changed) if (value := self.target(name)) is not KEEP}
