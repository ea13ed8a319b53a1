"""What it costs to wait for a lock, and who gets it next."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.cloud.call_errors import Interrupted
from ansible_collections.hearth.openstack.plugins.module_utils._engine.cloud.pace import Pace
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state import lease
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state.ledger import Ledger

from tests.sandbox import server
from tests.unit.state.postgres_server import execute
from tests.unit.state.samples import locked

SWIFT = "swift://hearth"
REAL_PACE = vars(Pace())


class Patience(threading.Event):
    """Notes each pause in place of making it, and cancels the waiter when they add up to `seconds`."""

    def __init__(self, seconds):
        super().__init__()
        self.seconds, self.pauses = seconds, []

    def wait(self, timeout):
        self.pauses.append(timeout)
        if sum(self.pauses) >= self.seconds:
            self.set()


def wait_in_vain(store, seconds, stops_holder=False):
    ledger, patience = Ledger(store, "shop"), Patience(seconds)
    ledger.stops_holder = stops_holder
    with pytest.raises(Interrupted), ledger.locked(3600, "me", lambda holder: None, patience):
        pytest.fail("two holders")
    return patience.pauses


def add_lock(project, stack="shop", token="f" * 16, renewals=1):
    """As releases 1.0.0 and 1.1.0 make it, with a token of chance."""
    description = f"{token}.{renewals} the other"
    pool = {"name": f"hearth-lock-{stack}", "description": description, "prefixes": ["192.0.2.0/24"]}
    made = project.cloud.network.post("/subnetpools", json={"subnetpool": pool}, raise_exc=True)
    return f"/subnetpools/{made.json()['subnetpool']['id']}"


def methods(project):
    return Counter(call["call"].split()[1] for call in project.calls() if call["call"].startswith("neutron"))


def holders(project):
    return sorted(pool["description"].partition(" ")[2] for pool in project.network("subnetpools"))


@pytest.fixture
def skip_ahead(monkeypatch):
    def skip_ahead(seconds):
        before = lease.now
        monkeypatch.setattr(lease, "now", lambda: before() + seconds)

    return skip_ahead


@pytest.fixture
def lock(opened):
    made = []

    def lock():
        made.append(opened(SWIFT).lock("shop"))
        return made[-1]

    yield lock
    for each in made:
        each.release()


def test_minute_of_waiting_is_two_writes_and_a_list_every_few_seconds(opened, project):
    add_lock(project)
    wait_in_vain(opened(SWIFT, **REAL_PACE), 60)
    calls = methods(project)
    assert calls.pop("GET") <= 24 and calls == {"POST": 1, "DELETE": 1}


def test_waiter_only_lists_while_other_stacks_fill_the_quota(opened, project):
    project.network_quota(subnetpool=1)
    add_lock(project, "another")
    wait_in_vain(opened(SWIFT, **REAL_PACE), 25)
    calls = methods(project)
    assert calls.pop("GET") <= 11 and calls == {"POST": 1}


def test_waiter_finds_a_quota_that_was_raised(lock, project, skip_ahead):
    project.network_quota(subnetpool=1)
    add_lock(project, "another")
    assert not (waiter := lock()).acquire("me")
    project.network_quota(subnetpool=2)
    skip_ahead(30)
    assert waiter.acquire("me")


def test_holder_is_asked_to_stop_although_its_lock_fills_the_quota(lock, project):
    project.network_quota(subnetpool=1)
    add_lock(project)
    assert not (waiter := lock()).acquire("me")
    assert waiter.ask_to_stop()
    assert [int(pool["max_prefixlen"]) for pool in project.network("subnetpools")] == [31]


def test_proxy_whose_clock_is_ahead_does_not_make_a_waiter_write(opened, project, sandbox, monkeypatch):
    add_lock(project)
    monkeypatch.setattr(server._Connection, "date_time_string", lambda self: formatdate(time.time() + 99, usegmt=True))
    wait_in_vain(opened(SWIFT, **REAL_PACE), 20)
    assert methods(project)["POST"] == 1


def test_slow_neutron_is_asked_less(opened, project, sandbox, skip_ahead):
    add_lock(project)
    with sandbox.hooks(before=lambda call: skip_ahead(3) if str(call).startswith("neutron GET") else None):
        assert min(wait_in_vain(opened(SWIFT, **REAL_PACE), 30)) >= 6


def test_newcomer_tries_no_more_often_than_who_has_waited_long(opened, location):
    with locked(Ledger(opened(location), "shop")):
        # A lease so short that a slow list does not lengthen the pauses.
        pauses = wait_in_vain(opened(location, slowest_poll=5, lease=20), 15)
    assert max(pauses) <= 2 * min(pauses)


def test_run_that_stops_the_holder_tries_more_often_than_other_waiters(opened, project):
    add_lock(project)
    store = opened(SWIFT, slowest_poll=5, lease=20)
    assert max(wait_in_vain(store, 3, stops_holder=True)) < min(wait_in_vain(store, 10))


def test_collision_is_won_by_the_run_that_came_first(lock, project, sandbox):
    def together(call):
        if str(call).startswith("neutron GET /v2.0/subnetpools"):
            barrier.wait()

    locks, barrier = [lock() for _ in range(4)], threading.Barrier(4, timeout=60)
    with sandbox.hooks(before=together, after=together), ThreadPoolExecutor(4) as pool:
        assert not any(list(pool.map(lambda each, name: each.acquire(name), locks, "abcd")))
    assert holders(project) == ["a"]
    assert [each.acquire("again") for each in reversed(locks)] == [False, False, False, True]
    assert methods(project)["POST"] == 4


@pytest.mark.parametrize("token", ["0" * 16, "f" * 16])
def test_earlier_release_that_has_just_taken_the_lock_keeps_it(lock, project, token):
    theirs, waiter = add_lock(project, token=token, renewals=0), lock()
    assert not any(waiter.acquire("me") for _ in range(6))
    assert holders(project) == ["the other"] and methods(project)["POST"] == 1
    project.cloud.network.delete(theirs, raise_exc=True)
    assert waiter.acquire("x" * 300)
    assert [pool["name"] for pool in project.network("subnetpools")] == ["hearth-lock-shop"]


def test_winner_of_a_collision_that_was_paused_begins_again(lock, project, skip_ahead):
    theirs, waiter = add_lock(project, renewals=0), lock()
    assert not waiter.acquire("me") and holders(project) == ["me", "the other"]
    project.cloud.network.delete(theirs, raise_exc=True)
    skip_ahead(16)
    assert not waiter.acquire("me") and holders(project) == []
    assert waiter.acquire("me") and waiter.is_held()


def test_waiter_that_gives_up_in_a_collision_leaves_no_pool(opened, project):
    add_lock(project, renewals=0)
    wait_in_vain(opened(SWIFT), 0)
    assert holders(project) == ["the other"]


@pytest.mark.parametrize("stops_holder", [False, True])
def test_waiter_has_one_connection_to_postgresql(opened, database, stops_holder):
    name, count = f"waiter{stops_holder}", "SELECT count(*) FROM pg_stat_activity WHERE application_name = '{}'"
    waiter = opened(f"{database}&application_name={name}").lock("shop")
    with locked(holder := Ledger(opened(database), "shop"), "ann"):
        assert not waiter.acquire("me") and waiter.rival() == "ann"
        assert (stops_holder and waiter.ask_to_stop()) == holder.is_asked_to_stop() == stops_holder
        assert execute(database, count.format(name)) == [(1,)]
    waiter.release()
