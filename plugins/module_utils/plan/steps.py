"""A plan as the run sees it."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from ..resources.base import ResourceType
from ..resources.schema import LookUp, Properties
from ..resources.subject import Subject
from ..state.model import GroupState, Revision
from ..template.expansion import Expansion
from ..template.nodes import Container, Leaf, Values
from .addresses import lineage, parent_of
from .changes import Action
from .diffing import Difference
from .goal import Goal

Resolve = Callable[[Values, LookUp], Properties]


@dataclass(eq=False)
class Step:
    """One address of the target. Most steps of most plans have no action."""

    address: str
    type: ResourceType
    leaf: Leaf
    """For a part, its owner's."""
    resolve: Resolve
    depends_on: list[str]
    subject: Subject
    """The target: on the record that is kept, or else on a new one that has no id."""
    owner: str | None = None
    lookups: dict[str, Any] = field(default_factory=dict)
    action: Action | None = None
    reason: str = ""
    previous: Subject | None = None
    """What the address held, if that is not what is kept. It may be missing from the cloud."""
    displaced: list[Subject] = field(default_factory=list)
    """The other objects at the address."""
    difference: Difference = field(default_factory=Difference)
    forced: bool = False
    """It is replaced whatever the run learns."""
    kept: Properties = field(default_factory=dict)
    """What a rollback cannot undo, with the values that stay."""
    ailment: str | None = None
    """Set if it is of no use, and is left alone."""
    missing: bool = False
    temporary: bool = False
    followed: list[Step] = field(default_factory=list)
    """The servers that it follows."""
    followers: list[Step] = field(default_factory=list)
    attributes: dict[str, Any] = field(default_factory=dict)
    """Those that other resources read, as far as they are known."""

    @property
    def comes_after(self) -> list[str]:
        """What its record must be deleted before."""
        return list(dict.fromkeys([*self.depends_on, *(server.address for server in self.followed)]))

    @property
    def is_new(self) -> bool:
        return self.subject.record.id is None

    @property
    def takes_down(self) -> bool:
        """The object that served until now stops doing so, for a while or for good."""
        if self.previous is not None and self.action in ("replace", "create"):
            return self.type.kind == "server"
        return self.action is not None and self.difference.effect.downtime


@dataclass
class Roll:
    """The members of one group, in the batches in which they are built or changed."""

    group: str
    batches: list[list[str]]
    pause: float = 0
    after: list[str] = field(default_factory=list)
    """The members that must be in service first."""
    sweeps: bool = False
    """A batch's replaced servers are deleted before the next batch begins."""


@dataclass
class Plan:
    goal: Goal
    expansion: Expansion | None
    observed: dict[str, Subject]
    """Every record, by key, at the address that it has after the moves."""
    base: Revision | None
    """The last good revision."""
    stored: Collection[str]
    """The keys of the records that the state holds."""
    steps: dict[str, Step] = field(default_factory=dict)
    containers: dict[str, Container] = field(default_factory=dict)
    groups: dict[str, GroupState] = field(default_factory=dict)
    moves: dict[str, str] = field(default_factory=dict)
    """The old address of each record that moves, by key."""
    rolls: list[Roll] = field(default_factory=list)
    early: dict[str, str] = field(default_factory=dict)
    """The records that are deleted before the commit, by key, with the reason."""
    notes: list[str] = field(default_factory=list)
    outputs: dict[str, Any] = field(default_factory=dict)
    checked: list[str] = field(default_factory=list)
    unsupported: list[Leaf] = field(default_factory=list)

    def dependencies(self, leaf: Leaf) -> list[str]:
        """Its own, and those of the containers around it."""
        outer = [address for each in lineage(parent_of(leaf.address)) for address in self.containers[each].depends_on]
        return list(dict.fromkeys([*leaf.depends_on, *outer]))

    def kept_notes(self) -> list[str]:
        kept = ((step.address, " and ".join(sorted(step.kept))) for step in self.steps.values() if step.kept)
        return [f"{address} keeps its {names}, which cannot be undone." for address, names in kept]

    def acting(self) -> list[Step]:
        return [step for step in self.steps.values() if step.action]

    def leaving(self) -> list[Subject]:
        """The records that the target has no place for."""
        staying = {step.subject.record.key for step in self.steps.values()}
        return [subject for key, subject in self.observed.items() if key not in staying]


def is_retained(subject: Subject) -> bool:
    """What never came to work is not worth keeping."""
    record = subject.record
    return record.external or (record.deletion_policy == "Retain" and record.phase != "creating")
