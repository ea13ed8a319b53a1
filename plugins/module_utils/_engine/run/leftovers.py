"""What earlier runs left unfinished, and what that means for the next one."""

from __future__ import annotations

from ..errors import HearthError
from ..plan.addresses import is_within
from ..plan.goal import Operation
from ..plan.permits import entry_of
from ..plan.protection import covering
from ..state.records import Record
from .messages import some
from .session import Session


def leftovers(session: Session) -> list[Record]:
    """The records that a commit retired, and that its clean-up did not delete."""
    serving = {record.key for record in session.base.records} if session.base else set()
    return [
        record
        for record in session.stack.records.values()
        if record.key not in serving
        and ((record.committed and not record.incoming) or "retired_by" in record.data or not session.stack.pending)
    ]


def has_committed(session: Session, action: Operation, task: str, aim: str | None = None) -> bool:
    """Whether this very task has made its revision, and has only its clean-up left."""

    def retired_by(record: Record) -> str:
        # Release 1.0.0 noted no task.
        alike = session.base is not None and session.base.action == action and action != Operation.DEPLOY
        return str(
            record.data.get("retired_by", task if alike and is_within(record.address, aim or record.address) else "")
        )

    return any(retired_by(record) == task for record in leftovers(session))


def outside(session: Session, aim: str, task: str) -> frozenset[str]:
    """The keys of the leftovers that are none of an aimed task's business."""

    def is_near(record: Record) -> bool:
        # A link to something inside the aim, such as an attachment, could keep that from being deleted.
        linked = session.types.named(record.type).moves and any(is_within(each, aim) for each in record.depends_on)
        return bool(is_within(record.address, aim) or linked or record.data.get("retired_by") == task)

    return frozenset(record.key for record in leftovers(session) if not is_near(record))


def protected(session: Session) -> frozenset[str]:
    """The keys of the leftovers that `protect` covers, and that nothing has replaced."""
    filled = {record.address for record in session.base.records} if session.base else set()
    return frozenset(
        record.key
        for record in leftovers(session)
        if record.committed and record.address not in filled and covering(record.address, session.stack.protect)
    )


def refuse_if_unfinished_elsewhere(session: Session, aim: str) -> None:
    """A scale or a replacement starts from the last good revision, so it would undo the rest of a failed run."""
    stack, base = session.stack, session.base
    if stack.pending is None or base is None or (stack.pending.aim and is_within(stack.pending.aim, aim)):
        return
    committed = {record.key: record for record in base.records}
    old = {record.key for record in leftovers(session) if record.retired}
    touched = [each for each in stack.records.values() if each.key not in old and each != committed.get(each.key)]
    same_template = stack.pending.target.bundle == base.bundle
    # Inside the aim, the task deals with what the failed run added, but takes back no edit of the template.
    others = (each for each in touched if not is_within(each.address, aim) or (each.committed and not same_template))
    if changed := sorted(set(map(entry_of, others))):
        raise HearthError(
            f"The last run of the stack '{stack.name}' did not finish, and has changed {some(changed)}. This task "
            f"would undo those changes, so nothing was changed. First finish that run by running it again, or undo it "
            f"with stack_rollback."
        )
    if not same_template:
        session.console.warn(f"The last update failed. This task gives it up, and works from revision {base.number}.")
