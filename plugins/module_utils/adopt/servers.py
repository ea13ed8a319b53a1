"""What the engine would have noted of a server, had it booted it."""

from __future__ import annotations

import re
from collections.abc import Container
from typing import Any

from ..plan import parts
from ..resources.collections import Body
from ..resources.nova import volumes_of
from ..resources.schema import LookUp, Properties
from ..resources.server_boot import flavor_notes
from ..resources.server_table import devices, given_volumes
from ..resources.subject import Subject
from ..resources.world import World
from ..values import reveal
from .pins import ports_of


def unnamed_ports(world: World, id: str, server: Properties, look_up: LookUp) -> list[Body | None]:
    """For each entry of `networks` that names no port, the one that was made for it; None if that is gone."""
    entries = reveal(parts.entries(server, look_up))
    named = {entry.get("port") for entry in entries}
    wanted = [reveal(parts.port_properties(server, entry, world)) for entry in entries if not entry.get("port")]
    free = [
        port for port in ports_of(world, id) if port["id"] not in named and not world.record_with_id("port", port["id"])
    ]
    found: list[Body | None] = [None] * len(wanted)
    # An entry that would take any port of its network must leave those that others describe exactly.
    for least in (3, 2, 1, 0):
        for index, properties in enumerate(wanted):
            port = next((port for port in free if _likeness(properties, port) >= least), None)
            if found[index] is None and port is not None:
                found[index] = port
                free.remove(port)
    return found


def _likeness(wanted: Properties, port: Body) -> int:
    if wanted["network"] != port["network_id"]:
        return -1
    address = (wanted["fixed_ips"] or [{}])[0]
    held = port["fixed_ips"]
    if wanted["mac_address"] == port["mac_address"] or address.get("ip_address") in [ip["ip_address"] for ip in held]:
        return 3
    if address.get("subnet") in [ip["subnet_id"] for ip in held]:
        return 2
    return 0 if address or wanted["mac_address"] else 1


def is_novas(port: Body, server_name: str) -> bool:
    """Heat names the ports that it makes. A doubt counts as Nova's: detaching one of those would lose it."""
    return not re.fullmatch(rf"{re.escape(server_name)}-port-\d+", port["name"] or "")


def notes(subject: Subject, heats_own: Container[str]) -> dict[str, Any]:
    """`heats_own` holds the ids of the stack's resources."""
    found = {"order": list(subject.properties["ports"]), "made_volumes": []}
    if subject.live is None:
        return found
    flavor, running = subject.properties["flavor"], subject.body["flavor"]
    if subject.world.lookups.get("flavor", flavor):
        noted = flavor_notes(subject)
    else:
        noted = {"id": flavor, "name": running["original_name"]} | {k: running[k] for k in ("vcpus", "ram", "disk")}
    return found | {"flavor": noted, "made_volumes": _made_volumes(subject, heats_own)}


def _made_volumes(subject: Subject, heats_own: Container[str]) -> list[str]:
    """Nova leaves the volumes that it makes nameless, and attaches them before any other."""
    world, given = subject.world, given_volumes(subject.properties)
    ids = [id for id in volumes_of(subject.body) if id not in given and id not in heats_own]
    sources = [each for each in devices(subject.properties) if each["source_type"] in ("image", "snapshot")]
    volumes = [volume for id in ids if (volume := world.get(world.volumes, id))] if sources else []
    volumes.sort(key=lambda volume: (bool(volume["name"]), volume["created_at"]))
    made: list[str] = []
    for source in sources:
        key = "snapshot_id" if source["source_type"] == "snapshot" else "volume_image_metadata"
        made += [volume["id"] for volume in volumes if volume.get(key) and volume["id"] not in made][:1]
    return made
