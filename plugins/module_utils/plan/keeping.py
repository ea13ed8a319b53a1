"""The properties that an object keeps although the template says otherwise."""

from __future__ import annotations

from ..resources.comparing import same
from ..resources.schema import Properties
from ..resources.subject import Subject
from .baseline import Baseline
from .diffing import Difference, as_it_stands, leave_out
from .goal import Goal


class Keeper:
    """Edits the subject's target. `Step` says what the four results are."""

    def __init__(self, subject: Subject, goal: Goal, baseline: Baseline | None) -> None:
        self._subject, self._goal, self._baseline = subject, goal, baseline
        self.kept: Properties = {}
        self.asked: Properties = {}
        self.irreversible: set[str] = set()
        self.excused: set[str] = set()

    def _keep(self, values: Properties) -> None:
        subject = self._subject
        self.asked = {name: subject.declared.get(name) for name in values} | self.asked
        self.kept |= values
        subject.declared = subject.declared | values
        vars(subject).pop("properties", None)

    def keep_behind(self) -> None:
        """What differed before the run stays, unless the run changes the template's value once more."""
        if baseline := self._baseline:
            table, declared = self._subject.type.properties, self._subject.declared
            names = [name for name, value in baseline.behind.items() if same(table[name], value, declared.get(name))]
            self._keep({name: baseline.record.properties.get(name) for name in names})

    def keep_costly(self, difference: Difference, remembered: bool, lacking: set[str] | None) -> None:
        """Leaves out of the difference what must not be done. With `lacking`, no other object can be made instead."""
        subject, goal = self._subject, self._goal
        while True:
            effect = difference.effect
            excused = {name for name in (*effect.forcing, *effect.impossible) if self._is_repair(name)}
            names = set(effect.impossible) if goal.revision and effect.action != "replace" else set()
            if (goal.undoing and subject.type.holds_data and remembered) or lacking is not None:
                names |= effect.forcing | ((lacking or set()) & subject.changed)
            if goal.supposes == "no change":
                names = set(subject.changed)
            if not (names or excused):
                return
            self.excused |= excused
            self.irreversible |= names - excused
            self._keep({name: as_it_stands(subject, name) for name in names | excused})
            leave_out(subject, difference, names | excused)

    def _is_repair(self, name: str) -> bool:
        """A repair never costs data. What an unfinished run did to the object is no repair."""
        subject, baseline = self._subject, self._baseline
        if baseline is None or not subject.type.holds_data or name not in baseline.unedited:
            return False
        committed, prop = baseline.record.properties.get(name), subject.type.properties[name]
        return all(same(prop, value, committed) for value in subject.declared_values(name)[1:])
