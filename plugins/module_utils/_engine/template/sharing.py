"""Traces a group's size back to a top-level parameter, to tell whether anything else rests on the same value."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any
from weakref import WeakKeyDictionary

from .document import Document
from .scope import Written

Path = tuple[str, ...]

_USES: WeakKeyDictionary[Document, Counter[Path]] = WeakKeyDictionary()


def shared_parameter(size: Written, own: Sequence[Any]) -> str | None:
    """`own` is what the group writes about its size, where a use of the parameter does not count."""
    return next(_traced(size, own, (), False, set()), None)


def _traced(written: Written, own: Sequence[Any], tail: Path, shared: bool, seen: set[object]) -> Iterator[str]:
    scope = written.scope
    document = scope.document
    if document not in _USES:
        everything = [[each.parts for each in document.resources.values()], document.conditions]
        _USES[document] = Counter(_paths(everything, document))
    others = _USES[document] - Counter(_paths(list(own), document))
    direct = isinstance(written.data, dict) and list(written.data) in (["get_param"], ["Ref"])
    for position, path in enumerate(_paths(written.data, document)):
        whole = path + tail if direct and not position else path
        if (scope, whole, shared) in seen:
            continue
        seen.add((scope, whole, shared))
        used = shared or any(other[: len(whole)] == whole[: len(other)] for other in others)
        if scope.arguments:
            source = scope.arguments.part(whole[0])
            yield from _traced(source, [source.data], whole[1:], used, seen)
        elif used:
            yield whole[0]


def _paths(data: Any, document: Document) -> Iterator[Path]:
    """Each parameter that is read, with as much of the path into it as is written out."""
    if isinstance(data, dict) and list(data) in (["get_param"], ["Ref"]):
        [arguments] = data.values()
        steps = arguments if isinstance(arguments, list) else [arguments]
        path = tuple(map(str, itertools.takewhile(lambda step: isinstance(step, str | int), steps)))
        if path and path[0] in document.parameters:
            yield path
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _paths(item, document)
