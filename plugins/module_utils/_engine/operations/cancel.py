"""The stack_rollback module with `cancel: true`. By now `stopping` has got the lock from the run that was under way."""

from __future__ import annotations

from ..errors import HearthError
from ..run import leftovers
from ..run.pausing import where
from ..run.request import Outcome
from ..run.session import Session
from .rollback import rollback


def _refuse_if_committed(session: Session) -> None:
    """A plain rollback would finish the clean-up, and so delete what the one who cancels may want to keep."""
    stack = session.stack
    if stack.status.startswith("DELETE"):
        raise HearthError("A delete cannot be undone. Finish it with state: absent, or deploy the stack anew.")
    makes_no_revision = stack.status.startswith(("ROLLBACK", "SNAPSHOT", "SUSPEND", "RESUME"))
    if not stack.pending and not makes_no_revision and leftovers.leftovers(session):
        raise HearthError(
            f"The run had committed revision {stack.revision}, so nothing was undone, and some old objects are still "
            f"in the cloud. To go back, give revision: previous. To finish it, run its task again."
        )


def _cancel_at_rest(session: Session) -> Outcome:
    """A paused run holds no lock. Its job learns of this when it tries to go on."""
    stack = session.stack
    pause, schedule = stack.pause, stack.schedule
    if pause and schedule and schedule.committed:
        raise HearthError(
            f"The run is paused {where(pause, len(schedule.batches))}, after its commit and its clean-up, so there is "
            f"nothing left to cancel. Run its task again to end it."
        )
    _refuse_if_committed(session)
    outcome = rollback(session)
    if pause and schedule and outcome.preview:
        outcome.preview.notes.append(f"The run was paused {where(pause, len(schedule.batches))}, and cannot go on.")
    return outcome


def cancel(session: Session) -> Outcome:
    check_mode = session.request.check_mode
    holder = session.ledger.holder() if check_mode else session.ledger.stopped
    if holder is None:
        return _cancel_at_rest(session)
    said = f"The run of {holder} {'would be' if check_mode else 'was'} asked to stop."
    try:
        _refuse_if_committed(session)
        outcome = rollback(session)
    except HearthError as error:
        return Outcome(changed=True, failure=f"{said} {error}", revision=session.stack.revision)
    if not outcome.changed and not check_mode:
        # It may also have ended, commit and all, before it heard the request.
        session.console.warn(
            f"{said} It left nothing to undo: it had changed nothing yet, or it had ended. "
            f"The stack is at revision {session.stack.revision}."
        )
    if outcome.preview:
        outcome.preview.notes.append(said + (" It goes on meanwhile, so there may be more to undo." * check_mode))
    outcome.changed = True
    return outcome
