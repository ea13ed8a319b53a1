"""Makes a schedule of a timeline: its pauses, and the stage of each step."""

from __future__ import annotations

import secrets
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from ..state.schedule import Batch, Pause, Schedule
from .addresses import lineage, parent_of
from .hooks import Hook, hooks_of_deletes
from .observing import exists
from .ordering import is_reversible, start_of
from .remote_work import SshRound
from .steps import Plan, Step
from .timeline import Begin, End, Timeline


def new_schedule(plan: Plan, unchecked: list[str]) -> Schedule | None:
    timeline = Timeline(plan, unchecked)
    schedule = _Stager(plan, timeline).schedule()
    for hook in hooks_of_deletes(plan, "post-delete") if "hooks" in plan.goal.pause else ():
        schedule.pauses.append(Pause("hooks", True, len(schedule.batches), address=hook.address, hook=hook.name))
    return schedule if schedule.pauses else None


class _Stager:
    def __init__(self, plan: Plan, timeline: Timeline) -> None:
        self._plan, self._timeline = plan, timeline
        self._schedule = Schedule(secrets.token_hex(8), plan.goal.inputs)
        self._stage_after = [0]
        """By the number of moments that have passed."""
        self._checked_in: dict[str, int] = {}
        """For each server, the stage that follows its check."""
        self._senders: defaultdict[str, list[str]] = defaultdict(list)
        """For each server, the addresses of the followers that send traffic to it."""
        held = [(each.record.address, each.type, each.record.depends_on) for each in plan.leaving()]
        held += [(step.address, step.type, [each.address for each in step.followed]) for step in plan.steps.values()]
        for address, type, servers in held:
            for server in servers if type.follower and type.follower.sends_traffic else ():
                self._senders[server].append(address)
        self._waits = {member: roll.pause for roll in plan.rolls for batch in roll.batches[:-1] for member in batch}

    def schedule(self) -> Schedule:
        schedule = self._schedule
        for moment in self._timeline.moments:
            if isinstance(moment, Begin):
                self._begin(moment.batch)
            elif isinstance(moment, End):
                self._end(moment.batch)
            elif isinstance(moment, SshRound):
                pause = Pause("deployments", True, self._ended())
                pause.deployments, pause.leaving = list(moment.addresses), list(moment.leaving)
                schedule.pauses.append(pause)
            else:
                schedule.pauses.append(Pause("hooks", True, self._ended(), address=moment.address, hook=moment.name))
            self._stage_after.append(len(schedule.pauses))
        schedule.stages = [[] for _ in range(len(schedule.pauses) + 1)]
        for node, stage in self._stages().items():
            if isinstance(node, Step) and node.action:
                schedule.stages[stage].append(node.address)
        return schedule

    def _ended(self) -> int:
        return self._schedule.pauses[-1].batch if self._schedule.pauses else 0

    def _pause(self, batch: Batch, ended: int) -> Pause:
        self._schedule.pauses.append(Pause("batches", "batches" in self._plan.goal.pause, ended, batch.group))
        return self._schedule.pauses[-1]

    def _senders_of(self, servers: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(sender for server in servers for sender in self._senders[server]))

    def _begin(self, batch: Batch) -> None:
        pauses = self._schedule.pauses
        # One pause serves a check and the next drain, unless traffic must be moved between the two.
        moves_traffic = pauses and pauses[-1].done and batch.down and self._senders_of([*pauses[-1].done, *batch.down])
        shared = pauses and pauses[-1].reason == "batches" and not moves_traffic
        pause = pauses[-1] if shared else self._pause(batch, self._ended())
        pause.group, pause.stand_back = batch.group, self._senders_of(batch.down)
        pause.next = [address for address in batch.down if batch.leaves or self._still_serves(address)]
        self._schedule.batches.append(batch)

    def _still_serves(self, address: str) -> bool:
        """There is nothing to drain from a server that is gone, or that an earlier run has stopped."""
        step = self._plan.steps[address]
        old = step.previous or step.resource
        return exists(old) and not old.record.retired and old.record.phase == "ready"

    def _end(self, batch: Batch) -> None:
        pause = self._pause(batch, len(self._schedule.batches))
        if not batch.leaves:
            pause.done = batch.servers
            pause.wait = max(self._waits.get(outer, 0) for server in batch.servers for outer in lineage(server))
            self._checked_in |= dict.fromkeys(batch.servers, len(self._schedule.pauses))

    def _wishes(self, held: dict[Any, int]) -> dict[Any, int]:
        """For some nodes, the stage that they should wait for, unless a server or a hook needs them sooner."""
        plan, wishes = self._plan, dict[Any, int]()
        for server, checked in self._checked_in.items():
            for step in filter(None, map(plan.steps.get, self._senders[server])):
                wishes[step] = max(wishes.get(step, 0), checked)
            # All else that a member holds changes with its first server.
            for member in lineage(parent_of(server)) if start_of(server) in held else ():
                if parent_of(member) in plan.groups:
                    wishes[start_of(member)] = min(wishes.get(start_of(member), checked), held[start_of(server)])
        for step in plan.acting() if self._checked_in else ():
            in_member = any(start_of(outer) in wishes or start_of(outer) in held for outer in lineage(step.address))
            if not in_member and not is_reversible(plan, step):
                wishes[step] = self._stage_after[self._timeline.built]
        return wishes

    def _stages(self) -> dict[Any, int]:
        import networkx

        graph, pauses = self._timeline.graph, self._schedule.pauses
        held = {node: self._stage_after[moments] for node, moments in self._timeline.after.items()}
        wishes, order = self._wishes(held), list(networkx.topological_sort(graph))
        due: dict[Any, int] = {
            self._plan.steps[server]: held[start_of(server)] for server in self._checked_in if start_of(server) in held
        }
        due |= {node: stage - 1 for node, stage in held.items() if isinstance(node, Hook)}
        latest: dict[Any, int] = {}
        for node in reversed(order):
            latest[node] = min([due.get(node, len(pauses)), *(latest[later] for later in graph.successors(node))])
        # A drain that fails must find the cloud as it was, and so must a hook before an early delete.
        first = 1 if pauses and pauses[0].reason == "batches" else 0
        first = max(first, self._stage_after[self._timeline.begun])
        stages: dict[Any, int] = {}
        for node in order:
            wish = min(wishes.get(node, 0), latest[node])
            stages[node] = max([first, held.get(node, 0), wish, *(stages[each] for each in graph.predecessors(node))])
        return stages
