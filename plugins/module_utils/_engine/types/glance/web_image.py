"""Heat's current type for an image, which can be shared and deactivated."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import quote

from ...cloud.lost_replies import ensure
from ...model.context import Context
from ...model.resource import Resource
from ...model.schema import Invalid, Prop, Properties
from ...model.updates import value_to_send
from ...values import reveal
from ..shared.offerings import PROJECTS
from .image import IMAGES

if TYPE_CHECKING:
    pass
from .image import IMAGE_PROPERTIES, LABEL, MEMBERS, PLAIN, DownloadedImage


class WebImage(DownloadedImage):
    name = "OS::Glance::WebImage"
    plain = (*PLAIN, "os_version")
    properties = {
        **IMAGE_PROPERTIES,
        "os_version": LABEL,
        "visibility": Prop(
            change="update", default="private", choices=("public", "private", "community", "shared"), detaches=True
        ),
        "active": Prop("boolean", "update", default=True),
        "members": replace(PROJECTS, detaches=True),
    }

    def visibility(self, resource: Resource) -> str:
        return str(resource.properties["visibility"])

    def prepare(self, properties: Properties, context: Context) -> Properties:
        given = reveal(properties)
        if given["members"] and given["visibility"] in ("public", "private", "community"):
            raise Invalid("members needs visibility shared", "members")
        return super().prepare(properties, context)

    def _members(self, resource: Resource, fresh: bool = False) -> list[str]:
        # Glance refuses the question of an image that is not shared.
        read = resource.cache.fetch if fresh else resource.cache.get
        reply = read(MEMBERS, resource.id) if resource.body["visibility"] == "shared" else None
        return [member["member_id"] for member in reply["members"]] if reply else []

    def read(self, resource: Resource) -> Properties:
        image = resource.body
        own = {"visibility": image["visibility"], "active": image["status"] != "deactivated"}
        return super().read(resource) | own | {"members": self._members(resource)}

    def finish_create(self, resource: Resource) -> None:
        super().finish_create(resource)
        self._set_members(resource)
        self._set_active(resource)

    def update(self, resource: Resource) -> None:
        # Members can be removed only while the image is shared, and added only once it is.
        if "members" in resource.changed:
            self._set_members(resource)
        super().update(resource)
        if "visibility" in resource.changed:
            self._set_members(resource)
        if "active" in resource.changed:
            self._set_active(resource)

    def _set_members(self, resource: Resource) -> None:
        if resource.body["visibility"] != "shared":
            return
        api, url = resource.cloud.image, f"{IMAGES.url(resource.id)}/members"
        held, wanted = set(self._members(resource, fresh=True)), set(value_to_send(resource, "members"))

        def is_member(project: str) -> bool:
            return project in self._members(resource, fresh=True)

        for project in sorted(wanted - held):
            ensure(
                resource.waiter,
                partial(api.post, url, {"member": project}, repeatable=True),
                partial(is_member, project),
            )
        for project in sorted(held - wanted):
            api.delete(f"{url}/{quote(project, safe='')}")
        resource.cache.forget(MEMBERS, resource.id)

    def _set_active(self, resource: Resource) -> None:
        if resource.properties["active"] != (resource.body["status"] == "active"):
            action = "reactivate" if resource.properties["active"] else "deactivate"
            resource.cloud.image.post(f"{IMAGES.url(resource.id)}/actions/{action}", None, repeatable=True)
            resource.refresh()
