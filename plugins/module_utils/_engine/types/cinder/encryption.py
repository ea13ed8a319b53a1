"""The encryption of a volume type. Its id is the volume type's."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ...cloud.client import Cloud
from ...cloud.endpoint import Body, Source
from ...cloud.gate import Location
from ...cloud.kinds import KINDS
from ...model.facets import Claim, HasClaims, HasOrder
from ...model.link_index import Link
from ...model.resource import Resource
from ...model.schema import Invalid, Prop, Properties
from ...model.updates import values_to_send
from ...values import UNKNOWN
from ..shared.link import LinkType, may_take

_TYPES = KINDS["volume_type"]
_SETTINGS = {
    "provider": Prop(change="update", required=True, maximum=255),
    "control_location": Prop(change="update", default="front-end", choices=("front-end", "back-end")),
    "cipher": Prop(change="update", choices=("aes-xts-plain64", "aes-cbc-essiv"), reset=None),
    "key_size": Prop("integer", "update", minimum=0, reset=None),
}


@dataclass(frozen=True)
class _Encryptions:
    def read_many(self, cloud: Cloud, ids: Iterable[str]) -> dict[str, Body]:
        """Cinder has no list of them."""
        return {}

    def read_one(self, cloud: Cloud, id: str) -> Body | None:
        return cloud.volume.find(f"{_TYPES.url(id)}/encryption") or None


_ENCRYPTIONS = _Encryptions()


def _link(volume_type: Any, settings: Body) -> Link:
    """With its settings, so that only the very same encryption is handed on."""
    return "encryption", volume_type, *(settings[name] for name in _SETTINGS)


def _type_of(resource: Resource) -> Any:
    return resource.record.id or resource.properties["volume_type"]


class EncryptedVolumeType(LinkType, HasClaims, HasOrder):
    name = "OS::Cinder::EncryptedVolumeType"
    service = "block-storage"
    extension = None
    exclusive = {"encryption": "volume type"}
    properties = {"volume_type": Prop(required=True, lookup="volume_type"), **_SETTINGS}

    def vet(self, resource: Resource) -> None:
        id = _type_of(resource)
        if not isinstance(id, str) or may_take(resource, _link(id, resource.properties)) or resource.undoing:
            return
        asked = {"all_tenants": "true", "volume_type_id": id, "limit": 1}
        if volumes := resource.cloud.volume.get("/volumes", params=asked)["volumes"]:
            raise Invalid(
                f"Cinder changes no encryption while a volume has the type, as {volumes[0]['id']} does. "
                f"Make a new volume type"
            )

    def predict(self, resource: Resource, name: str | None) -> Any:
        return UNKNOWN if name else resource.declared["volume_type"]

    def provides(self, resource: Resource) -> Iterable[Hashable]:
        return [("settings of", resource.properties["volume_type"])]

    def wants(self, resource: Resource) -> Iterable[Claim]:
        return [("encryption", resource.properties["volume_type"])]

    def holds(self, resource: Resource) -> Iterable[Claim]:
        """It gives way as a link, which can come back."""
        return ()

    def declared_links(self, resource: Resource) -> Iterable[Link]:
        return [_link(resource.properties["volume_type"], resource.properties)]

    def held_links(self, resource: Resource) -> Iterable[Link]:
        return [_link(resource.id, resource.live)] if resource.live else []

    def links_in_the_way(self, resource: Resource) -> Mapping[Link, str]:
        id = _type_of(resource)
        now = self.look(resource) if resource.record.id is None else None
        if now is None or (_link(id, now) in self.declared_links(resource) and may_take(resource, _link(id, now))):
            return {}
        return {_link(id, now): f"the encryption that volume type {id} has"}

    def identity(self, resource: Resource) -> Body:
        return {"id": _type_of(resource)}

    def _url(self, resource: Resource) -> str:
        return f"{_TYPES.url(_type_of(resource))}/encryption"

    def locations(self, resource: Resource) -> Iterable[Location]:
        return [_TYPES.location(_type_of(resource), "encryption", "provider")]

    def watches(self, resource: Resource) -> Iterable[tuple[Source, str]]:
        return [(_ENCRYPTIONS, _type_of(resource))]

    def look(self, resource: Resource) -> Body | None:
        id = _type_of(resource)
        return resource.cache.get(_ENCRYPTIONS, id) if isinstance(id, str) else None

    def read(self, resource: Resource) -> Properties:
        return {name: resource.body[name] for name in _SETTINGS}

    def attribute(self, resource: Resource, name: str) -> Any:
        return resource.body

    def reserve(self, resource: Resource) -> None:
        if self.is_strangers(resource):
            raise Invalid("the volume type is encrypted already, and not by this stack", "volume_type")

    def create(self, resource: Resource) -> Body:
        if resource.live is None:
            settings = {name: resource.properties[name] for name in _SETTINGS}
            resource.cloud.volume.post(self._url(resource), {"encryption": settings})
            resource.refresh()
        return self.identity(resource)

    def update(self, resource: Resource) -> None:
        if changes := values_to_send(resource):
            resource.cloud.volume.put(f"{self._url(resource)}/provider", {"encryption": changes})
            resource.refresh()

    def delete(self, resource: Resource) -> None:
        resource.cloud.volume.delete(f"{self._url(resource)}/provider")
        resource.cache.forget(_ENCRYPTIONS, resource.id)
