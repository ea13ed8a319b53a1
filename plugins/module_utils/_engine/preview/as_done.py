"""A plan after its run: what was not known then is known now."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..plan.steps import Plan
from ..state.records import Record
from ..values import KNOWN_LATER, leaves
from .changes import Change, Preview, PropertyChange
from .render_text import entries
from .render_values import EACH_ITS_OWN
from .wording import Wording

_LATER = KNOWN_LATER.removeprefix("(")


def as_done(preview: Preview, plan: Plan, serving: Mapping[str, Record]) -> Preview:
    """`serving` has the record at each address whose step has ended."""
    wording = Wording([*(each.record for each in plan.observed.values()), *serving.values()], plan.steps.values())
    done: dict[str, Change] = {}
    for entry in entries(preview):
        changes = [each for each in entry.changes if each.address in serving]
        values = [{item.name: _value(item, each, serving, wording) for item in each.properties} for each in changes]
        # Members stay one entry: what differs between them is left out.
        common = {
            name: value if all(each.get(name) == value for each in values) else EACH_ITS_OWN
            for own in values[:1]
            for name, value in own.items()
        }
        for change in changes:
            items = [replace(item, after=_filled(item.after, common.get(item.name))) for item in change.properties]
            items = [new for old, new in zip(change.properties, items, strict=True) if not _stayed(old, new)]
            done[change.address] = _kept(replace(change, properties=items), plan, serving)
    return replace(preview, changes=[done.get(each.address, each) for each in preview.changes], quotas=[])


def _is_later(value: Any) -> bool:
    return isinstance(value, str) and value.endswith(_LATER)


def _value(item: PropertyChange, change: Change, serving: Mapping[str, Record], wording: Wording) -> Any:
    if not any(map(_is_later, leaves(item.after))):
        return None
    part, _, name = item.name.rpartition(".")
    record = serving.get(f"{change.address}/@{part}")
    return wording.value(record.properties.get(name) if record else serving[change.address].properties.get(item.name))


def _filled(planned: Any, actual: Any) -> Any:
    """The plan's value may hold more than the record's: what others added."""
    if _is_later(planned):
        names_source = actual == EACH_ITS_OWN and planned != KNOWN_LATER
        return planned.removesuffix(f", {_LATER}") + ")" if names_source else actual
    if isinstance(planned, dict):
        return {
            key: _filled(item, actual.get(key) if isinstance(actual, dict) else actual) for key, item in planned.items()
        }
    if isinstance(planned, list):
        actuals = [*actual, *[None] * len(planned)] if isinstance(actual, list) else [actual] * len(planned)
        return [*map(_filled, planned, actuals)]
    return planned


def _stayed(planned: PropertyChange, done: PropertyChange) -> bool:
    """It was only feared to change."""
    return bool(done.before == done.after != planned.after)


def _kept(change: Change, plan: Plan, serving: Mapping[str, Record]) -> Change:
    step = plan.steps[change.address]
    if change.action != "replace" or step.previous is None or step.previous.record.key != serving[step.address].key:
        return change
    items = [replace(item, forces_replacement=False) for item in change.properties]
    reason = "not replaced after all: the value that was not known turned out the same"
    return Change(
        change.address, change.type, "update", reason, properties=items, group=change.group, member=change.member
    )
