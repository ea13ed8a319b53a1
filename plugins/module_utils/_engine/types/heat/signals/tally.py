"""What guests say to a wait condition. All of it is untrusted."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ....text import printable
from ....values import MASK, scrub

MOST_BYTES = 64 * 1024
MOST_SIGNALS = 5000
MOST_BYTES_IN_ALL = 4 * 1024 * 1024
_DEEPEST = 20
_LONGEST_QUOTE = 500
_MOST_QUOTES = 5


@dataclass(frozen=True)
class Signal:
    mark: str
    """Tells it from every other, and is the same each time that it is read."""
    body: bytes | None
    """None if it is too large to read."""


@dataclass(frozen=True)
class SignalFormat:
    """The keys of a signal."""

    status: str
    reason: str
    data: str
    id: str


HEAT = SignalFormat("status", "reason", "data", "id")
CFN = SignalFormat("Status", "Reason", "Data", "UniqueId")


@dataclass
class Tally:
    data: dict[str, Any]
    """Of each success, by id."""
    fresh: set[str] = field(default_factory=set)
    """The ids of the successes among the signals that were counted."""
    failures: dict[str, str] = field(default_factory=dict)
    """The reasons, by id."""
    ignored: list[str] = field(default_factory=list)
    """What is wrong with each signal that makes no sense."""


def tally(earlier: Mapping[str, Any], signals: Iterable[Signal], signal_format: SignalFormat) -> Tally:
    """As in Heat, a signal without an id gets the next number, and a later one overrides one of the same id."""
    result = Tally(dict(earlier))
    for signal in signals:
        try:
            said = _parse(signal.body, signal_format)
        except ValueError as error:
            result.ignored.append(str(error))
            continue
        id = str(said[signal_format.id]) if signal_format.id in said else _next_id(result)
        if said.get(signal_format.status) == "FAILURE":
            result.failures[id] = str(said.get(signal_format.reason) or "no reason given")
            result.data.pop(id, None)
            result.fresh.discard(id)
        else:
            result.failures.pop(id, None)
            result.data[id] = said.get(signal_format.data)
            result.fresh.add(id)
    return result


def quoted(texts: Iterable[str]) -> str:
    """A few of them, short, on one line, and without a signed URL that a guest may have repeated."""
    distinct = list(dict.fromkeys(texts))
    cut = (text[:_LONGEST_QUOTE] + "..." * (len(text) > _LONGEST_QUOTE) for text in map(scrub, distinct[:_MOST_QUOTES]))
    more = f"; and {len(distinct) - _MOST_QUOTES} more" if len(distinct) > _MOST_QUOTES else ""
    return re.sub(r"(?<=temp_url_sig=)\w+", MASK, printable("; ".join(cut))) + more


def _next_id(result: Tally) -> str:
    number = len(result.data) + len(result.failures) + 1
    while str(number) in result.data or str(number) in result.failures:
        number += 1
    return str(number)


def _parse(body: bytes | None, signal_format: SignalFormat) -> dict[str, Any]:
    if body is None:
        raise ValueError(f"it is larger than {MOST_BYTES // 1024} KiB")
    try:
        said = json.loads(body) if body.strip() else {}
    except (ValueError, RecursionError):
        raise ValueError("it is not JSON") from None
    keys = vars(signal_format).values()
    # A misspelt key must not turn a failure into the default, which is success.
    if not isinstance(said, dict) or not set(said) <= set(keys):
        raise ValueError(f"it is not a JSON object whose keys are among {', '.join(keys)}")
    if said.get(signal_format.status, "SUCCESS" if signal_format is HEAT else None) not in ("SUCCESS", "FAILURE"):
        raise ValueError(f"its {signal_format.status} is neither SUCCESS nor FAILURE")
    if is_deeper(said, _DEEPEST):
        raise ValueError(f"it is nested more than {_DEEPEST} deep")
    return said


def is_deeper(value: Any, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(is_deeper(item, levels - 1) for item in items)
