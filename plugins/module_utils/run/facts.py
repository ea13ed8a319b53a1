"""What resources are worth during a run."""

from __future__ import annotations

from typing import Any

from ..plan.forecast import StepValues, check_attribute, read_attribute
from ..plan.steps import Plan
from ..resources.subject import Subject


class Facts(StepValues):
    """What each resource is worth once its step has ended."""

    def __init__(self, plan: Plan, done: dict[str, Subject], for_outputs: bool = False) -> None:
        super().__init__(plan.steps)
        self._done, self._for_outputs = done, for_outputs

    def _subject(self, address: str) -> Subject:
        return self._done.get(address) or self.steps[address].subject

    def reference(self, address: str) -> Any:
        return self.steps[address].type.reference(self._subject(address))

    def attribute(self, address: str, name: str) -> Any:
        step, subject = self.steps[address], self._subject(address)
        check_attribute(step.type, name)
        if not self._for_outputs and name in step.attributes:
            return step.attributes[name]
        if subject.live is None:
            subject.live = step.type.look(subject)
        value = read_attribute(subject, name) if subject.live is not None else subject.record.attributes.get(name)
        return step.attributes.setdefault(name, value) if step.type.service and not self._for_outputs else value
