"""From a goal, the records and the cloud to a plan. Nothing here writes."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache
from typing import Any

from ..cloud.kinds import kind_of
from ..errors import HearthError, OwnFault
from ..model.context import Context, Outlook
from ..model.index import ObjectId
from ..model.link_index import LinkIndex
from ..model.resource import Resource
from ..model.schema import Invalid
from ..state.records import Record, Revision, Stack
from ..template.bundle import Bundle
from ..template.expansion import Expansion
from ..template.nodes import Container, Identity, Leaf, Values
from ..template.problems import Problem, TemplateError
from . import followers
from .addresses import parent_of
from .baseline import Baseline, Baselines
from .claims import Claims
from .forecast import Forecast
from .goal import Goal, Operation
from .incoming import entanglements
from .linking import LinkPlanner, Returns, handed_on, holders_of
from .members import Membership
from .moves import Moves, handovers
from .observing import observe
from .passes import Hints, Pass
from .releasing import as_released, released
from .resolving import located
from .rolling import Roller
from .steps import Plan, Step, is_retained

_MOST_PASSES = 30


def expansion_of(bundle: Bundle, stack: Stack, context: Context) -> Expansion:
    nested = {address: (name, id) for address, (name, id) in stack.adopted.get("nested", {}).items()}
    place = ("", "") if context.offline else (context.cloud.project_id, context.cloud.region)

    @cache
    def zones() -> list[str]:
        if context.offline:
            return ["nova"]
        listed = context.cloud.compute.get("/os-availability-zone")["availabilityZoneInfo"]
        return [zone["zoneName"] for zone in listed]

    name = stack.adopted.get("name", stack.name)
    identity = Identity(name, stack.id, *place, nested=nested, availability_zones=zones)
    return Expansion(bundle, identity, previews=context.offline or context.foresight.previews)


def evaluate_outputs(expansion: Expansion | None, values: Values, warn: Callable[[str], None]) -> dict[str, Any]:
    outputs = {}
    for output in expansion.outputs if expansion else ():
        try:
            value = output.value(values)
        except HearthError as error:
            warn(f"The output '{output.name}' cannot be computed, and is null: {error}")
            value = None
        outputs[output.name] = {"value": value, "description": output.description}
    return outputs


class Planner:
    def __init__(
        self,
        goal: Goal,
        stack: Stack,
        base: Revision | None,
        context: Context,
        expansion: Expansion | None,
        assume: Callable[[Step], None] | None = None,
        unanswered: Collection[Record] = (),
    ) -> None:
        self.goal, self.stack, self.base, self.context, self.expansion = goal, stack, base, context, expansion
        context.alarm_receiver = goal.bundle.alarm_receiver if goal.bundle else ""
        self._assume, self._unanswered = assume, unanswered
        self._visit: Callable[[Pass, Leaf | Container], None] = Pass.visit
        self._unseen: dict[str, str] = {}
        self._moves = Moves(goal, stack, base)
        self._baselines = Baselines(self._suppose)

    def plan(self, tolerate_unsupported: bool = False) -> Plan:
        resources, hints = [self._moves.placed(resource) for resource in self._observe()], Hints()
        while True:
            plan, one_pass, hints = self._passes(self.goal, resources, hints)
            problems = [*([] if tolerate_unsupported else one_pass.unsupported()), *one_pass.problems]
            if not problems:
                problems, returns = self._make_way(plan)
                if (returns := hints.returns | returns) != hints.returns:
                    hints = replace(hints, returns=returns)
                    continue
            # An undo goes round what it cannot bring back, and restores the rest.
            obstacles = {each.address: each.message.rstrip(".") for each in problems if self.goal.undoing}
            if obstacles.keys() <= hints.obstacles.keys():
                break
            hints = replace(hints, obstacles=obstacles | hints.obstacles)
        if problems:
            raise TemplateError(problems)
        plan.protect, plan.unseen = self._moves.protect(plan), self._unseen
        plan.outputs = evaluate_outputs(
            self.expansion, Forecast(plan.steps, one_pass.remembered, True), self.context.warn
        )
        return plan

    def survey(self, visit: Callable[[Pass, Leaf | Container], None]) -> Plan:
        """Only the passes, with each node going through `visit`."""
        self._visit = visit
        plan, one_pass, _ = self._passes(self.goal, [self._moves.placed(each) for each in self._observe()], Hints())
        if problems := [*one_pass.unsupported(), *one_pass.problems]:
            raise TemplateError(problems)
        return plan

    def _passes(self, goal: Goal, resources: list[Resource], hints: Hints) -> tuple[Plan, Pass, Hints]:
        """Goes over the template until a pass learns nothing new."""
        doomed: set[ObjectId] = set()
        for _ in range(_MOST_PASSES):
            outlook = self.context.outlook = Outlook(doomed=doomed, ending=goal.action == Operation.DELETE)
            outlook.restores = goal.restores
            stored = {*self.stack.records, *(record.key for record in goal.discards)}
            plan = Plan(goal, self.expansion, _with_hints(resources, hints), self.base, stored)
            plan.released = hints.released
            outlook.links = LinkIndex(holders_of(plan.observed.values()), handed_on=hints.handed_on)
            outlook.remade = hints.returns.remade
            plan.moves = {
                key: self.stack.records[key].address
                for key, resource in plan.observed.items()
                if key in self.stack.records and self.stack.records[key].address != resource.record.address
            }
            one_pass, membership = self._one_pass(plan, hints)
            outlook.doomed = {each.object_id for each in plan.leaving() if each.record.id and not is_retained(each)}
            learnt = self._learn(plan, one_pass, membership, hints)
            to_reapply = outlook.doomed != doomed and any(
                step.type.comparison.to_reapply(step.resource).keys() - step.resource.changed for step in _kept(plan)
            )
            if learnt == hints and not to_reapply:
                plan.notes += membership.notes
                return plan, one_pass, hints
            hints, doomed = learnt, outlook.doomed
        raise OwnFault(f"its plan still changed after {_MOST_PASSES} passes over the template, so nothing was done")

    def _suppose(self, goal: Goal, resources: list[Resource], baselines: dict[str, Baseline]) -> Plan:
        outlook = self.context.outlook
        try:
            return self._passes(goal, resources, Hints(baselines=baselines))[0]
        finally:
            self.context.outlook = outlook

    def _observe(self) -> list[Resource]:
        records = {record.key: record for record in self.goal.discards} | self.stack.records
        for record in self.goal.revision.records if self.goal.revision else ():
            # What lives in the state alone, such as a random string, comes back as it was.
            if record.key not in records and self.context.types.named(record.type).service is None:
                records[record.key] = replace(record, retired=True)
        for record in records.values():
            self.context.index.add(record)
        resources = observe(
            self.context, records.values(), self._unseen if self.goal.action == Operation.INFO else None
        )
        if self.expansion and not self.context.offline:
            for machine in set(self.context.types.machines.values()):
                machine.read_ahead(self.context, list(records.values()))
        return resources

    def _one_pass(self, plan: Plan, hints: Hints) -> tuple[Pass, Membership]:
        one_pass = Pass(plan, self.context, self.stack, hints, self._assume, self._unanswered)
        membership = Membership(plan.goal, self.stack, self._moves.groups, plan.observed, hints.temporary)
        try:
            for node in self.expansion.nodes(one_pass.values, membership) if self.expansion else ():
                self._visit(one_pass, node)
        except TemplateError as error:
            raise TemplateError([*one_pass.unsupported(), *one_pass.problems, *error.problems]) from None
        plan.groups = membership.groups
        _describe_groups(plan)
        return one_pass, membership

    def _learn(self, plan: Plan, one_pass: Pass, membership: Membership, hints: Hints) -> Hints:
        roller = Roller(plan, membership.has_failed)
        roller.roll()
        wanted = one_pass.missed | hints.promised.keys() | _own_names(plan, self.context)
        promised = {name: id for name, id in one_pass.promised().items() if name in wanted} if wanted else {}
        return Hints(
            hints.handovers | handovers(plan) | self._moves.returns(plan),
            promised,
            followers.link(plan),
            roller.temporary,
            released(plan),
            hints.baselines if plan.goal.supposes else self._baselines.after(plan, bool(one_pass.problems)),
            hints.obstacles,
            handed_on(plan, self.context.outlook),
            hints.returns,
        )

    def _make_way(self, plan: Plan) -> tuple[list[Problem], Returns]:
        """Notes in the plan who gives up a claim, and which links stand back."""
        mistakes, returns = [], Returns()
        if plan.acting():
            claims = Claims(plan)
            mistakes = claims.rivalries()
            for step in plan.acting():
                try:
                    claims.foresee(step)
                except Invalid as mistake:
                    mistakes.append((step, mistake))
            returns = Returns(claims.remade)
        if not (mistakes or self.context.offline):
            links = LinkPlanner(plan, self.context.outlook)
            links.foresee()
            mistakes, returns = links.mistakes or entanglements(plan), returns | links.returns
        found = (located(step.leaf, [mistake], step.resource.declared) for step, mistake in mistakes)
        return [each for error in found for each in error.problems], returns


def _with_hints(resources: list[Resource], hints: Hints) -> dict[str, Resource]:
    found = {resource.record.key: resource for resource in resources}
    for key, (address, owner) in hints.handovers.items():
        found[key] = replace(found[key], record=replace(found[key].record, address=address, owner=owner))
    for key in hints.released:
        found[key] = replace(found[key], record=as_released(found[key].record))
    return found


def _kept(plan: Plan) -> list[Step]:
    return [step for step in plan.steps.values() if not (step.is_new or step.missing or step.resource.record.external)]


def _own_names(plan: Plan, context: Context) -> set[tuple[str, str]]:
    """The names by which resources refer to the stack's own objects."""
    found = {key.partition(":"): id for step in plan.steps.values() for key, id in step.lookups.items()}
    return {(kind, name) for (kind, _, name), id in found.items() if context.index.find(kind_of(kind), id)}


def _describe_groups(plan: Plan) -> None:
    """Notes what a later scale needs to know of each group without expanding the template."""
    for state in plan.groups.values():
        state.stacks = {}
    for address, container in plan.containers.items():
        if container.group and address in plan.groups:
            group, state = container.group, plan.groups[address]
            state.id, state.cooldown = container.id, group.cooldown
            state.limits = [group.min_size, group.max_size] if group.autoscaling else []
        if state_around := plan.groups.get(parent_of(address)):
            state_around.stacks[container.id] = address.rpartition("/")[2]
