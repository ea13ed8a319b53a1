"""Parameters that hold what another stack's preview showed in place of an output that only its run will learn."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ..values import KNOWN_LATER, UNKNOWN

Path = tuple[str | int, ...]
"""A parameter's name, and the keys and indexes that lead into its value."""
MARK_LENGTH = 6


def mark_of(*parts: str | int) -> str:
    """Stands for a path, or for a name, in a plan's digest."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:MARK_LENGTH]


def _is_open(value: Any) -> bool:
    """Jinja may have put the placeholder inside a text, or in a key."""
    texts = list(value) if isinstance(value, dict) else [value]
    return any(isinstance(text, str) and KNOWN_LATER in text for text in texts)


def _put(stand_in: Any, value: Any, path: Path, marks: Collection[str]) -> Any:
    if _is_open(value) or (marks and mark_of(*path) in marks):
        return stand_in
    if isinstance(value, dict):
        return {key: _put(stand_in, item, (*path, key), marks) for key, item in value.items()}
    if isinstance(value, list):
        return [_put(stand_in, item, (*path, index), marks) for index, item in enumerate(value)]
    return value


def with_placeholders(parameters: Mapping[str, Any], marks: Collection[str] = ()) -> dict[str, Any]:
    """With the bare placeholder for each part that holds it, or whose path has one of the marks."""
    return {name: _put(KNOWN_LATER, value, (name,), marks) for name, value in parameters.items()}


def with_unknowns(parameters: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _put(UNKNOWN, value, (name,), ()) for name, value in parameters.items()}


def open_paths(*parameters: Mapping[str, Any]) -> list[Path]:
    def inside(value: Any, path: Path) -> Iterator[Path]:
        if _is_open(value):
            yield path
        elif isinstance(value, dict | list):
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                yield from inside(item, (*path, key))

    return [path for each in parameters for name, value in each.items() for path in inside(value, (name,))]
