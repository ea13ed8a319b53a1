"""Which of a plan's steps and deletes need the caller to run a config over SSH."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ..model.resource import Resource
from ..state.schedule import Schedule
from .observing import exists
from .ordering import cleanup_graph
from .steps import Plan, Step, is_retained


@dataclass(frozen=True)
class SshRound:
    """The configs that run side by side at one pause."""

    addresses: tuple[str, ...] = ()
    leaving: tuple[str, ...] = ()
    """Record keys."""


def remote_steps(plan: Plan) -> list[Step]:
    def needs_pause(step: Step) -> bool:
        facet = step.type.over_ssh
        if facet is None or step.action not in ("create", "update", "replace"):
            return False
        # One that is to be replaced may turn out to stay, and then it is updated.
        may_stay = (
            [step.previous]
            if step.is_new and step.previous and step.previous.type is step.type and not step.forced
            else []
        )
        return any(facet.needs_pause(each, leaves=False) for each in (step.resource, *may_stay))

    return list(filter(needs_pause, plan.acting()))


def _remote_leavers(plan: Plan) -> list[Resource]:
    return [
        each
        for each in plan.leaving()
        if each.type.over_ssh and exists(each) and not is_retained(each) and each.record.key not in plan.released
        if each.record.key in plan.stored and each.type.over_ssh.needs_pause(each, leaves=True)
    ]


def farewells(plan: Plan) -> Iterator[SshRound]:
    """In the order of a clean-up."""
    import networkx

    keys = {each.record.key for each in _remote_leavers(plan)}
    graph = cleanup_graph(plan.leaving()) if keys else networkx.DiGraph()
    earlier: dict[object, int] = {}
    for node in networkx.topological_sort(graph):
        earlier[node] = max((earlier[each] + (each in keys) for each in graph.predecessors(node)), default=0)
    for wave in sorted({earlier[key] for key in keys}):
        yield SshRound(leaving=tuple(sorted(key for key in keys if earlier[key] == wave)))


def has_remote_work(plan: Plan) -> bool:
    return bool(remote_steps(plan) or _remote_leavers(plan))


def lacks_pause(plan: Plan, schedule: Schedule) -> str | None:
    """For a plan that goes on with a stored schedule: the words for work that no pause is left for."""
    pauses = schedule.pauses[schedule.passed :]
    addresses, keys = (
        {each for pause in pauses for each in getattr(pause, name)} for name in ("deployments", "leaving")
    )
    lacking = [step.address for step in remote_steps(plan) if step.address not in addresses]
    failed = {key for pause in schedule.pauses[: schedule.passed] for key in pause.leaving} - keys
    lacking += [each.record.address for each in _remote_leavers(plan) if each.record.key in failed]
    return f"{lacking[0]} must run over SSH, and the run has no pause left for that." if lacking else None
