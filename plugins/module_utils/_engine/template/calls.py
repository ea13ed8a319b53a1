"""What the template functions have in common."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..values import UNKNOWN, Secret, Unknown, as_late, conceal, has_secret, leaves, reveal
from .coercion import type_name


class Misuse(Exception):
    """The message quotes no value. The detail may, and is left out when a secret is among the arguments."""

    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(message)
        self.detail = detail
        self.with_detail = f"{message}: {detail}" if detail else message


class NoAttribute(Misuse):
    """A resource's type lacks the attribute."""


@dataclass(frozen=True)
class Function:
    """One that depends on nothing but its arguments."""

    apply: Callable[[Any], Any]
    check: Callable[[Any], None] | None = None
    """Looks at the arguments as they are written."""
    drops: bool = False
    """A false two-argument `if` among checked arguments is left out, as it is elsewhere, rather than null."""
    carries: bool = False
    """It moves Secret parts about by itself. The others see no Secret, and their whole result becomes one."""


def expect(value: Any, classes: type | tuple[type, ...], what: str) -> None:
    """An Unknown may turn out to be anything."""
    if not isinstance(value, classes) and not isinstance(value, Unknown):
        raise Misuse(f"{what}, not {type_name(value)}")


def is_call(written: Any) -> bool:
    return isinstance(written, dict) and len(written) == 1


def takes_list(usage: str, least: int, most: int | None = None) -> Callable[[Any], None]:
    def check(written: Any) -> None:
        if not isinstance(written, list) or not least <= len(written) <= (most or len(written)):
            raise Misuse(f"takes a list: {usage}")

    return check


def takes_map(required: Sequence[str], optional: Sequence[str] | None = None) -> Callable[[Any], None]:
    """Without `optional`, any further key is let through, as Heat does."""

    def check(written: Any) -> None:
        if not isinstance(written, dict) or any(key not in written for key in required):
            raise Misuse(f"takes a map with the keys {', '.join(required or optional or ())}")
        if optional is not None and (wrong := [key for key in written if key not in (*required, *optional)]):
            raise Misuse(f"takes {', '.join((*required, *optional))}, not '{wrong[0]}'")

    return check


def follow(value: Any, path: Sequence[Any], missing: Any = None, *, text_indexes: bool = False) -> Any:
    """The part of a value that a path leads to. Only `get_param` reads "1" as an index."""
    if path and has_secret(list(path)):
        return traced(conceal(follow(value, reveal(list(path)), missing, text_indexes=text_indexes)), value, path)
    for position, key in enumerate(path):
        if isinstance(value, Secret):
            return conceal(follow(value.value, path[position:], missing, text_indexes=text_indexes))
        if isinstance(value, Unknown) or isinstance(key, Unknown):
            return traced(UNKNOWN, value, path[position:])
        if not isinstance(value, dict | list | str) or not isinstance(key, str | int):
            return missing
        try:
            step: Any = int(key) if text_indexes and not isinstance(value, dict) else key
            value = value[step]
        except (LookupError, TypeError, ValueError):
            return missing
    return value


def traced(result: Any, *origin: Any) -> Any:
    """Gives each unknown part of a result a trace of its own, if all unknown parts of its origin have one.

    In the same way they are late if all of those are.
    """
    unknowns = [leaf for leaf in leaves(origin) if isinstance(leaf, Unknown)]
    if unknowns and all(each.late for each in unknowns):
        result = as_late(result)
    if not unknowns or not all(each.trace for each in unknowns):
        return result
    text = json.dumps(origin, default=lambda part: [part.value] if isinstance(part, Secret) else {"": part.trace})
    return _with_trace(result, hashlib.sha256(text.encode()).hexdigest())


def _with_trace(value: Any, trace: str) -> Any:
    if isinstance(value, dict):
        return {key: _with_trace(item, f"{trace} {key!r}") for key, item in value.items()}
    if isinstance(value, list):
        return [_with_trace(item, f"{trace} {position}") for position, item in enumerate(value)]
    return replace(value, trace=trace) if isinstance(value, Unknown) and not value.source and not value.trace else value
