"""The copy of a volume in a stack's snapshot."""

from __future__ import annotations

from ...cloud.call_errors import CloudError
from ...cloud.endpoint import Body
from ...cloud.kinds import KINDS
from ...errors import HearthError
from ...model.context import Context
from ...model.markers import unmarked
from ...model.resource import Resource
from ...model.schema import Prop
from ..shared.copy_type import CopyType, is_original
from .volume import COPY_OF_VOLUME, is_taken, last_message, wait_until_resting

_SNAPSHOTS = KINDS["snapshot"]


def _is_settled(snapshot: Body | None) -> bool:
    return snapshot is None or snapshot["status"] == "available" or snapshot["status"].startswith("error")


class VolumeSnapshot(CopyType):
    name = COPY_OF_VOLUME
    kind = "snapshot"
    service = "block-storage"
    endpoint = _SNAPSHOTS
    properties = {"volume": Prop()}

    def quota(self, resource: Resource) -> dict[str, int]:
        """Whether it counts as gigabytes too is a setting that no member can read."""
        return {"snapshots": 1}

    def find(self, resource: Resource) -> list[Body]:
        return self.among(resource, _SNAPSHOTS.search(resource.cloud, volume_id=resource.properties["volume"]))

    def marked(self, context: Context) -> list[Body]:
        return [*filter(is_original, _SNAPSHOTS.search(context.cloud))]

    def fault(self, resource: Resource) -> str | None:
        status = resource.body["status"]
        return f"its status is {status}" if status.startswith("error") else None

    def reserve(self, resource: Resource) -> None:
        wait_until_resting(resource.context, resource.properties["volume"])

    def create(self, resource: Resource) -> Body:
        fields = {"name": resource.name, "description": self.description(resource), "force": True}
        return _SNAPSHOTS.create(resource.cloud, fields | {"volume_id": resource.properties["volume"]})

    def finish_create(self, resource: Resource) -> None:
        if not is_taken(resource.context, resource.id):
            raise HearthError(f"Cinder could not take the snapshot{last_message(resource.context, resource.id)}")

    def unmark(self, resource: Resource) -> None:
        _SNAPSHOTS.update(resource.cloud, resource.id, {"description": unmarked(resource.body)["description"]})

    def delete(self, resource: Resource) -> None:
        def settled() -> Body | None:
            return resource.cache.until(_SNAPSHOTS, resource.id, _is_settled, f"snapshot {resource.id}")

        if not _is_settled(resource.refresh()):
            resource.live = settled()
        if resource.live is None:
            return
        try:
            resource.cloud.volume.delete(_SNAPSHOTS.url(resource.id))
        except CloudError as error:
            # Cinder says 400 when a repeated call finds it on its way out.
            if error.status != 400 or (resource.refresh() or {"status": "deleting"})["status"] != "deleting":
                raise
        resource.cache.forget(_SNAPSHOTS, resource.id)
        if left := settled():
            raise HearthError(
                f"Cinder did not delete it, and its status is {left['status']}. Some storage, such as Ceph, keeps a "
                f"snapshot for as long as a volume that was restored from it exists"
            )
