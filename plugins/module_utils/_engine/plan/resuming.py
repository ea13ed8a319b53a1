"""Gives a plan its schedule: the stored one if the plan goes on with that run, else a new one."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..state.records import Stack
from ..state.schedule import Schedule
from .addresses import lineage, natural_order
from .goal import Operation
from .observing import exists
from .ordering import build_graph
from .remote_work import has_remote_work, lacks_pause
from .staging import new_schedule
from .steps import Action, Plan, Roll, Step
from .timeline import is_rolled


@dataclass(frozen=True)
class Resumption:
    misfit: str | None = None
    """Why the run cannot go on without leaving a server undrained or unchecked."""


def attach_schedule(plan: Plan, stack: Stack, done_earlier: Mapping[str, Action]) -> Resumption | None:
    """Returns None unless the plan follows the stored schedule."""
    goal, stored = plan.goal, stack.schedule
    if goal.undoing:
        _order_undo(plan, stored)
        return None
    if stored and stored.inputs == goal.inputs and not stack.status.startswith("ROLLBACK"):
        misfit = None if stored.committed else _misfit(plan, stored) or lacks_pause(plan, stored)
        # Whoever runs a failed task again knows that something went wrong, and wants it mended.
        if not (misfit and (stack.status.endswith("FAILED") or (stack.pending and stack.pending.unfinalized))):
            _follow(plan, copy.deepcopy(stored))
            return Resumption(misfit)
    writes_nothing = goal.abandons or goal.state_is_lost
    is_staged = goal.pause or (goal.serial and goal.action != Operation.DELETE) or has_remote_work(plan)
    if is_staged and not writes_nothing and (schedule := new_schedule(plan, _unchecked(plan, stored, done_earlier))):
        _follow(plan, schedule)
    return None


def _unchecked(plan: Plan, stored: Schedule | None, done_earlier: Mapping[str, Action]) -> list[str]:
    if "batches" not in plan.goal.pause:
        return []
    touched = {address for address, action in done_earlier.items() if action != "update"}
    touched = (touched | stored.handed_out()) - stored.checked() if stored and not stored.committed else touched
    steps = (plan.steps[address] for address in sorted(touched & plan.steps.keys(), key=natural_order))
    return [step.address for step in steps if step.type.machine and exists(step.resource) and not is_rolled(step)]


def _misfit(plan: Plan, schedule: Schedule) -> str | None:
    if not schedule.batches:
        return None
    ended = {address for pause in schedule.pauses[: schedule.reached] for address in pause.done}
    known = {address for batch in schedule.batches for address in batch.servers}
    for step in plan.steps.values():
        if step.address in ended and (is_rolled(step) or step.fault):
            return f"{step.address} has changed since its batch ended: {step.fault or step.reason or 'it is gone'}."
        if step.address not in known and is_rolled(step) and step.takes_down and not step.missing:
            return f"{step.address} has changed since the run began. It would have to go down, and is in no batch."
    return None


def _follow(plan: Plan, schedule: Schedule) -> None:
    plan.schedule = schedule
    batches = [batch for batch in schedule.batches if not batch.leaves and not schedule.committed]
    for address in (address for batch in batches for address in batch.down if address in plan.steps):
        plan.steps[address].rolled = True
    if batches:
        may_sweep = plan.goal.strategy != "keep_old"
        whole = Roll("", [batch.servers for batch in batches], sweeps=may_sweep and plan.goal.finalize)
        plan.rolls = [*_rolls_without(plan, whole.batches), replace(whole, may_sweep=may_sweep)]


def _rolls_without(plan: Plan, batches: list[list[str]]) -> list[Roll]:
    around = {outer for batch in batches for address in batch for outer in lineage(address)}
    return [roll for roll in plan.rolls if around.isdisjoint(member for batch in roll.batches for member in batch)]


def _order_undo(plan: Plan, stored: Schedule | None) -> None:
    # The schedule knows a server that the run renamed by its new address.
    servers = {
        plan.moves.get((step.previous or step.resource).record.key, step.address): step
        for step in plan.acting()
        if step.type.machine
    }
    batches = reversed(stored.batches) if stored else ()
    found = ([servers[address] for address in batch.servers if address in servers] for batch in batches)
    plan.undo_order = [steps for steps in found if steps]
    plan.rolls = _rolls_without(plan, [[step.address for step in steps] for steps in plan.undo_order])


def stages_of(plan: Plan, schedule: Schedule) -> dict[Any, int]:
    """By node. What the schedule does not know, such as the repair of later drift, comes as soon as it can."""
    import networkx

    known = {address: stage for stage, addresses in enumerate(schedule.stages) for address in addresses}
    graph, stages = build_graph(plan, defers=False), dict[Any, int]()
    for node in networkx.topological_sort(graph):
        if isinstance(node, Step) and node.action and node.address in known:
            stages[node] = max(known[node.address], schedule.passed)
        else:
            stages[node] = max([schedule.passed, *(stages[each] for each in graph.predecessors(node))])
    return stages
