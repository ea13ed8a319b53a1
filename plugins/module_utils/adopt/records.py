"""Gives each resource of a bundle the record that it would have, had the engine built what Heat built."""

from __future__ import annotations

import uuid
from collections.abc import Iterator
from typing import Any

from ..errors import HearthError
from ..plan import parts
from ..plan.goal import Goal
from ..plan.resolving import Resolver, resolve
from ..plan.steps import Plan, Step
from ..plan.unsupported import problem_of
from ..plan.walking import Hints, Walk
from ..resources.collections import Body
from ..resources.configs import Config, MultipartMime
from ..resources.registry import BY_NAME
from ..resources.servers import SERVER
from ..resources.subject import Subject
from ..resources.wait_conditions import WaitCondition
from ..resources.wait_handles import Handle
from ..resources.wait_senders import HANDLE_ID, senders
from ..resources.world import World
from ..state.model import GroupState, Record, Stack
from ..template.expansion import Expansion
from ..template.nodes import Container, Group, Leaf, Members
from ..template.problems import Problem, TemplateError
from ..values import has_secret, is_known
from . import servers
from .heat import Tree
from .particulars import LINKS, NOTES
from .pins import pins_of


class Takeover:
    """One walk over the bundle, in which each step is taken as done by Heat."""

    def __init__(self, heat: Tree, stack: Stack, world: World, expansion: Expansion, goal: Goal) -> None:
        self._heat, self._world, self._expansion = heat, world, expansion
        self._plan = Plan(goal, expansion, {}, None, ())
        self._walk = Walk(self._plan, world, stack, Hints(), self._assume)
        self._ids = {each.id for each in heat.resources.values()}
        self._ports: list[Body | None] = []
        """Those of the current server that still wait for their steps."""
        self._nova_ports: list[str] = []
        self.groups: dict[str, GroupState] = {}

    def records(self) -> list[Record]:
        plan, walk = self._plan, self._walk
        try:
            for node in self._expansion.walk(walk.values, self._members):
                self._visit(node)
        except TemplateError as error:
            walk.problems += error.problems
        if problems := [*map(problem_of, plan.unsupported), *walk.problems]:
            raise TemplateError(problems)
        if extra := sorted(self._heat.resources.keys() - plan.steps.keys() - plan.containers.keys()):
            raise HearthError(f"Heat holds resources that its template does not account for: {', '.join(extra[:20])}.")
        for step in plan.steps.values():
            step.subject.record.lookups, step.subject.record.attributes = dict(step.lookups), dict(step.attributes)
            if isinstance(step.type, WaitCondition):
                self._take_as_heard(step.subject)
        return [step.subject.record for step in plan.steps.values()]

    def witnesses(self) -> Iterator[tuple[str, Any, Any]]:
        """The places where a hidden value can be read back: what they should hold, and what they do."""
        for address, step in self._plan.steps.items():
            subject = step.subject
            if subject.live is None or subject.record.external or not has_secret(subject.declared):
                continue
            if isinstance(step.type, Config) and not isinstance(step.type, MultipartMime):
                yield address, subject.data["config"], self._heat.attribute(address, "config")
            elif step.type.name == "OS::Heat::Value":
                yield address, subject.declared["value"], self._heat.attribute(address, "value")
            else:
                observed = step.type.read(subject)
                yield from ((f"{name} of {address}", subject.declared.get(name), observed[name]) for name in observed)

    def _visit(self, node: Leaf | Container) -> None:
        resource = self._heat.resources.get(node.address)
        if resource is None or (isinstance(node, Container) and resource.nested is None):
            raise TemplateError([Problem("Heat's stack does not hold it", node.place, node.address)])
        if isinstance(node, Leaf) and node.type in BY_NAME and not node.external_id:
            type, values = BY_NAME[node.type], self._walk.values
            pins = self._walk.pinned[node.address] = pins_of(self._world, type, resource.id, node.properties(values))
            if type is SERVER:
                look_up = Resolver(self._world, pins)
                server = resolve(type, node, values, look_up, self._world)
                self._ports = (
                    servers.unnamed_ports(self._world, resource.id, server, look_up) if is_known(server) else []
                )
                self._nova_ports = [
                    port["id"] for port in self._ports if port and servers.is_novas(port, resource.name)
                ]
        self._walk.visit(node)

    def _members(self, group: Group) -> Members:
        resource = self._heat.resources.get(group.address)
        held = list(self._heat.inside(resource.nested).values()) if resource else []
        held.sort(key=lambda each: (each.created_at, each.name) if group.autoscaling else ("", each.name.zfill(9)))
        state = self.groups[group.address] = GroupState([each.name for each in held], template_size=group.size)
        if group.autoscaling:
            state.serial = len(held)
            state.scaled_size = len(held) if group.size_is_given and len(held) != group.size else None
        elif resource:
            state.removed = sorted(self._heat.attribute(group.address, "removed_rsrc_list") or ())
            # Heat does not remember which member an id in removal_policies stood for.
            former = [word for word in group.removals if state.removed and not word.isdecimal()]
            state.former = dict(zip(former, [*state.removed, *state.removed[-1:] * len(former)], strict=False))
        return Members(tuple(state.members))

    def _assume(self, step: Step) -> None:
        subject, record = step.subject, step.subject.record
        record.phase, record.committed, record.properties = "ready", True, subject.declared
        record.depends_on, record.deletion_policy = step.depends_on, step.leaf.deletion_policy
        step.action = None
        if not is_known(subject.declared):
            return  # It refers to a resource whose mistake is reported.
        if not record.external:
            record.id = self._id_of(step)
            subject.live = step.type.look(subject)
            self._take_notes(subject)
        self._world.know(record)

    def _id_of(self, step: Step) -> str:
        subject = step.subject
        if step.owner and step.type is parts.PORT:
            port = self._ports.pop(0) if self._ports else None
            return str(port["id"] if port else uuid.uuid5(uuid.NAMESPACE_OID, subject.record.key))
        if isinstance(step.type, Handle):
            # Heat's handle ends with Heat's stack. The servers that come later signal to a new one.
            step.type.vet(subject)
            step.type.reserve(subject)
            return str(subject.data["container"])
        if step.type.name in LINKS:
            return subject.record.key
        return self._heat.resources[step.address].id or str(uuid.uuid5(uuid.NAMESPACE_OID, subject.record.key))

    def _take_notes(self, subject: Subject) -> None:
        type, name = subject.type, (subject.live or {}).get("name")
        if name and "default_name" in subject.data and not subject.properties["name"]:
            subject.data["default_name"] = name
        if type is SERVER:
            subject.data.update(servers.notes(subject, self._ids), nova_ports=self._nova_ports)
        elif type.name in NOTES:
            NOTES[type.name](subject, self._heat)
            subject.live = type.look(subject)
        elif type.service is None:
            type.reserve(subject)

    def _take_as_heard(self, condition: Subject) -> None:
        """The servers that run now have signalled, to Heat."""
        if handle := HANDLE_ID.search(str(condition.properties.get("handle") or condition.properties.get("Handle"))):
            condition.data["start"]["senders"] = sorted(senders(self._world, handle[0]))
