"""A volume on a server, whether a VolumeAttachment or the server's block device mapping declares it."""

from __future__ import annotations

from typing import Any

from ...model.link_index import Link
from ...model.resource import Resource
from ..nova.server.server_table import boot_volume


def attachment(server: Any, volume: Any) -> Link:
    return "volume", server, volume


def attachments_of(volume: Resource) -> dict[Link, str]:
    servers = (each["server_id"] for each in (volume.live or {}).get("attachments", ()))
    return {attachment(id, volume.id): f"its attachment to server {id}" for id in servers}


def why_never_free(volume: Resource) -> str | None:
    """Cinder changes `read_only` only while no server has the volume."""
    for link in attachments_of(volume):
        holders = volume.outlook.links.holders.get(link)
        if not holders:
            return f"read_only cannot change while server {link[1]} has the volume, and not from this stack"
        for server in (each for each in holders if each.type.machine and boot_volume(each.applied) == volume.id):
            return f"read_only cannot change while {server.record.address} boots from the volume"
    return None
