"""What others did to a stack's objects, as a plan found it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..plan.diffing import without
from ..plan.observing import exists, fault
from ..plan.steps import Plan, Step
from .changes import Change, Drift, Preview, PropertyChange
from .wording import Wording


def drift_of(plan: Plan, wording: Wording) -> list[Drift]:
    steps = plan.steps.values() if plan.goal.drift != "ignore" else ()
    unseen = [(plan.observed[key].record, why) for key, why in plan.unseen.items()]
    return [
        *(Drift(record.address, record.type, "failed", why) for record, why in unseen if not record.retired),
        *(drift for step in steps for drift in _of_step(step, wording)),
    ]


def _of_step(step: Step, wording: Wording) -> Iterator[Drift]:
    address, type = step.owner or step.address, step.type.name
    old = step.previous if step.is_new and step.previous else step.resource
    what = f"its {step.address.rpartition('@')[2]} " if step.owner else ""
    if step.missing and not step.obstacle:
        gone = "was lost in a run that failed" if old.record.phase == "gone" else "was deleted by someone else"
        yield Drift(address, type, "missing", what + gone)
    elif old.record.committed and not old.record.external and (trouble := fault(old)):
        yield Drift(address, type, "failed", trouble)
    # What an unfinished run of the stack's own did to an object is no drift.
    if old.record.saved is not None or old.record.phase != "ready" or old.record.retired:
        return
    drifted, added, declared = step.difference.drifted, step.difference.added, step.resource.declared
    if drifted:
        changes = [
            wording.change(old, name, without(value, added.get(name)), declared.get(name), drifted=True)
            for name, value in sorted(drifted.items())
        ]
        yield Drift(address, type, "changed", f"someone changed {what or 'its '}{', '.join(sorted(drifted))}", changes)
    if added:
        changes = [wording.change(old, name, value, None, drifted=True) for name, value in sorted(added.items())]
        yield Drift(address, type, "added", f"someone added to {what or 'its '}{', '.join(sorted(added))}", changes)
    unapplied = [name for name in old.data.get("unapplied", ()) if name not in drifted]
    if unapplied and exists(old):
        detail = f"its {', '.join(unapplied)} refers to a deleted object; replace this resource to use the new one"
        yield Drift(address, type, "changed", detail)


def unrepaired(preview: Preview) -> Iterator[Drift]:
    """What the plan's own entries do not show already."""
    changes = {change.address: change for change in preview.changes if change.action != "delete"}
    for drift in preview.drift:
        change = changes.get(drift.address)
        if change is None:
            yield drift
        elif drift.properties:
            if left := [item for item in drift.properties if not _is_shown(item, drift, change)]:
                yield replace(drift, properties=left)
        elif not (change.action in ("create", "replace") or (drift.kind == "missing" and "someone" in change.reason)):
            yield drift


def _is_shown(item: PropertyChange, drift: Drift, change: Change) -> bool:
    shown = [each for each in change.properties if each.name.rpartition(".")[2] == item.name]
    if drift.kind != "added":
        return bool(shown)
    added = item.before if isinstance(item.before, list | dict) else [item.before]
    return any(isinstance(each.after, list | dict) and all(one not in each.after for one in added) for each in shown)
