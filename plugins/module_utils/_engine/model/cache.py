"""The cloud as one run last read it."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from ..cloud.cells import OutOfReach
from ..cloud.endpoint import Body, Source
from ..tasks import Waiting
from ..threads import side_by_side

if TYPE_CHECKING:
    from .context import Context


class CloudCache:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._seen: dict[tuple[Source, str], Body | None] = {}
        self._earlier: dict[tuple[Source, str], Body | None] = {}
        """What was forgotten. An object that has not changed is then held once, not once for each reading."""
        self._out_of_reach: dict[tuple[Source, str], OutOfReach] = {}

    def get(self, source: Source, id: str) -> Body | None:
        """The object as last read; None if it is gone."""
        if self._context.offline:
            return None
        if error := self._out_of_reach.get((source, id)):
            raise error
        try:
            return self._seen[source, id]
        except KeyError:
            return self.fetch(source, id)

    def fetch(self, source: Source, id: str) -> Body | None:
        """The object as it is now."""
        return self.note(source, id, source.read_one(self._context.cloud, id))

    def note(self, source: Source, id: str, body: Body | None) -> Body | None:
        self._seen[source, id] = body
        self._out_of_reach.pop((source, id), None)
        return body

    def forget(self, source: Source, id: str) -> None:
        self._seen.pop((source, id), None)
        self._out_of_reach.pop((source, id), None)

    def forget_all(self) -> None:
        self._earlier, self._seen, self._out_of_reach = self._seen, {}, {}

    def prefetch(self, wanted: Iterable[tuple[Source, str]]) -> None:
        """Reads what was not read yet, with one list for each kind."""
        missing: defaultdict[Source, set[str]] = defaultdict(set)
        for source, id in wanted:
            if (source, id) not in self._seen:
                missing[source].add(id)
        if self._context.offline or not missing:
            return

        def read_one(pair: tuple[Source, str]) -> None:
            """`get` raises for an object that is out of reach."""
            try:
                if pair not in self._out_of_reach:
                    self.fetch(*pair)
            except OutOfReach as error:
                self._out_of_reach[pair] = error

        def read(source: Source) -> None:
            ids = missing[source]
            if len(ids) == 1:
                read_one((source, next(iter(ids))))
                return
            with suppress(OutOfReach):
                for id, body in source.read_many(self._context.cloud, ids).items():
                    earlier = self._earlier.get((source, id))
                    self._seen[source, id] = earlier if earlier == body else body

        side_by_side(read, missing)
        # A list leaves out a cell that is down: only a GET can tell that an object is gone.
        absent = [(source, id) for source, ids in missing.items() for id in ids if (source, id) not in self._seen]
        side_by_side(read_one, absent, self._context.cloud.concurrency)

    def take_in(self, source: Source, whole: Source, ids: Iterable[str]) -> None:
        """Reads objects that the source's own list leaves out, from the list of all."""
        if len(missing := [id for id in ids if (source, id) not in self._seen]) > 1:
            for id, body in whole.read_many(self._context.cloud, missing).items():
                self.note(source, id, body)

    def until(
        self, source: Source, id: str, done: Callable[[Body | None], bool], what: str, seconds: float = math.inf
    ) -> Body | None:
        """As `Waiter.until`, and keeps what it read."""
        return self.note(source, id, self._context.waiter.until(source, id, done, what, seconds))

    def watch(self, source: Source, id: str, done: Callable[[Body | None], bool], what: str) -> Waiting[Body | None]:
        return self.note(source, id, (yield from self._context.waiter.watch(source, id, done, what)))
