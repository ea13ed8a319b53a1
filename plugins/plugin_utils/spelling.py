"""Finds the variables that start with `hearth_`, mean nothing to any role, and are close to one that does."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..module_utils._engine.ansible_io.variables import PARAMETER_PREFIX, PREFIX
from ..module_utils._engine.text import printable

_ROOT = Path(__file__).resolve().parents[2]


def _names_in(*patterns: str) -> set[str]:
    files = (file for pattern in patterns for file in _ROOT.glob(pattern))
    return {name for file in files for name in re.findall(rf"\b{PREFIX}\w+", file.read_text(encoding="utf-8"))}


def misspelt(variables: Iterable[str]) -> Iterator[str]:
    """A sentence for each. The names come from the roles' own files, so a new variable needs no entry here."""
    given = {name for name in variables if name.lower().startswith(PREFIX) and not name.startswith(PARAMETER_PREFIX)}
    taken = _names_in("roles/*/meta/argument_specs.yml")
    if others := given - taken:
        others -= _names_in("roles/*/tasks/*.yml", "playbooks/**/*.yml")
    for name in sorted(others):
        if meant := _nearest(name.lower(), taken):
            yield f"No role reads {printable(name)}, so it has no effect. Did you mean {printable(meant)}?"


def _nearest(name: str, taken: set[str]) -> str | None:
    close = [(edits, each) for each in taken if (edits := _edits(name, each)) <= _allowed(each)]
    if close:
        return min(close)[1]
    word, _, parameter = name.removeprefix(PREFIX).partition("_")
    return PARAMETER_PREFIX + parameter if parameter and (word == "param" or _edits(word, "parameter") <= 2) else None


def _allowed(name: str) -> int:
    """Two edits turn one short word into another, such as `state` into `stack`."""
    return 1 if len(name) - len(PREFIX) < 9 else 2


def _edits(one: str, other: str) -> int:
    """How many letters must be added, dropped, changed or swapped. difflib's ratio misses a slip in a short word."""
    if abs(len(one) - len(other)) > 2:
        return len(one) + len(other)
    rows = [list(range(len(other) + 1))]
    for i, letter in enumerate(one):
        row = [i + 1]
        for j, theirs in enumerate(other):
            costs = [row[j] + 1, rows[i][j + 1] + 1, rows[i][j] + (letter != theirs)]
            if i and j and letter == other[j - 1] and one[i - 1] == theirs:
                costs.append(rows[i - 1][j - 1] + 1)
            row.append(min(costs))
        rows.append(row)
    return rows[-1][-1]
