"""Creates that outlast their reply. A gateway may give up on one that the service carries out minutes later.

The state remembers each such create. What it made beside the object that serves is a twin, and gets a retired record.
"""

from __future__ import annotations

import threading
import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import UTC, datetime

from ..plan.observing import exists, observe, recover
from ..resources.markerless import Markerless
from ..resources.markers import Marker, marker_of, short_hash
from ..resources.registry import type_named
from ..resources.rest import RestType
from ..resources.subject import Subject, working_copy
from ..resources.world import World
from ..state.model import RETIRED_BY, Record, Stack
from .journal import Journal

_SENT_AT = "sent_at"
_TWIN_OF = "twin_of"
_RECORDED = "recorded"
"""The ids of the create's objects that have had a record. One that is still there without it was left on purpose."""
_LATEST = 3600
"""Seconds after which no service is still at work on a request."""


def _can_be_told(record: Record) -> bool:
    """What has only a natural key cannot double, and may be someone else's by the time that it is found."""
    type = type_named(record.type)
    if isinstance(type, RestType):
        return not isinstance(type, Markerless)
    return type.kind in ("server", "volume", "volume_type", "server_group")


def _is_twin(subject: Subject) -> bool:
    body, key = subject.body, subject.data[_TWIN_OF]
    if subject.type.kind == "server_group":
        # It has no marker, but its default name ends in the record's key.
        return str(body["name"]).endswith(key)
    # A marker can be copied later on, as when a volume's backup is restored.
    made = body.get("created_at") or body.get("created")
    in_time = not made or _seconds(made) < subject.data[_SENT_AT] + _LATEST
    return in_time and marker_of(body) == Marker(subject.world.label, key)


def _create_of(record: Record) -> str:
    """The key in the create that made the object. `recover` numbers all but the first that it finds."""
    return str(record.data.get(_TWIN_OF, record.key.partition("-")[0]))


def _seconds(stamp: str) -> float:
    moment = datetime.fromisoformat(stamp)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def find_twins(world: World, stack: Stack, records: Collection[Record]) -> list[Subject]:
    """Those that have no record yet. `recover` sees to a create whose own record still lacks an id."""
    by_key = {record.key: record for record in records}
    creates = {key: sent for key, sent in stack.unanswered.items() if key not in by_key or by_key[key].id}
    if not creates:
        return []
    for record in records:
        world.know(record)
    known = {None, *(record.id for record in records)}
    known.update(id for sent in creates.values() for id in sent.data.get(_RECORDED, ()))
    candidates = []
    for made in recover(world, creates.values(), patient=False):
        key = _create_of(made)
        if made.id not in known:
            place = by_key.get(key, made)
            data = made.data | {_TWIN_OF: key, RETIRED_BY: _TWIN_OF}
            twin = replace(made, key=short_hash(key, made.id), retired=True, data=data)
            candidates.append(replace(twin, address=place.address, owner=place.owner))
    return [subject for subject in observe(world, candidates) if exists(subject) and _is_twin(subject)]


class Unanswered:
    """Keeps `Stack.unanswered`. The map is replaced, never changed: another thread may be writing it out."""

    def __init__(self, journal: Journal, earlier: Iterable[Record]) -> None:
        self._journal, self._stack = journal, journal.stack
        self._noting, self._saving = threading.Lock(), threading.Lock()
        self._saved = self._stack.unanswered
        self.earlier = {record.key: record for record in earlier}
        """An earlier run's creates that have left no trace so far."""
        for record in filter(_can_be_told, self.earlier.values()):
            self._note(record)
        self._note_recorded()

    def _note_recorded(self) -> None:
        ids = defaultdict(set)
        for record in self._journal.records() if self._stack.unanswered else ():
            if record.id:
                ids[_create_of(record)].add(record.id)
        self._stack.unanswered = {
            key: replace(sent, data=sent.data | {_RECORDED: sorted(ids[key].union(sent.data.get(_RECORDED, ())))})
            for key, sent in self._stack.unanswered.items()
        }

    def _note(self, record: Record) -> Record:
        sent = working_copy(record)
        sent.data[_SENT_AT] = time.time()
        with self._noting:
            self._stack.unanswered = self._stack.unanswered | {sent.key: sent}
        return sent

    def add(self, record: Record) -> None:
        """Returns once it is durable. The creates of one bulk call share their writes."""
        if not _can_be_told(record):
            return
        sent = self._note(record)
        with self._saving:
            if self._saved.get(sent.key) is not sent:
                noted = self._stack.unanswered
                self._journal.save_stack()
                self._saved = noted

    def look(self, world: World) -> list[Subject]:
        """Gives each new twin its record. A create that is too old to make another is forgotten."""
        began = time.time()
        self._note_recorded()
        twins = find_twins(world, self._stack, self._journal.records())
        for twin in twins:
            self._journal.put(twin.record)
        self._stack.unanswered = {
            key: sent for key, sent in self._stack.unanswered.items() if twins or began < sent.data[_SENT_AT] + _LATEST
        }
        return twins
