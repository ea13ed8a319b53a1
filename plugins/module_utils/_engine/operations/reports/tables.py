"""Aligned text that fits a screen."""

from __future__ import annotations

import re
import textwrap
import unicodedata
from collections.abc import Collection, Sequence

from ...text import printable

WIDTH = 120
_GAP = 2
_NARROWEST = 20


def one_line(text: object) -> str:
    return printable(re.sub(r"\s*\n\s*", " ", str(text).rstrip()))


def minute(time: str | None) -> str:
    """A stored time, which is UTC, for people."""
    digits = re.sub(r"\D", "", time or "")
    return f"{digits[:4]}-{digits[4:6]}-{digits[6:8]} {digits[8:10]}:{digits[10:12]}" if digits else ""


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(bool(unicodedata.combining(character)) for character in text)


def cut(text: str, width: int) -> str:
    if _width(text) <= width:
        return text
    text = text[: width - 3]
    while _width(text) > width - 3:
        text = text[:-1]
    return f"{text}..."


def labelled(label: str, text: str, indent: int = 12) -> list[str]:
    """Nothing of the text is left out."""
    first = f"{label:<{indent}}"
    lines = textwrap.wrap(one_line(text), WIDTH - indent, break_long_words=False, break_on_hyphens=False)
    return [(" " * indent if number else first) + line for number, line in enumerate(lines)]


def table(titles: Sequence[str], rows: Sequence[Sequence[object]], may_cut: Collection[str] = ()) -> list[str]:
    """Empty columns are left out. If the rest is too wide, the widest of those in `may_cut` give way."""
    cells = [list(titles), *([one_line(cell) for cell in row] for row in rows)]
    widths = {
        column: max(_width(row[column]) for row in cells)
        for column in range(len(titles))
        if any(row[column] for row in cells[1:])
    }
    while sum(widths.values()) + _GAP * (len(widths) - 1) > WIDTH:
        loose = [column for column in widths if titles[column] in may_cut and widths[column] > _NARROWEST]
        if not loose:
            break
        widest = max(loose, key=widths.__getitem__)
        widths[widest] = min(widths[widest] - 1, WIDTH)

    def line(row: list[str]) -> str:
        shown = ((cut(row[column], width), width) for column, width in widths.items())
        return "".join(text + " " * (width - _width(text) + _GAP) for text, width in shown).rstrip()

    return [*map(line, cells)] if rows else []
