"""The stack module with `state: finalized`: commits the run that waits."""

from __future__ import annotations

from ..errors import HearthError
from ..plan.goal import NOWHERE, Goal, Operation
from ..run import leftovers
from ..run.engine import pursue
from ..run.pausing import refuse_if_paused
from ..run.request import Outcome
from ..run.session import Session
from ..template.bundle import Bundle
from .goals import stored_revision, unchanged


def finalize(session: Session) -> Outcome:
    session.require_stack()
    refuse_if_paused(session.stack)
    pending = session.stack.pending
    # What a scale or a replacement has left alone is not theirs to finish.
    unswept = not session.stack.status.endswith("COMPLETE") and leftovers.leftovers(session)
    if pending is None and not unswept:
        return unchanged(session)
    if pending is not None and not pending.unfinalized:
        raise HearthError("The last run did not finish, so it cannot be finalized. Run it again, or stack_rollback.")
    target = pending.target if pending else stored_revision(session)
    inputs, aim = (pending.inputs, pending.aim) if pending else ("", NOWHERE)
    goal = Goal(
        Operation(target.action),
        Bundle.from_data(target.bundle),
        inputs,
        task=inputs,
        groups=target.groups,
        aim=aim,
        spared=leftovers.outside(session, aim, inputs) if pending and aim else frozenset(),
        resumes=True,
        moved=target.moved,
        only_new=True,
        protect=tuple(session.stack.protect),
    )
    return pursue(session, goal)
