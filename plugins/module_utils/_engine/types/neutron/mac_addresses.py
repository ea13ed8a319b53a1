"""Refuses a plan in which two ports would have one MAC address."""

from __future__ import annotations

from ...model.context import Context
from ...plan.observing import exists
from ...plan.steps import Plan
from ...template.problems import Problem, TemplateError
from .port import Port


def check_macs(plan: Plan, context: Context) -> None:
    """Only an admin can take a MAC off a port, and a port that goes stays until the commit."""
    holders = {
        (each.body["network_id"], each.body["mac_address"]): each.record.owner or each.record.address
        for each in plan.leaving()
        if isinstance(each.type, Port) and exists(each) and each.record.key not in plan.early
    }
    problems = []
    for step in plan.acting() if holders and not plan.goal.undoing else ():
        wanted = step.resource.properties
        if isinstance(step.type, Port) and (holder := holders.get((wanted["network"], wanted["mac_address"]))):
            message = (
                f"its mac_address belongs to the old port of {holder}, which stays until the commit. Keep that port "
                f"(moved renames it), or take it out in one run and add the new one in the next"
            )
            problems.append(Problem(message, step.leaf.place, step.owner or step.address))
    if problems:
        raise TemplateError(problems)
