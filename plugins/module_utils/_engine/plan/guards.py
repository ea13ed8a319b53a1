"""The reasons to refuse a plan before any write."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..cloud.call_errors import CloudError, Unsupported
from ..cloud.kinds import CONSTRAINTS
from ..errors import HearthError, did_you_mean
from ..model.context import Context
from ..model.markers import short_hash
from ..template.bundle import Bundle
from ..template.problems import Problem, TemplateError
from ..values import has_secret, reveal
from .addresses import is_within, lineage, matches
from .goal import Operation
from .permits import Permit
from .steps import Plan


def check_nothing_staying_goes(plan: Plan, permits: list[Permit]) -> None:
    problems = []
    for permit in permits if not plan.goal.undoing else ():
        record, step = permit.resource.record, plan.steps.get(permit.resource.record.address)
        if permit.along_with and step and step.resource.record.key == record.key and not record.external:
            message = (
                f"the cloud would delete it along with {permit.along_with.record.address}, but it stays in the "
                f"template. Name it in the option replace, or take it out too"
            )
            problems.append(Problem(message, step.leaf.place, step.address))
    if problems:
        raise TemplateError(problems)


def check_addresses(plan: Plan) -> None:
    goal = plan.goal
    for asked in goal.replace:
        if not any(matches(address, [asked]) or is_within(address, asked) for address in plan.steps):
            raise HearthError(f"replace names '{asked}', which is not in the stack.{did_you_mean(asked, plan.steps)}")
    known = {*plan.steps, *plan.containers}
    for old, new in goal.moved.items():
        if new not in known and any(is_within(address, old) for address in plan.moves.values()):
            raise HearthError(
                f"moved renames '{old}' to '{new}', which is not in the template.{did_you_mean(new, known)}"
            )
    if group := next((each for each in goal.resized if each not in plan.groups), None):
        raise HearthError(
            f"The stack has no group '{group}'.{did_you_mean(group, plan.groups)} "
            + (f"Its groups are: {', '.join(list(plan.groups)[:50])}." if plan.groups else "It has no groups.")
        )


def check_aim(plan: Plan) -> None:
    """Before the first revision, a scale or a replacement would also have to finish the stack's failed create."""
    aim, others = plan.goal.aim, []
    if aim is None or plan.base is not None:
        return
    reached: set[str] = set()
    for step in plan.steps.values():
        if is_within(step.address, aim) or reached.intersection(step.comes_after):
            reached.update(lineage(step.address))
        elif step.action:
            others.append(step.owner or step.address)
    if others:
        raise HearthError(
            f"The stack's create did not finish, and {others[0]} is still to be made. Nothing was changed, since this "
            f"task may touch only {aim}. First finish the create by running it again, or undo it with stack_rollback."
        )


def check_still_whole(plan: Plan) -> None:
    """A commit deletes the old objects, so the new ones must be those that were tested."""
    lost = [f"{step.address} ({step.reason or 'it is gone'})" for step in plan.acting() if step.is_new]
    if plan.goal.only_new and lost:
        raise HearthError(
            f"The run cannot be finalized, and nothing changed: {', '.join(lost[:10])} would have to be made again. "
            f"Repeat the run to make it, or undo the run with stack_rollback."
        )


def check_services(plan: Plan, context: Context) -> None:
    problems = []
    for type, step in {step.type: step for step in plan.acting()}.items():
        if type.service and not context.cloud.has(type.service):
            problems.append(
                Problem(
                    f"{type.name} needs a {type.service} service, and this cloud has none",
                    step.leaf.place,
                    step.address,
                )
            )
        elif type.extension and not context.cloud.has_extension(type.extension):
            problems.append(
                Problem(
                    f"{type.name} needs Neutron's extension '{type.extension}', which this cloud lacks",
                    step.leaf.place,
                    step.address,
                )
            )
    if problems:
        raise TemplateError(problems)


def check_parameters(plan: Plan, context: Context) -> None:
    """A value that met its custom constraint once is not checked again: its image may have retired since."""
    if plan.expansion is None:
        return
    base, problems = plan.base, []
    if plan.goal.action != Operation.DEPLOY:
        # The values are a stored revision's, and met their constraints then.
        plan.checked = list(stored.checked) if (stored := plan.goal.revision or base) else []
        return
    if base:
        members = {address: group.members for address, group in base.groups.items()}
        plan.expansion.check_immutable(Bundle.from_data(base.bundle), members)
    met = set(base.checked if base else ())
    ours = {
        (step.type.kind, name)
        for step in plan.steps.values()
        for name in (step.resource.properties.get("name"), step.resource.record.id)
        if isinstance(name, str)
    }
    for constraint, value, name, place in plan.expansion.custom_constraints if not context.offline else ():
        digest, plain = short_hash(constraint, reveal(value)), reveal(value)
        if digest not in met and context.foresight.awaits(CONSTRAINTS.get(constraint, ""), plain):
            continue
        try:
            if digest not in met and not (isinstance(plain, str) and (CONSTRAINTS.get(constraint), plain) in ours):
                context.lookups.check_constraint(constraint, plain)
            met.add(digest)
            plan.checked.append(digest)
        except HearthError as error:
            if isinstance(error, CloudError) and not isinstance(error, Unsupported):
                raise
            detail = "" if has_secret(value) else f": {error}"
            problems.append(Problem(f"the parameter '{name}' does not meet the constraint {constraint}{detail}", place))
    plan.checked = sorted(set(plan.checked))
    if problems:
        raise TemplateError(problems)


@dataclass(frozen=True)
class Checks:
    """The types' own reasons to refuse a plan, in the order in which they are asked."""

    of_support: Sequence[Callable[[Plan, Context], None]]
    of_permits: Sequence[Callable[[Plan, list[Permit]], None]]
    of_room: Sequence[Callable[[Plan, Context], None]]
    """Not asked of an undo: that is tried whatever the quota says, and reports what it cannot do."""
