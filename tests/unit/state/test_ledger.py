"""What holds in any store. The directory store stands for all: test_stores.py holds them to one contract."""

import itertools
import random
import subprocess

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.errors import HearthError
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state import journal, keys
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state.directory import DirectoryStore
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state.envelope import Envelope
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state.ledger import Ledger
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state.records import Stack
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state.store_errors import (
    DamagedState,
    NewerState,
    WrongPassphrase,
)

from tests.unit.state.samples import Killed, Watched, add, contents, fill, locked, record, revision, stack


@pytest.fixture
def store(tmp_path):
    return DirectoryStore(str(tmp_path / "state"), "project", "region")


def killed_at_each_write(tmp_path, operation, passphrase=None):
    """Yields a store and the state that it held, for each point at which `operation` can die."""
    original = DirectoryStore(str(tmp_path / "original"), "project", "region")
    state = fill(Ledger(original, "shop", passphrase))
    for step in itertools.count():
        store = DirectoryStore(str(tmp_path / str(step)), "project", "region")
        for item, data in contents(original).items():
            store.write("shop", item, data)
        try:
            operation(Watched(store, dies_at=step))
        except Killed:
            yield store, state
        else:
            assert step > 3
            return


def salts(store):
    return {Envelope.parse(data).header.get("salt") for data in contents(store).values()}


@pytest.mark.parametrize("seed", range(5))
def test_every_save_is_what_the_next_run_loads(store, seed, monkeypatch):
    monkeypatch.setattr(journal, "PAGE_BYTES", 700)
    chance, ledger, state = random.Random(seed), Ledger(store, "shop"), stack()
    add(ledger, state, 0)
    for _ in range(60):
        step = chance.random()
        if step < 0.6:
            add(ledger, state, *chance.sample(range(12), 2), phase=chance.choice(["ready", "changing"]))
        elif step < 0.8:
            key = record(chance.randrange(12)).key
            state.records.pop(key, None)
            ledger.save_records(state, {key: None})
        elif step < 0.9:
            ledger.save(state)
        else:
            ledger = Ledger(store, "shop")
            state = ledger.load()
        assert Ledger(store, "shop").load() == state
    ledger.save(state)
    assert store.items("shop") == ["backup", "head"]


def test_bytes_written_grow_with_the_members(store):
    def written(members):
        ledger, state = Ledger(watched := Watched(store), f"s{members}"), Stack("s", "id")
        ledger.save(state)
        for first, phase in itertools.product(range(0, members, 5), ("creating", "ready")):
            add(ledger, state, *range(first, first + 5), phase=phase)
        ledger.save(state)
        return watched.bytes

    assert written(1000) <= 12 * written(100)


@pytest.mark.parametrize("moment", range(4))
def test_reader_without_the_lock_sees_a_state_that_was_saved(store, moment):
    writer = Ledger(store, "shop")
    state = fill(writer)
    reads = itertools.count()

    class Racing(Watched):
        def read(self, stack, item):
            if next(reads) == moment:
                add(writer, state, *range(101, 200))
                writer.save(state)
                add(writer, state, 200)
            return store.read(stack, item)

    seen = Ledger(Racing(store), "shop").load()
    assert len(seen.records) in (1, 100, 101, 201)
    assert list(seen.records) == list(state.records)[: len(seen.records)]
    assert len(seen.events) == len(seen.records) - 1


def test_killed_save_leaves_the_old_state_or_the_new(tmp_path):
    def save(store):
        ledger = Ledger(store, "shop")
        ledger.load()
        ledger.save(stack())

    for store, old in killed_at_each_write(tmp_path, save):
        ledger = Ledger(store, "shop")
        state = ledger.load()
        assert state in (old, stack())
        add(ledger, state, 500)
        assert Ledger(store, "shop").load() == state
        assert not [item for item in store.items("shop") if "journal" in item]


