"""Carries out the steps of a plan: all that comes before the commit."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from ..errors import HearthError
from ..plan.addresses import lineage
from ..plan.choosing import compare
from ..plan.diffing import leave_out
from ..plan.observing import ailment, exists, observe
from ..plan.ordering import BatchEnd, run_graph
from ..plan.resolving import Resolver
from ..plan.steps import Plan, Step
from ..resources.markers import marker_of
from ..resources.schema import Properties
from ..resources.subject import Subject
from ..state.model import Record
from ..values import Unknown
from .clearing import Clearer
from .facts import Facts
from .placing import Placer
from .progress import Failure, Progress
from .scheduler import walk
from .writing import Writer

_WORDS = {
    "create": ("creating", "created"),
    "update": ("updating", "updated"),
    "rebuild": ("rebuilding", "rebuilt"),
    "replace": ("replacing", "replaced"),
}


def _is_worth_trying(node: Any) -> bool:
    """In an undo, after a failure that it would have waited for. No further server is given up for a new one."""
    return not (isinstance(node, Step) and node.is_new and node.type.holds_data and node.displaced)


class Builder:
    def __init__(self, plan: Plan, writer: Writer, progress: Progress) -> None:
        self.plan, self.writer, self.progress = plan, writer, progress
        self.world, self.journal = writer.world, writer.journal
        self.done: dict[str, Subject] = {}
        self.facts = Facts(plan, self.done)
        self._ended: set[Step] = set()

    @cached_property
    def _clearer(self) -> Clearer:
        return Clearer(self.plan, self.writer)

    def key_of(self, step: Step) -> str:
        """The record that serves the address; a run may keep one that its plan meant to replace."""
        return (self.done.get(step.address) or step.subject).record.key

    def build(self) -> list[Failure]:
        if not self.plan.acting():
            return []
        # One object that cannot be restored must not keep the others from it.
        failing = None if self.plan.goal.undoing else self.world.failing
        failures = walk(run_graph(self.plan), self._task_of, self.world.cloud.cancelled, failing, _is_worth_trying)
        return [self.progress.failure_of(error) for _, error in failures]

    def not_done(self) -> list[str]:
        return list(dict.fromkeys(step.owner or step.address for step in self.plan.acting() if step not in self._ended))

    def _task_of(self, node: Any) -> Callable[[], None] | None:
        if isinstance(node, BatchEnd):
            return partial(self._end_batch, node)
        return partial(self._apply, node) if isinstance(node, Step) and node.action else None

    def _apply(self, step: Step) -> None:
        action = "update" if step.action == "replace" and step.type.moves else str(step.action)
        with self.progress.of(step.address, step.type.name, action, *_WORDS[action]) as secrets:
            if step.type.follows is not None:
                self.world.be_impatient()
            properties = self._resolve(step) | step.kept
            secrets.append(properties)
            if step.subject.record.external:
                self._refer(step)
            elif not step.is_new:
                self._keep(step, step.subject, properties)
            elif step.previous is not None and self._can_stay(step, step.previous, properties):
                self.world.outlook.doomed.discard(step.previous.object_id)
                self._keep(step, step.previous, properties)
            else:
                self._make(step, properties)
        self._ended.add(step)

    def _resolve(self, step: Step) -> Properties:
        pins = {
            key: self.facts.reference(id.source) if isinstance(id, Unknown) and id.source else id
            for key, id in step.lookups.items()
        }
        resolver = Resolver(self.world, pins)
        properties = step.resolve(self.facts, resolver)
        step.lookups = resolver.found
        return properties

    def learn_excused(self) -> None:
        """The values that a repair has given those properties, so that the next run takes them for no edit."""
        for step in self.plan.steps.values():
            if step.excused:
                properties = self._resolve(step)
                step.asked |= {name: properties[name] for name in step.excused}

    def _refer(self, step: Step) -> None:
        self._retire(step.subject.siblings)
        self._stamp(step, step.subject)
        self.writer.note(step.subject)

    def _aim(self, step: Step, held: Subject, properties: Properties) -> Subject:
        return replace(
            held,
            declared=properties,
            strict=step.subject.strict,
            restoring=step.subject.restoring,
            siblings=self._siblings(step, held.record.key),
            followed=bool(held.saved.get("followed")),
        )

    def _siblings(self, step: Step, key: str) -> list[Record]:
        found = (self.journal.get(record.key) for record in step.subject.siblings if record.key != key)
        return [record for record in found if record is not None]

    def _can_stay(self, step: Step, previous: Subject, properties: Properties) -> bool:
        """A value that the plan could not know has turned out as it was."""
        if step.forced:
            return False
        with self.writer.holding(previous.record.key) as held:
            effect = held and compare(self._aim(step, held, properties), self.plan.goal).effect
        return bool(effect and effect.action == "update" and not effect.impossible)

    def _stamp(self, step: Step, subject: Subject) -> None:
        record = subject.record
        record.retired, record.lookups = False, step.lookups
        record.deletion_policy = step.leaf.deletion_policy
        # Until the commit, a rollback or a delete must respect the old dependencies as well as the new.
        record.depends_on = list(dict.fromkeys([*step.comes_after, *record.depends_on]))

    def _make(self, step: Step, properties: Properties) -> None:
        subject = replace(step.subject, declared=properties, record=replace(step.subject.record, properties=properties))
        self._stamp(step, subject)
        self._clearer.clear(step, subject, step.displaced)
        subject.siblings = self._siblings(step, subject.record.key)
        self._retire(subject.siblings)
        self.done[step.address] = subject
        if step.type.kind == "server":
            Placer(self.plan, self.writer, self.progress).boot(step, subject)
        else:
            self.writer.create(subject)

    def _keep(self, step: Step, kept: Subject, properties: Properties) -> None:
        key = kept.record.key
        displaced = [each for each in step.displaced if each.record.key != key]
        with self.world.turn(key):
            # One that a rollback revives, or that was external until now, is the plan's own record.
            stored = self.journal.get(key)
            if stored is None or stored.external:
                self.journal.put(kept.record)
        self._clearer.clear(step, replace(kept, declared=properties), displaced, disturbing=kept is step.subject)
        with self.writer.holding(key) as held:
            if held is None:
                raise HearthError("it was deleted while the run went on")
            self._retire(self._siblings(step, key))
            self._mark_again(held)
            self._stamp(step, held)
            if held.record.phase == "creating":
                held.siblings, held.data["resent"] = self._siblings(step, key), True
                self.writer.settle(held)
                held.refresh()
            subject = self.done[step.address] = self._aim(step, held, properties)
            difference = compare(subject, self.plan.goal)
            leave_out(subject, difference, subject.changed - step.difference.before.keys() - difference.edited)
            leave_out(subject, difference, subject.changed & step.kept.keys())
            self._stay_within_plan(step, difference.effect.action, difference.effect.impossible)
            if subject.changed or subject.record.phase == "changing" or subject.followed:
                self.writer.update(subject)
            else:
                subject.record.properties = properties
                self.writer.note(subject)

    def _mark_again(self, held: Subject) -> None:
        """One that is taken back from a clean-up which was to leave it in the cloud."""
        was_to_stay = held.record.retired and held.record.deletion_policy != "Delete"
        if was_to_stay and held.record.phase != "creating" and not ailment(held) and not marker_of(held.body):
            held.type.mark(held)
            held.refresh()

    def _stay_within_plan(self, step: Step, action: str, impossible: dict[str, str]) -> None:
        if impossible:
            raise HearthError("; ".join(impossible.values()))
        if action == "replace" or (action == "rebuild" and step.difference.effect.action != "rebuild"):
            raise HearthError(f"it turns out to need a {action}, which the plan did not show. Run again to plan it")

    def _retire(self, records: list[Record]) -> None:
        for record in records:
            with self.world.turn(record.key):
                if (current := self.journal.get(record.key)) and not current.retired:
                    self.journal.put(replace(current, retired=True))

    def _end_batch(self, batch: BatchEnd) -> None:
        members = set(batch.members)
        for step in self.plan.acting() if batch.sweeps else ():
            if members.intersection(lineage(step.address)):
                for old in (each for each in step.swept if each.record.key != self.key_of(step)):
                    with self.progress.of(
                        step.address, old.type.name, "delete", "deleting the old one", "old one deleted"
                    ):
                        self._clearer.delete_early(old.record.key)
        self.world.cloud.sleep(batch.pause)

    def verify(self) -> list[Failure]:
        """Reads the cloud again: success is what it holds now, not what its replies said."""
        if not self.done:
            return []
        self.world.forget_all()
        records = {address: self.journal.get(self.key_of(step)) for address, step in self.plan.steps.items()}
        fresh = observe(self.world, filter(None, records.values()))
        failures = []
        for subject in fresh:
            address = subject.record.address
            if address in self.done and (trouble := self._trouble(subject)):
                failures.append(self.progress.failed(address, subject.record.type, trouble, subject.declared))
        self.done.update({subject.record.address: subject for subject in fresh})
        return failures

    def _trouble(self, subject: Subject) -> str | None:
        if not exists(subject):
            return "it is not in the cloud after all"
        return None if self.plan.goal.undoing else ailment(subject) or subject.type.shortfall(subject)
