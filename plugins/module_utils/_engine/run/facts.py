"""What resources are worth during a run."""

from __future__ import annotations

from typing import Any

from ..model.resource import Resource
from ..plan.forecast import StepValues, check_attribute, read_attribute
from ..plan.steps import Plan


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
        if not self._for_outputs and name in step.attributes:
            return step.attributes[name]
        if resource.live is None:
            resource.live = step.type.look(resource)
        value = read_attribute(resource, name) if resource.live is not None else resource.record.attributes.get(name)
        return step.attributes.setdefault(name, value) if step.type.service and not self._for_outputs else value
