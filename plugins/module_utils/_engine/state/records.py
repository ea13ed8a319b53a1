"""What is remembered of a stack. Fields typed Any hold JSON, with Secret (never Unknown) at any depth."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from .notes import Data, Saved
from .schedule import Chore, Pause, Schedule

Phase = Literal["creating", "ready", "changing", "gone"]


@dataclass
class Incoming:
    """An import that is not committed. Until then the object is given back, and never deleted unasked."""

    found: dict[str, Any] = field(default_factory=dict)
    """Its properties as they were."""
    source: str = ""
    """What the option `import` named; empty for what came along, and for a dropped `external_id`."""
    stack: str = ""
    key: str = ""
    """With `stack`: the stack that it is taken from, and the key of its record there."""
    is_awaited: bool = True
    """That stack still has the record, so the object can go back to it."""
    unchecked: list[str] = field(default_factory=list)
    """The properties that the template gives and the cloud does not show."""


@dataclass
class Record:
    """One object. An address holds one current record and any number of retired ones."""

    key: str
    """Unique in the stack's history, and the hash in the object's marker. A move keeps it."""
    address: str
    type: str
    id: str | None = None
    phase: Phase = "creating"
    """`creating` and `changing` are intents, saved before a write. `gone`: deleted before the commit."""
    retired: bool = False
    committed: bool = False
    """Part of some good revision, or imported. Only an object that is neither may be destroyed by undoing a run."""
    properties: dict[str, Any] = field(default_factory=dict)
    """As last applied, in canonical form, with ids for names."""
    attempted: list[dict[str, Any]] = field(default_factory=list)
    """The properties of updates that began and did not end."""
    lookups: dict[str, Any] = field(default_factory=dict)
    """The id behind each `KIND:NAME` that the template gave."""
    depends_on: list[str] = field(default_factory=list)
    """Addresses of resources, groups and nested stacks."""
    data: Data = field(default_factory=lambda: Data())
    saved: Saved | None = None
    """How the object was before the unfinished run first wrote to it; None if it has not."""
    attributes: dict[str, Any] = field(default_factory=dict)
    """As other resources first read them, so that a passing status does not replace those."""
    deletion_policy: str = "Delete"
    external: bool = False
    owner: str | None = None
    """For a part that the engine made, such as the port of a `networks` entry, its server's address."""
    incoming: Incoming | None = None
    given_to: str = ""
    """The stack that has taken the object. The record is then `external`."""


@dataclass
class Handover:
    """An object that another stack has taken. Until that is `settled`, it is taken only while the heir exists."""

    stack: str
    heir: str
    """The key of its record in that stack."""
    address: str
    id: str | None
    revision: int
    """The last of this stack's revisions that had it."""
    settled: bool = False


@dataclass
class GroupState:
    members: list[str] = field(default_factory=list)
    """Oldest first."""
    id: str = ""
    limits: list[int | None] = field(default_factory=list)
    """An AutoScalingGroup's `min_size` and `max_size`."""
    cooldown: float = 0
    stacks: dict[str, str] = field(default_factory=dict)
    """The members that are nested stacks, by their ids."""
    template_size: int = 0
    scaled_size: int | None = None
    """Set by a scale; it holds while the template still says `template_size`."""
    removed: list[str] = field(default_factory=list)
    """By `removal_policies`: names that are not used again."""
    dismissed: list[str] = field(default_factory=list)
    """The same, by a scale."""
    former: dict[str, str] = field(default_factory=dict)
    """The name and the ids of each member that has left, to its name: removing it again is no mistake."""
    serial: int = 0
    """How many members an AutoScalingGroup has ever named."""
    scaled_at: float | None = None
    """When a policy last changed the size, in seconds since the epoch."""
    deployed_at: float | None = None
    """When a deploy last made or changed the stack. Only a group with a cooldown notes it."""


