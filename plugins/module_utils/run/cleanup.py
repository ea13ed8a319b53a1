"""Deletes what was retired, after the commit, in the reverse of the order that it was built in."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from ..plan.observing import observe
from ..plan.ordering import cleanup_graph
from ..plan.steps import is_retained
from ..resources.subject import Subject
from .progress import Failure, Progress
from .scheduler import walk
from .writing import Writer


def clean_up(writer: Writer, progress: Progress) -> list[Failure]:
    """One object that will not go stops only what must outlast it."""
    world, journal = writer.world, writer.journal
    records = journal.records()
    subjects = {subject.record.key: subject for subject in observe(world, (each for each in records if each.retired))}
    if not subjects:
        return []
    current = {record.address: record for record in records if not record.retired}
    in_use = {(record.type, record.id) for record in current.values()}
    world.outlook.doomed = {each.record.id for each in subjects.values() if each.record.id and not is_retained(each)}

    def remove(subject: Subject) -> None:
        record = subject.record
        subject.restoring = writer.restoring
        subject.siblings = [current[record.address]] if record.address in current else []
        words = ("leaving it", "left in the cloud") if is_retained(subject) else ("deleting", "deleted")
        try:
            with progress.of(record.address, record.type, "delete", *words) as secrets, world.turn(record.key):
                secrets.append(record.properties)
                writer.remove(subject)
        except Failure:
            writer.stuck.add(str(record.id))
            raise
        journal.drop(record.key)

    def task_of(node: Any) -> Callable[[], None] | None:
        subject = subjects.get(node)
        if subject is None:
            return None
        if subject.live is None or (subject.record.type, subject.record.id) in in_use:
            journal.drop(node)
            return None
        return partial(remove, subject)

    failures = walk(cleanup_graph(list(subjects.values())), task_of, world.cloud.cancelled)
    return [progress.failure_of(error) for _, error in failures]
