"""What a run adds to the project at its fullest moment."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from ..cloud.quotas import Quota, read_quotas
from ..errors import HearthError
from ..resources.subject import Subject
from ..resources.world import World
from ..values import MASK, is_secret
from . import group_quota
from .addresses import lineage
from .changes import QuotaUse
from .steps import Plan, Step
from .volume_quota import VolumeCosts, volumes_asked

Cost = Callable[[Subject], Counter[Any]]
_MEMBERS_OF = "server_group_members of "


def _growth(plan: Plan, step: Step, cost: Cost) -> Counter[Any]:
    """Counter's subtraction stops at nothing: what one step frees is not promised to another."""
    if step.subject.record.external:
        return Counter()
    if not step.is_new:
        return cost(step.subject) - cost(plan.observed[step.subject.record.key])
    freed = [each for each in step.displaced if each.record.key in plan.early]
    return cost(step.subject) - sum(map(cost, freed), Counter())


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


def _shown(name: str) -> str:
    """A quota's name may end in a volume type's or a server group's, which a hidden parameter may give."""
    start = next((each for each in ("volumes_", "gigabytes_", _MEMBERS_OF) if name.startswith(each)), "")
    return start + MASK if start and is_secret(name.removeprefix(start)) else name


def _oversized(steps: list[Step], volumes: VolumeCosts, quota: Quota | None) -> Iterator[str]:
    for step in steps:
        grows = step.is_new or "size" in step.subject.changed
        if quota and grows and (size := max(volumes.sizes(step.subject), default=0)) > quota.limit:
            yield f"per_volume_gigabytes: {step.address} needs {size}, limit {quota.limit}"


def check_quota(plan: Plan, world: World) -> list[QuotaUse]:
    volumes = VolumeCosts(world)

    def cost(subject: Subject) -> Counter[str]:
        """A volume that gives no size has that of its source."""
        return Counter(subject.type.quota(subject)) | Counter(gigabytes=sum(volumes.sizes(subject)))

    needed, joining = peak_growth(plan, cost), peak_growth(plan, group_quota.membership)
    with_volumes = [
        step
        for step in plan.acting()
        if volumes_asked(step.subject)
        and not step.subject.record.external
        and (step.is_new or step.subject.changed & {"size", "volume_type"})
    ]
    limits = ["server_group_members"] * bool(joining) + ["per_volume_gigabytes"] * bool(with_volumes)
    quotas = read_quotas(world.cloud, [*needed, *limits])
    short = list(_oversized(with_volumes, volumes, quotas.pop("per_volume_gigabytes", None)))
    of_members = quotas.pop("server_group_members", None)
    if quotas.keys() - needed.keys():
        needed += peak_growth(plan, volumes.by_type)
    for group, count in joining.items():
        if of_members:
            name = _MEMBERS_OF + group_quota.name_of(world, group)
            used = group_quota.members_that_count(world, group, of_members.limit - count)
            needed[name], quotas[name] = count, Quota(used, of_members.limit)
    quotas = {name: quota for name, quota in quotas.items() if needed[name]}
    short += [
        f"{_shown(name)}: {needed[name]} more needed, {quota.free} free, limit {quota.limit}"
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
    return [QuotaUse(_shown(name), quota.used + needed[name], quota.limit) for name, quota in quotas.items()]
