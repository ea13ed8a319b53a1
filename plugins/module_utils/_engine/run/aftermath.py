"""Reads the cloud once more after the clean-up, which changes what the objects that stay have to tell."""

from __future__ import annotations

from typing import Any

from ..model.context import Context
from ..model.resource import Resource
from ..plan.forecast import Facts
from ..plan.observing import exists, observe
from ..plan.planner import evaluate_outputs
from ..plan.steps import Plan
from .building import Builder


class _Outputs(Facts):
    """Notes whose attributes the outputs read from the cloud."""

    def __init__(self, plan: Plan, done: dict[str, Resource]) -> None:
        super().__init__(plan, done, for_outputs=True)
        self.read: set[str] = set()

    def attribute(self, address: str, name: str) -> Any:
        if self.steps[address].type.service:
            self.read.add(address)
        return super().attribute(address, name)


def _has_its_links(resource: Resource) -> bool:
    links = resource.type.links
    return set(links.declared_links(resource)).issubset(links.held_links(resource))


class Aftermath:
    def __init__(self, builder: Builder, context: Context) -> None:
        self._builder, self._plan, self._context = builder, builder.plan, context
        self._values = _Outputs(builder.plan, builder.done)
        self._watched: dict[str, bool] = {}

    def outputs(self) -> dict[str, Any]:
        # The template remembers what it has computed from one set of values.
        self._values = _Outputs(self._plan, self._builder.done)
        return evaluate_outputs(self._plan.expansion, self._values, self._context.warn)

    def before_clean_up(self) -> None:
        """Where it cuts links, notes which resources are whole now, and so must be whole afterwards."""
        plan, done = self._plan, self._builder.done
        links = (each for each in plan.leaving() if each.type.links.is_link and exists(each))
        if any(each.record.key not in plan.early for each in links):
            now = {address: done.get(address) or step.resource for address, step in plan.steps.items()}
            self._watched = {
                at: _has_its_links(each) for at, each in now.items() if exists(each) and not each.record.external
            }

    def look_again(self) -> tuple[dict[str, Any] | None, list[str]]:
        """The outputs, if any reads the cloud, and the addresses that have lost their object or their link."""
        steps, builder = self._plan.steps, self._builder
        addresses = sorted({*self._values.read, *self._watched})
        if not addresses:
            return None, []
        self._context.cache.forget_all()
        records = (builder.recorder.get(builder.key_of(steps[address])) for address in addresses)
        fresh = {each.record.address: each for each in observe(self._context, filter(None, records))}
        builder.done.update(fresh)
        lost = [
            address
            for address, had_link in self._watched.items()
            if address in fresh and not (exists(fresh[address]) and (not had_link or _has_its_links(fresh[address])))
        ]
        return self.outputs() if self._values.read else None, lost
