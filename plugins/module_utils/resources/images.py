"""Images that Glance downloads from a URL. Each gets its id before it is made, and is found by that."""

from __future__ import annotations

import uuid
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from ..cloud.errors import OutcomeUnknown
from ..cloud.gate import Location, location
from ..errors import HearthError
from ..state.model import Record
from ..values import reveal
from .base import ResourceType
from .collections import Body, Source
from .offerings import PROJECTS, SPECS, spec_texts
from .repeating import ensure
from .schema import NAME, TAGS, Invalid, Prop, Properties
from .subject import Subject
from .world import World

if TYPE_CHECKING:
    from ..cloud.client import Cloud

_PATCH = {"Content-Type": "application/openstack-images-v2.1-json-patch"}
_AMAZON = ("ami", "ari", "aki")
_USABLE = ("active", "deactivated")
_LABEL = Prop(change="update", reset=None)
_LEAST = Prop("integer", "update", default=0, minimum=0)
_PLAIN = {
    "name": NAME,
    "min_disk": _LEAST,
    "min_ram": _LEAST,
    "protected": Prop("boolean", "update", default=False),
    "tags": TAGS,
    "owner": Prop(change="update"),
    **dict.fromkeys(("architecture", "kernel_id", "ramdisk_id", "os_distro"), _LABEL),
}
"""Those that Glance holds under the same name, and changes in place."""
_COMMON = {
    "id": Prop(),
    "location": Prop(required=True),
    "disk_format": Prop(
        required=True, choices=(*_AMAZON, "vhd", "vhdx", "vmdk", "raw", "qcow2", "vdi", "iso", "ploop")
    ),
    "container_format": Prop(required=True, choices=(*_AMAZON, "bare", "ovf", "ova", "docker")),
    "extra_properties": SPECS,
    **_PLAIN,
}


def _url(id: str) -> str:
    return f"/images/{quote(id, safe='')}"


@dataclass(frozen=True)
class _Images:
    suffix: str = ""

    def read_many(self, cloud: Cloud, ids: Iterable[str]) -> dict[str, Body]:
        return {id: body for id in ids if (body := self.read_one(cloud, id))}

    def read_one(self, cloud: Cloud, id: str) -> Body | None:
        return cloud.image.find(_url(id) + self.suffix)


_IMAGES, _MEMBERS = _Images(), _Images("/members")


def _is_importing(image: Body) -> bool:
    """An image stays `queued` while Glance downloads it, and is `queued` again after a failure."""
    busy = image.get("os_glance_import_task") or image.get("os_glance_importing_to_stores")
    return image["status"] in ("saving", "uploading", "importing") or (image["status"] == "queued" and bool(busy))


class _Downloaded(ResourceType):
    kind = "image"
    service = "image"
    telltale = False
    plain = tuple(_PLAIN)

    def visibility(self, subject: Subject) -> str:
        raise NotImplementedError

    def prepare(self, properties: Properties, world: World) -> Properties:
        given = reveal(properties)
        formats = [given["container_format"], given["disk_format"]]
        if formats[0] in _AMAZON and isinstance(formats[1], str) and formats[0] != formats[1]:
            raise Invalid(f"container_format {formats[0]} needs the same disk_format", "disk_format")
        return properties | {name: None for name in ("id", *self.plain) if given[name] == ""}

    def vet(self, subject: Subject) -> None:
        id = subject.properties["id"]
        if subject.record.id is None and id and any(other.id == id for other in subject.siblings):
            raise Invalid("a new image is needed, and Glance never gives out an id twice: change id too", "id")

    def watches(self, world: World, record: Record) -> Iterable[tuple[Source, str]]:
        return [(_IMAGES, record.id)] if record.id else []

    def look(self, subject: Subject) -> Body | None:
        return subject.world.get(_IMAGES, subject.id)

    def find(self, subject: Subject) -> list[Body]:
        image = subject.world.fetch(_IMAGES, subject.data["id"]) if "id" in subject.data else None
        return [image] if image else []

    def ailment(self, subject: Subject) -> str | None:
        failed = subject.body["status"] == "killed" or subject.body.get("os_glance_failed_import")
        return "Glance could not import it" if failed and subject.body["status"] not in _USABLE else None

    def _extra_keys(self, subject: Subject) -> set[str]:
        """Only those that the stack set: Glance and Nova add many of their own."""
        declared = subject.declared_values("extra_properties")
        return {str(key) for value in declared if isinstance(value, dict) for key in value}

    def read(self, subject: Subject) -> Properties:
        image = subject.body
        observed = {name: image.get(name) for name in self.plain}
        observed["extra_properties"] = {key: image[key] for key in self._extra_keys(subject) if key in image}
        return observed | ({"name": subject.properties["name"]} if image["name"] == subject.name else {})

    def reserve(self, subject: Subject) -> None:
        id = subject.properties["id"]
        if id and subject.world.fetch(_IMAGES, id):
            raise Invalid(f"an image with the id {id} exists, and is not this stack's", "id")
        subject.data["id"] = id or str(uuid.uuid4())

    def create(self, subject: Subject) -> Body:
        given = subject.properties
        sent = [name for name in (*self.plain, "disk_format", "container_format") if given[name] is not None]
        request: Body = spec_texts(given["extra_properties"]) | {name: given[name] for name in sent}
        request |= {"id": subject.data["id"], "name": subject.name, "visibility": self.visibility(subject)}
        made: Body = subject.cloud.image.post("/images", request)
        subject.live = made
        return made

    def settle(self, subject: Subject) -> None:
        if subject.body["status"] == "queued" and not _is_importing(subject.body):
            self._begin_import(subject)
        began = False

        def ended(image: Body | None) -> bool:
            nonlocal began
            if image is None or image["status"] in (*_USABLE, "killed") or image.get("os_glance_failed_import"):
                return True
            was, began = began, began or _is_importing(image)
            return was and not _is_importing(image)

        subject.live = subject.world.until(_IMAGES, subject.id, ended, "Glance to download the image")
        if subject.body["status"] not in _USABLE:
            raise HearthError(f"Glance could not import {subject.properties['location']}")

    def _begin_import(self, subject: Subject) -> None:
        request = {"method": {"name": "web-download", "uri": subject.properties["location"]}}
        ensure(
            partial(subject.cloud.image.post, f"{_url(subject.id)}/import", request, repeatable=True),
            lambda: bool(subject.refresh()) and (_is_importing(subject.body) or subject.body["status"] in _USABLE),
        )

    def _patch(self, subject: Subject, wanted: Body) -> None:
        """None removes a key. Glance refuses to remove one twice, so each attempt starts from what it holds."""
        for _ in subject.world.rounds("Glance to answer", subject.cloud.pace.outage):
            steps: list[Body] = [
                {"path": "/" + key.replace("~", "~0").replace("/", "~1")}
                | ({"op": "remove"} if value is None else {"op": "add", "value": value})
                for key, value in wanted.items()
                if subject.body.get(key) != value
            ]
            try:
                if steps:
                    reply = subject.cloud.image.patch(_url(subject.id), steps, headers=_PATCH, repeatable=False)
                    subject.live = subject.world.note(_IMAGES, subject.id, reply)
                return
            except OutcomeUnknown as error:
                lost = error
                subject.refresh()
        raise lost

    def update(self, subject: Subject) -> None:
        wanted: dict[str, Any] = {name: value for name, value in subject.targets().items() if name in self.plain}
        if "name" in wanted:
            wanted["name"] = subject.name
        if "extra_properties" in subject.changed:
            wanted = (
                dict.fromkeys(self._extra_keys(subject)) | spec_texts(subject.properties["extra_properties"]) | wanted
            )
        if subject.changed & {"visibility", "is_public"}:
            wanted["visibility"] = self.visibility(subject)
        self._patch(subject, wanted)

    def locations(self, subject: Subject) -> Iterable[Location]:
        return [location("image", _url(subject.id))]

    def delete(self, subject: Subject) -> None:
        if subject.body["protected"] and subject.record.committed:
            raise HearthError("the image is protected: deploy it with protected false first, or retain it")
        self._patch(subject, {"protected": False})
        subject.cloud.image.delete(_url(subject.id))


