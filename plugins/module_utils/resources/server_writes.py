"""The half of the server type that writes."""

from __future__ import annotations

import json
from collections.abc import Hashable
from typing import Any

from ..cloud.errors import CloudError, NotAuthenticated, OutcomeUnknown, Unavailable
from ..errors import HearthError
from ..state.model import Record
from ..values import reveal
from . import server_devices, server_table
from .base import Claim, ResourceType
from .collections import PORTS, Body, Detailed
from .markers import METADATA_KEY
from .nova import Machine, fault_of, is_idle, is_soft_deleted, volumes_of
from .old_nova import flags_are_fixed
from .port_binding import after_binding, before_binding
from .schema import text_map
from .server_boot import boot_request, flavor_notes, flavor_of
from .server_groups import SERVER_GROUPS, policy_of
from .server_hosts import ON_METAL, boot_error, runs_on_metal
from .server_polls import is_sketch
from .server_table import declared_ports, given_volumes, per_port
from .subject import Subject
from .volume_sharing import in_turn
from .volumes import Volume, is_taken

_IMAGES = Detailed("image", "/images", "", "images", listing="")


def _out_of_error(subject: Subject) -> Machine:
    """Nova makes no image of a server in ERROR and changes none of its metadata, but stops it."""
    machine = Machine(subject.world, subject.id)
    if subject.body["status"] == "ERROR" and subject.cloud.gate.allows(
        "stop", *subject.world.servers.location(subject.id)
    ):
        machine.stop()
    return machine


def _has_its_snapshots(subject: Subject, image: Body) -> bool:
    """The image of a server that boots from a volume only lists snapshots, and is active before they are made."""
    devices = json.loads(image.get("block_device_mapping") or "[]")
    return all(is_taken(subject.world, device["snapshot_id"]) for device in devices if device.get("snapshot_id"))


def _stays_on_its_kind_of_host(subject: Subject, port: str) -> bool:
    """It goes from one bare-metal node to the next, and Ironic would only write again what it wrote before."""
    return bool(subject.siblings) and all(
        (old.saved or {}).get(ON_METAL)
        and reveal(old.properties.get("flavor")) == subject.properties["flavor"]
        and port in reveal(old.properties["ports"])
        for old in subject.siblings
    )


