"""The stack_scale module with `alarms: true`: one run resizes each group for which an alarm calls a policy."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import cast

from ..errors import HearthError
from ..model.facets import CallsPolicies, ScalesGroup
from ..model.resource import resource_of
from ..plan.addresses import is_within
from ..plan.goal import NOWHERE, Goal, Operation, Resize
from ..plan.observing import observe
from ..run import leftovers
from ..run.engine import pursue
from ..run.request import Outcome
from ..run.session import Session
from ..state.records import Record, Revision
from ..template.bundle import Bundle
from .goals import aimed_at, goal_for, stored_revision, unchanged
from .policies import group_of, policies_of, resize_by, size_asked, why_resting


@dataclass(frozen=True)
class _Call:
    alarm: str
    policy: Record


def _calls(session: Session, revision: Revision) -> dict[str, list[_Call]]:
    """By group, the policies that Aodh would call now."""
    context, policies = session.context(), {}
    for record in policies_of(session, revision.records).values():
        policy = resource_of(context, record)
        policies[cast(ScalesGroup, policy.type).alarm_url(policy)] = record
    alarms = [each for each in revision.records if isinstance(session.types.named(each.type), CallsPolicies)]
    if not (alarms and policies):
        session.console.warn(f"The stack '{session.stack.name}' has no alarm that names a scaling policy.")
        return {}
    calls = defaultdict(list)
    for alarm in observe(context, alarms):
        address, type = alarm.record.address, cast(CallsPolicies, alarm.type)
        if alarm.live is None:
            session.console.warn(f"The alarm {address} is gone. A deploy makes it again.")
            continue
        called = [policies[url] for url in type.calls_now(alarm) if url in policies]
        once_at = type.called_once_at(alarm) if called else None
        for record in called:
            group = group_of(record, revision)
            if once_at is None or once_at > (revision.groups[group].scaled_at or 0):
                calls[group].append(_Call(address, record))
    return calls


def _decide(session: Session, revision: Revision, name: str, calls: list[_Call]) -> tuple[Resize | None, str]:
    """Where alarms disagree the larger size wins, even while its policy rests or the group is at its limit."""
    group = revision.groups[name]
    size = len(group.members)
    calls = sorted(calls, key=lambda call: -size_asked(session, call.policy, group))
    calls = [call for call in calls if size_asked(session, call.policy, group) >= size] or calls
    call = next((each for each in calls if not why_resting(each.policy, name, group)), calls[0])
    cause, resize = f"The alarm {call.alarm} calls {call.policy.address}", resize_by(session, call.policy, name, group)
    if reason := why_resting(call.policy, name, group):
        return None, f"{cause}, but {reason}."
    if resize.count == size:
        return None, f"{cause}, but {name} stays at {size}: its limits and the policy allow no other size."
    return resize, f"{cause}: {name} goes from {size} to {resize.count}."


def _due(session: Session, revision: Revision) -> tuple[list[Resize], list[str]]:
    """With a sentence for each group."""
    resizes: list[Resize] = []
    shrinking: list[str] = []
    notes = []
    for name, calls in sorted(_calls(session, revision).items()):
        resize, note = _decide(session, revision, name, calls)
        if outer := next((each for each in shrinking if is_within(name, each)), None):
            resize, note = None, f"{name} is left for the next run, since it may leave with a member of {outer}."
        if resize:
            resizes.append(resize)
            shrinking += [name] if (resize.count or 0) < len(revision.groups[name].members) else []
        notes.append(note)
    return resizes, notes


def _idle(session: Session, *notes: str) -> Outcome:
    """A role would attend to any pause in the result, and commit what waits: here that is another task's run."""
    return replace(unchanged(session, *notes), paused=None, awaits_finalize=False, owed_deployments=0)


def _go_on(session: Session, goal: Goal, base: Revision) -> Outcome:
    """Whatever the alarms say by now: servers may have been drained already."""
    before = {name: group.scaled_at for name, group in base.groups.items()}
    groups = [name for name, group in (goal.groups or {}).items() if group.scaled_at != before.get(name)]
    return pursue(session, replace(aimed_at(session, goal, _aim(groups)), resizes=tuple(map(Resize, groups))))


def _aim(groups: list[str]) -> str:
    return groups[0] if len(groups) == 1 else NOWHERE


def autoscale(session: Session) -> Outcome:
    stack, request, stored = session.stack, session.request, stored_revision(session)
    if (base := session.base) is None:
        return _idle(session, "The stack's create has not ended.")
    if session.overtaken and not request.resume:
        return _idle(session, "Another run changed the stack while this one waited for it, so this one scales nothing.")
    try:
        goal = goal_for(session, Operation.SCALE, Bundle.from_data(stored.bundle), "alarms")
    except HearthError as busy:
        session.console.warn(f"No alarm was read. {busy}")
        return _idle(session)
    if goal.resumes or goal.finishes:
        return _go_on(session, goal, base)
    if request.resume and stack.status.startswith("ROLLBACK"):
        raise HearthError("The scale that was paused has been rolled back meanwhile, and nothing was changed.")
    # With `resume`, another job has taken the paused run to its end.
    resizes, notes = ([], []) if request.resume else _due(session, base)
    if not resizes:
        is_unswept = not stack.pending and leftovers.has_committed(session, goal.action, goal.task, NOWHERE)
        return _go_on(session, goal, base) if is_unswept else _idle(session, *notes)
    if stack.pending:
        raise HearthError(
            f"{' '.join(notes)} But the last run of the stack '{stack.name}' did not finish, and nothing was changed. "
            f"First finish that run by running it again, or undo it with stack_rollback."
        )
    request.message = request.message or " ".join(notes)
    goal = aimed_at(session, goal, _aim([each.group for each in resizes]))
    outcome = pursue(session, replace(goal, resizes=tuple(resizes), finishes=False))
    if outcome.preview:
        outcome.preview.notes += notes
    return outcome
