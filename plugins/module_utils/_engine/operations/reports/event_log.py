"""What the last runs did, with one line for each step, and one for all the members of a group that did the same."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from dataclasses import dataclass, field

from ...plan.addresses import is_within, pattern_of
from ...preview.short_names import as_one
from ...state.records import Event
from .tables import WIDTH, labelled, one_line, table

LINES_SHOWN = 40


@dataclass
class _Row:
    last: Event
    addresses: dict[str, None] = field(default_factory=dict)


def _steps(events: list[Event]) -> list[Event]:
    """The start of a step is told only while it has no end."""
    kept: list[Event] = []
    later: set[tuple[str, str]] = set()
    for event in reversed(events):
        step = event.address, event.status.partition("_")[0]
        if not (event.address and event.status.endswith("IN_PROGRESS") and step in later):
            kept.append(event)
        later.add(step)
        if not event.address:
            later.clear()
    return kept[::-1]


def _rows(events: list[Event], groups: Collection[str]) -> list[_Row]:
    rows: dict[Hashable, _Row] = {}
    run = 0
    for event in events:
        run += not event.address
        key = run, pattern_of(event.address, groups), event.status, event.reason
        row = rows[key] = rows.pop(key, _Row(event))
        row.last, row.addresses[event.address] = event, None
    return list(rows.values())


def event_log(name: str, events: list[Event], groups: Collection[str], focus: str, limit: int) -> list[str]:
    """With `focus`, only the events inside that address, each on its own line. A `limit` of 0 is none."""
    if focus:
        rows = [_Row(event, {event.address: None}) for event in events if is_within(event.address, focus)]
    else:
        # A server's own ports are its parts: they matter here only when they fail.
        told = [each for each in _steps(events) if "/@" not in each.address or not each.status.endswith("COMPLETE")]
        rows = _rows(told, groups)
    shown = rows[-limit:]
    cells = [
        (row.last.time.replace("T", " ").rstrip("Z"), as_one([*row.addresses]) or f"(stack {name})", row.last.status)
        for row in shown
    ]
    if not cells:
        return [f"No events{f' at {one_line(focus)}' if focus else ''}."]
    title, *body = table(("TIME (UTC)", "RESOURCE", "STATUS"), cells)
    width = max(map(len, [title, *body])) + 2
    lines = [f"{title:<{width}}REASON"]
    for row, line in zip(shown, body, strict=True):
        reason = one_line(row.last.reason)
        fits = len(reason) <= WIDTH - width
        lines += [f"{line:<{width}}{reason}".rstrip()] if fits else [line, *labelled("", reason, indent=4)]
    more = len(rows) - len(shown)
    return ([f"{more} earlier lines are left out: limit 0 (hearth_limit=0) shows all."] if more else []) + lines
