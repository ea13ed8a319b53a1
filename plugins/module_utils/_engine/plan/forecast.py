"""What resources are worth to those that refer to them: predictions in a plan, facts in a run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..errors import did_you_mean
from ..model.resource import Resource
from ..model.resource_type import ResourceType
from ..state.records import Record
from ..template.nodes import NoSuchAttribute
from ..values import UNKNOWN, Unknown, as_late, is_known, is_late, secret_texts, taint
from .steps import Plan, Step


def check_attribute(type: ResourceType, name: str) -> None:
    if name in type.refused_attributes:
        raise NoSuchAttribute(f"the attribute {name} of {type.name} is not supported: {type.refused_attributes[name]}")
    is_open = type.takes_anything or type.has_own_attributes
    if name not in ("show", *type.attributes, *type.issued_attributes, *type.inner_attributes) and not is_open:
        raise NoSuchAttribute(f"{type.name} has no attribute '{name}'.{did_you_mean(name, type.attributes)}")


def read_attribute(resource: Resource, name: str) -> Any:
    if resource.context.offline and resource.type.service:
        return Unknown(trace=f"{resource.record.key} {name}")
    if resource.live is None and not resource.context.offline:
        return None
    value = resource.type.attribute(resource, name)
    return taint(value, secret_texts(resource.declared)) if resource.type.service else value


def _late(step: Step, name: str, predicted: Any) -> Any:
    """With no cloud, marks what is unknown of a new resource as late, unless a parameter's value may tell it."""
    resource = step.resource
    if not resource.context.offline:
        return predicted
    sources = (name, name.removesuffix("_id")) if step.type.service else resource.declared
    given = [resource.declared.get(each) for each in sources]
    return as_late(predicted) if is_known(given) or is_late(given) else predicted


class StepValues:
    def __init__(self, steps: Mapping[str, Step]) -> None:
        self.steps = steps

    def attribute_names(self, address: str) -> Sequence[str]:
        return self.steps[address].type.attributes if address in self.steps else ()


class Forecast(StepValues):
    """An address that has no step could not be planned; its mistake is reported, and it is worth UNKNOWN."""

    def __init__(self, steps: Mapping[str, Step], remembered: Mapping[str, Record], for_outputs: bool = False) -> None:
        super().__init__(steps)
        self._remembered, self._for_outputs = remembered, for_outputs

    def reference(self, address: str) -> Any:
        step = self.steps.get(address)
        if step is None:
            return UNKNOWN
        if not step.is_new:
            return step.type.reference(step.resource)
        predicted = step.type.predict(step.resource, None)
        return _late(step, "name", Unknown(address) if predicted == UNKNOWN else predicted)

    def attribute(self, address: str, name: str) -> Any:
        step = self.steps.get(address)
        if step is None:
            return UNKNOWN
        check_attribute(step.type, name)
        if name in step.type.issued_attributes and not step.resource.context.offline:
            held = step.resource.record.attributes
            return step.attributes.setdefault(name, held[name]) if name in held else UNKNOWN
        if name in step.attributes and not self._for_outputs:
            return step.attributes[name]
        value = self._predict(step, name)
        if is_known(value) and step.type.service and not self._for_outputs:
            step.attributes[name] = value
        return value

    def _predict(self, step: Step, name: str) -> Any:
        resource, previous, type = step.resource, step.previous, step.type
        remembered = self._remembered.get(step.address)
        if resource.undoing and remembered and remembered.key == resource.record.key and name in remembered.attributes:
            return remembered.attributes[name]
        if step.is_new or resource.record.phase == "creating":
            machine = type.machine if previous and previous.type is type else None
            if not (previous and machine and name in machine.outlives(previous, resource)):
                return _late(step, name, self._anew(step, name))
            # What outlives an object can be told without it.
            return self._read(replace(previous, live=previous.live or {}), name)
        edited = replace(resource, changed=step.difference.edited)
        if name in type.altered_attributes(edited) or (resource.followed and name != "show"):
            return self._anew(step, name)
        return self._read(resource, name)

    def _anew(self, step: Step, name: str) -> Any:
        step.altered.add(name)
        return step.type.predict(step.resource, name)

    def _read(self, resource: Resource, name: str) -> Any:
        if name in resource.record.attributes and not (self._for_outputs and resource.live is not None):
            return resource.record.attributes[name]
        return read_attribute(resource, name)


class Facts(StepValues):
    """What each resource is worth once its step has ended."""

    def __init__(self, plan: Plan, done: dict[str, Resource], for_outputs: bool = False) -> None:
        super().__init__(plan.steps)
        self._done, self._for_outputs = done, for_outputs

    def _resource(self, address: str) -> Resource:
        return self._done.get(address) or self.steps[address].resource

    def reference(self, address: str) -> Any:
        return self.steps[address].type.reference(self._resource(address))

    def attribute(self, address: str, name: str) -> Any:
        step, resource = self.steps[address], self._resource(address)
        check_attribute(step.type, name)
        is_kept = not self._for_outputs or name in step.type.issued_attributes
        if is_kept and name in step.attributes:
            return step.attributes[name]
        if resource.live is None:
            resource.live = step.type.look(resource)
        value = read_attribute(resource, name) if resource.live is not None else resource.record.attributes.get(name)
        return step.attributes.setdefault(name, value) if step.type.service and is_kept else value
