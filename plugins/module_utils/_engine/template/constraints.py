"""Reads a parameter's constraints, and holds values against them."""

from __future__ import annotations

import json
import re
import warnings
from collections.abc import Iterator
from typing import Any

from ..values import Unknown, is_known, reveal
from . import custom_constraints, isolation
from .coercion import to_number
from .loader import plain
from .parameters import Constraint, ParameterSchema, convert
from .problems import hint

_SCALARS_AND_LISTS = ("string", "number", "boolean", "comma_delimited_list")
# Where one entry names several kinds, Heat takes the first of this order.
CONSTRAINT_NAMES = {
    "modulo": ("number",),
    "range": ("number",),
    "length": ("string", "comma_delimited_list", "json"),
    "allowed_values": _SCALARS_AND_LISTS,
    "allowed_pattern": ("string",),
    "custom_constraint": _SCALARS_AND_LISTS,
}
_LONGEST_PATTERN = 20_000


def read_constraint(name: str, rule: Any, description: Any, parameter_type: str) -> Constraint:
    """Raises ValueError."""
    if parameter_type not in CONSTRAINT_NAMES[name]:
        raise ValueError(f"a {name} constraint does not apply to the type {parameter_type}")
    if name == "modulo":
        rule = _numbers(name, rule, ("step", "offset"))
        step, offset = rule.get("step"), rule.get("offset")
        if step is None or offset is None or step % 1 or offset % 1 or abs(offset) >= abs(step) or step * offset < 0:
            raise ValueError("modulo needs a whole step and a smaller whole offset of the same sign")
    elif name in ("range", "length"):
        rule = _numbers(name, rule, ("min", "max"))
        if name == "length" and not all(isinstance(bound, int) for bound in rule.values()):
            raise ValueError("the min and max of a length must be whole numbers")
    elif name == "allowed_values":
        _check_allowed_values(rule, parameter_type)
    elif name == "allowed_pattern":
        _check_pattern(rule)
    elif rule not in (names := [*custom_constraints.LOCAL, *custom_constraints.NEED_A_CLOUD]):
        raise ValueError(f"there is no custom constraint '{rule}'.{hint(rule, names)}")
    return Constraint(name, plain(rule), None if description is None else str(description))


def _numbers(name: str, rule: Any, keys: tuple[str, str]) -> dict[str, int | float]:
    if isinstance(rule, dict) and (wrong := [key for key in rule if key not in keys]):
        raise ValueError(f"{name} takes {' and '.join(keys)}, not '{wrong[0]}'")
    if not isinstance(rule, dict) or all(value is None for value in rule.values()):
        raise ValueError(f"{name} must be a map with {' or '.join(keys)}")
    try:
        return {key: to_number(value) for key, value in rule.items() if value is not None}
    except ValueError:
        raise ValueError(f"the {' and '.join(keys)} of {name} must be numbers") from None


def _check_allowed_values(rule: Any, parameter_type: str) -> None:
    if not isinstance(rule, list):
        raise ValueError("allowed_values must be a list")
    try:
        for value in rule if parameter_type in ("number", "boolean") else ():
            convert(parameter_type, value)
    except ValueError as error:
        raise ValueError(f"each of allowed_values {error}") from None


def _check_pattern(rule: Any) -> None:
    if not isinstance(rule, str):
        raise ValueError("allowed_pattern must be a string")
    if len(rule) > _LONGEST_PATTERN:
        raise ValueError(f"allowed_pattern is longer than the limit of {_LONGEST_PATTERN} characters")
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(rule)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"allowed_pattern is not a valid regular expression: {error}") from None


def violations(schema: ParameterSchema, value: Any, *, custom: bool = True) -> Iterator[str]:
    """What a converted value fails to be, without quoting it. Raises TooMuch for an endless pattern."""
    if not schema.constraints or isinstance(value, Unknown):
        return
    value = reveal(value)
    for constraint in schema.constraints:
        if (custom or constraint.name != "custom_constraint") and (demand := _unmet(constraint, schema, value)):
            yield f"{demand}: {constraint.description}" if constraint.description else demand


def _unmet(constraint: Constraint, schema: ParameterSchema, value: Any) -> str | None:
    name, rule = constraint.name, constraint.rule
    items = [item for item in (value if isinstance(value, list) else [value]) if is_known(item)]
    if name in ("range", "length"):
        size = value if name == "range" else len(value) if isinstance(value, str | list | dict) else None
        if size is not None and rule.get("min", size) <= size <= rule.get("max", size):
            return None
        bounds = ", ".join(f"{key}: {bound}" for key, bound in rule.items())
        return f"is out of range ({bounds})" if name == "range" else f"has a length that is out of range ({bounds})"
    if name == "modulo":
        fits = value % int(rule["step"]) == rule["offset"]
        return None if fits else f"must be a multiple of {rule['step']} with an offset of {rule['offset']} (modulo)"
    if name == "allowed_pattern":
        return None if isolation.matches(rule, value) else f"must match the pattern {rule}"
    if name == "allowed_values":
        as_written = isinstance(value, list)
        allowed = {
            each if as_written else convert(schema.type, each) for each in rule if not isinstance(each, list | dict)
        }
        choices = "" if schema.hidden else f" {json.dumps(rule, ensure_ascii=False)}"
        return None if allowed.issuperset(items) else f"is not an allowed value{choices}"
    if rule in custom_constraints.LOCAL and not all(custom_constraints.holds(rule, item) for item in items):
        return f"must be {custom_constraints.LOCAL[rule][0]} ({rule})"
    return None