class ServerWrites(ResourceType):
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
            if not _stays_on_its_kind_of_host(subject, id):
                before_binding(subject.world, id)

    def create(self, subject: Subject) -> Body:
        request, volumes = boot_request(subject), given_volumes(subject.properties)
        made = in_turn(subject.world, volumes, lambda: subject.cloud.compute.post("/servers", request))["server"]
        return {"id": made["id"]}

    def settle(self, subject: Subject) -> None:
        machine, given = Machine(subject.world, subject.id), given_volumes(subject.properties)
        subject.live = machine.booted()
        if subject.body["status"] == "ERROR" or self.is_leaving(subject):
            raise boot_error(subject.body)(fault_of(subject.body))
        for id in subject.properties["ports"]:
            after_binding(subject.world, id)
        guests = subject.data.get("inherited") or {"ports": [], "volumes": []}
        if is_sketch(subject.body):
            plain = not (server_table.devices(subject.properties) or any(guests.values()) or subject.data.get("resent"))
            subject.live = {} if plain else machine.read()
        inherited = {volume["id"] for volume in guests["volumes"]}
        made = subject.data["made_volumes"] = server_devices.made_volumes(subject, inherited)
        flags = {id: device["delete_on_termination"] for id, device in given.items()} | self._made_flags(subject, made)
        for volume, flag in flags.items():
            if volumes_of(subject.body).get(volume, flag) != flag and not flags_are_fixed(subject.world):
                machine.set_delete_flag(volume, flag)
        if guests["ports"] or subject.data.get("resent"):
            server_devices.set_ports(subject, machine, guests["ports"])
        server_devices.take_volumes(subject, machine, guests["volumes"])
        subject.data.pop("inherited", None)
        subject.live = subject.live or None

    def _made_flags(self, subject: Subject, made: list[str]) -> dict[str, bool]:
        """The volumes that Nova made boot with the flag on, unless they differ in it: see `boot_request`."""
        declared = {
            device["delete_on_termination"]
            for device in server_table.devices(subject.properties)
            if device["source_type"] in ("image", "snapshot")
        }
        return dict.fromkeys(made, False) if declared == {False} else {}

    def remember(self, subject: Subject) -> dict[str, Any]:
        host = {ON_METAL: True} if runs_on_metal(subject) else {}
        return {"status": subject.body["status"]} | host | server_devices.inventory(subject)

    def update(self, subject: Subject) -> None:
        machine, changed = Machine(subject.world, subject.id), subject.changed
        if not is_idle(subject.body):
            subject.live = machine.idle()
        if subject.body["status"] == "VERIFY_RESIZE":
            subject.live = machine.confirm_resize()
        if is_soft_deleted(subject.body):
            # Its delete may have cleared the flags of its volumes.
            self._note_giving_way(subject, "wholly")
            subject.live = machine.act({"restore": None}, lambda now: not is_soft_deleted(now) or not is_idle(now))
        self._relabel(subject, machine)
        gave_way = subject.data.get("gave_way")
        if subject.record.attempted[:-1] or gave_way:
            machine.log.await_detaches()
        for volume in server_devices.guest_volumes(subject) if "volumes" in changed else ():
            machine.detach_volume(volume)
        retagged = per_port(subject.properties, "tag") != per_port(subject.before, "tag")
        if "ports" in changed or gave_way or retagged:
            server_devices.set_ports(subject, machine, subject.saved.get("guests", {}).get("ports", []))
        if gave_way:
            # A volume that a resource attached may be on its way to another server, or have left the template. But
            # a server that an undo starts again must find all its disks.
            everything = subject.restoring and gave_way != "partly"
            guests = (each["id"] for each in subject.saved.get("guests", {}).get("volumes", []))
            own = {*given_volumes(subject.before), *server_devices.made_volumes(subject), *guests}
            volumes = [each for each in subject.saved.get("volumes", []) if everything or each["id"] in own]
            server_devices.take_volumes(subject, machine, volumes)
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

    def _note_giving_way(self, subject: Subject, extent: str) -> Machine:
        if subject.data.get("gave_way") not in (extent, "wholly"):
            subject.data["gave_way"] = extent
            subject.save()
        return Machine(subject.world, subject.id)

    def make_way(self, subject: Subject) -> None:
        machine = self._note_giving_way(subject, "wholly")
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
        machine = self._note_giving_way(subject, "partly")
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
        stale = subject.stale_copies(lambda: _IMAGES.search(subject.cloud, name=name))

        def images() -> list[Body]:
            return [image for image in _IMAGES.search(subject.cloud, name=name) if image["id"] not in stale]

        if not images():
            try:
                _out_of_error(subject).act({"createImage": {"name": name}}, lambda server: bool(images()))
            except (OutcomeUnknown, Unavailable, NotAuthenticated):
                raise
            except CloudError as error:
                subject.world.warn(f"{subject.record.address}: kept, because no image could be made of it: {error}")
                return False
        for _ in subject.world.rounds(f"image {name}"):
            made = images()
            if not {image["status"] for image in made} & {"queued", "saving", "importing", "uploading"}:
                break
        if any(image["status"] == "active" and _has_its_snapshots(subject, image) for image in made):
            return True
        subject.world.warn(f"{subject.record.address}: kept, because its image {name} could not be made.")
        return False

    def delete(self, subject: Subject) -> None:
        machine = Machine(subject.world, subject.id)
        if subject.record.phase != "ready" and subject.refresh() is None:
            return
        left = server_devices.volumes_left_behind(subject)
        server_devices.spare_devices(subject, machine)
        machine.delete()
        for port in declared_ports(subject.before):
            subject.world.forget(PORTS, port)
        for id in left:
            volume = Subject(subject.world, Volume(), Record("", subject.record.address, Volume.name, id, "ready"), {})
            # One that Nova made during this run is in no plan. The others have their permits.
            subject.cloud.gate.allow(["delete"], volume.type.locations(volume))
            volume.type.delete(volume)

    def mark(self, subject: Subject) -> None:
        machine = Machine(subject.world, subject.id)
        self._set_metadata(machine, subject.body["metadata"] | subject.marker.metadata())
        self._set_tags(machine, [*subject.body.get("tags", []), subject.world.tag])

    def unmark(self, subject: Subject) -> None:
        if is_soft_deleted(subject.body):
            return  # Nova changes nothing of it, and lists it no more.
        machine = _out_of_error(subject)
        machine.patiently(lambda: machine.api.delete(f"{machine.url}/metadata/{METADATA_KEY}"))
        machine.patiently(lambda: machine.api.delete(f"{machine.url}/tags/{subject.world.tag}"))
