"""What a plan may do to an imported object, and when and how the object is given back."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any

from ..model.resource import Resource, working_copy
from ..model.schema import Invalid
from ..state.records import Record
from ..values import has_secret, is_known
from .diffing import Difference, differ, leave_out
from .goal import Goal
from .observing import exists, fault
from .steps import Plan, Step

_LONGEST_VALUE = 120


def refusal_of(step: Step, goal: Goal) -> Invalid | None:
    """An import destroys nothing that the option `replace` does not name. A link follows its ends."""
    found = next((each for each in (step.resource, *step.displaced) if each.record.incoming), None)
    if found is None or goal.undoing or goal.supposes or goal.only_new or step.resource.record.external:
        return None
    entry = step.owner or step.address
    if goal.asks_to_replace(entry) or step.type.importer.found_by_ends:
        return None
    advice = f"name {entry} in the option replace"
    if trouble := fault(found):
        return Invalid(f"it cannot be imported, as {trouble}. Repair it, or {advice}")
    effect = step.difference.effect
    if found is step.resource and effect.action != "rebuild":
        return None
    names = sorted(effect.forcing)
    if not names:
        return Invalid(f"the object that an unfinished run imported would be deleted. Run stack_rollback, or {advice}")
    verb, whose = "rebuilt" if found is step.resource else "replaced", "port's " if step.owner else ""
    contrasts = "; ".join(f"its {whose}{name} {_contrast(step, name)}" for name in names)
    return Invalid(
        f"it cannot be imported without being {verb}: {contrasts}. Correct the template, or {advice}",
        "" if step.owner else names[0],
    )


def _contrast(step: Step, name: str) -> str:
    real, wanted = step.difference.before.get(name), step.resource.declared.get(name)
    if not is_known(wanted):
        return "would come from something that this run makes or changes, and not from an import"
    kind, lookups = step.type.properties[name].lookup, step.resource.context.lookups

    def text(value: Any) -> str:
        named = (lookups.get(kind, value) or {}).get("name") if kind and isinstance(value, str) else None
        return json.dumps(value) if named in (None, "", value) else f"{json.dumps(named)} ({value})"

    if has_secret([real, wanted]) or max(len(text(real)), len(text(wanted))) > _LONGEST_VALUE:
        return "differs"
    has, asks = "not set" if real is None else text(real), "none" if wanted is None else text(wanted)
    return f"is {has}, and the template has {asks}"


def goes_back(plan: Plan, record: Record) -> bool:
    """Of a record that leaves: its import is undone, so the object stays in the cloud."""
    goal = plan.goal
    if record.incoming:
        return goal.undoing or record.address not in plan.steps or plan.steps[record.address].resource.record.external
    is_older = goal.revision is not None and all(each.key != record.key for each in goal.revision.records)
    return bool(record.data.get("imported")) and is_older and not (goal.undoing or record.retired or record.external)


def restored(held: Resource) -> tuple[Resource, Difference] | None:
    """An object that a run changed before the commit of its import, aimed at how it was found."""
    record = held.record
    if record.incoming is None or record.saved is None:
        return None
    before, table = record.saved.get("observed", {}), held.type.properties
    # The record leaves out what others had added, and strict drift takes that away too.
    found = record.incoming.found | {
        name: value
        for name, value in before.items()
        if table[name].additive and record.incoming.found[name] is not None
    }
    resource = replace(held, record=working_copy(record), declared=found, undoing=True)
    difference = differ(resource, observes=True, repairs=True)
    while lasting := difference.effect.forcing | difference.effect.impossible.keys():
        difference.drifted |= dict.fromkeys(lasting)
        leave_out(resource, difference, lasting)
    return resource, difference


def not_given_back(plan: Plan) -> list[str]:
    """A sentence for each imported object that is not left as it was found."""
    sentences = []
    for held in (each for each in plan.leaving() if each.record.incoming and each.record.saved is not None):
        address = held.record.address
        if not exists(held):
            sentences += [] if held.type.moves else [f"{address} had to be deleted first, and cannot be given back."]
        elif (back := restored(held)) and (lasting := back[1].drifted.keys() - back[0].changed):
            sentences.append(f"{address} keeps its {' and '.join(sorted(lasting))}, which cannot be undone.")
    return sentences