class WebImage(_Downloaded):
    name = "OS::Glance::WebImage"
    plain = (*_PLAIN, "os_version")
    properties = {
        **_COMMON,
        "os_version": _LABEL,
        "visibility": Prop(
            change="update", default="private", choices=("public", "private", "community", "shared"), detaches=True
        ),
        "active": Prop("boolean", "update", default=True),
        "members": replace(PROJECTS, detaches=True),
    }

    def visibility(self, subject: Subject) -> str:
        return str(subject.properties["visibility"])

    def prepare(self, properties: Properties, world: World) -> Properties:
        given = reveal(properties)
        if given["members"] and given["visibility"] in ("public", "private", "community"):
            raise Invalid("members needs visibility shared", "members")
        return super().prepare(properties, world)

    def _members(self, subject: Subject, fresh: bool = False) -> list[str]:
        # Glance refuses the question of an image that is not shared.
        read = subject.world.fetch if fresh else subject.world.get
        reply = read(_MEMBERS, subject.id) if subject.body["visibility"] == "shared" else None
        return [member["member_id"] for member in reply["members"]] if reply else []

    def read(self, subject: Subject) -> Properties:
        image = subject.body
        own = {"visibility": image["visibility"], "active": image["status"] != "deactivated"}
        return super().read(subject) | own | {"members": self._members(subject)}

    def settle(self, subject: Subject) -> None:
        super().settle(subject)
        self._set_members(subject)
        self._set_active(subject)

    def update(self, subject: Subject) -> None:
        # Members can be removed only while the image is shared, and added only once it is.
        if "members" in subject.changed:
            self._set_members(subject)
        super().update(subject)
        if "visibility" in subject.changed:
            self._set_members(subject)
        if "active" in subject.changed:
            self._set_active(subject)

    def _set_members(self, subject: Subject) -> None:
        if subject.body["visibility"] != "shared":
            return
        api, url = subject.cloud.image, f"{_url(subject.id)}/members"
        held, wanted = set(self._members(subject, fresh=True)), set(subject.target("members"))

        def is_member(project: str) -> bool:
            return project in self._members(subject, fresh=True)

        for project in sorted(wanted - held):
            ensure(partial(api.post, url, {"member": project}, repeatable=True), partial(is_member, project))
        for project in sorted(held - wanted):
            api.delete(f"{url}/{quote(project, safe='')}")
        subject.world.forget(_MEMBERS, subject.id)

    def _set_active(self, subject: Subject) -> None:
        if subject.properties["active"] != (subject.body["status"] == "active"):
            action = "reactivate" if subject.properties["active"] else "deactivate"
            subject.cloud.image.post(f"{_url(subject.id)}/actions/{action}", None, repeatable=True)
            subject.refresh()


class Image(_Downloaded):
    """Heat made these through Glance's first API, and has made nothing for them since that went."""

    name = "OS::Glance::Image"
    properties = {**_COMMON, "is_public": Prop("boolean", "update", default=False)}

    def visibility(self, subject: Subject) -> str:
        return "public" if subject.properties["is_public"] else "private"

    def read(self, subject: Subject) -> Properties:
        return super().read(subject) | {"is_public": subject.body["visibility"] == "public"}


TYPES = (WebImage(), Image())
