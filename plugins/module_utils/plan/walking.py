"""One pass over a bundle: a step for each resource, in dependency order."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..resources.base import ResourceType
from ..resources.markers import short_hash
from ..resources.registry import BY_NAME
from ..resources.schema import Invalid, LookUp, Properties
from ..resources.servers import SERVER
from ..resources.subject import Subject, default_name
from ..resources.world import World
from ..state.model import Record, Stack
from ..template.nodes import Container, Leaf, Values
from ..template.problems import Problem, TemplateError
from ..values import Unknown, reveal
from . import parts
from .choosing import Chooser
from .forecast import Forecast
from .moves import Destinations
from .observing import exists
from .resolving import ONLY_NETWORK, Resolver, located, resolve
from .steps import Plan, Resolve, Step

# An object outlives the image, flavor, key or snapshot that it was made from, but not these.
_STILL_NEEDED = ("network", "subnet", "port", "router", "floatingip", "security_group", "qos_policy", ONLY_NETWORK)


@dataclass
class Hints:
    """What one pass learns too late to use, for the next."""

    handovers: Destinations = field(default_factory=dict)
    promised: dict[tuple[str, str], Any] = field(default_factory=dict)
    """By kind and name, the ids of the stack's own resources."""
    followers: set[str] = field(default_factory=set)
    temporary: dict[str, int] = field(default_factory=dict)


