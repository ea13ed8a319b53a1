"""A plan as `--diff` shows it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator

from ..plan.steps import Action
from ..text import printable
from .changes import Change, Drift, OutputChange, Preview, PropertyChange
from .render_folding import Entry, fold, some_of
from .render_values import Line, Tone, added_lines, brief, difference, indented, key_text

SIGNS: dict[Action, tuple[str, Tone]] = {
    "create": ("+", "add"),
    "update": ("~", "change"),
    "rebuild": ("!", "remove"),
    "replace": ("-/+", "remove"),
    "delete": ("-", "remove"),
    "move": (">", "change"),
}
_VERBS = {"replace": "replaced", "rebuild": "rebuilt", "delete": "deleted"}
_ALWAYS_COUNTED = ("create", "update", "replace", "delete")
_DETAIL = 6


def render_text(preview: Preview, paint: Callable[[str, str], str] | None = None) -> str:
    """`paint` gets a line and one of add, remove, change and note."""
    lines = [*body(preview, entries(preview))]
    if losing := [change.address for change in preview.changes if change.data_loss]:
        lines.append(Line("remove", f"Data is lost in {some_of(losing)}."))
    lines.append(Line(None, " ".join(filter(None, [summary(preview), peak_quota(preview)]))))
    return "".join(f"{paint(text, tone) if paint and tone else text}\n" for tone, text in lines)


def entries(preview: Preview) -> list[Entry]:
    """The first of an entry's lines is its reason, and the second where it moved from."""
    return fold([(change, [*_own_words(change), *_properties(change)]) for change in preview.changes])


def body(preview: Preview, folded: Iterable[Entry]) -> Iterator[Line]:
    for entry in folded:
        yield from _entry(entry)
    if preview.outputs:
        yield Line(None, "Outputs:")
        for output in preview.outputs:
            yield from indented(_output(output))
    if preview.drift:
        yield Line(None, "Changed outside the stack:")
        yield from _drift(preview.drift)
    yield from (Line("note", f"Note: {printable(note)}") for note in preview.notes)


def summary(preview: Preview) -> str:
    if not preview.changes and preview.awaits_commit:
        return "No further changes: a run waits for its commit."
    if not preview.changes:
        return "No resource changes." if preview.outputs else "No changes."
    counts = Counter(change.action for change in preview.changes)
    counted = (action for action in SIGNS if counts[action] or action in _ALWAYS_COUNTED)
    return f"Plan: {', '.join(f'{counts[action]} to {action}' for action in counted)}."


def peak_quota(preview: Preview) -> str:
    uses = (
        f"{printable(use.name)} {use.peak} " + (f"of {use.limit}" if use.limit >= 0 else "(no limit)")
        for use in preview.quotas
    )
    return f"Peak quota: {', '.join(uses)}." if preview.quotas else ""


def loss(change: Change) -> str:
    if not change.data_loss:
        return ""
    return "its disk is lost" if change.type.endswith(("::Server", "::Instance")) else "its data is lost"


def risks(change: Change) -> list[str]:
    flags = {
        "deleted first": change.deletes_first,
        "downtime": change.downtime,
        "not reversible": not change.reversible,
    }
    return [words for words, applies in flags.items() if applies]


def _own_words(change: Change) -> list[Line]:
    return [Line(None, printable(change.reason)), Line(None, printable(change.moved_from or ""))]


def _properties(change: Change) -> Iterator[Line]:
    if change.action != "create":
        for item in sorted(change.properties, key=lambda item: not item.forces_replacement):
            yield from _property(item)
        return
    for item in change.properties:
        if item.after not in (None, [], {}, ""):
            yield Line("add", f"{printable(item.name)}: {brief(item.after)}")


def _property(item: PropertyChange) -> Iterator[Line]:
    remarks = {"forces replacement": item.forces_replacement, "changed outside the stack": item.drifted}
    remark = "; ".join(words for words, applies in remarks.items() if applies)
    return difference(printable(item.name), item.before, item.after, remark)


def _entry(entry: Entry) -> Iterator[Line]:
    change = entry.changes[0]
    (_, reason), (_, moved_from), *details = entry.lines
    sign, tone = SIGNS[change.action]
    verb = _VERBS.get(change.action, "")
    # Below the verb there is room for a reason; beside it, what is lost and kept matters more.
    reason_below = bool(verb and (change.keeps or details))
    clauses = [
        ", ".join(filter(None, [verb, loss(change)])),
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
    kept = printable(", ".join(first.keeps))
    if any(change.keeps != first.keeps for change in entry.changes):
        return f"each keeps its own, as {printable(first.address)} keeps {kept}"
    return f"keeps {kept}" if kept else ""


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
    if drift.kind == "added":
        return added_lines(printable(item.name), item.before)
    return difference(printable(item.name), item.before, item.after)


def _drift(found: Iterable[Drift]) -> Iterator[Line]:
    alike: dict[tuple[str, tuple[Line, ...]], list[str]] = defaultdict(list)
    for drift in found:
        said = printable(f"({drift.type}): {drift.kind}{'; ' if drift.detail else ''}{drift.detail}")
        details = (_drifted(item, drift) for item in drift.properties)
        alike[said, tuple(line for lines in details for line in lines)].append(drift.address)
    for (said, lines), addresses in alike.items():
        yield Line("note", f"  ? {some_of(addresses)} {said}")
        yield from indented(lines, _DETAIL)
