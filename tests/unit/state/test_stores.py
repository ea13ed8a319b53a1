"""One contract for the three stores."""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.cloud.call_errors import Interrupted
from ansible_collections.hearth.openstack.plugins.module_utils._engine.errors import HearthError
from ansible_collections.hearth.openstack.plugins.module_utils._engine.operations import move_state
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state.ledger import Ledger
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state.records import Stack
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state.store_errors import LockTimeout

from tests.support.project import Project
from tests.unit.state.samples import add, fill, locked, revision, stack

HOLD = """
import json, sys, threading
from ansible_collections.hearth.openstack.plugins.module_utils._engine.cloud.connection import Pace, connect
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state.ledger import Ledger
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state.stores import open_store
cloud = connect({"cloud": json.loads(sys.argv[1])}, pace=Pace(), cancelled=threading.Event())
with Ledger(open_store(sys.argv[2], cloud, print), "shop").locked(0, "the doomed", print, threading.Event()):
    print("held", flush=True)
    sys.stdin.read()
"""


def test_items_are_written_read_listed_and_deleted(opened, location):
    store, data = opened(location), bytes(range(256))
    assert (store.read("a", "head"), store.items("a"), store.stacks()) == (None, [], [])
    store.delete("a", "head")
    for name, item, content in [("a", "head", b"old"), ("a", "head", data), ("a", "backup", b""), ("ab", "head", b"x")]:
        store.write(name, item, content)
    other = opened(location)
    assert (other.read("a", "head"), other.read("a", "backup")) == (data, b"")
    assert (other.items("a"), other.stack_names()) == (["backup", "head"], ["a", "ab"])
    store.delete("ab", "head")
    assert (other.read("ab", "head"), other.stack_names()) == (None, ["a"])


def test_stack_lives_and_goes(opened, location, project):
    ledger = Ledger(opened(location), "shop", "passphrase")
    with locked(ledger):
        assert ledger.load() is None and ledger.store.stack_names() == []
        state = fill(ledger)
    ledger = Ledger(opened(location), "shop", "passphrase")
    with locked(ledger):
        assert ledger.load() == state and ledger.revision(2) == revision(2) and not ledger.needs_rewrite
        ledger.erase()
        ledger.erase()
    assert (ledger.load(), ledger.store.items("shop"), ledger.store.stack_names()) == (None, [], [])
    assert project.network("subnetpools") == []


def test_any_name_has_a_place_of_its_own(opened, location):
    names = ["..", "../../x", "a/b", "a", "A", "a.lock", "%61", "=41", "é 日本 🔥?#", "x" * 255, "x" * 254 + "'"]
    store = opened(location)
    for name in names:
        with locked(ledger := Ledger(store, name), holder=name):
            ledger.save(Stack(name, "id"))
    assert store.stack_names() == sorted(names)
    assert [Ledger(store, name).load().name for name in names] == names


def test_projects_share_neither_state_nor_locks(opened, location, site):
    ours, theirs = Ledger(opened(location), "shop"), Ledger(opened(location, of=Project(site)), "shop")
    with locked(ours), locked(theirs):
        ours.save(stack())
        assert theirs.load() is None and theirs.store.stack_names() == []


def test_waiter_is_told_the_holder_and_gives_up(opened, location):
    first, second, told = Ledger(opened(location), "shop"), Ledger(opened(location), "shop"), []
    with locked(first, "ann on box"), locked(Ledger(second.store, "other")):
        assert second.holder() == "ann on box"
        with pytest.raises(LockTimeout, match="ann on box"), locked(second, timeout=0.15, waiting=told.append):
            pytest.fail("two holders")
        first.check_lock()
    assert told == ["ann on box"] and second.holder() is None
    with pytest.raises(Interrupted):
        first.save(stack())


def test_cancelled_waiter_stops(opened, location):
    cancelled, second = threading.Event(), Ledger(opened(location), "shop")
    with (
        locked(Ledger(opened(location), "shop")),
        pytest.raises(Interrupted),
        second.locked(600, "me", lambda holder: cancelled.set(), cancelled),
    ):
        pytest.fail("two holders")


def test_racers_take_turns(opened, location, project):
    def run(number, store):
        start.wait()
        with locked(ledger := Ledger(store, "shop"), timeout=120):
            add(ledger, ledger.load() or Stack("shop", "id"), number)

    stores, start = [opened(location) for _ in range(6)], threading.Barrier(6)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(run, range(6), stores))
    assert len(Ledger(stores[0], "shop").load().records) == 6
    assert project.network("subnetpools") == []


def test_lock_of_a_killed_run_frees_itself(opened, location, project):
    command = [sys.executable, "-c", HOLD, json.dumps(project.connection), location]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    ledger = Ledger(opened(location, lease=project.seconds(10, 1)), "shop")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as doomed:
        assert doomed.stdout.readline() == b"held\n"
        assert Ledger(opened(location), "shop").holder() == "the doomed"
        doomed.kill()
    with locked(ledger, "the next", timeout=60):
        assert ledger.holder() == "the next"
    assert project.network("subnetpools") == []


def test_stack_moves_between_stores(opened, location, project, tmp_path, monkeypatch, capsys):
    (tmp_path / "clouds.yaml").write_text(json.dumps({"clouds": {"here": project.connection}}))
    variables = {"OS_CLIENT_CONFIG_FILE": tmp_path / "clouds.yaml", "OS_CLOUD": "here", "HEARTH_STATE_PASSPHRASE": "p"}
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    state = fill(Ledger(opened("swift://first"), "shop", "p"))
    for source, target in [("swift://first", location)] * 2 + [(location, str(tmp_path / "last"))]:
        assert move_state.main(["shop", source, target]) == 0
        ledger = Ledger(opened(target), "shop", "p")
        assert ledger.load() == state and ledger.revision(1) == revision(1)
        assert opened(source).items("shop") == []
    assert move_state.main(["other", location, "swift://first"]) == 1
    assert "no stack 'other'" in capsys.readouterr().err


def test_move_spares_other_state_and_its_own_source(opened, tmp_path):
    source = Ledger(opened(str(tmp_path / "a")), "shop")
    state = fill(source)
    (tmp_path / "alias").symlink_to("a")
    Ledger(opened(str(tmp_path / "b")), "shop").save(stack())
    for target, words in [("a", "same store"), ("alias", "another name"), ("b", "already holds")]:
        with pytest.raises(HearthError, match=words):
            move_state.move_state(source, Ledger(opened(str(tmp_path / target)), "shop"), 0, print, threading.Event())
        assert source.load() == state