class Walk:
    def __init__(
        self, plan: Plan, world: World, stack: Stack, hints: Hints, assume: Callable[[Step], None] | None
    ) -> None:
        """`assume` pretends that each step is done as soon as it is planned."""
        self.plan, self.world, self.stack, self.hints, self._assume = plan, world, stack, hints, assume
        self.remembered: Mapping[str, Record] = (
            {each.address: each for each in plan.goal.revision.records} if plan.goal.revision else {}
        )
        self.values = Forecast(plan.steps, self.remembered)
        self.problems: list[Problem] = []
        self.missed: set[tuple[str, str]] = set()
        self.pinned: dict[str, dict[str, Any]] = {}
        """By address, the `lookups` of an object that has no record yet."""
        self._held: defaultdict[str, list[Subject]] = defaultdict(list)
        self._owned: defaultdict[str | None, list[Subject]] = defaultdict(list)
        for subject in plan.observed.values():
            self._held[subject.record.address].append(subject)
            self._owned[subject.record.owner].append(subject)

    def visit(self, node: Leaf | Container) -> None:
        if isinstance(node, Container):
            self.plan.containers[node.address] = node
        elif node.type not in BY_NAME:
            self.plan.unsupported.append(node)
        else:
            try:
                self._visit_leaf(node, BY_NAME[node.type])
            except TemplateError as error:
                self.problems += error.problems
            except Invalid as mistake:
                self.problems += located(node, [mistake], node.properties(self.values)).problems

    def _pins(self, address: str) -> dict[str, Any]:
        records = [each.record for each in sorted(self._held[address], key=lambda each: not each.record.retired)]
        records += [self.remembered[address]] if address in self.remembered else []
        return self.pinned.get(address, {}) | {key: id for record in records for key, id in record.lookups.items()}

    def _visit_leaf(self, leaf: Leaf, type: ResourceType) -> None:
        pins = self._pins(leaf.address)
        steps = self._plan_leaf(leaf, type, Resolver(self.world, pins, self.hints.promised))
        if pins and any(step.action for step in steps):
            # What is about to be sent to the cloud must still be there.
            reborn = steps[-1].is_new
            resolver = Resolver(self.world, pins, self.hints.promised, lambda kind: reborn or kind in _STILL_NEEDED)
            for step in steps:
                del self.plan.steps[step.address]
            steps = self._plan_leaf(leaf, type, resolver)
        for step in steps:
            if step.action and not step.subject.record.external and not self.world.offline:
                step.type.vet(step.subject)

    def _plan_leaf(self, leaf: Leaf, type: ResourceType, resolver: Resolver) -> list[Step]:
        def own(values: Values, look_up: LookUp) -> Properties:
            return resolve(type, leaf, values, look_up, self.world)

        def external(values: Values, look_up: LookUp) -> Properties:
            return {name: prop.default for name, prop in type.properties.items()}

        depends_on = self.plan.dependencies(leaf)
        try:
            if leaf.external_id or type is not SERVER:
                function = external if leaf.external_id else own
                steps = [self._add(leaf.address, type, leaf, function, function(self.values, resolver), depends_on)]
            else:
                steps = self._plan_server(leaf, own, resolver, depends_on)
        finally:
            self.missed |= resolver.missed
        for step in steps:
            step.lookups = resolver.found
        return steps

    def _plan_server(self, leaf: Leaf, own: Resolve, resolver: Resolver, depends_on: list[str]) -> list[Step]:
        server = own(self.values, resolver)
        layout = parts.lay_out(leaf.address, server, self._owned[leaf.address], resolver, self.world)

        def add(
            address: str,
            type: ResourceType,
            derive: Callable[[Properties, Values, LookUp], Properties],
            after: list[str],
        ) -> Step:
            def function(values: Values, look_up: LookUp) -> Properties:
                return derive(own(values, look_up), values, look_up)

            return self._add(
                address, type, leaf, function, derive(server, self.values, resolver), [*depends_on, *after]
            )

        def port(index: int) -> Callable[[Properties, Values, LookUp], Properties]:
            return lambda server, _, look_up: parts.port_properties(
                server, parts.entries(server, look_up)[index], self.world
            )

        def association(index: int) -> Callable[[Properties, Values, LookUp], Properties]:
            return lambda server, values, look_up: {
                "floatingip_id": parts.entries(server, look_up)[index]["floating_ip"],
                "port_id": parts.port_ids(server, layout, values, look_up)[index],
                "fixed_ip_address": None,
            }

        def with_ports(server: Properties, values: Values, look_up: LookUp) -> Properties:
            return server | {"ports": parts.port_ids(server, layout, values, look_up)}

        ports = list(layout.ports.values())
        steps = [add(address, parts.PORT, port(index), []) for index, address in layout.ports.items()]
        steps += [
            add(address, parts.ASSOCIATION, association(index), ports) for index, address in layout.associations.items()
        ]
        return [*steps, add(leaf.address, SERVER, with_ports, [step.address for step in steps])]

    def _new_record(self, address: str, type: ResourceType, owner: str | None) -> Record:
        keys = (short_hash(self.stack.id, address, self.stack.revision, number) for number in itertools.count())
        record = Record(next(key for key in keys if key not in self.plan.observed), address, type.name, owner=owner)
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
        if leaf.deletion_policy == "Snapshot" and not type.can_snapshot and owner is None:
            raise Invalid(f"deletion_policy Snapshot is not supported for {type.name}")
        subject = Subject(self.world, type, self._new_record(address, type, owner), properties, restoring=goal.undoing)
        step = Step(address, type, leaf, function, depends_on, subject, owner)
        Chooser(step, self._held[address], goal, self.remembered.get(address)).choose()
        self._follow(step)
        self.plan.steps[address] = step
        if self._assume:
            self._assume(step)
        self._publish(step)
        return step

    def _follow(self, step: Step) -> None:
        subject = step.subject
        stood_back = subject.saved.get("followed") and (subject.record.phase == "changing" or subject.restoring)
        if not step.is_new and exists(subject) and (stood_back or step.address in self.hints.followers):
            subject.followed = True
            step.action, step.reason = step.action or "update", step.reason or "follows its server"

    def _publish(self, step: Step) -> None:
        outlook, reference = self.world.outlook, reveal(self.values.reference(step.address))
        if isinstance(reference, str | Unknown) and (step.type.service or isinstance(reference, Unknown)):
            outlook.planned[reference] = step.subject
        if step.action and step.subject.record.id:
            outlook.changing[step.subject.record.id] = step.subject.changed

    def promised(self) -> dict[tuple[str, str], Any]:
        named = ((step, step.subject.properties.get("name")) for step in self.plan.steps.values())
        return {
            (step.type.kind, name): reveal(self.values.reference(step.address))
            for step, name in named
            if step.type.kind and isinstance(name, str)
        }
