"""What an update sends for a property."""

from __future__ import annotations

from typing import Any

from ..values import reveal
from .comparing import additions, with_additions
from .resource import Resource
from .schema import KEEP, Properties


def values_given(resource: Resource, name: str) -> list[Any]:
    """The values that the stack may have given the property: the applied one, and those of unfinished updates."""
    return [resource.applied[name], *(reveal(attempt.get(name)) for attempt in resource.record.attempted)]


def own_values(resource: Resource, name: str) -> list[Any]:
    """The wanted value, and those that were given. What none of them holds is someone else's."""
    return [resource.properties[name], *values_given(resource, name)]


def value_to_send(resource: Resource, name: str) -> Any:
    """The wanted value with what others added, or the reset value, or KEEP to send nothing."""
    prop, value = resource.type.properties[name], resource.properties[name]
    if value is None:
        earlier = reveal(resource.saved.get("observed", {})) if resource.undoing else {}
        return earlier.get(name, prop.reset)
    if prop.additive and not resource.strict and resource.live is not None:
        observed = resource.type.read(resource).get(name)
        return with_additions(value, additions(prop, observed, own_values(resource, name)))
    return value


def values_to_send(resource: Resource) -> Properties:
    return {name: value for name in sorted(resource.changed) if (value := value_to_send(resource, name)) is not KEEP}
