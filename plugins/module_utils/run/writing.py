"""The lifecycle of one object, written once for all types: each write comes after its saved intent."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace

from ..cloud.errors import CloudError, Conflict, Interrupted, OutcomeUnknown, OverQuota, Unavailable
from ..errors import HearthError
from ..plan.observing import ailment, subject_of
from ..plan.permits import needs_snapshot
from ..plan.steps import is_retained
from ..resources.collections import Body
from ..resources.subject import Subject, working_copy
from ..resources.world import ObjectId, World
from ..state.model import UNAPPLIED
from .gatekeeper import Gatekeeper
from .journal import Journal
from .twins import Unanswered


class Writer:
    def __init__(
        self, world: World, journal: Journal, gatekeeper: Gatekeeper, restoring: bool, unanswered: Unanswered
    ) -> None:
        self.world, self.journal, self.gatekeeper, self.restoring = world, journal, gatekeeper, restoring
        self._unanswered = unanswered
        self.stuck: set[ObjectId] = set()
        """What the clean-up could not delete."""

    def note(self, subject: Subject) -> None:
        self.journal.put(working_copy(subject.record))

    @contextmanager
    def holding(self, key: str) -> Iterator[Subject | None]:
        """The object as it is now, for this thread alone; None if it is gone."""
        with self.world.turn(key):
            record = self.journal.get(key)
            if record is None or record.id is None or record.phase == "gone":
                yield None
                return
            subject = subject_of(self.world, record)
            subject.restoring = self.restoring
            yield subject if subject.refresh() is not None else None

    def touch(self, subject: Subject) -> None:
        """Saves how the object is, and that it is about to change."""
        record = subject.record
        if record.saved is None:
            as_recorded = replace(subject, declared=record.properties)
            record.saved = {"observed": subject.type.read(as_recorded), **subject.type.remember(as_recorded)}
        record.phase = "changing" if record.phase == "ready" else record.phase
        subject.save()

    def create(self, subject: Subject) -> None:
        key = subject.type.turn(subject)
        with self.world.turn(key) if key is not None else nullcontext():
            if self.world.failing.is_set():
                raise Interrupted("it was not begun")
            subject.type.reserve(subject)
            if subject.record.key in self._unanswered.earlier:
                subject.data["resent"] = True
            if subject.type.service:
                subject.save()
            subject.record.id = self._send(subject)["id"]
            self.note(subject)
            self.gatekeeper.forfeit(subject)
            self.settle(subject)

    def _send(self, subject: Subject) -> Body:
        began, resends, pace = time.monotonic(), 0, self.world.cloud.pace
        while True:
            try:
                return subject.type.create(subject)
            except OutcomeUnknown:
                if found := self._await(subject, pace.lost_reply):
                    return found
                self._unanswered.add(subject.record)
                subject.data["resent"], resends = True, resends + 1
                if time.monotonic() - began > pace.outage:
                    raise
            except CloudError as error:
                # The second request may collide with the first, which takes its address and quota before it shows.
                patience = pace.outage if isinstance(error, Conflict | OverQuota) else 0
                if resends and (found := self._await(subject, patience)):
                    return found
                if not resends and not isinstance(error, Unavailable):
                    self.journal.drop(subject.record.key)
                raise

    def _await(self, subject: Subject, seconds: float) -> Body | None:
        for _ in self.world.rounds("a lost reply", seconds):
            if found := subject.type.find(subject):
                subject.record.id = found[0]["id"]
                subject.refresh()
                return found[0]
        return None

    def settle(self, subject: Subject) -> None:
        if subject.live is None and not subject.type.service:
            subject.live = {}
        try:
            if subject.data.get("resent"):
                self._remove_twins(subject)
            subject.type.settle(subject)
            subject.data.pop("resent", None)
            subject.record.phase = "ready"
        finally:
            self.note(subject)

    def _remove_twins(self, subject: Subject) -> None:
        for index, body in enumerate(subject.type.find(subject)):
            if body["id"] != subject.record.id:
                record = replace(subject.record, id=body["id"], key=f"{subject.record.key}-{index}", retired=True)
                twin = subject_of(self.world, record)
                if twin.refresh() is not None:
                    self.gatekeeper.forfeit(twin)
                    self._delete(twin)

    def update(self, subject: Subject) -> None:
        record = subject.record
        record.attempted = [*record.attempted, subject.declared]
        self.touch(subject)
        try:
            subject.type.update(subject)
            if not self.restoring and subject.live is not None and (sickness := ailment(subject)):
                raise HearthError(sickness)
            record.properties, record.attempted, record.phase = subject.declared, [], "ready"
            if UNAPPLIED in record.data:
                record.data[UNAPPLIED] = [name for name in record.data[UNAPPLIED] if name not in subject.changed]
        finally:
            self.note(subject)

    def remove(self, subject: Subject, must_go: bool = False) -> bool:
        """Deletes the object, or leaves it as its policy says. Returns whether it is gone."""
        type = subject.type
        if subject.record.external:
            return False
        if type.is_leaving(subject):
            self.gatekeeper.forfeit(subject)
        elif is_retained(subject) or (needs_snapshot(subject) and not self._snapshot(subject)):
            if must_go:
                raise HearthError(
                    f"{subject.record.address} must be deleted first, and no snapshot of it could be made. "
                    f"To do without one, first deploy it with deletion_policy Delete"
                )
            type.unmark(subject)
            return False
        self._delete(subject)
        return True

    def _snapshot(self, subject: Subject) -> bool:
        if made := subject.type.snapshot(subject):
            self.gatekeeper.copied(subject)
        return made

    def _delete(self, subject: Subject) -> None:
        began, pace = time.monotonic(), self.world.cloud.pace
        for _ in self.world.rounds("what holds it to go"):
            try:
                return subject.type.delete(subject)
            except Conflict as conflict:
                if subject.refresh() is None:
                    return None
                obstacles = subject.type.obstacles(subject)
                staying = [words for id, words in obstacles.items() if not self._is_going(id)]
                if staying:
                    raise HearthError(
                        f"it is held by {'; '.join(staying[:10])}, which is spared. ({conflict})"
                    ) from None
                if time.monotonic() - began > pace.outage:
                    raise
        return None

    def _is_going(self, id: ObjectId) -> bool:
        return id in self.world.outlook.doomed and id not in self.stuck
