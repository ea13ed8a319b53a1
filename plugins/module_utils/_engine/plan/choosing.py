"""Decides, for one address, which object serves and what is done to it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import cast

from ..model.resource import Resource, working_copy
from ..model.resource_type import ResourceType
from ..model.restoring import due_restore
from ..model.schema import Invalid
from ..state.notes import Data
from ..state.records import Record
from ..values import is_known
from .baseline import Baseline
from .diffing import Difference, differ
from .goal import Goal, Operation
from .keeping import Keeper
from .observing import exists, fault
from .steps import Step
from .unstated import taken_on_trust


def aimed(held: Resource, step: Step, goal: Goal) -> Resource:
    """The step's target, on an existing record."""
    return replace(
        held,
        record=working_copy(held.record),
        declared=step.resource.declared,
        undoing=goal.undoing,
        strict=goal.drift == "strict" and goal.repairs(step.address),
    )


def compare(resource: Resource, goal: Goal) -> Difference:
    touched = resource.record.saved is not None or resource.record.phase != "ready"
    observes = touched or (goal.drift != "ignore" and not goal.undoing)
    # A scale brings back a member that is missing, but writes to none that is there.
    repairs = goal.repairs(resource.record.address) and not goal.resizes
    return differ(resource, observes=observes, repairs=touched or repairs)


