"""Which of Heat's hooks a plan meets."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ..template.bundle import Bundle
from ..template.library import Library
from ..template.resource_registry import Registry
from .addresses import lineage, natural_order
from .observing import exists
from .steps import Plan


@dataclass(frozen=True)
class Hook:
    address: str
    name: str
    early: bool = False
    """It is before the delete of an object that cannot wait for the commit."""


def hooks_of_steps(plan: Plan) -> Iterator[Hook]:
    """As in Heat, a replacement meets the hooks of an update."""
    acting = dict.fromkeys(outer for step in plan.acting() for outer in lineage(step.owner or step.address))
    shrinking = (outer for address in _leaving(plan) for outer in lineage(address) if outer in plan.containers)
    older = {
        outer for each in plan.observed.values() if each.record.committed for outer in lineage(each.record.address)
    }
    for address in acting | dict.fromkeys(shrinking):
        step = plan.steps.get(address)
        action = "create" if address not in older or (step and step.action == "create") else "update"
        asked = plan.expansion.hooks(address) if plan.expansion else ()
        yield from (Hook(address, name) for name in (f"pre-{action}", f"post-{action}") if name in asked)


def hooks_of_deletes(plan: Plan, name: str) -> Iterator[Hook]:
    """Those of the last good revision count too: a resource and its hook usually leave the files together."""
    earlier = Registry(Library(Bundle.from_data(plan.base.bundle)).environment.rules) if plan.base else Registry()
    gone: dict[str, bool] = {}
    for address, early in _leaving(plan).items():
        for outer in lineage(address):
            if outer not in plan.steps and outer not in plan.containers:
                gone[outer] = early or gone.get(outer, False)
    for address in sorted(gone, key=natural_order, reverse=name.startswith("post-")):
        if name in earlier.hooks(address) or (plan.expansion and name in plan.expansion.hooks(address)):
            yield Hook(address, name, gone[address])


def _leaving(plan: Plan) -> dict[str, bool]:
    """By address, whether the object must give way before the commit."""
    return {
        each.record.address: each.record.key in plan.early or each.record.key in plan.yielding
        for each in plan.leaving()
        if exists(each) and not (each.record.retired or each.record.owner)
    }
