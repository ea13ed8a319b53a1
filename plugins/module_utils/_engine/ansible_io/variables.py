"""The roles' variables, which AWX gives as strings, as module options."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ..errors import HearthError
from .specs import Options, Spec

PREFIX = "hearth_"
PARAMETER_PREFIX = "hearth_parameter_"


def variable_for(parameter: str) -> str:
    """A parameter's name may hold characters that a variable's may not: `key-name` becomes `key_x2d_name`."""
    return PARAMETER_PREFIX + re.sub(r"\W|_(?=x[0-9a-f]{2,}(?:\W|_))", _escaped, parameter, flags=re.ASCII)


def _escaped(match: re.Match[str]) -> str:
    return f"_x{ord(match[0]):02x}_"


def parameter_for(variable: str) -> str:
    name = variable.removeprefix(PARAMETER_PREFIX)
    return re.sub(r"_x([0-9a-f]{2,5})_", lambda match: chr(int(match[1], 16)), name)


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def options_from(variables: Mapping[str, Any], spec: Spec) -> Options:
    options = {
        name: typed(PREFIX + name, variables[PREFIX + name], option["type"])
        for name, option in spec.items()
        if not is_blank(variables.get(PREFIX + name))
    }
    # Were it taken as unset, a plan that nobody approved would run.
    if "plan_digest" in spec and "hearth_plan_digest" in variables:
        options.setdefault("plan_digest", "")
    answers = {
        parameter_for(name): value
        for name, value in variables.items()
        if name.startswith(PARAMETER_PREFIX) and not is_blank(value)
    }
    if answers and "parameters" in spec:
        options["parameters"] = options.get("parameters", {}) | answers
    return options


def typed(variable: str, value: Any, type: str) -> Any:
    if type == "dict":
        mapping = _mapping(value) if isinstance(value, str) else value
        if not isinstance(mapping, dict):
            raise HearthError(f"{variable} must be a dict, or text with one in YAML, JSON or key=value form.")
        return mapping
    if not isinstance(value, str):
        return value
    if type == "list":
        if re.match(r"\s*(\[|- )", value) and isinstance(items := _yaml(value), list):
            return items
        return [item.strip() for item in re.split(r"[,\n]", value) if item.strip()]
    return value if variable.endswith("passphrase") else value.strip()


def _mapping(text: str) -> Any:
    from ansible.module_utils.common.validation import check_type_dict

    if not re.match(r"\s*[\w.-]+=", text):
        return _yaml(text)
    try:
        return {key: item for line in text.splitlines() if line.strip() for key, item in check_type_dict(line).items()}
    except (TypeError, ValueError):
        return None


def _yaml(text: str) -> Any:
    """None for a mistake: the parser's message would quote the text, which may be secret."""
    import json

    import yaml

    try:
        return json.loads(text)
    except ValueError:
        try:
            return yaml.safe_load(text)
        except yaml.YAMLError:
            return None
