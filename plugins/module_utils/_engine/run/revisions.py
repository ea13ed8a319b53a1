"""The commit: from a finished plan to the stack's next revision."""

from __future__ import annotations

import copy
import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace

from ..plan.goal import Operation
from ..plan.releasing import as_released
from ..plan.steps import Plan, Step
from ..state.records import Record, Revision
from ..values import is_known
from .history import history_entry
from .recorder import Recorder, now
from .session import Session

REVISIONS_KEPT = 10
_REPLACED_KEPT = 5000


def target_of(plan: Plan, actions: Iterable[str], number: int) -> Revision:
    goal, expansion, base = plan.goal, plan.expansion, plan.base
    counts = Counter(actions)
    earlier = goal.revision or base
    return Revision(
        number,
        goal.bundle.to_data() if goal.bundle else {},
        action=goal.action.value,
        created_at=now(),
        summary=", ".join(f"{count} {action}" for action, count in counts.items()),
        description=expansion.description if expansion else "",
        parameters=dict(expansion.parameters) if expansion else {},
        groups=copy.deepcopy(plan.groups),
        moved=dict(goal.moved if goal.action == Operation.DEPLOY else earlier.moved if earlier else {}),
        checked=plan.checked,
    )


def _committed(step: Step, record: Record, drifted: bool) -> Record:
    data = record.data.copy()
    data.pop("retired_by", None)
    data.pop("stale_copies", None)
    data.pop("restoring", None)
    record = replace(
        record,
        retired=False,
        committed=True,
        saved=None,
        incoming=None,
        data=data,
        depends_on=step.comes_after,
        deletion_policy=step.leaf.deletion_policy,
        attributes=dict(step.attributes),
    )
    if step.missing and step.obstacle:
        record.phase, record.attempted = "gone", []
    excused = {name: step.asked[name] for name in step.excused if is_known(step.asked[name])}
    if unapplied := {name for name in excused if drifted and not step.type.properties[name].origin}:
        data["unapplied"] = sorted({*data.get("unapplied", ()), *unapplied})
    if step.fault:
        return replace(record, properties=record.properties | excused)
    # What differs without calling for a write, such as another spelling, is simply taken over.
    known = {name: value for name, value in step.resource.declared.items() if is_known(value) and not step.action}
    return replace(record, properties=record.properties | known | excused, lookups=dict(step.lookups))


def _retired(plan: Plan, record: Record) -> Record:
    record = replace(record, retired=True, data={"retired_by": plan.goal.task} | record.data)
    if record.key in plan.released:
        record = as_released(record)
    else:
        record.incoming = None
    # A link that was missing may be there again by now, as another record's.
    if record.key in plan.observed and plan.observed[record.key].live is None:
        record.phase = "gone"
    return record


def commit_records(plan: Plan, key_of: Callable[[Step], str], recorder: Recorder) -> list[Record]:
    """Marks the records that serve as committed, and all others as retired. Returns the former."""
    serving = {key_of(step): step for step in plan.steps.values() if not step.temporary}
    # What a failed run of the stack's own has cost is told once, and is no drift.
    drifted = any(
        each.record.committed and each.live is None and each.record.saved is None and each.record.phase == "ready"
        for each in plan.leaving()
    )
    committed = []
    for record in recorder.records():
        if record.key in serving:
            committed.append(_committed(serving[record.key], record, drifted))
            recorder.put(committed[-1])
        elif not (record.retired and record.key in plan.spared):
            recorder.put(_retired(plan, record))
    return committed


def start_cooldowns(plan: Plan, revision: Revision, is_new: bool) -> None:
    """As in Heat, a group rests once the stack is created or updated. A deploy that changes nothing is neither."""
    if plan.goal.action == Operation.SCALE and plan.base:
        # From the end of a policy's scale: servers that are slow to boot would use the cooldown up.
        for address, group in revision.groups.items():
            if group.scaled_at not in (None, plan.base.groups.get(address, group).scaled_at):
                group.scaled_at = time.time()
    if plan.goal.action not in (Operation.DEPLOY, Operation.ROLLBACK, Operation.RESTORE) or plan.goal.undoing:
        return
    for address, group in revision.groups.items():
        before = plan.base.groups.get(address) if plan.base else None
        edited = before is None or (before.cooldown, before.limits) != (group.cooldown, group.limits)
        if is_new or edited:
            group.deployed_at = time.time() if group.cooldown else None


def commit(session: Session, recorder: Recorder, revision: Revision) -> None:
    """The revision is stored first; the head that points at it is the commit."""
    stack = session.stack
    session.ledger.save_revision(replace(revision, origin={}))
    dropped = []
    if revision.number != stack.revision:
        stack.history.append(history_entry(session, revision))
        dropped, stack.history = stack.history[:-REVISIONS_KEPT], stack.history[-REVISIONS_KEPT:]
    gone = {
        each.id: each.address
        for each in recorder.records()
        if each.retired and each.id and each.type in session.types.machines
    }
    stack.replaced = dict(list((stack.replaced | gone).items())[-_REPLACED_KEPT:])
    stack.revision, stack.pending, session.base = revision.number, None, revision
    recorder.save_stack()
    drop_revisions(session, [entry["revision"] for entry in dropped])


def drop_revisions(session: Session, numbers: Iterable[int]) -> None:
    """Those of them that neither the history nor a snapshot has."""
    stack = session.stack
    needed = {*(entry["revision"] for entry in stack.history), *(snapshot.revision for snapshot in stack.snapshots)}
    for number in sorted(set(numbers) - needed):
        session.ledger.drop_revision(number)
