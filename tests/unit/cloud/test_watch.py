import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.cloud.call_errors import (
    CloudError,
    Interrupted,
    TimedOut,
)
from ansible_collections.hearth.openstack.plugins.module_utils._engine.cloud.waiting import Waiter

from tests.unit.cloud.stub import Reply

PORTS = "GET /neutron/v2.0/ports"


class Ports:
    def read_many(self, cloud, ids):
        return {port["id"]: port for port in cloud.network.list("/ports", "ports")}

    def read_one(self, cloud, id):
        return (cloud.network.find(f"/ports/{id}") or {}).get("port")


def port(id, status):
    return {"id": id, "status": status}


def active(seen):
    return seen["status"] == "ACTIVE"


@pytest.fixture
def until(client):
    watcher, source = Waiter(client), Ports()
    return lambda id, done: watcher.until(source, id, done, f"port {id} to come up")


def test_one_waiter_costs_gets_and_no_list(stub, until):
    stub.on(f"{PORTS}/a", {"port": port("a", "DOWN")}, {"port": port("a", "ACTIVE")})
    assert until("a", active) == port("a", "ACTIVE")
    assert [seen.call for seen in stub.calls(PORTS)] == [f"{PORTS}/a"] * 2


def test_a_thousand_waiters_end_on_one_list(stub, until):
    ids, watched, lists_when_up = [str(number) for number in range(1000)], set(), []

    def answer(_):
        up = len(watched) == len(ids)
        lists_when_up.extend([1] * up)
        return {"ports": [port(id, "ACTIVE" if up else "DOWN") for id in ids]}

    stub.on(PORTS, answer)
    with ThreadPoolExecutor(len(ids)) as pool:
        ended = pool.map(lambda id: until(id, lambda seen: watched.add(id) or (seen and active(seen))), ids)
        assert [seen["id"] for seen in ended] == ids
    assert len(lists_when_up) == 1


def test_what_a_list_leaves_out_is_gone_only_on_a_404(stub, until):
    stub.on(PORTS, {"ports": []})
    stub.on(f"{PORTS}/hidden", {"port": port("hidden", "DOWN")})

    def after_a_list(_):
        return any(seen.call == PORTS for seen in stub.calls(PORTS))

    with ThreadPoolExecutor(2) as pool:
        waits = [pool.submit(until, id, after_a_list) for id in ("hidden", "gone")]
        assert [wait.result() for wait in waits] == [port("hidden", "DOWN"), None]


def test_a_read_that_began_before_the_wait_is_not_shown(stub, until):
    reading, release = threading.Event(), threading.Event()

    def stale(_):
        reading.set()
        release.wait(20)
        return {"port": port("a", "STALE")}

    stub.on(f"{PORTS}/a", stale, {"port": port("a", "FRESH")})
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(until, "a", bool)
        reading.wait(20)
        threading.Timer(0.05, release.set).start()
        assert until("a", bool)["status"] == "FRESH"
        assert first.result()["status"] == "STALE"


def test_a_failure_reaches_only_its_own_waiter(stub, until):
    stub.on(PORTS, {"ports": []})
    stub.on(f"{PORTS}/forbidden", Reply(403))
    with ThreadPoolExecutor(3) as pool:
        raising, forbidden = pool.submit(until, "a", lambda _: 1 / 0), pool.submit(until, "forbidden", bool)
        assert until("b", lambda _: raising.done() and forbidden.done()) is None
    assert isinstance(raising.exception(), ZeroDivisionError)
    assert isinstance(forbidden.exception(), CloudError)


def test_the_deadline_names_what_was_waited_for(stub, client, until):
    stub.on(f"{PORTS}/a", {"port": port("a", "DOWN")})
    with pytest.raises(TimedOut, match=r"waiting for port a to come up\. Its last status was DOWN"):
        until("a", lambda _: setattr(client, "deadline", time.monotonic()))


def test_cancellation_does_not_wait_for_a_call_that_hangs(stub, client, until):
    release = threading.Event()
    stub.on(f"{PORTS}/a", lambda _: client.cancelled.set() or (release.wait() and {}))
    with pytest.raises(Interrupted):
        until("a", bool)
    release.set()
