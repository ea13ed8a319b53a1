"""The server_replace module: the goal is the stored template with one server made anew."""

from __future__ import annotations

import glob
from dataclasses import replace

from ..errors import HearthError, did_you_mean
from ..plan.addresses import is_within
from ..plan.goal import Operation
from ..run import leftovers
from ..run.engine import pursue
from ..run.request import Outcome
from ..run.session import Session
from ..template.bundle import Bundle
from .goals import aimed_at, goal_for, stored_revision, unchanged


def _server_address(session: Session, server: str) -> str | None:
    """None for a server that has been replaced already."""
    stack = session.stack
    servers = [record for record in stack.records.values() if record.type in session.types.machines]
    for record in servers:
        if record.id == server:
            return None if record in leftovers.leftovers(session) else record.address
    if server in stack.replaced:
        return None
    revision = stored_revision(session)
    known = sorted({each.address for each in (*servers, *revision.records) if each.type in session.types.machines})
    inside = [server] if server in known else [address for address in known if is_within(address, server)]
    if len(inside) == 1:
        return inside[0]
    problem = f"'{server}' holds several servers" if inside else f"The stack has no server '{server}'"
    raise HearthError(
        f"{problem}.{did_you_mean(server, known)} Give an id, or one of: {', '.join((inside or known)[:30]) or 'none'}."
    )


def replace_server(session: Session) -> Outcome:
    request = session.request
    revision = stored_revision(session)
    address = _server_address(session, str(request.server))
    left = {record.id: record.address for record in leftovers.leftovers(session)}
    if address is None and request.server not in left:
        return unchanged(session, f"Server {request.server} has been replaced already.")
    goal = goal_for(session, Operation.REPLACE, Bundle.from_data(revision.bundle), request.server)
    goal = aimed_at(session, goal, address or left[request.server])
    asked = (glob.escape(address),) if address and not goal.finishes else ()
    return pursue(session, replace(goal, replace=asked, groups=revision.groups))
