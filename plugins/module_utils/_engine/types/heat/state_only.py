"""The types that live in the state, and have nothing in the cloud."""

from __future__ import annotations

import uuid
from typing import Any

from ...cloud.endpoint import Body
from ...model.resource import Resource
from ...model.resource_type import ResourceType
from ...values import UNKNOWN


class StateOnly(ResourceType):
    """Its id looks like the cloud's own, since templates pass it where those go."""

    def create(self, resource: Resource) -> Body:
        return {"id": str(uuid.uuid5(uuid.NAMESPACE_OID, resource.record.key))}

    def attribute(self, resource: Resource, name: str) -> Any:
        return resource.data.get(name)


class Predictable(StateOnly):
    """Its attributes follow from its properties, so a plan knows them."""

    def predict(self, resource: Resource, name: str | None) -> Any:
        return UNKNOWN if name is None else self.attribute(resource, name)


class Nothing(Predictable):
    """Stands in for a resource that an environment switches off: it takes any property and has any attribute."""

    name = "OS::Heat::None"
    takes_anything = True
