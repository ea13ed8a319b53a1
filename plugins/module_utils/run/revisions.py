"""The commit: from a finished plan to the stack's next revision."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from ..plan.changes import Preview
from ..plan.steps import Plan, Step
from ..resources.servers import SERVER
from ..state.model import Record, Revision
from ..values import is_known
from .journal import Journal, now
from .session import Session

REVISIONS_KEPT = 10
_REPLACED_KEPT = 5000


def target_of(plan: Plan, preview: Preview, number: int) -> Revision:
    goal, expansion, base = plan.goal, plan.expansion, plan.base
    counts = Counter(change.action for change in preview.changes)
    earlier = goal.revision or base
    return Revision(
        number,
        goal.bundle.to_data() if goal.bundle else {},
        action=goal.action,
        created_at=now(),
        summary=", ".join(f"{count} {action}" for action, count in counts.items()),
        description=expansion.description if expansion else "",
        parameters=dict(expansion.parameters) if expansion else {},
        groups=copy.deepcopy(plan.groups),
        moved=dict(goal.moved if goal.action == "deploy" else earlier.moved if earlier else {}),
        checked=plan.checked,
    )


def _settled(step: Step, record: Record) -> Record:
    record = replace(
        record,
        retired=False,
        committed=True,
        saved=None,
        depends_on=step.comes_after,
        deletion_policy=step.leaf.deletion_policy,
        attributes=dict(step.attributes),
    )
    if step.ailment:
        return record
    # What differs without calling for a write, such as another spelling, is simply taken over.
    known = {name: value for name, value in step.subject.declared.items() if is_known(value) and not step.action}
    return replace(record, properties=record.properties | known, lookups=dict(step.lookups))


def settle_records(plan: Plan, key_of: Callable[[Step], str], journal: Journal) -> list[Record]:
    """Marks the records that serve as committed, and all others as retired. Returns the former."""
    serving = {key_of(step): step for step in plan.steps.values() if not step.temporary}
    settled = []
    for record in journal.records():
        if record.key in serving:
            settled.append(_settled(serving[record.key], record))
            journal.put(settled[-1])
        elif not record.retired:
            journal.put(replace(record, retired=True))
    return settled


def commit(session: Session, journal: Journal, revision: Revision) -> None:
    """The revision is stored first; the head that points at it is the commit."""
    stack = session.stack
    session.ledger.save_revision(revision)
    dropped = []
    if revision.number != stack.revision:
        entry = {name: getattr(revision, name) for name in ("action", "created_at", "summary")}
        stack.history.append({"revision": revision.number, **entry})
        dropped, stack.history = stack.history[:-REVISIONS_KEPT], stack.history[-REVISIONS_KEPT:]
    gone = {
        each.id: each.address for each in journal.records() if each.retired and each.id and each.type == SERVER.name
    }
    stack.replaced = dict(list((stack.replaced | gone).items())[-_REPLACED_KEPT:])
    stack.revision, stack.pending, session.base = revision.number, None, revision
    journal.save_stack()
    for entry in dropped:
        session.ledger.drop_revision(entry["revision"])
