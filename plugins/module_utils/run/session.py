"""A run's hold on one stack: the cloud, the store, the lock and the state."""

from __future__ import annotations

import getpass
import os
import socket
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass

from ..cloud.client import Cloud
from ..cloud.connection import connect
from ..errors import HearthError
from ..resources.registry import KIND_OF
from ..resources.world import World
from ..state.ledger import Ledger
from ..state.model import Record, Revision, Stack
from ..state.stores import Store, open_store
from ..template.expansion import Expansion
from ..values import has_secret
from .journal import now
from .request import Access, Console, Request

_STACK_IDS = uuid.UUID("8f0c1d5e-6a7b-4c39-9e21-5b7a4d3c2f10")


@dataclass
class Session:
    access: Access
    request: Request
    console: Console
    cloud: Cloud
    ledger: Ledger
    stack: Stack
    exists: bool
    """The store holds the stack."""
    base: Revision | None
    """The last good revision."""

    def world(self, offline: bool = False) -> World:
        return World(self.stack.name, None if offline else self.cloud, self.console.warn, KIND_OF)

    def start_clock(self) -> None:
        self.cloud.deadline = time.monotonic() + self.request.timeout

    def require_stack(self) -> None:
        if not self.exists:
            raise HearthError(f"There is no stack '{self.stack.name}' in {self.ledger.store.location}.")

    def warn_of_plain_secrets(self, expansion: Expansion | None, records: Iterable[Record]) -> None:
        given = expansion is not None and expansion.has_secrets
        held = given or any(has_secret([record.data, record.properties]) for record in records)
        if held and not self.access.state_passphrase:
            self.console.warn("The stack's state holds secrets, unencrypted. Give state_passphrase to encrypt it.")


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
    return Session(access, request, console, cloud, ledger, stack or Stack(request.name, id), stack is not None, base)


@contextmanager
def open_session(access: Access, request: Request, console: Console) -> Iterator[Session]:
    """Check mode takes no lock, as that would be a write."""
    console = _once(console)
    with ExitStack() as exits:
        cloud, store = exits.enter_context(reach(access, console))
        ledger = Ledger(store.of(request.name), request.name, access.state_passphrase, access.previous_state_passphrase)
        if not request.check_mode:

            def waiting(holder: str) -> None:
                console.progress(f"Waiting for the lock of stack '{request.name}', held by {holder}")

            exits.enter_context(ledger.locked(access.lock_timeout, _holder(), waiting, console.cancelled))
            cloud.guard = ledger.check_lock
        session = read_session(access, request, console, cloud, ledger)
        session.start_clock()
        yield session
