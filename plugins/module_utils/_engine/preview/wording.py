"""How a plan shows values."""

from __future__ import annotations

from functools import reduce
from typing import Any

from ..cloud.kinds import ONLY_NETWORK
from ..model.markers import UUID
from ..model.resource import Resource
from ..plan.steps import Plan
from ..quoting import UNMISTAKABLE
from ..values import MASK, Secret, Unknown, conceal, has_secret, hidden_lookups, secret_texts, shown, taint
from .changes import PropertyChange


class Wording:
    """Shows values as the template gave them: names for ids, and no secrets."""

    def __init__(self, plan: Plan) -> None:
        holders = [
            *((each.record.lookups, each.record.properties) for each in plan.observed.values()),
            *((each.lookups, each.resource.declared) for each in plan.steps.values()),
        ]
        self._names = {
            each.record.id: f"{each.record.address} ({each.record.id[:8]})"
            for each in plan.observed.values()
            if each.record.id and UUID.fullmatch(each.record.id)
        } | {
            id: name
            for found, _ in holders
            for key, id in found.items()
            if isinstance(id, str) and (name := key.partition(":")[2]) and not key.startswith(ONLY_NETWORK)
        }
        # Where a hidden name's id turns up bare, as in what the cloud holds, it must not be turned back.
        self._names |= {id: MASK for holder in holders for id in hidden_lookups(*holder)}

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
        shown_before, shown_after = self.value(before), self.value(after)
        if shown_before == shown_after and not has_secret([before, after]):
            shown_before, shown_after = shown(before), shown(after)
        return PropertyChange(name, shown_before, shown_after, **flags)


def _hidden_like(value: Any, model: Any) -> Any:
    """What the cloud holds in the place of a secret is likely to be one."""
    if isinstance(model, dict) and isinstance(value, dict):
        return {key: _hidden_like(item, model.get(key)) for key, item in value.items()}
    if isinstance(model, list) and isinstance(value, list) and has_secret(model):
        # Order tells nothing: an item that the template does not give openly may stand for any hidden one.
        hiding = [each for each in model if has_secret(each)]
        return [item if item in model else reduce(_hidden_like, hiding, item) for item in value]
    return conceal(value) if isinstance(model, Secret) and value is not None else value
