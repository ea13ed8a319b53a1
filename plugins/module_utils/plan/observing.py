"""Reads the cloud for a stack's records, with one list for each kind of object."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from ..resources.cells import OutOfReach
from ..resources.collections import Body
from ..resources.markers import marker_of
from ..resources.registry import type_named
from ..resources.subject import Subject, working_copy
from ..resources.world import World
from ..state.model import Record
from ..threads import side_by_side

_FEW = 3


def subject_of(world: World, record: Record) -> Subject:
    return Subject(world, type_named(record.type), working_copy(record), record.properties)


def exists(subject: Subject) -> bool:
    if subject.world.offline or subject.supposed:
        return True
    return subject.live is not None and not subject.type.is_leaving(subject)


def ailment(subject: Subject) -> str | None:
    return subject.type.ailment(subject) if subject.live is not None else None


def observe(world: World, records: Iterable[Record], unseen: dict[str, str] | None = None) -> list[Subject]:
    """With `unseen`, what is in a cell that is down counts as being there, and is noted in it by key, with words."""
    subjects = [subject_of(world, record) for record in records]
    if world.offline:
        return subjects
    made = [subject for subject in subjects if subject.record.id and subject.record.phase != "gone"]
    world.prefetch(watch for subject in made for watch in subject.type.watches(world, subject.record))
    hidden: list[tuple[Subject, OutOfReach]] = []
    for subject in made:
        try:
            subject.live = subject.type.look(subject)
        except OutOfReach as error:
            subject.supposed = True
            hidden.append((subject, error))
    if unseen is not None:
        unseen.update({subject.record.key: f"Nova cannot tell its state: {error.why}" for subject, error in hidden})
    elif hidden:
        hidden = [pair for pair in hidden if pair[0].type.kind == "server"] or hidden
        names = [f"{subject.record.address} ({subject.record.id})" for subject, _ in hidden]
        more = f" and {len(names) - _FEW} more" if len(names) > _FEW else ""
        raise OutOfReach(", ".join(names[:_FEW]) + more, hidden[0][1].why)
    return subjects


def recover(world: World, records: Iterable[Record], patient: bool) -> list[Record]:
    """The records, with the ids that a lost reply or a crash kept from being saved. A twin gets a retired record.

    If `patient`, a create that may still be on its way through the cloud is waited for.
    """
    found = {record.key: record for record in records}
    lost = [subject_of(world, record) for record in found.values() if record.id is None and record.phase == "creating"]
    if not lost:
        return list(found.values())
    for _ in world.rounds("what an earlier run asked for", world.cloud.pace.lost_reply if patient else 0):
        for subject, bodies in zip(lost, _search(world, lost), strict=True):
            for index, body in enumerate(bodies):
                record = replace(subject.record, id=body["id"])
                record = replace(record, key=f"{record.key}-{index}", retired=True) if index else record
                found[record.key] = record
        lost = [subject for subject in lost if found[subject.record.key].id is None and subject.type.service]
        if not lost:
            break
    return list(found.values())


def _search(world: World, lost: list[Subject]) -> list[list[Body]]:
    by_type = defaultdict(list)
    for subject in lost:
        by_type[subject.type].append(subject)
    by_key: defaultdict[str, list[Body]] = defaultdict(list)
    listed = set()
    for type, subjects in by_type.items():
        for body in type.marked(world) if len(subjects) > _FEW else ():
            if (marker := marker_of(body)) and marker.label == world.label:
                by_key[marker.key].append(body)
                listed.add(type)
    return side_by_side(lambda each: by_key[each.record.key] if each.type in listed else each.type.find(each), lost)
