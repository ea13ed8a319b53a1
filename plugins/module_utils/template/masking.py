"""A bundle's files without the values of hidden parameters."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from ..values import MASK
from .loader import dump_yaml, load, template_in

_HOLDS_VALUES = ("properties", "Properties", "resource_properties", "parameters", "Parameters", "parameter_defaults")
_FETCHES = ("get_param", "get_attr", "get_resource", "get_file", "Ref", "Fn::GetAtt")


def masked_parameters(values: Mapping[str, Any], hidden: Collection[str]) -> dict[str, Any]:
    return {name: MASK if name in hidden else value for name, value in values.items()}


def masked_files(
    files: Mapping[str, str | bytes], environments: Collection[str], secret: set[str]
) -> tuple[dict[str, str], set[str]]:
    """The files as text, and the names that are hidden in any of them."""
    documents = {name: data for name, content in files.items() if (data := template_in(content, name))}
    hidden = secret | {
        name for data in documents.values() for name, schema in _schemas(data).items() if _is_hidden(schema)
    }
    shown = {
        name: content if isinstance(content, str) else f"({len(content)} bytes that are not UTF-8 text)"
        for name, content in files.items()
    }
    for name in environments:
        documents[name] = load(files[name], name).data
    for name, data in documents.items():
        masked = _masked(data, hidden) if name in environments else _masked_template(data, hidden)
        if masked != data or isinstance(files[name], bytes):
            shown[name] = dump_yaml(masked, sort_keys=False)
    return shown, hidden


def _schemas(template: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    section = template.get("parameters") or template.get("Parameters")
    schemas = section.items() if isinstance(section, dict) else ()
    return {name: schema for name, schema in schemas if isinstance(schema, dict)}


def _is_hidden(schema: Mapping[str, Any]) -> bool:
    return bool(schema.get("hidden")) or str(schema.get("NoEcho")).lower() == "true"


def _masked_template(template: Mapping[str, Any], hidden: set[str]) -> dict[str, Any]:
    schemas = {
        name: masked_parameters(schema, ("default", "Default")) if name in hidden else schema
        for name, schema in _schemas(template).items()
    }
    return {
        key: schemas if schemas and key.lower() == "parameters" else _masked(section, hidden)
        for key, section in template.items()
    }


def _masked(data: Any, hidden: set[str], holds_values: bool = False) -> Any:
    if isinstance(data, list):
        return [_masked(item, hidden) for item in data]
    if not isinstance(data, dict):
        return data
    return {
        key: MASK
        if holds_values and key in hidden and not _only_fetches(value)
        else _masked(value, hidden, key in _HOLDS_VALUES)
        for key, value in data.items()
    }


def _only_fetches(value: Any) -> bool:
    return isinstance(value, dict) and len(value) == 1 and next(iter(value)) in _FETCHES
