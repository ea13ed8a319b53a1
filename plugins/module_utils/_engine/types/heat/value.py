"""A value that a template computes once and uses in several places."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ...model.comparing import same
from ...model.context import Context
from ...model.facets import HasComparison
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


_CONVERSIONS = {
    "string": to_string,
    "number": to_number,
    "comma_delimited_list": _to_list,
    "json": _to_map,
    "boolean": to_boolean,
}


def _converted(properties: Properties) -> Any:
    """The value as its type has it. Raises ValueError."""
    value, wanted = properties.get("value"), reveal(properties.get("type"))
    if wanted is None or value is None or isinstance(value, Unknown):
        return value
    if isinstance(wanted, Unknown):
        return UNKNOWN
    return conceal(_CONVERSIONS[wanted](value.value)) if isinstance(value, Secret) else _CONVERSIONS[wanted](value)


def _stored_converted(resource: Resource) -> list[Any]:
    """The value that release 1.0.0 converted and stored here, if it did."""
    if "converted" in resource.data:
        return resource.data["converted"]
    record = resource.record
    return [_converted(record.properties)] if record.id and record.properties.get("type") else []


def _stays_converted(resource: Resource) -> bool:
    """Servers were built from such a value, so it holds for as long as the template gives it."""
    stored = _stored_converted(resource) if resource.declared["type"] else []
    return any(same(Prop("any"), value, _converted(resource.declared)) for value in stored)


class Value(Predictable, HasComparison, Importer):
    name = "OS::Heat::Value"
    properties = {
        "value": Prop("any", "update", required=True),
        "type": Prop(change="update", choices=tuple(_CONVERSIONS)),
    }
    attributes = ("value",)

    def prepare(self, properties: Properties, context: Context) -> Properties:
        try:
            _converted(properties)
        except ValueError as error:
            given = properties["value"]
            quoted = f" '{given[:60]}'" if isinstance(given, str) else ""
            raise Invalid(f"value{quoted} is not of type {reveal(properties['type'])}: {error}", "value") from None
        return properties

    def ignores(self, resource: Resource) -> set[str]:
        untouched = "converted" not in resource.data and not resource.record.attempted
        return {"value"} if untouched and _stays_converted(resource) else set()

    def attribute(self, resource: Resource, name: str) -> Any:
        if name != "value":
            return None
        if _stored_converted(resource) and isinstance(resource.declared["type"], Unknown):
            return UNKNOWN
        return _converted(resource.declared) if _stays_converted(resource) else resource.declared["value"]

    def reserve(self, resource: Resource) -> None:
        resource.data["converted"] = []

    def update(self, resource: Resource) -> None:
        resource.data["converted"] = _stored_converted(resource)

    def witnesses(self, resource: Resource, origin: Origin) -> Iterable[tuple[str, Any, Any]]:
        return [(resource.record.address, resource.declared["value"], origin.attribute("value"))]
