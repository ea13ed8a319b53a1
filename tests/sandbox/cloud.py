"""The state that all services share: tables, settings and the clock."""

import heapq
import itertools
import random
import threading
import time
import uuid
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .traits import TRAITS

Row = dict[str, Any]
"""An object as its API shows it. Keys that start with an underscore stay inside the sandbox."""
Index = Callable[[Row], Iterable[Hashable]]


@dataclass
class Settings:
    """Times are in seconds. All but `swift` and `traits` may be changed while the sandbox runs."""

    transition: float = 0.005
    """How long each step of a boot, a detach, a volume's creation and the like takes."""
    latency: float = 0
    page_size: int = 1000
    """The longest page of Nova, Neutron, Cinder and Glance."""
    swift_page_size: int = 10_000
    token_lifetime: float = 14_400
    compute_microversion: int = 96
    """The 96 of 2.96: the newest that Nova offers."""
    volume_microversion: int = 71
    hosts: int = 1
    """How many members a hard anti-affinity group can place."""
    volume_filters: bool = False
    """Whether a member may filter volumes. The lab's Cinder has no resource_filters.json, and so ignores them."""
    remote_consoles: Collection[str] = ()
    """The types that Nova offers, such as `novnc`. The lab has none."""
    swift: bool = True
    traits: Collection[str] = ()
    """Names from `traits.py`."""


class Kind:
    """Declares a table. Fields given by name are indexed by value, keywords by the keys that their function yields."""

    def __init__(self, *fields: str, **indexes: Index) -> None:
        self.indexes: dict[str, Index] = {name: _by_field(name) for name in fields} | indexes


def _by_field(name: str) -> Index:
    return lambda row: (row[name],)


class Table:
    """Rows by id, oldest first. An indexed field must be changed through `update`."""

    def __init__(self, kind: Kind) -> None:
        self.kind = kind
        self._rows: dict[str, Row] = {}
        self._found: dict[tuple[str, Hashable], dict[str, Row]] = {}

    def __iter__(self) -> Iterator[Row]:
        return iter(list(self._rows.values()))

    def __getitem__(self, key: str) -> Row:
        return self._rows[key]

    def get(self, key: object) -> Row | None:
        return self._rows.get(key) if isinstance(key, str) else None

    def find(self, index: str, value: Hashable) -> list[Row]:
        return list(self._found.get((index, value), {}).values())

    def first(self, index: str, value: Hashable) -> Row | None:
        return next(iter(self._found.get((index, value), {}).values()), None)

    def count(self, index: str, value: Hashable) -> int:
        return len(self._found.get((index, value), ()))

    def add(self, row: Row) -> Row:
        self._rows[row["id"]] = row
        self._reindex(row, set(), self._entries(row))
        return row

    def update(self, row: Row, changes: Row) -> None:
        before = self._entries(row)
        row.update(changes)
        self._reindex(row, before, self._entries(row))

    def remove(self, row: Row) -> None:
        self._reindex(row, self._entries(row), set())
        del self._rows[row["id"]]

    def _entries(self, row: Row) -> set[tuple[str, Hashable]]:
        return {(name, key) for name, keys in self.kind.indexes.items() for key in keys(row)}

    def _reindex(self, row: Row, before: set[tuple[str, Hashable]], after: set[tuple[str, Hashable]]) -> None:
        for entry in before - after:
            del self._found[entry][row["id"]]
            if not self._found[entry]:
                del self._found[entry]
        for entry in after - before:
            self._found.setdefault(entry, {})[row["id"]] = row


class Cloud:
    """One call at a time holds `lock`. Background work runs just before the first call that could see it."""

    def __init__(self, settings: Settings, home: Path) -> None:
        self.settings, self.home = settings, home
        self.lock = threading.RLock()
        self.urls: dict[str, str] = {}
        self.now = time.time()
        self.random = random.Random(0)
        self._tables: dict[Kind, Table] = {}
        self._due: list[tuple[float, int, Callable[[], None]]] = []
        self._order = itertools.count()

    def __getitem__(self, kind: Kind) -> Table:
        if kind not in self._tables:
            self._tables[kind] = Table(kind)
        return self._tables[kind]

    def has(self, trait: str) -> bool:
        assert trait in TRAITS, trait
        return trait in self.settings.traits

    def later(self, step: Callable[[], None], extra: float = 0) -> None:
        """Runs the step one transition and `extra` seconds from now."""
        heapq.heappush(self._due, (self.now + self.settings.transition + extra, next(self._order), step))

    def catch_up(self) -> None:
        now = time.time()
        while self._due and self._due[0][0] <= now:
            self.now, _, step = heapq.heappop(self._due)
            step()
        self.now = now

    def stamp(self, ahead: float = 0) -> str:
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self.now + ahead))

    def fine_stamp(self) -> str:
        return f"{self.stamp()[:-1]}.{int(self.now % 1 * 1e6):06}"


def new_id() -> str:
    return str(uuid.uuid4())


def shown(row: Row) -> Row:
    return {key: value for key, value in row.items() if key[0] != "_"}
