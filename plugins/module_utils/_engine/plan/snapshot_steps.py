"""The steps that take a snapshot: one for each copy."""

from __future__ import annotations

import secrets

from ..model.resource import Resource, default_name
from ..model.restoring import Copy
from ..model.schema import Invalid
from ..state.records import Record
from ..template.problems import Problem, TemplateError
from .addresses import in_snapshot
from .observing import exists, fault
from .steps import Plan, Step


def add_copy_steps(plan: Plan, name: str) -> None:
    problems = []
    for step in [step for step in plan.steps.values() if step.type.holds_data]:
        facet, resource = step.type.restorable, step.resource
        if facet is None or resource.record.external:
            why = "it is external" if facet else f"the contents of an {step.type.name} are not copied"
            plan.notes.append(f"{step.address} is not in the snapshot: {why}.")
            continue
        try:
            if not exists(resource) or fault(resource):
                raise Invalid(f"{fault(resource) or 'it is gone'}. Repair it or replace it first")
            for copy in facet.copies_to_take(resource):
                added = _step_for(copy, step, name)
                plan.steps[added.address] = added
        except Invalid as mistake:
            problems.append(Problem(f"no snapshot can be taken of it: {mistake}", step.leaf.place, step.address))
            continue
        plan.notes += [
            f"{step.address} has {words}, which is not in the snapshot." for words in facet.left_out(resource)
        ]
    if problems:
        raise TemplateError(problems)


def _step_for(copy: Copy, source: Step, name: str) -> Step:
    context = source.resource.context
    address = in_snapshot(name, f"{source.address}/{copy.part}" if copy.part else source.address)
    # Until the snapshot is whole it is a leftover, which any later run deletes.
    record = Record(secrets.token_hex(6), address, copy.type, retired=True, properties=copy.properties)
    record.data = copy.data | {"copy_of": source.address, "source_id": source.resource.id, "retired_by": "snapshot"}
    record.data["default_name"] = default_name(context.stack_name, record)
    record.lookups = {f"before:{id}": id for id in copy.before}
    resource = Resource(context, context.types.named(copy.type), record, copy.properties)
    return Step(address, resource.type, source.leaf, lambda *_: copy.properties, [], resource, action="create")
