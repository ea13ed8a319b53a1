"""What may be done to a suspended stack. Nova neither resizes nor rebuilds a suspended server, and plugs nothing in."""

from __future__ import annotations

from ..errors import HearthError
from ..state.records import Stack
from .goal import Operation
from .observing import exists
from .steps import Plan, is_retained


def check_suspension(plan: Plan, stack: Stack, changes_something: bool) -> str | None:
    """Returns a note for a plan that may go ahead."""
    suspension, goal = stack.suspension, plan.goal
    if suspension is None or goal.is_errand or goal.abandons:
        return None
    if goal.action == Operation.DELETE:
        kept = [each for each in plan.leaving() if each.record.key in suspension.keys and exists(each)]
        if address := next((each.record.address for each in kept if is_retained(each)), None):
            raise HearthError(
                f"Nothing was changed: {address} is to be retained, and would stay suspended with no stack to resume "
                f"it. First give state: resumed."
            )
        return None
    if stack.status == "SUSPEND_COMPLETE" and not changes_something:
        return "The stack is suspended. To resume it, give state: resumed."
    how = "suspended" if suspension.phase == "suspended" else "partly suspended"
    raise HearthError(f"The stack '{stack.name}' is {how}, and nothing was changed. First give state: resumed.")
