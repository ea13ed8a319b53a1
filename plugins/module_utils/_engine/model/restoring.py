"""The facet of a type whose data a stack's snapshot copies, and a restore brings back."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ..state.notes import Data
from ..state.records import Record
from .schema import Properties

if TYPE_CHECKING:
    from .resource import Resource


@dataclass(frozen=True)
class Copy:
    """One object that a snapshot is to make."""

    type: str
    properties: Properties
    data: Data = field(default_factory=lambda: Data())
    part: str = ""
    """Tells it from the other copies of the same resource."""
    before: tuple[str, ...] = ()
    """The ids of the objects that it must be deleted before."""


@dataclass(frozen=True)
class Restore:
    """What one resource gets back."""

    snapshot: str
    snapshot_id: str
    copies: tuple[Record, ...]
    """In the order of `copies_to_take`."""

    @property
    def object_id(self) -> str:
        """The object that they were taken of."""
        return self.copies[0].data["source_id"]

    @property
    def reason(self) -> str:
        return f"restored from the snapshot '{self.snapshot}'"

    def note(self, resource: Resource, done: bool) -> None:
        resource.data["restoring"] = {"snapshot": self.snapshot_id, "done": done}
        resource.data["restored_from"] = [str(copy.id) for copy in self.copies]


class Restorable:
    """A new object takes its data from `resource.restore`."""

    origins: tuple[str, ...] = ()
    """The kinds that it is made from, and that a restore does without."""

    def copies_to_take(self, resource: Resource) -> list[Copy]:
        """Raises Invalid if the cloud cannot copy it."""
        raise NotImplementedError

    def left_out(self, resource: Resource) -> list[str]:
        """In words, its data that no snapshot of the stack holds."""
        return []

    def restores_in_place(self, restore: Restore) -> bool:
        """Its `update` can do it. Otherwise a restore replaces the object."""
        return False

    def halt(self, resource: Resource) -> None:
        """Ahead of a restore in place. `update` undoes it."""

    def warning(self, resource: Resource, restore: Restore) -> str | None:
        """For the plan: how the restored object will differ from the one that was copied."""
        return None


def due_restore(resource: Resource) -> Restore | None:
    """Unless an earlier call of the same run has restored the object."""
    restore = resource.restore
    is_done = restore and resource.data.get("restoring") == {"snapshot": restore.snapshot_id, "done": True}
    return None if is_done and not resource.record.retired else restore
