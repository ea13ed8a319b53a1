"""The stack module with `state: absent` or `abandoned`: the goal is the empty stack."""

from __future__ import annotations

from dataclasses import replace

from ..plan.goal import Operation
from ..run.engine import pursue
from ..run.request import Outcome
from ..run.session import Session
from ..run.setting_aside import discards
from ..types.lost_objects import records_of_lost_objects
from .goals import goal_for, unchanged
from .in_the_way import in_the_way
from .ownership import marked_objects, refuse_if_taken

_TOLD = 10


def _warn_if_heat_holds(session: Session) -> None:
    if session.stack.adopted and not session.stack.adopted.get("released"):
        session.console.warn(f"Heat still holds the stack '{session.stack.adopted['name']}' that this one came from.")


def delete(session: Session, abandons: bool = False) -> Outcome:
    is_lost = not session.exists and session.request.lost_state == ("abandon" if abandons else "delete")
    if is_lost:
        context = session.context()
        records = records_of_lost_objects(context, marked_objects(context), with_links=not abandons)
        session.stack.records, session.exists = {record.key: record for record in records}, bool(records)
    elif not session.exists:
        refuse_if_taken(session)
    if not session.exists:
        return unchanged(session)
    if is_lost:
        session.console.warn(
            "Keypairs, server groups, containers, orders and role assignments carry no marker: "
            "look for this stack's by hand."
        )
    if not abandons:
        _warn_if_heat_holds(session)
    goal = goal_for(session, Operation.DELETE, None)
    goal = replace(goal, discards=discards(session.stack, session.stack.snapshots))
    snapshots = [] if abandons else [f"The snapshot '{each.name}' is deleted too." for each in session.stack.snapshots]
    outcome = pursue(session, replace(goal, abandons=abandons, state_is_lost=is_lost))
    if outcome.preview:
        outcome.preview.notes += snapshots
    if not abandons and outcome.preview and (session.request.check_mode or outcome.failure):
        notes = in_the_way(session)
        outcome.preview.notes += notes
        outcome.failure = outcome.failure and " ".join([outcome.failure, *notes[:_TOLD]])
    return Outcome(outcome.changed, outcome.failure, outcome.preview) if abandons or is_lost else outcome
