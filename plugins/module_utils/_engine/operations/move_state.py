"""Moves a stack's state to another store, for the module state_move and for the command in docs/state.md."""

from __future__ import annotations

import argparse
import os
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from ..errors import HearthError
from ..run.request import Access, Console
from ..state.ledger import Ledger
from ..state.names import segment
from ..state.store import HEAD
from ..state.store_errors import LockTimeout
from ..state.stores import open_store
from ..state.swift import SwiftStore
from .opening import reach

_HOLDER = "a move of its state"


def _whereabouts(ledger: Ledger) -> tuple[str, str]:
    """The default store's location names the right container only after `place` has looked for the stack."""
    return ledger.store.place(segment(ledger.name), HEAD), ledger.store.location


def move_state(
    source: Ledger,
    target: Ledger,
    timeout: float,
    waiting: Callable[[str], None],
    cancelled: threading.Event,
    lock_source: bool = True,
    check_mode: bool = False,
) -> bool:
    """False if it was moved before. The source is erased last, so a move that is killed can be repeated."""
    if _whereabouts(source) == _whereabouts(target):
        raise HearthError(f"The source and the target are the same store, {source.store.location}.")
    with ExitStack() as locks:
        if lock_source and not check_mode:
            locks.enter_context(source.locked(timeout, _HOLDER, waiting, cancelled))
        # All Swift containers share one lock. Otherwise this also stops a move between two names of one store.
        if not check_mode and not (isinstance(source.store, SwiftStore) and isinstance(target.store, SwiftStore)):
            try:
                locks.enter_context(target.locked(0, _HOLDER, waiting, cancelled))
            except LockTimeout:
                raise HearthError(
                    f"{target.store.location} is in use by another run, or is the source under another name."
                ) from None
        if source.load() is None and target.load() is not None:
            return False
        source.copy_to(target, check_mode=check_mode)
        if not check_mode:
            source.erase()
        return True


def move_to(
    location: str, name: str, access: Access, console: Console, lock_source: bool, check_mode: bool = False
) -> tuple[bool, str]:
    """Returns whether there was state to move, and the target in a form that is safe to print."""

    def waiting(holder: str) -> None:
        console.progress(f"Waiting for {holder}.")

    with reach(access, console) as (cloud, store):
        source, target = (
            Ledger(each.of(name), name, access.state_passphrase, access.previous_state_passphrase)
            for each in (store, open_store(location, cloud, console.warn))
        )
        # Between two directories or databases, only the two locks show that they are not one.
        lock_source = lock_source or not isinstance(source.store, SwiftStore)
        moved = move_state(source, target, access.lock_timeout, waiting, console.cancelled, lock_source, check_mode)
    return moved, target.store.location


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description="Move a stack's state to another store. The cloud is named by OS_CLOUD or the OS_* variables, "
        "and the passphrase by HEARTH_STATE_PASSPHRASE."
    )
    parser.add_argument("name", help="the stack")
    parser.add_argument("source", help="the state_store that holds it")
    parser.add_argument("target", help="the state_store to move it to")
    parser.add_argument(
        "--no-source-lock",
        action="store_true",
        help="leave a Swift store whose lock the cloud forbids; make sure that no run is using the stack",
    )
    given = parser.parse_args(arguments)
    access = Access(state_store=given.source, state_passphrase=os.environ.get("HEARTH_STATE_PASSPHRASE"))
    try:
        _, location = move_to(given.target, given.name, access, Console(print, print), not given.no_source_lock)
    except HearthError as error:
        print(error, file=sys.stderr)
        return 1
    print(f"The state is now in {location}. Set state_store to it.")
    return 0
