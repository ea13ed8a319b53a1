"""What Barbican's types share. Their objects never change, and a template refers to them by URL."""

from __future__ import annotations

from collections.abc import Hashable
from datetime import UTC
from typing import Any

from ...cloud.call_errors import CloudError
from ...cloud.client import Cloud
from ...cloud.endpoint import Body
from ...cloud.key_store import SECRETS, KeyStore
from ...model.facets import HasOrder
from ...model.importer import Importer, Origin
from ...model.resource import Resource
from ...model.resource_type import ResourceType
from ...model.schema import Invalid, Prop, Properties
from ...template.custom_constraints import holds, moment
from ...template.nodes import NoSuchAttribute
from ...values import reveal

LABEL = Prop(maximum=255, canonical=str.strip)
KEY_FACTS = {
    "name": LABEL,
    "algorithm": LABEL,
    "bit_length": Prop("integer", minimum=1, maximum=32767),
    "mode": LABEL,
    "expiration": Prop(canonical=lambda text: text and moment(text.strip()).astimezone(UTC).replace(microsecond=0)),
}


def check_expiration(properties: Properties) -> Properties:
    text = reveal(properties["expiration"])
    if text and isinstance(text, str) and not holds("iso_8601", text.strip()):
        raise Invalid("property expiration must be an ISO 8601 time", "expiration")
    return properties | {"expiration": None} if text == "" else properties


def metadata_of(cloud: Cloud, secret_id: str) -> Body:
    """As `{"metadata": {...}}`. Empty if the secret is gone, or if its maker keeps it from the rest of the project."""
    try:
        return dict(SECRETS.service(cloud).get(f"{SECRETS.url(secret_id)}/metadata"))
    except CloudError as error:
        if error.status not in (403, 404):
            raise
        return {}


def payload_of(resource: Resource, secret: Body | None) -> bytes | None:
    if not (secret and secret.get("content_types")):
        return None
    path, accept = f"{SECRETS.url(secret['id'])}/payload", {"Accept": secret["content_types"]["default"]}
    return SECRETS.service(resource.cloud).request("GET", path, headers=accept).content


def as_text(payload: bytes) -> str:
    try:
        return payload.decode()
    except UnicodeDecodeError:
        raise NoSuchAttribute("the payload is binary, and an attribute can hold only text") from None


class BarbicanType(ResourceType, HasOrder, Importer):
    service = "key-manager"
    endpoint: KeyStore
    can_double = True

    def vet(self, resource: Resource) -> None:
        expiration = resource.properties.get("expiration")
        if resource.record.id is None and isinstance(expiration, str) and not holds("expiration", expiration):
            raise Invalid("property expiration is in the past, and Barbican drops what has expired", "expiration")

    def request(self, resource: Resource) -> Body:
        raise NotImplementedError

    def may_be_ours(self, resource: Resource, body: Body) -> bool:
        """Of an object with its name that is newer than the intent, and was made by this user."""
        raise NotImplementedError

    def _namesakes(self, resource: Resource) -> list[Body]:
        return self.endpoint.search(resource.cloud, name=resource.name.strip())

    def create_lock(self, resource: Resource) -> Hashable | None:
        return self.endpoint.path, resource.name.strip()

    def reserve(self, resource: Resource) -> None:
        """No create takes a marker, and a name need not be unique."""
        resource.data["user"] = resource.cloud.user_id
        if resource.properties["name"]:
            resource.data["namesakes"] = [body["id"] for body in self._namesakes(resource)]

    def find(self, resource: Resource) -> list[Body]:
        def is_free(id: str) -> bool:
            holder = resource.index.find(self.kind, id)
            return id not in resource.data.get("namesakes", ()) and (not holder or holder.key == resource.record.key)

        found = (body for body in self._namesakes(resource) if body["creator_id"] == resource.data["user"])
        return [body for body in found if is_free(body["id"]) and self.may_be_ours(resource, body)]

    def create(self, resource: Resource) -> Body:
        return self.endpoint.create(resource.cloud, self.request(resource))

    def finish_create(self, resource: Resource) -> None:
        resource.refresh()
        resource.data["ref"] = self.endpoint.ref(resource.body)

    def adopt(self, resource: Resource, origin: Origin) -> None:
        if resource.live:
            resource.data["ref"] = self.endpoint.ref(resource.live)

    def reference(self, resource: Resource) -> Any:
        return resource.data.get("ref") or (self.endpoint.ref(resource.live) if resource.live else resource.id)
