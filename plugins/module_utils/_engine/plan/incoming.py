"""What a plan may do to an imported object, and when and how the object is given back."""

from __future__ import annotations

import json
from collections import defaultdict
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


def entanglements(plan: Plan) -> list[tuple[Step, Invalid]]:
    """The steps for which an imported object would first give up a claim or a link.

    Objects are given back one by one, so a failed run could not take that back. `replace` accepts the risk.
    """
    goal, found = plan.goal, dict[Step, Invalid]()
    if goal.undoing or goal.only_new:
        return []
    cutting: defaultdict[Any, list[Step]] = defaultdict(list)
    for cause, node in plan.waits:
        if isinstance(cause, Step):
            cutting[node].append(cause)
    for held in filter(exists, plan.arriving()):
        record = held.record
        causes = [each for link in held.type.links.held_links(held) for each in cutting["cut", link]]
        for cause in (*plan.gives_way_to.get(record.key, ()), *causes):
            entry, other = cause.owner or cause.address, record.owner or record.address
            if not (goal.asks_to_replace(other) or (held.type.links.is_link and _is_replaced(plan, cause))):
                found.setdefault(
                    cause,
                    Invalid(
                        f"{'it' if other == entry else other} is being imported, and would first have to give up an "
                        f"address or a link, which a failed run could not give back. Import the objects as they "
                        f"are, and make this change in a second deploy"
                    ),
                )
    return list(found.items())


def _is_replaced(plan: Plan, step: Step) -> bool:
    """As the option asks, or as a link that follows such an object."""
    return any(
        map(plan.goal.asks_to_replace, [step.owner or step.address, *(step.depends_on if step.type.moves else ())])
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
