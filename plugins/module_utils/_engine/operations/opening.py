"""Logs in, takes the lock and loads the state."""

from __future__ import annotations

import getpass
import os
import socket
import threading
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial

from ..cloud.client import Cloud
from ..cloud.connection import connect
from ..cloud.kinds import KINDS
from ..model.foresight import mark_of_name
from ..run.handover import forget_unwanted_returns, settle_givers
from ..run.importing import stacks_to_lock
from ..run.neighbours import Neighbours
from ..run.recorder import now
from ..run.request import Access, Console, Request
from ..run.session import Session
from ..state.ledger import Ledger
from ..state.records import Stack
from ..state.store import Store
from ..state.store_errors import WrongPassphrase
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
    session = Session(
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
    Neighbours(session).settle(session.stack)
    return session


def _ledger_of_giver(store: Store, name: str, access: Access) -> Ledger:
    """Its state stays as it is kept: plain, or under whichever of the run's two passphrases opens it."""
    for passphrase in (None, access.previous_state_passphrase):
        with suppress(WrongPassphrase):
            Ledger(store.of(name), name, passphrase).load()
            return Ledger(store.of(name), name, passphrase)
    return Ledger(store.of(name), name, access.state_passphrase)


def _lock(
    ledgers: dict[str, Ledger], request: Request, access: Access, console: Console, exits: ExitStack
) -> threading.Event | None:
    """By name, so that two stacks that take from each other do not wait for each other. Gives `asked_to_stop`."""
    for name, ledger in sorted(ledgers.items()):

        def waiting(holder: str, name: str = name) -> None:
            console.progress(f"Waiting for the lock of stack '{name}', held by {holder}")

        if request.cancel and name == request.name:
            exits.enter_context(locked_by_cancelling(ledger, access, _holder(), waiting, console))
        else:
            exits.enter_context(ledger.locked(access.lock_timeout, _holder(), waiting, console.cancelled))
    # A cancel hears no request itself, so that a second one does not stop the undo.
    return None if request.cancel else exits.enter_context(listening(ledgers[request.name], console))


def _unlocked_look(store: Store, access: Access, name: str) -> Stack | None:
    return Ledger(store.of(name), name, access.state_passphrase, access.previous_state_passphrase).load()


def _progress(stack: Stack) -> tuple[object, ...]:
    return stack.revision, stack.status, stack.status_reason


@contextmanager
def open_session(access: Access, request: Request, console: Console) -> Iterator[Session]:
    """Check mode takes no lock, as that would be a write."""
    console, givers = _once(console), set[str]()
    with reach(access, console) as (cloud, store), ExitStack() as locks:
        unguarded, heard = cloud.guard, None
        before = _unlocked_look(store, access, request.name) if request.alarms and not request.check_mode else None
        while True:
            ledgers = {name: _ledger_of_giver(store, name, access) for name in givers}
            ledger = ledgers[request.name] = Ledger(
                store.of(request.name), request.name, access.state_passphrase, access.previous_state_passphrase
            )
            if not request.check_mode:
                heard = _lock(ledgers, request, access, console, locks)
                cloud.guard = partial(_check_locks, list(ledgers.values()))
            session = read_session(access, request, console, cloud, ledger)
            # Only the state tells which other locks the run needs.
            if (needed := stacks_to_lock(session)) <= givers:
                break
            givers, cloud.guard = givers | needed, unguarded
            locks.close()
        for name in givers:
            session.givers[name] = read_session(access, Request(name), console, cloud, ledgers[name])
        forget_unwanted_returns(session)
        session.asked_to_stop = heard
        session.overtaken = before is not None and _progress(before) != _progress(session.stack)
        session.start_clock()
        yield session
        if not request.check_mode:
            settle_givers(session)


def _check_locks(ledgers: list[Ledger]) -> None:
    for ledger in ledgers:
        ledger.check_lock()


def foresee(session: Session, coming: list[list[str]]) -> None:
    """Lets a preview name objects that other stacks have yet to make. Each is given as its type and its name."""
    kinds = ((TYPES.by_name[type].kind, name) for type, name in coming if type in TYPES.by_name)
    session.request.coming = frozenset(mark_of_name(kind, name) for kind, name in kinds if kind in KINDS)
