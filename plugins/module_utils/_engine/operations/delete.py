"""The stack module with `state: absent` or `abandoned`: the goal is the empty stack."""

from __future__ import annotations

from dataclasses import replace

from ..plan.goal import Operation
from ..run.engine import pursue
from ..run.request import Outcome
from ..run.session import Session
from ..types.lost_objects import records_of_lost_objects
from .goals import goal_for, unchanged
from .ownership import marked_objects, refuse_if_taken


def _warn_if_heat_holds(session: Session) -> None:
    if session.stack.adopted and not session.stack.adopted.get("released"):
        session.console.warn(
            f"Heat still holds the stack '{session.stack.adopted['name']}' that this one was adopted from."
        )


def delete(session: Session, abandons: bool = False) -> Outcome:
    request = session.request
    if not session.exists and request.lost_state == ("abandon" if abandons else "delete"):
        _recover_lost_state(session)
    elif not session.exists:
        refuse_if_taken(session)
    if not session.exists:
        return unchanged(session)
    if not abandons:
        _warn_if_heat_holds(session)
    goal = goal_for(session, Operation.DELETE, None, *["abandon"] * abandons)
    return pursue(session, replace(goal, abandons=abandons))


def _recover_lost_state(session: Session) -> None:
    """Makes a state of the objects that carry the stack's marker. A delete that fails keeps it for the next try."""
    context = session.context()
    records = records_of_lost_objects(context, marked_objects(context))
    session.stack.records, session.exists = {record.key: record for record in records}, bool(records)
    if records:
        session.console.warn("Keypairs, server groups and containers carry no marker: look for this stack's by hand.")
