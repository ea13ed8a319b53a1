"""The steps of a suspend and of a resume."""

from __future__ import annotations

from ..model.schema import Invalid
from ..state.records import Suspension
from ..template.problems import Problem, TemplateError
from .goal import Operation
from .observing import exists, fault
from .steps import Plan, Step


def add_power_steps(plan: Plan, suspension: Suspension | None) -> None:
    suspends, problems = plan.goal.action == Operation.SUSPEND, []
    noted = set(suspension.keys if suspension else ())
    is_there = (suspension is not None and suspension.phase == "suspended") if suspends else suspension is None
    for step in plan.steps.values():
        facet, resource = step.type.suspendable, step.resource
        if facet is None or resource.record.external:
            continue
        if step.type.service is None:
            takes_part = not is_there
        else:
            takes_part = resource.record.key in noted or (suspends and not plan.goal.takes_back)
        if not takes_part:
            if exists(resource) and step.type.machine and not suspends and facet.can_resume(resource):
                plan.notes.append(f"{step.address} stays suspended: someone else has suspended it.")
        elif not exists(resource) or fault(resource):
            plan.notes.append(f"{step.address} is left alone: {fault(resource) or 'it is gone'}.")
        else:
            try:
                _decide(step, suspends, facet.can_suspend(resource) if suspends else facet.can_resume(resource))
            except Invalid as mistake:
                problems.append(Problem(str(mistake), step.leaf.place, step.address))
    if problems:
        raise TemplateError(problems)


def _decide(step: Step, suspends: bool, acts: bool) -> None:
    if not acts:
        return
    step.action = "suspend" if suspends else "resume"
    step.reason = ("suspended" if suspends else "resumed") if step.type.service else "waits"
    # This also gives it the permit `stop`.
    step.difference.effect.downtime = suspends and step.type.machine is not None
