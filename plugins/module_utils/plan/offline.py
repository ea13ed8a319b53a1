"""Plans with no cloud: two sets of files against each other, and a survey of one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..resources.registry import KIND_OF
from ..resources.subject import working_copy
from ..resources.world import World
from ..state.model import Revision, Stack
from ..template.bundle import Bundle
from ..template.expansion import Expansion
from ..values import is_known
from . import guards
from .changes import Preview
from .describing import describe
from .digest import plan_digest
from .goal import Goal
from .permits import permits_of
from .planner import Planner, identity_of
from .protection import check_protection
from .steps import Step
from .unsupported import advice_for

if TYPE_CHECKING:
    from ..run.request import Request


def _assume_done(step: Step) -> None:
    subject = step.subject
    record = subject.record
    record.id, record.phase, record.committed = record.id or f"(the id of {step.address})", "ready", True
    record.properties, record.depends_on = subject.declared, step.depends_on
    record.deletion_policy = step.leaf.deletion_policy
    if step.type.service is None and is_known(subject.declared):
        step.type.reserve(subject)
    subject.world.know(record)
    step.action = None


def compare(name: str, base: Bundle, target: Bundle, request: Request, warn: Callable[[str], None]) -> Preview:
    stack = Stack(name, "00000000-0000-0000-0000-000000000000")
    quiet = World(name, None, lambda sentence: None, KIND_OF)
    first = Expansion(base, identity_of(stack, quiet))
    before = Planner(Goal("deploy", base, drift="ignore"), stack, None, quiet, first, _assume_done).plan()
    records = [working_copy(step.subject.record) for step in before.steps.values()]
    revision = Revision(1, base.to_data(), parameters=first.parameters, outputs=before.outputs, groups=before.groups)
    stack = replace(stack, revision=1, records={record.key: record for record in records})
    goal = Goal(
        "deploy",
        target,
        moved=request.moved,
        replace=tuple(request.replace),
        protect=tuple(request.protect or ()),
        protects_anew=True,
        strategy=request.replace_strategy,
        max_unavailable=request.max_unavailable,
        drift="ignore",
    )
    world = World(name, None, warn, KIND_OF)
    expansion = Expansion(target, identity_of(stack, world))
    plan = Planner(goal, stack, revision, world, expansion).plan()
    for sentence in expansion.warnings:
        warn(sentence)
    guards.check_addresses(plan)
    guards.check_parameters(plan, world)
    permits = permits_of(plan)
    check_protection(plan, permits, world)
    preview = describe(plan, permits, name)
    preview.digest = plan_digest(plan, preview.changes, "no cloud", 0)
    return preview


def survey_resources(expansion: Expansion) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """The resources, and those among them whose types are not supported."""
    world = World("stack", None, expansion.warnings.append, KIND_OF)
    plan = Planner(Goal("deploy", None), Stack("stack", ""), None, world, expansion).plan(tolerate_unsupported=True)
    leaves = [step.leaf for step in plan.steps.values() if step.owner is None] + plan.unsupported
    resources = [{"address": leaf.address, "type": leaf.type, "depends_on": plan.dependencies(leaf)} for leaf in leaves]
    return resources, [
        {"address": leaf.address, "type": leaf.type, "advice": advice_for(leaf.type)} for leaf in plan.unsupported
    ]
