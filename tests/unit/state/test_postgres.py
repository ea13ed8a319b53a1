import traceback

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.cloud.call_errors import Interrupted
from ansible_collections.hearth.openstack.plugins.module_utils._engine.errors import HearthError
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state.ledger import Ledger
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state.postgres import PostgresStore
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state.store_errors import (
    DamagedState,
    StoreError,
)

from tests.unit.state.postgres_server import PASSWORD, execute
from tests.unit.state.samples import fill, locked, stack


def ledger_at(url):
    return Ledger(PostgresStore(url, "project", "region"), "shop")


def test_reading_makes_no_table(database):
    ledger = ledger_at(database)
    assert (ledger.load(), ledger.holder(), ledger.store.stack_names()) == (None, None, [])
    assert execute(database, "SELECT to_regclass('hearth_state')") == [(None,)]
    assert PASSWORD not in ledger.store.location


def test_advice_restores_a_damaged_head(database):
    state = fill(ledger := ledger_at(database))
    ledger.store.write("shop", "head", b"rubbish")
    with pytest.raises(DamagedState) as refusal:
        ledger.load()
    execute(database, str(refusal.value).partition("run: ")[2])
    assert ledger.load() == state


def test_read_only_database_is_read_but_not_locked(database):
    state = fill(ledger_at(database))
    ledger = ledger_at(f"{database}%20-cdefault_transaction_read_only%3Don")
    assert ledger.load() == state
    with pytest.raises(StoreError, match="read-only"), locked(ledger):
        pytest.fail("locked")
    assert ledger.holder() is None


def test_holder_whose_connection_broke_writes_nothing_more(database):
    with locked(ledger := ledger_at(database)):
        execute(database, "SELECT pg_terminate_backend(pid, 10000) FROM pg_locks WHERE locktype = 'advisory'")
        with pytest.raises(Interrupted):
            ledger.save(stack())
        with pytest.raises(StoreError):
            ledger.store.write("shop", "head", b"past the check")
    assert ledger.load() is None


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://hearth:s3cret@HOST/postgres",
        "postgresql://HOST/postgres?user=hearth&password=s3cret",
        "postgresql://hearth:s3cret%zz@HOST/postgres",
        "postgresql://hearth:a@s3cret@HOST/postgres",
        "postgresql://hearth:a/s3cret@HOST/postgres",
        "postgresql://hearth:s3cret@HOST/postgres?nonsense=1",
        "postgresql:/hearth:s3cret@HOST",
        "mysql://hearth:s3cret@HOST",
        "swift://user:s3cret@container",
        "host=HOST password=s3cret",
    ],
)
def test_password_is_never_printed(opened, postgres, url):
    with pytest.raises(HearthError, match=r"state[_ ]store") as refusal:
        opened(url.replace("HOST", postgres.rpartition("@")[2])).stack_names()
    assert "s3cret" not in "".join(traceback.format_exception(refusal.value))
