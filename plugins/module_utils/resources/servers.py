"""Servers. Their ports are records of their own: `plan.parts` puts the ids in the property `ports`."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

from ..cloud.gate import Location
from ..state.model import Record
from ..values import is_known, reveal
from . import server_devices, server_table
from .base import Claim, Effect
from .collections import PORTS, Body, Source
from .markers import marker_of, unmarked
from .nova import fault_of, is_soft_deleted, macs_for, macs_of, task_of
from .old_nova import BOOT_ONLY, is_boot_only
from .schema import Invalid, Properties
from .server_addresses import address_lists, addresses
from .server_boot import flavor_of, flavor_quota
from .server_groups import SERVER_GROUPS
from .server_hosts import is_metal_flavor
from .server_table import boot_volume, boots_from_volume, declared_ports, given_volumes, per_port, user_data_text
from .server_writes import ServerWrites
from .subject import Subject
from .volume_sharing import is_shared
from .world import ObjectId, World

_ADDRESS_ATTRIBUTES = {"addresses", "first_address", "networks"}


class Server(ServerWrites):
    name = "OS::Nova::Server"
    kind = "server"
    service = "compute"
    holds_data = True
    can_snapshot = True
    properties = server_table.PROPERTIES
    attributes = (
        *("accessIPv4", "accessIPv6", "addresses", "first_address", "instance_name", "name", "networks"),
        *("os_collect_config", "tags"),
    )
    refused_attributes = {"console_urls": "a console's URL expires; ask Nova for one when you need it"}

    # ---- Planning

    def prepare(self, properties: Properties, world: World) -> Properties:
        properties = properties | {"user_data": user_data_text(properties["user_data"], world)}
        server_table.check(reveal(properties))
        if properties["admin_user"]:
            world.warn("admin_user has no effect, as in Heat: the image's cloud-init names the user.")
        return properties

    def ignores(self, subject: Subject) -> set[str]:
        given, before, ignored = subject.properties, subject.before, super().ignores(subject)
        if given["user_data_update_policy"] == "IGNORE":
            ignored.add("user_data")
        # These two act through the ports: where those stay as they are, they are only spelt anew.
        same_ports = is_known(given["ports"]) and given["ports"] == before["ports"]
        if same_ports and not any(("port", port) in subject.world.outlook.changing for port in given["ports"]):
            alike = all(per_port(given, key) == per_port(before, key) for key in ("tag", "floating_ip"))
            ignored |= {"networks", "security_groups"} if alike else set()
        return ignored

    def stirred(self, subject: Subject) -> dict[str, str]:
        put_aside = subject.live is not None and is_soft_deleted(subject.live) and subject.record.saved is not None
        return {"ports": "is restored, as Nova has only put it aside"} if put_aside else {}

    def effect(self, subject: Subject) -> Effect:
        given, changed = subject.properties, subject.changed
        forcing = super().effect(subject).forcing
        forcing |= {
            name for name in changed & {"flavor", "image", "user_data"} if given[f"{name}_update_policy"] == "REPLACE"
        }
        rebuilding = changed & {"image", "user_data"}
        if forcing or (rebuilding and (given["image"] is None or boots_from_volume(given))):
            return Effect("replace", forcing or rebuilding, downtime=True)
        effect = Effect("rebuild", rebuilding, downtime=True, reversible=False) if rebuilding else Effect()
        if "flavor" in changed:
            effect.downtime = True
            self._judge_resize(subject, effect)
        leaving = set(subject.data.get("nova_ports", [])) - set(declared_ports(given))
        if "ports" in changed and leaving:
            effect.reversible, effect.reason = False, "Nova deletes the port that it made when that is detached"
        if changed & {"ports", "networks"} and subject.live:
            self._judge_interfaces(subject, effect)
        return effect

    def _judge_interfaces(self, subject: Subject, effect: Effect) -> None:
        """Foresees what `server_devices.set_ports` will attach and detach."""
        world, wanted, held = subject.world, declared_ports(subject.properties), self._bound_ports(subject)
        tags, old_tags = per_port(subject.properties, "tag"), per_port(subject.before, "tag")
        arriving = [port for port in wanted if port not in held]
        # An undo leaves such a port out of order, rather than give up on the others.
        if not subject.restoring and (wanted != subject.before["ports"] or tags != old_tags):
            staying = [port for port in held if port in wanted and tags.get(port) == old_tags.get(port)]
            arriving = wanted[server_devices.count_in_order(wanted, staying) :]
        if any(is_boot_only(world, port) for port in arriving):
            for name in subject.changed & {"ports", "networks"}:
                effect.impossible[name] = (
                    f"a port would have to be attached to the running server, and {BOOT_ONLY}. "
                    f"Name {subject.record.address} in the option replace, to boot a new server on its ports"
                )
        elif any(is_boot_only(world, port) for port in held if port not in wanted):
            effect.reversible, effect.reason = False, BOOT_ONLY

    def _bound_ports(self, subject: Subject) -> list[str]:
        ports = [port for id in declared_ports(subject.before) if (port := subject.world.get(PORTS, id))]
        return [port["id"] for port in ports if port["device_id"] == subject.id]

    def _judge_resize(self, subject: Subject, effect: Effect) -> None:
        new = flavor_of(subject)
        if (subject.live and is_metal_flavor(subject.live["flavor"])) or (new and is_metal_flavor(new)):
            effect.impossible["flavor"] = (
                "Nova cannot resize from or to bare metal (flavor_update_policy: REPLACE makes a new server instead)"
            )
            return
        old = (
            subject.live["flavor"] if subject.live and "disk" in subject.live["flavor"] else subject.data.get("flavor")
        )
        if not new or not old or boots_from_volume(subject.properties):
            return
        if new["disk"] < old["disk"]:
            effect.impossible["flavor"] = (
                f"a root disk cannot shrink from {old['disk']} GB to {new['disk']} GB "
                f"(flavor_update_policy: REPLACE makes a new server instead)"
            )
        elif new["disk"] > old["disk"]:
            effect.reversible, effect.reason = False, "the root disk grows, and cannot shrink again"

    def vet(self, subject: Subject) -> None:
        on_volumes = any(each["destination_type"] == "volume" for each in server_table.devices(subject.properties))
        if on_volumes and not subject.cloud.has("block-storage"):
            name = "block_device_mapping" if subject.properties["block_device_mapping"] else "block_device_mapping_v2"
            raise Invalid(f"{name} needs a block-storage service, and this cloud has none. Give image instead", name)
        hints = subject.properties["scheduler_hints"]
        group = hints.get("group") if isinstance(hints, dict) and subject.record.id is None else None
        if group and isinstance(group, str) and subject.world.get(SERVER_GROUPS, group) is None:
            raise Invalid(f"the server group {group} of scheduler_hints does not exist", "scheduler_hints")
        for id in declared_ports(subject.properties):
            port = subject.world.get(PORTS, id) if isinstance(id, str) else None
            holder = port["device_id"] if port else None
            foreign = holder and subject.world.record_with_id(self.kind, holder) is None
            if foreign and ("port", id) not in subject.world.outlook.changing:
                owner = port["device_owner"] if port else ""
                raise Invalid(f"port {id} is in use by {holder} ({owner}), which is not of this stack", "networks")

    def predict(self, subject: Subject, name: str | None) -> Any:
        if name == "name" and subject.declared["name"]:
            return subject.declared["name"]
        return super().predict(subject, name)

    def _keeps_addresses(self, subject: Subject, target: Subject) -> bool:
        ports, changing = target.properties["ports"], subject.world.outlook.changing
        same_ports = is_known(ports) and ports == subject.before["ports"]
        return same_ports and not any("fixed_ips" in changing.get(("port", port), ()) for port in ports or ())

    def unsettled(self, subject: Subject) -> set[str]:
        altered = subject.changed & {"name", "tags"} | ({"show"} if subject.changed else set())
        return altered if self._keeps_addresses(subject, subject) else altered | _ADDRESS_ATTRIBUTES

    def outlives(self, subject: Subject, successor: Subject) -> set[str]:
        return _ADDRESS_ATTRIBUTES if self._keeps_addresses(subject, successor) else set()

    def keeps(self, subject: Subject, successor: Subject) -> list[str]:
        ports = [port for port in declared_ports(subject.before) if port in declared_ports(successor.properties)]
        kept = []
        for port in ports:
            held = [entry["addr"] for entries in addresses(subject.world, [port]).values() for entry in entries]
            kept.append(f"port {', '.join(held)}" if held else "its port")
        return kept + [
            f"volume {id}" for id in given_volumes(subject.before) if id in given_volumes(successor.properties)
        ]

    def hands_on_data(self, subject: Subject, successor: Subject) -> bool:
        disks = server_table.devices(subject.before)
        return boots_from_volume(subject.before) and all(
            disk.get("uuid") in given_volumes(successor.properties) for disk in disks
        )

    def quota(self, subject: Subject) -> dict[str, int]:
        return flavor_quota(subject)

    def needs(self, subject: Subject) -> Iterable[Hashable]:
        trunks = [("trunk on", id) for id in declared_ports(subject.properties)]
        return [("key name", subject.properties["key_name"]), *trunks]

    def wants(self, subject: Subject) -> Iterable[Claim]:
        volumes = [id for id in given_volumes(subject.properties) if not is_shared(subject.world, id)]
        return [*(("port", id) for id in declared_ports(subject.properties)), *(("volume", id) for id in volumes)]

    def holds(self, subject: Subject) -> Iterable[Claim]:
        ports = {id for ports in subject.declared_values("ports") for id in ports or [] if isinstance(id, str)}
        return [*(("port", id) for id in ports), *(("volume", id) for id in given_volumes(subject.before))]

    def releases_by_deleting(self, claims: set[Claim]) -> bool:
        return False

    def goes_first(self, subject: Subject, successor: Subject, strategy: str) -> str | None:
        record = subject.record
        if record.phase == "creating":
            return "it never booted"
        if successor.restoring and not record.committed and record.deletion_policy == "Delete":
            return "the run that made it is undone"
        if subject.live is not None and is_soft_deleted(subject.live):
            return "it is soft-deleted, and gives up nothing until it is deleted for good"
        if strategy == "delete_old":
            return "replace_strategy is delete_old"
        root = boot_volume(subject.before)
        if root is not None and root in given_volumes(successor.properties):
            return "the new server takes its boot volume"
        if set(subject.data.get("nova_ports", [])) & set(declared_ports(successor.properties)):
            return "Nova would delete the port that it made if that were detached"
        ports = self._bound_ports(subject)
        if record.address != successor.record.address:
            ports = [port for port in ports if port in declared_ports(successor.properties)]
        if any(is_boot_only(subject.world, port) for port in ports):
            return f"it could not get its ports back, as {BOOT_ONLY}"
        return None

    def locations(self, subject: Subject) -> Iterable[Location]:
        return [subject.world.servers.location(subject.id)]

    def takes_along(self, subject: Subject) -> Iterable[ObjectId]:
        return [("volume", id) for id in server_devices.volumes_that_go(subject)] if subject.live else []

    def copies(self, subject: Subject, other: ObjectId) -> bool:
        """Nova takes snapshots of a server's volumes only if it boots from one."""
        return boots_from_volume(subject.before)

    # ---- Reading

    def watches(self, world: World, record: Record) -> Iterable[tuple[Source, str]]:
        ports = [(PORTS, id) for id in reveal(record.properties.get("ports")) or []]
        return [(world.servers, record.id), *ports] if record.id else []

    def look(self, subject: Subject) -> Body | None:
        return subject.world.get(subject.world.servers, subject.id)

    def find(self, subject: Subject) -> list[Body]:
        return [server for server in self.marked(subject.world) if marker_of(server) == subject.marker]

    def marked(self, world: World) -> list[Body]:
        return world.servers.search(world.cloud)

    def read(self, subject: Subject) -> Properties:
        server, notes = unmarked(subject.body), subject.data.get("flavor", {})
        observed = {
            "name": subject.properties["name"] if server["name"] == subject.name else server["name"],
            "metadata": server["metadata"],
            "tags": [tag for tag in server.get("tags") or [] if tag != subject.world.tag],
        }
        if server.get("image") and subject.before["image"]:
            observed["image"] = server["image"]["id"]
        # Nova tells a server's flavor by name alone, and that flavor may be retired.
        name = server["flavor"].get("original_name")
        if name == notes.get("name"):
            observed["flavor"] = notes["id"]
        else:
            wanted = flavor_of(subject) or {}
            observed["flavor"] = wanted["id"] if wanted.get("name") == name else name
        held = self._bound_ports(subject)
        if held != subject.before["ports"] or subject.record.attempted:
            observed["ports"] = held if held != subject.properties["ports"] or not subject.record.attempted else None
        return observed

    def additions(self, subject: Subject) -> Properties:
        ports = (subject.world.get(PORTS, id) for ports in subject.declared_values("ports")[1:] for id in ports or [])
        ours = {mac for port in ports if port for mac in macs_for(subject.body, port)}
        guests = [mac for mac in macs_of(subject.body) if mac not in ours]
        return {"ports": guests, "volumes": server_devices.guest_volumes(subject)}

    def ailment(self, subject: Subject) -> str | None:
        if is_soft_deleted(subject.body):
            return "it was deleted, and Nova keeps it for a while: `openstack server restore` brings it back"
        return fault_of(subject.body) if subject.body["status"] == "ERROR" else None

    def shortfall(self, subject: Subject) -> str | None:
        ports = {id: subject.world.get(PORTS, id) for id in declared_ports(subject.before)}
        lacking = [id for id, port in ports.items() if port is None or port["device_id"] != subject.id]
        return f"port {', '.join(lacking)} is not bound to it" if lacking else None

    def is_leaving(self, subject: Subject) -> bool:
        """One that is soft-deleted still has its disk, so deleting it for good takes a permit."""
        return task_of(subject.body) == "deleting" or subject.body["status"] == "DELETED"

    def attribute(self, subject: Subject, name: str) -> Any:
        ports = declared_ports(subject.properties)
        if subject.record.external and name in _ADDRESS_ATTRIBUTES:
            ports = [port["id"] for port in PORTS.search(subject.cloud, device_id=subject.id)]
        if name == "addresses":
            return addresses(subject.world, ports, detailed=True)
        if name == "networks":
            return address_lists(subject.world, ports)
        if name == "first_address":
            held = sorted(addresses(subject.world, ports).items(), reverse=True)
            return next((entries[0]["addr"] for _, entries in held if entries), "")
        if name == "os_collect_config":
            return {}
        return super().attribute(subject, "OS-EXT-SRV-ATTR:instance_name" if name == "instance_name" else name)


SERVER = Server()
TYPES = (SERVER,)
