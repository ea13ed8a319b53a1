"""The stack_rollback module with `cancel: true`. By now `stopping` has got the lock from the run that was under way."""

from __future__ import annotations

from ..errors import HearthError
from ..run import leftovers
from ..run.request import Outcome
from ..run.session import Session
from .rollback import rollback


def _refuse_if_committed(session: Session) -> None:
    """A plain rollback would finish the clean-up, and so delete what the one who cancels may want to keep."""
    stack = session.stack
    if stack.status.startswith("DELETE"):
        raise HearthError("A delete cannot be undone. Finish it with state: absent, or deploy the stack anew.")
    if not stack.pending and not stack.status.startswith("ROLLBACK") and leftovers.leftovers(session):
        raise HearthError(
            f"It had committed revision {stack.revision}, so nothing was undone, and some old objects are still in "
            f"the cloud. To go back, give revision: previous. To finish it, run its task again."
        )


def cancel(session: Session) -> Outcome:
    check_mode = session.request.check_mode
    holder = session.ledger.holder() if check_mode else session.ledger.stopped
    if holder is None:
        return rollback(session)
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
