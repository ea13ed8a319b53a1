"""A value that a template computes once and uses in several places."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ...model.context import Context
from ...model.importer import Importer, Origin
from ...model.resource import Resource
from ...model.schema import Invalid, Prop, Properties
from ...template.coercion import to_boolean, to_number, to_string
from ...values import UNKNOWN, Secret, Unknown, conceal, reveal
from .state_only import Predictable


def _to_list(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise ValueError("it is not a list")
    return value


def _to_map(value: Any) -> Any:
    if not isinstance(value, dict):
        raise ValueError("it is not a map")
    return value


class Value(Predictable, Importer):
    name = "OS::Heat::Value"
    _CONVERSIONS = {
        "string": to_string,
        "number": to_number,
        "comma_delimited_list": _to_list,
        "json": _to_map,
        "boolean": to_boolean,
    }
    properties = {
        "value": Prop("any", "update", required=True),
        "type": Prop(change="update", choices=tuple(_CONVERSIONS)),
    }
    attributes = ("value",)

    def prepare(self, properties: Properties, context: Context) -> Properties:
        value, wanted = properties["value"], reveal(properties["type"])
        if wanted is None or value is None or isinstance(value, Unknown):
            return properties
        if isinstance(wanted, Unknown):
            return properties | {"value": UNKNOWN}
        try:
            converted = self._CONVERSIONS[wanted](value.value if isinstance(value, Secret) else value)
        except ValueError as error:
            raise Invalid(f"value is not of type {wanted}: {error}", "value") from None
        return properties | {"value": conceal(converted) if isinstance(value, Secret) else converted}

    def attribute(self, resource: Resource, name: str) -> Any:
        return resource.declared["value"] if name == "value" else None

    def witnesses(self, resource: Resource, origin: Origin) -> Iterable[tuple[str, Any, Any]]:
        return [(resource.record.address, resource.declared["value"], origin.attribute("value"))]
