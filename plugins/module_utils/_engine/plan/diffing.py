"""Compares an object's target with its record and with the cloud."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from ..model.comparing import additions, same
from ..model.resource import Resource
from ..model.resource_type import Effect
from ..model.schema import KEEP, Properties
from ..model.updates import own_values, value_to_send
from ..values import is_known
from .unstated import only_stated


@dataclass
class Difference:
    effect: Effect = field(default_factory=Effect)
    before: Properties = field(default_factory=dict)
    """What each property that changes is now."""
    edited: set[str] = field(default_factory=set)
    """Those that change because the template or a neighbour does; the others are drift that is repaired."""
    drifted: Properties = field(default_factory=dict)
    """What the cloud has where the template did not change, repaired or not."""
    added: Properties = field(default_factory=dict)
    reasons: list[str] = field(default_factory=list)


def differ(resource: Resource, *, observes: bool, repairs: bool) -> Difference:
    """Fills in `resource.changed`. Without `observes` only the record counts."""
    type, found = resource.type, Difference()
    sees = observes and resource.live is not None and not resource.record.external
    observed = type.read(resource) if sees else {}
    wanted, applied, is_settled = resource.properties, resource.applied, not resource.record.attempted
    for name in type.properties.keys() - type.comparison.ignores(resource) - only_stated(resource):
        # Most properties of most objects are as they were, and cannot be read back.
        if name in observed or not (is_settled and wanted[name] == applied[name] and is_known(wanted[name])):
            _compare(resource, name, observed, found, repairs)
    for name, extra in (type.machine.additions(resource) if sees and type.machine else {}).items():
        if extra:
            found.added[name] = extra
            if resource.strict and repairs:
                found.before.setdefault(name, [*(resource.applied[name] or []), *extra])
    for name, reason in type.comparison.to_reapply(resource).items():
        found.before.setdefault(name, observed.get(name, resource.record.properties.get(name)))
        found.edited.add(name)
        found.reasons += [reason] if reason else []
    resource.changed = set(found.before)
    found.effect = type.effect(resource)
    _spare_from_repair(resource, found)
    return found


def _compare(resource: Resource, name: str, observed: Properties, found: Difference, repairs: bool) -> None:
    prop, wanted = resource.type.properties[name], resource.properties[name]
    history = own_values(resource, name)
    edited = not all((wanted == value and is_known(value)) or same(prop, wanted, value) for value in history[1:])
    now = resource.record.properties.get(name)
    if name in observed and is_known(wanted):
        now = observed[name]
        if added := additions(prop, now, history):
            found.added[name] = added
        target = value_to_send(resource, name) if wanted is None or added else wanted
        if (wanted is None and not edited) or target is KEEP or same(prop, target, now) or same(prop, wanted, now):
            return
        if not edited and not (added and same(prop, without(now, added), wanted)):
            found.drifted[name] = now
        if not edited and not repairs:
            return
    elif not edited:
        return
    found.before[name] = now
    if edited:
        found.edited.add(name)


def without(value: Any, added: Any) -> Any:
    if not added:
        return value
    if isinstance(value, dict):
        return {key: item for key, item in value.items() if key not in added}
    return [item for item in value if item not in added]


def _spare_from_repair(resource: Resource, found: Difference) -> None:
    """Drift alone never costs a disk, and never blocks a run: where only that would repair it, it is reported."""
    costly = (found.effect.forcing | found.effect.impossible.keys()) - found.edited
    if costly:
        leave_out(resource, found, costly)


def leave_out(resource: Resource, found: Difference, names: set[str]) -> None:
    for name in names:
        found.before.pop(name, None)
    found.edited -= names
    resource.changed = set(found.before)
    found.effect = resource.type.effect(resource)


def as_it_stands(resource: Resource, name: str) -> Any:
    """The value that a property really has, in the record's own form, after an update that may not have ended."""
    record, prop = resource.record, resource.type.properties[name]
    if record.attempted and resource.live is not None:
        observed = resource.type.read(replace(resource, declared=record.properties))
        if name in observed and not same(prop, observed[name], record.properties.get(name)):
            return record.attempted[-1].get(name)
    return record.properties.get(name)
