"""Keypairs, which belong to a user and are known by their names."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

from ...cloud.client import Cloud
from ...cloud.endpoint import Body, Endpoint
from ...cloud.kinds import KINDS
from ...errors import HearthError
from ...model.facets import Claim, HasClaims, HasOrder
from ...model.importer import Importer, Origin
from ...model.resource import Resource
from ...model.resource_type import ResourceType
from ...model.schema import Invalid, Prop, Properties
from ...values import UNKNOWN, Secret

# From 2.92 on Nova generates no keys.
_GENERATING_VERSION = "2.10"


class _OwnKeys(Endpoint):
    def read_many(self, cloud: Cloud, ids: Iterable[str]) -> dict[str, Body]:
        return {each["keypair"]["name"]: each["keypair"] for each in self.search(cloud)}


_KEYS = _OwnKeys.like(KINDS["keypair"])


class KeyPair(ResourceType, HasOrder, HasClaims, Importer):
    name = "OS::Nova::KeyPair"
    kind = "keypair"
    exclusive = {"key name": "key name"}
    endpoint = _KEYS
    service = "compute"
    properties = {
        "name": Prop(required=True, minimum=1, maximum=255),
        "save_private_key": Prop("boolean", default=False),
        "public_key": Prop(canonical=str.strip),
        "type": Prop(choices=("ssh", "x509"), default="ssh"),
        "user": Prop(refused="a keypair is made for the user who runs the stack"),
    }
    kept_when_remade = ("public_key", "private_key")
    attributes = ("private_key", "public_key")

    def _is_anothers(self, resource: Resource) -> bool:
        return bool(resource.data.get("user", resource.cloud.user_id) != resource.cloud.user_id)

    def predict(self, resource: Resource, name: str | None) -> Any:
        return resource.declared["name"] if name is None else UNKNOWN

    def quota(self, resource: Resource) -> dict[str, int]:
        return {"key_pairs": 1}

    def provides(self, resource: Resource) -> Iterable[Hashable]:
        return self.wants(resource)

    def wants(self, resource: Resource) -> Iterable[Claim]:
        return [("key name", resource.properties["name"])]

    def vet(self, resource: Resource) -> None:
        name = resource.properties["name"]
        if resource.record.id is None and isinstance(name, str) and resource.index.find(self.kind, name) is None:
            self._refuse_taken(resource, resource.cache.get(_KEYS, name))

    def _refuse_taken(self, resource: Resource, key: Body | None) -> None:
        if key is not None:
            raise Invalid(f"a keypair named '{resource.properties['name']}' exists, and is not this stack's", "name")

    def look(self, resource: Resource) -> Body | None:
        if self._is_anothers(resource):
            return {"name": resource.id, "public_key": resource.data.get("public_key")}
        key = resource.cache.get(_KEYS, resource.id)
        # A key of that name with another public half is a successor's, or a stranger's.
        known = resource.data.get("public_key")
        return key if key and (known is None or key["public_key"].strip() == known.strip()) else None

    def find(self, resource: Resource) -> list[Body]:
        key = resource.cache.fetch(_KEYS, resource.applied["name"])
        sent = resource.data.get("public_key")
        ours = key is not None and (sent is None or key["public_key"].strip() == sent.strip())
        return [{"id": resource.applied["name"]}] if ours else []

    def reference(self, resource: Resource) -> Any:
        return resource.declared["name"]

    def attribute(self, resource: Resource, name: str) -> Any:
        return resource.data.get("private_key", "") if name == "private_key" else super().attribute(resource, name)

    def reserve(self, resource: Resource) -> None:
        given = resource.properties
        self._refuse_taken(resource, resource.cache.fetch(_KEYS, given["name"]))
        resource.data["user"] = resource.cloud.user_id
        if given["public_key"]:
            resource.data["public_key"] = given["public_key"]
        elif given["type"] == "ssh" and "public_key" not in resource.data:
            # Made here and saved with the intent, the private half cannot be lost with a reply.
            resource.data["public_key"], private = _generate()
            if given["save_private_key"]:
                resource.data["private_key"] = Secret(private)

    def create(self, resource: Resource) -> Body:
        given = resource.properties
        request = {"name": given["name"], "type": given["type"]}
        if "public_key" in resource.data:
            request["public_key"] = resource.data["public_key"]
        version = None if "public_key" in request else _GENERATING_VERSION
        key = _KEYS.create(resource.cloud, request, version)
        if given["save_private_key"] and key.get("private_key"):
            resource.data["private_key"] = Secret(key["private_key"])
        resource.data["public_key"] = key["public_key"]
        resource.cache.forget(_KEYS, given["name"])
        return {"id": given["name"]}

    def delete(self, resource: Resource) -> None:
        if self._is_anothers(resource):
            raise HearthError(f"the keypair belongs to user {resource.data['user']}: only that user can delete it")
        super().delete(resource)
        resource.cache.forget(_KEYS, resource.id)

    def endpoint_by_id(self) -> Endpoint | None:
        return _KEYS

    def as_found(self, resource: Resource) -> Properties:
        key = resource.body
        return {"name": key["name"], "public_key": key["public_key"], "type": key.get("type", "ssh")}

    def adopt(self, resource: Resource, origin: Origin) -> None:
        resource.data["user"] = resource.cloud.user_id
        if resource.live is not None:
            resource.data["public_key"] = resource.body["public_key"]
        if resource.properties["save_private_key"] and (key := origin.attribute("private_key")):
            resource.data["private_key"] = Secret(key)


def _generate() -> tuple[str, str]:
    """An RSA key in the forms that Nova's own had."""
    from cryptography.hazmat.primitives import serialization as forms
    from cryptography.hazmat.primitives.asymmetric import rsa

    key = rsa.generate_private_key(public_exponent=65537, key_size=3072)
    public = key.public_key().public_bytes(forms.Encoding.OpenSSH, forms.PublicFormat.OpenSSH)
    private = key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.TraditionalOpenSSL, forms.NoEncryption())
    return f"{public.decode()} Generated-by-hearth", private.decode()
