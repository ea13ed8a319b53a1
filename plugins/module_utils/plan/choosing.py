"""Decides, for one address, which object serves and what is done to it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..resources.schema import Invalid
from ..resources.subject import Subject, working_copy
from ..state.model import Record
from .diffing import Difference, as_it_stands, differ, leave_out
from .goal import Goal
from .observing import ailment, exists
from .steps import Step


def aimed(held: Subject, step: Step, goal: Goal) -> Subject:
    """The step's target, on an existing record."""
    return replace(
        held,
        record=working_copy(held.record),
        declared=step.subject.declared,
        restoring=goal.undoing,
        strict=goal.drift == "strict" and goal.repairs(step.address),
    )


def compare(subject: Subject, goal: Goal) -> Difference:
    touched = subject.record.saved is not None or subject.record.phase != "ready"
    observes = touched or (goal.drift != "ignore" and not goal.undoing)
    # A scale brings back a member that is missing, but writes to none that is there.
    repairs = goal.repairs(subject.record.address) and goal.resize is None
    return differ(subject, observes=observes, repairs=touched or repairs)


class Chooser:
    def __init__(self, step: Step, held: list[Subject], goal: Goal, remembered: Record | None) -> None:
        """`remembered` is what the address held in the revision that a rollback aims at."""
        self.step, self.held, self.goal, self.remembered = step, held, goal, remembered
        self.current = next((subject for subject in held if not subject.record.retired), None)

    def choose(self) -> None:
        step = self.step
        if step.leaf.external_id and step.owner is None:
            self._refer(step.leaf.external_id)
        elif not any(self._try_keeping(candidate) for candidate in self._candidates()) and not self._leave_missing():
            self._make_new()
        step.displaced = [each for each in self.held if each.record.key != step.subject.record.key and exists(each)]
        step.subject.siblings = [each.record for each in self.held if each.record.key != step.subject.record.key]

    def _is_remembered(self, subject: Subject) -> bool:
        return self.remembered is not None and subject.record.key == self.remembered.key

    def _candidates(self) -> Iterator[Subject]:
        usable = [each for each in self.held if each.type is self.step.type and exists(each)]
        yield from sorted(usable, key=lambda each: (not self._is_remembered(each), each.record.retired))

    def _compulsion(self, subject: Subject) -> str | None:
        """Why the object cannot serve, whatever its properties."""
        record, goal = subject.record, self.goal
        renewed = goal.resumes and not record.committed and not record.retired
        # What was never committed must work before anything older is given up for it.
        if (sickness := ailment(subject)) and not record.committed:
            return f"an earlier run made it, and {sickness}"
        if sickness and subject.strict:
            return sickness
        if self.step.owner is None and goal.asks_to_replace(record.address) and not renewed:
            return "asked for"
        if goal.action == "deploy" and not renewed:
            return subject.type.always_replaced(subject)
        return None

    def _try_keeping(self, candidate: Subject) -> bool:
        step, subject = self.step, aimed(candidate, self.step, self.goal)
        if subject.record.external and subject.record.retired:
            return False
        if subject.record.external:
            # The stack takes the object over as it is, so what cannot change in place is taken to be right.
            subject.record = replace(subject.record, external=False, properties=subject.declared, phase="changing")
        difference = compare(subject, self.goal)
        kept = self._keep_what_cannot_go_back(subject, difference) if self.goal.revision else {}
        action = difference.effect.action
        if self._compulsion(subject) or action == "replace":
            return False
        if subject.record.retired and action == "rebuild" and not self._is_remembered(candidate):
            return False
        if difference.effect.impossible:
            name, reason = next(iter(difference.effect.impossible.items()))
            raise Invalid(reason, name)
        step.subject, step.difference, step.kept = subject, difference, kept
        self._name_action(candidate)
        return True

    def _keep_what_cannot_go_back(self, subject: Subject, difference: Difference) -> dict[str, object]:
        kept: dict[str, object] = {}
        while True:
            names = set(difference.effect.impossible) if difference.effect.action != "replace" else set()
            if self.goal.undoing and subject.type.holds_data and self._is_remembered(subject):
                names |= difference.effect.forcing
            if not names:
                return kept
            kept |= {name: as_it_stands(subject, name) for name in names}
            subject.declared = subject.declared | kept
            vars(subject).pop("properties", None)
            leave_out(subject, difference, names)

    def _name_action(self, candidate: Subject) -> None:
        step, record = self.step, self.step.subject.record
        effect = step.difference.effect
        step.reason = "; ".join(dict.fromkeys(filter(None, [*step.difference.reasons, effect.reason])))
        if candidate is not self.current and self.current is not None and exists(self.current):
            step.action, step.previous, step.forced = "replace", self.current, True
            step.reason = "the earlier one is taken back"
        elif record.phase == "creating":
            older = next((each for each in self.held if each.record.committed), None)
            step.action, step.previous = "replace" if older and exists(older) else "create", older
            step.reason = "an earlier run began it"
        elif step.subject.changed:
            step.action = effect.action
        elif record.phase == "changing" or record.retired:
            step.action = "update"
            step.reason = "is taken back" if record.retired else "an earlier run left it half changed"
        sickness = ailment(step.subject)
        if sickness and not self.goal.undoing and step.action in (None, "update") and record.phase == "ready":
            if step.action or self.goal.repairs(step.address):
                step.ailment = sickness
            step.action = None

    def _leave_missing(self) -> bool:
        """What someone else deleted is made again only by a run that repairs it, or has to change it."""
        gone = (
            next((each for each in self.held if self._is_remembered(each)), None) if self.goal.undoing else self.current
        )
        if gone is None or exists(gone) or gone.type is not self.step.type or not gone.record.committed:
            return False
        if gone.record.saved is not None or self.goal.repairs(self.step.address):
            return False
        subject = aimed(gone, self.step, self.goal)
        difference = differ(subject, observes=False, repairs=False)
        if not self.goal.undoing and (difference.before or self._compulsion(subject)):
            return False
        subject.changed = set()
        self.step.subject, self.step.missing = subject, True
        return True

    def _make_new(self) -> None:
        step = self.step
        living = [each for each in self.held if exists(each) and not each.record.external]
        previous = self.current if self.current in living or not living else living[0]
        step.previous = previous if previous and (previous.record.id or previous.record.committed) else None
        step.action, step.forced = "create", True
        if self.remembered is not None and self.remembered.type == step.type.name:
            carried = (*step.type.heirlooms, "default_name")
            step.subject.data.update({key: self.remembered.data[key] for key in carried if key in self.remembered.data})
        if step.previous is None:
            return
        if step.previous not in living:
            step.missing = step.previous.record.saved is None and step.previous.record.committed
            step.reason = "it was deleted by someone else" if step.missing else ""
        elif step.previous.type is not step.type:
            step.action, step.reason = "replace", f"its type changes from {step.previous.type.name}"
        else:
            subject = aimed(step.previous, step, self.goal)
            step.action, step.difference = "replace", compare(subject, self.goal)
            compulsion = self._compulsion(subject)
            forcing = ", ".join(sorted(step.difference.effect.forcing))
            step.forced = bool(compulsion) or step.previous.record.retired
            step.reason = compulsion or (f"{forcing} cannot change in place" if forcing else "an earlier run began it")

    def _refer(self, id: str) -> None:
        """The object is someone else's: it is read, and never written."""
        step = self.step
        held = next((each for each in self.held if each.record.id == id and each.type is step.type), None)
        record = replace(
            (held or step.subject).record, id=id, external=True, phase="ready", properties=step.subject.declared
        )
        step.subject = replace(step.subject, record=record)
        if not step.subject.world.offline:
            step.subject.live = step.type.look(step.subject)
            if step.subject.live is None and not self.goal.undoing:
                raise Invalid(f"external_id {id} is no {step.type.name} that this project can see")
        if held is None or not held.record.external:
            step.action, step.forced = "update" if held else "create", True
            step.reason = "it is external: the stack only refers to it"
