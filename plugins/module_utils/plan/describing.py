"""From a plan to what a person is shown of it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from ..resources.comparing import same
from ..resources.schema import Prop
from ..resources.subject import Subject
from ..values import is_known, reveal, shown
from .addresses import is_within, membership, natural_order
from .changes import Change, Drift, OutputChange, Preview, PropertyChange
from .diffing import Difference
from .observing import ailment, exists
from .ordering import is_reversible
from .steps import Plan, Step, is_retained
from .wording import Wording


class Describer:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.wording = plan, Wording(plan)
        self._parts: defaultdict[str, list[Step]] = defaultdict(list)
        for step in plan.steps.values():
            if step.owner:
                self._parts[step.owner].append(step)
        self._leaving = [each for each in plan.leaving() if exists(each) and each.record.key in plan.stored]
        self._groups = {*plan.groups, *(plan.base.groups if plan.base else ())}
        self._swept = {member for roll in plan.rolls if roll.sweeps for batch in roll.batches[:-1] for member in batch}

    def changes(self) -> list[Change]:
        found: dict[str, Change] = {}
        for step in self.plan.steps.values():
            if step.owner is None and (change := self._of_step(step)):
                found[step.address] = change
        for subject in sorted(
            self._leaving, key=lambda each: (natural_order(each.record.address), each.record.retired)
        ):
            found.setdefault(subject.record.owner or subject.record.address, self._of_leaver(subject))
        for key, address in self.plan.moves.items():
            record = self.plan.observed[key].record
            if record.owner and "/@" not in address:
                reason = f"stays as a port of {record.owner}, which its networks entry now makes"
                found.setdefault(address, Change(address, record.type, "move", reason))
        for change in found.values():
            change.group, change.member = membership(change.address, self._groups)
        return list(found.values())

    def _of_leaver(self, subject: Subject) -> Change:
        record = subject.record
        change = Change(record.owner or record.address, record.type, "delete", after=record.depends_on)
        if record.owner and (owner := self.plan.steps.get(record.owner)):
            return Change(record.owner, owner.type.name, "update", f"drops its {record.address.rpartition('@')[2]}")
        if is_retained(subject):
            change.reason = "only forgotten: it is " + ("external" if record.external else "retained")
            return change
        if record.deletion_policy == "Snapshot":
            change.reason = "after a snapshot"
        elif record.address in self.plan.steps:
            change.reason = "the one that was replaced"
        change.data_loss = (
            subject.type.holds_data and record.deletion_policy != "Snapshot" and record.phase != "creating"
        )
        change.downtime = subject.type.kind == "server" and not record.retired
        change.deletes_first = record.key in self.plan.early
        change.reversible = not (subject.type.holds_data or change.deletes_first) or bool(subject.type.moves)
        return change

    def _of_step(self, step: Step) -> Change | None:
        parts = [part for part in self._parts[step.address] if part.action]
        moved_from = self.plan.moves.get((step.previous or step.subject).record.key)
        if not (step.action or parts or moved_from):
            return None
        action = step.action or ("update" if parts else "move")
        change = Change(step.address, step.type.name, action, step.reason, moved_from=moved_from)
        change.after = [address for address in step.depends_on if not is_within(address, step.address)]
        change.reversible = all(is_reversible(self.plan, each) for each in (step, *parts) if each.action)
        change.downtime = step.takes_down and action != "create"
        change.data_loss = action == "rebuild"
        if action == "create":
            change.properties = self._initial(step)
            return change
        change.properties = self._differences(step)
        for part in parts if action != "replace" else ():
            self._add_part(change, part)
        if action == "replace" and step.previous is not None:
            self._add_replacement(change, step, step.previous)
        return change

    def _initial(self, step: Step) -> list[PropertyChange]:
        return [
            PropertyChange(name, None, self.wording.value(value))
            for name, prop in step.type.properties.items()
            if not prop.internal
            and (value := step.subject.declared.get(name)) is not None
            and reveal(value) != prop.default
        ]

    def _differences(self, step: Step, prefix: str = "") -> list[PropertyChange]:
        difference, old = step.difference, step.previous if step.is_new and step.previous else step.subject
        forcing = difference.effect.forcing if difference.effect.action == "replace" else set()
        names = [name for name in step.type.properties if name in difference.before]
        visible = [name for name in names if not step.type.properties[name].internal]
        changes = [
            self.wording.change(
                old,
                name,
                difference.before[name],
                step.subject.declared.get(name),
                forces_replacement=name in forcing,
                drifted=name not in difference.edited and old.record.saved is None,
            )
            for name in visible
            or [name for name in names if old.record.saved is None and name not in difference.edited]
        ]
        for change in changes:
            change.name = prefix + change.name
        return changes

    def _add_part(self, change: Change, part: Step) -> None:
        label = part.address.rpartition("@")[2]
        explained = {each.name for each in change.properties} & {"networks", "security_groups"}
        if not explained or part.difference.before.keys() - part.difference.edited:
            change.properties += self._differences(part, f"{label}.")
        if part.reason:
            change.reason = "; ".join(filter(None, [change.reason, f"{label}: {part.reason}"]))

    def _add_replacement(self, change: Change, step: Step, previous: Subject) -> None:
        if step.type.moves and previous.type is step.type:
            change.action, change.reason = "update", step.type.moves
            for each in change.properties:
                each.forces_replacement = False
            return
        record = previous.record
        change.data_loss = (
            previous.type.holds_data and record.phase != "creating" and record.deletion_policy == "Delete"
        )
        if previous.type is step.type:
            change.keeps = step.type.keeps(previous, step.subject)
            change.data_loss = change.data_loss and not step.type.hands_on_data(previous, step.subject)
        if reason := self.plan.early.get(record.key):
            change.deletes_first, change.reason = True, f"{change.reason}; the old one is deleted first: {reason}"
        group, member = membership(step.address, self._groups)
        if step.takes_down and f"{group}/{member}" in self._swept:
            change.reversible = False

    def drift(self) -> list[Drift]:
        found = []
        for step in self.plan.steps.values() if self.plan.goal.drift != "ignore" else ():
            address = step.owner or step.address
            old = step.previous or step.subject
            what = f"its {step.address.rpartition('@')[2]} " if step.owner else ""
            if step.missing:
                found.append(Drift(address, step.type.name, "missing", f"{what}was deleted by someone else"))
            elif old.record.committed and not old.record.external and (sickness := ailment(old)):
                found.append(Drift(address, step.type.name, "failed", sickness))
            # What an unfinished run of the stack's own did to an object is no drift.
            declared, difference = step.subject.declared, step.difference if old.record.saved is None else Difference()
            for kind, values in (("changed", difference.drifted), ("added", difference.added)):
                changes = [
                    self.wording.change(
                        old, name, value, declared.get(name) if kind == "changed" else None, drifted=True
                    )
                    for name, value in sorted(values.items())
                ]
                if changes:
                    verb = "changed" if kind == "changed" else "added to"
                    detail = f"someone {verb} {what or 'its '}{', '.join(sorted(values))}"
                    found.append(
                        Drift(address, step.type.name, "changed" if kind == "changed" else "added", detail, changes)
                    )
        return found

    def outputs(self, before: Mapping[str, Any]) -> list[OutputChange]:
        changes = []
        for name in dict.fromkeys([*self.plan.outputs, *before]):
            old, new = (each.get(name, {}).get("value") for each in (before, self.plan.outputs))
            if (name in before) != (name in self.plan.outputs) or not same(Prop("any"), old, new):
                changes.append(OutputChange(name, shown(old), shown(new)))
        return changes

    def notes(self) -> list[str]:
        plan, notes = self.plan, [*self.plan.notes, *self.plan.kept_notes()]
        for step in plan.steps.values():
            if step.ailment:
                notes.append(f"{step.address} is left alone: {step.ailment}.")
        for roll in plan.rolls:
            if len(roll.batches) > 1:
                size = max(map(len, roll.batches))
                notes.append(f"{roll.group} goes in {len(roll.batches)} batches of at most {size}.")
        return notes + self._twins()

    def _twins(self) -> list[str]:
        """A resource that goes while its very like comes was probably renamed."""
        new = [step for step in self.plan.acting() if step.action == "create" and not step.owner and not step.previous]
        old = [
            each
            for each in self._leaving
            if each.record.committed and not each.record.retired and not each.record.owner
        ]
        notes = []
        for subject in old[:100] if not self.plan.goal.revision else ():
            twin = next((step for step in new if _is_twin(subject, step)), None)
            groups = (
                {membership(address, self._groups)[0] for address in (subject.record.address, twin.address)}
                if twin
                else set()
            )
            if twin and (groups == {None} or len(groups) > 1):
                new.remove(twin)
                notes.append(
                    f"{twin.address} looks like {subject.record.address} renamed. "
                    f"To keep the object, give moved: {{{subject.record.address}: {twin.address}}}."
                )
        return notes


def _is_twin(subject: Subject, step: Step) -> bool:
    given = step.subject.properties
    return subject.type is step.type and all(
        prop.internal or not is_known(given[name]) or same(prop, given[name], subject.before[name])
        for name, prop in step.type.properties.items()
    )


def describe(plan: Plan, name: str) -> Preview:
    describer = Describer(plan)
    preview = Preview(name, describer.changes(), drift=describer.drift(), notes=describer.notes())
    base, bundle = plan.base, plan.goal.bundle
    # An output such as `show` moves by itself, and that alone is no change.
    if preview.changes or base is None or bundle is None or base.bundle != bundle.to_data():
        preview.outputs = describer.outputs(base.outputs if base else {})
    return preview
