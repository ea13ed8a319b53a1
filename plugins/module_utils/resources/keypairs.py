"""Keypairs, which belong to a user and are known by their names."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from ..cloud.gate import Location, location
from ..errors import HearthError
from ..state.model import Record
from ..values import UNKNOWN, Secret
from .base import Claim, ResourceType
from .collections import Body, Source
from .schema import Invalid, Prop
from .subject import Subject
from .world import World

if TYPE_CHECKING:
    from ..cloud.client import Cloud

# From 2.92 on Nova generates no keys.
_GENERATING_VERSION = "2.10"


def _url(name: str) -> str:
    return f"/os-keypairs/{quote(name, safe='')}"


@dataclass(frozen=True)
class _OwnKeys:
    def read_many(self, cloud: Cloud, ids: Iterable[str]) -> dict[str, Body]:
        keys = (each["keypair"] for each in cloud.compute.list("/os-keypairs", "keypairs"))
        return {key["name"]: key for key in keys}

    def read_one(self, cloud: Cloud, id: str) -> Body | None:
        reply = cloud.compute.find(_url(id))
        return reply["keypair"] if reply else None


_KEYS = _OwnKeys()


class KeyPair(ResourceType):
    name = "OS::Nova::KeyPair"
    kind = "keypair"
    service = "compute"
    properties = {
        "name": Prop(required=True, minimum=1, maximum=255),
        "save_private_key": Prop("boolean", default=False),
        "public_key": Prop(canonical=str.strip),
        "type": Prop(choices=("ssh", "x509"), default="ssh"),
        "user": Prop(refused="a keypair is made for the user who runs the stack"),
    }
    heirlooms = ("public_key", "private_key")
    attributes = ("private_key", "public_key")

    def _is_anothers(self, subject: Subject) -> bool:
        return bool(subject.data.get("user", subject.cloud.user_id) != subject.cloud.user_id)

    def predict(self, subject: Subject, name: str | None) -> Any:
        return subject.declared["name"] if name is None else UNKNOWN

    def quota(self, subject: Subject) -> dict[str, int]:
        return {"key_pairs": 1}

    def provides(self, subject: Subject) -> Iterable[Hashable]:
        return self.wants(subject)

    def wants(self, subject: Subject) -> Iterable[Claim]:
        return [("key name", subject.properties["name"])]

    def vet(self, subject: Subject) -> None:
        name = subject.properties["name"]
        if (
            subject.record.id is None
            and isinstance(name, str)
            and subject.world.record_with_id(self.kind, name) is None
        ):
            self._refuse_taken(subject, subject.world.get(_KEYS, name))

    def _refuse_taken(self, subject: Subject, key: Body | None) -> None:
        if key is not None:
            raise Invalid(f"a keypair named '{subject.properties['name']}' exists, and is not this stack's", "name")

    def locations(self, subject: Subject) -> Iterable[Location]:
        return [location("compute", _url(subject.id))]

    def watches(self, world: World, record: Record) -> Iterable[tuple[Source, str]]:
        return [(_KEYS, record.id)] if record.id else []

    def look(self, subject: Subject) -> Body | None:
        if self._is_anothers(subject):
            return {"name": subject.id, "public_key": subject.data.get("public_key")}
        key = subject.world.get(_KEYS, subject.id)
        # A key of that name with another public half is a successor's, or a stranger's.
        known = subject.data.get("public_key")
        return key if key and (known is None or key["public_key"].strip() == known.strip()) else None

    def find(self, subject: Subject) -> list[Body]:
        key = subject.world.fetch(_KEYS, subject.before["name"])
        sent = subject.data.get("public_key")
        ours = key is not None and (sent is None or key["public_key"].strip() == sent.strip())
        return [{"id": subject.before["name"]}] if ours else []

    def reference(self, subject: Subject) -> Any:
        return subject.declared["name"]

    def attribute(self, subject: Subject, name: str) -> Any:
        return subject.data.get("private_key", "") if name == "private_key" else super().attribute(subject, name)

    def reserve(self, subject: Subject) -> None:
        given = subject.properties
        self._refuse_taken(subject, subject.world.fetch(_KEYS, given["name"]))
        subject.data["user"] = subject.cloud.user_id
        if given["public_key"]:
            subject.data["public_key"] = given["public_key"]
        elif given["type"] == "ssh" and "public_key" not in subject.data:
            # Made here and saved with the intent, the private half cannot be lost with a reply.
            subject.data["public_key"], private = _generate()
            if given["save_private_key"]:
                subject.data["private_key"] = Secret(private)

    def create(self, subject: Subject) -> Body:
        given = subject.properties
        request = {"name": given["name"], "type": given["type"]}
        if "public_key" in subject.data:
            request["public_key"] = subject.data["public_key"]
        version = None if "public_key" in request else _GENERATING_VERSION
        key = subject.cloud.compute.post("/os-keypairs", {"keypair": request}, version=version)["keypair"]
        if given["save_private_key"] and key.get("private_key"):
            subject.data["private_key"] = Secret(key["private_key"])
        subject.data["public_key"] = key["public_key"]
        subject.world.forget(_KEYS, given["name"])
        return {"id": given["name"]}

    def delete(self, subject: Subject) -> None:
        if self._is_anothers(subject):
            raise HearthError(f"the keypair belongs to user {subject.data['user']}: only that user's run can delete it")
        subject.cloud.compute.delete(_url(subject.id))
        subject.world.forget(_KEYS, subject.id)


def _generate() -> tuple[str, str]:
    """An RSA key in the forms that Nova's own had."""
    from cryptography.hazmat.primitives import serialization as forms
    from cryptography.hazmat.primitives.asymmetric import rsa

    key = rsa.generate_private_key(public_exponent=65537, key_size=3072)
    public = key.public_key().public_bytes(forms.Encoding.OpenSSH, forms.PublicFormat.OpenSSH)
    private = key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.TraditionalOpenSSL, forms.NoEncryption())
    return f"{public.decode()} Generated-by-hearth", private.decode()


TYPES = (KeyPair(),)
