"""What changed since the head was written, in numbered pages.

The last page is rewritten until it is full, so a write costs the same in a stack of any size, and a run leaves few
objects to remove. Each page names the checksum of the object that it follows: one that is left from an earlier head
is never applied, and a reader that races with a run sees a state that the run did save.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from . import serial
from .envelope import Envelope
from .records import Event, Record, Stack
from .sealed import JOURNAL, SealedStore

PAGE_BYTES = 24_000
"""Before compression."""


@dataclass
class Page:
    records: dict[str, Record | None] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)

    def apply(self, stack: Stack) -> None:
        for key, record in self.records.items():
            if record is None:
                stack.records.pop(key, None)
            else:
                stack.records[key] = record
        stack.events += self.events


class Journal:
    def __init__(self, sealed_store: SealedStore) -> None:
        self._sealed_store = sealed_store
        self.length = 0
        """How many pages the store may hold, counting those left from an earlier head."""
        self.salts: set[str | None] = set()
        """Of the pages that `replay` saw."""
        self._follows = ""
        self._number = 1
        self._page = Page()

    def replay(self, head: Envelope, stack: Stack) -> None:
        follows = head.checksum
        self.length = 0
        self.salts = set()
        while envelope := self._sealed_store.get(item := f"{JOURNAL}{self.length + 1}"):
            self.length += 1
            self.salts.add(envelope.header.get("salt"))
            if envelope.header.get("follows") == follows:
                self._sealed_store.open(item, envelope, lambda content: serial.build(Page, content)).apply(stack)
                follows = envelope.checksum

    def begin(self, head: Envelope) -> None:
        self._follows, self._number, self._page = head.checksum, 1, Page()

    def append(self, changed: Mapping[str, Record | None], events: Sequence[Event]) -> None:
        self._page.records.update(changed)
        self._page.events += events
        item = f"{JOURNAL}{self._number}"
        content = serial.dumps(self._page)
        envelope = self._sealed_store.seal(item, content, follows=self._follows)
        self.length = max(self.length, self._number)
        self._sealed_store.put(item, envelope)
        if len(content) >= PAGE_BYTES:
            self._follows, self._number, self._page = envelope.checksum, self._number + 1, Page()

    def items(self) -> list[str]:
        return [f"{JOURNAL}{number}" for number in range(1, self.length + 1)]

    def clear(self) -> None:
        # From the end, so that `replay` still finds by name whatever a killed run leaves.
        for item in reversed(self.items()):
            self._sealed_store.remove(item)
            self.length -= 1
