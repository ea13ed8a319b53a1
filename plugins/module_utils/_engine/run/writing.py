"""The lifecycle of one object, written once for all types: each write comes after its saved intent."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial

from ..cloud.call_errors import CloudError, Conflict, Interrupted, Unavailable
from ..cloud.endpoint import Body
from ..cloud.lost_replies import Write
from ..errors import HearthError
from ..model.context import Context
from ..model.index import ObjectId
from ..model.resource import Resource, resource_of, working_copy
from ..plan.incoming import restored
from ..plan.observing import fault
from ..plan.permits import needs_snapshot
from ..plan.steps import is_retained
from ..plan.unstated import forget_changed
from ..tasks import Waiting, wait_out
from .gatekeeper import Gatekeeper
from .recorder import Recorder
from .setting_aside import set_aside
from .twins import Unanswered


class Writer:
    def __init__(
        self, context: Context, recorder: Recorder, gatekeeper: Gatekeeper, undoing: bool, unanswered: Unanswered
    ) -> None:
        self.context, self.recorder, self.gatekeeper, self.undoing = context, recorder, gatekeeper, undoing
        self._unanswered = unanswered
        self.stuck: set[ObjectId] = set()
        """What the clean-up could not delete."""

    def note(self, resource: Resource) -> None:
        self.recorder.put(working_copy(resource.record))

    @contextmanager
    def holding(self, key: str) -> Iterator[Resource | None]:
        """The object as it is now, for this thread alone; None if it is gone."""
        with self.context.lock(key):
            record = self.recorder.get(key)
            if record is None or record.id is None or record.phase == "gone":
                yield None
                return
            resource = resource_of(self.context, record)
            resource.undoing = self.undoing
            yield resource if resource.refresh() is not None else None

    def touch(self, resource: Resource) -> None:
        """Saves how the object is, and that it is about to change."""
        record = resource.record
        if record.saved is None:
            as_recorded = replace(resource, declared=record.properties)
            # `read` can use what `remember` has fetched.
            record.saved = {**resource.type.remember(as_recorded), "observed": resource.type.read(as_recorded)}
        record.phase = "changing" if record.phase == "ready" else record.phase
        resource.save()

    def create(self, resource: Resource) -> Waiting[None]:
        key = resource.type.order.create_lock(resource)
        with self.context.lock(key) if key is not None else nullcontext():
            if self.context.waiter.failing.is_set():
                raise Interrupted("it was not begun")
            resource.type.reserve(resource)
            if resource.record.key in self._unanswered.earlier:
                resource.data["resent"] = True
            if resource.type.service:
                resource.save()
            resource.record.id = self._send(resource)["id"]
            self.note(resource)
            self.gatekeeper.forfeit(resource)
            if key is not None:
                # Those who wait for the lock may have all the other threads, so its holder keeps its own.
                return wait_out(self.finish_create(resource))
        yield from self.finish_create(resource)

    def _send(self, resource: Resource) -> Body:
        def find() -> Body | None:
            if found := resource.type.find(resource):
                resource.record.id = found[0]["id"]
                resource.refresh()
            return found[0] if found else None

        def note_loss() -> None:
            self._unanswered.add(resource.record)
            resource.data["resent"] = True

        create, patience = partial(resource.type.create, resource), resource.cloud.pace.lost_reply
        write = Write(resource.waiter, create, find, patience, collides=True, on_loss=note_loss)
        try:
            return write.carry_out()
        except CloudError as error:
            if not write.may_be_done and not isinstance(error, Unavailable):
                self.recorder.drop(resource.record.key)
            raise

    def finish_create(self, resource: Resource) -> Waiting[None]:
        if resource.live is None and not resource.type.service:
            resource.live = {}
        try:
            if resource.data.get("resent"):
                self._remove_twins(resource)
            yield from resource.type.finish_create(resource) or ()
            resource.data.pop("resent", None)
            resource.record.phase = "ready"
        finally:
            self.note(resource)

    def _remove_twins(self, resource: Resource) -> None:
        for index, body in enumerate(resource.type.find(resource)):
            if body["id"] != resource.record.id:
                record = replace(resource.record, id=body["id"], key=f"{resource.record.key}-{index}", retired=True)
                twin = resource_of(self.context, record)
                if twin.refresh() is not None:
                    self.gatekeeper.forfeit(twin)
                    self._delete(twin)

    def update(self, resource: Resource) -> Waiting[None]:
        record = resource.record
        record.attempted = [*record.attempted, resource.declared]
        self.touch(resource)
        try:
            yield from resource.type.update(resource) or ()
            if not self.undoing and resource.live is not None and (trouble := fault(resource)):
                raise HearthError(trouble)
            record.properties, record.attempted, record.phase = resource.declared, [], "ready"
            forget_changed(resource)
            if "unapplied" in record.data:
                record.data["unapplied"] = [name for name in record.data["unapplied"] if name not in resource.changed]
        finally:
            self.note(resource)

    def remove(self, resource: Resource, must_go: bool = False) -> bool:
        """Deletes the object, or leaves it as its policy says. Returns whether it is gone."""
        type = resource.type
        if resource.record.external:
            return False
        if resource.record.incoming and not must_go:
            self._give_back(resource)
            return False
        if type.health.is_leaving(resource):
            self.gatekeeper.forfeit(resource)
        elif is_retained(resource) or (needs_snapshot(resource) and not self._snapshot(resource)):
            if must_go:
                raise HearthError(
                    f"{resource.record.address} must be deleted first, and no snapshot of it could be made. "
                    f"To delete it with no snapshot, first deploy it with deletion_policy Delete"
                )
            type.marker.unmark(resource)
            return False
        if not set_aside(resource, self.recorder):
            self._delete(resource)
        return True

    def _give_back(self, resource: Resource) -> None:
        """Undoes an import: first what the run changed, then the marker."""
        importer, incoming = resource.type.importer, resource.record.incoming
        if resource.refresh() is None or resource.type.health.is_leaving(resource):
            return
        if (back := restored(resource)) and (back[0].changed or back[0].record.phase == "changing"):
            wait_out(self.update(back[0]))
            resource.refresh()
        importer.restore(resource)
        if not (incoming and incoming.stack):
            importer.give_back(resource)
            return
        context = Context(incoming.stack, self.context.cloud, self.context.warn, self.context.types)
        theirs = replace(resource, context=context, record=replace(working_copy(resource.record), key=incoming.key))
        if not incoming.is_awaited:
            importer.give_back(resource)
            importer.give_back(replace(theirs, live=resource.refresh()))
        elif importer.bearer_of(resource) in (None, resource.marker, theirs.marker):
            importer.take_from(theirs, resource.marker)

    def _snapshot(self, resource: Resource) -> bool:
        if made := resource.type.snapshots is not None and resource.type.snapshots.snapshot(resource):
            self.gatekeeper.copied(resource)
        return made

    def _delete(self, resource: Resource) -> None:
        began, pace = time.monotonic(), self.context.cloud.pace
        for _ in self.context.waiter.rounds("the objects that use it to be deleted"):
            try:
                return resource.type.delete(resource)
            except Conflict as conflict:
                if resource.refresh() is None:
                    return None
                obstacles = resource.type.obstacles(resource)
                staying = [words for id, words in obstacles.items() if not self._is_going(id)]
                if staying:
                    raise HearthError(
                        f"it is held by {'; '.join(staying[:10])}, which this run may not delete. ({conflict})"
                    ) from None
                if time.monotonic() - began > pace.outage:
                    raise
        return None

    def _is_going(self, id: ObjectId) -> bool:
        return id in self.context.outlook.doomed and id not in self.stuck
