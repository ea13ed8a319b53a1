"""The stack_scale module: the goal is the stored template with other members."""

from __future__ import annotations

import math
import time
from dataclasses import replace
from typing import cast

from ..errors import HearthError, did_you_mean
from ..model.facets import ScalesGroup
from ..plan.goal import Operation, Resize
from ..run.engine import pursue
from ..run.request import Outcome
from ..run.session import Session
from ..state.records import GroupState, Record, Revision
from ..template.bundle import Bundle
from ..values import reveal
from .goals import aimed_at, goal_for, stored_revision, unchanged


def _policy(session: Session, revision: Revision, address: str) -> tuple[Record, str]:
    """Its record, and the address of its group."""
    policies = {
        each.address: each
        for each in session.stack.records.values()
        if isinstance(session.types.named(each.type), ScalesGroup) and not each.retired
    }
    if address not in policies:
        raise HearthError(
            f"The stack has no scaling policy '{address}'.{did_you_mean(address, policies)} "
            f"Its policies are: {', '.join(policies) or 'none'}."
        )
    policy = reveal(policies[address].properties)
    found = [name for name, group in revision.groups.items() if group.id == policy["auto_scaling_group_id"]]
    if not found:
        raise HearthError(f"The auto_scaling_group_id of {address} is no group of this stack.")
    return policies[address], found[0]


def _by_policy(session: Session, record: Record, name: str, group: GroupState) -> Resize | str:
    """The size that the policy asks for, or why it asks for none."""
    address, policy = record.address, reveal(record.properties)
    after_scale = (group.scaled_at or 0) + max(policy["cooldown"] or 0, group.cooldown)
    left = max(after_scale, (group.deployed_at or 0) + group.cooldown) - time.time()
    if left > 0:
        return f"{address} was not applied: {name} is in its cooldown for another {math.ceil(left)} s."
    size = cast(ScalesGroup, session.types.named(record.type)).adjusted(policy, len(group.members))
    least, most = group.limits or (0, None)
    return Resize(name, max(least or 0, size if most is None else min(size, most)), at=time.time())


def scale(session: Session) -> Outcome:
    request = session.request
    if request.count is not None and request.count < 0:
        raise HearthError(f"count must not be negative, and is {request.count}.")
    revision = stored_revision(session)
    remove = tuple(map(str, request.remove))
    goal = goal_for(
        session,
        Operation.SCALE,
        Bundle.from_data(revision.bundle),
        request.group,
        request.count,
        sorted(remove),
        request.policy,
    )
    policy, group = _policy(session, revision, request.policy) if request.policy else (None, str(request.group))
    goal = aimed_at(session, goal, group)
    resize: Resize | str = Resize(group, request.count, remove)
    if policy and not goal.finishes:
        resize = _by_policy(session, policy, group, revision.groups[group])
    if isinstance(resize, str):
        session.console.warn(resize)
        return unchanged(session, resize)
    return pursue(session, replace(goal, resize=resize))
