"""Tells why a property differs: through this run's request, through a repair, or since before the run.

It plans again on the last good revision's records, as if the cloud still held them all. What differs then does not
come from a repair. If the request is left out too, what differs then did so before.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from ..model.resource import Resource, resource_of, working_copy
from ..model.schema import Properties
from ..state.records import Record
from .goal import Goal
from .observing import exists, fault
from .steps import Plan, Step


@dataclass(frozen=True)
class Baseline:
    record: Record
    """As in the last good revision."""
    behind: Properties = field(default_factory=dict)
    """What the template asks for and the object already lacked, as after a rollback that had to keep an image."""
    unedited: frozenset[str] = frozenset()
    """The properties that would stay as they are if nothing had to be repaired."""


Replan = Callable[[Goal, list[Resource], dict[str, Baseline]], Plan]


class Baselines:
    """Each of the two questions costs a plan, so it is put once, and only when a pass shows that the answer matters."""

    def __init__(self, replan: Replan) -> None:
        self._replan = replan
        self._asked: set[str] = set()
        self._found: dict[str, Baseline] = {}

    def after(self, plan: Plan, has_problems: bool) -> dict[str, Baseline]:
        """By record key."""
        goal, base = plan.goal, plan.base
        edits = [step for step in plan.steps.values() if step.difference.edited or step.irreversible]
        if base is None or goal.bundle is None or not (edits or has_problems):
            return self._found
        records = [record for record in base.records if record.key in plan.observed]
        if goal.keeps_the_rest and goal.bundle.to_data() == base.bundle:
            at_rest = replace(goal, supposes="no change", groups=base.groups, resizes=(), replace=())
            steps = self._suppose(plan, at_rest, records)
            self._found = self._found | {
                key: replace(known, behind=step.asked) for key, step, known in steps if step.asked
            }
        costly = any(step.type.holds_data and (step.difference.effect.forcing or step.irreversible) for step in edits)
        if (costly or has_problems) and any(_needs_repair(plan.observed[record.key]) for record in records):
            steps = self._suppose(plan, replace(goal, supposes="no repair", groups=plan.groups), records)
            self._found = self._found | {
                key: replace(known, unedited=_unedited(step)) for key, step, known in steps if step.type.holds_data
            }
        return self._found

    def _suppose(self, plan: Plan, goal: Goal, records: list[Record]) -> Iterator[tuple[str, Step, Baseline]]:
        if goal.supposes in self._asked or not records:
            return
        self._asked.add(goal.supposes)
        resources = [_as_committed(record, plan.observed[record.key]) for record in records]
        by_key = {record.key: record for record in records}
        supposed = self._replan(replace(goal, drift="ignore", undoing=False, resumes=False), resources, self._found)
        for step in supposed.steps.values():
            if (key := step.resource.record.key) in by_key:
                yield key, step, self._found.get(key) or Baseline(by_key[key])


def _unedited(step: Step) -> frozenset[str]:
    return frozenset(step.type.properties.keys() - step.difference.before.keys() - step.asked.keys())


def _needs_repair(resource: Resource) -> bool:
    return not exists(resource) or fault(resource) is not None


def _as_committed(record: Record, now: Resource) -> Resource:
    record = replace(working_copy(record), address=now.record.address, owner=now.record.owner, phase="ready")
    return replace(resource_of(now.context, record), live=None if _needs_repair(now) else now.live, supposed=True)
