"""The Swift store and its lease, when calls fail."""

import re
import threading

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.cloud.call_errors import Interrupted
from ansible_collections.hearth.openstack.plugins.module_utils._engine.errors import HearthError
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state import lease, swift
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state.ledger import Ledger
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state.store_errors import LockTimeout, StoreError

from tests.sandbox.server import Sandbox
from tests.sandbox.web import Reply
from tests.support.project import Project, until
from tests.support.site import Site
from tests.unit.state.samples import fill, locked, stack

RENEWAL = "neutron PUT .*subnetpools"


def is_lost(ledger):
    try:
        ledger.check_lock()
    except Interrupted:
        return True
    return False


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("AWX_PRIVATE_DATA_DIR", "AWX_HOST", "JOB_ID"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


def test_reading_makes_no_container(opened, project):
    ledger = Ledger(opened(None), "shop")
    assert ledger.store.location == "swift://hearth"
    assert (ledger.load(), ledger.holder(), ledger.store.stack_names()) == (None, None, [])
    assert list(project.cloud.object_store.containers()) == []


def test_uncontended_lock_takes_three_calls(opened, project):
    with locked(Ledger(opened(None, lease=60), "shop")):
        pass
    assert [call["call"].split()[1] for call in project.calls()] == ["POST", "GET", "DELETE"]


@pytest.mark.parametrize("carried_out", [True, False])
@pytest.mark.parametrize("method", ["POST", "GET", "DELETE"])
def test_lock_survives_a_lost_reply(opened, project, method, carried_out):
    fault = {"call": f"neutron {method} .*subnetpools", "status": 504, "after": carried_out, "times": 2}
    with project.faults(fault), locked(Ledger(opened(None), "shop")):
        assert len(project.network("subnetpools")) == 1
    assert project.faulted() and project.network("subnetpools") == []


def test_lock_that_cannot_be_checked_is_withdrawn(opened, project):
    with (
        project.faults({"call": "neutron GET .*subnetpools", "status": 403}),
        pytest.raises(StoreError, match="subnet pool"),
        locked(Ledger(opened(None), "shop")),
    ):
        pytest.fail("locked")
    assert project.network("subnetpools") == []


def test_renewed_lease_outlasts_its_term(opened, project):
    term = project.seconds(6, 3)
    first, second = (Ledger(opened(None, lease=term), "shop") for _ in range(2))
    with project.faults({"call": RENEWAL, "status": 503}), locked(first):
        with pytest.raises(LockTimeout), locked(second, timeout=term + 0.5):
            pytest.fail("two holders")
        first.save(stack())


def test_next_run_ends_an_old_lease_by_the_clouds_clock(opened, project):
    ledger = Ledger(opened(None, lease=project.seconds(3, 1)), "shop")
    pool = {"name": "hearth-lock-shop", "description": "token.0 the dead", "prefixes": ["192.0.2.0/24"]}
    project.cloud.network.post("/subnetpools", json={"subnetpool": pool}, raise_exc=True)
    until(lambda: Ledger(ledger.store, "shop").holder() is None)
    with locked(ledger, timeout=10):
        assert "the dead" not in str(project.network("subnetpools"))


def test_holder_that_was_paused_writes_nothing_more(opened, project, monkeypatch):
    with locked(ledger := Ledger(opened(None, lease=60), "shop")):
        later = lease.now() + 31
        monkeypatch.setattr(lease, "now", lambda: later)
        with pytest.raises(Interrupted, match="lost the lock"):
            ledger.save(stack())
    assert ledger.store.items("shop") == [] and project.network("subnetpools") == []


def test_holder_whose_pool_is_deleted_stops(opened, project):
    with locked(ledger := Ledger(opened(None, lease=2), "shop"), timeout=60):
        project.cloud.network.delete(f"/subnetpools/{project.network('subnetpools')[0]['id']}")
        assert until(lambda: is_lost(ledger))


def test_retries_of_a_write_end_with_the_lease(opened, sandbox, monkeypatch):
    def fail_slowly(call):
        if str(call).startswith("swift PUT"):
            attempts.append(call)
            monkeypatch.setattr(lease, "now", lambda: float("inf"))
            return Reply(503)
        return None

    ledger, attempts = Ledger(opened(None), "shop"), []
    with locked(ledger), sandbox.hooks(before=fail_slowly), pytest.raises(Interrupted):
        ledger.save(stack())
    assert len(attempts) == 1


def test_every_reply_of_swift_may_be_lost(opened, sandbox):
    odd = threading.Event()

    def lose_every_other(call):
        if re.match("swift (PUT|DELETE)", str(call)):
            odd.clear() if odd.is_set() else odd.set()
            return Reply(504) if odd.is_set() else None
        return None

    ledger = Ledger(opened(None), "shop")
    with sandbox.hooks(after=lose_every_other):
        state = fill(ledger)
        assert Ledger(ledger.store, "shop").load() == state
        ledger.erase()
    assert ledger.store.items("shop") == []


@pytest.mark.parametrize("status", [403, 413, 507])
def test_store_that_takes_no_writes_says_so(opened, project, sandbox, status):
    ledger = Ledger(opened(None, outage=0.05), "shop")
    with (
        project.faults({"call": "swift PUT", "status": status, "times": 1000}),
        pytest.raises(StoreError, match=f"swift://hearth.*{status}"),
    ):
        ledger.save(stack())


def test_listing_is_paged(opened, monkeypatch):
    monkeypatch.setattr(swift, "PAGE", 2)
    store = opened(None)
    for name in "abcd":
        store.write(name, "head", b"x")
    assert store.stack_names() == list("abcd")


def test_refused_user_falls_back_but_an_outage_does_not(opened, project, sandbox, home):
    warnings = []
    with project.faults({"call": "swift HEAD", "status": 403, "times": 2}):
        assert opened(None, warnings.append).location == f"{home}/.local/state/hearth"
    assert "refuses the user" in warnings[0]
    with project.faults({"call": "swift HEAD", "status": 503, "times": 1000}), pytest.raises(StoreError):
        opened(None, outage=0.05)


def test_cloud_without_swift_falls_back_except_under_awx(opened, home, monkeypatch):
    with Sandbox(swift=False) as sandbox:
        project, warnings = Project(Site(sandbox)), []
        assert opened(None, warnings.append, project).location == f"{home}/.local/state/hearth"
        assert "no object store" in warnings[0] and list(home.iterdir()) == []
        with pytest.raises(HearthError, match="no object store"):
            opened("swift://hearth", of=project)
        monkeypatch.setenv("AWX_PRIVATE_DATA_DIR", "/runner")
        with pytest.raises(HearthError, match=r"AWX.*state_store"):
            opened(None, of=project)
        assert opened(str(home), of=project).location == str(home)


def test_renewal_that_a_gateway_sent_twice_does_not_end_a_live_lease(opened, project, monkeypatch):
    network, lock = project.cloud.network, opened(None, lease=60).lock("shop")
    pool = {"name": "hearth-lock-shop", "prefixes": ["192.0.2.0/24"]}
    path = "/subnetpools/" + network.post("/subnetpools", json={"subnetpool": pool}).json()["subnetpool"]["id"]
    began = lease.now()
    for seconds, renewals in ((0, 1), (55, 8), (61, 1)):
        monkeypatch.setattr(lease, "now", lambda seconds=seconds: began + seconds)
        network.put(path, json={"subnetpool": {"description": f"token.{renewals} the other"}}, raise_exc=True)
        assert not lock.acquire("me")
    network.delete(path, raise_exc=True)


def test_pool_that_is_only_named_like_a_lock_is_not_removed_to_make_room(opened, project):
    project.network_quota(subnetpool=1)
    pool = {"name": "hearth-lock-pool", "description": "for the lock keepers", "prefixes": ["192.0.2.0/24"]}
    made = project.cloud.network.post("/subnetpools", json={"subnetpool": pool}, raise_exc=True).json()["subnetpool"]
    with pytest.raises(StoreError, match="leaves no room"), locked(Ledger(opened(None, lease=1), "shop"), timeout=10):
        pytest.fail("locked")
    project.cloud.network.delete(f"/subnetpools/{made['id']}", raise_exc=True)
