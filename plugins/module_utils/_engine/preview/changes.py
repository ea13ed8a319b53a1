"""A plan as a person sees it: plain data, with secrets masked already."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from ..cloud.gate import Act
from ..plan.steps import Action, QuotaUse

ItemDefaults = dict[tuple[str, str], dict[str, Any]]
"""By type and property: what the items of a list hold where the template does not say. The text leaves it out."""


@dataclass
class PropertyChange:
    name: str
    before: Any
    after: Any
    forces_replacement: bool = False
    drifted: bool = False
    """The template did not change: `before` is what someone made of it in the cloud."""


@dataclass
class ShownPermit:
    act: Act
    address: str | None
    """None for an object that is not the stack's."""
    type: str
    id: Any
    before_commit: bool


@dataclass
class Change:
    address: str
    type: str
    action: Action
    reason: str = ""
    """Short, to follow the address: "key_name cannot change in place", "moves to the new server"."""
    data_loss: bool = False
    downtime: bool = False
    reversible: bool = True
    properties: list[PropertyChange] = field(default_factory=list)
    keeps: list[str] = field(default_factory=list)
    """What outlives a replacement: "port 10.0.0.7", "volume data"."""
    loses: list[str] = field(default_factory=list)
    """The IP addresses that a replacement gives up."""
    state_only: bool = False
    """The stack begins or ceases to know the object, which is neither made nor deleted."""
    deletes_first: bool = False
    moved_from: str | None = None
    group: str | None = None
    member: str | None = None
    """With `group`: the innermost group around the address, and the member's name in it."""
    after: list[str] = field(default_factory=list)
    """The addresses that it depends on; those of groups and nested stacks stand for all inside them."""
    permits: list[ShownPermit] = field(default_factory=list)


@dataclass
class OutputChange:
    name: str
    before: Any
    after: Any


@dataclass
class Drift:
    address: str
    type: str
    kind: Literal["changed", "added", "missing", "failed"]
    detail: str
    properties: list[PropertyChange] = field(default_factory=list)


@dataclass
class ShownBatch:
    group: str | None
    servers: list[str]
    leaves: bool


@dataclass
class Preview:
    stack: str
    changes: list[Change] = field(default_factory=list)
    outputs: list[OutputChange] = field(default_factory=list)
    quotas: list[QuotaUse] = field(default_factory=list)
    drift: list[Drift] = field(default_factory=list)
    """All that was found. What the plan repairs is in `changes` too."""
    notes: list[str] = field(default_factory=list)
    """Sentences: who owns a group's size, what cannot be undone, a suggested `moved`."""
    awaits_commit: bool = False
    """An earlier run has done its work, and waits for the commit."""
    batches: list[ShownBatch] = field(default_factory=list)
    pauses: int = 0
    """How often the run will still stop."""
    digest: str = ""
    done: str = ""
    """For changes that have happened, the words before their count."""
    groups: set[str] = field(default_factory=set)
    item_defaults: ItemDefaults = field(default_factory=dict)
    volume_losses: set[str] = field(default_factory=set)
    """The addresses at which more than a server's own disk is lost."""
