"""Servers. Their ports are records of their own: `plan.parts` puts the ids in the property `ports`."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

from ..errors import HearthError
from ..state.model import Record
from ..values import is_known, reveal
from . import server_devices, server_table
from .base import Claim, Effect, ResourceType
from .collections import PORTS, Body, Detailed, Source
from .markers import METADATA_KEY, marker_of, unmarked
from .nova import Machine, fault_of, is_idle, macs_of, task_of, volumes_of
from .schema import Invalid, Properties, text_map
from .server_addresses import address_lists, addresses
from .server_boot import boot_request, flavor_notes, flavor_of, flavor_quota
from .server_groups import SERVER_GROUPS, policy_of
from .server_table import boot_volume, boots_from_volume, given_volumes, user_data_text
from .subject import Subject
from .world import World

_IMAGES = Detailed("image", "/images", "", "images", listing="")
_ADDRESS_ATTRIBUTES = {"addresses", "first_address", "networks"}


def _ports(properties: Properties) -> list[Any]:
    return properties["ports"] if isinstance(properties["ports"], list) else []


class Server(ResourceType):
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
        ignored = super().ignores(subject)
        return ignored | {"user_data"} if subject.properties["user_data_update_policy"] == "IGNORE" else ignored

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
        leaving = set(subject.data.get("nova_ports", [])) - set(_ports(given))
        if "ports" in changed and leaving:
            effect.reversible, effect.reason = False, "Nova deletes the port that it made when that is detached"
        return effect

    def _judge_resize(self, subject: Subject, effect: Effect) -> None:
        new = flavor_of(subject)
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
        for id in _ports(subject.properties):
            port = subject.world.get(PORTS, id) if isinstance(id, str) else None
            holder = port["device_id"] if port else None
            if holder and subject.world.record_with_id(holder) is None and id not in subject.world.outlook.changing:
                owner = port["device_owner"] if port else ""
                raise Invalid(f"port {id} is in use by {holder} ({owner}), which is not of this stack", "networks")

    def predict(self, subject: Subject, name: str | None) -> Any:
        if name == "name" and subject.declared["name"]:
            return subject.declared["name"]
        return super().predict(subject, name)

    def _keeps_addresses(self, subject: Subject, target: Subject) -> bool:
        ports, changing = target.properties["ports"], subject.world.outlook.changing
        same_ports = is_known(ports) and ports == subject.before["ports"]
        return same_ports and not any("fixed_ips" in changing.get(port, ()) for port in ports)

    def unsettled(self, subject: Subject) -> set[str]:
        altered = subject.changed & {"name", "tags"} | ({"show"} if subject.changed else set())
        return altered if self._keeps_addresses(subject, subject) else altered | _ADDRESS_ATTRIBUTES

    def outlives(self, subject: Subject, successor: Subject) -> set[str]:
        return _ADDRESS_ATTRIBUTES if self._keeps_addresses(subject, successor) else set()

    def keeps(self, subject: Subject, successor: Subject) -> list[str]:
        ports = [port for port in _ports(subject.before) if port in _ports(successor.properties)]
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
        trunks = [("trunk on", id) for id in _ports(subject.properties)]
        return [("key name", subject.properties["key_name"]), *trunks]

    def wants(self, subject: Subject) -> Iterable[Claim]:
        volumes = given_volumes(subject.properties)
        return [*(("port", id) for id in _ports(subject.properties)), *(("volume", id) for id in volumes)]

    def holds(self, subject: Subject) -> Iterable[Claim]:
        ports = {id for ports in subject.declared_values("ports") for id in ports or [] if isinstance(id, str)}
        return [*(("port", id) for id in ports), *(("volume", id) for id in given_volumes(subject.before))]

    def releases_by_deleting(self, claims: set[Claim]) -> bool:
        return False

    def goes_first(self, subject: Subject, successor: Subject, strategy: str) -> str | None:
        if not subject.record.committed and (subject.record.phase == "creating" or successor.restoring):
            return "it never booted" if subject.record.phase == "creating" else "the run that made it is undone"
        if strategy == "delete_old":
            return "replace_strategy is delete_old"
        root = boot_volume(subject.before)
        if root is not None and root in given_volumes(successor.properties):
            return "the new server takes its boot volume"
        if set(subject.data.get("nova_ports", [])) & set(_ports(successor.properties)):
            return "Nova would delete the port that it made if that were detached"
        return None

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
        ports = [port for id in _ports(subject.before) if (port := subject.world.get(PORTS, id))]
        held = [port["id"] for port in ports if port["device_id"] == subject.id]
        if held != subject.before["ports"] or subject.record.attempted:
            observed["ports"] = held if held != subject.properties["ports"] or not subject.record.attempted else None
        return observed

    def additions(self, subject: Subject) -> Properties:
        ports = (subject.world.get(PORTS, id) for ports in subject.declared_values("ports")[1:] for id in ports or [])
        ours = {port["mac_address"] for port in ports if port}
        return {"ports": [mac for mac in macs_of(subject.body) if mac not in ours]}

    def ailment(self, subject: Subject) -> str | None:
        return fault_of(subject.body) if subject.body["status"] == "ERROR" else None

    def shortfall(self, subject: Subject) -> str | None:
        ports = {id: subject.world.get(PORTS, id) for id in _ports(subject.before)}
        lacking = [id for id, port in ports.items() if port is None or port["device_id"] != subject.id]
        return f"port {', '.join(lacking)} is not bound to it" if lacking else None

    def is_leaving(self, subject: Subject) -> bool:
        return task_of(subject.body) == "deleting" or subject.body["status"] in ("DELETED", "SOFT_DELETED")

    def attribute(self, subject: Subject, name: str) -> Any:
        ports = _ports(subject.properties)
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

    # ---- Writing

    def turn(self, subject: Subject) -> Hashable | None:
        """Nova's scheduler races with itself inside a group whose policy is hard."""
        id = subject.properties["scheduler_hints"].get("group")
        group = subject.world.get(SERVER_GROUPS, id) if isinstance(id, str) and id else None
        return ("server group", id) if group and policy_of(group) in ("affinity", "anti-affinity") else None

    def reserve(self, subject: Subject) -> None:
        subject.data.update(flavor=flavor_notes(subject), order=subject.properties["ports"])
        subject.data["inherited"] = server_devices.inheritance(subject)
        for id in subject.properties["ports"]:
            # A port that was saved from its old server's delete still looks like Nova's.
            port = subject.world.get(PORTS, id)
            if port is not None and port["device_owner"] and not port["device_id"]:
                subject.cloud.network.put(PORTS.url(id), {"port": {"device_owner": ""}})

    def create(self, subject: Subject) -> Body:
        made: Body = subject.cloud.compute.post("/servers", boot_request(subject))["server"]
        return {"id": made["id"]}

    def settle(self, subject: Subject) -> None:
        machine, given = Machine(subject.world, subject.id), given_volumes(subject.properties)
        subject.live = machine.idle("to boot")
        if subject.body["status"] == "ERROR":
            raise HearthError(fault_of(subject.body))
        guests = subject.data.get("inherited") or {"ports": [], "volumes": []}
        foreign = {*given, *(volume["id"] for volume in guests["volumes"])}
        made = subject.data.setdefault("made_volumes", [id for id in volumes_of(subject.body) if id not in foreign])
        flags = {id: device["delete_on_termination"] for id, device in given.items()} | self._made_flags(subject, made)
        for volume, flag in flags.items():
            if volumes_of(subject.body).get(volume, flag) != flag:
                machine.set_delete_flag(volume, flag)
        if guests["ports"] or subject.data.get("resent"):
            server_devices.set_ports(subject, machine, guests["ports"])
        server_devices.take_volumes(subject, machine, guests["volumes"])
        subject.data.pop("inherited", None)

    def _made_flags(self, subject: Subject, made: list[str]) -> dict[str, bool]:
        """The volumes that Nova made boot with the flag on, unless they differ in it: see `boot_request`."""
        declared = {
            device["delete_on_termination"]
            for device in server_table.devices(subject.properties)
            if device["source_type"] in ("image", "snapshot")
        }
        return dict.fromkeys(made, False) if declared == {False} else {}

    def remember(self, subject: Subject) -> dict[str, Any]:
        return {"status": subject.body["status"]} | server_devices.inventory(subject)

    def update(self, subject: Subject) -> None:
        machine, changed = Machine(subject.world, subject.id), subject.changed
        if not is_idle(subject.body):
            subject.live = machine.idle()
        if subject.body["status"] == "VERIFY_RESIZE":
            subject.live = machine.confirm_resize()
        self._relabel(subject, machine)
        gave_way = subject.data.get("gave_way")
        if subject.record.attempted[:-1] or gave_way:
            machine.await_detaches()
        if "ports" in changed or gave_way:
            server_devices.set_ports(subject, machine, subject.saved.get("guests", {}).get("ports", []))
        if gave_way:
            server_devices.take_volumes(subject, machine, subject.saved.get("volumes", []))
        if "flavor" in changed and self.read(subject)["flavor"] != subject.properties["flavor"]:
            machine.resize(flavor_notes(subject))
        if changed & {"image", "user_data"}:
            self._rebuild(subject, machine)
        elif "admin_pass" in changed and subject.properties["admin_pass"]:
            password = {"changePassword": {"adminPass": subject.properties["admin_pass"]}}
            machine.act(password, lambda server: False)
        if gave_way and subject.saved.get("status") in ("ACTIVE", "PAUSED", "SUSPENDED"):
            machine.start()
            if subject.saved["status"] != "ACTIVE":
                machine.act(
                    {"pause" if subject.saved["status"] == "PAUSED" else "suspend": None}, lambda now: not is_idle(now)
                )
        if subject.data.get("flavor", {}).get("id") != subject.properties["flavor"] and flavor_of(subject):
            subject.data["flavor"] = flavor_notes(subject)
        subject.data.pop("gave_way", None)
        subject.live = machine.read()

    def _relabel(self, subject: Subject, machine: Machine) -> None:
        if "name" in subject.changed:
            machine.patiently(lambda: machine.api.put(machine.url, {"server": {"name": subject.name}}))
        if "metadata" in subject.changed:
            self._set_metadata(machine, text_map(subject.target("metadata")) | subject.marker.metadata())
        if "tags" in subject.changed:
            self._set_tags(machine, [*subject.target("tags"), subject.world.tag])

    def _set_metadata(self, machine: Machine, metadata: dict[str, str]) -> None:
        machine.patiently(lambda: machine.api.put(f"{machine.url}/metadata", {"metadata": metadata}))

    def _set_tags(self, machine: Machine, tags: list[str]) -> None:
        machine.patiently(lambda: machine.api.put(f"{machine.url}/tags", {"tags": sorted(set(tags))}))

    def _rebuild(self, subject: Subject, machine: Machine) -> None:
        given = subject.properties
        request = {"imageRef": given["image"]} | ({"adminPass": given["admin_pass"]} if given["admin_pass"] else {})
        if given["image_update_policy"] == "REBUILD_PRESERVE_EPHEMERAL":
            request["preserve_ephemeral"] = True
        if "user_data" in subject.changed:
            request["user_data"] = server_table.encoded(given["user_data"]) or None
        machine.rebuild(request, "2.57" if "user_data" in request else None)

    def _note_giving_way(self, subject: Subject) -> Machine:
        if not subject.data.get("gave_way"):
            subject.data["gave_way"] = True
            subject.save()
        return Machine(subject.world, subject.id)

    def make_way(self, subject: Subject) -> None:
        machine = self._note_giving_way(subject)
        try:
            machine.stop()
            subject.live = machine.read()
            nova_ports = subject.data.get("nova_ports", [])
            machine.detach_ports([port for port in server_devices.attached_ports(subject) if port not in nova_ports])
            for volume in server_devices.movable_volumes(subject):
                machine.detach_volume(volume)
        except HearthError as error:
            advice = "replace_strategy: delete_old deletes the old server first, and needs no detach"
            error.args = (f"the old server could not give up its ports and volumes: {error}. {advice}",)
            raise

    def release(self, subject: Subject, claims: set[Claim]) -> None:
        machine = self._note_giving_way(subject)
        ports = [str(claim[1]) for claim in claims if claim[0] == "port"]
        if made := set(ports) & set(subject.data.get("nova_ports", [])):
            raise HearthError(
                f"Nova would delete port {', '.join(made)} if it were detached from {subject.record.address}"
            )
        machine.detach_ports(ports)
        for claim in claims:
            if claim[0] == "volume":
                machine.detach_volume(str(claim[1]))

    def snapshot(self, subject: Subject) -> bool:
        name = f"{subject.body['name']}-{subject.record.key}"

        def images() -> list[Body]:
            return _IMAGES.search(subject.cloud, name=name)

        if not images():
            Machine(subject.world, subject.id).act({"createImage": {"name": name}}, lambda server: bool(images()))
        for _ in subject.world.rounds(f"image {name}"):
            statuses = {image["status"] for image in images()}
            if not statuses & {"queued", "saving", "importing", "uploading"}:
                break
        if "active" not in statuses:
            subject.world.warn(f"{subject.record.address}: kept, because its image {name} could not be made.")
        return "active" in statuses

    def delete(self, subject: Subject) -> None:
        machine = Machine(subject.world, subject.id)
        if subject.record.phase != "ready" and subject.refresh() is None:
            return
        server_devices.spare_devices(subject, machine)
        machine.delete()
        for port in _ports(subject.before):
            subject.world.forget(PORTS, port)

    def mark(self, subject: Subject) -> None:
        machine = Machine(subject.world, subject.id)
        self._set_metadata(machine, subject.body["metadata"] | subject.marker.metadata())
        self._set_tags(machine, [*subject.body.get("tags", []), subject.world.tag])

    def unmark(self, subject: Subject) -> None:
        machine = Machine(subject.world, subject.id)
        machine.patiently(lambda: machine.api.delete(f"{machine.url}/metadata/{METADATA_KEY}"))
        machine.patiently(lambda: machine.api.delete(f"{machine.url}/tags/{subject.world.tag}"))


SERVER = Server()
TYPES = (SERVER,)
