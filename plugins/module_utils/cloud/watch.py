"""Batched waiting: however many threads wait for objects of one kind, a round costs one list."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from ..errors import HearthError
from ..threads import side_by_side, try_to_start
from .client import Cloud
from .errors import TimedOut

Json = dict[str, Any]

EASING = 1.5
SHARE = 5
"""A pause is at most one in SHARE of the time waited so far, and polling takes at most one in SHARE of all time."""
POLLER_TICK = 0.05
WAITER_TICK = 1.0
"""The poller looks out for cancellation for all. A waiter looks too, rarely, as the poller may be in a call."""


class Source(Protocol):
    """Hashable. Equal sources share one poller."""

    def read_many(self, cloud: Cloud, ids: list[str], /) -> Mapping[str, Json]:
        """One list, by id. It may leave some out."""

    def read_one(self, cloud: Cloud, id: str, /) -> Json | None:
        """None on 404."""


@dataclass(eq=False)
class _Waiter:
    id: str
    done: Callable[[Json | None], bool]
    since: float = field(default_factory=time.monotonic)
    ended: threading.Event = field(default_factory=threading.Event)
    seen: Json | None = None
    error: Exception | None = None

    def show(self, seen: Json | None) -> None:
        if self.ended.is_set():
            return
        self.seen = seen
        try:
            if self.done(seen):
                self.ended.set()
        except Exception as error:
            self.fail(error)

    def fail(self, error: Exception) -> None:
        if not self.ended.is_set():
            self.error = error
            self.ended.set()


class Watcher:
    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud
        self._lock = threading.Lock()
        self._pollers: dict[Source, _Poller] = {}

    def until(self, source: Source, id: str, done: Callable[[Json | None], bool], what: str) -> Json | None:
        """Waits until `done` accepts the object, or None for one that is gone, and returns what it accepted.

        `done` runs in another thread, and sees only reads that began after this call. `what` ends the sentence
        "Timed out waiting for ...".
        """
        with self._lock:
            if source not in self._pollers:
                self._pollers[source] = _Poller(self._cloud, source)
            poller = self._pollers[source]
        waiter = _Waiter(id, done)
        try:
            self._cloud.check()
            poller.add(waiter)
            while not waiter.ended.is_set():
                poller.keep_going(waiter)
                if not waiter.ended.wait(WAITER_TICK):
                    self._cloud.check()
            if waiter.error:
                raise waiter.error
        except TimedOut:
            seen = waiter.seen or {}
            status = seen.get("provisioning_status") or seen.get("status")
            last = f" Its last status was {status}." if status else ""
            raise TimedOut(f"Timed out waiting for {what}.{last}") from None
        finally:
            waiter.ended.set()
        return waiter.seen


class _Poller:
    """Its thread lives only while somebody waits. Where none can start, those who wait take turns to poll."""

    def __init__(self, cloud: Cloud, source: Source) -> None:
        self._cloud = cloud
        self._source = source
        self._lock = threading.Lock()
        self._waiters: list[_Waiter] = []
        self._running = False
        self._pause = cloud.pace.first_poll
        self._due = float("inf")
        self._rested_at = 0.0
        self._last_cost = float("inf")

    def add(self, waiter: _Waiter) -> None:
        with self._lock:
            self._waiters.append(waiter)
            self._pause = self._cloud.pace.first_poll
            self._due = min(self._due, waiter.since + self._pause)

    def keep_going(self, waiter: _Waiter) -> None:
        with self._lock:
            if self._running:
                return
            self._running = True
        if try_to_start(self._run, "hearth-poller"):
            return
        while self._poll():
            if waiter.ended.is_set():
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
            for waiter in self._begin_round():
                waiter.fail(error)
        else:
            self._round(self._begin_round())
        with self._lock:
            self._waiters = [waiter for waiter in self._waiters if not waiter.ended.is_set()]
            if not self._waiters:
                self._running, self._due = False, float("inf")
            return bool(self._waiters)

    def _rest(self) -> None:
        while (left := max(self._due, self._rested_at) - time.monotonic()) > 0:
            self._cloud.sleep(min(left, POLLER_TICK))
        self._cloud.check()

    def _begin_round(self) -> list[_Waiter]:
        with self._lock:
            self._due = float("inf")
            return [waiter for waiter in self._waiters if not waiter.ended.is_set()]

    def _round(self, waiters: list[_Waiter]) -> None:
        by_id: dict[str, list[_Waiter]] = {}
        for waiter in waiters:
            by_id.setdefault(waiter.id, []).append(waiter)
        cost = 0.0
        try:
            cost = self._read(by_id) if by_id else 0.0
        except Exception as error:
            for waiter in waiters:
                waiter.fail(error)
        self._schedule(waiters, cost)

    def _read(self, by_id: dict[str, list[_Waiter]]) -> float:
        """Returns the seconds spent on polling."""
        started = time.monotonic()
        if len(by_id) == 1:
            self._read_one(*next(iter(by_id.values())))
            return time.monotonic() - started
        listed = self._source.read_many(self._cloud, list(by_id))
        listed_at = time.monotonic()
        for id in by_id.keys() & listed.keys():
            for waiter in by_id[id]:
                waiter.show(listed[id])
        missing = [waiters for id, waiters in by_id.items() if id not in listed]
        if not missing:
            return listed_at - started
        side_by_side(lambda waiters: self._read_one(*waiters), missing, self._cloud.concurrency)
        # A GET that proves an object gone is needed once however slowly one polls, so it is not counted.
        in_vain = sum(not waiters[0].ended.is_set() for waiters in missing) / len(missing)
        return listed_at - started + (time.monotonic() - listed_at) * in_vain

    def _read_one(self, *waiters: _Waiter) -> None:
        try:
            self._cloud.check()
            seen = self._source.read_one(self._cloud, waiters[0].id)
        except Exception as error:
            for waiter in waiters:
                waiter.fail(error)
        else:
            for waiter in waiters:
                waiter.show(seen)

    def _schedule(self, waiters: list[_Waiter], cost: float) -> None:
        pace, now = self._cloud.pace, time.monotonic()
        left = [waiter for waiter in waiters if not waiter.ended.is_set()]
        # One round that sat out an outage says nothing about what a list costs.
        usual_cost, self._last_cost = min(cost, 2 * self._last_cost, 2 * pace.slowest_poll), cost
        self._rested_at = now + (SHARE - 1) * usual_cost
        if not left:
            return
        waited = now - max(waiter.since for waiter in left)
        with self._lock:
            eased = self._pause * EASING if len(left) == len(waiters) else self._pause / EASING
            self._pause = max(pace.first_poll, min(eased, pace.slowest_poll, waited / SHARE))
            self._due = min(self._due, now + self._pause)
