"""The stack module with `state: suspended` or `resumed`: the goal is the last good revision, asleep or awake."""

from __future__ import annotations

from ..plan.goal import Operation
from ..run.errand import errand_goal
from ..run.request import Outcome
from ..run.session import Session
from ..run.switching import Switch
from .goals import unchanged


def suspend(session: Session) -> Outcome:
    return Switch.pursue(session, errand_goal(session, Operation.SUSPEND, "suspend"))


def resume(session: Session) -> Outcome:
    session.require_stack()
    if session.stack.suspension is None:
        return unchanged(session, "The stack is not suspended.")
    return Switch.pursue(session, errand_goal(session, Operation.RESUME, "resume"))
