"""What a run that has not committed has done so far, as its records tell."""

from __future__ import annotations

from dataclasses import replace

from .steps import Action, Plan


def done_so_far(plan: Plan) -> dict[str, Action]:
    """By address, for the resources that the plan keeps."""
    committed = {record.key: record for record in plan.base.records} if plan.base else {}
    filled = {plan.observed[key].record.address for key in committed if key in plan.observed}
    done: dict[str, Action] = {}
    for step in plan.steps.values():
        record = step.resource.record
        if step.owner or record.key not in plan.stored:
            continue
        if record.incoming:
            done[step.address] = "import"
        elif record.key not in committed:
            done[step.address] = "replace" if step.address in filled else "create"
        elif record.saved is not None:
            was = replace(step.resource, record=committed[record.key])
            was.changed = {name for name, value in was.applied.items() if value != step.resource.applied[name]}
            was.changed -= step.type.comparison.ignores(was)
            is_rebuilt = step.type.effect(was).action == "rebuild" or "restoring" in record.data
            done[step.address] = "rebuild" if is_rebuilt else "update"
    return done
