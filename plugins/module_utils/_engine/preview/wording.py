"""How a plan shows values."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from functools import reduce
from typing import Any

from ..cloud.kinds import ONLY_NETWORK
from ..model.comparing import fingerprint
from ..model.markers import UUID
from ..model.resource import Resource
from ..model.resource_type import ResourceType
from ..model.schema import Prop, Properties
from ..plan.steps import Plan, Step
from ..quoting import UNMISTAKABLE
from ..state.records import Record
from ..values import (
    MASK,
    Secret,
    Unknown,
    conceal,
    has_secret,
    hidden_lookups,
    is_known,
    reveal,
    secret_texts,
    shown,
    taint,
)
from .changes import ItemDefaults, PropertyChange

_ID = re.compile(f"{UUID.pattern}|[0-9a-f]{{32}}")


class Wording:
    """Shows values as the template gave them: names for ids, and no secrets."""

    def __init__(self, records: Collection[Record], steps: Iterable[Step] = ()) -> None:
        holders = [
            *((each.lookups, each.properties) for each in records),
            *((each.lookups, each.resource.declared) for each in steps),
        ]
        self._names = {
            each.id: f"{each.address} ({each.id[:8]})" for each in records if each.id and _ID.fullmatch(each.id)
        } | {
            id: name
            for found, _ in holders
            for key, id in found.items()
            if isinstance(id, str) and (name := key.partition(":")[2]) and not key.startswith(ONLY_NETWORK)
        }
        # Where a hidden name's id turns up bare, as in what the cloud holds, it must not be turned back.
        self._names |= {id: MASK for holder in holders for id in hidden_lookups(*holder)}

    @classmethod
    def of(cls, plan: Plan) -> Wording:
        return cls([each.record for each in plan.observed.values()], plan.steps.values())

    def initial(self, type: ResourceType, declared: Properties) -> list[PropertyChange]:
        return [
            PropertyChange(name, None, self.value(value))
            for name, prop in type.properties.items()
            if not prop.internal and (value := declared.get(name)) is not None and reveal(value) != prop.default
        ]

    def value(self, value: Any) -> Any:
        if isinstance(value, Unknown) and value.source:
            return f"(the id of {value.source}, known after the run)"
        if isinstance(value, dict):
            return {key: self.value(item) for key, item in value.items() if item is not None}
        if isinstance(value, list):
            return [self.value(item) for item in value]
        return self._names.get(value, value) if isinstance(value, str) else shown(value)

    def change(self, resource: Resource, name: str, before: Any, after: Any, **flags: bool) -> PropertyChange:
        recorded = resource.record.properties.get(name)
        before = _hidden_like(_hidden_like(before, recorded), after if before != recorded else None)
        # The cloud may repeat in one property what it was given in another, or by an update that did not end.
        record = resource.record
        others = secret_texts([record.properties, record.attempted, record.data]) if before != recorded else set()
        secrets = secret_texts([recorded, after]) | {text for text in others if len(text) >= UNMISTAKABLE}
        before = taint(before, secrets)
        if prop := resource.type.properties.get(name):
            before = _spelt_like(prop, before, after)
        shown_before, shown_after = self.value(before), self.value(after)
        if shown_before == shown_after and not has_secret([before, after]):
            shown_before, shown_after = shown(before), shown(after)
        return PropertyChange(name, shown_before, shown_after, **flags)


def item_defaults(types: Iterable[ResourceType]) -> ItemDefaults:
    return {
        (type.name, name): {key: field.default for key, field in prop.item.fields.items() if field.default is not None}
        for type in types
        for name, prop in type.properties.items()
        if prop.item and prop.item.fields
    }


def _spelt_like(prop: Prop, before: Any, after: Any) -> Any:
    """The cloud has its own order and spelling, in which every item of a list would seem to have changed."""
    if prop.fields and isinstance(before, dict) and isinstance(after, dict):
        return {
            key: _spelt_like(prop.fields[key], item, after.get(key)) if key in prop.fields else item
            for key, item in before.items()
        }
    if not (isinstance(before, list) and isinstance(after, list)):
        return before
    item_prop = prop.item or Prop("any")
    places = {fingerprint(item_prop, item): place for place, item in enumerate(after) if is_known(item)}
    found = [(places.get(fingerprint(item_prop, item)), item) for item in before]
    if prop.unordered:
        found.sort(key=lambda pair: len(after) if pair[0] is None else pair[0])
    return [_in_order(item_prop, item) if place is None or has_secret(item) else after[place] for place, item in found]


def _in_order(prop: Prop, item: Any) -> Any:
    if not (prop.fields and isinstance(item, dict)):
        return item
    return {key: item[key] for key in (*prop.fields, *item) if key in item}


def _hidden_like(value: Any, model: Any) -> Any:
    """What the cloud holds in the place of a secret is likely to be one."""
    if isinstance(model, dict) and isinstance(value, dict):
        return {key: _hidden_like(item, model.get(key)) for key, item in value.items()}
    if isinstance(model, list) and isinstance(value, list) and has_secret(model):
        # Order tells nothing: an item that the template does not give openly may stand for any hidden one.
        hiding = [each for each in model if has_secret(each)]
        return [item if item in model else reduce(_hidden_like, hiding, item) for item in value]
    return conceal(value) if isinstance(model, Secret) and value is not None else value
