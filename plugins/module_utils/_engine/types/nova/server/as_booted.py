"""The properties that a server must have been booted with, as far as Nova shows them."""

from __future__ import annotations

import base64
from typing import Any

from ....cloud.endpoint import Body
from ....cloud.lookup import Ambiguous, NoSuchObject
from ....model.resource import Resource
from ....model.schema import Properties
from ....values import Secret, is_known
from ..server_group import SERVER_GROUPS
from .boot import flavor_of
from .calls_to_nova import volumes_of
from .server_table import boots_from_volume, declared_ports, devices

MAPPINGS = ("block_device_mapping", "block_device_mapping_v2")
_USER_DATA = "OS-EXT-SRV-ATTR:user_data"


def running_flavor(resource: Resource) -> str:
    """Nova tells it by name alone. The name stands in for the id of one that is retired."""
    name: str = resource.body["flavor"]["original_name"]
    if (wanted := flavor_of(resource)) and wanted["name"] == name:
        return str(wanted["id"])
    try:
        return str(resource.context.lookups.id_of("flavor", name))
    except (NoSuchObject, Ambiguous):
        return name


def as_booted(resource: Resource, attached: list[str]) -> Properties:
    server, given, declared = resource.body, resource.properties, resource.declared
    zone, asked = server.get("OS-EXT-AZ:availability_zone"), given["availability_zone"]
    found = {
        "image": (server["image"] or {}).get("id"),
        "key_name": server.get("key_name"),
        # A zone may be given with a host.
        "availability_zone": asked if isinstance(asked, str) and asked.partition(":")[0] in (zone, "") else zone,
        "config_drive": str(server.get("config_drive")).lower() in ("true", "1"),
        "diskConfig": server.get("OS-DCF:diskConfig"),
        "scheduler_hints": _hints(resource),
        "security_groups": declared["security_groups"],
    }
    if found["key_name"] and not given["key_name"] and resource.record.incoming and not resource.record.incoming.stack:
        resource.context.warn(
            f"{resource.record.address} has a key_name, and the template gives none. Its replacement would have no key."
        )
    return found | _interfaces(resource, attached) | _disks(resource) | _user_data(resource)


def _hints(resource: Resource) -> Any:
    """Of these only the group shows."""
    hints = resource.properties["scheduler_hints"]
    if not isinstance(hints, dict) or not (id := hints.get("group")):
        return resource.declared["scheduler_hints"]
    group = resource.cache.get(SERVER_GROUPS, id) if isinstance(id, str) else None
    return resource.declared["scheduler_hints"] if group and resource.id in group["members"] else {"group": None}


def _interfaces(resource: Resource, attached: list[str]) -> Properties:
    """Without the entries whose ports are yet to be attached."""
    ports, networks = declared_ports(resource.properties), resource.properties["networks"]
    held = [port for port in ports if port in attached]
    if held == resource.properties["ports"]:
        return {"ports": held, "networks": resource.declared["networks"]}
    entries = zip(ports, networks, strict=False) if isinstance(networks, list) else ()
    return {"ports": held, "networks": [entry for port, entry in entries if port in held and is_known(entry)]}


def _disks(resource: Resource) -> Properties:
    given, flags = resource.properties, volumes_of(resource.body)
    name = "block_device_mapping" if given["block_device_mapping"] else "block_device_mapping_v2"
    if not given[name]:
        return {}
    return {name: resource.declared[name] if has_its_disks(resource) else [{"volume_id": id} for id in flags]}


def has_its_disks(resource: Resource) -> bool:
    """Those of the template's mapping. Nova does not show a member its swap and ephemeral disks."""
    given, flags = resource.properties, volumes_of(resource.body)
    made = list(resource.data["made_volumes"])
    fits = is_known([given[name] for name in MAPPINGS]) and boots_from_volume(given) != bool(resource.body["image"])
    for device in devices(given) if fits else ():
        if device["source_type"] == "volume":
            fits &= device["uuid"] in flags
        elif device["source_type"] != "blank":
            volume = resource.cache.get(resource.context.volumes, made.pop(0)) if made else None
            fits &= volume is not None and _is_made_for(resource, volume, device)
    return fits


def _is_made_for(resource: Resource, volume: Body, device: Body) -> bool:
    source = volume["snapshot_id"]
    if device["source_type"] == "image":
        source = (volume.get("volume_image_metadata") or {}).get("image_id")
    # The flag decides whether the data goes with the server.
    same_flag = volumes_of(resource.body)[volume["id"]] == device["delete_on_termination"]
    return bool(source == device["uuid"] and volume["size"] >= device.get("volume_size", 0) and same_flag)


def _user_data(resource: Resource) -> Properties:
    """Only an admin sees it. Other tools wrap what they are given, so holding the template's text is enough."""
    wanted = resource.properties["user_data"]
    if _USER_DATA not in resource.body or not is_known(wanted):
        return {}
    real = base64.b64decode(resource.body[_USER_DATA] or "").decode(errors="surrogateescape")
    return {"user_data": resource.declared["user_data"] if wanted and wanted in real else real and Secret(real)}
