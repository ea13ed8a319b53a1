"""One stack's objects in a store: sealed when written, checked when read."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from ..text import printable
from .envelope import Envelope
from .keys import Keys
from .names import segment
from .store import BACKUP, HEAD, Store
from .store_errors import DamagedState, NewerState, UnreadableState, WrongPassphrase

T = TypeVar("T")
ERASED = "erased"
JOURNAL = "journal."
REVISION = "revision."


class SealedStore:
    def __init__(self, store: Store, name: str, keys: Keys, check_lock: Callable[[], None]) -> None:
        self.store = store
        self.name = name
        self.stack = segment(name)
        self.keys = keys
        self._check_lock = check_lock

    def seal(self, item: str, content: bytes, **labels: str) -> Envelope:
        return Envelope.seal(content, self.keys, stack=self.name, kind=item, **labels)

    def put(self, item: str, envelope: Envelope) -> None:
        data = envelope.to_bytes()
        with self.store.guarded(self._check_lock):
            self.store.write(self.stack, item, data)

    def remove(self, item: str) -> None:
        with self.store.guarded(self._check_lock):
            self.store.delete(self.stack, item)

    def has(self, item: str) -> bool:
        return self.store.read(self.stack, item) is not None

    def get(self, item: str) -> Envelope | None:
        stored = self.store.read(self.stack, item)
        if stored is None:
            return None
        with self._refusing(item):
            envelope = Envelope.parse(stored)
            items = (HEAD, ERASED) if item in (HEAD, BACKUP) else (item,)
            if envelope.header.get("stack") != self.name or envelope.header.get("kind") not in items:
                raise DamagedState("is damaged: it is a copy of another object")
        return envelope

    def open(self, item: str, envelope: Envelope, build: Callable[[Any], T]) -> T:
        with self._refusing(item):
            try:
                return build(envelope.content(self.keys))
            except (AttributeError, KeyError, TypeError, ValueError):
                raise DamagedState("is damaged: its content has the wrong shape") from None

    def refusal(self, item: str, error: UnreadableState) -> UnreadableState:
        place = self.store.place(self.stack, item)
        return type(error)(
            f"The state of stack '{printable(self.name)}' cannot be used: {place} {error}. "
            f"It was left untouched. {self._way_back(item, error)}"
        )

    @contextmanager
    def _refusing(self, item: str) -> Iterator[None]:
        try:
            yield
        except UnreadableState as error:
            raise self.refusal(item, error) from None

    def _way_back(self, item: str, error: UnreadableState) -> str:
        if isinstance(error, NewerState):
            return "A newer release wrote it: upgrade the collection hearth.openstack."
        if isinstance(error, WrongPassphrase):
            return (
                "Give its passphrase as state_passphrase (or HEARTH_STATE_PASSPHRASE). To change the passphrase, "
                "or to finish a change that was interrupted, give the old one as previous_state_passphrase."
            )
        if item.startswith(JOURNAL):
            return "It holds the progress of an unfinished run. Delete it to go back to the last good copy before it."
        if item.startswith(REVISION):
            return "Restore it from your own backups, or see 'Damaged state' in docs/state.md."
        if item == HEAD and self._backup_is_sound():
            return f"To restore the last good copy, run: {self.store.copy_command(self.stack, BACKUP, HEAD)}"
        return "The store has no good copy. Restore it from your own backups, or see 'Lost state' in docs/state.md."

    def _backup_is_sound(self) -> bool:
        try:
            return self.get(BACKUP) is not None
        except UnreadableState:
            return False
