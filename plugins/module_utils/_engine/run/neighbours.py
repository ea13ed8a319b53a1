"""The other stacks in a run's store, and who has an object that is on its way from one stack to another."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from ..errors import HearthError
from ..model.context import Context
from ..plan.observing import exists, observe
from ..state.ledger import Ledger
from ..state.records import Record, Stack
from ..state.store import Store
from ..state.stores import open_store
from .session import Session


class Neighbours:
    """Reads them with no lock, each once."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._read: dict[str, Stack | None] = {}

    @cached_property
    def _store(self) -> Store:
        return open_store(self._session.access.state_store, self._session.cloud, lambda sentence: None)

    def stack(self, name: str) -> Stack | None:
        if name not in self._read:
            access = self._session.access
            ledger = Ledger(self._store.of(name), name, access.state_passphrase, access.previous_state_passphrase)
            self._read[name] = ledger.load()
        return self._read[name]

    def others(self, unreadable: list[str]) -> Iterator[Stack]:
        """Adds the names of those that it cannot open to `unreadable`."""
        for name in self._store.stack_names():
            try:
                stack = self.stack(name) if name != self._session.stack.name else None
            except HearthError:
                unreadable.append(name)
                continue
            if stack:
                self.settle(stack)
                yield stack

    def settle(self, stack: Stack) -> bool:
        """Decides, in memory, on what other stacks began to take from this one. Whether that changes anything.

        The taker's state decides: the object is the taker's from the write that stores its record there, and this
        stack's again from the write that drops that record uncommitted. So no moment has two owners, or none.
        """
        changed = False
        for key, given in list(stack.given.items()):
            try:
                taker = None if given.settled else self.stack(given.stack)
            except HearthError:
                continue  # In doubt it is neither deleted nor made again.
            heir, record = taker.records.get(given.heir) if taker else None, stack.records.get(key)
            if given.settled or (heir and heir.incoming):
                continue
            changed = True
            if heir or (taker and given.heir in taker.given) or record is None or not self._is_back(stack, record):
                stack.given[key] = replace(given, settled=True)
            else:
                stack.records[key] = replace(record, external=False, given_to="")
                del stack.given[key]
        return changed

    def _is_back(self, stack: Stack, record: Record) -> bool:
        """A taker that died just after its commit may have deleted the object since, or have moved to another store."""
        session = self._session
        context = Context(stack.name, session.cloud, session.console.warn, session.types)
        [resource] = observe(context, [replace(record, external=False)])
        return (
            exists(resource)
            and not record.retired
            and ((marker := resource.type.importer.bearer_of(resource)) is None or marker.label == context.label)
        )
