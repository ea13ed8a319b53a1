"""What is recorded of the translated types that have no object. `template/aws` checks their properties."""

from __future__ import annotations

from ...cloud.endpoint import Body
from ...model.resource import Resource
from ...model.schema import Prop
from ...template.aws.instances import LaunchConfiguration
from .state_only import Predictable


class Launch(Predictable):
    """As in Heat, any change replaces it."""

    name = "AWS::AutoScaling::LaunchConfiguration"
    properties = dict.fromkeys((*LaunchConfiguration.shape.becomes, "Metadata"), Prop("any"))

    def create(self, resource: Resource) -> Body:
        return {"id": resource.name}


class Objectless(Predictable):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name
