"""Images that Glance downloads from a URL. Each gets its id before it is made, and is found by that."""

from __future__ import annotations

import uuid
from collections.abc import Iterable
from functools import partial
from typing import Any

from ...cloud.client import Cloud
from ...cloud.endpoint import Body, Endpoint
from ...cloud.kinds import KINDS
from ...cloud.lost_replies import Write, ensure
from ...errors import HearthError
from ...model.context import Context
from ...model.facets import HasHealth
from ...model.importer import Importer
from ...model.resource import Resource
from ...model.resource_type import ResourceType
from ...model.schema import NAME, TAGS, Invalid, Prop, Properties
from ...model.updates import own_values, values_to_send
from ...values import reveal
from ..shared.offerings import EXTRA_SPECS, spec_texts

JSON_PATCH = {"Content-Type": "application/openstack-images-v2.1-json-patch"}
_AMAZON = ("ami", "ari", "aki")
_USABLE = ("active", "deactivated")
LABEL = Prop(change="update", reset=None)
_LEAST = Prop("integer", "update", default=0, minimum=0)
PLAIN = {
    "name": NAME,
    "min_disk": _LEAST,
    "min_ram": _LEAST,
    "protected": Prop("boolean", "update", default=False),
    "tags": TAGS,
    "owner": Prop(change="update", lookup="project", literals=("",)),
    **dict.fromkeys(("architecture", "kernel_id", "ramdisk_id", "os_distro"), LABEL),
}
"""Those that Glance holds under the same name, and changes in place."""
IMAGE_PROPERTIES = {
    "id": Prop(),
    "location": Prop(required=True),
    "disk_format": Prop(
        required=True, choices=(*_AMAZON, "vhd", "vhdx", "vmdk", "raw", "qcow2", "vdi", "iso", "ploop")
    ),
    "container_format": Prop(required=True, choices=(*_AMAZON, "bare", "ovf", "ova", "docker")),
    "extra_properties": EXTRA_SPECS,
    **PLAIN,
}


class _Images(Endpoint):
    """A list would hold every public image of the cloud."""

    def read_many(self, cloud: Cloud, ids: Iterable[str]) -> dict[str, Body]:
        return {id: body for id in ids if (body := self.read_one(cloud, id))}


class _Members(_Images):
    def url(self, id: str | None) -> str:
        return f"{super().url(id)}/members"


IMAGES, MEMBERS = _Images.like(KINDS["image"]), _Members.like(KINDS["image"])


def _is_importing(image: Body) -> bool:
    """An image stays `queued` while Glance downloads it, and is `queued` again after a failure."""
    busy = image.get("os_glance_import_task") or image.get("os_glance_importing_to_stores")
    return image["status"] in ("saving", "uploading", "importing") or (image["status"] == "queued" and bool(busy))


