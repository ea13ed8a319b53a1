"""Plans with no cloud: two sets of files against each other, and a survey of one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..model.context import Context
from ..model.resource import working_copy
from ..plan import guards
from ..plan.addresses import as_patterns, is_within
from ..plan.goal import Goal, Operation
from ..plan.permits import permits_of
from ..plan.planner import Planner, expansion_of
from ..plan.protection import check_protection
from ..plan.steps import Step
from ..preview.changes import Preview
from ..preview.describing import describe
from ..preview.digest import plan_digest
from ..state.records import Revision, Stack
from ..template.bundle import Bundle
from ..template.expansion import Expansion
from ..template.kept_values import with_kept_values
from ..types.registry import TYPES
from ..values import is_known

if TYPE_CHECKING:
    from ..run.request import Request


def _assume_done(step: Step) -> None:
    resource = step.resource
    record = resource.record
    record.id, record.phase, record.committed = record.id or f"(the id of {step.address})", "ready", True
    record.properties, record.depends_on = resource.declared, step.depends_on
    record.deletion_policy = step.leaf.deletion_policy
    if step.type.service is None and is_known(resource.declared):
        step.type.reserve(resource)
    resource.index.add(record)
    step.action = None


def compare_files(name: str, base: Bundle, target: Bundle, request: Request, warn: Callable[[str], None]) -> Preview:
    stack = Stack(name, "00000000-0000-0000-0000-000000000000")
    target = with_kept_values(target, base) if request.keep_parameters else target
    quiet = Context(name, None, lambda sentence: None, TYPES)
    first = expansion_of(base, stack, quiet)
    before = Planner(Goal(Operation.DEPLOY, base, drift="ignore"), stack, None, quiet, first, _assume_done).plan()
    records = [working_copy(step.resource.record) for step in before.steps.values()]
    revision = Revision(1, base.to_data(), parameters=first.parameters, outputs=before.outputs, groups=before.groups)
    stack = replace(stack, revision=1, records={record.key: record for record in records})
    goal = Goal(
        Operation.DEPLOY,
        target,
        moved=request.moved,
        imports=request.imports,
        replace=as_patterns(request.replace, before.steps),
        protect=tuple(request.protect or ()),
        protects_anew=True,
        strategy=request.replace_strategy,
        max_unavailable=request.max_unavailable,
        drift="ignore",
    )
    context = Context(name, None, warn, TYPES)
    expansion = expansion_of(target, stack, context)
    plan = Planner(goal, stack, revision, context, expansion).plan()
    for sentence in expansion.warnings:
        warn(sentence)
    guards.check_addresses(plan)
    guards.check_parameters(plan, context)
    permits = permits_of(plan)
    check_protection(plan, permits, context)
    preview = describe(plan, permits, name)
    for change in preview.changes:
        step, asked = plan.steps.get(change.address), any(is_within(change.address, each) for each in request.imports)
        was_external = step is not None and any(each.external for each in step.resource.siblings)
        if step and change.action == "create" and not step.leaf.external_id and (asked or was_external):
            change.action, change.reason, change.properties = "import", "only the cloud can tell how it differs", []
    preview.digest = plan_digest(plan, preview.changes, "no cloud", 0)
    return preview


def survey_resources(expansion: Expansion) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """The resources, and those among them whose types are not supported."""
    context = Context("stack", None, expansion.warnings.append, TYPES)
    plan = Planner(Goal(Operation.DEPLOY, None), Stack("stack", ""), None, context, expansion).plan(
        tolerate_unsupported=True
    )
    leaves = [step.leaf for step in plan.steps.values() if step.owner is None] + plan.unsupported
    resources = [{"address": leaf.address, "type": leaf.type, "depends_on": plan.dependencies(leaf)} for leaf in leaves]
    return resources, [
        {"address": leaf.address, "type": leaf.type, "advice": TYPES.advice_for(leaf.type)} for leaf in plan.unsupported
    ]
