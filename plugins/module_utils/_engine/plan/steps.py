"""A plan as the run sees it."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any, Literal

from ..cloud.gate import Act
from ..model.link_index import Link
from ..model.resource import Resource
from ..model.resource_type import ResourceType
from ..model.restoring import Restore
from ..model.schema import LookUp, Properties
from ..state.records import GroupState, Revision
from ..state.schedule import Schedule
from ..template.expansion import Expansion
from ..template.nodes import Container, Leaf, Values
from .addresses import is_of_snapshots, lineage, parent_of
from .diffing import Difference
from .goal import Goal

Action = Literal["create", "update", "rebuild", "replace", "delete", "move", "suspend", "resume", "import"]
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
    resource: Resource
    """The target: on the record that is kept, or else on a new one that has no id."""
    owner: str | None = None
    lookups: dict[str, Any] = field(default_factory=dict)
    action: Action | None = None
    reason: str = ""
    previous: Resource | None = None
    """What the address held, if that is not what is kept. It may be missing from the cloud."""
    displaced: list[Resource] = field(default_factory=list)
    """The other objects at the address."""
    difference: Difference = field(default_factory=Difference)
    forced: bool = False
    """It is replaced whatever the run learns."""
    kept: Properties = field(default_factory=dict)
    """The properties that stay as they are although the template differs, with their values."""
    asked: Properties = field(default_factory=dict)
    """What the template gives for those."""
    irreversible: set[str] = field(default_factory=set)
    """Those of them that a rollback cannot undo."""
    excused: set[str] = field(default_factory=set)
    """Those of them that differ only through a repair elsewhere. The commit records the template's values."""
    launched: set[str] = field(default_factory=set)
    """Those of them whose new values reach only a new object."""
    obstacle: str | None = None
    """Why a rollback cannot bring back all that was here."""
    one_way: bool = False
    """This cloud could not undo all of it."""
    fault: str | None = None
    """Set if it is of no use, and is left alone."""
    missing: bool = False
    temporary: bool = False
    restore: Restore | None = None
    """Set if the step gives the address a snapshot's data."""
    rolled: bool = False
    """An earlier call of this run took it down."""
    followed: list[Step] = field(default_factory=list)
    """The servers that it follows."""
    followers: list[Step] = field(default_factory=list)
    in_the_way: list[Link] = field(default_factory=list)
    """The links that are cut before it writes."""
    returns: bool = False
    """A link that it declares is cut for a while."""
    attributes: dict[str, Any] = field(default_factory=dict)
    """Those that other resources read, as far as they are known."""
    altered: set[str] = field(default_factory=set)
    """Those that other resources read, and that the run may give a new value."""

    @property
    def comes_after(self) -> list[str]:
        """What its record must be deleted before."""
        return list(dict.fromkeys([*self.depends_on, *(server.address for server in self.followed)]))

    @property
    def is_new(self) -> bool:
        return self.resource.record.id is None

    @property
    def restores_in_place(self) -> bool:
        return self.restore is not None and not self.is_new

    @property
    def takes_down(self) -> bool:
        """The object that served until now stops doing so, for a while or for good."""
        old = self.previous
        if old and self.action in ("replace", "create") and old.record.id != self.resource.record.id:
            return self.type.machine is not None
        return self.action is not None and self.difference.effect.downtime

    @property
    def swept(self) -> list[Resource]:
        """What is deleted at the end of its batch, in a roll that sweeps."""
        return [each for each in self.displaced if not is_retained(each)] if self.takes_down or self.rolled else []


@dataclass
class Roll:
    """The members of one group, in the batches in which they are built or changed."""

    group: str
    """Empty for the servers of a schedule, whose stages put them in order."""
    batches: list[list[str]]
    pause: float = 0
    after: list[str] = field(default_factory=list)
    """The members that must be in service first."""
    sweeps: bool = False
    """A batch's replaced servers are deleted before the next batch begins."""
    may_sweep: bool = False
    """They would be, but for `finalize: false`."""


