"""What a goal asks for beyond its template."""

from __future__ import annotations

from ..state.records import Stack
from .diffing import Difference
from .goal import Operation
from .snapshot_steps import add_copy_steps
from .steps import Plan
from .suspending import add_power_steps


def add_errand_steps(plan: Plan, stack: Stack) -> None:
    if not plan.goal.is_errand:
        return
    # An errand takes the template only for the order of the resources.
    plan.notes, plan.rolls = [], []
    for step in plan.steps.values():
        step.action, step.fault, step.difference = None, None, Difference()
    if plan.goal.action in (Operation.SUSPEND, Operation.RESUME):
        add_power_steps(plan, stack.suspension)
    if plan.goal.takes_snapshot is not None:
        add_copy_steps(plan, plan.goal.takes_snapshot)
