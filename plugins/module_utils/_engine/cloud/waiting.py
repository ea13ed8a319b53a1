"""All waiting for the cloud. However many threads wait for objects of one kind, a round costs one list."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from ..errors import HearthError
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
    id: str
    done: Callable[[Body | None], bool]
    check: Callable[[], None]
    since: float = field(default_factory=time.monotonic)
    ended: threading.Event = field(default_factory=threading.Event)
    seen: Body | None = None
    error: Exception | None = None

    def show(self, seen: Body | None) -> None:
        if self.ended.is_set():
            return
        self.seen = seen
        try:
            self.check()
            if self.done(seen):
                self.ended.set()
        except Exception as error:
            self.fail(error)

    def fail(self, error: Exception) -> None:
        if not self.ended.is_set():
            self.error = error
            self.ended.set()


def _pause_after(waited: float, pace: Pace) -> float:
    return max(pace.first_poll, min(pace.slowest_poll, waited / SHARE))


class Waiter:
    def __init__(self, cloud: Cloud) -> None:
        self.pace = cloud.pace
        self.failing = threading.Event()
        """Set once a step of the run has failed."""
        self._thread = threading.local()
        self._cloud = cloud
        self._lock = threading.Lock()
        self._pollers: dict[Source, _Poller] = {}

    def be_impatient(self) -> None:
        """The calling thread's waits end as soon as the run fails elsewhere."""
        self._thread.impatient = True

    def _check_patience(self, what: str) -> Callable[[], None]:
        impatient = getattr(self._thread, "impatient", False)

        def check() -> None:
            if impatient and self.failing.is_set():
                raise Interrupted(f"stopped waiting for {what}")

        return check

    def rounds(self, what: str, seconds: float | None = None) -> Iterator[None]:
        """For what no list shows. Yields at once, then ever more slowly: for `seconds`, or until the run's deadline."""
        began, check = time.monotonic(), self._check_patience(what)
        yield
        while seconds is None or time.monotonic() - began < seconds:
            check()
            try:
                self._cloud.sleep(_pause_after(time.monotonic() - began, self.pace))
            except TimedOut:
                raise TimedOut(f"timed out waiting for {what}") from None
            yield

    def until(self, source: Source, id: str, done: Callable[[Body | None], bool], what: str) -> Body | None:
        """Waits until `done` accepts the object, or None for one that is gone, and returns what it accepted.

        `done` runs in another thread, and sees only reads that began after this call. `what` ends the sentence
        "Timed out waiting for ...".
        """
        with self._lock:
            if source not in self._pollers:
                self._pollers[source] = _Poller(self._cloud, source)
            poller = self._pollers[source]
        wait = _Wait(id, done, self._check_patience(what))
        try:
            self._cloud.check()
            poller.add(wait)
            while not wait.ended.is_set():
                poller.keep_going(wait)
                if not wait.ended.wait(WAITER_TICK):
                    self._cloud.check()
            if wait.error:
                raise wait.error
        except TimedOut:
            seen = wait.seen or {}
            status = seen.get("provisioning_status") or seen.get("status")
            last = f" Its last status was {status}." if status else ""
            raise TimedOut(f"Timed out waiting for {what}.{last}") from None
        finally:
            wait.ended.set()
        return wait.seen


class _Poller:
    """Its thread lives only while somebody waits. Where none can start, those who wait take turns to poll."""

    def __init__(self, cloud: Cloud, source: Source) -> None:
        self._cloud = cloud
        self._source = source
        self._lock = threading.Lock()
        self._waits: list[_Wait] = []
        self._running = False
        self._pause = cloud.pace.first_poll
        self._due = float("inf")
        self._rested_at = 0.0
        self._last_cost = float("inf")

    def add(self, wait: _Wait) -> None:
        with self._lock:
            self._waits.append(wait)
            self._pause = self._cloud.pace.first_poll
            self._due = min(self._due, wait.since + self._pause)

    def keep_going(self, wait: _Wait) -> None:
        with self._lock:
            if self._running:
                return
            self._running = True
        if try_to_start(self._run, "hearth-poller"):
            return
        while self._poll():
            if wait.ended.is_set():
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
            self._waits = [wait for wait in self._waits if not wait.ended.is_set()]
            if not self._waits:
                self._running, self._due = False, float("inf")
            return bool(self._waits)

    def _rest(self) -> None:
        while (left := max(self._due, self._rested_at) - time.monotonic()) > 0:
            self._cloud.sleep(min(left, POLLER_TICK))
        self._cloud.check()

    def _begin_round(self) -> list[_Wait]:
        with self._lock:
            self._due = float("inf")
            return [wait for wait in self._waits if not wait.ended.is_set()]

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
        listed = self._source.read_many(self._cloud, list(by_id))
        listed_at = time.monotonic()
        for id in by_id.keys() & listed.keys():
            for wait in by_id[id]:
                wait.show(listed[id])
        missing = [waits for id, waits in by_id.items() if id not in listed]
        if not missing:
            return listed_at - started
        side_by_side(lambda waits: self._read_one(*waits), missing, self._cloud.concurrency)
        # A GET that proves an object gone is needed once however slowly one polls, so it is not counted.
        in_vain = sum(not waits[0].ended.is_set() for waits in missing) / len(missing)
        return listed_at - started + (time.monotonic() - listed_at) * in_vain

    def _read_one(self, *waits: _Wait) -> None:
        try:
            self._cloud.check()
            seen = self._source.read_one(self._cloud, waits[0].id)
        except Exception as error:
            for wait in waits:
                wait.fail(error)
        else:
            for wait in waits:
                wait.show(seen)

    def _schedule(self, waits: list[_Wait], cost: float) -> None:
        pace, now = self._cloud.pace, time.monotonic()
        left = [wait for wait in waits if not wait.ended.is_set()]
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
