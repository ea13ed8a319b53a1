"""The stack_snapshot module. A restore's goal is the snapshot's revision, with its data."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import Any

from ..errors import HearthError, did_you_mean
from ..model.restoring import Restore
from ..plan.goal import Goal, Operation
from ..plan.observing import exists, fault, observe
from ..run import leftovers
from ..run.engine import pursue
from ..run.messages import some
from ..run.request import Outcome
from ..run.session import Session
from ..run.setting_aside import discards
from ..run.snapshotting import SnapshotErrand, SnapshotRemoval, SnapshotTaking, snapshot_goal
from ..state.records import Snapshot, Stack
from ..template.bundle import Bundle
from .goals import goal_for, stored_revision, unchanged


def snapshot_facts(stack: Stack) -> list[dict[str, Any]]:
    return [
        {name: getattr(each, name) for name in ("name", "status", "revision", "created_at", "by", "message")}
        | {"copies": [{"address": copy.data["copy_of"], "type": copy.type, "id": copy.id} for copy in each.copies]}
        for each in stack.snapshots
    ]


def _named(session: Session) -> Snapshot | None:
    return next((each for each in session.stack.snapshots if each.name == session.request.snapshot), None)


def _require_whole(session: Session, snapshot: Snapshot) -> None:
    if snapshot.status != "COMPLETE":
        raise HearthError(f"The snapshot '{snapshot.name}' is half deleted. Finish that with state: absent.")
    copies = observe(session.context(), snapshot.copies)
    if lost := [each.record.data["copy_of"] for each in copies if not exists(each) or fault(each)]:
        raise HearthError(
            f"The snapshot '{snapshot.name}' has lost its copy of {some(lost)}, and nothing was changed. "
            f"It cannot be restored. Delete it with state: absent."
        )


def _goal(session: Session, verb: str) -> Goal:
    suspension = session.stack.suspension
    if suspension and suspension.phase != "suspended":
        raise HearthError(
            f"The stack '{session.stack.name}' is partly suspended, and nothing was changed. "
            f"First give state: suspended or state: resumed."
        )
    return snapshot_goal(session, f"{verb} {session.request.snapshot}")


def take_snapshot(session: Session) -> Outcome:
    if snapshot := _named(session):
        _require_whole(session, snapshot)
        return unchanged(session, f"The snapshot '{snapshot.name}' was taken at {snapshot.created_at}, and stays so.")
    name = session.request.snapshot
    outcome = SnapshotTaking.pursue(session, replace(_goal(session, "take"), takes_snapshot=name))
    return _with_note(outcome, f"The snapshot '{name}' also keeps the template of revision {session.stack.revision}.")


def delete_snapshot(session: Session) -> Outcome:
    if snapshot := _named(session):
        goal = replace(_goal(session, "delete"), discards=discards(session.stack, [snapshot]))
        note = f"The snapshot '{snapshot.name}' of {snapshot.created_at} is deleted."
        return _with_note(SnapshotRemoval.pursue(session, goal), note)
    if session.stack.status in ("SNAPSHOT_IN_PROGRESS", "SNAPSHOT_FAILED"):
        return SnapshotErrand.pursue(session, _goal(session, "delete"))
    return unchanged(session, f"There is no snapshot '{session.request.snapshot}'.")


def _restores(snapshot: Snapshot) -> dict[str, Restore]:
    copies = defaultdict(list)
    for copy in snapshot.copies:
        copies[copy.data["copy_of"]].append(copy)
    return {at: Restore(snapshot.name, snapshot.id, tuple(found)) for at, found in copies.items()}


def restore_snapshot(session: Session) -> Outcome:
    stored_revision(session)
    stack, asked = session.stack, session.request.snapshot
    if (snapshot := _named(session)) is None:
        names = [each.name for each in stack.snapshots]
        raise HearthError(
            f"The stack '{stack.name}' has no snapshot '{asked}'.{did_you_mean(asked, names)} "
            f"It has: {', '.join(names) or 'none'}."
        )
    _require_whole(session, snapshot)
    revision = session.ledger.revision(snapshot.revision)
    goal = goal_for(session, Operation.RESTORE, Bundle.from_data(revision.bundle), snapshot.id)
    goal = replace(goal, groups=revision.groups, revision=revision)
    if not stack.pending and leftovers.has_committed(session, goal.action, goal.task) and session.base:
        # The objects that the revision had are among what is left to delete, and must not come back.
        return pursue(session, replace(goal, revision=session.base, finishes=True))
    outcome = pursue(session, replace(goal, restores=_restores(snapshot)))
    note = f"This goes back to the snapshot '{asked}' of {snapshot.created_at}, with the template of revision"
    return _with_note(outcome, f"{note} {revision.number}.") if outcome.changed else outcome


def _with_note(outcome: Outcome, note: str) -> Outcome:
    if outcome.preview:
        outcome.preview.notes.insert(0, note)
    return outcome
