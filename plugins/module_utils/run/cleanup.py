"""Deletes what was retired, after the commit, in the reverse of the order that it was built in."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from ..plan.observing import observe
from ..plan.ordering import cleanup_graph
from ..plan.steps import is_retained
from ..resources.registry import KIND_OF
from ..resources.subject import Subject
from .progress import Failure, Progress
from .scheduler import walk
from .writing import Writer


def clean_up(writer: Writer, progress: Progress, spared: Collection[str]) -> list[Failure]:
    """One object that will not go stops only what must outlast it."""
    world, journal = writer.world, writer.journal
    records = journal.records()
    retired = (each for each in records if each.retired and each.key not in spared)
    subjects = {subject.record.key: subject for subject in observe(world, retired)}
    if not subjects:
        return []
    current = {record.address: record for record in records if not record.retired}
    owned = {(KIND_OF[record.type], record.id) for record in current.values() if not record.external}
    world.outlook.doomed = {each.object_id for each in subjects.values() if each.record.id and not is_retained(each)}

    def keep_with_parts(kept: Subject) -> None:
        """One whose snapshot failed stays whole."""
        address = kept.record.address
        parts = [each for each in subjects.values() if each.record.owner == address and address not in current]
        for part in parts:
            part.record.deletion_policy = "Retain"
            writer.note(part)
        world.outlook.doomed -= {each.object_id for each in (kept, *parts)}

    def remove(subject: Subject) -> None:
        record = subject.record
        subject.restoring = writer.restoring
        subject.siblings = [current[record.address]] if record.address in current else []
        words = ("leaving it", "left in the cloud") if is_retained(subject) else ("deleting", "deleted")
        try:
            with progress.of(record.address, record.type, "delete", *words) as secrets, world.turn(record.key):
                secrets.append(record.properties)
                if not writer.remove(subject) and not is_retained(subject):
                    keep_with_parts(subject)
        except Failure:
            writer.stuck.add(subject.object_id)
            raise
        journal.drop(record.key)

    def task_of(node: Any) -> Callable[[], None] | None:
        subject = subjects.get(node)
        if subject is None:
            return None
        if subject.live is None or subject.object_id in owned:
            journal.drop(node)
            return None
        return partial(remove, subject)

    failures = walk(cleanup_graph(list(subjects.values())), task_of, world.cloud.cancelled)
    return [progress.failure_of(error) for _, error in failures]
