"""Containers, which list secrets under names. Deleting one deletes no secret."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...cloud.endpoint import Body
from ...cloud.key_store import CONTAINERS, SECRETS
from ...errors import HearthError
from ...model.context import Context
from ...model.resource import Resource
from ...model.schema import Invalid, Prop, Properties
from ...values import bare_id, is_known, reveal
from .barbican_type import LABEL, BarbicanType

_SECRET = Prop(lookup="secret")


def _table(*names: str) -> Mapping[str, Prop]:
    return {"name": LABEL} | {f"{name}_ref": _SECRET for name in names}


def listed(container: Body) -> dict[str, str]:
    return {each["name"]: bare_id(each["secret_ref"]) for each in container["secret_refs"]}


class SecretContainer(BarbicanType):
    kind = "secret_container"
    endpoint = CONTAINERS
    attributes = ("consumers", "container_ref", "secret_refs", "status")
    sort: str
    needed: tuple[str, ...] = ()
    """What a container that is not empty must have."""

    def entries(self, given: Properties) -> list[tuple[Any, Any]]:
        return [(name.removesuffix("_ref"), id) for name, id in given.items() if name != "name" and id]

    def prepare(self, properties: Properties, context: Context) -> Properties:
        entries = self.entries(reveal(properties))
        for side, word in enumerate(("name", "secret")):
            known = [entry[side] for entry in entries if is_known(entry[side])]
            if len(known) != len(set(known)):
                raise Invalid(f"a container cannot have the same {word} twice")
        if entries and (lacking := [name for name in self.needed if properties[name] is None]):
            raise Invalid(f"Barbican needs {' and '.join(lacking)} in such a container")
        return properties

    def look(self, resource: Resource) -> Body | None:
        container = super().look(resource)
        return container if container and container["type"] == self.sort else None

    def read(self, resource: Resource) -> Properties:
        held = listed(resource.body)
        return {name: held.get(name.removesuffix("_ref")) for name in self.properties if name != "name"}

    def as_found(self, resource: Resource) -> Properties:
        return {"name": resource.body["name"]}

    def attribute(self, resource: Resource, name: str) -> Any:
        if name == "secret_refs":
            return {each["name"]: each["secret_ref"] for each in resource.body[name]}
        return super().attribute(resource, name)

    def request(self, resource: Resource) -> Body:
        refs = []
        for name, id in self.entries(resource.properties):
            # Barbican takes a URL only with its own idea of its host.
            if (secret := resource.cache.get(SECRETS, id)) is None:
                raise HearthError(f"the secret {id} is gone")
            refs.append({"name": name, "secret_ref": SECRETS.ref(secret)})
        return {"name": resource.name.strip(), "type": self.sort, "secret_refs": refs}

    def may_be_ours(self, resource: Resource, body: Body) -> bool:
        return (body["type"], listed(body)) == (self.sort, dict(self.entries(resource.properties)))


class GenericContainer(SecretContainer):
    name = "OS::Barbican::GenericContainer"
    sort = "generic"
    properties = {
        "name": LABEL,
        "secrets": Prop(
            "list",
            default=[],
            item=Prop("map", fields={"name": Prop(required=True), "ref": Prop(required=True, lookup="secret")}),
            unordered=True,
        ),
    }

    def entries(self, given: Properties) -> list[tuple[Any, Any]]:
        items = given["secrets"] if isinstance(given["secrets"], list) else []
        return [(item["name"], item["ref"]) for item in items if isinstance(item, dict)]

    def read(self, resource: Resource) -> Properties:
        return {"secrets": [{"name": name, "ref": id} for name, id in listed(resource.body).items()]}


class CertificateContainer(SecretContainer):
    name = "OS::Barbican::CertificateContainer"
    sort, needed = "certificate", ("certificate_ref",)
    properties = _table("certificate", "private_key", "private_key_passphrase", "intermediates")


class RSAContainer(SecretContainer):
    name = "OS::Barbican::RSAContainer"
    sort, needed = "rsa", ("private_key_ref", "public_key_ref")
    properties = _table("private_key", "private_key_passphrase", "public_key")
