"""When two values of a property are the same, and which parts of one belong to someone else."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from ..values import Unknown, is_known, is_plain, leaves, reveal
from .schema import Prop


def _trace(value: Any) -> Any:
    return {"unknown": value.trace} if isinstance(value, Unknown) else str(value)


def _text(value: Any) -> str:
    return json.dumps(_with_text_keys(value), sort_keys=True, default=_trace)


def _with_text_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _with_text_keys(item) for key, item in value.items()}
    return [_with_text_keys(item) for item in value] if isinstance(value, list | tuple) else value


def _canonical(prop: Prop, value: Any) -> Any:
    if value is None or isinstance(value, Unknown):
        return value
    if prop.canonical and is_known(value):
        value = prop.canonical(value)
    elif prop.fields and isinstance(value, dict):
        fields = {name: _canonical(field, value.get(name)) for name, field in prop.fields.items()}
        value = {name: item for name, item in fields.items() if item is not None}
    elif prop.item and isinstance(value, list):
        value = [_canonical(prop.item, item) for item in value]
    if prop.unordered and isinstance(value, list):
        return sorted(_text(item) for item in value)
    return value


def fingerprint(prop: Prop, value: Any) -> str:
    return _text(_canonical(prop, reveal(value)))


def same(prop: Prop, one: Any, other: Any) -> bool:
    """What is not known differs from everything, unless it is traced to the same origin."""
    # Python takes 1, 1.0 and True for equal. Their texts differ.
    if one == other and is_plain(one) and repr(one) == repr(other):
        return True
    if any(isinstance(leaf, Unknown) and not leaf.trace for leaf in leaves([one, other])):
        return False
    return fingerprint(prop, one) == fingerprint(prop, other)


def additions(prop: Prop, observed: Any, declared: Sequence[Any]) -> Any:
    """The keys or items of an additive property that none of the declared values holds."""
    if not prop.additive or not observed or not all(isinstance(value, list | dict) for value in declared):
        return None
    if isinstance(observed, list) and observed in declared:
        return []
    if isinstance(observed, dict):
        ours = {str(key) for value in declared for key in value} | set(prop.reserved)
        return {key: item for key, item in observed.items() if key not in ours}
    item_prop = prop.item or Prop("any")
    ours = {fingerprint(item_prop, item) for value in declared for item in value}
    return [item for item in observed if fingerprint(item_prop, item) not in ours]


def with_additions(value: Any, added: Any) -> Any:
    if not added:
        return value
    return {**added, **value} if isinstance(added, dict) else [*value, *added]
