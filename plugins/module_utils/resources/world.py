"""What all the resources of one run share: the cloud as last read, the stack's records, and the plan's outlook."""

from __future__ import annotations

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..cloud.errors import Interrupted, TimedOut
from ..cloud.lookup import Lookups
from ..cloud.watch import Watcher
from ..errors import HearthError
from ..state.model import Record
from ..threads import side_by_side
from ..values import reveal
from . import cells, collections
from .bulk import BulkCreator
from .collections import Body, Source
from .markers import stack_label, stack_tag
from .server_polls import Booting, Leaving

if TYPE_CHECKING:
    from ..cloud.client import Cloud
    from .subject import Subject

ObjectId = tuple[str, Any]
"""A kind and an id. An id alone is not enough: a keypair's or a container's is a name that its user chose."""


@dataclass
class Outlook:
    """What the plan means to do, for the types whose fate hangs on a neighbour's."""

    doomed: set[ObjectId] = field(default_factory=set)
    """The objects that will be deleted."""
    changing: dict[ObjectId, set[str]] = field(default_factory=dict)
    """The properties that will change in place."""
    ending: bool = False
    """The whole stack is being deleted."""
    planned: dict[ObjectId, Subject] = field(default_factory=dict)
    """What is planned so far. An Unknown stands for the id of what is yet to be made."""


def _read_only(record: Record) -> None:
    raise HearthError(f"{record.address}: state cannot be saved outside a run")


class World:
    def __init__(
        self, stack_name: str, cloud: Cloud | None, warn: Callable[[str], None], kinds: Mapping[str, str]
    ) -> None:
        """`kinds` gives the kind of each type's objects."""
        self.stack_name = stack_name
        self.label = stack_label(stack_name)
        self.tag = stack_tag(stack_name)
        self.servers = cells.servers(self.tag)
        self.booting, self.leaving = Booting(self.servers), Leaving(self.servers)
        self.volumes = collections.volumes(self.label)
        self.warn = warn
        self.outlook = Outlook()
        self.save: Callable[[Record], None] = _read_only
        """Returns once the record is durable."""
        self.failing = threading.Event()
        """Set once a step has failed."""
        self._thread = threading.local()
        self.offline = cloud is None
        self._cloud = cloud
        self._kinds = kinds
        self._by_id: dict[ObjectId, Record] = {}
        self._attachments: set[tuple[Any, Any]] = set()
        self._seen: dict[tuple[Source, str], Body | None] = {}
        self._out_of_reach: dict[tuple[Source, str], cells.OutOfReach] = {}
        self._turns: defaultdict[Hashable, threading.RLock] = defaultdict(threading.RLock)
        self._lock = threading.Lock()
        if cloud is not None:
            self.lookups = Lookups(cloud)
            self.bulk = BulkCreator(cloud)
            self._watcher = Watcher(cloud)

    @property
    def cloud(self) -> Cloud:
        if self._cloud is None:
            raise HearthError("this needs a cloud, and files are being compared without one")
        return self._cloud

    def know(self, record: Record) -> None:
        if record.id:
            id = (self._kinds.get(record.type, record.type), record.id)
            known = self._by_id.get(id)
            # Of two records for one object, the one that stays speaks for it.
            if known is None or known.key == record.key or known.retired or not record.retired:
                self._by_id[id] = record
        if "instance_uuid" in record.properties:
            self._attachments.add((reveal(record.properties["instance_uuid"]), reveal(record.properties["volume_id"])))

    def attaches(self, server: str, volume: str) -> bool:
        """Whether one of the stack's records attaches that volume to that server."""
        return (server, volume) in self._attachments

    def record_with_id(self, kind: str, id: object) -> Record | None:
        return self._by_id.get((kind, id)) if isinstance(id, str) else None

    def records(self) -> list[Record]:
        return list(self._by_id.values())

    def get(self, source: Source, id: str) -> Body | None:
        """The object as last read; None if it is gone."""
        if self.offline:
            return None
        if error := self._out_of_reach.get((source, id)):
            raise error
        try:
            return self._seen[source, id]
        except KeyError:
            return self.fetch(source, id)

    def fetch(self, source: Source, id: str) -> Body | None:
        """The object as it is now."""
        return self.note(source, id, source.read_one(self.cloud, id))

    def note(self, source: Source, id: str, body: Body | None) -> Body | None:
        self._seen[source, id] = body
        self._out_of_reach.pop((source, id), None)
        return body

    def forget(self, source: Source, id: str) -> None:
        self._seen.pop((source, id), None)
        self._out_of_reach.pop((source, id), None)

    def forget_all(self) -> None:
        self._seen, self._out_of_reach = {}, {}

    def prefetch(self, wanted: Iterable[tuple[Source, str]]) -> None:
        """Reads what was not read yet, with one list for each kind."""
        missing: defaultdict[Source, set[str]] = defaultdict(set)
        for source, id in wanted:
            if (source, id) not in self._seen:
                missing[source].add(id)
        if self.offline or not missing:
            return

        def read_one(pair: tuple[Source, str]) -> None:
            """`get` raises for an object that is out of reach."""
            try:
                if pair not in self._out_of_reach:
                    self.fetch(*pair)
            except cells.OutOfReach as error:
                self._out_of_reach[pair] = error

        def read(source: Source) -> None:
            ids = missing[source]
            if len(ids) == 1:
                read_one((source, next(iter(ids))))
                return
            with suppress(cells.OutOfReach):
                self._seen.update({(source, id): body for id, body in source.read_many(self.cloud, ids).items()})

        side_by_side(read, missing)
        # A list leaves out a cell that is down: only a GET can tell that an object is gone.
        absent = [(source, id) for source, ids in missing.items() for id in ids if (source, id) not in self._seen]
        side_by_side(read_one, absent)

    def until(self, source: Source, id: str, done: Callable[[Body | None], bool], what: str) -> Body | None:
        """Waits for an object, sharing each round's list with all who wait for its kind."""
        impatient = self._is_impatient()

        def ended(body: Body | None) -> bool:
            self._give_up(impatient, what)
            return done(body)

        return self.note(source, id, self._watcher.until(source, id, ended, what))

    def be_impatient(self) -> None:
        """The calling thread's waits end as soon as the run fails elsewhere."""
        self._thread.impatient = True

    def _is_impatient(self) -> bool:
        return bool(getattr(self._thread, "impatient", False))

    def _give_up(self, impatient: bool, what: str) -> None:
        if impatient and self.failing.is_set():
            raise Interrupted(f"stopped waiting for {what}")

    def rounds(self, what: str, seconds: float | None = None) -> Iterator[None]:
        """Yields at once, then ever more slowly: for `seconds`, or else until the run's deadline raises."""
        pace, began = self.cloud.pace, time.monotonic()
        yield
        while seconds is None or time.monotonic() - began < seconds:
            self._give_up(self._is_impatient(), what)
            waited = time.monotonic() - began
            try:
                self.cloud.sleep(min(pace.slowest_poll, max(pace.first_poll, waited / 5)))
            except TimedOut:
                raise TimedOut(f"timed out waiting for {what}") from None
            yield

    def turn(self, key: Hashable) -> threading.RLock:
        """A lock, for calls that the cloud takes one at a time."""
        with self._lock:
            return self._turns[key]
