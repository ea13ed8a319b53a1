"""Puts a plan's batches and hooks one after another, in an order that its dependencies allow."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ..state.schedule import Batch
from .addresses import membership, natural_order
from .batch_sizes import in_batches
from .hooks import Hook, hooks_of_deletes, hooks_of_steps
from .observing import exists
from .ordering import BatchEnd, build_graph, end_of, start_of
from .remote_work import SshRound, farewells, remote_steps
from .steps import Plan, Step


@dataclass(frozen=True)
class Begin:
    batch: Batch


@dataclass(frozen=True)
class End:
    batch: Batch


Moment = Begin | End | Hook | SshRound
_OVER_SSH = "pre-run"
"""A config that runs over SSH is held back as by a hook, but shares its pause with all others that are ready."""


def is_rolled(step: Step) -> bool:
    """A change that a server does not notice, such as one of its metadata, needs no batch."""
    is_server = step.type.machine is not None and not step.resource.record.external
    return is_server and (step.takes_down or step.action in ("create", "replace"))


class Timeline:
    def __init__(self, plan: Plan, unchecked: list[str]) -> None:
        """`unchecked` are servers that an earlier run drained or changed, and that nobody has checked since."""
        self._plan, goal = plan, plan.goal
        self.graph = build_graph(plan)
        self.moments: list[Moment] = [End(Batch(None, unchecked))] if unchecked else []
        self.after: dict[Any, int] = {}
        """For the nodes that are held back, how many moments come before each."""
        self._has_batches = bool(goal.serial or "batches" in goal.pause)
        self._servers = {
            start_of(step.address): step for step in plan.acting() if self._has_batches and is_rolled(step)
        }
        for hook in hooks_of_steps(plan) if "hooks" in goal.pause else ():
            self._insert(hook)
        for step in remote_steps(plan):
            self._insert(Hook(step.address, _OVER_SSH))
        self._leave(early=True)
        self.begun = len(self.moments)
        """How many moments come before any step."""
        self._build()
        self.built = len(self.moments)
        """How many moments there are until all servers are checked."""
        self._leave(early=False)

    def _insert(self, hook: Hook) -> None:
        if hook.name.startswith("pre-"):
            node = start_of(hook.address)
            self.graph.add_edges_from([*((first, hook) for first in self.graph.predecessors(node)), (hook, node)])
        else:
            node = end_of(self._plan, hook.address)
            self.graph.add_edges_from([*((hook, later) for later in self.graph.successors(node)), (node, hook)])

    def _build(self) -> None:
        """Kahn's algorithm, which stops at each hook, at each server, and at the end of an unchecked batch."""
        waiting = dict(self.graph.in_degree())
        ready = deque(node for node, count in waiting.items() if count == 0)
        hooks: deque[Hook] = deque()
        remote: list[Hook] = []
        ends: list[BatchEnd] = []
        units: dict[tuple[str | None, Any], list[Step]] = {}
        rank = {step: index for index, step in enumerate(self._servers.values())}
        batch: Batch | None = None
        unit: tuple[str | None, Any] = (None, None)

        def release(nodes: Iterable[Any]) -> None:
            for node in nodes:
                self.after[node] = len(self.moments)
                ready.append(node)

        while True:
            while ready:
                node = ready.popleft()
                held = node not in self.after
                if held and isinstance(node, Hook):
                    (remote if node.name == _OVER_SSH else hooks).append(node)
                elif held and node in self._servers:
                    units.setdefault(self._unit(self._servers[node]), []).append(self._servers[node])
                elif held and batch and isinstance(node, BatchEnd):
                    ends.append(node)
                else:
                    for later in self.graph.successors(node):
                        waiting[later] -= 1
                        ready += [] if waiting[later] else [later]
            if hooks:
                self.moments.append(hooks.popleft())
                release(self.moments[-1:])
            elif batch and unit in units:
                steps = sorted(units.pop(unit), key=rank.__getitem__)
                batch.servers += [step.address for step in steps]
                batch.down += [step.address for step in steps if step.takes_down]
                release(start_of(step.address) for step in steps)
            elif remote:
                self.moments.append(SshRound(tuple(each.address for each in remote)))
                release(remote)
                remote = []
            elif batch:
                self.moments.append(End(batch))
                release(ends)
                batch, ends = None, []
            elif units:
                # A group that has begun is finished first, so that it runs two releases for no longer than it must.
                begun = [each for each in units if each[0] and each[0] == unit[0]]
                unit = min(begun or units, key=lambda each: (each[1] is True, rank[units[each][0]]))
                self.moments.append(Begin(batch := Batch(unit[0])))
            else:
                return

    def _unit(self, step: Step) -> tuple[str | None, Any]:
        """Servers with the same unit share a batch, as far as the group's own batches let them."""
        group = membership(step.address, self._plan.groups)[0]
        return (group, step.takes_down) if group else (None, step.address)

    def _leave(self, early: bool) -> None:
        """Servers leave last, when all that is new serves; or first, if something new needs what they hold."""
        if "batches" in self._plan.goal.pause:
            for batch in self._leaving_batches(early):
                self.moments += [Begin(batch), End(batch)]
        if "hooks" in self._plan.goal.pause:
            self.moments += [hook for hook in hooks_of_deletes(self._plan, "pre-delete") if hook.early == early]
        self.moments += [] if early else farewells(self._plan)

    def _leaving_batches(self, early: bool) -> Iterator[Batch]:
        plan = self._plan
        groups = {*plan.groups, *(plan.base.groups if plan.base else ())}
        filled = {
            step.address for step in plan.steps.values() if step.type.machine and not step.resource.record.external
        }
        addresses = [step.address for step in self._servers.values() if step.temporary and not early]
        for resource in plan.leaving():
            record = resource.record
            stays = record.retired or record.external or record.key in plan.released or record.address in filled
            gives_way = record.key in plan.early or record.key in plan.yielding
            if resource.type.machine and exists(resource) and not stays and gives_way == early:
                addresses.append(record.address)
        members: defaultdict[str | None, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for address in sorted(addresses, key=natural_order):
            group, member = membership(address, groups)
            members[group][member or address].append(address)
        for group, servers in members.items():
            policy = plan.containers[group].group if group in plan.containers and group else None
            most = policy.rolling_update.size if policy and policy.rolling_update else plan.goal.max_unavailable
            for names in in_batches(list(servers), most if group else 1, plan.goal.serial):
                going = [address for name in names for address in servers[name]]
                yield Batch(group, going, going, leaves=True)
