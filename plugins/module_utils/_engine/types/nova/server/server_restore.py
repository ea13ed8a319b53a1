"""The server's side of the facet `Restorable`: its own disk, and the volumes that Nova made for it."""

from __future__ import annotations

from typing import Any, cast

from ....cloud.endpoint import Body
from ....model.resource import Resource
from ....model.restoring import Copy, Restorable, Restore
from ....model.schema import Invalid
from ....state.notes import Data
from ...cinder.volume import copy_of_volume
from .calls_to_nova import NovaServer, volumes_of
from .hosts import runs_on_metal
from .server_devices import made_volumes
from .server_table import boots_from_volume, devices

COPY_OF_DISK = "Hearth::ServerImage"
_OF_ITS_DISK = ("rebuilt_at", "host_keys")


def _is_made(device: Body) -> bool:
    return device["source_type"] in ("image", "snapshot")


def _volume_of_each_device(resource: Resource) -> list[Body]:
    """Nova does not tell which device a volume was made for. Its source does, and else the order of the disks."""
    context, made = resource.context, made_volumes(resource)
    volumes = [
        *filter(None, (context.cache.get(context.volumes, id) for id in made if id in volumes_of(resource.body)))
    ]
    wanted = [*filter(_is_made, devices(resource.applied))]
    if len(volumes) != len(wanted):
        raise Invalid("a volume that Nova made for it is not attached any more. Replace the server first")

    def disk(volume: Body) -> tuple[int, str]:
        name = next((each["device"] for each in volume["attachments"] if each["server_id"] == resource.id), None) or ""
        return len(name), name

    def source(volume: Body) -> Any:
        return volume.get("snapshot_id") or (volume.get("volume_image_metadata") or {}).get("image_id")

    volumes.sort(key=disk)
    sources = resource.data.get("restored_from", [])[-len(wanted) :] or [device["uuid"] for device in wanted]
    found = {}
    for index in sorted(range(len(wanted)), key=lambda index: wanted[index].get("boot_index") != 0):
        found[index] = next((each for each in volumes if source(each) == sources[index]), volumes[0])
        volumes.remove(found[index])
    return [found[index] for index in range(len(wanted))]


def restored_image(resource: Resource) -> str | None:
    copies = resource.restore.copies if resource.restore else ()
    return next((copy.id for copy in copies if copy.type == COPY_OF_DISK), None)


def restored_devices(resource: Resource, mappings: list[Body]) -> list[Body]:
    """Each volume that Nova makes comes from its copy."""
    if resource.restore is None:
        return mappings
    copies = (copy for copy in resource.restore.copies if copy.type != COPY_OF_DISK)

    def restored(device: Body) -> Body:
        copy = next(copies)
        return device | {"source_type": "snapshot", "uuid": copy.id, "volume_size": copy.data["size"]}

    return [restored(device) if _is_made(device) else device for device in mappings]


def note_restore(resource: Resource, restore: Restore, done: bool) -> None:
    """The snapshot's image passes for the template's, or every later run would take it for drift."""
    restore.note(resource, done)
    if image := restored_image(resource):
        now = ((resource.live or {}).get("image") or {}).get("id")
        earlier = {id: given for id, given in resource.data.get("stands_for", {}).items() if id == now}
        resource.data["stands_for"] = earlier | {image: resource.properties["image"]}
    if done and restore.object_id == resource.record.id:
        # Its guest has the SSH host keys that it had then, and does not print them again.
        then, data = cast(Body, restore.copies[0].data), cast(Body, resource.data)
        data.pop("rebuilt_at", None)
        data.update({key: then[key] for key in _OF_ITS_DISK if key in then})


class ServerRestore(Restorable):
    origins = ("image", "snapshot")

    def copies_to_take(self, resource: Resource) -> list[Copy]:
        copies = []
        if not boots_from_volume(resource.applied):
            if runs_on_metal(resource):
                raise Invalid("Nova makes no image of a bare-metal server")
            if (status := resource.body["status"]) in ("SHELVED", "SHELVED_OFFLOADED", "VERIFY_RESIZE", "RESCUE"):
                raise Invalid(f"Nova makes no image of a server in status {status}")
            notes = {key: value for key, value in resource.data.items() if key in _OF_ITS_DISK}
            copies.append(Copy(COPY_OF_DISK, {"server": resource.id}, cast(Data, notes)))
        volumes = enumerate(_volume_of_each_device(resource))
        return copies + [copy_of_volume(volume, f"volume{index}", resource.id) for index, volume in volumes]

    def left_out(self, resource: Resource) -> list[str]:
        others = (id for id in volumes_of(resource.body) if id not in made_volumes(resource))
        found = [f"the volume {id}" for id in others if resource.index.find("volume", id) is None]
        return found + ["an ephemeral disk"] * bool(
            resource.body["flavor"].get("ephemeral") or _has_ephemeral(resource)
        )

    def restores_in_place(self, restore: Restore) -> bool:
        """By a rebuild, which keeps the server's id. So cloud-init does not run the user data again."""
        return all(copy.type == COPY_OF_DISK for copy in restore.copies)

    def halt(self, resource: Resource) -> None:
        resource.data["gave_way"] = resource.data.get("gave_way", "partly")
        if resource.saved.get("status") == "ERROR":
            resource.saved["status"] = "ACTIVE"
        resource.save()
        NovaServer(resource.context, resource.id).stop()

    def warning(self, resource: Resource, restore: Restore) -> str | None:
        if restore.object_id == resource.record.id or not resource.properties["user_data"]:
            return None
        return "the server's id is not the one in the snapshot, so cloud-init runs its user data again"


def _has_ephemeral(resource: Resource) -> bool:
    return any(
        each["source_type"] == "blank" and each.get("guest_format") != "swap" for each in devices(resource.applied)
    )
