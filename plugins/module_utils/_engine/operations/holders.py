"""The project's stacks, by the objects that they hold."""

from __future__ import annotations

from ..errors import HearthError
from ..model.holdings import Holdings
from ..run.request import Access
from ..state.ledger import Ledger
from ..state.store import Store
from ..types.registry import TYPES


def read_holdings(store: Store, access: Access, but: str | None = None) -> Holdings:
    holdings = Holdings(TYPES)
    for name in store.stack_names():
        if name == but:
            continue
        try:
            stack = Ledger(store.of(name), name, access.state_passphrase, access.previous_state_passphrase).load()
        except HearthError as error:
            holdings.add_unreadable(name, str(error))
        else:
            if stack:
                holdings.add(stack)
    return holdings
