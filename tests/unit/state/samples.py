"""Stacks and helpers that the tests of state share."""

import hashlib
import threading

from ansible_collections.hearth.openstack.plugins.module_utils._engine.state.records import (
    Event,
    GroupState,
    Pending,
    Record,
    Revision,
    Stack,
)
from ansible_collections.hearth.openstack.plugins.module_utils._engine.values import Secret


def record(number, phase="ready"):
    key = hashlib.sha256(str(number).encode()).hexdigest()
    properties = {"name": f"vm{number}", "flavor": "m1.tiny", "user_data": Secret("hunter2"), "image": key[::-1]}
    return Record(key[:12], f"workers/{number}", "OS::Nova::Server", key[12:48], phase, properties=properties)


def revision(number):
    groups = {"workers": GroupState(["0", "1"], 2)}
    return Revision(number, {"template": "hunter2"}, groups=groups, records=[record(0)])


def stack(name="shop"):
    return Stack(
        name,
        "stack-id",
        revision=2,
        history=[{"revision": 1}, {"revision": 2}],
        pending=Pending(revision(3)),
        records={record(0).key: record(0)},
    )


def add(ledger, state, *numbers, phase="ready"):
    changed = {made.key: made for made in (record(number, phase) for number in numbers)}
    events = [Event("now", made.address, phase) for made in changed.values()]
    state.records.update(changed)
    state.events += events
    ledger.save_records(state, changed, events)


def fill(ledger):
    """Two revisions, and an unfinished run whose journal has two pages."""
    state = stack(ledger.name)
    ledger.save_revision(revision(1))
    ledger.save_revision(revision(2))
    ledger.save(state)
    add(ledger, state, *range(1, 100))
    add(ledger, state, 100)
    return state


def locked(ledger, holder="me", timeout=0, waiting=lambda holder: None):
    return ledger.locked(timeout, holder, waiting, threading.Event())


def contents(store, name="shop"):
    return {item: store.read(name, item) for item in store.items(name)}


class Killed(BaseException):
    pass


class Watched:
    """A store that notes what is written, and whose process dies before the write or delete numbered `dies_at`."""

    def __init__(self, store, dies_at=None):
        self.store, self.left, self.bytes = store, dies_at, 0

    def __getattr__(self, name):
        return getattr(self.store, name)

    def write(self, stack, item, data):
        self.step()
        self.bytes += len(data)
        self.store.write(stack, item, data)

    def delete(self, stack, item):
        self.step()
        self.store.delete(stack, item)

    def step(self):
        if self.left == 0:
            raise Killed
        self.left = self.left and self.left - 1
