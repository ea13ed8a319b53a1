"""A plan as `--diff` shows it."""

from __future__ import annotations

import textwrap
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from ..plan.steps import Action
from ..text import printable
from .changes import Change, Drift, ItemDefaults, OutputChange, Preview, PropertyChange
from .drift import unrepaired
from .render_folding import Entry, fold, some_of
from .render_values import Line, Tone, added_lines, brief, difference, indented, key_text
from .short_names import folded, listed

SIGNS: dict[Action, tuple[str, Tone]] = {
    "create": ("+", "add"),
    "update": ("~", "change"),
    "rebuild": ("!", "remove"),
    "replace": ("-/+", "remove"),
    "delete": ("-", "remove"),
    "move": (">", "change"),
    "suspend": ("~", "change"),
    "resume": ("~", "change"),
    "import": ("<-", "add"),
}
_VERBS = {"replace": "replaced", "rebuild": "rebuilt", "delete": "deleted"}
_ALWAYS_COUNTED = ("create", "update", "replace", "delete")
_STATE_ONLY = {"create": "refer to", "delete": "leave in the cloud"}
_PAST = {"rebuild": "rebuilt", "refer to": "referred to", "leave in the cloud": "left in the cloud"}
_KEPT = {"port": "IP addresses", "volume": "attached volumes"}
_DETAIL = 6
_MOST_ITEMS = 30
_WIDTH = 120


def render_text(preview: Preview, paint: Callable[[str, str], str] | None = None) -> str:
    """`paint` gets a line and one of add, remove, change and note."""
    lines = [*body(preview, entries(preview)), *losses(preview)]
    lines.append(Line(None, " ".join(filter(None, [summary(preview), peak_quota(preview)]))))
    return "".join(f"{paint(text, tone) if paint and tone else text}\n" for tone, text in lines)


def entries(preview: Preview) -> list[Entry]:
    """The first of an entry's lines is its reason, and the second where it moved from."""
    return fold([(change, [*_own_words(change), *_properties(change, preview)]) for change in preview.changes])


def losses(preview: Preview) -> Iterator[Line]:
    """Every address is named, with the members of a group as one. Volumes come before the servers' own disks."""
    groups = {*preview.groups, *(change.group for change in preview.changes if change.group)}
    data = [change.address for change in preview.changes if change.data_loss]
    data.sort(key=lambda address: address not in preview.volume_losses)
    ips = [change.address for change in preview.changes if change.loses]
    for words, addresses in (("Data is lost in", data), ("IP addresses are lost in", ips)):
        text = f"{words} {listed(folded(addresses, groups))}." if addresses else ""
        lines = textwrap.wrap(text, _WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)
        yield from (Line("remove", line) for line in lines)


def body(preview: Preview, found: Iterable[Entry]) -> Iterator[Line]:
    for entry in found:
        yield from _entry(entry)
    if preview.outputs:
        yield Line(None, "Outputs:")
        for output in preview.outputs:
            yield from indented(_output(output))
    if left := [*drift_lines(unrepaired(preview), preview.item_defaults)]:
        yield Line(None, "Changed outside the stack, and left as it is:")
        yield from left
    yield from (Line("note", f"Note: {printable(note)}") for note in preview.notes)


def summary(preview: Preview) -> str:
    if not preview.changes and preview.awaits_commit:
        return "No further changes: a run waits for its commit."
    if not preview.changes:
        return "No resource changes." if preview.outputs else "No changes."
    counts = Counter(map(deed, preview.changes))
    if preview.done:
        done = (f"{counts[each]} {_PAST.get(each, each.removesuffix('e') + 'ed')}" for each in counts)
        return f"{preview.done}: {', '.join(done)}."
    counted = (each for each in (*SIGNS, *_STATE_ONLY.values()) if counts[each] or each in _ALWAYS_COUNTED)
    return f"Plan: {', '.join(f'{counts[each]} to {each}' for each in counted)}."


def deed(change: Change) -> str:
    """Its action, unless that would say that an object is made or deleted when none is."""
    return _STATE_ONLY.get(change.action, change.action) if change.state_only else change.action


def peak_quota(preview: Preview) -> str:
    uses = (
        f"{printable(use.name)} {use.peak} " + (f"of {use.limit}" if use.limit >= 0 else "(no limit)")
        for use in preview.quotas
    )
    return f"Peak quota: {', '.join(uses)}." if preview.quotas else ""


def loss(change: Change, several: bool = False) -> str:
    own_disk = change.type.endswith(("::Server", "::Instance"))
    ips = printable(", ".join(change.loses))
    if several:
        data, addresses = "their disks are lost" if own_disk else "their data is lost", "their IP addresses are lost"
    else:
        data = "its disk is lost" if own_disk else "its data is lost"
        addresses = f"its IP addresses {ips} are lost" if len(change.loses) > 1 else f"its IP address {ips} is lost"
    return ", ".join([data] * change.data_loss + [addresses] * bool(change.loses))


