"""From a goal, the records and the cloud to a plan. Nothing here writes."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache
from typing import Any

from ..errors import HearthError, OwnFault
from ..resources.registry import type_named
from ..resources.schema import Invalid
from ..resources.server_addresses import read_ahead
from ..resources.servers import SERVER
from ..resources.subject import Subject
from ..resources.world import ObjectId, Outlook, World
from ..state.model import Record, Revision, Stack
from ..template.expansion import Expansion
from ..template.nodes import Identity, Values
from ..template.problems import Problem, TemplateError
from . import followers
from .addresses import parent_of
from .baseline import Baseline, Baselines
from .claims import Claims
from .forecast import Forecast
from .goal import Goal
from .members import Membership
from .moves import Moves, handovers
from .observing import observe
from .releasing import as_released, released
from .resolving import kind_of, located
from .rolling import Roller
from .steps import Plan, Step, is_retained
from .unsupported import problem_of
from .walking import Hints, Walk

_MOST_PASSES = 30


def identity_of(stack: Stack, world: World) -> Identity:
    nested = {address: (name, id) for address, (name, id) in stack.adopted.get("nested", {}).items()}
    place = ("", "") if world.offline else (world.cloud.project_id, world.cloud.region)

    @cache
    def zones() -> list[str]:
        if world.offline:
            return ["nova"]
        listed = world.cloud.compute.get("/os-availability-zone")["availabilityZoneInfo"]
        return [zone["zoneName"] for zone in listed]

    return Identity(stack.adopted.get("name", stack.name), stack.id, *place, nested=nested, availability_zones=zones)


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
        world: World,
        expansion: Expansion | None,
        assume: Callable[[Step], None] | None = None,
        unanswered: Collection[Record] = (),
    ) -> None:
        self.goal, self.stack, self.base, self.world, self.expansion = goal, stack, base, world, expansion
        self._assume, self._unanswered = assume, unanswered
        self._unseen: dict[str, str] = {}
        self._moves = Moves(goal, stack, base)
        self._baselines = Baselines(self._suppose)

    def plan(self, tolerate_unsupported: bool = False) -> Plan:
        subjects, hints = [self._moves.placed(subject) for subject in self._observe()], Hints()
        while True:
            plan, walk, hints = self._passes(self.goal, subjects, hints)
            problems = [*([] if tolerate_unsupported else map(problem_of, plan.unsupported)), *walk.problems]
            problems = problems or self._settle_claims(plan)
            # An undo goes round what it cannot bring back, and restores the rest.
            obstacles = {each.address: each.message.rstrip(".") for each in problems if self.goal.undoing}
            if obstacles.keys() <= hints.obstacles.keys():
                break
            hints = replace(hints, obstacles=obstacles | hints.obstacles)
        if problems:
            raise TemplateError(problems)
        plan.protect, plan.unseen = self._moves.protect(plan), self._unseen
        plan.outputs = evaluate_outputs(self.expansion, Forecast(plan.steps, walk.remembered, True), self.world.warn)
        return plan

    def _passes(self, goal: Goal, subjects: list[Subject], hints: Hints) -> tuple[Plan, Walk, Hints]:
        """Walks the template until a pass learns nothing new."""
        doomed: set[ObjectId] = set()
        for _ in range(_MOST_PASSES):
            outlook = self.world.outlook = Outlook(doomed=doomed, ending=goal.action == "delete")
            plan = Plan(goal, self.expansion, _with_hints(subjects, hints), self.base, set(self.stack.records))
            plan.released = hints.released
            plan.moves = {
                key: self.stack.records[key].address
                for key, subject in plan.observed.items()
                if key in self.stack.records and self.stack.records[key].address != subject.record.address
            }
            walk, membership = self._walk(plan, hints)
            outlook.doomed = {each.object_id for each in plan.leaving() if each.record.id and not is_retained(each)}
            learnt = self._learn(plan, walk, membership, hints)
            stirred = outlook.doomed != doomed and any(
                step.type.stirred(step.subject).keys() - step.subject.changed for step in _kept(plan)
            )
            if learnt == hints and not stirred:
                plan.notes += membership.notes
                return plan, walk, hints
            hints, doomed = learnt, outlook.doomed
        raise OwnFault(f"its plan still changed after {_MOST_PASSES} passes over the template, so nothing was done")

    def _suppose(self, goal: Goal, subjects: list[Subject], baselines: dict[str, Baseline]) -> Plan:
        outlook = self.world.outlook
        try:
            return self._passes(goal, subjects, Hints(baselines=baselines))[0]
        finally:
            self.world.outlook = outlook

    def _observe(self) -> list[Subject]:
        records = dict(self.stack.records)
        for record in self.goal.revision.records if self.goal.revision else ():
            # What lives in the state alone, such as a random string, comes back as it was.
            if record.key not in records and type_named(record.type).service is None:
                records[record.key] = replace(record, retired=True)
        for record in records.values():
            self.world.know(record)
        subjects = observe(self.world, records.values(), self._unseen if self.goal.action == "info" else None)
        if self.expansion and not self.world.offline:
            servers = [subject for subject in subjects if subject.type is SERVER]
            read_ahead(self.world, (port for server in servers for port in server.before["ports"] or []))
        return subjects

    def _walk(self, plan: Plan, hints: Hints) -> tuple[Walk, Membership]:
        walk = Walk(plan, self.world, self.stack, hints, self._assume, self._unanswered)
        membership = Membership(plan.goal, self.stack, self._moves.groups, plan.observed, hints.temporary)
        try:
            for node in self.expansion.walk(walk.values, membership) if self.expansion else ():
                walk.visit(node)
        except TemplateError as error:
            raise TemplateError([*map(problem_of, plan.unsupported), *walk.problems, *error.problems]) from None
        plan.groups = membership.groups
        _describe_groups(plan)
        return walk, membership

    def _learn(self, plan: Plan, walk: Walk, membership: Membership, hints: Hints) -> Hints:
        roller = Roller(plan, membership.has_failed)
        roller.roll()
        wanted = walk.missed | hints.promised.keys() | _own_names(plan, self.world)
        promised = {name: id for name, id in walk.promised().items() if name in wanted} if wanted else {}
        return Hints(
            hints.handovers | handovers(plan) | self._moves.returns(plan),
            promised,
            followers.link(plan),
            roller.temporary,
            released(plan),
            hints.baselines if plan.goal.supposes else self._baselines.after(plan, bool(walk.problems)),
            hints.obstacles,
        )

    def _settle_claims(self, plan: Plan) -> list[Problem]:
        if not plan.acting():
            return []
        claims = Claims(plan)
        mistakes = claims.rivalries()
        for step in plan.acting():
            try:
                claims.foresee(step)
            except Invalid as mistake:
                mistakes.append((step, mistake))
        return [
            each for step, mistake in mistakes for each in located(step.leaf, [mistake], step.subject.declared).problems
        ]


def _with_hints(subjects: list[Subject], hints: Hints) -> dict[str, Subject]:
    found = {subject.record.key: subject for subject in subjects}
    for key, (address, owner) in hints.handovers.items():
        found[key] = replace(found[key], record=replace(found[key].record, address=address, owner=owner))
    for key in hints.released:
        found[key] = replace(found[key], record=as_released(found[key].record))
    return found


def _kept(plan: Plan) -> list[Step]:
    return [step for step in plan.steps.values() if not (step.is_new or step.missing or step.subject.record.external)]


def _own_names(plan: Plan, world: World) -> set[tuple[str, str]]:
    """The names by which resources refer to the stack's own objects."""
    found = {key.partition(":"): id for step in plan.steps.values() for key, id in step.lookups.items()}
    return {(kind, name) for (kind, _, name), id in found.items() if world.record_with_id(kind_of(kind), id)}


def _describe_groups(plan: Plan) -> None:
    """Notes what a later scale needs to know of each group without expanding the template."""
    for state in plan.groups.values():
        state.stacks = {}
    for address, container in plan.containers.items():
        if container.group:
            group, state = container.group, plan.groups[address]
            state.id, state.cooldown = container.id, group.cooldown
            state.limits = [group.min_size, group.max_size] if group.autoscaling else []
        if state_around := plan.groups.get(parent_of(address)):
            state_around.stacks[container.id] = address.rpartition("/")[2]