def test_killed_erase_leaves_the_stack_or_is_finished_by_the_next_run(tmp_path):
    for store, state in killed_at_each_write(tmp_path, lambda store: Ledger(store, "shop").erase()):
        ledger, before = Ledger(store, "shop"), contents(store)
        if loaded := ledger.load():
            assert loaded == state and ledger.revision(1) == revision(1)
            continue
        assert contents(store) == before
        with locked(ledger):
            assert ledger.load() is None
        assert store.items("shop") == []


@pytest.mark.parametrize(("old", "new"), [(None, "new"), ("old", "new"), ("old", None)])
def test_killed_change_of_passphrase_is_finished_by_the_next_run(tmp_path, old, new, monkeypatch):
    monkeypatch.setattr(keys, "SCRYPT_COST", 2)

    def change(store):
        ledger = Ledger(store, "shop", new, old)
        state = ledger.load()
        assert ledger.needs_rewrite
        ledger.rewrite(state)

    for store, state in killed_at_each_write(tmp_path, change, old):
        change(store)
        ledger = Ledger(store, "shop", new)
        assert ledger.load() == state and not ledger.needs_rewrite and ledger.revision(1) == revision(1)
        [salt] = salts(store)
        assert bool(salt) == bool(new)


def test_any_save_finishes_a_change_of_passphrase(store):
    fill(Ledger(store, "shop"))
    ledger = Ledger(store, "shop", "new")
    add(ledger, ledger.load(), 500)
    assert None not in salts(store)


@pytest.mark.parametrize(("given", "words"), [(None, "no state_passphrase"), ("wrong", "state_passphrase is wrong")])
def test_wrong_passphrase_is_a_clear_error(store, given, words):
    fill(Ledger(store, "shop", "right"))
    with pytest.raises(WrongPassphrase, match=words):
        Ledger(store, "shop", given).load()


@pytest.mark.parametrize("damage", ["cut", "missing", "another stack's"])
def test_damaged_head_is_refused_and_the_advice_restores_all(store, damage):
    state = fill(Ledger(store, "shop"))
    fill(Ledger(store, "other"))
    if damage == "missing":
        store.delete("shop", "head")
    else:
        store.write("shop", "head", store.read("shop", "head")[:-5] if damage == "cut" else store.read("other", "head"))
    before, ledger = contents(store), Ledger(store, "shop")
    with locked(ledger), pytest.raises(DamagedState) as refusal:
        ledger.load()
    assert contents(store) == before
    subprocess.run(str(refusal.value).partition("run: ")[2], shell=True, check=True)
    assert ledger.load() == state


def test_backup_that_is_damaged_too_is_not_advised(store):
    for item in ("head", "backup"):
        store.write("shop", item, b"rubbish")
    with pytest.raises(DamagedState, match="no good copy"):
        Ledger(store, "shop").load()


def test_damaged_page_can_be_deleted(store):
    fill(Ledger(store, "shop"))
    store.write("shop", "journal.1", b"")
    with pytest.raises(DamagedState, match=r"journal\.1 is damaged.*Delete it"):
        Ledger(store, "shop").load()
    store.delete("shop", "journal.1")
    ledger = Ledger(store, "shop")
    state = ledger.load()
    assert state == stack()
    add(ledger, state, *range(1, 100))
    assert Ledger(store, "shop").load() == state


def test_newer_format_is_refused(store):
    store.write("shop", "head", b'{"format": 99}\nanything')
    with pytest.raises(NewerState, match=r"format 99.*upgrade"):
        Ledger(store, "shop").load()


def test_dropped_revision_is_named_with_those_that_are_kept(store):
    fill(ledger := Ledger(store, "shop"))
    ledger.drop_revision(1)
    with pytest.raises(HearthError, match=r"Revision 1 .* not kept.*These are: 2\."):
        ledger.revision(1)


def test_listing_that_lags_loses_and_leaves_nothing(store):
    class Lagging(Watched):
        def items(self, stack):
            return []

    state = fill(Ledger(store, "shop"))
    ledger = Ledger(Lagging(store), "shop", "new")
    assert ledger.load() == state
    ledger.rewrite(state)
    assert None not in salts(store)
    ledger.erase()
    assert store.items("shop") == []
