"""The option `plan_digest`: a run goes ahead only with the plan that was approved, or with what is left of it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from ..errors import HearthError
from ..model.markers import short_hash
from ..plan.permits import permits_of
from ..plan.steps import Plan
from ..preview.changes import Change
from ..preview.describing import Describer
from ..preview.digest import DIGEST_LENGTH, what_differs
from ..preview.render_text import summary
from ..state.records import Approval
from .messages import some
from .provisional import as_previewed
from .session import Session

if TYPE_CHECKING:
    from .proposal import Proposal

_LESSER = {"replace": ("rebuild", "update", "move"), "rebuild": ("update", "move"), "update": ("move",)}


def require_approval(session: Session, digest: str, now: str = "") -> None:
    approved = session.request.plan_digest
    if approved is not None and approved.strip() != digest:
        raise HearthError(
            f"This is not the approved plan, and nothing was changed: its plan_digest is {digest}, "
            f"not '{approved}'. {what_differs(approved.strip(), digest)}. {now}Review the plan again."
        )


def approve(proposal: Proposal) -> Approval | None:
    """Returns what to store, so that the same task with the same digest can finish this run."""
    session, preview = proposal.session, proposal.preview
    if session.request.plan_digest is None:
        return None
    given, stored = session.request.plan_digest.strip(), session.stack.approval
    if stored and (stored.digest, stored.task) == (given, proposal.goal.task) and _is_rest_of(proposal, stored):
        return stored
    if given != preview.digest and given != _digest_with_sweeps(proposal):
        if marks := given[DIGEST_LENGTH:]:
            _require_within(proposal, type(proposal)(*as_previewed(session, proposal.goal, marks)), given)
        else:
            require_approval(session, preview.digest, f"Now: {summary(preview)} ")
    lookups = (short_hash(*parts) for name, id in _lookups(proposal) for parts in ([name], [name, id]))
    return Approval(given, proposal.goal.task, sorted({*_entries(proposal), *lookups}))


def _require_within(proposal: Proposal, previewed: Proposal, given: str) -> None:
    """A provisional plan approves whatever values it lacked, as long as they lead to nothing that it did not show."""
    now = f"Now: {summary(proposal.preview)} "
    if given != _digest_with_sweeps(previewed):
        require_approval(proposal.session, previewed.preview.digest, now)
    shown = {change.address: change for change in previewed.preview.changes}
    more = [
        change.address
        for change in proposal.preview.changes
        if not _is_covered(change, shown.get(change.address), proposal.plan)
    ]
    if more:
        raise HearthError(
            f"This is not the approved plan, and nothing was changed: with the outputs of the other stack, it does "
            f"more than was shown at {some(more)}. {now}Review the plan again."
        )


def _is_covered(change: Change, shown: Change | None, plan: Plan) -> bool:
    if (step := plan.steps.get(change.address)) and step.resource.record.external and not change.permits:
        return True
    if shown is None or change.action not in (shown.action, *_LESSER.get(shown.action, ())):
        return False
    deleted = {each.id for each in shown.permits if each.act == "delete"}
    return all(
        each in shown.permits or (each.id in deleted and (each.act != "delete" or not each.before_commit))
        for each in change.permits
    )


def _digest_with_sweeps(proposal: Proposal) -> str | None:
    """With `finalize: false` a roll only deletes later what its approved plan would delete between the batches."""
    plan = proposal.plan
    if all(roll.sweeps == roll.may_sweep for roll in plan.rolls):
        return None
    plan = replace(plan, rolls=[replace(roll, sweeps=roll.may_sweep) for roll in plan.rolls])
    return proposal.digest_of(Describer(plan, permits_of(plan)).changes())


def _entries(proposal: Proposal) -> Iterator[str]:
    yield from (short_hash(change.address) for change in proposal.preview.changes)
    for permit in proposal.permits:
        record = permit.resource.record
        # What the unfinished run made is its own to make again.
        if permit.act in ("delete", "rebuild") and (record.committed or not record.key):
            yield short_hash(permit.act, record.type, record.id)
            yield from [short_hash("early", record.type, record.id)] if permit.early else []


def _lookups(proposal: Proposal) -> Iterator[tuple[str, str]]:
    for step in proposal.plan.acting():
        yield from ((f"{step.address} {name}", id) for name, id in step.lookups.items() if isinstance(id, str))


def _is_rest_of(proposal: Proposal, approval: Approval) -> bool:
    known = set(approval.entries)
    same_ids = all(short_hash(name, id) in known for name, id in _lookups(proposal) if short_hash(name) in known)
    return same_ids and known.issuperset(_entries(proposal))
