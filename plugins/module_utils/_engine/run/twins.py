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

from ..model.context import Context
from ..model.facets import HasMarker
from ..model.markers import Marker, marker_of, short_hash
from ..model.resource import Resource, working_copy
from ..model.type_registry import TypeRegistry
from ..plan.observing import exists, observe, recover
from ..state.records import Record, Stack
from .recorder import Recorder

_LATEST = 3600
"""Seconds after which no service is still at work on a request."""


def _is_twin(resource: Resource) -> bool:
    body, key = resource.body, resource.data["twin_of"]
    if not isinstance(resource.type, HasMarker) or not body.keys() & {"description", "metadata"}:
        # Its default name ends in the record's key.
        return str(body["name"]).endswith(key)
    # A marker can be copied later on, as when a volume's backup is restored.
    made = body.get("created_at") or body.get("created")
    in_time = not made or _seconds(made) < resource.data["sent_at"] + _LATEST
    return in_time and marker_of(body) == Marker(resource.context.label, key)


def _create_of(record: Record) -> str:
    """The key in the create that made the object. `recover` numbers all but the first that it finds."""
    return str(record.data.get("twin_of", record.key.partition("-")[0]))


def _seconds(stamp: str) -> float:
    moment = datetime.fromisoformat(stamp)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def find_twins(context: Context, stack: Stack, records: Collection[Record]) -> list[Resource]:
    """Those that have no record yet. `recover` sees to a create whose own record still lacks an id."""
    by_key = {record.key: record for record in records}
    creates = {key: sent for key, sent in stack.unanswered.items() if key not in by_key or by_key[key].id}
    if not creates:
        return []
    for record in records:
        context.index.add(record)
    known = {None, *(record.id for record in records)}
    known.update(id for sent in creates.values() for id in sent.data.get("recorded", ()))
    candidates = []
    for made in recover(context, creates.values(), patient=False):
        key = _create_of(made)
        if made.id not in known:
            place = by_key.get(key, made)
            data = made.data | {"twin_of": key, "retired_by": "twin_of"}
            twin = replace(made, key=short_hash(key, made.id), retired=True, data=data)
            candidates.append(replace(twin, address=place.address, owner=place.owner))
    return [resource for resource in observe(context, candidates) if exists(resource) and _is_twin(resource)]


class Unanswered:
    """Keeps `Stack.unanswered`. The map is replaced, never changed: another thread may be writing it out."""

    def __init__(self, recorder: Recorder, types: TypeRegistry, earlier: Iterable[Record]) -> None:
        self._recorder, self._stack, self._types = recorder, recorder.stack, types
        self._noting, self._saving = threading.Lock(), threading.Lock()
        self._saved = self._stack.unanswered
        self.earlier = {record.key: record for record in earlier}
        """An earlier run's creates that have left no trace so far."""
        for record in filter(self._can_double, self.earlier.values()):
            self._note(record)
        self.note_recorded()

    def _can_double(self, record: Record) -> bool:
        """What has only a natural key cannot, and may be someone else's by the time that it is found."""
        return self._types.named(record.type).can_double

    def note_recorded(self) -> None:
        ids = defaultdict(set)
        for record in self._recorder.records() if self._stack.unanswered else ():
            if record.id:
                ids[_create_of(record)].add(record.id)
        self._stack.unanswered = {
            key: replace(sent, data=sent.data | {"recorded": sorted(ids[key].union(sent.data.get("recorded", ())))})
            for key, sent in self._stack.unanswered.items()
        }

    def _note(self, record: Record) -> Record:
        sent = working_copy(record)
        sent.data["sent_at"] = time.time()
        with self._noting:
            self._stack.unanswered = self._stack.unanswered | {sent.key: sent}
        return sent

    def add(self, record: Record) -> None:
        """Returns once it is durable. The creates of one bulk call share their writes."""
        if not self._can_double(record):
            return
        sent = self._note(record)
        with self._saving:
            if self._saved.get(sent.key) is not sent:
                noted = self._stack.unanswered
                self._recorder.save_stack()
                self._saved = noted

    def look(self, context: Context) -> list[Resource]:
        """Gives each new twin its record. A create that is too old to make another is forgotten."""
        began = time.time()
        self.note_recorded()
        twins = find_twins(context, self._stack, self._recorder.records())
        for twin in twins:
            self._recorder.put(twin.record)
        self._stack.unanswered = {
            key: sent for key, sent in self._stack.unanswered.items() if twins or began < sent.data["sent_at"] + _LATEST
        }
        return twins
