"""What a store offers: named bytes for each stack of one project and region, and a lock."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from .envelope import Envelope
from .names import is_segment, name_of, segment
from .store_errors import UnreadableState
from .summary import Summary

HEAD = "head"
BACKUP = "backup"
STOP = b"\0"
"""After the name of a lock's holder, it asks that run to stop."""


def label_in(stored: bytes) -> str:
    """The summary in a stored head, if it has one."""
    with suppress(UnreadableState):
        return str(Envelope.parse(stored).header.get("summary", ""))
    return ""


class Lock(ABC):
    @abstractmethod
    def acquire(self, holder: str) -> bool:
        """One attempt, with no waiting."""

    @abstractmethod
    def is_held(self) -> bool:
        """Whether this run certainly has it still. Cheap, and safe in any thread."""

    @abstractmethod
    def release(self) -> None:
        """Gives up whatever `acquire` left. Never fails: a lock that stays behind frees itself."""

    @abstractmethod
    def holder(self) -> str | None:
        """Writes nothing."""

    @abstractmethod
    def ask_to_stop(self) -> bool:
        """After a failed attempt: leaves a request on the holder's lock, which ends with it. Whether there was one."""

    @abstractmethod
    def is_asked_to_stop(self) -> bool:
        """For the holder. Cheap, safe in any thread, and never fails."""

    def rival(self) -> str | None:
        """Who was in the way of the last attempt."""
        return self.holder()

    def pause(self) -> float:
        """The most seconds between the last attempt and the next."""
        return 1.0

    def trouble(self) -> str:
        """What went wrong with keeping it, in a sentence, if that is known."""
        return ""


class Store(ABC):
    """`stack` is always a `names.segment`. Only `write` and a lock create anything. Failures are StoreErrors."""

    def __init__(self, location: str, project_id: str, region: str | None) -> None:
        self.location = location
        """Safe to print."""
        self._project = segment(project_id)
        self._region = segment((region or "default").lower())

    @abstractmethod
    def read(self, stack: str, item: str) -> bytes | None:
        """The latest that was written."""

    @abstractmethod
    def write(self, stack: str, item: str, data: bytes) -> None:
        """Atomic, and durable on return."""

    @abstractmethod
    def delete(self, stack: str, item: str) -> None:
        """What is gone already is no error."""

    @abstractmethod
    def items(self, stack: str) -> list[str]:
        """May lag behind writes and deletes."""

    @abstractmethod
    def stacks(self) -> list[str]:
        """May lag behind writes and deletes."""

    @abstractmethod
    def lock(self, stack: str) -> Lock: ...

    @abstractmethod
    def place(self, stack: str, item: str) -> str:
        """Where a person finds the item."""

    @abstractmethod
    def copy_command(self, stack: str, source: str, target: str) -> str:
        """What a person runs to copy one item over another."""

    @contextmanager
    def guarded(self, guard: Callable[[], None]) -> Iterator[None]:
        """Around a write or delete: `guard` is called before each attempt, and stops it by raising."""
        guard()
        yield

    def of(self, name: str) -> Store:
        """Where the stack is kept, or would be."""
        return self

    def stack_names(self) -> list[str]:
        """A stack that is being erased may still be among them."""
        return sorted(filter(None, map(self._name, self.stacks())))

    def summaries(self) -> dict[str, Summary | None]:
        """By name; None where only the stack's head can tell. They may lag as `stacks` does."""
        named = ((self._name(stack), label) for stack, label in self._labels().items())
        return {name: Summary.parse(label) for name, label in named if name}

    def _labels(self) -> dict[str, str]:
        return {stack: label_in(self.read(stack, HEAD) or b"") for stack in self.stacks() if is_segment(stack)}

    def _name(self, stack: str) -> str | None:
        return name_of(stack) or self._name_in_header(stack) if is_segment(stack) else None

    def _name_in_header(self, stack: str) -> str | None:
        for item in (HEAD, BACKUP):
            with suppress(UnreadableState):
                return Envelope.parse(self.read(stack, item) or b"").header.get("stack")
        return None
