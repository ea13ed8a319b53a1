"""Fills in the record of an imported object with what it really has, so that each difference counts as an edit."""

from __future__ import annotations

from typing import Any

from ..model.comparing import additions, same
from ..model.resource import Resource
from ..model.schema import Properties
from ..state.records import Incoming, Record
from ..values import is_known
from .diffing import without
from .unstated import is_left_out


def record_as_found(resource: Resource, incoming: Incoming, former: Record | None) -> None:
    """`former` is its record in another stack, which knows what the cloud hides."""
    type, importer = resource.type, resource.type.importer
    observed = type.read(resource)
    real = _remembered(resource, former) | importer.as_found(resource) | observed
    real = {name: value for name, value in real.items() if is_known(value)}
    found: Properties = {}
    unstated, unknowable = {}, []
    for name, prop in type.properties.items():
        wanted = resource.declared.get(name)
        is_fixed = prop.change == "replace" or name in importer.costly
        is_silent = is_left_out(prop, wanted) and name not in importer.empty_means_none
        if prop.change == "nothing" or prop.refused:
            found[name] = wanted if is_known(wanted) else prop.default
        elif name not in real:
            # The template is trusted. A value that the plan cannot know is trusted once the run has learnt it.
            found[name] = wanted if is_known(wanted) else prop.default
            unknowable += [name] if is_fixed and is_left_out(prop, found[name]) else []
            incoming.unchecked += [name] if is_fixed and not is_silent else []
        elif is_silent and (is_fixed or wanted is None):
            found[name] = wanted
            if is_fixed and not is_left_out(prop, real[name]):
                unstated[name] = real[name]
        else:
            found[name] = _ours(resource, name, real[name], name in observed)
    resource.record.properties = incoming.found = found
    resource.data.update({"unstated": unstated, "unknowable": unknowable})
    vars(resource).pop("applied", None)


def _remembered(resource: Resource, former: Record | None) -> Properties:
    if former is None:
        return {}
    table, known = resource.type.properties, former.data.get("unstated", {})
    hidden = [
        name for name in former.data.get("unknowable", ()) if is_left_out(table[name], former.properties.get(name))
    ]
    return {name: value for name, value in (former.properties | known).items() if name not in hidden}


def _ours(resource: Resource, name: str, real: Any, is_observed: bool) -> Any:
    """What the template does not list stays as someone's addition. A value that matches keeps its secrets hidden."""
    prop, wanted = resource.type.properties[name], resource.properties[name]
    if is_observed:
        added = additions(prop, real, [wanted if isinstance(wanted, list | dict) else prop.default or []])
        if isinstance(added, list):
            added = [item for item in added if not resource.type.importer.is_in_the_way(resource, name, item)]
        real = without(real, added)
    return resource.declared[name] if same(prop, wanted, real) else real
