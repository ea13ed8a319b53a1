"""The lookup `outputs`: reads a stack's state, and nothing else."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..errors import HearthError, did_you_mean
from ..run import report
from ..run.request import Access, Console, Request
from ..state.ledger import Ledger
from .opening import reach, read_session

Previewed = Callable[[str], dict[str, Any] | None]
"""From a stack's id to the outputs that a preview has given it."""


def outputs_of(access: Access, console: Console, name: str, previewed: Previewed) -> dict[str, Any]:
    with reach(access, console) as (cloud, store):
        ledger = Ledger(store.of(name), name, access.state_passphrase, access.previous_state_passphrase)
        session = read_session(access, Request(name, check_mode=True), console, cloud, ledger)
        stack = session.stack
        if (outputs := previewed(stack.id)) is not None:
            return outputs
        if not session.exists:
            raise HearthError(
                f"There is no stack '{name}' in {ledger.store.location}.{did_you_mean(name, store.stack_names())} "
                f"Deploy it first. A preview finds its outputs if an earlier task of the same playbook previews it."
            )
    revision = report.latest(stack, session.base)
    is_built = session.base is not None or (stack.pending is not None and stack.pending.unfinalized)
    if revision is None or not is_built or stack.status.startswith("DELETE"):
        raise HearthError(f"The stack '{name}' has no outputs, since its status is {stack.status}. Deploy it first.")
    return report.plain_outputs(revision.outputs)
