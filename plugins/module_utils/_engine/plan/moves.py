"""Records that change their address: by `moved`, back again in a rollback, and ports that are handed over."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ..errors import HearthError, did_you_mean
from ..model.resource import Resource
from ..state.records import Record, Revision, Stack
from ..values import Unknown
from .addresses import is_within, renamed
from .goal import Goal
from .observing import exists
from .protection import followed
from .steps import Plan

Destinations = dict[str, tuple[str, str | None]]
"""By record key: the new address and owner."""


class Moves:
    def __init__(self, goal: Goal, stack: Stack, base: Revision | None) -> None:
        self._goal = goal
        committed, pending = base.moved if base else {}, stack.pending.target.moved if stack.pending else {}
        groups = base.groups if base else {}
        self._done = {**committed, **pending}
        addresses = [*(record.address for record in stack.records.values()), *groups]
        self._renames = _still_to_move(goal.moved, self._done, addresses)
        begun = {old: new for old, new in pending.items() if committed.get(old) != new}
        self.groups = {address: state for address, state in groups.items() if not goal.moved} | {
            renamed(renamed(address, begun), self._renames): state for address, state in groups.items()
        }
        self.groups = goal.imported_groups | self.groups
        """The last good revision's, at the addresses that they may have now."""
        self._remembered = {record.key: record for record in goal.revision.records} if goal.revision else {}
        self._committed = base.records if base and stack.pending else []

    def placed(self, resource: Resource) -> Resource:
        record = _rename(resource.record, self._renames) if self._renames else resource.record
        then = self._remembered.get(record.key, record)
        if (then.address, then.owner) != (record.address, record.owner):
            record = replace(record, address=then.address, owner=then.owner)
        return resource if record is resource.record else replace(resource, record=record)

    def returns(self, plan: Plan) -> Destinations:
        """A record that a failed run moved goes back, if the template has its old address and not its new one."""
        found: Destinations = {}
        for record in self._committed:
            now, step = plan.observed.get(record.key), plan.steps.get(record.address)
            vacant = step is not None and step.is_new and not step.resource.siblings
            if now and step and vacant and now.type is step.type and now.record.address not in plan.steps:
                found[record.key] = record.address, record.owner
        return found

    def protect(self, plan: Plan) -> list[str]:
        """Stored patterns follow their records, also when a rename is undone."""
        if self._goal.protects_anew:
            return list(self._goal.protect)
        moves = [(old, plan.observed[key].record.address) for key, old in plan.moves.items()]
        back = {new: old for old, new in self._done.items()}
        undone = {new: old for new, old in back.items() if any(renamed(at, {new: old}) == to for at, to in moves)}
        return followed(self._goal.protect, undone | self._renames, moves)


def _still_to_move(asked: Mapping[str, str], done: Mapping[str, str], addresses: list[str]) -> dict[str, str]:
    """A rename stays in a playbook after it is done, and then does nothing."""

    def is_held(outer: str) -> bool:
        return any(is_within(address, outer) for address in addresses)

    moves = {old: new for old, new in asked.items() if done.get(old) != new and is_held(old) and old != new}
    for old, new in asked.items():
        if addresses and not is_held(old) and not is_held(new) and done.get(old) != new:
            raise HearthError(f"moved names '{old}', which the stack does not have.{did_you_mean(old, addresses)}")
        staying = [address for address in addresses if is_within(address, new) and renamed(address, moves) == address]
        if old in moves and (staying or list(moves.values()).count(new) > 1):
            raise HearthError(f"moved cannot rename '{old}' to '{new}': another resource has that address.")
    return moves


def _rename(record: Record, moves: Mapping[str, str]) -> Record:
    return replace(
        record,
        address=renamed(record.address, moves),
        owner=record.owner and renamed(record.owner, moves),
        depends_on=[renamed(address, moves) for address in record.depends_on],
    )


def handovers(plan: Plan) -> Destinations:
    """A machine's port that becomes a resource of its own, or stops being one, stays the same port."""
    leaving = {each.record.id: each for each in plan.leaving() if exists(each)}
    found: Destinations = {}
    for step in plan.steps.values() if leaving else ():
        machine, before = step.type.machine, step.previous or step.resource
        if machine is None or before.type is not step.type:
            continue
        spare = [leaving[id] for id in machine.ports(before.applied) if id in leaving]
        sources = (port.source for port in machine.ports(step.resource.properties) if isinstance(port, Unknown))
        for new in (plan.steps[source] for source in sources if spare and source in plan.steps):
            alike = (old for old in spare if old.type is new.type and old.record.key not in found)
            fitting = (old for old in alike if old.applied["network"] == new.resource.properties["network"])
            old = next((old for old in fitting if bool(old.record.owner) != bool(new.owner)), None)
            if old is not None and new.previous is None and old.record.address not in plan.steps:
                found[old.record.key] = new.address, new.owner
    return found
