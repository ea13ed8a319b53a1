"""Reads the cloud for a stack's records, with one list for each kind of object."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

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


def observe(world: World, records: Iterable[Record]) -> list[Subject]:
    subjects = [subject_of(world, record) for record in records]
    if world.offline:
        return subjects
    made = [subject for subject in subjects if subject.record.id and subject.record.phase != "gone"]
    world.prefetch(watch for subject in made for watch in subject.type.watches(world, subject.record))
    for subject in made:
        subject.live = subject.type.look(subject)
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
