"""Who made a revision, why, and with which parameters."""

from __future__ import annotations

import os
from typing import Any

from ..state.records import Revision
from ..values import reveal, scrub
from .session import Session


def origin_of(session: Session, resumes: bool = False) -> dict[str, str]:
    """A run that goes on in a later task stays that of whoever began it."""
    request, pending = session.request, session.stack.pending
    job = request.job or (f"job {os.environ['JOB_ID']}" if os.environ.get("JOB_ID") else "")
    user = session.cloud.user_name or session.cloud.user_id
    origin = {"by": f"{user} ({job})" if job else user, "message": ""}
    origin |= pending.target.origin if pending and resumes else {}
    return origin | ({"message": scrub(request.message, foreign=False)} if request.message else {})


def signature(session: Session) -> str:
    """For the event with which a run begins: a run that fails leaves no revision to tell."""
    origin = origin_of(session)
    return f"by {origin['by']}" + (f": {origin['message']}" if origin["message"] else "")


def changed_parameters(before: Revision | None, after: Revision) -> list[str]:
    """Only the names: a value that is open today may be hidden tomorrow, and the history would still show it."""
    if before is None:
        return []
    old, new = reveal(before.parameters), reveal(after.parameters)
    return sorted(name for name in {*old, *new} if name not in old or name not in new or old[name] != new[name])


def history_entry(session: Session, revision: Revision) -> dict[str, Any]:
    return {
        "revision": revision.number,
        **{name: getattr(revision, name) for name in ("action", "created_at", "summary")},
        **(revision.origin or origin_of(session)),
        "changed_parameters": changed_parameters(session.base, revision),
    }


def history_facts(history: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The first release did not note all of these."""
    return [{"by": "", "message": "", "changed_parameters": []} | entry for entry in history]
