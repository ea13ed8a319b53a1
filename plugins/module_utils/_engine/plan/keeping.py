"""The properties that an object keeps although the template says otherwise."""

from __future__ import annotations

from collections.abc import Iterable

from ..model.comparing import same
from ..model.resource import Resource
from ..model.schema import Properties
from ..model.updates import values_given
from ..values import reveal
from .baseline import Baseline
from .diffing import Difference, as_it_stands, leave_out
from .goal import Goal


class Keeper:
    """Edits the resource's target. `Step` says what the four results are."""

    def __init__(self, resource: Resource, goal: Goal, baseline: Baseline | None) -> None:
        self._resource, self._goal, self._baseline = resource, goal, baseline
        self.kept: Properties = {}
        self.asked: Properties = {}
        self.irreversible: set[str] = set()
        self.excused: set[str] = set()

    def _keep(self, values: Properties) -> None:
        if not values:
            return
        resource = self._resource
        self.asked = {name: resource.declared.get(name) for name in values} | self.asked
        self.kept |= values
        resource.declared = resource.declared | values
        vars(resource).pop("properties", None)

    def keep_as_launched(self, names: Iterable[str], launched: Properties) -> set[str]:
        """Returns those of the names in which the template differs from what the object was made with."""
        table, wanted = self._resource.type.properties, self._resource.properties
        differing = {name for name in names if not same(table[name], wanted[name], reveal(launched.get(name)))}
        self._keep({name: launched.get(name) for name in differing})
        return differing

    def keep_behind(self) -> None:
        """What differed before the run stays, unless the run changes the template's value once more."""
        if baseline := self._baseline:
            table, declared = self._resource.type.properties, self._resource.declared
            names = [name for name, value in baseline.behind.items() if same(table[name], value, declared.get(name))]
            self._keep({name: baseline.record.properties.get(name) for name in names})

    def keep_costly(self, difference: Difference, remembered: bool, lacking: set[str] | None) -> None:
        """Leaves out of the difference what must not be done. With `lacking`, no other object can be made instead."""
        resource, goal = self._resource, self._goal
        while True:
            effect = difference.effect
            excused = {name for name in (*effect.forcing, *effect.impossible) if self._is_repair(name)}
            names = set(effect.impossible) if goal.revision and effect.action != "replace" else set()
            if (goal.undoing and resource.type.holds_data and remembered) or lacking is not None:
                names |= effect.forcing | ((lacking or set()) & resource.changed)
            if goal.supposes == "no change":
                names = set(resource.changed)
            if not (names or excused):
                return
            self.excused |= excused
            self.irreversible |= names - excused
            self._keep({name: as_it_stands(resource, name) for name in names | excused})
            leave_out(resource, difference, names | excused)

    def _is_repair(self, name: str) -> bool:
        """A repair never costs data. What an unfinished run did to the object is no repair."""
        resource, baseline = self._resource, self._baseline
        if baseline is None or not resource.type.holds_data or name not in baseline.unedited:
            return False
        committed, prop = baseline.record.properties.get(name), resource.type.properties[name]
        return all(same(prop, value, committed) for value in values_given(resource, name))
