"""The properties that the template left out when an object was imported, and that only a new object could change."""

from __future__ import annotations

from typing import Any

from ..model.comparing import same
from ..model.resource import Resource
from ..model.schema import Prop


def is_left_out(prop: Prop, value: Any) -> bool:
    return value is None or (value == prop.default and (value is False or value in ("", [], {})))


def only_stated(resource: Resource) -> set[str]:
    """Those whose new value says what the object has had all along, and so is recorded and not applied."""
    known, table = resource.data.get("unstated", {}), resource.type.properties
    return {
        name
        for name in (*known, *resource.data.get("unknowable", ()))
        if is_left_out(table[name], wanted := resource.properties[name])
        or (same(table[name], wanted, known[name]) if name in known else _is_trusted(resource, name))
    }


def _is_trusted(resource: Resource, name: str) -> bool:
    is_first = is_left_out(resource.type.properties[name], resource.applied[name])
    return is_first and (resource.live is None or resource.type.importer.may_have(resource, name))


def taken_on_trust(resource: Resource) -> list[str]:
    """Those that the template gives for the first time, and that the cloud does not show."""
    table = resource.type.properties
    return [
        name
        for name in resource.data.get("unknowable", ())
        if _is_trusted(resource, name) and not is_left_out(table[name], resource.properties[name])
    ]


def forget_changed(resource: Resource) -> None:
    """After an update, which has put the template's values in the place of those that the object came with."""
    data = resource.data
    if "unstated" in data:
        data["unstated"] = {name: value for name, value in data["unstated"].items() if name not in resource.changed}
    if "unknowable" in data:
        data["unknowable"] = [name for name in data["unknowable"] if name not in resource.changed]
