"""The two ends of `cancel: true`: one run leaves a request on the stack's lock, and its holder looks out for that."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from ..errors import HearthError
from ..run.request import Access, Console
from ..state.ledger import Ledger
from ..state.store_errors import LockTimeout
from ..threads import try_to_start

_LOOK_EVERY = 0.5
_LEASES_OF_PATIENCE = 2
"""A holder hears the request within a fraction of one lease, and a dead one's lock ends after a whole one."""


@contextmanager
def locked_by_cancelling(
    ledger: Ledger, access: Access, holder: str, waiting: Callable[[str], None], console: Console
) -> Iterator[None]:
    """A short `lock_timeout` must not leave the other run stopped and not undone."""
    ledger.stops_holder = True
    patience = max(access.lock_timeout, _LEASES_OF_PATIENCE * access.pace.lease)
    with ExitStack() as held:
        try:
            held.enter_context(ledger.locked(patience, holder, waiting, console.cancelled))
        except LockTimeout:
            if not ledger.stopped:
                raise
            raise HearthError(
                f"The run of {ledger.stopped} was asked to stop, and has not done so within {patience:g} s. Nothing "
                f"was undone. A run of release 1.0.0 does not hear the request: stop it on its own machine."
            ) from None
        yield


@contextmanager
def listening(ledger: Ledger, console: Console) -> Iterator[threading.Event]:
    """Cancels the run when it is asked to stop, and then sets the event that it gives."""
    over, heard = threading.Event(), threading.Event()

    def listen() -> None:
        while not over.wait(_LOOK_EVERY):
            if ledger.is_asked_to_stop():
                console.progress("Another task has asked this run to stop")
                heard.set()
                console.cancelled.set()
                return

    thread = try_to_start(listen, "hearth-listener")
    try:
        yield heard
    finally:
        over.set()
        # It must not read through the lock's connection while that is being closed.
        if thread:
            thread.join()
