"""The result `report` of stack_info: what it read, for a person."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ...preview.changes import Drift, ItemDefaults, PropertyChange
from ...preview.render_text import drift_lines
from ...preview.wording import item_defaults
from ...run import report
from ...run.session import Session
from ...state.summary import Summary
from ...text import printable
from .event_log import LINES_SHOWN, event_log
from .output_table import output_table
from .overview import groups_of, overview
from .stack_list import Listed, list_text


@dataclass
class Reporter:
    """With no view it tells what was read anyway, and costs no call."""

    name: str | None
    view: str | None
    address: str = ""
    output: str | None = None
    limit: int = LINES_SHOWN
    _parts: list[tuple[Listed, list[str]]] = field(default_factory=list)

    def add(self, session: Session, facts: dict[str, Any]) -> None:
        listed = Listed(session.stack.name, Summary.of(session.stack), facts["lock_holder"])
        self._parts.append((listed, self._lines(session, facts)))

    def _lines(self, session: Session, facts: dict[str, Any]) -> list[str]:
        stack = session.stack
        if self.view == "show":
            return overview(session, facts, self.address)
        if self.view == "events":
            return event_log(stack.name, stack.events, groups_of(session), self.address, self.limit)
        if self.view == "outputs":
            return output_table(report.latest(stack, session.base), self.output)
        if self.view == "drift":
            return _drift(facts, item_defaults(session.types.all))
        return overview(session, facts, reads_cloud=False) if self.name else []

    def text(self) -> str:
        if self.view is None and not self.name:
            return "\n".join(list_text([listed for listed, _ in self._parts]))
        return "\n".join(line for _, lines in self._parts for line in lines) or "No drift."


def _drift(facts: dict[str, Any], defaults: ItemDefaults) -> list[str]:
    found = [
        Drift(**each | {"properties": [PropertyChange(**item) for item in each["properties"]]})
        for each in facts["drift"]
    ]
    lines = [text for _, text in drift_lines(found, defaults)]
    return [f"Changed outside the stack {printable(facts['name'])}:", *lines] if lines else []
