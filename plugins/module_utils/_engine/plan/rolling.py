"""Puts the members of a group that are built or changed into batches."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from ..errors import HearthError
from ..template.nodes import Batches, Container, Group
from .addresses import lineage
from .batch_sizes import in_batches, sizes_of
from .steps import Plan, Roll, Step


class Roller:
    def __init__(self, plan: Plan, has_failed: Callable[[str], bool]) -> None:
        self._plan, self._has_failed = plan, has_failed
        self._inside: defaultdict[str, list[Step]] = defaultdict(list)
        for step in plan.steps.values():
            for address in lineage(step.address):
                self._inside[address].append(step)
        self.temporary: dict[str, int] = {}
        """How many members each group must borrow to stay in service."""

    def roll(self) -> None:
        for container in self._plan.containers.values():
            if container.group and container.members:
                self._roll(container, container.group)

    def _is_new(self, member: str) -> bool:
        steps = self._inside[member]
        return any(step.action for step in steps) and not any(
            step.resource.record.committed or (step.previous and step.previous.record.committed) for step in steps
        )

    def _roll(self, container: Container, group: Group) -> None:
        plan, names = self._plan, container.members
        members = [f"{group.address}/{name}" for name in (names.names if names else ())]
        borrowed = [f"{group.address}/{name}" for name in (names.temporary if names else ())]
        for step in (step for member in borrowed for step in self._inside[member]):
            step.temporary, step.reason = True, "temporary, to keep min_in_service; deleted at the commit"
        new = [member for member in members if self._is_new(member)]
        serial, creation = plan.goal.serial, group.batch_create or Batches(len(new))
        if len(batches := in_batches(new, creation.size, serial)) > 1:
            plan.rolls.append(Roll(group.address, batches, creation.pause))
        down = [member for member in members if any(step.takes_down for step in self._inside[member])]
        changing = [member for member in members if any(step.action for step in self._inside[member])]
        rolled = set(changing if group.rolling_update else down) - set(new)
        if not rolled or not (group.rolling_update or plan.goal.max_unavailable or serial):
            return
        policy = group.rolling_update or Batches(plan.goal.max_unavailable or len(members))
        if group.rolling_update and serial:
            policy = replace(policy, size=min(policy.size, max(sizes_of(serial, len(rolled)))))
        failed = {member for member in members if self._has_failed(member)} - set(new)
        healthy = [member for member in members if member in rolled and member not in failed]
        size = self._batch_size(group, policy, len(members), sorted(failed - rolled), len(set(healthy) & set(down)))
        # Failed members are out of service anyway: mending them first makes room for the others.
        batches = in_batches(
            [member for member in members if member in failed and member in rolled], policy.size, serial
        )
        batches += in_batches(healthy, size, serial)
        pause = 0 if plan.goal.undoing else policy.pause
        may_sweep = not plan.goal.undoing and plan.goal.strategy != "keep_old"
        sweeps = may_sweep and plan.goal.finalize
        plan.rolls.append(Roll(group.address, batches, pause, new + borrowed, sweeps, may_sweep))

    def _batch_size(self, group: Group, policy: Batches, size: int, out: list[str], going_down: int) -> int:
        if not going_down or self._plan.goal.undoing:
            return policy.size
        if group.rolling_update is None:
            if len(out) >= policy.size:
                raise HearthError(
                    f"max_unavailable is {policy.size}, and {', '.join(out)} is out of service already. "
                    f"Replace it first, with server_replace, or raise max_unavailable."
                )
            return policy.size - len(out)
        room = size - len(out) - min(policy.min_in_service, size)
        if room < 1:
            self.temporary[group.address] = min(policy.size, going_down) - room
            return min(policy.size, going_down)
        return min(policy.size, room)
