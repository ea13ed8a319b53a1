"""Refuses a plan that does not fit in the quotas of Nova, Neutron and Cinder."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ...cloud.quotas import Quota, read_quotas
from ...errors import HearthError
from ...model.context import Context
from ...model.facets import OWN_QUOTA
from ...model.resource import Resource
from ...plan.quota import peak_growth
from ...plan.steps import Plan, QuotaUse, Step
from ...values import MASK, is_secret
from ..cinder.volume_quota import VolumeCosts, volumes_asked
from ..nova import group_quota

_MEMBERS_OF = "server_group_members of "


def _shown(name: str) -> str:
    """A quota's name may end in a volume type's or a server group's, which a hidden parameter may give."""
    start = next((each for each in ("volumes_", "gigabytes_", _MEMBERS_OF) if name.startswith(each)), "")
    return start + MASK if start and is_secret(name.removeprefix(start)) else name


def _oversized(steps: list[Step], volumes: VolumeCosts, quota: Quota | None) -> Iterator[str]:
    for step in steps:
        grows = step.is_new or "size" in step.resource.changed
        if quota and grows and (size := max(volumes.sizes(step.resource), default=0)) > quota.limit:
            yield f"per_volume_gigabytes: {step.address} needs {size}, limit {quota.limit}"


def check_quota(plan: Plan, context: Context) -> None:
    volumes = VolumeCosts(context)

    def cost(resource: Resource) -> Counter[str]:
        """A volume that gives no size has that of its source."""
        return Counter(resource.type.quota(resource)) | Counter(gigabytes=sum(volumes.sizes(resource)))

    needed, joining = peak_growth(plan, cost), peak_growth(plan, group_quota.group_seats)
    with_volumes = [
        step
        for step in plan.acting()
        if volumes_asked(step.resource)
        and not step.resource.record.external
        and (step.is_new or step.resource.changed & {"size", "volume_type"})
    ]
    limits = ["server_group_members"] * bool(joining) + ["per_volume_gigabytes"] * bool(with_volumes)
    setting = (step for step in plan.acting() if OWN_QUOTA in step.type.order.provides(step.resource))
    planned = {step.type.service: step.resource.properties for step in setting}
    quotas = read_quotas(context.cloud, [*needed, *limits], planned)
    short = list(_oversized(with_volumes, volumes, quotas.pop("per_volume_gigabytes", None)))
    of_members = quotas.pop("server_group_members", None)
    if quotas.keys() - needed.keys():
        needed += peak_growth(plan, volumes.by_type)
    for group, count in joining.items():
        if of_members:
            name = _MEMBERS_OF + group_quota.group_name(context, group)
            used = group_quota.members_that_count(context, group, of_members.limit - count)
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
    plan.quotas = [QuotaUse(_shown(name), quota.used + needed[name], quota.limit) for name, quota in quotas.items()]
