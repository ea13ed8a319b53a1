"""The request that boots a server, and what it costs."""

from __future__ import annotations

from typing import Any

from ....cloud.endpoint import Body
from ....errors import HearthError
from ....model.resource import Resource
from ....model.schema import text_map
from ...heat.software.seeding import user_data_of
from ..old_nova import flags_are_fixed
from .personality import file_request
from .server_restore import restored_devices, restored_image
from .server_table import devices, encoded, given_volumes, per_port


def flavor_of(resource: Resource) -> Body | None:
    """The declared flavor; None if it is unknown or retired, or if there is no cloud."""
    id = resource.properties["flavor"]
    if resource.context.offline or not isinstance(id, str):
        return None
    noted: Body = resource.data.get("flavor", {})
    return noted if noted.get("id") == id else resource.context.lookups.get("flavor", id)


def flavor_notes(resource: Resource) -> Body:
    flavor = flavor_of(resource)
    if flavor is None:
        raise HearthError(f"flavor {resource.properties['flavor']} no longer exists")
    return {name: flavor[name] for name in ("id", "name", "vcpus", "ram", "disk")}


def flavor_quota(resource: Resource) -> dict[str, int]:
    flavor = flavor_of(resource) or {}
    made = [device for device in devices(resource.properties) if device["source_type"] in ("image", "snapshot")]
    return {
        "instances": 1,
        "cores": flavor.get("vcpus", 0),
        "ram": flavor.get("ram", 0),
        "volumes": len(made),
        "gigabytes": sum(size for device in made if isinstance(size := device.get("volume_size"), int)),
    }


def boots_unflagged(resource: Resource) -> list[Any]:
    """Where the flag cannot be set later: the given volumes that a failed boot, or its undo, must not take along."""

    def must_survive(volume: Any) -> bool:
        record = resource.index.find("volume", volume)
        # The plan knew its id, so an earlier run made it. Though that run did not commit, a guest may have filled it.
        is_older = ("volume", volume) in resource.outlook.planned
        return record is None or record.committed or is_older or record.external or record.deletion_policy != "Delete"

    given = given_volumes(resource.properties)
    return [id for id, device in given.items() if device["delete_on_termination"] and must_survive(id)]


def _boot_devices(resource: Resource) -> list[Body]:
    """Nova deletes a flagged volume when a boot fails. So a given volume boots unflagged, and one that Nova
    makes boots flagged; `finish_create` then sets what the template says."""
    declared = devices(resource.properties)
    if flags_are_fixed(resource.context):
        spared = boots_unflagged(resource)
        return [each | {"delete_on_termination": False} if each.get("uuid") in spared else each for each in declared]
    flags = {"volume": False}
    if not any(each["delete_on_termination"] for each in declared if each["source_type"] in ("image", "snapshot")):
        flags |= {"image": True, "snapshot": True}
    return [
        device | {"delete_on_termination": flags.get(device["source_type"], device["delete_on_termination"])}
        for device in declared
    ]


def boot_request(resource: Resource) -> Body:
    given = resource.properties
    tags = per_port(given, "tag")
    mappings, image = restored_devices(resource, _boot_devices(resource)), restored_image(resource) or given["image"]
    if mappings and image and not any(device["boot_index"] == 0 for device in mappings):
        root = {"uuid": image, "source_type": "image", "destination_type": "local", "boot_index": 0}
        mappings.insert(0, root | {"delete_on_termination": True})
    optional = {
        "imageRef": image,
        "key_name": given["key_name"],
        "user_data": encoded(user_data_of(resource)),
        "availability_zone": given["availability_zone"],
        "block_device_mapping_v2": mappings,
        "config_drive": given["config_drive"],
        "OS-DCF:diskConfig": given["diskConfig"],
        "adminPass": given["admin_pass"],
        **file_request(given),
    }
    server = {
        "name": resource.name,
        "flavorRef": given["flavor"],
        "networks": [{"port": id} | ({"tag": tags[id]} if tags.get(id) else {}) for id in given["ports"]] or "none",
        "metadata": text_map(given["metadata"]) | resource.marker.metadata(),
        "tags": sorted({*given["tags"], resource.context.tag}),
    } | {name: value for name, value in optional.items() if value}
    hints = {name: value for name, value in given["scheduler_hints"].items() if value not in (None, "")}
    return {"server": server} | ({"os:scheduler_hints": hints} if hints else {})
