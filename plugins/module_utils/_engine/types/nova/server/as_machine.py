"""The server's side of the facet `Machine`: its parts, its host, and what a replacement hands on."""

from __future__ import annotations

from typing import Any, Literal

from ....cloud.kinds import PORTS
from ....model.context import Context
from ....model.machine import Machine, Part
from ....model.resource import Resource
from ....model.schema import LookUp, Properties
from ....model.updates import values_given
from ....state.records import Record
from ....values import Unknown, is_known, reveal
from ..old_nova import BOOT_ONLY, is_boot_only
from . import server_devices, server_table
from .calls_to_nova import is_soft_deleted, macs_for, macs_of
from .hidden_servers import check_none_hidden
from .hosts import is_metal_flavor
from .parts import parts_of
from .server_addresses import addresses, read_ahead
from .server_facts import describe_servers
from .server_table import boot_volume, boots_from_volume, declared_ports, given_volumes

ADDRESS_ATTRIBUTES = {"addresses", "first_address", "networks"}
ZONE = "@zone"


class ServerAsMachine(Machine):
    def parts(
        self, address: str, given: Properties, held: list[Resource], look_up: LookUp, context: Context
    ) -> list[Part]:
        return parts_of(address, given, held, look_up, context)

    def ports(self, properties: Properties) -> list[Any]:
        return [properties["ports"]] if isinstance(properties["ports"], Unknown) else declared_ports(properties)

    def keeps_addresses(self, resource: Resource, target: Resource) -> bool:
        ports, changing = target.properties["ports"], resource.outlook.changing
        same_ports = is_known(ports) and ports == resource.applied["ports"]
        return same_ports and not any("fixed_ips" in changing.get(("port", port), ()) for port in ports or ())

    def outlives(self, resource: Resource, successor: Resource) -> set[str]:
        """The zone is for placing a volume, which must stay where it is whatever becomes of the server."""
        return {ZONE} | (ADDRESS_ATTRIBUTES if self.keeps_addresses(resource, successor) else set())

    def keeps(self, resource: Resource, successor: Resource) -> list[str]:
        ports = [port for port in declared_ports(resource.applied) if port in declared_ports(successor.properties)]
        kept = []
        for port in ports:
            held = [entry["addr"] for entries in addresses(resource.context, [port]).values() for entry in entries]
            kept.append(f"port {', '.join(held)}" if held else "its port")
        return kept + [
            f"volume {id}" for id in given_volumes(resource.applied) if id in given_volumes(successor.properties)
        ]

    def hands_on_data(self, resource: Resource, successor: Resource) -> bool:
        disks = server_table.devices(resource.applied)
        return boots_from_volume(resource.applied) and all(
            disk.get("uuid") in given_volumes(successor.properties) for disk in disks
        )

    def goes_first(self, resource: Resource, successor: Resource, strategy: str) -> str | None:
        record = resource.record
        if record.phase == "creating":
            return "it never booted"
        if successor.undoing and not record.committed and record.deletion_policy == "Delete":
            return "the run that made it is undone"
        if resource.live is not None and is_soft_deleted(resource.live):
            return "it is soft-deleted, and keeps its ports and volumes until it is fully deleted"
        if strategy == "delete_old":
            return "replace_strategy is delete_old"
        root = boot_volume(resource.applied)
        if root is not None and root in given_volumes(successor.properties):
            return "the new server takes its boot volume"
        # What the template does not list, the successor inherits.
        made, listed = set(resource.data.get("nova_ports", [])), declared_ports(resource.applied)
        guests = [resource.cache.get(PORTS, id) for id in made.difference(listed)]
        inherits = record.address == successor.record.address and any(
            port and port["device_id"] == record.id for port in guests
        )
        if inherits or made & set(declared_ports(successor.properties)):
            return "Nova would delete the port that it made if that were detached"
        ports = self.bound_ports(resource)
        if record.address != successor.record.address:
            ports = [port for port in ports if port in declared_ports(successor.properties)]
        if any(is_boot_only(resource.context, port) for port in ports):
            return f"it could not get its ports back, as {BOOT_ONLY}"
        return None

    def bound_ports(self, resource: Resource) -> list[str]:
        ports = [port for id in declared_ports(resource.applied) if (port := resource.cache.get(PORTS, id))]
        return [port["id"] for port in ports if port["device_id"] == resource.id]

    def additions(self, resource: Resource) -> Properties:
        ports = (resource.cache.get(PORTS, id) for ports in values_given(resource, "ports") for id in ports or [])
        ours = {mac for port in ports if port for mac in macs_for(resource.body, port)}
        guests = [mac for mac in macs_of(resource.body) if mac not in ours]
        return {"ports": guests, "volumes": server_devices.guest_volumes(resource)}

    def shortfall(self, resource: Resource) -> str | None:
        ports = {id: resource.cache.get(PORTS, id) for id in declared_ports(resource.applied)}
        lacking = [id for id, port in ports.items() if port is None or port["device_id"] != resource.id]
        return f"port {', '.join(lacking)} is not bound to it" if lacking else None

    def stops_for(self, resource: Resource, write: Literal["update", "unmark"]) -> bool:
        """One in ERROR cannot lose its marker. One that made way may have to be paused or suspended again."""
        if write == "unmark":
            return (resource.live or {}).get("status") == "ERROR"
        return bool(resource.data.get("gave_way")) and resource.saved.get("status") in ("PAUSED", "SUSPENDED")

    def traces_of_host(self, resource: Resource) -> object:
        """A bare-metal node gives the ports its own MACs."""
        return [(resource.cache.get(PORTS, id) or {}).get("mac_address") for id in declared_ports(resource.properties)]

    def needs_whole_host(self, resource: Resource) -> bool:
        return is_metal_flavor(resource.context.lookups.get("flavor", resource.properties["flavor"]) or {})

    def frees_host(self, deleted: Record, resource: Resource | None = None) -> bool:
        saved = deleted.saved or {}
        if resource is None:
            return deleted.committed or saved.get("status") != "ERROR"
        return bool(saved.get("on_metal") or reveal(deleted.properties["flavor"]) == resource.properties["flavor"])

    def check_none_hidden(self, context: Context, unanswered: list[Record]) -> None:
        if unanswered:
            ids = (id for record in unanswered for id in reveal(record.properties.get("ports")) or [])
            check_none_hidden(context, PORTS.read_many(context.cloud, ids).values())

    def read_ahead(self, context: Context, records: list[Record]) -> None:
        servers = (each for each in records if each.type in context.types.machines)
        read_ahead(context, (port for each in servers for port in reveal(each.properties.get("ports")) or []))

    def describe(self, context: Context, records: list[Record], network: str | None) -> list[dict[str, Any]]:
        return describe_servers(context, records, network)
