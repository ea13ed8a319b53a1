"""All stacks, one line each, from the store's own listing."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from ...errors import HearthError
from ...run.request import Access, Console
from ...state.ledger import Ledger
from ...state.summary import Summary
from ..opening import reach
from .tables import minute, table


def has_status(status: str, wanted: str | None) -> bool:
    return not wanted or f"_{status}".endswith(f"_{wanted.upper()}")


@dataclass
class Listed:
    name: str
    summary: Summary
    lock_holder: str | None

    @property
    def run(self) -> str:
        if self.lock_holder:
            return f"running: {self.lock_holder}"
        if self.summary.run == "waiting":
            return "waits for its commit"
        return self.summary.run or ("unfinished" if self.summary.status.endswith("IN_PROGRESS") else "")

    def cells(self) -> tuple[object, ...]:
        summary = self.summary
        return self.name, summary.status, summary.revision, summary.resources, minute(summary.changed_at), self.run


def list_text(stacks: list[Listed]) -> list[str]:
    cells = [each.cells() for each in stacks]
    return table(("STACK", "STATUS", "REVISION", "RESOURCES", "CHANGED (UTC)", "RUN"), cells, ["RUN"]) or ["No stacks."]


def list_stacks(
    access: Access, console: Console, name: str | None, status: str | None, tags: Collection[str], project: str | None
) -> list[Listed]:
    """A stack's head is opened only where it has no summary, or to see its tags."""
    rows = []
    with reach(access, console) as (cloud, store):
        if project not in (None, "", cloud.project_id, cloud.project_name):
            console.warn(f"project matches nothing: only the stacks of {cloud.project_id}, the login's, are read.")
            return []
        summaries = {name: None} if name else store.summaries()
        for each, summary in sorted(summaries.items()):
            try:
                ledger = Ledger(store.of(each), each, access.state_passphrase, access.previous_state_passphrase)
                if summary is None or tags:
                    stack = ledger.load()
                    summary = Summary.of(stack) if stack and set(tags) <= set(stack.tags) else None
                if summary and has_status(summary.status, status):
                    may_run = summary.status.endswith("IN_PROGRESS") and summary.run in ("", "unfinished")
                    rows.append(Listed(each, summary, ledger.holder() if may_run else None))
            except HearthError as error:
                if name:
                    raise
                console.warn(f"The stack '{each}' is left out: {error}")
    return rows
