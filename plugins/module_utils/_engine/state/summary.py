"""The few facts that a list of stacks shows. They are kept outside a head's content, so that a list need not open each.

They are not encrypted, so they hold no text of the user's.
"""

from __future__ import annotations

import re
from dataclasses import astuple, dataclass

from .records import Stack

_FORM = re.compile(r"([A-Z_]+)\.(\d+)\.(\d+)\.([\dTZ+-]*)\.([a-z]*)")
"""All of it may stand in a parameter of a Content-Type."""


@dataclass(frozen=True)
class Summary:
    status: str
    revision: int
    resources: int
    changed_at: str
    """To the minute, as 2026-01-31T0930."""
    run: str
    """`waiting` for its commit, `paused`, `unfinished`, or nothing."""

    @classmethod
    def of(cls, stack: Stack) -> Summary:
        pending = stack.pending
        current = {each.address for each in stack.records.values() if not each.owner and not each.retired}
        run = "" if pending is None else "waiting" if pending.unfinalized else "unfinished"
        run = "paused" if stack.pause else run
        time = (stack.updated_at or stack.created_at).replace(":", "")[: len("2026-01-31T0930")]
        return cls(stack.status, stack.revision, len(current), time, run)

    @classmethod
    def parse(cls, label: str | None) -> Summary | None:
        found = _FORM.fullmatch(label or "")
        return cls(found[1], int(found[2]), int(found[3]), found[4], found[5]) if found else None

    @property
    def label(self) -> str:
        """Empty where it could not be read back."""
        text = ".".join(map(str, astuple(self)))
        return text if _FORM.fullmatch(text) else ""
