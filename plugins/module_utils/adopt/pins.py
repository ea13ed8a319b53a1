"""What the names in a template stood for when Heat built the object, which may be long ago."""

from __future__ import annotations

from typing import Any

from ..cloud.lookup import Ambiguous, NoSuchObject
from ..plan.resolving import ONLY_NETWORK
from ..resources.base import ResourceType
from ..resources.collections import PORTS_OF_DEVICE, Body, Collection
from ..resources.nova import macs_of
from ..resources.rest import RestType
from ..resources.schema import Checker, Properties
from ..resources.servers import SERVER
from ..resources.world import World
from ..values import reveal

_OUTLIVED = ("image", "flavor", "keypair", "snapshot", "backup", "volume_type")
"""The kinds that an object is made from, and can do without afterwards."""


def plain_collection(type: ResourceType) -> Collection | None:
    """Where an object of the type can be read by its id alone."""
    return type.collection if isinstance(type, RestType) and type.__class__.source is RestType.source else None


def ports_of(world: World, id: str) -> list[Body]:
    """A server's ports, in the order that Nova shows."""
    server = world.get(world.servers, id)
    macs = macs_of(server) if server else []
    ports: list[Body] = (world.get(PORTS_OF_DEVICE, id) or {"items": []})["items"]
    return sorted(ports, key=lambda port: macs.index(mac) if (mac := port["mac_address"]) in macs else len(macs))


def _in_use(world: World, type: ResourceType, id: str) -> dict[str, list[str]]:
    """By kind, the ids that the live object points at."""
    if type is SERVER:
        ports = ports_of(world, id)
        return {
            "network": [port["network_id"] for port in ports],
            "subnet": [ip["subnet_id"] for port in ports for ip in port["fixed_ips"]],
            "security_group": [group for port in ports for group in port["security_groups"]],
        }
    collection = plain_collection(type)
    body = (world.get(collection, id) if collection and id else None) or {}
    used: dict[str, list[str]] = {"subnet": [ip["subnet_id"] for ip in body.get("fixed_ips", ())]}
    for name, prop in type.properties.items():
        value, kind = body.get(prop.api or name), (prop.item or prop).lookup
        if kind and value:
            used.setdefault(kind, []).extend(value if isinstance(value, list) else [value])
    return used


def _image_of(world: World, type: ResourceType, id: str) -> str | None:
    if type is SERVER:
        return ((world.get(world.servers, id) or {}).get("image") or {}).get("id")
    volume = world.get(world.volumes, id) if type.kind == "volume" else None
    return ((volume or {}).get("volume_image_metadata") or {}).get("image_id")


def pins_of(world: World, type: ResourceType, id: str, given: Properties) -> dict[str, Any]:
    """The `lookups` that a look-up today would get wrong, or fail at."""
    pins: dict[str, Any] = {}

    def look_up(kind: str, name: str) -> str:
        if world.record_with_id(kind, name) is None:
            is_root = kind == "image" and reveal(given.get("image")) == name
            # The image that runs is pinned whatever the name means now: anything else would rebuild the server.
            if pin := (is_root and _image_of(world, type, id)) or _forgotten(world, type, id, kind, name):
                pins[f"{kind}:{name}"] = pin
        return name

    Checker(look_up).table(type.properties, given)
    if type is SERVER and (ports := ports_of(world, id)):
        pins[f"{ONLY_NETWORK}:"] = ports[0]["network_id"]
    return pins


def _forgotten(world: World, type: ResourceType, id: str, kind: str, name: str) -> str | None:
    try:
        world.lookups.find(kind, name)
    except (NoSuchObject, Ambiguous):
        if kind in _OUTLIVED:
            return name
        used = list(dict.fromkeys(_in_use(world, type, id).get(kind, ())))
        named = [each for each in used if (world.lookups.get(kind, each) or {}).get("name") == name]
        return next(iter(named or (used if len(used) == 1 else ())), None)
    return None
