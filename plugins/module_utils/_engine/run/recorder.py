"""The run's records, saved in groups: threads that need a write at the same time share one."""

from __future__ import annotations

import threading
from datetime import UTC, datetime

from ..model.context import Context
from ..state.ledger import Ledger
from ..state.records import Event, Record, Stack
from ..state.schedule import Chore

EVENTS_KEPT = 500


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class Recorder:
    def __init__(self, ledger: Ledger | None, stack: Stack, context: Context) -> None:
        """With no ledger, nothing is stored."""
        self.stack = stack
        self._ledger, self._context = ledger, context
        self._records = dict(stack.records)
        self._unsaved: dict[str, Record | None] = {}
        self._events: list[Event] = []
        self._noted = self._saved = 0
        self._lock = threading.Lock()
        self._writer = threading.Lock()
        self._failure: Exception | None = None
        context.save, context.owe = self.save, self.owe

    def get(self, key: str) -> Record | None:
        return self._records.get(key)

    def records(self) -> list[Record]:
        with self._lock:
            return list(self._records.values())

    def put(self, record: Record) -> None:
        """The record goes out with the next write. Until then its intent in the store covers it."""
        with self._lock:
            self._records[record.key] = self._unsaved[record.key] = record
            self._noted += 1
            self._context.index.add(record)

    def drop(self, key: str) -> None:
        with self._lock:
            self._records.pop(key, None)
            self._unsaved[key] = None
            self._noted += 1

    def event(self, address: str, status: str, reason: str = "") -> None:
        with self._lock:
            self._events.append(Event(now(), address, status, reason))

    def save(self, record: Record) -> None:
        """Returns once the record, and all that was put before it, is durable."""
        self.put(record)
        needed = self._noted
        with self._writer:
            if self._saved < needed:
                self._write(whole=False)

    def owe(self, chore: Chore) -> None:
        with self._writer:
            self.stack.owed = [*(each for each in self.stack.owed if each.id != chore.id), chore]
            self._write(whole=True)

    def save_stack(self) -> None:
        with self._writer:
            self._write(whole=True)

    def _write(self, whole: bool) -> None:
        # Once the store has refused one intent, no other may run ahead of it.
        if self._failure is not None and not whole:
            raise self._failure
        with self._lock:
            changed, events, noted = self._unsaved, self._events, self._noted
            self._unsaved, self._events = {}, []
        for key, record in changed.items():
            if record is None:
                self.stack.records.pop(key, None)
            else:
                self.stack.records[key] = record
        self.stack.events += events
        try:
            if self._ledger and whole:
                del self.stack.events[:-EVENTS_KEPT]
                self._ledger.save(self.stack)
            elif self._ledger:
                self._ledger.save_records(self.stack, changed, events)
        except Exception as error:
            self._failure = error
            raise
        self._saved, self._failure = noted, None
