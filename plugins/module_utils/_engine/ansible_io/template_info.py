"""The template_info module."""

from __future__ import annotations

from dataclasses import asdict, replace
from typing import Any

from ..operations.compare import survey_resources
from ..preview.render_markdown import mermaid
from ..template.expansion import Expansion
from ..template.nodes import Identity
from ..template.parameters import ParameterSchema
from ..values import MASK, has_secret, is_known, shown
from .job import Job
from .results import Result
from .survey import survey

_NO_STACK_YET = Identity("stack", "00000000-0000-0000-0000-000000000000")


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


def _constraint(kind: str, rule: Any, description: str | None, *, hidden: bool) -> dict[str, Any]:
    """As HOT writes it. The values that a hidden parameter may have give it away."""
    return {kind: MASK if hidden and kind == "allowed_values" else rule, "description": description}