class Chooser:
    def __init__(
        self,
        step: Step,
        held: list[Resource],
        goal: Goal,
        remembered: Record | None,
        baselines: Mapping[str, Baseline],
        lacking: set[str],
    ) -> None:
        """`remembered` is what the address held in the revision that a rollback aims at.

        `lacking` are the properties that refer to an object that is gone.
        """
        self.step, self.held, self.goal, self.remembered = step, held, goal, remembered
        self._baselines, self._lacking = baselines, lacking
        self.current = next((resource for resource in held if not resource.record.retired), None)

    def choose(self) -> None:
        step = self.step
        if step.leaf.external_id and step.owner is None:
            self._refer(step.leaf.external_id)
        elif given := self._given_away():
            step.resource = replace(given, record=working_copy(given.record))
        elif not any(self._try_keeping(candidate) for candidate in self._candidates()) and not self._leave_missing():
            self._make_new()
        if step.action and not step.resource.record.external and (restore := due_restore(step.resource)):
            step.restore, step.reason = restore, restore.reason
        step.displaced = [each for each in self.held if each.record.key != step.resource.record.key and exists(each)]
        step.resource.siblings = [each.record for each in self.held if each.record.key != step.resource.record.key]

    def _given_away(self) -> Resource | None:
        """What another stack has taken is neither changed nor made again."""
        if any(not each.record.external and exists(each) for each in self.held):
            return None
        return next((each for each in self.held if each.record.given_to and each.type is self.step.type), None)

    def _is_remembered(self, resource: Resource) -> bool:
        return self.remembered is not None and resource.record.key == self.remembered.key

    def _candidates(self) -> Iterator[Resource]:
        usable = [each for each in self.held if each.type is self.step.type and exists(each)]
        yield from sorted(
            usable, key=lambda each: (not self._is_remembered(each), each.record.external, each.record.retired)
        )

    def _compulsion(self, resource: Resource) -> str | None:
        """Why the object cannot serve, whatever its properties."""
        record, goal = resource.record, self.goal
        renewed = goal.resumes and not record.committed and not record.retired
        # What was never committed must work before anything older is given up for it.
        if (trouble := fault(resource)) and not record.committed:
            return f"an earlier run made it, and {trouble}"
        if trouble and (resource.strict or (record.retired and not goal.undoing)):
            return trouble
        if self.step.owner is None and goal.asks_to_replace(record.address) and not renewed:
            return "asked for"
        facet = resource.type.restorable
        if facet and (restore := due_restore(resource)) and not facet.restores_in_place(restore):
            return restore.reason
        if reason := resource.outlook.remade.get(record.key):
            return reason
        if goal.action == Operation.DEPLOY and not (renewed or goal.finishes or record.incoming):
            return resource.type.comparison.always_replaced(resource)
        return None

    def _try_keeping(self, candidate: Resource) -> bool:
        step, resource = self.step, aimed(candidate, self.step, self.goal)
        # An object that is no longer external has been given a record of its own by now: see `arrivals`.
        if resource.record.external:
            return False
        keeper = Keeper(resource, self.goal, self._baselines.get(resource.record.key))
        launched = self._keep_as_launched(keeper, resource)
        keeper.keep_behind()
        difference = compare(resource, self.goal)
        keeper.keep_costly(difference, self._is_remembered(resource), self._lacking if step.obstacle else None)
        action = difference.effect.action
        if self._compulsion(resource):
            return False
        if action == "replace":
            self._refuse_if_immutable(resource, difference.effect.forcing)
            return False
        if resource.record.retired and action == "rebuild" and not self._is_remembered(candidate):
            return False
        if difference.effect.impossible:
            name, reason = next(iter(difference.effect.impossible.items()))
            raise Invalid(reason, name)
        step.resource, step.difference, step.launched = resource, difference, launched
        step.kept, step.asked, step.irreversible, step.excused = (
            keeper.kept,
            keeper.asked,
            keeper.irreversible,
            keeper.excused,
        )
        self._name_action(candidate)
        return True

    def _keep_as_launched(self, keeper: Keeper, resource: Resource) -> set[str]:
        """What never came to work follows the template."""
        if self.step.owner or not resource.record.committed:
            return set()
        record = self.remembered if self.remembered and self._is_remembered(resource) else resource.record
        return keeper.keep_as_launched((*resource.type.as_launched, *self.step.leaf.as_launched), record.properties)

    def _refuse_if_immutable(self, resource: Resource, forcing: set[str]) -> None:
        record = resource.record
        for name in self.step.leaf.immutable if record.committed and not (record.retired or self.goal.revision) else ():
            if name in forcing and is_known(resource.properties[name]):
                advice = f"To get a new object, and lose this one, name {record.address} in the option replace"
                raise Invalid(f"property {name} cannot change, as in Heat. {advice}", name)

    def _name_action(self, candidate: Resource) -> None:
        step, record = self.step, self.step.resource.record
        effect = step.difference.effect
        step.reason = "; ".join(dict.fromkeys(filter(None, [*step.difference.reasons, effect.reason])))
        if candidate is not self.current and self.current is not None and exists(self.current):
            same_object = self.current.object_id == candidate.object_id and self.current.record.external
            step.action, step.previous, step.forced = "update" if same_object else "replace", self.current, True
            step.reason = "is the stack's own again" if same_object else "the old object is used again"
        elif record.phase == "creating":
            older = next((each for each in self.held if each.record.committed), None)
            step.action, step.previous = "replace" if older and exists(older) else "create", older
            step.reason = "an earlier run began it"
        elif step.resource.changed:
            step.action = effect.action
        elif record.phase == "changing" or record.retired:
            step.action = "update"
            step.reason = "is used again" if record.retired else "an earlier run left it half changed"
        elif not is_known([step.resource.declared[name] for name in taken_on_trust(step.resource)]):
            step.action, step.reason = "update", "its record takes a value that only the run will learn"
        trouble = fault(step.resource)
        if trouble and not self.goal.undoing and step.action in (None, "update") and record.phase == "ready":
            if step.action or self.goal.repairs(step.address):
                step.fault = trouble
            step.action = None

    def _leave_missing(self) -> bool:
        """What someone else deleted is made again only by a run that repairs it, or has to change it."""
        gone = (
            next((each for each in self.held if self._is_remembered(each)), None) if self.goal.undoing else self.current
        )
        if gone is None or exists(gone) or gone.type is not self.step.type or not gone.record.committed:
            return False
        if not self.step.obstacle and (gone.record.saved is not None or self.goal.repairs(self.step.address)):
            return False
        resource = aimed(gone, self.step, self.goal)
        keeper = Keeper(resource, self.goal, self._baselines.get(resource.record.key))
        keeper.keep_behind()
        difference = differ(resource, observes=False, repairs=False)
        if not self.goal.undoing and (difference.before or self._compulsion(resource)):
            return False
        resource.changed = set()
        self.step.resource, self.step.missing = resource, True
        # What someone else deleted is not the rollback's to bring back.
        self.step.obstacle = self.step.obstacle if gone.record.saved is not None else None
        return True

    def _make_new(self) -> None:
        step = self.step
        living = [each for each in self.held if exists(each) and not each.record.external]
        previous = self.current if self.current in living or not living else living[0]
        step.previous = previous if previous and not previous.record.external else None
        step.action, step.forced = "create", True
        if self.remembered is not None and self.remembered.type == step.type.name:
            step.resource.data.update(_kept_data(step.type, self.remembered))
        if step.previous is None:
            return
        if step.previous not in living:
            step.missing = step.previous.record.saved is None and step.previous.record.committed
            step.reason = "it was deleted by someone else" if step.missing else ""
        elif step.previous.type is not step.type:
            step.action, step.reason = "replace", f"its type changes from {step.previous.type.name}"
        else:
            resource = aimed(step.previous, step, self.goal)
            step.action, step.difference = "replace", compare(resource, self.goal)
            compulsion = self._compulsion(resource)
            forcing = ", ".join(sorted(step.difference.effect.forcing))
            step.forced = bool(compulsion) or step.previous.record.retired
            step.reason = compulsion or (f"{forcing} cannot change in place" if forcing else "an earlier run began it")

    def _refer(self, id: str) -> None:
        """The object is someone else's: it is read, and never written.

        What the stack had here leaves at the commit, as any record does. If it is that same object, it is released.
        """
        step = self.step
        alike = [each for each in self.held if each.record.id == id and each.type is step.type]
        known = next((each for each in alike if each.record.external and not each.record.given_to), None)
        record = replace(
            working_copy((known or step.resource).record),
            id=id,
            external=True,
            phase="ready",
            properties=step.resource.declared,
        )
        for own in alike if known is None else ():
            record.data.update(_kept_data(step.type, own.record))
        step.resource = replace(step.resource, record=record)
        if known is not None and known.supposed:
            step.resource.supposed = True
        elif not step.resource.context.offline:
            step.resource.live = step.type.look(step.resource)
            if step.resource.live is None and not (self.goal.undoing or (self.goal.keeps_the_rest and known)):
                raise Invalid(f"external_id {id} is no {step.type.name} that this project can see")
        if known is not None and known is self.current:
            return
        step.action, step.forced, step.reason = "create", True, "it is external: the stack only refers to it"
        if self.current is not None and exists(self.current) and not self.current.record.external:
            step.action, step.previous = "update" if self.current in alike else "replace", self.current
            step.reason = step.reason if self.current in alike else f"its external_id names another object, {id}"


def _kept_data(type: ResourceType, record: Record) -> Data:
    return cast(
        Data, {key: value for key, value in record.data.items() if key in (*type.kept_when_remade, "default_name")}
    )
