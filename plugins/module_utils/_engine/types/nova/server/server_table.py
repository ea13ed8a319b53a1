"""A server's properties: their table, the checks across them, and the request that boots it."""

from __future__ import annotations

import base64
from typing import Any

from ....cloud.endpoint import Body
from ....model.context import Context
from ....model.markers import UUID
from ....model.schema import METADATA, NAME, TAGS, Invalid, Prop, Properties
from ....values import Secret, Unknown, conceal, has_secret, is_known, reveal
from ...heat.software.cfn_tools import with_cfn_tools
from ...heat.software.deployed_server import SWIFT_DATA, TRANSPORT
from ...neutron.port import EXTRA_PROPERTIES

_NETWORK = {
    "network": Prop(lookup="network", old_names=("uuid",)),
    "allocate_network": Prop(choices=("none", "auto")),
    "fixed_ip": Prop(format="ip", old_names=("ip_address",)),
    "port": Prop(lookup="port"),
    "port_extra_properties": Prop("map", fields=EXTRA_PROPERTIES),
    "subnet": Prop(lookup="subnet"),
    "floating_ip": Prop(lookup="floatingip"),
    "tag": Prop(),
}
_OLD_DEVICE = {
    "device_name": Prop(required=True),
    "volume_id": Prop(lookup="volume"),
    "snapshot_id": Prop(lookup="snapshot"),
    "volume_size": Prop("integer"),
    "delete_on_termination": Prop("boolean", default=False),
}
_DEVICE = _OLD_DEVICE | {
    "device_name": Prop(),
    "delete_on_termination": Prop("boolean"),
    "image": Prop(lookup="image", old_names=("image_id",)),
    "swap_size": Prop("integer"),
    "ephemeral_size": Prop("integer", minimum=1),
    "ephemeral_format": Prop(choices=("ext2", "ext3", "ext4", "xfs", "ntfs")),
    "device_type": Prop(choices=("cdrom", "disk")),
    "disk_bus": Prop(choices=("ide", "lame_bus", "sata", "scsi", "usb", "virtio")),
    "boot_index": Prop("integer"),
    "volume_type": Prop(lookup="volume_type"),
}
_SOURCES = {"volume_id": "volume", "snapshot_id": "snapshot", "image": "image"}
_LONGEST_USER_DATA = 65535

PROPERTIES = {
    "name": NAME,
    "image": Prop(change="update", lookup="image"),
    "flavor": Prop(change="update", required=True, lookup="flavor"),
    "key_name": Prop(lookup="keypair"),
    "networks": Prop("list", "update", default=[], item=Prop("map", fields=_NETWORK), detaches=True),
    "security_groups": Prop("list", "update", default=[], item=Prop(lookup="security_group"), unordered=True),
    "block_device_mapping": Prop("list", default=[], item=Prop("map", fields=_OLD_DEVICE)),
    "block_device_mapping_v2": Prop("list", default=[], item=Prop("map", fields=_DEVICE)),
    "metadata": METADATA,
    "tags": TAGS,
    "user_data": Prop(change="update", default=""),
    "user_data_format": Prop(
        change="nothing", default="HEAT_CFNTOOLS", choices=("HEAT_CFNTOOLS", "RAW", "SOFTWARE_CONFIG")
    ),
    "user_data_update_policy": Prop(change="nothing", default="REPLACE", choices=("REPLACE", "IGNORE", "REBUILD")),
    "flavor_update_policy": Prop(change="nothing", default="RESIZE", choices=("RESIZE", "REPLACE")),
    "image_update_policy": Prop(
        change="nothing", default="REBUILD", choices=("REBUILD", "REPLACE", "REBUILD_PRESERVE_EPHEMERAL")
    ),
    "availability_zone": Prop(canonical=lambda zone: zone or None),
    "scheduler_hints": Prop("map", default={}),
    "config_drive": Prop("boolean", default=False),
    "diskConfig": Prop(choices=("AUTO", "MANUAL")),
    "admin_pass": Prop(change="update", secret=True),
    "admin_user": Prop(change="nothing"),
    "software_config_transport": TRANSPORT,
    "reservation_id": Prop(refused="Nova does not take one"),
    "personality": Prop("map"),
    "deployment_swift_data": SWIFT_DATA,
    "seed_section": Prop("map", "nothing", internal=True),
    "cfn_tools": Prop("map", internal=True),
    "ports": Prop("list", "update", item=Prop(lookup="port"), detaches=True, internal=True),
    "volumes": Prop("list", "update", detaches=True, internal=True),
}


