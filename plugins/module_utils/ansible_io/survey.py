"""A template's parameters as an AWX survey."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from typing import Any

from ..template.parameters import ParameterSchema
from .variables import variable_for

# AWX limits an answer to the bounds of its question, and its forms fill in small ones where there are none.
_LONGEST_TEXT = 65_535
_LARGEST_NUMBER = 2**31 - 1


def survey(description: str, schemas: Mapping[str, ParameterSchema], values: Mapping[str, Any]) -> dict[str, Any]:
    """`values` holds what a parameter gets when its question is left blank."""
    questions = [_question(name, schema, values.get(name)) for name, schema in schemas.items()]
    return {"name": "Parameters", "description": description, "spec": questions}


def _question(name: str, schema: ParameterSchema, value: Any) -> dict[str, Any]:
    question = {
        "question_name": schema.label or name,
        "question_description": (schema.description or "").strip(),
        "variable": variable_for(name),
        "required": value is None,
    }
    rules = {constraint.kind: constraint.rule for constraint in schema.constraints}
    if schema.hidden:
        return question | {"type": "password", "default": "", "min": 0, "max": _LONGEST_TEXT}
    if schema.type == "boolean":
        default = "" if value is None else json.dumps(value)
        return question | {"type": "multiplechoice", "choices": ["true", "false"], "default": default}
    if "allowed_values" in rules:
        several = schema.type == "comma_delimited_list"
        return question | {
            "type": "multiselect" if several else "multiplechoice",
            "choices": [str(choice) for choice in rules["allowed_values"]],
            "default": _text(value, "\n"),
        }
    if schema.type == "number":
        bounds = _bounds(rules.get("range"), -_LARGEST_NUMBER, _LARGEST_NUMBER)
        kind = "integer" if isinstance(value, int) else "float"
        return question | bounds | {"type": kind, "default": "" if value is None else value}
    bounds = _bounds(rules.get("length") if schema.type == "string" else None, 0, _LONGEST_TEXT)
    text = json.dumps(value) if schema.type == "json" and value is not None else _text(value, ",")
    return (
        question | bounds | {"type": "textarea" if schema.type == "json" or "\n" in text else "text", "default": text}
    )


def _text(value: Any, separator: str) -> str:
    return separator.join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)


def _bounds(rule: Mapping[str, Any] | None, least: int, most: int) -> dict[str, int]:
    """AWX takes only whole bounds. The deploy checks the exact ones."""
    low, high = (rule or {}).get("min"), (rule or {}).get("max")
    return {
        "min": least if low is None else math.floor(float(low)),
        "max": most if high is None else math.ceil(float(high)),
    }