@dataclass
class Revision:
    """All that is needed to aim at this version of the stack again, with no files."""

    number: int
    bundle: dict[str, Any]
    """`Bundle.to_data()`."""
    action: str = ""
    created_at: str = ""
    summary: str = ""
    description: str = ""
    parameters: dict[str, Any] = field(default_factory=dict)
    outputs: dict[str, Any] = field(default_factory=dict)
    """By name: `value` and `description`."""
    groups: dict[str, GroupState] = field(default_factory=dict)
    records: list[Record] = field(default_factory=list)
    moved: dict[str, str] = field(default_factory=dict)
    """The renames that were asked for and are done."""
    checked: list[str] = field(default_factory=list)
    """Digests of the parameter values that met a custom constraint: an image may retire afterwards."""
    origin: dict[str, str] = field(default_factory=dict)
    """`by` and `message`, until the commit moves them to the history."""


@dataclass
class Pending:
    """A run that began and was neither committed nor undone."""

    target: Revision
    """What it aims at; it has no records."""
    inputs: str = ""
    """A digest, by which a later run tells that it asks for the same."""
    unfinalized: bool = False
    """It did all its work, and waits for the commit."""
    aim: str | None = None
    """The group of a scale, or the server of a replacement."""


@dataclass
class Approval:
    """A plan that was approved by its digest, and whose run has not ended."""

    digest: str
    task: str
    entries: list[str] = field(default_factory=list)
    """A hash of each change and of each permit."""


@dataclass
class Suspension:
    """The stack is suspended, or on its way into that or out of it."""

    phase: Literal["suspending", "suspended", "resuming"]
    keys: list[str] = field(default_factory=list)
    """The records whose objects ran until the suspend, and so are to be resumed."""


@dataclass
class Snapshot:
    """A revision, with copies of the data that its servers and volumes held at one time."""

    name: str
    id: str
    revision: int
    """It stays in the store for as long as the snapshot does."""
    created_at: str = ""
    by: str = ""
    message: str = ""
    status: Literal["COMPLETE", "DELETE_IN_PROGRESS", "DELETE_FAILED"] = "COMPLETE"
    copies: list[Record] = field(default_factory=list)
    """While they are being made or deleted they are among the stack's records instead, as retired ones."""


@dataclass
class Event:
    time: str
    address: str
    status: str
    reason: str = ""


@dataclass
class Stack:
    name: str
    id: str
    status: str = "CREATE_IN_PROGRESS"
    status_reason: str = ""
    created_at: str = ""
    updated_at: str | None = None
    tags: list[str] = field(default_factory=list)
    protect: list[str] = field(default_factory=list)
    revision: int = 0
    """The last good revision; 0 before the first."""
    history: list[dict[str, Any]] = field(default_factory=list)
    """An entry for each revision that is kept, oldest first: see `run/history.py`."""
    pending: Pending | None = None
    schedule: Schedule | None = None
    deployments: str = "agent"
    owed: list[Chore] = field(default_factory=list)
    """What a rollback has left for its caller to run over SSH, in order."""
    approval: Approval | None = None
    suspension: Suspension | None = None
    snapshots: list[Snapshot] = field(default_factory=list)
    """Oldest first."""
    set_aside: dict[str, Record] = field(default_factory=dict)
    """By key, the volumes that have left the stack, and that Cinder cannot delete while a snapshot has their copy."""
    records: dict[str, Record] = field(default_factory=dict)
    """By key."""
    replaced: dict[str, str] = field(default_factory=dict)
    """The ids of the servers that were replaced, to their addresses."""
    events: list[Event] = field(default_factory=list)
    salt: str = ""
    """Random; keys the digests of secrets."""
    unanswered: dict[str, Record] = field(default_factory=dict)
    """By key, the creates that got no answer and may still be carried out, as they were sent."""
    adopted: dict[str, Any] = field(default_factory=dict)
    """For a stack that Heat built: `name`, `id`, `released`, and `nested` ([name, id] by address)."""
    imported: dict[str, dict[str, str]] = field(default_factory=dict)
    """By what the option `import` named, the addresses and ids that came of it."""
    given: dict[str, Handover] = field(default_factory=dict)
    """By the key that its record has, or had."""

    @property
    def pause(self) -> Pause | None:
        """The one at which a run waits. A rollback ends the wait, and keeps the schedule until it has ended too."""
        schedule = self.schedule
        waits = schedule and schedule.reached > schedule.passed and not self.status.startswith("ROLLBACK")
        return schedule.pauses[schedule.passed] if schedule and waits else None
