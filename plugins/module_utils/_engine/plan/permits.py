"""All that a plan may destroy, object by object. The preview, the guards and the gate each work from this list."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ..cloud.gate import Act
from ..model.index import ObjectId
from ..model.resource import Resource
from ..state.records import Record
from .addresses import lineage
from .diffing import Difference
from .incoming import restored
from .observing import exists
from .steps import Plan, Step, is_retained


@dataclass(frozen=True)
class Permit:
    act: Act
    resource: Resource
    """The object that it is for. One that is not the stack's has a made-up record, whose key is empty."""
    entry: str
    """The address of the change that shows it."""
    early: bool = True
    """It holds before the commit too."""
    loses_data: bool = False
    after_snapshot: bool = False
    along_with: Resource | None = None
    """The object whose delete takes this one along."""


def entry_of(record: Record) -> str:
    return record.owner or record.address


def permits_of(plan: Plan) -> list[Permit]:
    return _Issuer(plan).permits()


def needs_snapshot(resource: Resource) -> bool:
    record = resource.record
    return record.deletion_policy == "Snapshot" and bool(resource.type.snapshots) and record.phase != "creating"


def is_stopped_to_stay(resource: Resource) -> bool:
    machine = resource.type.machine if is_retained(resource) and not resource.record.external else None
    return machine is not None and machine.stops_for(resource, "unmark")


class _Issuer:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._held = {each.object_id: each for each in plan.observed.values() if exists(each)}
        swept = {member for roll in plan.rolls if roll.sweeps for batch in roll.batches[:-1] for member in batch}
        self._early = set(plan.early) | {
            old.record.key
            for step in plan.steps.values()
            for old in step.swept
            if swept.intersection(lineage(step.address))
        }

    def permits(self) -> list[Permit]:
        plan = self._plan
        deletes = {
            each.record.key: permit
            for each in (*plan.leaving(), *(step.resource for step in plan.steps.values() if step.temporary))
            if exists(each) and each.record.key in plan.stored and (permit := self._to_delete(each))
        }
        found = list(deletes.values())
        for permit in deletes.values():
            for along in self._along(permit):
                own = deletes.get(along.resource.record.key)
                found += [along] if own is None or (along.early and not own.early) else []
        for each in plan.leaving():
            if is_stopped_to_stay(each):
                found.append(Permit("stop", each, entry_of(each.record), early=False))
            if each.record.key in plan.released and exists(each) and (back := restored(each)):
                found += _to_restore(*back)
        for key, acts in plan.yielding.items():
            found += [Permit(act, plan.observed[key], entry_of(plan.observed[key].record)) for act in sorted(acts)]
        for step in plan.acting():
            found += self._of_step(step)
        distinct = {(each.entry, each.act, each.resource.object_id, each.early): each for each in found}
        return [distinct[key] for key in sorted(distinct)]

    def _to_delete(self, resource: Resource) -> Permit | None:
        record, type = resource.record, resource.type
        early = record.key in self._early
        # A link can be made again, and must often go as soon as the run knows which link takes its place.
        if is_retained(resource) and not (early and _can_be_made_again(resource) and not record.external):
            return None
        if record.key in self._plan.handed_on:
            return None
        step = self._plan.steps.get(record.address)
        hands_on = step and step.type is type and type.machine and type.machine.hands_on_data(resource, step.resource)
        copied = needs_snapshot(resource)
        loses = type.holds_data and record.phase != "creating" and not copied and not hands_on
        return Permit("delete", resource, entry_of(record), early or bool(type.moves), loses, copied)

    def _along(self, permit: Permit) -> Iterator[Permit]:
        taker = permit.resource
        worked = taker.record.phase != "creating"
        for id in taker.type.cascade.takes_along(taker):
            other = self._object(id, taker)
            copied = permit.after_snapshot and taker.type.snapshots and taker.type.snapshots.copies(taker, id)
            loses = other.type.holds_data and worked and not copied
            yield Permit("delete", other, permit.entry, permit.early, loses, along_with=taker)

    def _of_step(self, step: Step) -> Iterator[Permit]:
        entry, effect = step.owner or step.address, step.difference.effect
        if step.resource.record.external:
            return
        if step.is_new:
            for id in step.type.cascade.takes_from(step.resource):
                yield Permit("detach", self._object(id, step.resource), entry)
            # A value that is not known yet may turn out as it was, and then the old object is updated.
            if step.previous and step.previous.type is step.type and not step.forced and _detaches(step):
                yield Permit("detach", step.previous, entry)
            return
        resource, record = step.resource, step.resource.record
        if effect.action == "rebuild":
            yield Permit("rebuild", resource, entry, loses_data=True)
        if (effect.downtime and effect.stops) or (
            step.type.machine and step.type.machine.stops_for(resource, "update")
        ):
            yield Permit("stop", resource, entry)
        # What an earlier run began to take away is not among the differences any more.
        unfinished = record.phase != "ready" or record.attempted or resource.undoing
        if _detaches(step) or (unfinished and any(prop.detaches for prop in step.type.properties.values())):
            yield Permit("detach", resource, entry)

    def _object(self, id: ObjectId, neighbour: Resource) -> Resource:
        if id in self._held:
            return self._held[id]
        type = next(type for type in neighbour.context.types.all if type.kind == id[0])
        return Resource(neighbour.context, type, Record("", "", type.name, id[1], "ready"), {})


def _can_be_made_again(resource: Resource) -> bool:
    return bool(resource.type.moves) or resource.type.links.is_link


def _to_restore(resource: Resource, difference: Difference) -> Iterator[Permit]:
    entry, machine = entry_of(resource.record), resource.type.machine
    if difference.effect.downtime or (machine and machine.stops_for(resource, "update")):
        yield Permit("stop", resource, entry, early=False)
    if any(prop.detaches for prop in resource.type.properties.values()):
        yield Permit("detach", resource, entry, early=False)


def _detaches(step: Step) -> bool:
    return any(step.type.properties[name].detaches for name in step.difference.before)
