"""The model's dataclasses to JSON and back."""

from __future__ import annotations

import dataclasses
import functools
import json
import types
import typing
from collections.abc import Callable
from typing import Any, TypeVar

from ..values import SCALARS, Secret, Unknown
from .store_errors import NewerState

T = TypeVar("T")
_SECRET = "$secret"
_PAIRS = "$pairs"
_TAGS = frozenset({_SECRET, _PAIRS})


def dumps(value: Any) -> bytes:
    return json.dumps(_plain(value), default=_fields, separators=(",", ":")).encode()


def loads(text: bytes) -> Any:
    """Dataclasses come back as dicts, for `build`."""
    return json.loads(text, object_hook=_untagged)


def build(cls: type[T], data: Any) -> T:
    builders = _field_builders(typing.cast(type, cls))
    if unknown := data.keys() - builders.keys():
        raise NewerState(f"holds the field '{min(unknown)}', which this release does not know")
    return cls(**{name: builders[name](value) for name, value in data.items()})


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, dict):
        if all(issubclass(each, str) for each in set(map(type, value))) and _TAGS.isdisjoint(value):
            return {key: item if type(item) in SCALARS else _plain(item) for key, item in value.items()}
        return {_PAIRS: [[_plain(key), _plain(item)] for key, item in value.items()]}
    if isinstance(value, (list, tuple)):
        return [item if type(item) in SCALARS else _plain(item) for item in value]
    if isinstance(value, Secret):
        return {_SECRET: _plain(value.value)}
    return value


def _fields(value: Any) -> dict[str, Any]:
    """`json` asks for one dataclass at a time, so a large state is never held twice."""
    if isinstance(value, Unknown) or not dataclasses.is_dataclass(value):
        raise TypeError(f"State cannot hold a value of type {type(value).__name__}")
    cls: type = type(value)
    fields = ((name, getattr(value, name), default) for name, default in _defaults(cls))
    return {name: _plain(item) for name, item, default in fields if type(item) is not type(default) or item != default}


def _untagged(data: dict[str, Any]) -> Any:
    if _SECRET in data:
        return Secret(data[_SECRET])
    return dict(data[_PAIRS]) if _PAIRS in data else data


@functools.cache
def _defaults(cls: type) -> list[tuple[str, Any]]:
    return [
        (field.name, field.default if field.default_factory is dataclasses.MISSING else field.default_factory())
        for field in dataclasses.fields(cls)
    ]


@functools.cache
def _field_builders(cls: type) -> dict[str, Callable[[Any], Any]]:
    return {name: _builder(hint) for name, hint in typing.get_type_hints(cls).items()}


def _as_is(value: Any) -> Any:
    return value


def _builder(hint: Any) -> Callable[[Any], Any]:
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return functools.partial(build, hint)
    origin = typing.get_origin(hint)
    inner = next((found for found in map(_builder, typing.get_args(hint)) if found is not _as_is), None)
    if inner is None:
        return _as_is
    if origin is list:
        return lambda items: [inner(item) for item in items]
    if origin is dict:
        return lambda items: {key: inner(item) for key, item in items.items()}
    if origin in (types.UnionType, typing.Union):
        return lambda item: None if item is None else inner(item)
    raise TypeError(f"State cannot hold a field of type {hint}")
