"""What may stop a run: cancellation, its deadline, and the loss of its lock."""

from __future__ import annotations

import random
import threading
import time
from collections.abc import Callable, Iterator

from ..tasks import Nap, Waiting, wait_out
from .call_errors import Interrupted, TimedOut
from .pace import Pace


class Control:
    def __init__(self, cancelled: threading.Event) -> None:
        self.cancelled = cancelled
        self.deadline: float | None = None
        """On the clock of `time.monotonic`."""
        self.guard: Callable[[], None] = lambda: None
        """Called just before every attempt of every write. It stops the write by raising."""

    def check_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise Interrupted("The run was cancelled.")

    def check(self) -> None:
        self.check_cancelled()
        if self.deadline is not None and time.monotonic() >= self.deadline:
            raise TimedOut("The run's timeout passed.")

    def sleep(self, seconds: float) -> None:
        wait_out(self.nap(seconds))

    def nap(self, seconds: float) -> Waiting[None]:
        self.check()
        until = time.monotonic() + seconds
        yield Nap(until if self.deadline is None else min(until, self.deadline), self.cancelled)
        self.check()


def backoff(pace: Pace) -> Iterator[float]:
    """Pauses that double, with jitter so that calls which failed together do not return together."""
    longest = pace.first_retry
    while True:
        yield random.uniform(longest / 2, longest)
        longest = min(longest * 2, pace.slowest_retry)
