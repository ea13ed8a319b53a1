"""The properties of one of CloudFormation's types. Their values are checked by the type that they are handed to."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ...values import UNKNOWN, Secret, Unknown, conceal, has_secret, is_known, reveal
from ..calls import traced
from ..coercion import to_string, type_name
from ..declaration import Declaration, Fields

NOT_IN_HEAT = "Heat does not implement it either"


@dataclass(frozen=True)
class Shape:
    """The keys of a map."""

    becomes: Mapping[str, str]
    """For each key, the property that it turns into; empty if there is none."""
    required: tuple[str, ...] = ()
    refused: Mapping[str, str] = field(default_factory=dict)
    """With the reason."""


def not_in_heat(*keys: str) -> dict[str, str]:
    return dict.fromkeys(keys, NOT_IN_HEAT)


_PAIR = Shape({"Key": "", "Value": ""}, required=("Key", "Value"))


def derived(compute: Callable[[Any], Any], value: Any) -> Any:
    """The result is as unknown, and as secret, as the value."""
    if not is_known(value):
        return traced(UNKNOWN, value)
    result = compute(reveal(value))
    return conceal(result) if has_secret(value) and result is not None else result


class GivenKeys(Fields):
    def __init__(self, resource: Declaration, data: Any, shape: Shape, path: tuple[str, ...] = ()) -> None:
        super().__init__(resource, data, (*shape.becomes, *shape.refused), path)
        self.shape = shape
        for key, reason in shape.refused.items():
            if self.has(key):
                raise self.error(key, f"is not supported: {reason}")
        self.require(*shape.required)

    def has(self, key: str) -> bool:
        return reveal(self.data.get(key)) not in (None, "", [], {})

    def __getitem__(self, key: str) -> Any:
        return self.data[key] if self.has(key) else None

    def renamed(self, *keys: str) -> dict[str, Any]:
        """The values that need no more than another name."""
        return {self.shape.becomes[key]: self[key] for key in keys}

    def converted(self, key: str, conversion: Callable[[Any], Any]) -> Any:
        try:
            return derived(conversion, self.data[key]) if self.has(key) else None
        except ValueError as error:
            raise self.error(key, str(error)) from None

    def inner(self, key: str, shape: Shape) -> GivenKeys:
        return GivenKeys(self.resource, self.data.get(key), shape, (*self.path, key))

    def values(self, key: str) -> list[Any] | Unknown:
        value = self[key]
        if isinstance(value, Secret) and isinstance(value.value, list):
            return [Secret(item) for item in value.value]
        if not isinstance(value, list | Unknown | None):
            raise self.error(key, f"must be a list, not {type_name(value)}")
        return value or []

    def each(self, key: str, shape: Shape, make: Callable[[GivenKeys], Any]) -> list[Any] | Unknown:
        """For a list of maps."""
        if isinstance(items := self.values(key), Unknown):
            return items
        path = (*self.path, key)
        return [
            item if isinstance(item, Unknown) else make(GivenKeys(self.resource, item, shape, path)) for item in items
        ]

    def pairs(self, key: str) -> list[Any] | Unknown:
        """For a list of maps with a Key and a Value."""
        return self.each(key, _PAIR, lambda pair: [pair.converted(half, to_string) or "" for half in _PAIR.becomes])

    def tags(self, prefix: str = "") -> Any:
        """As one map, in which a value that is hidden or unknown leaves the others as they are."""
        pairs = self.pairs("Tags")
        if isinstance(pairs, list) and all(isinstance(pair, list) and isinstance(pair[0], str) for pair in pairs):
            return {prefix + key: value for key, value in pairs}
        return derived(lambda plain: {prefix + key: value for key, value in plain}, pairs)


def joined(*lists: list[Any] | Unknown) -> list[Any] | Unknown:
    known = [each for each in lists if isinstance(each, list)]
    return [item for each in known for item in each] if len(known) == len(lists) else traced(UNKNOWN, lists)
