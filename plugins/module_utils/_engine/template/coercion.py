"""Heat's conversions of a property's value. No message quotes the value, which may be a secret."""

from __future__ import annotations

import math
from typing import Any

from ..values import Secret, Unknown


def type_name(value: Any) -> str:
    if isinstance(value, Secret):
        return type_name(value.value)
    names = ((bool, "a boolean"), (int, "a number"), (float, "a decimal number"), (str, "text"), (list, "a list"))
    for cls, words in (*names, (dict, "a map"), (Unknown, "an id")):
        if isinstance(value, cls):
            return words
    return "null"


def to_string(value: Any) -> str:
    """A decimal number is refused, since YAML has already turned 20.10 into 20.1."""
    if value is None:
        return ""
    if isinstance(value, str | int):
        return str(value)
    raise ValueError(f"must be a string, not {type_name(value)}" + (": quote it" if isinstance(value, float) else ""))


def to_number(value: Any) -> int | float:
    if value is None:
        return 0
    if isinstance(value, int):
        return value
    if not isinstance(value, str | float):
        raise ValueError(f"must be a number, not {type_name(value)}")
    for convert in (int, float) if isinstance(value, str) else (float,):
        try:
            number: int | float = convert(value)
        except ValueError:
            continue
        if isinstance(number, int) or math.isfinite(number):
            return number
    raise ValueError("must be a number")


def to_integer(value: Any) -> int:
    """As in Heat, a decimal number loses its fraction, but text must spell a whole number."""
    if value is None:
        return 0
    if not isinstance(value, str | int | float):
        raise ValueError(f"must be an integer, not {type_name(value)}")
    try:
        return int(value)
    except (ValueError, OverflowError):
        raise ValueError("must be an integer") from None


def to_boolean(value: Any) -> bool:
    """A property takes fewer spellings than a parameter does."""
    if value is None or isinstance(value, bool):
        return bool(value)
    if isinstance(value, str) and value.lower() in ("true", "false"):
        return value.lower() == "true"
    raise ValueError("must be a boolean: true or false")
