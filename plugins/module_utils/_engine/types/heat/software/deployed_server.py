"""A machine that the stack did not make, and deploys software to."""

from __future__ import annotations

from typing import Any

from ....cloud.endpoint import Body
from ....errors import HearthError
from ....model.importer import Importer
from ....model.resource import Resource
from ....model.schema import NAME, Invalid, Prop
from ....values import UNKNOWN
from ..signals.temporary_urls import features_of
from ..state_only import StateOnly
from .agent_document import reserve_document
from .seeding import NO_URLS, agent_settings, document_of, remove_document

TRANSPORT = Prop(
    change="nothing",
    default="POLL_SERVER_CFN",
    choices=("POLL_SERVER_CFN", "POLL_SERVER_HEAT", "POLL_TEMP_URL", "ZAQAR_MESSAGE"),
)
SWIFT_DATA = Prop("map", refused="each server gets a container of its own; the attribute os_collect_config has its URL")


class DeployedServer(StateOnly, Importer):
    name = "OS::Heat::DeployedServer"
    kind = "deployed_server"
    properties = {
        "name": NAME,
        "metadata": Prop("map", "nothing"),
        "software_config_transport": TRANSPORT,
        "deployment_swift_data": SWIFT_DATA,
    }
    attributes = ("name", "os_collect_config")
    # Swift is not needed over SSH.
    service = "compute"
    is_in_cloud = False

    def vet(self, resource: Resource) -> None:
        if resource.record.id is None and resource.context.deployments == "agent" and not features_of(resource.context):
            raise Invalid(f"{NO_URLS}. Use deployments: ssh")

    def predict(self, resource: Resource, name: str | None) -> Any:
        return resource.declared["name"] or UNKNOWN if name == "name" else UNKNOWN

    def altered_attributes(self, resource: Resource) -> set[str]:
        return resource.changed & {"name"}

    def attribute(self, resource: Resource, name: str) -> Any:
        if name == "name":
            return resource.declared["name"] or resource.name
        return agent_settings(resource) if name == "os_collect_config" else None

    def reserve(self, resource: Resource) -> None:
        if resource.context.deployments == "agent":
            if (notes := reserve_document(resource)) is None:
                raise HearthError(f"{NO_URLS}. Use deployments: ssh")
            resource.data["agent"] = notes

    def find(self, resource: Resource) -> list[Body]:
        return [self.create(resource)]

    def finish_create(self, resource: Resource) -> None:
        if document := document_of(resource):
            document.write([])

    def delete(self, resource: Resource) -> None:
        remove_document(resource)
