"""What the engine would have noted of a server, had it booted it."""

from __future__ import annotations

import re
from collections.abc import Container
from typing import Any

from ....cloud.endpoint import Body
from ....cloud.kinds import PORTS_OF_DEVICE
from ....model.context import Context
from ....model.importer import Importer, Origin
from ....model.resource import Resource
from ....model.schema import LookUp, Properties
from ....state.records import Record
from ....values import reveal
from . import parts
from .boot import flavor_notes
from .calls_to_nova import macs_of, volumes_of
from .server_table import devices, given_volumes


def _unnamed_ports(context: Context, id: str, server: Properties, look_up: LookUp) -> list[Body | None]:
    """For each entry of `networks` that names no port, the one that was made for it; None if that is gone."""
    entries = reveal(parts.entries(server, look_up))
    named = {entry.get("port") for entry in entries}
    wanted = [reveal(parts.port_properties(server, entry, context)) for entry in entries if not entry.get("port")]
    free = [
        port
        for port in _ports_of(context, id)
        if port["id"] not in named and not context.index.find("port", port["id"])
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


def _is_novas(port: Body, server_name: str) -> bool:
    """Heat names the ports that it makes. A doubt counts as Nova's: detaching one of those would lose it."""
    return not re.fullmatch(rf"{re.escape(server_name)}-port-\d+", port["name"] or "")


def _made_volumes(resource: Resource, heats_own: Container[str]) -> list[str]:
    """Nova leaves the volumes that it makes nameless, and attaches them before any other."""
    context, given = resource.context, given_volumes(resource.properties)
    ids = [id for id in volumes_of(resource.body) if id not in given and id not in heats_own]
    sources = [each for each in devices(resource.properties) if each["source_type"] in ("image", "snapshot")]
    volumes = [volume for id in ids if (volume := context.cache.get(context.volumes, id))] if sources else []
    volumes.sort(key=lambda volume: (bool(volume["name"]), volume["created_at"]))
    made: list[str] = []
    for source in sources:
        key = "snapshot_id" if source["source_type"] == "snapshot" else "volume_image_metadata"
        made += [volume["id"] for volume in volumes if volume.get(key) and volume["id"] not in made][:1]
    return made


def _ports_of(context: Context, id: str) -> list[Body]:
    """A server's ports, in the order that Nova shows."""
    server = context.cache.get(context.servers, id)
    macs = macs_of(server) if server else []
    ports: list[Body] = (context.cache.get(PORTS_OF_DEVICE, id) or {"items": []})["items"]
    return sorted(ports, key=lambda port: macs.index(mac) if (mac := port["mac_address"]) in macs else len(macs))


class ServerImporter(Importer):
    def server_of(self, record: Record) -> Any:
        return record.id

    def ids_in_use(self, context: Context, id: str) -> dict[str, list[str]]:
        ports, image = _ports_of(context, id), (context.cache.get(context.servers, id) or {}).get("image")
        return {
            "image": [image["id"]] if image else [],
            "network": [port["network_id"] for port in ports],
            "subnet": [ip["subnet_id"] for port in ports for ip in port["fixed_ips"]],
            "security_group": [group for port in ports for group in port["security_groups"]],
        }

    def ids_of_parts(self, context: Context, id: str, given: Properties, look_up: LookUp) -> list[str | None]:
        return [port["id"] if port else None for port in _unnamed_ports(context, id, given, look_up)]

    def adopt(self, resource: Resource, origin: Origin) -> None:
        ports, data = resource.properties["ports"], resource.data
        own = [id for id in ports if (record := resource.index.find("port", id)) and record.owner]
        held = {port["id"]: port for port in _ports_of(resource.context, resource.id)}
        data["nova_ports"] = [id for id in own if id in held and _is_novas(held[id], origin.name)]
        data["order"], data["made_volumes"] = list(ports), []
        if resource.live is None:
            return
        flavor, running = resource.properties["flavor"], resource.body["flavor"]
        sizes = {name: running[name] for name in ("vcpus", "ram", "disk")}
        is_retired = not resource.context.lookups.get("flavor", flavor)
        data["flavor"] = (
            {"id": flavor, "name": running["original_name"]} | sizes if is_retired else flavor_notes(resource)
        )
        data["made_volumes"] = _made_volumes(resource, origin.stack_ids)

    def take_over(self, resource: Resource) -> None:
        if resource.body["status"] in ("ACTIVE", "SHUTOFF", "PAUSED", "SUSPENDED") and not resource.body.get("locked"):
            super().take_over(resource)
        else:
            address = resource.record.address
            resource.context.warn(f"{address} gets no marker, as Nova refuses changes now. The stack knows its id.")
