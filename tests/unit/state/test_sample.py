"""Every release must open what the earlier ones wrote."""

from pathlib import Path

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state.directory import DirectoryStore
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state.envelope import FORMAT
from ansible_collections.hearth.openstack.plugins.module_utils._engine.state.ledger import Ledger
from ansible_collections.hearth.openstack.plugins.module_utils._engine.values import Secret


@pytest.mark.parametrize(("name", "passphrase"), [("plain", None), ("encrypted", "correct horse")])
@pytest.mark.parametrize("format", range(1, FORMAT + 1))
def test_each_format_opens(format, name, passphrase):
    store = DirectoryStore(str(Path(__file__).with_name(f"format{format}") / name), "project", "region")
    ledger = Ledger(store, "shop", passphrase)
    stack = ledger.load()
    assert (stack.status, [entry["revision"] for entry in stack.history]) == ("UPDATE_IN_PROGRESS", [1, 2])
    revisions = [ledger.revision(1), ledger.revision(2), stack.pending.target]
    assert [len(revision.groups["workers"].members) for revision in revisions] == [1, 2, 3]
    servers = {record.address: record for record in stack.records.values() if record.type == "OS::Nova::Server"}
    assert {address: record.phase for address, record in servers.items()} == {
        "workers/0": "ready",
        "workers/1": "ready",
        "workers/2": "creating",
    }
    assert servers["workers/2"].properties["user_data"] == Secret("hunter2")
