"""Cinder deletes no volume that has a snapshot. One that leaves the stack is set aside until its snapshots go."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace

from ..model.markers import short_hash
from ..model.resource import Resource, resource_of, working_copy
from ..state.records import Record, Snapshot, Stack
from .recorder import Recorder

SET_ASIDE = "@set aside/"
"""Their addresses begin so. No snapshot's name has a space."""


def pinned_by(snapshots: Iterable[Snapshot]) -> dict[str, list[str]]:
    """By the volume's id, the names of its snapshots."""
    found = defaultdict(list)
    for snapshot in snapshots:
        for copy in snapshot.copies:
            if "holds" in copy.data:
                found[copy.data["holds"]].append(snapshot.name)
    return dict(found)


def discards(stack: Stack, going: Collection[Snapshot]) -> tuple[Record, ...]:
    """The copies in those snapshots, and the volumes that no other snapshot needs."""
    needed = {*pinned_by(snapshot for snapshot in stack.snapshots if snapshot not in going)}
    # A run that died while it set one aside has left its record, which a later run may have used again.
    needed.update(str(id) for each in stack.records.values() for id in (each.id, *each.data.get("made_volumes", ())))
    unneeded = (record for record in stack.set_aside.values() if record.id not in needed)
    return *(copy for snapshot in going for copy in snapshot.copies), *unneeded


def set_aside(resource: Resource, recorder: Recorder) -> bool:
    """Of an object that is about to be deleted, and of those that go with it. Returns whether it must stay itself."""
    context, record = resource.context, resource.record
    if not context.pinned:
        return False
    staying = [working_copy(record)] if record.id in context.pinned else []
    for kind, id in resource.type.cascade.takes_along(resource):
        if id in context.pinned and context.index.find(kind, id) is None:
            type = next(type for type in context.types.all if type.kind == kind)
            staying.append(Record(short_hash(id), record.address, type.name, id, "ready"))
    if staying:
        with context.lock(SET_ASIDE):
            # The map is replaced, never changed: another thread may be writing it out.
            recorder.stack.set_aside = recorder.stack.set_aside | {each.key: _as_set_aside(each) for each in staying}
            recorder.save_stack()
    # One that Nova made has no marker yet, and must not look free for the taking.
    for other in (resource_of(context, each) for each in staying if each.id != record.id):
        if other.refresh():
            other.type.marker.mark(other)
    return record.id in context.pinned


def _as_set_aside(record: Record) -> Record:
    """`protect` and the deletion policy have had their say."""
    return replace(
        record,
        address=SET_ASIDE + record.address,
        retired=True,
        committed=False,
        deletion_policy="Delete",
        depends_on=[],
        saved=None,
        data=record.data | {"retired_by": "snapshot"},
    )
