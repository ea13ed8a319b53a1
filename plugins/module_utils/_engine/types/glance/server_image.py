"""The copy of a server's own disk in a stack's snapshot."""

from __future__ import annotations

from ...cloud.call_errors import Conflict
from ...cloud.endpoint import Body
from ...errors import HearthError
from ...model.context import Context
from ...model.markers import unmarked
from ...model.resource import Resource
from ...model.schema import Prop
from ..nova.server.calls_to_nova import NovaServer
from ..nova.server.server_restore import COPY_OF_DISK
from ..shared.copy_type import CopyType, is_original
from .image import IMAGES, JSON_PATCH

_UNDER_WAY = ("queued", "saving", "importing", "uploading")


class ServerImage(CopyType):
    name = COPY_OF_DISK
    kind = "image"
    service = "image"
    endpoint = IMAGES
    properties = {"server": Prop()}

    def find(self, resource: Resource) -> list[Body]:
        return self.among(resource, IMAGES.search(resource.cloud, name=resource.name))

    def marked(self, context: Context) -> list[Body]:
        return [*filter(is_original, IMAGES.search(context.cloud, owner=context.cloud.project_id))]

    def fault(self, resource: Resource) -> str | None:
        status = resource.body["status"]
        return None if status in ("active", *_UNDER_WAY) else f"its status is {status}"

    def _server(self, resource: Resource) -> NovaServer:
        return NovaServer(resource.context, resource.properties["server"])

    def reserve(self, resource: Resource) -> None:
        self._server(resource).idle()

    def create(self, resource: Resource) -> Body:
        nova = self._server(resource)
        request = {"name": resource.name, "metadata": {"description": self.description(resource)}}
        return {"id": nova.api.post(f"{nova.url}/action", {"createImage": request})["image_id"]}

    def finish_create(self, resource: Resource) -> None:
        """Nova deletes the image if the upload fails, and leaves it queued if its host never began."""
        self._server(resource).idle("to upload its disk")
        for statuses, seconds in ((["queued"], resource.waiter.pace.outage), (_UNDER_WAY[1:], None)):
            for _ in resource.waiter.rounds(f"image {resource.id}", seconds):
                if (image := resource.refresh()) is None or image["status"] not in statuses:
                    break
        if image is None or image["status"] != "active":
            fate = f"the image's status is {image['status']}" if image else "it gave up, and deleted the image"
            raise HearthError(f"Nova did not upload the server's disk: {fate}")

    def unmark(self, resource: Resource) -> None:
        step = {"op": "add", "path": "/description", "value": unmarked(resource.body).get("description", "")}
        resource.cloud.image.patch(IMAGES.url(resource.id), [step], headers=JSON_PATCH)

    def delete(self, resource: Resource) -> None:
        try:
            super().delete(resource)
        except Conflict as error:
            raise HearthError(
                f"Glance did not delete it. Some storage, such as Ceph, keeps an image for as long as a server that "
                f"was restored from it exists ({error})"
            ) from None
