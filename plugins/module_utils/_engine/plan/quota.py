"""What a run adds to the project at its fullest moment."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import Any

from ..model.resource import Resource
from .addresses import lineage
from .steps import Plan, Step

Cost = Callable[[Resource], Counter[Any]]


def _growth(plan: Plan, step: Step, cost: Cost) -> Counter[Any]:
    """Counter's subtraction stops at nothing: what one step frees is not promised to another."""
    if step.resource.record.external:
        return Counter()
    if not step.is_new:
        return cost(step.resource) - cost(plan.observed[step.resource.record.key])
    freed = [each for each in step.displaced if each.record.key in plan.early]
    return cost(step.resource) - sum(map(cost, freed), Counter())


def _peak_of_roll(plan: Plan, batches: list[list[Step]], cost: Cost) -> Counter[Any]:
    """What a batch's end deletes is room for the next."""
    peak: Counter[Any] = Counter()
    level: Counter[Any] = Counter()
    for steps in batches:
        for step in steps:
            level.update(_growth(plan, step, cost))
        peak |= level
        for old in (old for step in steps for old in step.swept if old.record.key not in plan.early):
            level.subtract(cost(old))
    return peak


def peak_growth(plan: Plan, cost: Cost) -> Counter[Any]:
    rolls: list[list[list[Step]]] = []
    batch_of: dict[str, list[Step]] = {}
    for roll in (roll for roll in plan.rolls if roll.sweeps):
        rolls.append([[] for _ in roll.batches])
        for members, steps in zip(roll.batches, rolls[-1], strict=True):
            batch_of |= dict.fromkeys(members, steps)
    total: Counter[Any] = Counter()
    for step in plan.acting():
        batch = next((batch_of[outer] for outer in lineage(step.address) if outer in batch_of), None)
        if batch is None:
            total += _growth(plan, step, cost)
        else:
            batch.append(step)
    return sum((_peak_of_roll(plan, batches, cost) for batches in rolls), total)
