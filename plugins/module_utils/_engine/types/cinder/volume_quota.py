"""The volumes that an object stands for, as Cinder's quotas for each type and for each volume see them."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from functools import cached_property
from typing import Any

from ...cloud.call_errors import CloudError
from ...cloud.endpoint import Body
from ...model.context import Context
from ...model.resource import Resource
from ..nova.server.server_table import devices

_SOURCES = {"image": "image", "snapshot": "snapshot_id"}


def volumes_asked(resource: Resource) -> list[Body]:
    """In the words of a volume's properties. A server's are those that Nova makes for it."""
    if resource.type.kind == "volume":
        return [resource.properties]
    return [
        {"size": each.get("volume_size"), "volume_type": each.get("volume_type"), name: each["uuid"]}
        for each in (devices(resource.properties) if resource.type.kind == "server" else ())
        if (name := _SOURCES.get(each["source_type"]))
    ]


class VolumeCosts:
    """What cannot be known or read counts for nothing."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def _get(self, kind: str, id: Any) -> Body:
        with suppress(CloudError):
            return (self._context.lookups.get(kind, id) if isinstance(id, str) else None) or {}
        return {}

    @cached_property
    def _default_type(self) -> Any:
        """Before Train a cloud may have none."""
        return self._get("volume_type", "default").get("name")

    def _planned_source(self, asked: Body) -> Body | None:
        planned = self._context.outlook.planned.get(("volume", asked.get("source_volid")))
        return planned.properties if planned and planned.live is None else None

    def _size(self, asked: Body) -> int:
        size = asked.get("size")
        if size is None and (source := self._planned_source(asked)):
            return self._size(source)
        if size is None:
            sources = (("volume", "source_volid"), ("snapshot", "snapshot_id"), ("backup", "backup_id"))
            size = max(self._get(kind, asked.get(name)).get("size", 0) for kind, name in sources)
        return size if isinstance(size, int) else 0

    def _type(self, asked: Body) -> Any:
        """The name of the type that Cinder will choose."""
        if asked.get("volume_type"):
            return self._get("volume_type", asked["volume_type"]).get("name")
        if source := self._planned_source(asked):
            return self._type(source)
        if asked.get("source_volid") or asked.get("snapshot_id"):
            original = asked.get("source_volid") or self._get("snapshot", asked["snapshot_id"]).get("volume_id")
            return self._get("volume", original).get("volume_type")
        if named := self._get("image", asked.get("image")).get("cinder_img_volume_type"):
            return self._get("volume_type", named).get("name", named)
        return self._default_type

    def _as_it_stays(self, resource: Resource, name: str) -> Any:
        """Of a volume that exists, unless the run changes that."""
        changes = name in resource.changed and resource.properties[name] is not None
        return resource.live[name] if resource.type.kind == "volume" and resource.live and not changes else None

    def sizes(self, resource: Resource) -> list[int]:
        return [self._as_it_stays(resource, "size") or self._size(asked) for asked in volumes_asked(resource)]

    def by_type(self, resource: Resource) -> Counter[str]:
        cost: Counter[str] = Counter()
        for asked, size in zip(volumes_asked(resource), self.sizes(resource), strict=True):
            if name := self._as_it_stays(resource, "volume_type") or self._type(asked):
                cost.update({f"volumes_{name}": 1, f"gigabytes_{name}": size})
        return cost
