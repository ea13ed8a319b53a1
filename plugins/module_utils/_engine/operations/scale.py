"""The stack_scale module: the goal is the stored template with other members."""

from __future__ import annotations

from dataclasses import replace

from ..errors import HearthError, did_you_mean
from ..plan.goal import Operation, Resize
from ..run.engine import pursue
from ..run.request import Outcome
from ..run.session import Session
from ..state.records import Record, Revision
from ..template.bundle import Bundle
from .autoscale import autoscale
from .goals import aimed_at, goal_for, stored_revision, unchanged
from .policies import group_of, policies_of, resize_by, why_resting


def _policy(session: Session, revision: Revision, address: str) -> tuple[Record, str]:
    """Its record, and the address of its group."""
    policies = policies_of(session, session.stack.records.values())
    if address not in policies:
        raise HearthError(
            f"The stack has no scaling policy '{address}'.{did_you_mean(address, policies)} "
            f"Its policies are: {', '.join(policies) or 'none'}."
        )
    return policies[address], group_of(policies[address], revision)


def scale(session: Session) -> Outcome:
    request = session.request
    if request.alarms:
        return autoscale(session)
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
    resize = Resize(group, request.count, remove)
    if policy and not goal.finishes:
        if reason := why_resting(policy, group, revision.groups[group]):
            session.console.warn(sentence := f"{policy.address} was not applied: {reason}.")
            return unchanged(session, sentence)
        resize = resize_by(session, policy, group, revision.groups[group])
    return pursue(session, replace(goal, resizes=(resize,)))
