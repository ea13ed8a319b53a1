"""A parameter's declaration, and the conversion of a value to its type. No ValueError here quotes a value."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

from ..values import UNKNOWN, Secret, Unknown, conceal, has_secret, is_known, reveal
from .coercion import to_boolean, to_number, to_string, type_name
from .loader import plain
from .measure import check_size, contents
from .problems import Place

PARAMETER_TYPES = ("string", "number", "comma_delimited_list", "json", "boolean")

_TRUE, _FALSE = ("1", "t", "true", "on", "y", "yes"), ("0", "f", "false", "off", "n", "no")


@dataclass(frozen=True)
class Constraint:
    name: str
    """`length`, `range`, `modulo`, `allowed_values`, `allowed_pattern` or `custom_constraint`."""
    rule: Any
    """As HOT writes it: {min, max}, {step, offset}, a list, a pattern or a name."""
    description: str | None = None


@dataclass(frozen=True)
class ParameterSchema:
    type: str
    """One of PARAMETER_TYPES, in CloudFormation templates too."""
    place: Place
    label: str | None = None
    description: str | None = None
    default: Any = None
    """As it is written; a Secret if the parameter is hidden."""
    hidden: bool = False
    immutable: bool = False
    constraints: tuple[Constraint, ...] = ()


def parse_json(text: str) -> Any:
    check_size(text.count(",") // 8)
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        raise ValueError("must be valid JSON") from None
    contents(value)
    return value


def convert(type: str, value: Any) -> Any:
    """What `get_param` gives for a value from the caller, an environment or a default."""
    if isinstance(value, Secret):
        return Secret(convert(type, value.value))
    if isinstance(value, Unknown):
        return _unknown_as(type, value)
    if type == "json":
        return parse_json(value) if value and isinstance(value, str) else plain(value)
    if type == "comma_delimited_list":
        if isinstance(value, list):
            return [convert("string", item) for item in value]
        if not isinstance(value, str):
            raise ValueError(f"must be a list or a comma-delimited string, not {type_name(value)}")
        return _split(value) if value else []
    if type == "string":
        if isinstance(value, list | dict) and (has_secret(value) or not is_known(value)):
            return Secret(str(reveal(value))) if is_known(value) else UNKNOWN
        return str(value)
    if type == "number":
        return to_number(value)
    word = str(value).strip().lower()
    if word not in _TRUE + _FALSE:
        raise ValueError("must be a boolean, such as true, false, yes or no")
    return word in _TRUE


def from_property(type: str, value: Any) -> Any:
    """What `get_param` gives in a nested template. Heat treats the value as a property first, which is stricter."""
    if isinstance(value, Secret):
        return conceal(from_property(type, value.value))
    if isinstance(value, Unknown):
        return _unknown_as(type, value)
    if type == "json":
        if not isinstance(value, dict | list | str | None):
            raise ValueError(f"must be a map, not {type_name(value)}")
        return {} if value is None else convert(type, value) if isinstance(value, str) else value
    if type == "comma_delimited_list":
        return _list_from_property(value) if isinstance(value, list) else convert(type, "" if value is None else value)
    return {"string": to_string, "number": to_number, "boolean": to_boolean}[type](value)


def _unknown_as(type: str, value: Unknown) -> Any:
    if type == "comma_delimited_list" and value.source:
        return [value]
    return value if type in ("string", "json") else UNKNOWN


def _split(text: str) -> list[str]:
    check_size(text.count(","))
    return text.split(",")


def _list_from_property(items: list[Any]) -> Any:
    """Heat joins the items with commas and splits them again, after it has flattened a list of maps."""
    if items and isinstance(reveal(items[0]), dict):
        if not is_known(items):
            return UNKNOWN
        if has_secret(items):
            return conceal(_list_from_property(reveal(items)))
        if not all(isinstance(item, dict) for item in items):
            raise ValueError("must be a list of strings or a list of maps, not a mix")
        items = [f".member.{number}.{key}={part}" for number, item in enumerate(items) for key, part in item.items()]
    if len(items) == 1 and reveal(items[0]) in (None, ""):
        return []
    result: list[Any] = []
    for item in items:
        if isinstance(item, str):
            result += _split(item) if "," in item else (item,)
        elif item == UNKNOWN:
            return UNKNOWN
        elif isinstance(item, Unknown):
            result.append(item)
        elif isinstance(text := reveal(item), str | None):
            result += map(Secret, _split(text or "")) if isinstance(item, Secret) else ("",)
        else:
            raise ValueError(f"must be a list of strings, but holds {type_name(item)}: quote it")
    return result
