"""Carries the traces of unknown values through what is computed from them."""

from __future__ import annotations

import hashlib
import json
from typing import Any

from ..values import Secret, Unknown, leaves


def traced(result: Any, *origin: Any) -> Any:
    """Gives each unknown part of a result a trace of its own, if all unknown parts of its origin have one."""
    unknowns = [leaf for leaf in leaves(origin) if isinstance(leaf, Unknown)]
    if not unknowns or not all(each.trace for each in unknowns):
        return result
    text = json.dumps(origin, default=lambda part: [part.value] if isinstance(part, Secret) else {"": part.trace})
    return _marked(result, hashlib.sha256(text.encode()).hexdigest())


def _marked(value: Any, trace: str) -> Any:
    if isinstance(value, dict):
        return {key: _marked(item, f"{trace} {key!r}") for key, item in value.items()}
    if isinstance(value, list):
        return [_marked(item, f"{trace} {position}") for position, item in enumerate(value)]
    return Unknown(trace=trace) if isinstance(value, Unknown) and not value.source and not value.trace else value
