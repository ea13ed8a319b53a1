"""One pass over a bundle: a step for each resource, in dependency order."""

from __future__ import annotations

import secrets
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..cloud.kinds import STILL_NEEDED, kind_of
from ..model.context import Context
from ..model.index import ObjectId
from ..model.link_index import Link
from ..model.machine import Machine, Part
from ..model.resource import Resource, default_name
from ..model.resource_type import ResourceType
from ..model.schema import Invalid, LookUp, Properties, references
from ..state.records import Record, Stack
from ..template.nodes import Container, Leaf, Values
from ..template.problems import Problem, TemplateError
from ..values import Unknown, reveal
from .baseline import Baseline
from .choosing import Chooser
from .forecast import Forecast
from .incoming import refusal_of
from .linking import Returns
from .moves import Destinations
from .observing import exists
from .pins import projects_as_sent
from .resolving import Resolver, has_gone, located, resolve
from .steps import Plan, Resolve, Step


@dataclass
class Hints:
    """What one pass learns too late to use, for the next."""

    handovers: Destinations = field(default_factory=dict)
    promised: dict[tuple[str, str], Any] = field(default_factory=dict)
    """By kind and name, the ids of the stack's own resources."""
    followers: set[str] = field(default_factory=set)
    temporary: dict[str, int] = field(default_factory=dict)
    released: dict[str, str] = field(default_factory=dict)
    baselines: dict[str, Baseline] = field(default_factory=dict)
    obstacles: dict[str, str] = field(default_factory=dict)
    """By address, why an undo cannot bring the resource back as it was."""
    handed_on: frozenset[Link] = frozenset()
    returns: Returns = field(default_factory=Returns)


