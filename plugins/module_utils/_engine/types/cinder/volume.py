"""Cinder volumes."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from ...cloud.call_errors import CloudError, Conflict, OutcomeUnknown
from ...cloud.endpoint import Body, Endpoint
from ...cloud.kinds import KINDS
from ...cloud.lookup import NoSuchObject
from ...cloud.lost_replies import Write
from ...errors import HearthError
from ...model.context import Context
from ...model.facets import HasHealth, HasLinks, HasMarker, HasOrder, HasSnapshots
from ...model.importer import Importer
from ...model.index import ObjectId
from ...model.link_index import Link
from ...model.markers import METADATA_KEY, RESTORED_KEY, STACK_KEY, is_bound, marker_of, unmarked
from ...model.resource import Resource
from ...model.resource_type import Effect, ResourceType
from ...model.restoring import Copy, Restorable
from ...model.schema import METADATA, NAME, Invalid, Prop, Properties, text_map
from ...model.updates import value_to_send, values_to_send
from ...state.notes import Saved
from ...tasks import Waiting, wait_out
from ...values import is_known, reveal
from .volume_copies import BACKUPS, doubtful, every_volume, originals
from .volume_links import attachments_of, why_never_free

COPY_OF_VOLUME = "Hearth::VolumeSnapshot"
_SNAPSHOTS = KINDS["snapshot"]
_RESTING = ("available", "in-use")
_SHOWN_ONLY = ("readonly", "attached_mode")
"""Cinder shows these among the metadata, and keeps them apart."""
_SOURCES = ("snapshot_id", "backup_id", "image", "source_volid")


def _is_at_rest(volume: Body | None) -> bool:
    return volume is None or volume["status"] in _RESTING or volume["status"].startswith("error")


def _is_read_only(volume: Body) -> bool:
    return bool(volume["metadata"].get("readonly", "").lower() == "true")


def wait_until_resting(context: Context, id: str) -> Body:
    return wait_out(_resting(context, id))


def _resting(context: Context, id: str) -> Waiting[Body]:
    volume = yield from context.cache.watch(context.volumes, id, _is_at_rest, f"volume {id}")
    if volume is None:
        raise HearthError(f"volume {id} was deleted by someone else")
    if volume["status"] not in _RESTING:
        raise HearthError(f"volume {id} went to status {volume['status']}{last_message(context, id)}")
    return volume


def is_taken(context: Context, snapshot: str) -> bool:
    """Waits for the snapshot, and tells whether it came about."""
    done = context.cache.until(_SNAPSHOTS, snapshot, _is_at_rest, f"snapshot {snapshot}")
    return done is not None and done["status"] == "available"


def copy_of_volume(volume: Body, part: str = "", *before: str) -> Copy:
    id = volume["id"]
    return Copy(COPY_OF_VOLUME, {"volume": id}, {"holds": id, "size": volume["size"]}, part, (id, *before))


def last_message(context: Context, id: str) -> str:
    try:
        messages = context.cloud.volume.get("/messages", params={"resource_uuid": id})["messages"]
    except CloudError:
        return ""
    return f": {messages[0]['user_message']}" if messages else ""


class Volume(ResourceType, HasMarker, HasHealth, HasLinks, HasOrder, HasSnapshots, Restorable, Importer):
    name = "OS::Cinder::Volume"
    kind = "volume"
    service = "block-storage"
    holds_data = True
    can_double = True
    properties = {
        "availability_zone": Prop(),
        "size": Prop("integer", "update", minimum=1),
        "snapshot_id": Prop(lookup="snapshot", origin=True),
        "backup_id": Prop(lookup="backup", origin=True),
        "name": NAME,
        "description": Prop(change="update", reset=""),
        "volume_type": Prop(change="update", lookup="volume_type"),
        "metadata": METADATA,
        "image": Prop(lookup="image", old_names=("imageRef",), origin=True),
        "source_volid": Prop(lookup="volume", origin=True),
        "scheduler_hints": Prop("map"),
        "read_only": Prop("boolean", "update", reset=False),
        "multiattach": Prop("boolean", default=False, refused="Cinder takes it from the volume_type"),
    }
    attributes = (
        *("attachments", "attachments_list", "availability_zone", "bootable", "created_at", "display_description"),
        *("display_name", "encrypted", "metadata", "metadata_values", "multiattach", "size", "snapshot_id"),
        *("source_volid", "status", "volume_type"),
    )
    origins = ("snapshot", "backup", "image", "volume")
    _AFFECTS = {"name": {"display_name"}, "description": {"display_description"}, "metadata": {"metadata_values"}}

    def prepare(self, properties: Properties, context: Context) -> Properties:
        sources = [name for name in _SOURCES if properties[name] is not None]
        if len(sources) > 1:
            raise Invalid(f"{' and '.join(sources)} cannot go together", sources[1])
        if properties["size"] is None and sources in ([], ["image"]):
            raise Invalid("size is required, unless the volume is made from a snapshot, a backup or a volume", "size")
        return properties

    def effect(self, resource: Resource) -> Effect:
        effect = super().effect(resource)
        size, now = resource.properties["size"], resource.live["size"] if resource.live else resource.applied["size"]
        if effect.action == "update" and "size" in resource.changed and size is not None:
            if isinstance(size, int) and isinstance(now, int) and size < now:
                effect.impossible["size"] = f"a volume cannot shrink from {now} GB to {size} GB"
            elif size != now:
                effect.reversible, effect.reason = False, "a volume cannot shrink again"
        if effect.action == "update" and self._flips(resource) and (reason := why_never_free(resource)):
            effect.impossible["read_only"] = reason
        return effect

    def _flips(self, resource: Resource) -> bool:
        if resource.live is None or "read_only" not in resource.changed:
            return False
        return bool(value_to_send(resource, "read_only") != _is_read_only(resource.live))

    def links_in_the_way(self, resource: Resource) -> Mapping[Link, str]:
        return attachments_of(resource) if self._flips(resource) else {}

    def altered_attributes(self, resource: Resource) -> set[str]:
        altered = resource.changed.union(*(self._AFFECTS.get(name, ()) for name in resource.changed))
        return altered | {"show"} if altered else set()

    def needs(self, resource: Resource) -> Iterable[Hashable]:
        """A volume gets its type's encryption only when it is made."""
        return [("settings of", resource.properties["volume_type"])]

    def quota(self, resource: Resource) -> dict[str, int]:
        size = resource.properties["size"]
        return {"volumes": 1, "gigabytes": size if isinstance(size, int) else 0}

    def source(self, resource: Resource) -> Endpoint:
        return resource.context.volumes

    def look(self, resource: Resource) -> Body | None:
        context, external = resource.context, resource.record.external
        if external and not context.offline and not context.cloud.has("block-storage"):
            raise Invalid(f"{self.name} needs a block-storage service, and this cloud has none")
        volume = context.cache.get(context.volumes, resource.id)
        # An admin still sees a volume that was transferred to another project.
        owner = (volume or {}).get("os-vol-tenant-attr:tenant_id")
        return volume if external or not owner or owner == context.cloud.project_id else None

    def find(self, resource: Resource) -> list[Body]:
        context = resource.context
        volumes = every_volume(context) if resource.properties["backup_id"] else context.volumes.search(context.cloud)
        return originals(context, [volume for volume in volumes if marker_of(volume) == resource.marker])

    def marked(self, context: Context) -> list[Body]:
        """With no filter, since a restore replaces the metadata."""
        return originals(context, every_volume(context))

    def without_copies(self, context: Context, bodies: list[Body]) -> list[Body]:
        copies = doubtful(context, bodies)
        for volume, backup in copies.items():
            context.warn(
                f"Volume {volume} carries the marker of a stack '{context.stack_name}', but may have got it from the "
                f"backup {backup}, so it is left alone. Remove its metadata key 'hearth' to end this warning."
            )
        return [body for body in bodies if body["id"] not in copies]

    def read(self, resource: Resource) -> Properties:
        volume, given = unmarked(resource.body), resource.properties
        metadata = self._metadata(resource)
        if self._has_lost_marker(resource):
            metadata[METADATA_KEY] = resource.body["metadata"].get(METADATA_KEY, "")
        return {
            "size": self._size(resource),
            "name": given["name"] if volume["name"] == resource.name else volume["name"],
            "description": volume["description"] or (None if given["description"] is None else ""),
            "metadata": metadata,
            "read_only": _is_read_only(volume),
        }

    def _size(self, resource: Resource) -> int:
        size, wanted = resource.body["size"], resource.properties["size"]
        asked, granted = resource.data.get("rounded", (size, size))
        return wanted if size == granted and isinstance(wanted, int) and asked <= wanted <= size else int(size)

    def _metadata(self, resource: Resource) -> dict[str, str]:
        """Without the marker, and without what the cloud filled in where the template is silent."""
        given = resource.properties["metadata"]
        clouds = {*_SHOWN_ONLY, RESTORED_KEY, *resource.data.get("filled_in", ())}
        clouds -= text_map(given).keys() if given and is_known(given) else set()
        return {key: value for key, value in unmarked(resource.body)["metadata"].items() if key not in clouds}

    def _has_lost_marker(self, resource: Resource) -> bool:
        """As after a restore over it. One that is being adopted or imported never had a marker."""
        had_one = "filled_in" in resource.data or METADATA_KEY in resource.body["metadata"]
        return had_one and not resource.record.incoming and self.bearer_of(resource) != resource.marker

    def _note_filled_in(self, resource: Resource, others: Iterable[str] = ()) -> None:
        """After the cloud's own work on the volume. `others` are the keys that it had before."""
        held, given = unmarked(resource.body)["metadata"], text_map(resource.properties["metadata"])
        keys = {*resource.data.get("filled_in", ()), *(held.keys() - set(others))}
        resource.data["filled_in"] = sorted(keys - given.keys() - set(_SHOWN_ONLY))

    def _note_rounding(self, resource: Resource) -> None:
        if (asked := resource.properties["size"]) and asked < resource.body["size"]:
            resource.data["rounded"] = [asked, resource.body["size"]]

    def fault(self, resource: Resource) -> str | None:
        status = resource.body["status"]
        return f"the volume's status is {status}" if status.startswith("error") else None

    def is_leaving(self, resource: Resource) -> bool:
        return bool(resource.body["status"] == "deleting")

    def attribute(self, resource: Resource, name: str) -> Any:
        volume = unmarked(resource.body)
        as_they_are = {
            "show": volume,
            "metadata": json.dumps(volume["metadata"]),
            "metadata_values": volume["metadata"],
            "display_name": volume["name"],
            "display_description": volume["description"],
            "attachments_list": volume["attachments"],
        }
        # Heat gives all the others as Python prints them.
        return as_they_are[name] if name in as_they_are else str(volume.get(name))

    def _marking(self, resource: Resource) -> dict[str, str]:
        marker, id = resource.marker, resource.record.id
        return (marker.bound(resource.cloud.project_id, id) if id else marker.metadata()) | {STACK_KEY: marker.label}

    def copies_to_take(self, resource: Resource) -> list[Copy]:
        return [copy_of_volume(resource.body)]

    def reserve(self, resource: Resource) -> None:
        if restore := resource.restore:
            restore.note(resource, done=True)

    def create(self, resource: Resource) -> Body:
        given = resource.properties
        if restore := resource.restore:
            copy = restore.copies[0]
            size = max(given["size"] or 0, copy.data["size"])
            given = given | dict.fromkeys(_SOURCES) | {"snapshot_id": copy.id, "size": size}
        plain = ("availability_zone", "size", "snapshot_id", "backup_id", "description", "volume_type", "source_volid")
        volume = {name: given[name] for name in plain if given[name]}
        volume |= {"name": resource.name, "metadata": text_map(given["metadata"]) | self._marking(resource)}
        if given["image"]:
            volume["imageRef"] = given["image"]
        if backup := given["backup_id"]:
            volume["size"] = given["size"] or resource.context.lookups.find("backup", backup)["size"]
            # The restore replaces the metadata, and the description too under a name like those that Cinder gives.
            volume["description"] = resource.marker.description(f"From the backup {backup}")
            volume["name"] = resource.name.removeprefix("restore_")
        hints = {"OS-SCH-HNT:scheduler_hints": given["scheduler_hints"]} if given["scheduler_hints"] else {}
        made: Body = resource.cloud.volume.post("/volumes", {"volume": volume} | hints)["volume"]
        return made

    def finish_create(self, resource: Resource) -> Waiting[None]:
        given = resource.properties
        resource.live = yield from _resting(resource.context, resource.id)
        self._note_filled_in(resource)
        self._note_rounding(resource)
        self._add_metadata(resource, text_map(given["metadata"]) | self._marking(resource))
        self._end_restore(resource)
        if given["read_only"] is not None:
            self._act(resource, {"os-update_readonly_flag": {"readonly": given["read_only"]}})
            resource.refresh()

    def _end_restore(self, resource: Resource) -> None:
        if unmarked(resource.body)["description"] != resource.body["description"]:
            labels = {"name": resource.name, "description": resource.properties["description"]}
            resource.cloud.volume.put(f"/volumes/{resource.id}", {"volume": labels})
            resource.refresh()

    def _act(self, resource: Resource, action: Body, repeatable: bool = True) -> None:
        resource.cloud.volume.post(f"/volumes/{resource.id}/action", action, repeatable=repeatable)

    def update(self, resource: Resource) -> None:
        if not _is_at_rest(resource.body):
            resource.live = wait_until_resting(resource.context, resource.id)
        targets = values_to_send(resource)
        body = {"name": resource.name} if "name" in resource.changed else {}
        if "description" in targets:
            body["description"] = targets["description"]
        if body:
            resource.cloud.volume.put(f"/volumes/{resource.id}", {"volume": body})
        if "metadata" in targets:
            self._set_metadata(resource, text_map(targets["metadata"]) | self._marking(resource))
        elif not is_bound(resource.body):
            self.mark(resource)
        earlier_keys = list(resource.body["metadata"])
        if self._flips(resource):
            self._act(resource, {"os-update_readonly_flag": {"readonly": targets["read_only"]}})
        earlier_type = resource.saved.get("volume_type") if resource.undoing else None
        if "volume_type" in resource.changed and (volume_type := targets.get("volume_type", earlier_type)):
            self._retype(resource, volume_type)
        if targets.get("size", 0) > resource.body["size"]:
            self._extend(resource, targets["size"])
        if resource.refresh():
            self._note_filled_in(resource, earlier_keys)

    def _extend(self, resource: Resource, size: int) -> None:
        self._change(resource, {"os-extend": {"new_size": size}}, "size", lambda now: now >= size)
        self._note_rounding(resource)

    def remember(self, resource: Resource) -> Saved:
        return {"volume_type": resource.body["volume_type"]}

    def _retype(self, resource: Resource, volume_type: str) -> None:
        name = resource.context.lookups.find("volume_type", volume_type)["name"]
        if resource.body["volume_type"] != name:
            action = {"os-retype": {"new_type": volume_type, "migration_policy": "never"}}
            self._change(resource, action, "volume_type", lambda now: now == name)

    def _change(self, resource: Resource, action: Body, field: str, is_right: Callable[[Any], bool]) -> None:
        """Cinder accepts these at once, and may fail them later by leaving the volume as it was."""

        def is_done() -> bool:
            resource.live = wait_until_resting(resource.context, resource.id)
            return is_right(resource.body[field])

        with suppress(OutcomeUnknown):
            Write[object](resource.waiter, partial(self._act, resource, action, repeatable=False), is_done).carry_out()
        if not is_done():
            reason = last_message(resource.context, resource.id)
            raise HearthError(f"Cinder did not change the volume's {field}{reason}")

    def _add_metadata(self, resource: Resource, metadata: dict[str, str]) -> None:
        held = resource.body["metadata"]
        if news := {key: value for key, value in metadata.items() if held.get(key) != value}:
            resource.cloud.volume.post(f"/volumes/{resource.id}/metadata", {"metadata": news}, repeatable=True)
            resource.live = resource.cache.note(
                resource.context.volumes, resource.id, resource.body | {"metadata": held | news}
            )

    def _set_metadata(self, resource: Resource, metadata: dict[str, str]) -> None:
        """What the cloud filled in stays. Only a call that replaces all keys has to name those."""
        held = resource.body["metadata"]
        leaving = {*self._metadata(resource), METADATA_KEY, STACK_KEY} & held.keys() - metadata.keys()
        if not leaving:
            return self._add_metadata(resource, metadata)
        staying = {key: value for key, value in held.items() if key not in (*leaving, *_SHOWN_ONLY)}
        resource.cloud.volume.put(f"/volumes/{resource.id}/metadata", {"metadata": staying | metadata})
        resource.refresh()
        return None

    def mark(self, resource: Resource) -> None:
        self._add_metadata(resource, self._marking(resource))
        resource.data.setdefault("filled_in", [])

    def unmark(self, resource: Resource) -> None:
        self._set_metadata(resource, self._metadata(resource))
        if (description := unmarked(resource.body)["description"]) != resource.body["description"]:
            resource.cloud.volume.put(f"/volumes/{resource.id}", {"volume": {"description": description}})

    def snapshot(self, resource: Resource) -> bool:
        """A snapshot would not outlive the volume, so this is a backup, as in Heat."""
        name = f"{reveal(resource.name)}-{resource.record.key}"
        resource.live = wait_until_resting(resource.context, resource.id)

        def namesakes() -> list[Body]:
            return [each for each in BACKUPS.search(resource.cloud, volume_id=resource.id) if each["name"] == name]

        try:
            # The backup holds the marker, which must not fit the volume that is restored from it.
            self.mark(resource)
            stale = self.stale_copies(resource, namesakes)
            backups = [each for each in namesakes() if each["id"] not in stale]
            request = {"backup": {"volume_id": resource.id, "name": name, "force": True}}
            backup = backups[0] if backups else resource.cloud.volume.post(BACKUPS.path, request)["backup"]
        except CloudError as error:
            resource.context.warn(f"{resource.record.address}: kept, because it could not be backed up: {error}")
            return False
        done = resource.cache.until(BACKUPS, backup["id"], _is_at_rest, f"backup {name}")
        if done is None or done["status"] != "available":
            reason = done.get("fail_reason") if done else "it was deleted"
            resource.context.warn(f"{resource.record.address}: kept, since its backup {backup['id']} failed: {reason}")
            return False
        return True

    def delete(self, resource: Resource) -> None:
        context = resource.context
        volume = context.cache.fetch(context.volumes, resource.id)
        if not _is_at_rest(volume) and volume is not None and volume["status"] != "reserved":
            volume = context.cache.until(context.volumes, resource.id, _is_at_rest, f"volume {resource.id}")
        if volume is None:
            return
        try:
            resource.cloud.volume.delete(context.volumes.url(resource.id))
        except CloudError as error:
            # Cinder says 400 for a volume that is held, and for one that a repeated call finds on its way out.
            volume = context.cache.fetch(context.volumes, resource.id) if error.status == 400 else volume
            if error.status != 400:
                raise
            if volume is not None and volume["status"] != "deleting":
                raise Conflict(str(error), error.status) from error
        left = context.cache.until(context.volumes, resource.id, _is_at_rest, f"volume {resource.id} to go")
        if left is not None:
            raise HearthError(f"Cinder could not delete the volume: its status is {left['status']}")

    def obstacles(self, resource: Resource) -> dict[ObjectId, str]:
        servers = [each["server_id"] for each in (resource.refresh() or {}).get("attachments", [])]
        snapshots = [each["id"] for each in _SNAPSHOTS.search(resource.cloud, volume_id=resource.id)]
        return {
            (kind, id): f"{kind} {id}" for kind, ids in (("server", servers), ("snapshot", snapshots)) for id in ids
        }

    def ids_in_use(self, context: Context, id: str) -> dict[str, list[str]]:
        made_from = (context.cache.get(context.volumes, id) or {}).get("volume_image_metadata") or {}
        return {"image": [made_from["image_id"]]} if made_from.get("image_id") else {}

    def read_before_marked(self, context: Context, ids: Collection[str]) -> None:
        context.cache.take_in(context.volumes, KINDS["volume"], ids)

    def as_found(self, resource: Resource) -> Properties:
        volume, context, wanted = resource.body, resource.context, resource.properties["volume_type"]
        found = {name: volume.get(name) for name in ("availability_zone", "snapshot_id", "source_volid")}
        found["image"] = next(iter(self.ids_in_use(context, resource.id).get("image", ())), None)
        if (
            isinstance(wanted, str)
            and (context.lookups.get("volume_type", wanted) or {}).get("name") == volume["volume_type"]
        ):
            return found | {"volume_type": wanted}
        with suppress(NoSuchObject):
            found["volume_type"] = context.lookups.id_of("volume_type", volume["volume_type"] or "")
        return found
