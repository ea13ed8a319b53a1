"""Moves a stack's state to another store. Run it with `python -m`, as docs/state.md shows."""

from __future__ import annotations

import argparse
import os
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing

from ..cloud.connection import connect
from ..cloud.pace import Pace
from ..errors import HearthError
from ..state.ledger import Ledger
from ..state.names import segment
from ..state.store import HEAD
from ..state.store_errors import LockTimeout
from ..state.stores import open_store
from ..state.swift import SwiftStore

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
) -> None:
    """The source is erased last, so a move that is killed can be repeated."""
    if _whereabouts(source) == _whereabouts(target):
        raise HearthError(f"The source and the target are the same store, {source.store.location}.")
    with ExitStack() as locks:
        if lock_source:
            locks.enter_context(source.locked(timeout, _HOLDER, waiting, cancelled))
        # All Swift containers share one lock. Otherwise this also stops a move between two names of one store.
        if not (isinstance(source.store, SwiftStore) and isinstance(target.store, SwiftStore)):
            try:
                locks.enter_context(target.locked(0, _HOLDER, waiting, cancelled))
            except LockTimeout:
                raise HearthError(
                    f"{target.store.location} is in use by another run, or is the source under another name."
                ) from None
        if source.load() is not None or target.load() is None:
            source.copy_to(target)
            source.erase()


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
    passphrase = os.environ.get("HEARTH_STATE_PASSPHRASE")
    cancelled = threading.Event()
    try:
        with closing(connect({}, pace=Pace(), cancelled=cancelled)) as cloud:
            source, target = (
                Ledger(open_store(location, cloud, print).of(given.name), given.name, passphrase)
                for location in (given.source, given.target)
            )
            # Between two directories or databases, only the two locks show that they are not one.
            lock_source = not (given.no_source_lock and isinstance(source.store, SwiftStore))
            move_state(source, target, 300, lambda holder: print(f"Waiting for {holder}."), cancelled, lock_source)
    except HearthError as error:
        print(error, file=sys.stderr)
        return 1
    print(f"The state is now in {target.store.location}. Set state_store to it.")
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
