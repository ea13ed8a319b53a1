"""Logs in, takes the lock and loads the state."""

from __future__ import annotations

import getpass
import os
import socket
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from ..cloud.client import Cloud
from ..cloud.connection import connect
from ..cloud.kinds import KINDS
from ..model.foresight import mark_of_name
from ..run.recorder import now
from ..run.request import Access, Console, Request
from ..run.session import Session
from ..state.ledger import Ledger
from ..state.records import Stack
from ..state.store import Store
from ..state.stores import open_store
from ..types.registry import CHECKS, TYPES
from .stopping import listening, locked_by_cancelling

_STACK_IDS = uuid.UUID("8f0c1d5e-6a7b-4c39-9e21-5b7a4d3c2f10")


def _once(console: Console) -> Console:
    warned: set[str] = set()

    def warn(sentence: str) -> None:
        if sentence not in warned:
            warned.add(sentence)
            console.warn(sentence)

    return Console(console.progress, warn, console.cancelled)


def _holder() -> str:
    user = "someone"
    with suppress(OSError, KeyError):
        user = getpass.getuser()
    job = f"job {os.environ['JOB_ID']}, " if os.environ.get("JOB_ID") else ""
    return f"{user} on {socket.gethostname()} ({job}process {os.getpid()}, since {now()})"


@contextmanager
def reach(access: Access, console: Console) -> Iterator[tuple[Cloud, Store]]:
    cloud = connect(access.connection, pace=access.pace, concurrency=access.concurrency, cancelled=console.cancelled)
    with closing(cloud):
        yield cloud, open_store(access.state_store, cloud, console.warn)


def read_session(access: Access, request: Request, console: Console, cloud: Cloud, ledger: Ledger) -> Session:
    stack = ledger.load()
    base = ledger.revision(stack.revision) if stack and stack.revision else None
    # The id follows from the name, so that a preview and its run agree in it and in all default names.
    id = str(uuid.uuid5(_STACK_IDS, "\0".join([cloud.project_id, cloud.region, request.name])))
    return Session(
        access,
        request,
        console,
        cloud,
        ledger,
        stack or Stack(request.name, id),
        stack is not None,
        base,
        TYPES,
        CHECKS,
    )


@contextmanager
def open_session(access: Access, request: Request, console: Console) -> Iterator[Session]:
    """Check mode takes no lock, as that would be a write."""
    console = _once(console)
    with ExitStack() as exits:
        cloud, store = exits.enter_context(reach(access, console))
        ledger = Ledger(store.of(request.name), request.name, access.state_passphrase, access.previous_state_passphrase)
        heard = None
        if not request.check_mode:

            def waiting(holder: str) -> None:
                console.progress(f"Waiting for the lock of stack '{request.name}', held by {holder}")

            if request.cancel:
                # It hears no request itself, so that a second cancel does not stop the undo.
                exits.enter_context(locked_by_cancelling(ledger, access, _holder(), waiting, console))
            else:
                exits.enter_context(ledger.locked(access.lock_timeout, _holder(), waiting, console.cancelled))
                heard = exits.enter_context(listening(ledger, console))
            cloud.guard = ledger.check_lock
        session = read_session(access, request, console, cloud, ledger)
        session.asked_to_stop = heard
        session.start_clock()
        yield session


def foresee(session: Session, coming: list[list[str]]) -> None:
    """Lets a preview name objects that other stacks have yet to make. Each is given as its type and its name."""
    kinds = ((TYPES.by_name[type].kind, name) for type, name in coming if type in TYPES.by_name)
    session.request.coming = frozenset(mark_of_name(kind, name) for kind, name in kinds if kind in KINDS)
