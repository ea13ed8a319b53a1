"""Gives each resource of a bundle the record that it would have, had the engine built what Heat built."""

from __future__ import annotations

import uuid
from collections.abc import Iterator
from functools import partial
from typing import Any

from ...errors import HearthError
from ...model.context import Context
from ...model.importer import Origin
from ...plan.existing import prepare, take_as_done, take_notes
from ...plan.goal import Goal
from ...plan.passes import Hints, Pass
from ...plan.steps import Plan, Step
from ...state.records import GroupState, Record, Stack
from ...template.expansion import Expansion
from ...template.nodes import Container, Group, Leaf, Members
from ...template.problems import Problem, TemplateError
from ...types.registry import TYPES
from ...values import has_secret, is_known
from .heat_api import Tree


class Takeover:
    """One pass over the bundle, in which each step is taken as done by Heat."""

    def __init__(self, heat: Tree, stack: Stack, context: Context, expansion: Expansion, goal: Goal) -> None:
        self._heat, self._context, self._expansion = heat, context, expansion
        self._plan = Plan(goal, expansion, {}, None, ())
        self._one_pass = Pass(self._plan, context, stack, Hints(), self._assume)
        self._ids = {each.id for each in heat.resources.values()}
        self._parts: list[str | None] = []
        """The ids for those parts of the current machine that still wait for their steps."""
        self.groups: dict[str, GroupState] = {}

    def records(self) -> list[Record]:
        plan, one_pass = self._plan, self._one_pass
        try:
            for node in self._expansion.nodes(one_pass.values, self._members):
                self._visit(node)
        except TemplateError as error:
            one_pass.problems += error.problems
        if problems := [*one_pass.unsupported(), *one_pass.problems]:
            raise TemplateError(problems)
        if extra := sorted(self._heat.resources.keys() - plan.steps.keys() - plan.containers.keys()):
            raise HearthError(f"Heat holds resources that its template does not account for: {', '.join(extra[:20])}.")
        for step in plan.steps.values():
            step.resource.record.lookups, step.resource.record.attributes = dict(step.lookups), dict(step.attributes)
            step.type.importer.finish_adoption(step.resource)
        return [step.resource.record for step in plan.steps.values()]

    def witnesses(self) -> Iterator[tuple[str, Any, Any]]:
        """The places where a hidden value can be read back: what they should hold, and what they do."""
        for step in self._plan.steps.values():
            resource = step.resource
            if resource.live is None or resource.record.external or not has_secret(resource.declared):
                continue
            yield from step.type.importer.witnesses(resource, self._origin(step))

    def _visit(self, node: Leaf | Container) -> None:
        if isinstance(node, Leaf) and node.written_type:
            message = f"an {node.written_type} cannot be adopted. Deploy the template as a new stack"
            raise TemplateError([Problem(message, node.place, node.address)])
        held_by_heat = self._heat.resources.get(node.address)
        if held_by_heat is None or (isinstance(node, Container) and held_by_heat.nested is None):
            raise TemplateError([Problem("Heat's stack does not hold it", node.place, node.address)])
        if isinstance(node, Leaf) and node.type in TYPES.by_name and not node.external_id:
            self._parts = prepare(self._one_pass, node, TYPES.by_name[node.type], self._origin_at(node.address), {})
        self._one_pass.visit(node)

    def _members(self, group: Group) -> Members:
        held_by_heat = self._heat.resources.get(group.address)
        held = list(self._heat.inside(held_by_heat.nested).values()) if held_by_heat else []
        held.sort(key=lambda each: (each.created_at, each.name) if group.autoscaling else ("", each.name.zfill(9)))
        state = self.groups[group.address] = GroupState([each.name for each in held], template_size=group.size)
        if group.autoscaling:
            state.serial = len(held)
            state.scaled_size = len(held) if group.size_is_given and len(held) != group.size else None
        elif held_by_heat:
            state.removed = sorted(self._heat.attribute(group.address, "removed_rsrc_list") or ())
            # Heat does not remember which member an id in removal_policies stood for.
            former = [word for word in group.removals if state.removed and not word.isdecimal()]
            state.former = dict(zip(former, [*state.removed, *state.removed[-1:] * len(former)], strict=False))
        return Members(tuple(state.members))

    def _assume(self, step: Step) -> None:
        resource, record = step.resource, step.resource.record
        take_as_done(step)
        if not is_known(resource.declared):
            return  # It refers to a resource whose mistake is reported.
        if not record.external:
            record.id = self._id_of(step)
            resource.live = step.type.look(resource)
            take_notes(resource, self._origin(step))
        self._context.index.add(record)

    def _origin(self, step: Step) -> Origin:
        return self._origin_at(step.owner or step.address)

    def _origin_at(self, address: str) -> Origin:
        held = self._heat.resources[address]
        return Origin(held.id, held.name, partial(self._heat.attribute, address), self._ids)

    def _id_of(self, step: Step) -> str:
        if step.owner and not step.type.moves:
            id = self._parts.pop(0) if self._parts else None
        else:
            id = step.type.importer.adopted_id(step.resource, self._origin(step))
        return id or str(uuid.uuid5(uuid.NAMESPACE_OID, step.resource.record.key))