def risks(change: Change) -> list[str]:
    flags = {
        "deleted first": change.deletes_first,
        "downtime": change.downtime,
        "not reversible": not change.reversible,
    }
    return [words for words, applies in flags.items() if applies]


def _own_words(change: Change) -> list[Line]:
    return [Line(None, printable(change.reason)), Line(None, printable(change.moved_from or ""))]


def _properties(change: Change, preview: Preview) -> Iterator[Line]:
    items = [_as_written(item, change.type, preview.item_defaults) for item in change.properties]
    if change.action != "create":
        for item in sorted(items, key=lambda item: not item.forces_replacement):
            yield from _property(item)
        return
    for item in items:
        if isinstance(item.after, list) and 0 < len(item.after) <= _MOST_ITEMS and brief(item.after).endswith("..."):
            yield Line("add", f"{printable(item.name)}:")
            yield from (Line("add", f"  {brief(each, _WIDTH - 2 * _DETAIL)}") for each in item.after)
        elif item.after not in (None, [], {}, ""):
            yield Line("add", f"{printable(item.name)}: {brief(item.after)}")


def _as_written(item: PropertyChange, type: str, defaults: ItemDefaults) -> PropertyChange:
    implied = defaults.get((type, item.name), {}).items()

    def short(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: inner for key, inner in value.items() if (key, inner) not in implied}
        return [*map(short, value)] if isinstance(value, list) else value

    return replace(item, before=short(item.before), after=short(item.after)) if implied else item


def _property(item: PropertyChange) -> Iterator[Line]:
    remarks = {"forces replacement": item.forces_replacement, "changed outside the stack": item.drifted}
    remark = "; ".join(words for words, applies in remarks.items() if applies)
    return difference(printable(item.name), item.before, item.after, remark)


def _entry(entry: Entry) -> Iterator[Line]:
    change = entry.changes[0]
    (_, reason), (_, moved_from), *details = entry.lines
    sign, tone = SIGNS[change.action]
    verb = _VERBS.get(change.action, "")
    if change.state_only:
        sign, tone, verb = "=", "change", "stays in the cloud" if change.action == "delete" else ""
    # Below the verb there is room for a reason; beside it, what is lost and kept matters more.
    reason_below = bool(verb and (change.keeps or change.loses or details))
    clauses = [
        ", ".join(filter(None, [verb, loss(change, len(entry.changes) > 1)])),
        f"moved from {moved_from}" if moved_from else "",
        "" if reason_below else reason,
        _keeps(entry),
    ]
    said = "; ".join(filter(None, clauses))
    flags = f" [{', '.join(risks(change))}]" if risks(change) else ""
    yield Line(tone, f"{sign:>3} {entry.title} ({printable(change.type)}){': ' if said else ''}{said}{flags}")
    comments = [f"members {entry.roll}" if entry.roll else "", reason if reason_below else ""]
    yield from indented([*(Line("note", f"# {comment}") for comment in comments if comment), *details], _DETAIL)


def _keeps(entry: Entry) -> str:
    first = entry.changes[0]
    if any(change.keeps != first.keeps for change in entry.changes):
        kinds = dict.fromkeys(item.removeprefix("its ").partition(" ")[0] for item in first.keeps)
        return f"each keeps its {listed([_KEPT.get(kind) or printable(kind) for kind in kinds])}"
    return f"keeps {printable(', '.join(first.keeps))}" if first.keeps else ""


def _output(output: OutputChange) -> Iterator[Line]:
    name = key_text(output.name)
    if output.before is None:
        yield Line("add", f"+ {name}: {brief(output.after)}")
    elif output.after is None:
        yield Line("remove", f"- {name}: {brief(output.before)}")
    else:
        first, *rest = difference(name, output.before, output.after)
        yield Line("change", f"~ {first.text}")
        yield from indented(rest)


def _drifted(item: PropertyChange, drift: Drift) -> Iterator[Line]:
    """From the template's value to the cloud's: what someone did."""
    if drift.kind == "added":
        return added_lines(printable(item.name), item.before)
    return difference(printable(item.name), item.after, item.before)


def drift_lines(found: Iterable[Drift], defaults: ItemDefaults) -> Iterator[Line]:
    alike: dict[tuple[str, tuple[Line, ...]], list[str]] = defaultdict(list)
    for drift in found:
        said = printable(f"({drift.type}): {drift.detail or drift.kind}")
        details = (_drifted(_as_written(item, drift.type, defaults), drift) for item in drift.properties)
        alike[said, tuple(line for lines in details for line in lines)].append(drift.address)
    for (said, lines), addresses in alike.items():
        yield Line("note", f"  ? {some_of(addresses)} {said}")
        every = textwrap.wrap(printable(", ".join(addresses)), _WIDTH - _DETAIL - 2, break_on_hyphens=False)
        yield from indented([Line("note", f"# {line}") for line in every if len(addresses) > 3], _DETAIL)
        yield from indented(lines, _DETAIL)
