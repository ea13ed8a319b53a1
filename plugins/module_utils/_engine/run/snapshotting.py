"""Takes a snapshot of a stack, or deletes one.

A copy is a retired record while it is being made or deleted, so the next run deletes what an interrupted one leaves.
"""

from __future__ import annotations

import secrets
from dataclasses import replace
from functools import partial

from ..plan.addresses import in_snapshot, is_of_snapshots
from ..plan.goal import Goal, Operation
from ..plan.observing import exists
from ..plan.ordering import unordered
from ..plan.steps import Step
from ..state.records import Record, Snapshot
from ..tasks import Waiting
from .cleanup import clean_up
from .errand import Errand, errand_goal
from .history import origin_of
from .progress import Failure
from .proposal import Proposal
from .recorder import now
from .revisions import drop_revisions
from .scheduler import run_in_order
from .session import Session
from .setting_aside import SET_ASIDE
from .ticker import Work

_WORDS = ("copying", "copied")


def snapshot_goal(session: Session, task: str) -> Goal:
    goal = errand_goal(session, Operation.SNAPSHOT, task)
    records = session.stack.records
    return replace(goal, spared=frozenset(key for key in goal.spared if not is_of_snapshots(records[key].address)))


def goal_to_drop_copies(session: Session) -> Goal | None:
    """If the last run was to take a snapshot or to delete one, and did not finish."""
    if session.stack.status not in ("SNAPSHOT_IN_PROGRESS", "SNAPSHOT_FAILED"):
        return None
    return replace(snapshot_goal(session, "undo"), takes_back=True)


class SnapshotErrand(Errand):
    """By itself, it deletes the copies that are of no snapshot."""

    def is_needed(self) -> bool:
        return self.goal.takes_back or any(map(exists, self.plan.leaving()))

    def note_intent(self) -> None:
        pass

    def work(self) -> list[Failure]:
        self.gatekeeper.committed()
        return clean_up(self.writer, self.progress, self.plan.spared)

    def note_end(self) -> None:
        self._set_status("COMPLETE", self.stack.status_reason, "SUSPEND" if self.stack.suspension else None)

    def way_back(self) -> Errand | None:
        return None


class SnapshotTaking(SnapshotErrand):
    def is_needed(self) -> bool:
        return True

    def work(self) -> list[Failure]:
        """The copies of an earlier try go first: they are of another moment."""
        if failures := super().work():
            return failures
        steps, context = self.plan.acting(), self.context
        self.progress.ticker.expect("", (Work(step.address, None, step.type.name, _WORDS) for step in steps))
        found = run_in_order(
            unordered(steps), lambda step: partial(self._copy, step), context.cloud.cancelled, context.waiter.failing
        )
        return [self.progress.failure_of(error) for _, error in found]

    def _copy(self, step: Step) -> Waiting[None]:
        with self.progress.of(step.address, step.type.name, "create", *_WORDS):
            yield from self.writer.create(step.resource)

    def note_end(self) -> None:
        copies, origin = [step.resource.record for step in self.plan.acting()], origin_of(self.session)
        self.unanswered.note_recorded()
        for record in copies:
            self.recorder.drop(record.key)
        name, id = str(self.goal.takes_snapshot), secrets.token_hex(6)
        snapshot = Snapshot(name, id, self.stack.revision, now(), origin["by"], origin["message"], copies=copies)
        self.stack.snapshots.append(snapshot)
        super().note_end()

    def way_back(self) -> Errand | None:
        goal = goal_to_drop_copies(self.session)
        return SnapshotErrand(Proposal(self.session, goal), None) if goal else None


class SnapshotRemoval(SnapshotErrand):
    @property
    def _snapshot(self) -> Snapshot:
        return next(each for each in self.stack.snapshots if each.name == self.session.request.snapshot)

    def is_needed(self) -> bool:
        return True

    def note_intent(self) -> None:
        self._take_discards()
        self._snapshot.copies, self._snapshot.status = [], "DELETE_IN_PROGRESS"

    def work(self) -> list[Failure]:
        if failures := super().work():
            self._snapshot.status = "DELETE_FAILED"
            for record in self.recorder.records():
                self._give_back(record)
        return failures

    def _give_back(self, record: Record) -> None:
        """A copy that the cloud will not delete yet must not fail the clean-up of every later run."""
        if record.address.startswith(SET_ASIDE):
            self.stack.set_aside[record.key] = record
        elif record.address.startswith(in_snapshot(self._snapshot.name, "")):
            self._snapshot.copies.append(record)
        else:
            return
        self.recorder.drop(record.key)

    def note_end(self) -> None:
        """The revision goes first, since nothing would lead to it afterwards."""
        snapshot = self._snapshot
        self.stack.snapshots.remove(snapshot)
        drop_revisions(self.session, [snapshot.revision])
        super().note_end()
