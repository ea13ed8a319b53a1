"""The lines of progress: few enough to read, however large the run.

A line is about one entry of the plan, so a server's own ports count as the server. The members of a large group that do
the same share their lines.
"""

from __future__ import annotations

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ..plan.addresses import lineage, pattern_of
from ..plan.steps import Roll
from ..preview.short_names import as_one

CLEAN_UP = "clean-up"
_UNFOLDED = 3
_MOST_BATCHES_TOLD = 20
_QUARTERS_FROM = 20
"""A fold of this size also gets a line for each quarter."""
_FAILURES_FOR_A_FOLD = 3
_LONGEST_SILENCE = 15.0
"""In seconds. After it, the next member that ends gets a line."""


class Work(NamedTuple):
    address: str
    owner: str | None
    type: str
    words: tuple[str, str]
    """Such as "creating" and "created"."""


@dataclass
class _Fold:
    """The entries that do the same in the members of one group."""

    works: list[Work] = field(default_factory=list)
    began: float | None = None
    ended: int = 0
    failed: int = 0
    told_at: float = 0
    batches: set[tuple[int, int] | None] = field(default_factory=set)

    @property
    def title(self) -> str:
        return f"{as_one([each.address for each in self.works])} ({self.works[0].type})"


class Ticker:
    """Safe in any thread."""

    def __init__(self, say: Callable[[str], None], stack: str, groups: Collection[str], rolls: Iterable[Roll]) -> None:
        self._say, self._stack, self._groups, self._lock = say, stack, groups, threading.Lock()
        self._batches = {
            member: (number, len(roll.batches))
            for roll in rolls
            if len(roll.batches) > 1
            for number, batch in enumerate(roll.batches, 1)
            for member in batch
        }
        self.expect("", [])

    def expect(self, stage: str, works: Iterable[Work]) -> None:
        """Starts the count anew."""
        by_address = {work.address: work for work in works}
        self._stage, self._ended = stage, 0
        self._entry_of = {address: work.owner or address for address, work in by_address.items()}
        self._words = {address: work.words for address, work in by_address.items()}
        self._steps_left = Counter(self._entry_of.values())
        self._began: dict[str, float] = {}
        self._entries = {self._entry_of[each.address]: each for each in by_address.values() if each.owner}
        self._entries |= {address: work for address, work in by_address.items() if not work.owner}
        folds: defaultdict[object, _Fold] = defaultdict(_Fold)
        self._folds: dict[str, _Fold] = {}
        for entry, work in self._entries.items():
            self._folds[entry] = folds[pattern_of(work.address, self._groups), work.type, work.words]
            self._folds[entry].works.append(work)

    def began(self, address: str, type: str, doing: str) -> None:
        with self._lock:
            if (entry := self._expected(address, doing)) is None:
                self._aside(address, type, doing)
            elif entry not in self._began:
                now, fold, work = time.monotonic(), self._folds[entry], self._entries[entry]
                self._began[entry] = now
                if not self._is_folded(entry):
                    self._line(f"{work.address} ({work.type}): {work.words[0]}", entry)
                else:
                    self._begin_folded(fold, entry, now)

    def _begin_folded(self, fold: _Fold, entry: str, now: float) -> None:
        """One line for the group, or one for each of its batches."""
        batch, is_first = self._batch_of(entry), fold.began is None
        fold.began = fold.began or now
        if batch in fold.batches:
            return
        fold.batches.add(batch)
        if is_first or (batch and (batch[1] <= _MOST_BATCHES_TOLD or now - fold.told_at > _LONGEST_SILENCE)):
            works = [each for each in fold.works if self._batch_of(each.address) == batch]
            fold.told_at = now
            self._line(f"{as_one([each.address for each in works])} ({works[0].type}): {works[0].words[0]}", entry)

    def _batch_of(self, address: str) -> tuple[int, int] | None:
        return None if self._stage == CLEAN_UP else next(filter(None, map(self._batches.get, lineage(address))), None)

    def ended(self, address: str, type: str, doing: str, done: str) -> None:
        with self._lock:
            if (entry := self._expected(address, doing)) is None:
                self._aside(address, type, done)
                return
            del self._entry_of[address]
            self._steps_left[entry] -= 1
            if not self._steps_left[entry]:
                self._end(entry)

    def remark(self, address: str, type: str, words: str, is_failure: bool = False) -> None:
        """Of the members of a large group, only the first few that fail are named."""
        with self._lock:
            entry = address.partition("/@")[0]
            if self._is_folded(entry):
                fold, now = self._folds[entry], time.monotonic()
                fold.failed += is_failure
                if fold.failed > _FAILURES_FOR_A_FOLD if is_failure else now - fold.told_at < _LONGEST_SILENCE:
                    return
                fold.told_at = now
            self._line(f"{address} ({type}): {words}", entry)

    def _expected(self, address: str, doing: str) -> str | None:
        return self._entry_of.get(address) if doing in self._words.get(address, ()) else None

    def _is_folded(self, entry: str) -> bool:
        return entry in self._folds and len(self._folds[entry].works) > _UNFOLDED

    def _aside(self, address: str, type: str, words: str) -> None:
        """A step that is no entry of its own, such as the delete of a replaced server between two batches."""
        if not self._is_folded(address):
            self._line(f"{address} ({type}): {words}", address)

    def _end(self, entry: str) -> None:
        now, fold, work = time.monotonic(), self._folds[entry], self._entries[entry]
        self._ended, fold.ended = self._ended + 1, fold.ended + 1
        size = len(fold.works)
        lines = 4 if size >= _QUARTERS_FROM else 1
        if not self._is_folded(entry):
            self._line(f"{work.address} ({work.type}): {work.words[1]} after {now - self._began[entry]:.1f} s", entry)
        elif fold.ended * lines % size < lines or now - fold.told_at > _LONGEST_SILENCE:
            fold.told_at = now
            self._line(
                f"{fold.title}: {fold.ended} of {size} {work.words[1]} after {now - (fold.began or now):.1f} s", entry
            )

    def _line(self, text: str, address: str) -> None:
        total = str(len(self._entries))
        count = f"{self._stage} {self._ended:>{len(total)}} of {total}".removeprefix(" ") if self._entries else ""
        batch = self._batch_of(address)
        place = ", ".join(filter(None, [count, batch and f"batch {batch[0]} of {batch[1]}"]))
        self._say(f"{self._stack} [{place}] {text}" if place else f"{self._stack}: {text}")
