"""All waiting for the cloud. However many threads wait for objects of one kind, a round costs one list."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, InvalidStateError
from concurrent.futures import wait as wait_for
from contextlib import suppress
from dataclasses import dataclass, field

from ..errors import HearthError
from ..tasks import Waiting, current_task, wait_out
from ..threads import side_by_side, try_to_start
from .call_errors import Interrupted, TimedOut
from .client import Cloud
from .endpoint import Body, Source
from .pace import Pace

EASING = 1.5
SHARE = 5
"""A pause is at most one in SHARE of the time waited so far, and polling takes at most one in SHARE of all time."""
POLLER_TICK = 0.05
WAITER_TICK = 1.0
"""The poller looks out for cancellation for all. Whoever waits looks too, rarely, as the poller may be in a call."""


@dataclass(eq=False)
class _Wait:
    poller: _Poller
    id: str
    done: Callable[[Body | None], bool]
    check: Callable[[], None]
    ends_at: float
    """The first read after it ends the wait, whatever that shows."""
    since: float = field(default_factory=time.monotonic)
    ended: Future[None] = field(default_factory=Future)
    seen: Body | None = None

    def show(self, seen: Body | None) -> None:
        if self.ended.done():
            return
        self.seen = seen
        try:
            self.check()
            if self.done(seen) or time.monotonic() >= self.ends_at:
                self.end()
        except Exception as error:
            self.fail(error)

    def end(self) -> None:
        with suppress(InvalidStateError):
            self.ended.set_result(None)

    def fail(self, error: Exception) -> None:
        with suppress(InvalidStateError):
            self.ended.set_exception(error)

    def block(self) -> None:
        while not self.ended.done():
            self.poller.keep_going(self)
            if not wait_for([self.ended], WAITER_TICK).done:
                self.look_out()

    def look_out(self) -> None:
        try:
            self.poller.cloud.check()
        except HearthError as error:
            self.fail(error)

    def call_at_end(self, wake: Callable[[], None]) -> bool:
        if has_thread := self.poller.start():
            self.ended.add_done_callback(lambda _: wake())
        return has_thread


def _pause_after(waited: float, pace: Pace) -> float:
    return max(pace.first_poll, min(pace.slowest_poll, waited / SHARE))


class Waiter:
    """`until` and `rounds` hold the caller's thread. `watch` and `naps` do the same with none: see `tasks`."""

    def __init__(self, cloud: Cloud) -> None:
        self.pace = cloud.pace
        self.failing = threading.Event()
        """Set once a step of the run has failed."""
        self._cloud = cloud
        self._lock = threading.Lock()
        self._pollers: dict[Source, _Poller] = {}

    def be_impatient(self) -> None:
        """The calling task's waits end as soon as the run fails elsewhere."""
        current_task().is_impatient = True

    def _check_patience(self, what: str) -> Callable[[], None]:
        is_impatient = current_task().is_impatient

        def check() -> None:
            if is_impatient and self.failing.is_set():
                raise Interrupted(f"stopped waiting for {what}")

        return check

    def rounds(self, what: str, seconds: float | None = None) -> Iterator[None]:
        """For what no list shows. Yields at once, then ever more slowly: for `seconds`, or until the run's deadline."""
        for nap in self.naps(what, seconds):
            yield wait_out(nap)

    def naps(self, what: str, seconds: float | None = None) -> Iterator[Waiting[None]]:
        """Gives the wait that comes before each round."""
        began, check = time.monotonic(), self._check_patience(what)

        def nap(is_first: bool) -> Waiting[None]:
            if is_first:
                return
            check()
            try:
                yield from self._cloud.nap(_pause_after(time.monotonic() - began, self.pace))
            except TimedOut:
                raise TimedOut(f"timed out waiting for {what}") from None

        yield nap(is_first=True)
        while seconds is None or time.monotonic() - began < seconds:
            yield nap(is_first=False)

    def until(
        self, source: Source, id: str, done: Callable[[Body | None], bool], what: str, seconds: float = math.inf
    ) -> Body | None:
        """Waits until `done` accepts the object, or None for one that is gone, and returns what it accepted.

        `done` runs in another thread, and sees only reads that began after this call. `what` ends the sentence
        "Timed out waiting for ...". After `seconds`, the next read is returned as it is.
        """
        return wait_out(self.watch(source, id, done, what, seconds))

    def watch(
        self, source: Source, id: str, done: Callable[[Body | None], bool], what: str, seconds: float = math.inf
    ) -> Waiting[Body | None]:
        with self._lock:
            if source not in self._pollers:
                self._pollers[source] = _Poller(self._cloud, source)
            poller = self._pollers[source]
        wait = _Wait(poller, id, done, self._check_patience(what), time.monotonic() + seconds)
        try:
            self._cloud.check()
            poller.add(wait)
            yield wait
            wait.ended.result()
        except TimedOut:
            seen = wait.seen or {}
            status = seen.get("provisioning_status") or seen.get("status")
            last = f" Its last status was {status}." if status else ""
            raise TimedOut(f"Timed out waiting for {what}.{last}") from None
        finally:
            wait.end()
        return wait.seen


