"""Compares an object's target with its record and with the cloud."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from ..resources.base import Effect
from ..resources.comparing import additions, same
from ..resources.schema import KEEP, Properties
from ..resources.subject import Subject
from ..values import is_known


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


def differ(subject: Subject, *, observes: bool, repairs: bool) -> Difference:
    """Fills in `subject.changed`. Without `observes` only the record counts."""
    type, found = subject.type, Difference()
    sees = observes and subject.live is not None and not subject.record.external
    observed = type.read(subject) if sees else {}
    for name in type.properties.keys() - type.ignores(subject):
        _compare(subject, name, observed, found, repairs)
    for name, extra in (type.additions(subject) if sees else {}).items():
        if extra:
            found.added[name] = extra
            if subject.strict and repairs:
                found.before.setdefault(name, [*(subject.before[name] or []), *extra])
    for name, reason in type.stirred(subject).items():
        found.before.setdefault(name, observed.get(name, subject.record.properties.get(name)))
        found.edited.add(name)
        found.reasons += [reason] if reason else []
    subject.changed = set(found.before)
    found.effect = type.effect(subject)
    _spare_from_repair(subject, found)
    return found


def _compare(subject: Subject, name: str, observed: Properties, found: Difference, repairs: bool) -> None:
    prop, wanted = subject.type.properties[name], subject.properties[name]
    history = subject.declared_values(name)
    edited = not all((wanted == value and is_known(value)) or same(prop, wanted, value) for value in history[1:])
    now = subject.record.properties.get(name)
    if name in observed and is_known(wanted):
        now = observed[name]
        if added := additions(prop, now, history):
            found.added[name] = added
        target = subject.target(name) if wanted is None or added else wanted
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


def _spare_from_repair(subject: Subject, found: Difference) -> None:
    """Drift alone never costs a disk, and never blocks a run: where only that would repair it, it is reported."""
    costly = (found.effect.forcing | found.effect.impossible.keys()) - found.edited
    if costly:
        leave_out(subject, found, costly)


def leave_out(subject: Subject, found: Difference, names: set[str]) -> None:
    for name in names:
        found.before.pop(name, None)
    found.edited -= names
    subject.changed = set(found.before)
    found.effect = subject.type.effect(subject)


def as_it_stands(subject: Subject, name: str) -> Any:
    """The value that a property really has, in the record's own form, after an update that may not have ended."""
    record, prop = subject.record, subject.type.properties[name]
    if record.attempted and subject.live is not None:
        observed = subject.type.read(replace(subject, declared=record.properties))
        if name in observed and not same(prop, observed[name], record.properties.get(name)):
            return record.attempted[-1].get(name)
    return record.properties.get(name)
