"""What a run adds to the project at its fullest moment."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from ..cloud.quotas import read_quotas
from ..errors import HearthError
from ..resources.subject import Subject
from .addresses import lineage
from .changes import QuotaUse
from .steps import Plan, Step

if TYPE_CHECKING:
    from ..cloud.client import Cloud


def _cost(subject: Subject) -> Counter[str]:
    return Counter(subject.type.quota(subject))


def _growth(plan: Plan, step: Step) -> Counter[str]:
    """Counter's subtraction stops at nothing: what one step frees is not promised to another."""
    if step.subject.record.external:
        return Counter()
    if not step.is_new:
        return _cost(step.subject) - _cost(plan.observed[step.subject.record.key])
    freed = [each for each in step.displaced if each.record.key in plan.early]
    return _cost(step.subject) - sum(map(_cost, freed), Counter())


def peak_growth(plan: Plan) -> Counter[str]:
    batch_of = {
        member: (id(roll), index)
        for roll in plan.rolls
        if roll.sweeps
        for index, batch in enumerate(roll.batches)
        for member in batch
    }
    total: Counter[str] = Counter()
    doubled: dict[tuple[int, int], Counter[str]] = {}
    for step in plan.acting():
        growth = _growth(plan, step)
        batch = next((batch_of[outer] for outer in lineage(step.address) if outer in batch_of), None)
        if batch and step.is_new and step.takes_down and step.previous and step.previous.record.key not in plan.early:
            # Old and new stand side by side only while their batch lasts.
            lasting = growth - _cost(step.previous) if step.action == "replace" else growth
            doubled[batch] = doubled.get(batch, Counter()) + (growth - lasting)
            growth = lasting
        total += growth
    for roll in {roll for roll, _ in doubled}:
        largest: Counter[str] = Counter()
        for (owner, _), extra in doubled.items():
            largest |= extra if owner == roll else Counter()
        total += largest
    return total


def check_quota(plan: Plan, cloud: Cloud) -> list[QuotaUse]:
    needed = peak_growth(plan)
    quotas = read_quotas(cloud, needed) if needed else {}
    short = [
        f"{name}: {needed[name]} more needed, {quota.free} free, limit {quota.limit}"
        for name, quota in quotas.items()
        if needed[name] > quota.free
    ]
    if short:
        advice = "Free some, or have the quota raised."
        if (
            any(step.action == "replace" and step.takes_down for step in plan.acting())
            and plan.goal.strategy != "delete_old"
        ):
            advice += " A replaced server is kept until the commit; replace_strategy: delete_old needs no spare quota."
        raise HearthError(f"The quota is too small for this run, and nothing was changed. {'; '.join(short)}. {advice}")
    return [QuotaUse(name, quota.used + needed[name], quota.limit) for name, quota in quotas.items()]