def check(given: Properties) -> None:
    if (
        is_known([given["user_data"], given.get("cfn_tools")])
        and len(encoded(with_cfn_tools(given))) > _LONGEST_USER_DATA
    ):
        raise Invalid(f"user_data is longer than Nova's limit of {_LONGEST_USER_DATA} bytes in base64", "user_data")
    if given["block_device_mapping"] and given["block_device_mapping_v2"]:
        raise Invalid("block_device_mapping cannot go with block_device_mapping_v2", "block_device_mapping")
    _check_devices(given)
    for entry in _entries(given["networks"]):
        named = [name for name, value in entry.items() if value is not None]
        if entry["allocate_network"] and (len(named) > 1 or len(given["networks"]) > 1):
            raise Invalid("allocate_network must stand alone in networks", "networks")
        if not {"network", "port", "subnet", "allocate_network"}.intersection(named):
            raise Invalid("each entry of networks needs a network, a subnet or a port", "networks")
        for name in ("fixed_ip", "port_extra_properties"):
            if entry["port"] and entry[name]:
                raise Invalid(f"{name} cannot go with port in networks: set it on the port", "networks")
        if entry["port"] and given["security_groups"]:
            raise Invalid("security_groups do not reach a port in networks: set them on the port", "security_groups")


def _entries(value: Any) -> list[Body]:
    return [entry for entry in value if isinstance(entry, dict)] if isinstance(value, list) else []


def declared_ports(properties: Properties) -> list[Any]:
    return properties["ports"] if isinstance(properties["ports"], list) else []


def per_port(given: Properties, key: str) -> dict[Any, Any]:
    """What the entries of `networks` give under a key, by port."""
    if not isinstance(given["ports"], list) or not isinstance(given["networks"], list):
        return {}
    pairs = zip(given["ports"], given["networks"], strict=False)
    return {port: entry[key] for port, entry in pairs if isinstance(entry, dict) and entry.get(key)}


def _check_devices(given: Properties) -> None:
    name = "block_device_mapping" if given["block_device_mapping"] else "block_device_mapping_v2"
    for entry in _entries(given[name]):
        sources = [key for key in (*_SOURCES, "swap_size") if entry.get(key) is not None]
        if len(sources) + bool(entry.get("ephemeral_size") or entry.get("ephemeral_format")) != 1:
            raise Invalid(f"each entry of {name} needs exactly one source, such as a volume_id or a snapshot_id", name)
    if not isinstance(given[name], list) or len(_entries(given[name])) != len(given[name]):
        return
    roots = [device for device in devices(given) if device.get("boot_index") == 0]
    if given["image"] is None and not roots and all(is_known(device.get("boot_index")) for device in devices(given)):
        raise Invalid("a server needs an image or a bootable block device", "image")
    if name == "block_device_mapping_v2" and len(roots) + (given["image"] is not None) > 1:
        raise Invalid("there is more than one thing to boot from: give the other devices boot_index -1", name)


def devices(given: Properties) -> list[Body]:
    """Both forms of block device mapping, in Nova's form."""
    old = [
        entry | {"boot_index": 0 if entry["device_name"] in ("vda", "/dev/vda") else -1}
        for entry in _entries(given["block_device_mapping"])
    ]
    return [_device(entry) for entry in (*old, *_entries(given["block_device_mapping_v2"]))]


def _device(entry: Body) -> Body:
    source = next((key for key in _SOURCES if entry.get(key) is not None), None)
    device: Body
    if source:
        device = {"uuid": entry[source], "source_type": _SOURCES[source], "destination_type": "volume", "boot_index": 0}
    else:
        device = {"source_type": "blank", "destination_type": "local", "boot_index": -1}
        device["volume_size"] = entry.get("swap_size") or entry.get("ephemeral_size")
        device["guest_format"] = "swap" if entry.get("swap_size") else entry.get("ephemeral_format")
    device["delete_on_termination"] = source is None
    passed = (
        "device_name",
        "device_type",
        "disk_bus",
        "boot_index",
        "volume_size",
        "delete_on_termination",
        "volume_type",
    )
    device |= {name: entry[name] for name in passed if entry.get(name) not in (None, "")}
    return {name: value for name, value in device.items() if value is not None}


def given_volumes(given: Properties) -> dict[Any, Body]:
    """The devices that are volumes of their own, which a replacement hands on, by id."""
    return {device["uuid"]: device for device in devices(given) if device["source_type"] == "volume"}


def boot_volume(given: Properties) -> Any:
    return next((id for id, device in given_volumes(given).items() if device["boot_index"] == 0), None)


def boots_from_volume(given: Properties) -> bool:
    return any(device.get("boot_index") == 0 for device in devices(given))


def encoded(user_data: str) -> str:
    return base64.b64encode(user_data.encode(errors="surrogateescape")).decode()


def user_data_text(user_data: Any, context: Context) -> Any:
    """The text of the config resource that the value names, else the value."""
    planned = context.outlook.planned.get(("config", user_data)) if isinstance(user_data, Unknown) else None
    if planned is not None:
        return planned.type.predict(planned, "config")
    config = context.index.find("config", reveal(user_data))
    if config is not None and "config" in config.data:
        text = config.data["config"]
        return conceal(text) if has_secret(text) or isinstance(user_data, Secret) else text
    if isinstance(user_data, str) and UUID.fullmatch(user_data) and not context.offline and config is None:
        raise Invalid("user_data is the id of a software config that is not in this stack", "user_data")
    return user_data