class _Poller:
    """Its thread lives only while somebody waits. Where none can start, those who wait take turns to poll."""

    def __init__(self, cloud: Cloud, source: Source) -> None:
        self.cloud = cloud
        self._source = source
        self._lock = threading.Lock()
        self._waits: list[_Wait] = []
        self._running = self._has_thread = False
        self._pause = cloud.pace.first_poll
        self._due = float("inf")
        self._rested_at = 0.0
        self._last_cost = float("inf")

    def add(self, wait: _Wait) -> None:
        with self._lock:
            self._waits.append(wait)
            self._pause = self.cloud.pace.first_poll
            self._due = min(self._due, wait.since + self._pause)

    def start(self) -> bool:
        """Whether a thread of its own polls until all that were added have ended."""
        with self._lock:
            if self._waits and not self._running:
                self._running = self._has_thread = try_to_start(self._run, "hearth-poller") is not None
            return self._has_thread

    def keep_going(self, wait: _Wait) -> None:
        self.start()
        with self._lock:
            if self._running or not self._waits:
                return
            self._running = True
        while self._poll():
            if wait.ended.done():
                self._running = False
                return

    def _run(self) -> None:
        while self._poll():
            pass

    def _poll(self) -> bool:
        """One round. False once nobody waits."""
        try:
            self._rest()
        except HearthError as error:
            for wait in self._begin_round():
                wait.fail(error)
        else:
            self._round(self._begin_round())
        with self._lock:
            self._waits = [wait for wait in self._waits if not wait.ended.done()]
            if not self._waits:
                self._running, self._has_thread, self._due = False, False, float("inf")
            return bool(self._waits)

    def _rest(self) -> None:
        while (left := max(self._due, self._rested_at) - time.monotonic()) > 0:
            self.cloud.sleep(min(left, POLLER_TICK))
        self.cloud.check()

    def _begin_round(self) -> list[_Wait]:
        with self._lock:
            self._due = float("inf")
            return [wait for wait in self._waits if not wait.ended.done()]

    def _round(self, waits: list[_Wait]) -> None:
        by_id: dict[str, list[_Wait]] = {}
        for wait in waits:
            by_id.setdefault(wait.id, []).append(wait)
        cost = 0.0
        try:
            cost = self._read(by_id) if by_id else 0.0
        except Exception as error:
            for wait in waits:
                wait.fail(error)
        self._schedule(waits, cost)

    def _read(self, by_id: dict[str, list[_Wait]]) -> float:
        """Returns the seconds spent on polling."""
        started = time.monotonic()
        if len(by_id) == 1:
            self._read_one(*next(iter(by_id.values())))
            return time.monotonic() - started
        listed = self._source.read_many(self.cloud, list(by_id))
        listed_at = time.monotonic()
        for id in by_id.keys() & listed.keys():
            for wait in by_id[id]:
                wait.show(listed[id])
        missing = [waits for id, waits in by_id.items() if id not in listed]
        if not missing:
            return listed_at - started
        side_by_side(lambda waits: self._read_one(*waits), missing, self.cloud.concurrency)
        # A GET that proves an object gone is needed once however slowly one polls, so it is not counted.
        in_vain = sum(not waits[0].ended.done() for waits in missing) / len(missing)
        return listed_at - started + (time.monotonic() - listed_at) * in_vain

    def _read_one(self, *waits: _Wait) -> None:
        try:
            self.cloud.check()
            seen = self._source.read_one(self.cloud, waits[0].id)
        except Exception as error:
            for wait in waits:
                wait.fail(error)
        else:
            for wait in waits:
                wait.show(seen)

    def _schedule(self, waits: list[_Wait], cost: float) -> None:
        pace, now = self.cloud.pace, time.monotonic()
        left = [wait for wait in waits if not wait.ended.done()]
        # One round that sat out an outage says nothing about what a list costs.
        usual_cost, self._last_cost = min(cost, 2 * self._last_cost, 2 * pace.slowest_poll), cost
        self._rested_at = now + (SHARE - 1) * usual_cost
        if not left:
            return
        waited = now - max(wait.since for wait in left)
        with self._lock:
            eased = self._pause * EASING if len(left) == len(waits) else self._pause / EASING
            self._pause = max(pace.first_poll, min(eased, _pause_after(waited, pace)))
            self._due = min(self._due, now + self._pause)
