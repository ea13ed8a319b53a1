"""What a plan aims at. Every module is the same path with another goal."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum

from ..model.restoring import Restore
from ..state.records import GroupState, Record, Revision
from ..template.bundle import Bundle
from .addresses import is_within, matches

NOWHERE = "/"
"""An aim with no address inside it."""


class Operation(StrEnum):
    """What a goal is for. The history shows these words."""

    DEPLOY = "deploy"
    SCALE = "scale"
    REPLACE = "replace"
    ROLLBACK = "rollback"
    DELETE = "delete"
    SUSPEND = "suspend"
    RESUME = "resume"
    SNAPSHOT = "snapshot"
    RESTORE = "restore"
    ADOPT = "adopt"
    INFO = "info"


@dataclass(frozen=True)
class Resize:
    group: str
    count: int | None = None
    remove: tuple[str, ...] = ()
    at: float | None = None
    """The time, when a scaling policy asks for it."""


@dataclass(frozen=True)
class ImportSource:
    """An object's id, or else an address in another stack."""

    id: str = ""
    stack: str = ""
    address: str = ""

    def __str__(self) -> str:
        return self.id or f"{self.address} of the stack '{self.stack}'"


@dataclass
class Goal:
    action: Operation
    bundle: Bundle | None
    """None is the empty stack."""
    inputs: str = ""
    """A digest of what was asked, by which an unfinished run is known again."""
    task: str = ""
    """The same, for a run whose clean-up is unfinished. It differs where the commit changes what the options mean."""
    groups: dict[str, GroupState] | None = None
    """Members that are decided already. Otherwise they follow from the template and the last good revision."""
    resizes: tuple[Resize, ...] = ()
    reset_sizes: bool = False
    replace: tuple[str, ...] = ()
    """Patterns: see `as_patterns`."""
    resumes: bool = False
    """An unfinished run asked for the same: what that run replaced is not replaced again."""
    finishes: bool = False
    """The same task has committed already, and only its clean-up is left."""
    moved: dict[str, str] = field(default_factory=dict)
    imports: dict[str, ImportSource] = field(default_factory=dict)
    """By address."""
    imported_groups: dict[str, GroupState] = field(default_factory=dict)
    """The members of the groups that come from another stack."""
    revision: Revision | None = None
    """For a rollback: the one whose objects and ids are preferred."""
    undoing: bool = False
    """It takes back an unfinished run, so it touches only what that run did, and destroys no older data."""
    aim: str | None = None
    """If set, only this address, what is inside it and what follows from their changes may change."""
    spared: frozenset[str] = frozenset()
    """The keys of the records that an earlier clean-up left, and that this run leaves too."""
    supposes: str = ""
    """For a plan that is never run: see `baseline`. With `no change`, every object stays as it is."""
    only_new: bool = False
    """It only commits an unfinalized run: what that run made must still be there, and nothing else is repaired."""
    abandons: bool = False
    """It is a delete that leaves every object in the cloud, without its marker."""
    state_is_lost: bool = False
    """It is a delete whose records were made from the markers in the cloud."""
    is_errand: bool = False
    """It acts on the objects as they stand, and makes no revision."""
    takes_back: bool = False
    """It is the errand that undoes an unfinished one."""
    takes_snapshot: str | None = None
    """Its name."""
    discards: tuple[Record, ...] = ()
    """What only snapshots hold, and this run deletes."""
    restores: dict[str, Restore] = field(default_factory=dict)
    """By address."""
    drift: str = "repair"
    strategy: str = "auto"
    max_unavailable: int | None = None
    serial: tuple[str, ...] = ()
    pause: frozenset[str] = frozenset()
    """Of `batches` and `hooks`."""
    finalize: bool = True
    protect: tuple[str, ...] = ()
    protects_anew: bool = False
    """`protect` is the task's own, and not the stored list."""

    @property
    def keeps_the_rest(self) -> bool:
        """It does not ask for the whole template, so what differed from that before stays so."""
        return self.aim is not None or self.undoing or self.action == Operation.INFO

    @property
    def resized(self) -> list[str]:
        return [resize.group for resize in self.resizes]

    def repairs(self, address: str) -> bool:
        if self.undoing or self.only_new or self.drift == "ignore":
            return False
        return self.aim is None or any(is_within(address, each) for each in (self.aim, *self.resized))

    def asks_to_replace(self, address: str) -> bool:
        return any(is_within(address, asked) or matches(address, [asked]) for asked in self.replace)