class DownloadedImage(ResourceType, HasHealth, Importer):
    kind = "image"
    service = "image"
    endpoint = IMAGES
    plain = tuple(PLAIN)

    def visibility(self, resource: Resource) -> str:
        raise NotImplementedError

    def prepare(self, properties: Properties, context: Context) -> Properties:
        given = reveal(properties)
        formats = [given["container_format"], given["disk_format"]]
        if formats[0] in _AMAZON and isinstance(formats[1], str) and formats[0] != formats[1]:
            raise Invalid(f"container_format {formats[0]} needs the same disk_format", "disk_format")
        return properties | {name: None for name in ("id", *self.plain) if given[name] == ""}

    def vet(self, resource: Resource) -> None:
        id = resource.properties["id"]
        if resource.record.id is None and id and any(other.id == id for other in resource.siblings):
            raise Invalid("a new image is needed, and Glance never gives out an id twice: change id too", "id")

    def find(self, resource: Resource) -> list[Body]:
        image = resource.cache.fetch(IMAGES, resource.data["id"]) if "id" in resource.data else None
        return [image] if image else []

    def fault(self, resource: Resource) -> str | None:
        failed = resource.body["status"] == "killed" or resource.body.get("os_glance_failed_import")
        return "Glance could not import it" if failed and resource.body["status"] not in _USABLE else None

    def _extra_keys(self, resource: Resource) -> set[str]:
        """Only those that the stack set: Glance and Nova add many of their own."""
        declared = own_values(resource, "extra_properties")
        return {str(key) for value in declared if isinstance(value, dict) for key in value}

    def read(self, resource: Resource) -> Properties:
        image = resource.body
        observed = {name: image.get(name) for name in self.plain}
        observed["extra_properties"] = {key: image[key] for key in self._extra_keys(resource) if key in image}
        return observed | ({"name": resource.properties["name"]} if image["name"] == resource.name else {})

    def as_found(self, resource: Resource) -> Properties:
        return {name: resource.body[name] for name in ("id", "disk_format", "container_format")}

    def reserve(self, resource: Resource) -> None:
        id = resource.properties["id"]
        if id and resource.cache.fetch(IMAGES, id):
            raise Invalid(f"an image with the id {id} exists, and is not this stack's", "id")
        resource.data["id"] = id or str(uuid.uuid4())

    def create(self, resource: Resource) -> Body:
        given = resource.properties
        sent = [name for name in (*self.plain, "disk_format", "container_format") if given[name] is not None]
        request: Body = spec_texts(given["extra_properties"]) | {name: given[name] for name in sent}
        request |= {"id": resource.data["id"], "name": resource.name, "visibility": self.visibility(resource)}
        made: Body = resource.cloud.image.post("/images", request)
        resource.live = made
        return made

    def finish_create(self, resource: Resource) -> None:
        if resource.body["status"] == "queued" and not _is_importing(resource.body):
            self._begin_import(resource)
        began = False

        def ended(image: Body | None) -> bool:
            nonlocal began
            if image is None or image["status"] in (*_USABLE, "killed") or image.get("os_glance_failed_import"):
                return True
            was, began = began, began or _is_importing(image)
            return was and not _is_importing(image)

        resource.live = resource.cache.until(IMAGES, resource.id, ended, "Glance to download the image")
        if resource.body["status"] not in _USABLE:
            raise HearthError(f"Glance could not import {resource.properties['location']}")

    def _begin_import(self, resource: Resource) -> None:
        request = {"method": {"name": "web-download", "uri": resource.properties["location"]}}
        ensure(
            resource.waiter,
            partial(resource.cloud.image.post, f"{IMAGES.url(resource.id)}/import", request, repeatable=True),
            lambda: bool(resource.refresh()) and (_is_importing(resource.body) or resource.body["status"] in _USABLE),
        )

    def _patch(self, resource: Resource, wanted: Body) -> None:
        """None removes a key. Glance refuses to remove one twice, so each attempt starts from what it holds."""

        def steps() -> list[Body]:
            return [
                {"path": "/" + key.replace("~", "~0").replace("/", "~1")}
                | ({"op": "remove"} if value is None else {"op": "add", "value": value})
                for key, value in wanted.items()
                if resource.body.get(key) != value
            ]

        def send() -> None:
            reply = resource.cloud.image.patch(IMAGES.url(resource.id), steps(), headers=JSON_PATCH, repeatable=False)
            resource.live = resource.cache.note(IMAGES, resource.id, reply)

        if steps():
            Write[object](resource.waiter, send, lambda: resource.refresh() and not steps()).carry_out()

    def update(self, resource: Resource) -> None:
        wanted: dict[str, Any] = {name: value for name, value in values_to_send(resource).items() if name in self.plain}
        if "name" in wanted:
            wanted["name"] = resource.name
        if "extra_properties" in resource.changed:
            wanted = (
                dict.fromkeys(self._extra_keys(resource)) | spec_texts(resource.properties["extra_properties"]) | wanted
            )
        if resource.changed & {"visibility", "is_public"}:
            wanted["visibility"] = self.visibility(resource)
        self._patch(resource, wanted)

    def delete(self, resource: Resource) -> None:
        if resource.body["protected"] and resource.record.committed:
            raise HearthError("the image is protected: deploy it with protected false first, or retain it")
        self._patch(resource, {"protected": False})
        super().delete(resource)


class Image(DownloadedImage):
    """Heat made these through Glance's first API, and has made nothing for them since that went."""

    name = "OS::Glance::Image"
    properties = {**IMAGE_PROPERTIES, "is_public": Prop("boolean", "update", default=False)}

    def visibility(self, resource: Resource) -> str:
        return "public" if resource.properties["is_public"] else "private"

    def read(self, resource: Resource) -> Properties:
        return super().read(resource) | {"is_public": resource.body["visibility"] == "public"}
