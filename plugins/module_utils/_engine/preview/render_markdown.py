"""A plan for a merge request. Whatever a template or the cloud wrote stands in code, where it has no meaning."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from ..text import printable
from .changes import Preview
from .render_folding import Entry
from .render_text import SIGNS, body, deed, entries, loss, peak_quota, risks, summary
from .render_values import Line

_MOST_NODES = 60
_MOST_EDGES = 400
"""Mermaid refuses to draw more than 500."""
_STROKES = {"add": "#2da44e", "change": "#bf8700", "remove": "#cf222e"}
_DIFF_MARKS = {"add": "+", "remove": "-", "change": "!"}
# Mermaid reads Markdown, HTML, icons and formulas in a label, and the word `direction` even between quotes.
_NOT_PLAIN = re.compile(
    r"""[^\w\ ,./():-] | (?<![^\W_])_ | _(?![^\W_]) | (?<!:):(?!:) | ^[-\ ] | [.)](?=\ ) | (?<=www)\.
    | (?<=direction)\ """,
    re.VERBOSE | re.IGNORECASE,
)


def render_markdown(preview: Preview) -> str:
    folded = entries(preview)
    lines = [*body(preview, folded)]
    blocks = [
        f"### Stack {_code(preview.stack)}" if preview.stack else "### Template diff",
        f"**{summary(preview)}**",
        "\n".join(_table(folded)) if folded else "",
        _fenced("diff", "\n".join(map(_marked, lines))) if lines else "",
        _graph(folded) if folded else "",
        _code(peak_quota(preview)) if preview.quotas else "",
        f"To run exactly this plan, set `plan_digest` to {_code(preview.digest)}." if preview.digest and folded else "",
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def mermaid(nodes: Mapping[str, str], edges: Iterable[tuple[str, str]]) -> str:
    """A flowchart with an arrow from each edge's first address to its second, where both are nodes."""
    ids = {address: f"n{number}" for number, address in enumerate(nodes)}
    lines = [f'  {ids[address]}["{_label(label)}"]' for address, label in nodes.items()]
    lines += dict.fromkeys(f"  {ids[start]} --> {ids[end]}" for start, end in edges if start in ids and end in ids)
    return "\n".join(["flowchart LR", *lines])


def _label(text: str) -> str:
    lines = (_NOT_PLAIN.sub(lambda found: f"#{ord(found[0])};", printable(line)) for line in text.split("\n"))
    return "<br/>".join(lines) or " "


def _table(folded: list[Entry]) -> Iterator[str]:
    yield "| Action | Resource | Type | Effects |"
    yield "|---|---|---|---|"
    for entry in folded:
        change = entry.changes[0]
        lost = loss(replace(change, loses=[]), len(entry.changes) > 1) or (
            "IP addresses are lost" if change.loses else ""
        )
        effects = ", ".join([f"**{lost}**"] * bool(lost) + risks(change))
        yield f"| {deed(change)} | {_code(entry.title)} | {_code(change.type)} | {effects} |"


def _marked(line: Line) -> str:
    return f"{_DIFF_MARKS.get(line.tone or '', ' ')} {line.text}"


def _graph(folded: list[Entry]) -> str:
    edges = list(_edges(folded)) if len(folded) <= _MOST_NODES else None
    if edges is None or len(edges) > _MOST_EDGES:
        return "The graph is left out: it is too large to read."
    nodes = {str(number): f"{deed(entry.changes[0])} {entry.title}" for number, entry in enumerate(folded)}
    styles = (
        f"  style n{number} stroke:{_STROKES[SIGNS[entry.changes[0].action][1]]},stroke-width:2px"
        for number, entry in enumerate(folded)
    )
    return _fenced("mermaid", "\n".join([mermaid(nodes, edges), *styles]))


def _edges(folded: list[Entry]) -> Iterator[tuple[str, str]]:
    """From what comes first to what waits for it, by the entries' numbers."""
    inside: dict[str, set[int]] = defaultdict(set)
    for number, entry in enumerate(folded):
        for change in entry.changes:
            address = change.address
            while address:
                inside[address].add(number)
                address = address.rpartition("/")[0]
    for number, entry in enumerate(folded):
        earlier = {other for change in entry.changes for address in change.after for other in inside.get(address, ())}
        yield from ((str(other), str(number)) for other in sorted(earlier - {number}))


def _code(text: str) -> str:
    # A bar ends a table's cell even in code, and renderers disagree on how to escape it.
    text = printable(text).replace("|", "\\u007c")
    ticks = "`" * (_longest_ticks(text) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text or not text else f"`{text}`"


def _fenced(language: str, text: str) -> str:
    fence = "`" * max(3, _longest_ticks(text) + 1)
    return f"{fence}{language}\n{text}\n{fence}"


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
