"""Gives an object that exists the record that it would have, had the engine made it. For adoption and for import."""

from __future__ import annotations

from typing import Any

from ..model.importer import Origin
from ..model.resource import Resource
from ..model.resource_type import ResourceType
from ..template.nodes import Leaf
from ..values import is_known
from .passes import Pass
from .pins import pins_of
from .resolving import Resolver, resolve
from .steps import Step


def prepare(one_pass: Pass, leaf: Leaf, type: ResourceType, origin: Origin, pins: dict[str, Any]) -> list[str | None]:
    """Ahead of the leaf's steps: pins its names, beside those in `pins`. Returns the ids of a machine's parts."""
    context, values = one_pass.context, one_pass.values
    pins = one_pass.pinned[leaf.address] = pins_of(context, type, origin, leaf.properties(values)) | pins
    if type.machine is None:
        return []
    look_up = Resolver(context, pins, one_pass.hints.promised)
    given = resolve(type, leaf, values, look_up, context)
    return type.importer.ids_of_parts(context, origin, given, look_up) if is_known(given) or not origin.is_heat else []


def take_as_done(step: Step) -> None:
    resource, record = step.resource, step.resource.record
    record.phase, record.committed, record.properties = "ready", True, resource.declared
    record.depends_on, record.deletion_policy = step.depends_on, step.leaf.deletion_policy
    step.action = None


def take_notes(resource: Resource, origin: Origin) -> None:
    if "default_name" in resource.data and "name" in (resource.live or {}):
        name = resource.body["name"] or ""
        if (not origin.is_heat and not name) or (name and not resource.properties["name"]):
            resource.data["default_name"] = name
    resource.type.importer.adopt(resource, origin)
    resource.live = resource.type.look(resource)
