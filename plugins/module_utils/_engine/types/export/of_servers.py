"""Drafts of servers, with their volumes, keypairs and groups."""

from __future__ import annotations

from ...cloud.endpoint import Body
from ...model.markers import RESTORED_KEY, unmarked
from ...model.schema import Properties
from ..cinder.volume import Volume
from ..cinder.volume_attachment import VolumeAttachment
from ..nova.keypair import KeyPair
from ..nova.server.calls_to_nova import macs_for, macs_of, volumes_of
from ..nova.server.server import Server
from ..nova.server_group import ServerGroup, policy_of
from .drafts import Drafts, Ref, given
from .of_ports import groups_of
from .selection import root_volume

_DEFAULT_ZONE = "nova"
_USER_DATA = "OS-EXT-SRV-ATTR:user_data"


def _zone(name: str | None) -> str | None:
    return None if name == _DEFAULT_ZONE else name


def keypair(drafts: Drafts, body: Body) -> None:
    drafts.add_object("keypair", KeyPair.name, body, {"public_key": body["public_key"].strip()}, noun="key")


def server_group(drafts: Drafts, body: Body) -> None:
    policies = [policy_of(body)]
    own = {} if policies == ServerGroup.properties["policies"].default else {"policies": policies}
    drafts.add_object("server_group", ServerGroup.name, body, own, without=("policies",))


def volume(drafts: Drafts, body: Body) -> None:
    key, metadata = ("volume", body["id"]), dict(unmarked(body)["metadata"])
    read_only = metadata.get("readonly", "").lower() == "true"
    for name in ("readonly", "attached_mode", RESTORED_KEY):
        metadata.pop(name, None)
    image = (body.get("volume_image_metadata") or {}).get("image_id")
    is_copy = body.get("snapshot_id") or body.get("source_volid") or RESTORED_KEY in body["metadata"]
    if is_copy or (image and not drafts.listing.get("image", image)):
        drafts.omit(key, "source", "what it was made from is not written, so a new one would be empty")
        image = None
    own = given(
        availability_zone=_zone(body.get("availability_zone")),
        volume_type=None if body["volume_type"] == drafts.listing.default_volume_type else body["volume_type"],
        image=Ref("image", image) if image else None,
        metadata=drafts.metadata(key, metadata),
        read_only=read_only or None,
    )
    servers = [Ref("server", each["server_id"]) for each in body["attachments"]]
    for each in servers:
        if not drafts.has(each.kind, each.id) and not _is_attached_by_a_stack(drafts, each.id, body["id"]):
            drafts.omit(key, "attachment", f"it is attached to server {each.id}, which is not exported")
    without = ("availability_zone", "volume_type", "snapshot_id", "source_volid", "backup_id")
    drafts.add_object("volume", Volume.name, body, own, without=without, after=next(iter(servers), None))


def _is_attached_by_a_stack(drafts: Drafts, server: str, volume: str) -> bool:
    return drafts.holdings.declares(VolumeAttachment.name, instance_uuid=server, volume_id=volume)


def _interfaces(drafts: Drafts, body: Body) -> Properties:
    macs = macs_of(body)

    def place(port: Body) -> int:
        return min((macs.index(mac) for mac in macs_for(body, port) if mac in macs), default=len(macs))

    ports = sorted(drafts.listing.where("port", "device_id", body["id"]), key=place)
    entries = [drafts.inline.get(port["id"]) or {"port": Ref("port", port["id"])} for port in ports]
    groups = next(filter(None, (groups_of(drafts, port) for port in ports if port["id"] in drafts.inline)), None)
    return given(networks=entries or [{"allocate_network": "none"}], security_groups=groups)


def _devices(drafts: Drafts, body: Body) -> tuple[list[Properties], list[str]]:
    """Only a block device mapping can say that a volume goes with its server. The other volumes get attachments."""
    root, flags = root_volume(drafts.listing, body), volumes_of(body)
    mapped = sorted(
        (id for id in flags if id == root or (flags[id] and drafts.has("volume", id))), key=lambda id: id != root
    )
    devices = [
        given(volume_id=Ref("volume", id), boot_index=0 if id == root else -1, delete_on_termination=flags[id] or None)
        for id in mapped
    ]
    return devices, [id for id in flags if id not in mapped]


def _note_what_is_lacking(drafts: Drafts, body: Body) -> None:
    key, listing = ("server", body["id"]), drafts.listing
    if _USER_DATA not in body:
        drafts.omit(key, "user_data", "the cloud hides it. If the server has any, add it for its replacement")
    elif body[_USER_DATA]:
        drafts.omit(key, "user_data", "it may hold secrets. Add it for the server's replacement")
    if body["image"] and not listing.get("image", body["image"]["id"]):
        drafts.omit(key, "image", "the cloud no longer lists it, so a replacement needs another")
    if not listing.where("flavor", "name", body["flavor"]["original_name"]):
        drafts.omit(key, "flavor", "the cloud no longer lists it, so a replacement needs another")
    if body.get("key_name") and not listing.get("keypair", body["key_name"]):
        drafts.omit(key, "key_name", f"this user has no keypair '{body['key_name']}', so a replacement needs another")


def server(drafts: Drafts, body: Body) -> None:
    itself, listing = Ref("server", body["id"]), drafts.listing
    devices, attached = _devices(drafts, body)
    groups = [
        Ref("server_group", each["id"], by_name=False)
        for each in listing.all("server_group")
        if body["id"] in each["members"]
    ]
    own = given(
        image=Ref("image", body["image"]["id"]) if body["image"] else None,
        flavor=body["flavor"]["original_name"],
        key_name=Ref("keypair", body["key_name"]) if listing.get("keypair", body.get("key_name")) else None,
        block_device_mapping_v2=devices,
        metadata=drafts.metadata(("server", body["id"]), unmarked(body)["metadata"]),
        availability_zone=_zone(body.get("OS-EXT-AZ:availability_zone")),
        scheduler_hints={"group": groups[0]} if groups else None,
        config_drive=str(body.get("config_drive")).lower() in ("true", "1") or None,
    )
    _note_what_is_lacking(drafts, body)
    # Nova repeats the name as the description of a server that has none.
    described = body | ({"description": None} if body.get("description") == body["name"] else {})
    without = [name for name in Server.properties if name != "name"]
    drafts.add_object("server", Server.name, described, own | _interfaces(drafts, body), without=without)
    for id in attached:
        if drafts.has("volume", id):
            disk = Ref("volume", id)
            drafts.add_link(VolumeAttachment.name, disk, "attachment", instance_uuid=itself, volume_id=disk)
        elif not _is_attached_by_a_stack(drafts, body["id"], id):
            drafts.omit(("server", body["id"]), "attachment", f"volume {id} is attached to it, and is not exported")
