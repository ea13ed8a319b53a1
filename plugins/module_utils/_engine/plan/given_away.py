"""What another stack has taken from this one: no plan may make it again, or delete it along with something else."""

from __future__ import annotations

from ..errors import HearthError
from ..state.records import Stack
from ..template.problems import Problem, TemplateError
from .addresses import is_within
from .goal import Operation
from .permits import Permit
from .steps import Plan, Step

_WHOLE = (Operation.DEPLOY, Operation.ROLLBACK, Operation.RESTORE)


def check_given(plan: Plan, stack: Stack, permits: list[Permit]) -> None:
    if not stack.given:
        return
    goal, problems = plan.goal, []
    asks_for_all = goal.action in _WHOLE and not (goal.undoing or goal.only_new)
    for step in plan.steps.values():
        if step.owner or not (taker := _taker(plan, stack, step)):
            continue
        advice = "Drop it from the template, or refer to it with external_id"
        if goal.revision and asks_for_all:
            advice = f"Revision {goal.revision.number} would make it again. Drop it from that template, and deploy"
        if asks_for_all or (goal.aim and is_within(step.address, goal.aim)):
            problems.append(Problem(f"the stack '{taker}' has taken it. {advice}", step.leaf.place, step.address))
        else:
            plan.notes.append(f"The stack '{taker}' has taken {step.address}. {advice}.")
    if problems:
        raise TemplateError(problems)
    taken = {given.id: given for given in stack.given.values()}
    for permit in permits:
        if permit.along_with and (given := taken.get(permit.resource.record.id)) and _is_anothers(permit):
            raise HearthError(
                f"Nothing was changed: the cloud would delete {given.address} along with "
                f"{permit.along_with.record.address}, and the stack '{given.stack}' has taken {given.address}. "
                f"Let that stack take {permit.along_with.record.address} too, or give it deletion_policy: Retain."
            )


def _taker(plan: Plan, stack: Stack, step: Step) -> str:
    revision = plan.goal.revision
    if revision is None or not step.is_new or step.resource.record.external:
        return step.resource.record.given_to
    then = next((each.key for each in revision.records if each.address == step.address), None)
    for key, given in stack.given.items():
        if key == then or (given.address == step.address and revision.number <= given.revision):
            return given.stack
    return ""


def _is_anothers(permit: Permit) -> bool:
    """The other stack may have let go of it since."""
    resource = permit.resource
    resource.live = resource.type.look(resource)
    marker = resource.type.importer.bearer_of(resource) if resource.live else None
    return resource.record.external or (marker is not None and marker.label != resource.context.label)
