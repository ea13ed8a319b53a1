"""What the rollback of an unfinished run aims at, and which servers it hands back to the caller."""

from __future__ import annotations

from ..plan.goal import Goal, Operation
from ..plan.steps import Plan
from ..state.records import Revision, Stack
from ..template.bundle import Bundle
from .session import Session


def undo_goal(session: Session, spared: frozenset[str]) -> Goal:
    base = session.base
    return Goal(
        Operation.ROLLBACK,
        Bundle.from_data(base.bundle) if base else None,
        inputs="undo",
        task="undo",
        groups=base.groups if base else {},
        revision=base or Revision(0, {}),
        undoing=True,
        spared=spared,
        protect=tuple(session.stack.protect),
        max_unavailable=session.request.max_unavailable,
    )


def disturbed_by(undo: Plan, stack: Stack) -> set[str]:
    """The servers that the undone run changed, or handed out to be drained."""
    handed_out = stack.schedule.handed_out() if stack.schedule else set()
    return {
        step.address
        for step in undo.steps.values()
        if step.type.machine and (step.action or undo.moves.get(step.resource.record.key, step.address) in handed_out)
    }
