"""What is remembered of a run that goes in stages. The names and defaults of these fields are the stored format."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

Reason = Literal["batches", "hooks", "deployments"]


@dataclass
class Batch:
    """Servers that are made, changed or removed together, by address."""

    group: str | None
    servers: list[str] = field(default_factory=list)
    down: list[str] = field(default_factory=list)
    """Those of them that stop serving, for a while or for good."""
    leaves: bool = False
    """They are only drained here. The clean-up deletes them."""


@dataclass
class Chore:
    """One run of a config over SSH."""

    id: str
    address: str
    type: str
    action: str
    server: str
    """Its id."""
    host: str | None
    """For a machine that the stack did not make, its name in the caller's inventory."""
    entry: Any
    """As in an agent's document, with its secrets wrapped."""


@dataclass
class Pause:
    """The point between two stages."""

    reason: Reason
    stops: bool = True
    """False between batches that the caller did not ask to be shown."""
    batch: int = 0
    """How many batches have ended by now."""
    group: str | None = None
    done: list[str] = field(default_factory=list)
    next: list[str] = field(default_factory=list)
    stand_back: list[str] = field(default_factory=list)
    """The followers that take traffic from `next` before the pause."""
    wait: float = 0
    """The template's pause time after the batch that has ended, in seconds."""
    address: str | None = None
    hook: str | None = None
    deployments: list[str] = field(default_factory=list)
    """The addresses of the steps that begin before the pause and end after it, as the caller runs their configs."""
    leaving: list[str] = field(default_factory=list)
    """The keys of the records whose DELETE action the caller runs."""


@dataclass
class Schedule:
    """It is made once, by the run's first plan. Later plans hold only what is left to do, and follow it."""

    id: str
    inputs: str
    batches: list[Batch] = field(default_factory=list)
    pauses: list[Pause] = field(default_factory=list)
    stages: list[list[str]] = field(default_factory=list)
    """The addresses of the steps that come before each pause, then those of the stage that ends in the commit.

    A pause that has no stage after it comes after the clean-up."""
    reached: int = 0
    passed: int = 0
    repeated: bool = False
    """The pause that was reached last has been handed out more than once."""
    committed: bool = False

    @property
    def last_stage(self) -> int:
        return len(self.stages) - 1

    def checked(self) -> set[str]:
        return {address for pause in self.pauses[: self.passed] if pause.stops for address in pause.done}

    def handed_out(self) -> set[str]:
        """The servers that the caller may have drained, or was to check."""
        pauses = (pause for pause in self.pauses[: self.reached] if pause.stops)
        return {address for pause in pauses for address in (*pause.done, *pause.next)}
