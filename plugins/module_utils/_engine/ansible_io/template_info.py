"""The template_info module: a template's description, with its parameters as an AWX survey too."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from ..operations.compare import survey_resources
from ..preview.render_markdown import mermaid
from ..template.expansion import Expansion
from ..template.nodes import Identity
from ..template.parameters import ParameterSchema, convert
from ..values import MASK, has_secret, is_known, shown
from .job import Job, Result
from .variables import variable_for

_NO_STACK_YET = Identity("stack", "00000000-0000-0000-0000-000000000000")
# AWX limits an answer to the bounds of its question, and its forms fill in small ones where there are none.
_LONGEST_TEXT = 65_535
_LARGEST_NUMBER = 2**31 - 1


def template_info(job: Job) -> Result:
    expansion = Expansion(job.bundle(), _NO_STACK_YET, unknown_parameters=True)
    resources, unsupported = survey_resources(expansion)
    for warning in expansion.warnings:
        job.console.warn(warning)
    values = {name: value for name, value in expansion.parameter_values.items() if is_known(value)}
    schemas = {
        name: replace(schema, hidden=schema.hidden or has_secret(values.get(name)))
        for name, schema in expansion.parameter_schemas.items()
    }
    grouped = [name for group in expansion.parameter_groups for name in group.get("parameters") or ()]
    return {
        "changed": False,
        "description": expansion.description,
        "parameters": {name: _parameter(schema) for name, schema in schemas.items()},
        "parameter_groups": expansion.parameter_groups,
        "outputs": {output.name: {"description": output.description} for output in expansion.outputs},
        "resources": resources,
        "unsupported": unsupported,
        "survey": survey(expansion.description, {name: schemas[name] for name in (*grouped, *schemas)}, values),
        "graph": mermaid(
            {resource["address"]: f"{resource['address']} ({resource['type']})" for resource in resources},
            [(needed, resource["address"]) for resource in resources for needed in resource["depends_on"]],
        ),
    }


def _parameter(schema: ParameterSchema) -> dict[str, Any]:
    return {
        "type": schema.type,
        "label": schema.label,
        "description": schema.description,
        "default": MASK if schema.hidden and schema.default is not None else shown(schema.default),
        "required": schema.default is None,
        "hidden": schema.hidden,
        "immutable": schema.immutable,
        "constraints": [_constraint(**asdict(each), hidden=schema.hidden) for each in schema.constraints],
    }


def _constraint(name: str, rule: Any, description: str | None, *, hidden: bool) -> dict[str, Any]:
    """As HOT writes it. The values that a hidden parameter may have give it away."""
    return {name: MASK if hidden and name == "allowed_values" else rule, "description": description}


def survey(
    description: str, schemas: Mapping[str, ParameterSchema], values: Mapping[str, Any]
) -> dict[str, Any] | None:
    """`values` holds what a parameter gets when its question is left blank. AWX takes no survey without questions."""
    questions = [_question(name, schema, values.get(name)) for name, schema in schemas.items()]
    for question in questions:
        # A blank answer means the same, and AWX keeps this word for its own use.
        if str(question["default"]).startswith("$encrypted$"):
            question["default"] = ""
    return {"name": "Parameters", "description": description or "", "spec": questions} if questions else None


def _question(name: str, schema: ParameterSchema, value: Any) -> dict[str, Any]:
    question = {
        "question_name": schema.label or name,
        "question_description": (schema.description or "").strip(),
        "variable": variable_for(name),
        "required": value is None,
    }
    rules = {constraint.name: constraint.rule for constraint in schema.constraints}
    if schema.hidden:
        return question | {"type": "password", "default": "", "min": 0, "max": _LONGEST_TEXT}
    if schema.type == "boolean":
        default = "" if value is None else json.dumps(value)
        return question | {"type": "multiplechoice", "choices": ["true", "false"], "default": default}
    if choices := _choices(schema):
        several = schema.type == "comma_delimited_list"
        chosen = (value or []) if several else [value]
        return question | {
            "type": "multiselect" if several else "multiplechoice",
            "choices": list(choices.values()),
            "default": "\n".join(choices[each] for each in chosen if each in choices),
        }
    if schema.type == "number":
        bounds = _bounds(rules.get("range"), -_LARGEST_NUMBER, _LARGEST_NUMBER, value or 0)
        type = "integer" if isinstance(value, int) else "float"
        return question | bounds | {"type": type, "default": "" if value is None else value}
    text = json.dumps(value) if schema.type == "json" and value is not None else _text(value)
    bounds = _bounds(rules.get("length") if schema.type == "string" else None, 0, _LONGEST_TEXT, len(text))
    return (
        question | bounds | {"type": "textarea" if schema.type == "json" or "\n" in text else "text", "default": text}
    )


def _choices(schema: ParameterSchema) -> dict[Any, str]:
    """From each allowed value to its spelling. Empty if AWX, which keeps choices as lines, could not hold them."""
    type = "string" if schema.type == "comma_delimited_list" else schema.type
    allowed = [
        {convert(type, each): str(each) for each in constraint.rule if not isinstance(each, list | dict)}
        for constraint in schema.constraints
        if constraint.name == "allowed_values"
    ]
    choices = {value: text for each in allowed for value, text in each.items() if all(value in it for it in allowed)}
    return choices if all(text.splitlines() in ([], [text]) for text in choices.values()) else {}


def _text(value: Any) -> str:
    if isinstance(value, list):
        # As an answer, an item with a comma would come back as two.
        return "" if any("," in str(item) for item in value) else ",".join(map(str, value))
    return "" if value is None else str(value)


def _bounds(rule: Mapping[str, Any] | None, least: int, most: int, default: float) -> dict[str, int]:
    """AWX takes only whole bounds. The deploy checks the exact ones."""
    low, high = (rule or {}).get("min"), (rule or {}).get("max")
    known = [each for each in (low, high, default) if each is not None]
    return {
        "min": math.floor(min(least, *known) if low is None else low),
        "max": math.ceil(max(most, *known) if high is None else high),
    }