@dataclass
class Plan:
    goal: Goal
    expansion: Expansion | None
    observed: dict[str, Resource]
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
    schedule: Schedule | None = None
    undo_order: list[list[Step]] = field(default_factory=list)
    """The servers that an undo restores, in the reverse of the batches that they went in."""
    early: dict[str, str] = field(default_factory=dict)
    """The records that are deleted before the commit, by key, with the reason."""
    yielding: dict[str, set[Act]] = field(default_factory=dict)
    """What is done to a record's object so that another can take its place, by key."""
    gives_way_to: dict[str, list[Step]] = field(default_factory=dict)
    """For the records in `early` and `yielding` that hold a claim, the steps that want it."""
    leaning: dict[str, list[Link]] = field(default_factory=dict)
    """The links that are cut before a record's object or link can go, by key."""
    waits: list[tuple[Any, Any]] = field(default_factory=list)
    """Edges, through a node for each link that stands back: from the steps that it is in the way of, to its own."""
    handed_on: dict[str, str] = field(default_factory=dict)
    """The link records that leave and cut nothing, by key, with the address that declares the link now."""
    released: dict[str, str] = field(default_factory=dict)
    """The records that leave although something still needs their objects, by key, with its address."""
    unseen: dict[str, str] = field(default_factory=dict)
    """The records whose objects could not be read, by key, with the reason. Only a report of drift has any."""
    protect: list[str] = field(default_factory=list)
    """The goal's patterns, after the moves."""
    notes: list[str] = field(default_factory=list)
    quotas: list[QuotaUse] = field(default_factory=list)
    outputs: dict[str, Any] = field(default_factory=dict)
    checked: list[str] = field(default_factory=list)
    unsupported: list[Leaf] = field(default_factory=list)

    def dependencies(self, leaf: Leaf) -> list[str]:
        """Its own, and those of the containers around it."""
        around = (self.containers[each] for each in lineage(parent_of(leaf.address)) if each in self.containers)
        outer = [address for container in around for address in container.depends_on]
        return list(dict.fromkeys([*leaf.depends_on, *outer]))

    def not_undone(self) -> list[str]:
        """A sentence for each resource that a rollback leaves other than it was."""
        sentences = []
        for step in self.steps.values():
            names, cause = " and ".join(sorted(step.irreversible)), f": {step.obstacle}" if step.obstacle else ""
            if step.obstacle and step.missing:
                sentences.append(f"{step.address} is gone, and cannot be made again{cause}.")
            elif names:
                sentences.append(f"{step.address} keeps its {names}, which cannot be undone{cause}.")
            if self.goal.undoing and "restoring" in step.resource.data and step.resource.record.committed:
                sentences.append(f"{step.address} keeps the disk of the snapshot, which cannot be undone.")
            if self.goal.undoing and step.excused:
                stale = " and ".join(sorted(step.excused))
                sentences.append(f"{step.address} keeps its {stale}, which refers to a deleted object.")
        return sentences

    @property
    def spared(self) -> frozenset[str]:
        """The goal's, but for those that are in the way of a step."""
        return self.goal.spared and self.goal.spared.difference(self.early)

    def arriving(self) -> list[Resource]:
        """The objects whose import this plan is to commit."""
        return [each for key, each in self.observed.items() if each.record.incoming and key not in self.released]

    def shown_groups(self) -> set[str]:
        """The groups whose members a report folds: the goal's, the stack's, and their copies in a snapshot."""
        groups = {*self.groups, *(self.base.groups if self.base else ())}
        addresses = (*self.steps, *(each.record.address for each in self.observed.values()))
        snapshots = {address.partition("/")[0] for address in addresses if is_of_snapshots(address)}
        return groups | {f"{snapshot}/{group}" for snapshot in snapshots for group in groups}

    def acting(self) -> list[Step]:
        return [step for step in self.steps.values() if step.action]

    def leaving(self) -> list[Resource]:
        """The records that the target has no place for."""
        staying = {step.resource.record.key for step in self.steps.values()} | self.spared
        return [resource for key, resource in self.observed.items() if key not in staying]


def is_retained(resource: Resource) -> bool:
    """What never came to work is not worth keeping."""
    record = resource.record
    return record.external or (record.deletion_policy == "Retain" and record.phase != "creating")


@dataclass
class QuotaUse:
    name: str
    peak: int
    """What the project holds at the run's fullest moment."""
    limit: int
