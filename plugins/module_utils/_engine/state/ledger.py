"""One stack's state: its head, the journal that follows it, a backup, and its revisions."""

from __future__ import annotations

import random
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from ..cloud.call_errors import Interrupted
from ..errors import HearthError
from ..text import printable
from . import serial
from .envelope import Envelope
from .journal import Journal
from .keys import Keys
from .records import Event, Record, Revision, Stack
from .sealed import ERASED, JOURNAL, REVISION, SealedStore
from .store import BACKUP, HEAD, Lock, Store
from .store_errors import DamagedState, LockTimeout
from .summary import Summary

_HURRY = 5
"""A run that stops the holder tries this much more often, or it would have to stop those that get in before it too."""


class Ledger:
    """`check_lock` and `is_asked_to_stop` may be called from any thread; all else from one at a time."""

    def __init__(
        self, store: Store, name: str, passphrase: str | None = None, previous_passphrase: str | None = None
    ) -> None:
        self.store = store
        self.name = name
        self.needs_rewrite = False
        """After `load`: the state is not under the passphrase that was given. The next save sees to it too."""
        self.stops_holder = False
        """Whoever holds the lock is asked to stop, while this run waits for it."""
        self.stopped: str | None = None
        """The last holder that was asked."""
        self._sealed_store = SealedStore(store, name, Keys(passphrase, previous_passphrase), self.check_lock)
        self._journal = Journal(self._sealed_store)
        self._lock: Lock | None = None
        self._can_append = False
        self._revisions: set[int] = set()
        """Those known to be stored, since a listing may lag."""

    @contextmanager
    def locked(
        self, timeout: float, holder: str, waiting: Callable[[str], None], cancelled: threading.Event
    ) -> Iterator[None]:
        lock = self.store.lock(self._sealed_store.stack)
        try:
            self._wait_for(lock, timeout, holder, waiting, cancelled)
            self._lock = lock
            yield
        finally:
            # It stays in `_lock`, so that a thread that outlives the run is refused.
            lock.release()

    def _wait_for(
        self, lock: Lock, timeout: float, holder: str, waiting: Callable[[str], None], cancelled: threading.Event
    ) -> None:
        deadline = time.monotonic() + timeout
        told = None
        while not cancelled.is_set():
            if lock.acquire(holder):
                return
            rival = printable(lock.rival() or "")
            if rival and rival != told:
                waiting(told := rival)
            if self.stops_holder and lock.ask_to_stop():
                self.stopped = told or "another run"
            left = deadline - time.monotonic()
            if left <= 0:
                raise LockTimeout(
                    f"Stack '{printable(self.name)}' is locked by {told or 'another run'}, and was not freed within "
                    f"{timeout:g} s. Try again later, or raise lock_timeout. The lock of a run that died frees itself."
                )
            # A pause that grew would favour whoever came last. Chance keeps apart the runs that began together.
            pause = lock.pause() / (_HURRY if self.stops_holder else 1)
            cancelled.wait(min(left, random.uniform(pause / 2, pause)))
        raise Interrupted(f"The run was cancelled before it had the lock of stack '{printable(self.name)}'.")

    def check_lock(self) -> None:
        if self._lock is not None and not self._lock.is_held():
            raise Interrupted(
                f"This run lost the lock of stack '{printable(self.name)}': it was paused, or cut off from "
                f"{self.store.location}, for too long. It writes nothing more. Run it again to go on. "
                f"{self._lock.trouble()}".rstrip()
            )

    def is_asked_to_stop(self) -> bool:
        return self._lock is not None and self._lock.is_asked_to_stop()

    def holder(self) -> str | None:
        holder = self.store.lock(self._sealed_store.stack).holder()
        return holder and printable(holder)

    def load(self) -> Stack | None:
        """Writes nothing, except that the lock's holder finishes an erase that was killed."""
        self.needs_rewrite = self._can_append = False
        head = self._head()
        if head is None:
            return None
        if head.header["kind"] == ERASED:
            if self._lock is not None and self._lock.is_held():
                self._remove_all(self._sealed_store.open(HEAD, head, list))
            return None
        stack = self._sealed_store.open(HEAD, head, lambda content: serial.build(Stack, content))
        self._journal.replay(head, stack)
        self._journal.begin(head)
        self._can_append = not self._journal.length
        self._note_revisions(stack)
        self.needs_rewrite = {head.header.get("salt"), *self._journal.salts} != {self._sealed_store.keys.salt}
        return stack

    def save(self, stack: Stack) -> None:
        if self.needs_rewrite:
            self.rewrite(stack)
        else:
            self._fold(stack, HEAD, BACKUP)

    def save_records(self, stack: Stack, changed: Mapping[str, Record | None], events: Sequence[Event] = ()) -> None:
        """Only records and events: any other change to `stack` needs `save`."""
        if self.needs_rewrite or not self._can_append:
            self.save(stack)
        elif changed or events:
            self._can_append = False
            self._journal.append(changed, events)
            self._can_append = True

    def rewrite(self, stack: Stack) -> None:
        """Puts all under the current passphrase. The head comes late, so a killed rewrite is still needed."""
        known = self._items()
        for item in known:
            if item.startswith(REVISION):
                # One that is damaged is of no use under any key, and must not block the rest.
                with suppress(DamagedState):
                    self._copy_revision(item, self._sealed_store)
            elif item.startswith(JOURNAL) and item not in self._journal.items():
                self._sealed_store.remove(item)
        self._fold(stack, BACKUP, HEAD)
        self.needs_rewrite = False

    def revision(self, number: int) -> Revision:
        item = f"{REVISION}{number}"
        envelope = self._sealed_store.get(item)
        if envelope is not None:
            return self._sealed_store.open(item, envelope, lambda content: serial.build(Revision, content))
        kept = ", ".join(str(other) for other in sorted(self._revisions - {number}))
        raise HearthError(
            f"Revision {number} of stack '{printable(self.name)}' is not kept in {self.store.location}."
            + (f" These are: {kept}." if kept else "")
        )

    def save_revision(self, revision: Revision) -> None:
        item = f"{REVISION}{revision.number}"
        self._revisions.add(revision.number)
        self._sealed_store.put(item, self._sealed_store.seal(item, serial.dumps(revision)))

    def drop_revision(self, number: int) -> None:
        self._sealed_store.remove(f"{REVISION}{number}")
        self._revisions.discard(number)

    def erase(self) -> None:
        """The head turns into a note of what is left to remove, and goes last. It needs no passphrase."""
        items = self._items()
        if items or self._sealed_store.has(HEAD):
            items = sorted({*items, BACKUP} - {HEAD})
            self._sealed_store.put(
                HEAD, Envelope.seal(serial.dumps(items), Keys(None, None), stack=self.name, kind=ERASED)
            )
            self._remove_all(items)

    def copy_to(self, other: Ledger, *, check_mode: bool = False) -> None:
        """Copies the stack under the other ledger's passphrase; a repeat does no harm. Hold both locks."""
        stack = self.load()
        if stack is None:
            raise HearthError(f"There is no stack '{printable(self.name)}' in {self.store.location}.")
        if other.load() not in (None, stack):
            raise HearthError(f"{other.store.location} already holds other state for stack '{printable(other.name)}'.")
        if check_mode:
            return
        for item in self._items():
            if item.startswith(REVISION):
                self._copy_revision(item, other._sealed_store)
        other.save(stack)

    def _head(self) -> Envelope | None:
        head = self._sealed_store.get(HEAD)
        if head is None and self._sealed_store.has(BACKUP):
            # Another run may have written both since the first look, or be about to remove both.
            head = self._sealed_store.get(HEAD)
            if head is None and self._sealed_store.has(BACKUP):
                raise self._sealed_store.refusal(HEAD, DamagedState("is missing, although its backup is there"))
        return head

    def _fold(self, stack: Stack, *copies: str) -> None:
        head = self._sealed_store.seal(HEAD, serial.dumps(stack), summary=Summary.of(stack).label)
        self._can_append = False
        self._note_revisions(stack)
        for item in copies:
            self._sealed_store.put(item, head)
        self._journal.clear()
        self._journal.begin(head)
        self._can_append = True

    def _copy_revision(self, item: str, target: SealedStore) -> None:
        if envelope := self._sealed_store.get(item):
            target.put(item, target.seal(item, self._sealed_store.open(item, envelope, serial.dumps)))

    def _note_revisions(self, stack: Stack) -> None:
        self._revisions.update(entry["revision"] for entry in stack.history if "revision" in entry)
        self._revisions.update(snapshot.revision for snapshot in stack.snapshots)
        if stack.revision:
            self._revisions.add(stack.revision)

    def _items(self) -> list[str]:
        revisions = (f"{REVISION}{number}" for number in self._revisions)
        return sorted({*self.store.items(self._sealed_store.stack), *self._journal.items(), *revisions})

    def _remove_all(self, items: list[str]) -> None:
        self.needs_rewrite = self._can_append = False
        for item in (*filter(_is_item, items), HEAD):
            self._sealed_store.remove(item)
        self._revisions.clear()
        self._journal = Journal(self._sealed_store)


def _is_item(name: str) -> bool:
    """The names in an erase note come from the store, and must not lead out of the stack's place."""
    return name.replace(".", "", 1).isalnum()
