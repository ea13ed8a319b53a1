"""Work that holds no thread while it waits for long, as for a boot.

Such work is a generator, and yields what it waits for. The scheduler goes on with it later, in any thread.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol, TypeAlias, TypeVar, cast

T = TypeVar("T")


class Awaited(Protocol):
    def block(self) -> None:
        """Waits in this thread."""

    def call_at_end(self, wake: Callable[[], None]) -> bool:
        """False if no other thread watches it, so that the caller must block."""

    def look_out(self) -> None:
        """Ends the wait if the run has been stopped. The thread that watches it may be stuck in a call."""


@dataclass(frozen=True)
class Nap:
    until: float
    """On the clock of `time.monotonic`."""
    cancelled: threading.Event
    """Ends it early."""

    def block(self) -> None:
        self.cancelled.wait(max(0, self.until - time.monotonic()))


Waiting: TypeAlias = Generator[Awaited | Nap, None, T]


def wait_out(work: Waiting[T]) -> T:
    """Does all of the work in this thread."""
    while True:
        try:
            awaited = next(work)
        except StopIteration as end:
            return cast(T, end.value)
        awaited.block()


class Task:
    """One piece of work, whichever thread has it now."""

    is_impatient = False
    """Its waits end as soon as the run fails elsewhere."""


class _InThread(threading.local):
    def __init__(self) -> None:
        self.task = Task()


_HERE = _InThread()


def current_task() -> Task:
    return _HERE.task


@contextmanager
def working_on(task: Task) -> Iterator[None]:
    before, _HERE.task = _HERE.task, task
    try:
        yield
    finally:
        _HERE.task = before


class TaskLock:
    """As `threading.RLock`, but a task holds it, and may let go of it in another thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holder: Task | None = None
        self._depth = 0

    def __enter__(self) -> None:
        if self._holder is not _HERE.task:
            self._lock.acquire()
            self._holder = _HERE.task
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if not self._depth:
            self._holder = None
            self._lock.release()
