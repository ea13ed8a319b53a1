import resource
import shutil

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.cloud.call_errors import Interrupted
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state.directory import DirectoryStore
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state.ledger import Ledger
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state.store_errors import StoreError

from tests.unit.state.samples import contents, fill, locked, stack


@pytest.fixture
def ledger(tmp_path):
    return Ledger(DirectoryStore(str(tmp_path / "deep/state"), "project", "RegionOne"), "shop")


def test_reading_makes_no_folder(ledger, tmp_path):
    assert (ledger.load(), ledger.holder(), ledger.store.stack_names()) == (None, None, [])
    assert list(tmp_path.iterdir()) == []


def test_files_are_private_and_go_with_the_stack(ledger, tmp_path):
    with locked(ledger):
        fill(ledger)
        assert {(path.is_dir(), path.stat().st_mode & 0o777) for path in tmp_path.rglob("*")} == {
            (True, 0o700),
            (False, 0o600),
        }
        ledger.erase()
    assert list((tmp_path / "deep/state/project/regionone").iterdir()) == []


def test_regions_are_kept_apart(ledger):
    ledger.save(stack())
    assert Ledger(DirectoryStore(ledger.store.location, "project", "RegionTwo"), "shop").load() is None


def test_write_that_runs_out_of_room_changes_nothing(ledger):
    state = fill(ledger)
    before, limits = contents(ledger.store), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(StoreError, match="Cannot write to the state store"):
            ledger.save(state)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(ledger.store) == before


def test_file_in_the_way_is_explained(ledger, tmp_path):
    (tmp_path / "deep").write_text("")
    with pytest.raises(StoreError, match="Not a directory"):
        ledger.load()
    with pytest.raises(StoreError, match="Cannot lock"), locked(ledger):
        pytest.fail("locked")


def test_holder_whose_folder_is_removed_stops(ledger):
    with locked(ledger):
        shutil.rmtree(ledger.store.location)
        with pytest.raises(Interrupted):
            ledger.save(stack())
