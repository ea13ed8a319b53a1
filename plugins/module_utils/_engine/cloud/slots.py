"""How many calls one service gets at a time."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

SLOW_FACTOR = 5
SLOW_SECONDS = 2.0
SLOW_STREAK = 3
"""A service has slowed down when this many calls in a row took SLOW_FACTOR times their usual, and SLOW_SECONDS."""


class Slots:
    """A semaphore that shrinks fast under pressure and grows back one slot at a time.

    Reads and writes take turns. A poll must not queue behind a thousand creates, nor a create behind endless reads.
    """

    def __init__(self, most: int) -> None:
        self.most = self.limit = most
        self._lock = threading.Lock()
        self._taken = 0
        self._reads: deque[threading.Event] = deque()
        self._writes: deque[threading.Event] = deque()
        self._last_was_read = False
        self._usual: dict[str, float] = {}
        self._good = self._slow = 0
        self._shrunk_at = float("-inf")

    @contextmanager
    def hold(self, *, write: bool) -> Iterator[None]:
        granted, queue = threading.Event(), self._writes if write else self._reads
        with self._lock:
            queue.append(granted)
            self._admit()
        try:
            granted.wait()
            yield
        finally:
            with self._lock:
                if granted.is_set():
                    self._taken -= 1
                else:
                    queue.remove(granted)
                self._admit()

    def refused(self, started: float) -> None:
        """A call that began at `started` met a rate limit."""
        with self._lock:
            self._shrink(started, max(1, self.limit // 2))

    def answered(self, sort: str, started: float, seconds: float) -> None:
        """A call succeeded. Its time is compared only with that of calls of the same `sort`."""
        with self._lock:
            usual = self._usual.get(sort, seconds)
            # The usual time creeps up, so that a service which stays slow gets its slots back.
            self._usual[sort] = min(seconds, usual + (seconds - usual) / 50)
            if seconds > max(SLOW_SECONDS, SLOW_FACTOR * usual):
                self._slow += 1
                if self._slow >= SLOW_STREAK:
                    self._shrink(started, max(min(2, self.limit), self.limit * 3 // 4))
                return
            self._slow = 0
            self._good += 1
            if self._good >= self.limit and self.limit < self.most:
                self._good = 0
                self.limit += 1
                self._admit()

    def _shrink(self, started: float, limit: int) -> None:
        # A call that was already in flight at the last cut says nothing about the new limit.
        if started >= self._shrunk_at:
            self.limit, self._shrunk_at = limit, time.monotonic()
            self._good = self._slow = 0

    def _admit(self) -> None:
        while self._taken < self.limit and (self._reads or self._writes):
            self._last_was_read = bool(self._reads) and not (self._last_was_read and self._writes)
            queue = self._reads if self._last_was_read else self._writes
            self._taken += 1
            queue.popleft().set()
