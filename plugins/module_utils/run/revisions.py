"""The commit: from a finished plan to the stack's next revision."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace

from ..plan.changes import Action
from ..plan.releasing import as_released
from ..plan.steps import Plan, Step
from ..resources.servers import SERVER
from ..state.model import RETIRED_BY, STALE_COPIES, UNAPPLIED, Record, Revision
from ..values import is_known
from .journal import Journal, now
from .session import Session

REVISIONS_KEPT = 10
_REPLACED_KEPT = 5000


def target_of(plan: Plan, actions: Iterable[Action], number: int) -> Revision:
    goal, expansion, base = plan.goal, plan.expansion, plan.base
    counts = Counter(actions)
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


def _settled(step: Step, record: Record, drifted: bool) -> Record:
    data = {key: value for key, value in record.data.items() if key not in (RETIRED_BY, STALE_COPIES)}
    record = replace(
        record,
        retired=False,
        committed=True,
        saved=None,
        data=data,
        depends_on=step.comes_after,
        deletion_policy=step.leaf.deletion_policy,
        attributes=dict(step.attributes),
    )
    if step.missing and step.obstacle:
        record.phase, record.attempted = "gone", []
    excused = {name: step.asked[name] for name in step.excused if is_known(step.asked[name])}
    if unapplied := {name for name in excused if drifted and not step.type.properties[name].origin}:
        data[UNAPPLIED] = sorted({*data.get(UNAPPLIED, ()), *unapplied})
    if step.ailment:
        return replace(record, properties=record.properties | excused)
    # What differs without calling for a write, such as another spelling, is simply taken over.
    known = {name: value for name, value in step.subject.declared.items() if is_known(value) and not step.action}
    return replace(record, properties=record.properties | known | excused, lookups=dict(step.lookups))


def _retired(plan: Plan, record: Record) -> Record:
    record = replace(record, retired=True, data={RETIRED_BY: plan.goal.task} | record.data)
    if record.key in plan.released:
        record = as_released(record)
    # A link that was missing may be there again by now, as another record's.
    if record.key in plan.observed and plan.observed[record.key].live is None:
        record.phase = "gone"
    return record


def settle_records(plan: Plan, key_of: Callable[[Step], str], journal: Journal) -> list[Record]:
    """Marks the records that serve as committed, and all others as retired. Returns the former."""
    serving = {key_of(step): step for step in plan.steps.values() if not step.temporary}
    # What a failed run of the stack's own has cost is told once, and is no drift.
    drifted = any(
        each.record.committed and each.live is None and each.record.saved is None and each.record.phase == "ready"
        for each in plan.leaving()
    )
    settled = []
    for record in journal.records():
        if record.key in serving:
            settled.append(_settled(serving[record.key], record, drifted))
            journal.put(settled[-1])
        elif not (record.retired and record.key in plan.spared):
            journal.put(_retired(plan, record))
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