class Pass:
    def __init__(
        self,
        plan: Plan,
        context: Context,
        stack: Stack,
        hints: Hints,
        assume: Callable[[Step], None] | None,
        unanswered: Iterable[Record] = (),
    ) -> None:
        """`assume` pretends that each step is done as soon as it is planned.

        `unanswered` are an earlier run's creates that left no trace. Their keys are used again, so that an object
        which turns up late is known as a twin.
        """
        self._unanswered = {(each.address, each.type): each.key for each in unanswered}
        self._gone: dict[ObjectId, str] = {}
        """The objects that are missing and stay so, each with words for it."""
        self.plan, self.context, self.stack, self.hints, self._assume = plan, context, stack, hints, assume
        self.remembered: Mapping[str, Record] = (
            {each.address: each for each in plan.goal.revision.records} if plan.goal.revision else {}
        )
        self.values = Forecast(plan.steps, self.remembered)
        self.problems: list[Problem] = []
        self.missed: set[tuple[str, str]] = set()
        self.pinned: dict[str, dict[str, Any]] = {}
        """By address, the `lookups` of an object that has no record yet."""
        self._held: defaultdict[str, list[Resource]] = defaultdict(list)
        self._owned: defaultdict[str | None, list[Resource]] = defaultdict(list)
        for resource in plan.observed.values():
            self._held[resource.record.address].append(resource)
            self._owned[resource.record.owner].append(resource)

    def visit(self, node: Leaf | Container) -> None:
        if isinstance(node, Container):
            self.plan.containers[node.address] = node
        elif node.type not in self.context.types.by_name:
            self.plan.unsupported.append(node)
        else:
            try:
                self._visit_leaf(node, self.context.types.by_name[node.type])
            except TemplateError as error:
                self.problems += error.problems
            except Invalid as mistake:
                self.problems += located(node, [mistake], node.properties(self.values)).problems

    def _pins(self, address: str) -> dict[str, Any]:
        records = [each.record for each in sorted(self._held[address], key=lambda each: not each.record.retired)]
        records += [self.remembered[address]] if address in self.remembered else []
        pins = dict(self.pinned.get(address, {}))
        for record in records:
            pins |= projects_as_sent(self.context.types.named(record.type), record) | record.lookups
        return pins

    def _visit_leaf(self, leaf: Leaf, type: ResourceType) -> None:
        pins, blocked = self._pins(leaf.address), leaf.address in self.hints.obstacles
        for key, id in pins.items() if blocked else ():
            kind = kind_of(key.partition(":")[0])
            if self.context.index.find(kind, id) is None and has_gone(self.context, kind, id):
                self._gone[kind, id] = f"{kind} {id}"
        steps = self._plan_leaf(leaf, type, Resolver(self.context, pins, self.hints.promised))
        if blocked or self.plan.goal.supposes:
            return
        if pins and any(step.action for step in steps):
            # What is about to be sent to the cloud must still be there.
            reborn = steps[-1].is_new
            changed = {name: type.properties[name] for name in steps[-1].resource.changed}
            needed = {*STILL_NEEDED, *(prop.lookup for prop in changed.values())}
            needed |= {prop.lookup for _, prop, _ in references(changed, steps[-1].resource.properties)}
            needed |= {"image"} if steps[-1].action == "rebuild" else set()
            unneeded = type.restorable.origins if type.restorable and steps[-1].restore else ()
            resolver = Resolver(
                self.context,
                pins,
                self.hints.promised,
                lambda kind: (reborn or kind in needed) and kind not in unneeded,
            )
            for step in steps:
                del self.plan.steps[step.address]
            steps = self._plan_leaf(leaf, type, resolver)
        for step in steps:
            if step.action and not step.resource.record.external and not self.context.offline:
                self._vet(step)

    def _lacking(self, resource: Resource) -> dict[str, str]:
        """By property, the object that it names and that is gone."""
        found = references(resource.type.properties, resource.properties) if self._gone else ()
        return {name: words for name, prop, id in found if (words := self._gone.get((str(prop.lookup), id)))}

    def _vet(self, step: Step) -> None:
        for name, words in self._lacking(step.resource).items():
            if step.is_new or name in step.resource.changed:
                advice = "" if self.plan.goal.undoing else ". A deploy with drift: repair makes that again"
                raise Invalid(f"it needs {words}, which is gone{advice}", name)
        step.type.vet(step.resource)

    def _plan_leaf(self, leaf: Leaf, type: ResourceType, resolver: Resolver) -> list[Step]:
        def own(values: Values, look_up: LookUp) -> Properties:
            return resolve(type, leaf, values, look_up, self.context)

        def external(values: Values, look_up: LookUp) -> Properties:
            return {name: prop.default for name, prop in type.properties.items()}

        depends_on = self.plan.dependencies(leaf)
        try:
            if leaf.external_id or type.machine is None:
                function = external if leaf.external_id else own
                steps = [self._add(leaf.address, type, leaf, function, function(self.values, resolver), depends_on)]
            else:
                steps = self._plan_machine(leaf, type.machine, own, resolver, depends_on)
        finally:
            self.missed |= resolver.missed
        for step in steps:
            step.lookups = resolver.found
        return steps

    def _plan_machine(
        self, leaf: Leaf, machine: Machine, own: Resolve, resolver: Resolver, after: list[str]
    ) -> list[Step]:
        given = own(self.values, resolver)

        def add(part: Part) -> Step:
            def function(values: Values, look_up: LookUp) -> Properties:
                return part.derive(own(values, look_up), values, look_up)

            properties = part.derive(given, self.values, resolver)
            return self._add(part.address, part.type, leaf, function, properties, [*after, *part.after])

        held = [*self._held[leaf.address], *self._owned[leaf.address]]
        return list(map(add, machine.parts(leaf.address, given, held, resolver, self.context)))

    def unsupported(self) -> list[Problem]:
        advice_for = self.context.types.advice_for
        return [
            Problem(f"the type {leaf.type} is not supported. {advice_for(leaf.type)}", leaf.place, leaf.address)
            for leaf in self.plan.unsupported
        ]

    def _new_record(self, address: str, type: ResourceType, owner: str | None) -> Record:
        # Random, since markers and default names follow from it, and what an earlier try or life left may bear those.
        key = self._unanswered.get((address, type.name)) or secrets.token_hex(6)
        record = Record(key, address, type.name, owner=owner)
        if "name" in type.properties:
            record.data["default_name"] = default_name(self.stack.name, record)
        return record

    def _add(
        self,
        address: str,
        type: ResourceType,
        leaf: Leaf,
        function: Resolve,
        properties: Properties,
        depends_on: list[str],
    ) -> Step:
        goal, owner = self.plan.goal, leaf.address if address != leaf.address else None
        if leaf.deletion_policy == "Snapshot" and not type.snapshots and owner is None:
            raise Invalid(f"deletion_policy Snapshot is not supported for {type.name}")
        resource = Resource(
            self.context, type, self._new_record(address, type, owner), properties, undoing=goal.undoing
        )
        step = Step(address, type, leaf, function, depends_on, resource, owner)
        step.obstacle = self.hints.obstacles.get(leaf.address)
        lacking = set(self._lacking(resource))
        Chooser(step, self._held[address], goal, self.remembered.get(address), self.hints.baselines, lacking).choose()
        if refusal := refusal_of(step, goal):
            self.problems += located(leaf, [refusal], properties).problems
            # So that what refers to it is not refused too.
            step.resource, step.action = step.previous or step.resource, None
        if step.missing and not step.action:
            self._gone[step.resource.object_id] = address
        self._follow(step)
        if reason := self.hints.returns.steps.get(address):
            step.returns, step.action, step.reason = True, step.action or "update", step.reason or reason
        self.plan.steps[address] = step
        if self._assume:
            self._assume(step)
        self._publish(step)
        return step

    def _follow(self, step: Step) -> None:
        resource = step.resource
        stood_back = resource.saved.get("followed") and (resource.record.phase == "changing" or resource.undoing)
        if not step.is_new and exists(resource) and (stood_back or step.address in self.hints.followers):
            resource.followed = True
            step.action, step.reason = step.action or "update", step.reason or "follows its server"

    def _publish(self, step: Step) -> None:
        outlook, reference = self.context.outlook, reveal(self.values.reference(step.address))
        if isinstance(reference, str | Unknown) and step.type.kind:
            outlook.planned[step.type.kind, reference] = step.resource
        if step.action and step.resource.record.id:
            outlook.changing[step.resource.object_id] = step.resource.changed

    def promised(self) -> dict[tuple[str, str], Any]:
        named = ((step, step.resource.properties.get("name")) for step in self.plan.steps.values())
        return {
            (step.type.kind, name): reveal(self.values.reference(step.address))
            for step, name in named
            if step.type.kind and isinstance(name, str)
        }
