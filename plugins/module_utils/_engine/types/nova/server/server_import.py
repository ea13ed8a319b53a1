"""What the engine would have noted of a server, had it booted it."""

from __future__ import annotations

import re
from collections.abc import Collection, Container
from typing import Any

from ....cloud.cells import Servers
from ....cloud.endpoint import Body
from ....cloud.kinds import KINDS, PORTS, PORTS_OF_DEVICE
from ....model.context import Context
from ....model.importer import Importer, Origin
from ....model.markers import Marker, stack_tag
from ....model.resource import Resource
from ....model.schema import Invalid, LookUp, Properties
from ....state.records import Record
from ....values import reveal
from . import parts
from .as_booted import MAPPINGS, as_booted, has_its_disks, running_flavor
from .boot import flavor_notes
from .calls_to_nova import NovaServer, macs_of, volumes_of
from .server_table import declared_ports, devices, given_volumes


def _unnamed_ports(context: Context, id: str, server: Properties, look_up: LookUp, exact: bool) -> list[Body | None]:
    """For each entry of `networks` that names no port, the one that was made for it; None if that is gone."""
    entries = reveal(parts.entries(server, look_up))
    named = {entry.get("port") for entry in entries}
    wanted = [reveal(parts.port_properties(server, entry, context)) for entry in entries if not entry.get("port")]
    free = [
        port
        for port in _ports_of(context, id)
        if port["id"] not in named and not ((known := context.index.find("port", port["id"])) and _is_placed(known))
    ]
    found: list[Body | None] = [None] * len(wanted)
    # An entry that would take any port of its network must leave those that others describe exactly.
    for least in (3, 2, 1, 0):
        for index, properties in enumerate(wanted):
            port = next((port for port in free if _likeness(properties, port) >= least), None)
            if found[index] is None and port is not None:
                found[index] = port
                free.remove(port)
    # A port on another network is a difference, and no reason for a second interface.
    return [port or (free.pop(0) if free and not exact else None) for port in found]


def _is_placed(port: Record) -> bool:
    """A resource of the stack's own, as opposed to a part that an earlier pass has found."""
    return not port.external and not (port.owner and port.incoming)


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


def _may_be_novas(port: Body, server: Body) -> bool:
    """Nova makes its ports after the server, and leaves them nameless. Both tell the time in whole seconds."""
    made, booted = (port.get("created_at") or "Z")[:19], server["created"][:19]
    return made > booted or (made == booted and not port["name"])


def _can_be_marked(server: Body) -> bool:
    return server["status"] in ("ACTIVE", "SHUTOFF", "PAUSED", "SUSPENDED") and not server.get("locked")


def _drop_tag(resource: Resource, tag: str) -> None:
    if tag in resource.body.get("tags", ()):
        nova = NovaServer(resource.context, resource.id)
        nova.patiently(lambda: nova.api.delete(f"{nova.url}/tags/{tag}"))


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
    costly = ("user_data",)

    def read_before_marked(self, context: Context, ids: Collection[str]) -> None:
        context.cache.take_in(context.servers, Servers.like(KINDS["server"]), ids)
        context.cache.prefetch((PORTS_OF_DEVICE, id) for id in ids)
        context.cache.prefetch((PORTS, port["id"]) for id in ids for port in _ports_of(context, id))

    def vet_import(self, resource: Resource, from_stack: bool) -> None:
        if from_stack and not _can_be_marked(resource.body):
            state = "locked" if resource.body.get("locked") else f"in status {resource.body['status']}"
            raise Invalid(f"Nova changes no marker of a server that is {state}, so it cannot change its stack now")

    def as_found(self, resource: Resource) -> Properties:
        return as_booted(resource, [port["id"] for port in _ports_of(resource.context, resource.id)])

    def may_have(self, resource: Resource, name: str) -> bool:
        return name not in MAPPINGS or has_its_disks(resource)

    def take_from(self, resource: Resource, previous: Marker) -> None:
        super().take_from(resource, previous)
        _drop_tag(resource, stack_tag(previous.label))

    def give_back(self, resource: Resource) -> None:
        if self.bearer_of(resource) == resource.marker:
            resource.type.marker.unmark(resource)
        else:
            _drop_tag(resource, resource.context.tag)

    def server_of(self, record: Record) -> Any:
        return record.id

    def ids_in_use(self, context: Context, id: str) -> dict[str, list[str]]:
        ports, server = _ports_of(context, id), context.cache.get(context.servers, id) or {}
        return {
            "image": [server["image"]["id"]] if server.get("image") else [],
            "flavor": [server["flavor"]["original_name"]] if server else [],
            "keypair": [server["key_name"]] if server.get("key_name") else [],
            "network": [port["network_id"] for port in ports],
            "subnet": [ip["subnet_id"] for port in ports for ip in port["fixed_ips"]],
            "security_group": [group for port in ports for group in port["security_groups"]],
        }

    def ids_of_parts(self, context: Context, origin: Origin, given: Properties, look_up: LookUp) -> list[str | None]:
        ports = _unnamed_ports(context, origin.id, given, look_up, exact=origin.is_heat)
        return [port["id"] if port else None for port in ports]

    def adopt(self, resource: Resource, origin: Origin) -> None:
        ports, data = declared_ports(resource.properties), resource.data
        held = {port["id"]: port for port in _ports_of(resource.context, resource.id)}
        if origin.is_heat:
            own = [id for id in ports if (record := resource.index.find("port", id)) and record.owner]
            data["nova_ports"] = [id for id in own if id in held and _is_novas(held[id], origin.name)]
        else:
            data["nova_ports"] = [id for id, port in held.items() if _may_be_novas(port, resource.body)]
        data["order"], data["made_volumes"] = list(ports if origin.is_heat else held), []
        if resource.live is None:
            return
        running = resource.body["flavor"]
        flavor = resource.properties["flavor"] if origin.is_heat else running_flavor(resource)
        data["flavor"] = {name: running[name] for name in ("vcpus", "ram", "disk")}
        data["flavor"] |= {"id": flavor, "name": running["original_name"]}
        if origin.is_heat and resource.context.lookups.get("flavor", flavor):
            data["flavor"] = flavor_notes(resource)
        data["made_volumes"] = _made_volumes(resource, origin.stack_ids)

    def take_over(self, resource: Resource) -> None:
        if _can_be_marked(resource.body):
            super().take_over(resource)
        else:
            address = resource.record.address
            resource.context.warn(f"{address} gets no marker, as Nova refuses changes now. The stack knows its id.")
