"""Servers. Their ports are records of their own: `parts` puts the ids in the property `ports`."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

from ....cloud.endpoint import Body, Endpoint, Source
from ....cloud.kinds import PORTS
from ....model.context import Context
from ....model.facets import Claim, HasCascade, HasComparison
from ....model.index import ObjectId
from ....model.link_index import Link
from ....model.markers import marker_of, unmarked
from ....model.resource import Resource
from ....model.resource_type import Effect
from ....model.restoring import due_restore
from ....model.schema import Invalid, Properties
from ....model.updates import own_values
from ....values import Unknown, is_known, reveal
from ...cinder.volume_links import attachment
from ...cinder.volume_sharing import is_shared
from ...heat.software import seeding
from ..old_nova import BOOT_ONLY, is_boot_only
from ..server_group import SERVER_GROUPS
from . import server_devices, server_table
from .as_machine import ADDRESS_ATTRIBUTES, ZONE
from .boot import flavor_of, flavor_quota
from .calls_to_nova import fault_of, is_soft_deleted, task_of, volumes_of
from .console_urls import console_urls
from .hosts import is_metal_flavor
from .interface_order import show_reattached
from .personality import checked_files, vet_files
from .power import ServerPower
from .server_addresses import address_lists, addresses
from .server_import import ServerImporter
from .server_restore import ServerRestore
from .server_table import boots_from_volume, declared_ports, devices, given_volumes, per_port, user_data_text
from .writes import ServerWrites

_IN_NOVA = {"instance_name": "OS-EXT-SRV-ATTR:instance_name", ZONE: "OS-EXT-AZ:availability_zone"}


class Server(ServerWrites, ServerPower, ServerRestore, ServerImporter, HasComparison, HasCascade):
    name = "OS::Nova::Server"
    kind = "server"
    service = "compute"
    holds_data = True
    can_double = True
    exclusive = {"port": "port"}
    properties = server_table.PROPERTIES
    attributes = (
        *("accessIPv4", "accessIPv6", "addresses", "first_address", "instance_name", "name", "networks"),
        *("os_collect_config", "tags"),
    )
    inner_attributes = (ZONE,)
    as_launched = ("cfn_tools",)
    issued_attributes = ("console_urls",)

    def prepare(self, properties: Properties, context: Context) -> Properties:
        properties = properties | {"user_data": user_data_text(properties["user_data"], context)}
        properties["personality"] = checked_files(properties["personality"])
        server_table.check(reveal(properties))
        if properties["admin_user"]:
            context.warn("admin_user has no effect, as in Heat: the image's cloud-init names the user.")
        return properties

    def ignores(self, resource: Resource) -> set[str]:
        given, before, ignored = resource.properties, resource.applied, super().ignores(resource)
        if given["user_data_update_policy"] == "IGNORE":
            ignored.add("user_data")
        # These two act through the ports: where those stay as they are, they are only spelt anew.
        same_ports = is_known(given["ports"]) and given["ports"] == before["ports"]
        if same_ports and not any(("port", port) in resource.outlook.changing for port in given["ports"]):
            alike = all(per_port(given, key) == per_port(before, key) for key in ("tag", "floating_ip"))
            ignored |= {"networks", "security_groups"} if alike else set()
        return ignored

    def to_reapply(self, resource: Resource) -> dict[str, str]:
        put_aside = resource.live is not None and is_soft_deleted(resource.live) and resource.record.saved is not None
        restore = due_restore(resource)
        disk = {"image": restore.reason} if restore and self.restores_in_place(restore) else {}
        return disk | ({"ports": "is restored, as Nova has only put it aside"} if put_aside else {})

    def effect(self, resource: Resource) -> Effect:
        given, changed = resource.properties, resource.changed
        forcing = super().effect(resource).forcing
        forcing |= {
            name for name in changed & {"flavor", "image", "user_data"} if given[f"{name}_update_policy"] == "REPLACE"
        }
        rebuilding = changed & {"image", "user_data"}
        if forcing or (rebuilding and (given["image"] is None or boots_from_volume(given))):
            return Effect("replace", forcing or rebuilding, downtime=True)
        effect = Effect("rebuild", rebuilding, downtime=True, reversible=False) if rebuilding else Effect()
        if "flavor" in changed:
            effect.downtime = True
            self._judge_resize(resource, effect)
        leaving = set(resource.data.get("nova_ports", [])) & set(declared_ports(resource.applied))
        leaving -= set(declared_ports(given))
        if "ports" in changed and leaving:
            effect.reversible, effect.reason = False, "Nova deletes the port that it made when that is detached"
        if changed & {"ports", "networks"} and resource.live:
            self._judge_interfaces(resource, effect)
        if changed & {"ports", "networks"}:
            bound = self.bound_ports(resource) if resource.live else declared_ports(resource.applied)
            show_reattached(resource, bound, effect)
        return effect

    def _judge_interfaces(self, resource: Resource, effect: Effect) -> None:
        """Foresees what `server_devices.set_ports` will attach and detach."""
        context, wanted, held = resource.context, declared_ports(resource.properties), self.bound_ports(resource)
        tags, old_tags = per_port(resource.properties, "tag"), per_port(resource.applied, "tag")
        arriving = [port for port in wanted if port not in held]
        # An undo leaves such a port out of order, rather than give up on the others.
        if not resource.undoing and (wanted != resource.applied["ports"] or tags != old_tags):
            staying = [port for port in held if port in wanted and tags.get(port) == old_tags.get(port)]
            arriving = wanted[server_devices.count_in_order(wanted, staying) :]
        if any(is_boot_only(context, port) for port in arriving):
            for name in resource.changed & {"ports", "networks"}:
                effect.impossible[name] = (
                    f"a port would have to be attached to the running server, and {BOOT_ONLY}. "
                    f"Name {resource.record.address} in the option replace, to boot a new server on its ports"
                )
        elif any(is_boot_only(context, port) for port in held if port not in wanted):
            effect.reversible, effect.reason = False, BOOT_ONLY

    def _judge_resize(self, resource: Resource, effect: Effect) -> None:
        new = flavor_of(resource)
        if (resource.live and is_metal_flavor(resource.live["flavor"])) or (new and is_metal_flavor(new)):
            effect.impossible["flavor"] = (
                "Nova cannot resize from or to bare metal (flavor_update_policy: REPLACE makes a new server instead)"
            )
            return
        old = (
            resource.live["flavor"]
            if resource.live and "disk" in resource.live["flavor"]
            else resource.data.get("flavor")
        )
        if not new or not old or boots_from_volume(resource.properties):
            return
        if new["disk"] < old["disk"]:
            effect.impossible["flavor"] = (
                f"a root disk cannot shrink from {old['disk']} GB to {new['disk']} GB "
                f"(flavor_update_policy: REPLACE makes a new server instead)"
            )
        elif new["disk"] > old["disk"]:
            effect.reversible, effect.reason = False, "the root disk grows, and cannot shrink again"

    def vet(self, resource: Resource) -> None:
        vet_files(resource)
        on_volumes = any(each["destination_type"] == "volume" for each in server_table.devices(resource.properties))
        if on_volumes and not resource.cloud.has("block-storage"):
            name = "block_device_mapping" if resource.properties["block_device_mapping"] else "block_device_mapping_v2"
            raise Invalid(f"{name} needs a block-storage service, and this cloud has none. Give image instead", name)
        hints = resource.properties["scheduler_hints"]
        group = hints.get("group") if isinstance(hints, dict) and resource.record.id is None else None
        if group and isinstance(group, str) and resource.cache.get(SERVER_GROUPS, group) is None:
            raise Invalid(f"the server group {group} of scheduler_hints does not exist", "scheduler_hints")
        for id in declared_ports(resource.properties):
            port = resource.cache.get(PORTS, id) if isinstance(id, str) else None
            holder = port["device_id"] if port else None
            foreign = holder and resource.index.find(self.kind, holder) is None
            if foreign and ("port", id) not in resource.outlook.changing:
                owner = port["device_owner"] if port else ""
                raise Invalid(f"port {id} is in use by {holder} ({owner}), which is not of this stack", "networks")

    def predict(self, resource: Resource, name: str | None) -> Any:
        if name == "name" and resource.declared["name"]:
            return resource.declared["name"]
        return super().predict(resource, name)

    def altered_attributes(self, resource: Resource) -> set[str]:
        altered = resource.changed & {"name", "tags"} | ({"show"} if resource.changed else set())
        return altered if self.keeps_addresses(resource, resource) else altered | ADDRESS_ATTRIBUTES

    def quota(self, resource: Resource) -> dict[str, int]:
        return flavor_quota(resource)

    def needs(self, resource: Resource) -> Iterable[Hashable]:
        trunks = [("trunk on", id) for id in declared_ports(resource.properties)]
        # One that made way takes its volumes back, which must first be as they were.
        volumes = [("id", each["id"]) for each in resource.saved.get("volumes", ())]
        types = [("settings of", each.get("volume_type")) for each in devices(resource.properties)]
        return [("key name", resource.properties["key_name"]), *trunks, *types, *(volumes if resource.undoing else ())]

    def declared_links(self, resource: Resource) -> Iterable[Link]:
        id = resource.record.id or Unknown(resource.record.address)
        return [attachment(id, volume) for volume in given_volumes(resource.properties)]

    def held_links(self, resource: Resource) -> Iterable[Link]:
        attached = volumes_of(resource.live or {})
        return (
            [attachment(resource.id, id) for id in given_volumes(resource.applied) if id in attached]
            if attached
            else []
        )

    def wants(self, resource: Resource) -> Iterable[Claim]:
        volumes = [id for id in given_volumes(resource.properties) if not is_shared(resource.context, id)]
        return [*(("port", id) for id in declared_ports(resource.properties)), *(("volume", id) for id in volumes)]

    def holds(self, resource: Resource) -> Iterable[Claim]:
        ports = {id for ports in own_values(resource, "ports") for id in ports or [] if isinstance(id, str)}
        return [*(("port", id) for id in ports), *(("volume", id) for id in given_volumes(resource.applied))]

    def releases_by_deleting(self, claims: set[Claim]) -> bool:
        return False

    def source(self, resource: Resource) -> Endpoint:
        return resource.context.servers

    def takes_along(self, resource: Resource) -> Iterable[ObjectId]:
        return [("volume", id) for id in server_devices.volumes_that_go(resource)] if resource.live else []

    def has_remains(self, resource: Resource) -> bool:
        return seeding.has_own_document(resource)

    def remove_remains(self, resource: Resource) -> None:
        seeding.remove_document(resource)

    def is_own_part(self, resource: Resource, id: Any) -> bool:
        return id in resource.data.get("made_volumes", ())

    def copies(self, resource: Resource, other: ObjectId) -> bool:
        """Nova takes snapshots of a server's volumes only if it boots from one."""
        return boots_from_volume(resource.applied)

    def watches(self, resource: Resource) -> Iterable[tuple[Source, str]]:
        ports = declared_ports(resource.applied) if resource.record.id else []
        return [*super().watches(resource), *((PORTS, id) for id in ports)]

    def find(self, resource: Resource) -> list[Body]:
        return [server for server in self.marked(resource.context) if marker_of(server) == resource.marker]

    def marked(self, context: Context) -> list[Body]:
        return context.servers.search(context.cloud)

    def read(self, resource: Resource) -> Properties:
        server, notes = unmarked(resource.body), resource.data.get("flavor", {})
        observed = {
            "name": resource.properties["name"] if server["name"] == resource.name else server["name"],
            "metadata": server["metadata"],
            "tags": [tag for tag in server.get("tags") or [] if tag != resource.context.tag],
        }
        if server.get("image") and resource.applied["image"]:
            observed["image"] = resource.data.get("stands_for", {}).get(server["image"]["id"], server["image"]["id"])
        # Nova tells a server's flavor by name alone, and that flavor may be retired.
        name = server["flavor"].get("original_name")
        if name == notes.get("name"):
            observed["flavor"] = notes["id"]
        else:
            wanted = flavor_of(resource) or {}
            observed["flavor"] = wanted["id"] if wanted.get("name") == name else name
        held = self.bound_ports(resource)
        if held != resource.applied["ports"] or resource.record.attempted:
            observed["ports"] = held if held != resource.properties["ports"] or not resource.record.attempted else None
        return observed

    def fault(self, resource: Resource) -> str | None:
        if is_soft_deleted(resource.body):
            return "it was deleted, and Nova keeps it for a while: `openstack server restore` brings it back"
        return fault_of(resource.body) if resource.body["status"] == "ERROR" else None

    def is_leaving(self, resource: Resource) -> bool:
        """One that is soft-deleted still has its disk, so deleting it for good takes a permit."""
        return task_of(resource.body) == "deleting" or resource.body["status"] == "DELETED"

    def attribute(self, resource: Resource, name: str) -> Any:
        ports = declared_ports(resource.properties)
        if resource.record.external and name in ADDRESS_ATTRIBUTES:
            ports = [port["id"] for port in PORTS.search(resource.cloud, device_id=resource.id)]
        if name == "addresses":
            return addresses(resource.context, ports, detailed=True)
        if name == "networks":
            return address_lists(resource.context, ports)
        if name == "first_address":
            held = sorted(addresses(resource.context, ports).items(), reverse=True)
            return next((entries[0]["addr"] for _, entries in held if entries), "")
        if name == "console_urls":
            return console_urls(resource)
        if name == "os_collect_config":
            return seeding.agent_settings(resource)
        return super().attribute(resource, _IN_NOVA.get(name, name))
