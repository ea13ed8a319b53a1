"""One object as a resource type sees it."""

from __future__ import annotations

import copy
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from ..cloud.client import Cloud
from ..cloud.endpoint import Body
from ..cloud.gate import Act
from ..cloud.waiting import Waiter
from ..errors import HearthError
from ..state.notes import Data, Saved
from ..state.records import Record
from ..values import copied, reveal
from .cache import CloudCache
from .context import Context, Outlook
from .index import ObjectId, RecordIndex
from .markers import Marker
from .restoring import Restore
from .schema import Properties

if TYPE_CHECKING:
    from .resource_type import ResourceType

_LONGEST_NAME = 63


def working_copy(record: Record) -> Record:
    """Stored records are never changed in place: another thread may be writing them out."""
    fresh = copy.copy(record)
    fresh.data, fresh.saved = copied(record.data), copied(record.saved)
    return fresh


def default_name(stack_name: str, record: Record) -> str:
    """Short enough for a host name."""
    words = re.sub(r"[^A-Za-z0-9_-]+", "-", f"{stack_name}-{record.address}")
    return f"{words[: _LONGEST_NAME - len(record.key) - 1]}-{record.key}"


@dataclass
class Resource:
    """A property has three values: what is wanted (`properties`), what was `applied`, and what is `live`."""

    context: Context
    type: ResourceType
    record: Record
    declared: Properties
    """The target, with its secrets wrapped. In a plan it may hold Unknown; in a delete it is the record's."""
    live: Body | None = None
    """The object as last read: None before it exists, when it is gone, and when there is no cloud."""
    changed: set[str] = field(default_factory=set)
    undoing: bool = False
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
    def applied(self) -> Properties:
        """What was last applied, in plain values."""
        return dict.fromkeys(self.type.properties) | dict(reveal(self.record.properties))

    @property
    def cloud(self) -> Cloud:
        return self.context.cloud

    @property
    def cache(self) -> CloudCache:
        return self.context.cache

    @property
    def index(self) -> RecordIndex:
        return self.context.index

    @property
    def outlook(self) -> Outlook:
        return self.context.outlook

    @property
    def restore(self) -> Restore | None:
        """What the run brings back at its address."""
        return self.context.outlook.restores.get(self.record.address) if self.type.restorable else None

    @property
    def waiter(self) -> Waiter:
        return self.context.waiter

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
    def data(self) -> Data:
        """The type's own notes, which are stored with the record. Wrap what is secret in Secret."""
        return self.record.data

    @property
    def saved(self) -> Saved:
        """What `remember` returned before the unfinished run's first write, with `observed` from `read`."""
        return self.record.saved if self.record.saved is not None else {}

    @property
    def marker(self) -> Marker:
        return Marker(self.context.label, self.record.key, self.type.marker.longest_description)

    @property
    def name(self) -> str:
        """The template's, else a default that is unique and outlives a move."""
        given = reveal(self.declared.get("name"))
        if isinstance(given, str) and given:
            return given
        # An imported object may have had none.
        noted = self.data.get("default_name")
        return default_name(self.context.stack_name, self.record) if noted is None else noted

    def may(self, act: Act) -> bool:
        """Whether a permit covers that now."""
        return all(self.cloud.gate.allows(act, *place) for place in self.type.locations(self))

    def save(self) -> None:
        """Makes `data` durable, ahead of a write that depends on it."""
        self.context.save(working_copy(self.record))

    def refresh(self) -> Body | None:
        for source, id in self.type.watches(self):
            self.context.cache.forget(source, id)
        self.live = self.type.look(self)
        return self.live


def resource_of(context: Context, record: Record) -> Resource:
    return Resource(context, context.types.named(record.type), working_copy(record), record.properties)
