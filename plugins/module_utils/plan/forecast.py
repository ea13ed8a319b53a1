"""What resources are worth to those that refer to them: predictions in a plan, facts in a run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..errors import did_you_mean
from ..resources.base import ResourceType
from ..resources.subject import Subject
from ..state.model import Record
from ..template.nodes import NoSuchAttribute
from ..values import UNKNOWN, Unknown, is_known, secret_texts, taint
from .steps import Step


def check_attribute(type: ResourceType, name: str) -> None:
    if name in type.refused_attributes:
        raise NoSuchAttribute(f"the attribute {name} of {type.name} is not supported: {type.refused_attributes[name]}")
    if name != "show" and name not in type.attributes and not type.takes_anything:
        raise NoSuchAttribute(f"{type.name} has no attribute '{name}'.{did_you_mean(name, type.attributes)}")


def read_attribute(subject: Subject, name: str) -> Any:
    if subject.world.offline and subject.type.service:
        return Unknown(trace=f"{subject.record.key} {name}")
    if subject.live is None and not subject.world.offline:
        return None
    value = subject.type.attribute(subject, name)
    return taint(value, secret_texts(subject.declared)) if subject.type.service else value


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
            return step.type.reference(step.subject)
        predicted = step.type.predict(step.subject, None)
        return Unknown(address) if predicted == UNKNOWN else predicted

    def attribute(self, address: str, name: str) -> Any:
        step = self.steps.get(address)
        if step is None:
            return UNKNOWN
        check_attribute(step.type, name)
        if name in step.attributes and not self._for_outputs:
            return step.attributes[name]
        value = self._predict(step, name)
        if is_known(value) and step.type.service and not self._for_outputs:
            step.attributes[name] = value
        return value

    def _predict(self, step: Step, name: str) -> Any:
        subject, previous, type = step.subject, step.previous, step.type
        remembered = self._remembered.get(step.address)
        if subject.restoring and remembered and remembered.key == subject.record.key and name in remembered.attributes:
            return remembered.attributes[name]
        if step.is_new or subject.record.phase == "creating":
            if previous is None or previous.type is not type or name not in type.outlives(previous, subject):
                return type.predict(subject, name)
            # What outlives an object can be told without it.
            return self._read(replace(previous, live=previous.live or {}), name)
        edited = replace(subject, changed=step.difference.edited)
        if name in type.unsettled(edited) or (subject.followed and name != "show"):
            return type.predict(subject, name)
        return self._read(subject, name)

    def _read(self, subject: Subject, name: str) -> Any:
        if name in subject.record.attributes and not (self._for_outputs and subject.live is not None):
            return subject.record.attributes[name]
        return read_attribute(subject, name)
