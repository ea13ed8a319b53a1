"""The stack_rollback module: the goal is a stored revision."""

from __future__ import annotations

from dataclasses import replace

from ..errors import HearthError
from ..model.markers import short_hash
from ..plan.goal import Operation
from ..run import leftovers
from ..run.engine import pursue
from ..run.request import Outcome
from ..run.session import Session
from ..run.snapshotting import SnapshotErrand, goal_to_drop_copies
from ..run.switching import Switch, goal_to_switch_back
from ..run.undoing import undo_goal
from ..template.bundle import Bundle
from .goals import goal_for, stored_revision, unchanged
from .ownership import refuse_if_taken


def rollback(session: Session) -> Outcome:
    request = session.request
    stack = session.stack
    if not session.exists and request.revision is None:
        # A run that died before its first write has left nothing to undo.
        refuse_if_taken(session)
        session.console.warn(f"There is no stack '{stack.name}', so there is nothing to roll back.")
        return unchanged(session)
    session.require_stack()
    if stack.status.startswith("DELETE"):
        stored_revision(session)
    if request.revision is None and (back := goal_to_switch_back(session)):
        return Switch.pursue(session, back)
    if request.revision is None and (back := goal_to_drop_copies(session)):
        return SnapshotErrand.pursue(session, back)
    task = short_hash("rollback", request.revision)
    undo = undo_goal(session, leftovers.protected(session))
    last_was_one = session.base is not None and session.base.action == "rollback" and not stack.pending
    if request.revision == "previous" and last_was_one and leftovers.has_committed(session, Operation.ROLLBACK, task):
        return pursue(session, replace(undo, task=task, finishes=True))
    numbers = [entry["revision"] for entry in stack.history]
    if request.revision == "previous" and len(numbers) < 2:
        raise HearthError(f"The stack '{stack.name}' has no revision before the current one.")
    number = numbers[-2] if request.revision == "previous" else request.revision
    if number in (None, stack.revision):
        left = any(record.retired for record in stack.records.values())
        unfinished = stack.pending or left or stack.status.endswith("IN_PROGRESS")
        return pursue(session, undo) if unfinished and not stack.suspension else unchanged(session)
    if number not in numbers:
        raise HearthError(f"The stack has no revision {number}. It has: {', '.join(map(str, numbers)) or 'none'}.")
    revision = session.ledger.revision(int(str(number)))
    goal = goal_for(session, Operation.ROLLBACK, Bundle.from_data(revision.bundle), number)
    return pursue(session, replace(goal, task=task, groups=revision.groups, revision=revision))
