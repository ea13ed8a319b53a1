"""The half of the server type that writes."""

from __future__ import annotations

import json
import time
from collections.abc import Hashable

from ....cloud.call_errors import CloudError, NotAuthenticated, OutcomeUnknown, Unavailable
from ....cloud.endpoint import Body
from ....cloud.kinds import KINDS, PORTS
from ....errors import HearthError
from ....model.facets import Claim, HasClaims, HasHealth, HasLinks, HasMarker, HasOrder, HasSnapshots
from ....model.link_index import Link
from ....model.markers import METADATA_KEY
from ....model.resource import Resource
from ....model.resource_type import ResourceType
from ....model.schema import text_map
from ....model.updates import value_to_send
from ....state.notes import Saved
from ....state.records import Record
from ....tasks import Waiting
from ....values import reveal
from ...cinder.volume import Volume, is_taken
from ...cinder.volume_sharing import when_volumes_are_idle
from ...heat.software import seeding
from ...neutron.port_binding import after_binding, before_binding
from ..old_nova import flags_are_fixed
from ..server_group import SERVER_GROUPS, policy_of
from . import server_devices, server_table
from .as_machine import ServerAsMachine
from .boot import boot_request, flavor_notes, flavor_of
from .calls_to_nova import NovaServer, fault_of, is_idle, is_soft_deleted, volumes_of
from .hosts import boot_error, runs_on_metal
from .personality import file_request, version_for_files
from .polls import is_sketch
from .server_restore import note_restore, restored_image
from .server_table import declared_ports, given_volumes, per_port

_IMAGES = KINDS["image"]


def _out_of_error(resource: Resource) -> NovaServer:
    """Nova makes no image of a server in ERROR and changes none of its metadata, but stops it."""
    nova = NovaServer(resource.context, resource.id)
    if resource.body["status"] == "ERROR" and resource.may("stop"):
        nova.stop()
    return nova


def _has_its_snapshots(resource: Resource, image: Body) -> bool:
    """The image of a server that boots from a volume only lists snapshots, and is active before they are made."""
    devices = json.loads(image.get("block_device_mapping") or "[]")
    return all(is_taken(resource.context, device["snapshot_id"]) for device in devices if device.get("snapshot_id"))


def _stays_on_its_kind_of_host(resource: Resource, port: str) -> bool:
    """It goes from one bare-metal node to the next, and Ironic would only write again what it wrote before."""
    return bool(resource.siblings) and all(
        (old.saved or {}).get("on_metal")
        and reveal(old.properties.get("flavor")) == resource.properties["flavor"]
        and port in reveal(old.properties["ports"])
        for old in resource.siblings
    )


class ServerWrites(ResourceType, ServerAsMachine, HasMarker, HasOrder, HasClaims, HasLinks, HasHealth, HasSnapshots):
    def create_lock(self, resource: Resource) -> Hashable | None:
        """Nova's scheduler races with itself inside a group whose policy is hard."""
        id = resource.properties["scheduler_hints"].get("group")
        group = resource.cache.get(SERVER_GROUPS, id) if isinstance(id, str) and id else None
        return ("server group", id) if group and policy_of(group) in ("affinity", "anti-affinity") else None

    def reserve(self, resource: Resource) -> None:
        resource.data.update({"flavor": flavor_notes(resource), "order": resource.properties["ports"]})
        resource.data["inherited"] = server_devices.inheritance(resource)
        seeding.reserve_seed(resource)
        if restore := resource.restore:
            note_restore(resource, restore, done=True)
        for id in resource.properties["ports"]:
            # A port that was saved from its old server's delete still looks like Nova's.
            port = resource.cache.get(PORTS, id)
            if port is not None and port["device_owner"] and not port["device_id"]:
                PORTS.update(resource.cloud, id, {"device_owner": ""})
            if not _stays_on_its_kind_of_host(resource, id):
                before_binding(resource.context, id)

    def create(self, resource: Resource) -> Body:
        request, volumes = boot_request(resource), given_volumes(resource.properties)
        made = when_volumes_are_idle(
            resource.context,
            volumes,
            lambda: resource.cloud.compute.post("/servers", request, version=version_for_files(resource)),
        )["server"]
        return {"id": made["id"]}

    def finish_create(self, resource: Resource) -> Waiting[None]:
        nova, given = NovaServer(resource.context, resource.id), given_volumes(resource.properties)
        resource.live = yield from nova.booted()
        if resource.body["status"] == "ERROR" or self.is_leaving(resource):
            raise boot_error(resource.body)(fault_of(resource.body))
        seeding.open_document(resource)
        for id in resource.properties["ports"]:
            after_binding(resource.context, id)
        guests = resource.data.get("inherited") or {"ports": [], "volumes": []}
        if is_sketch(resource.body):
            plain = not (
                server_table.devices(resource.properties) or any(guests.values()) or resource.data.get("resent")
            )
            resource.live = {} if plain else nova.read()
        inherited = {volume["id"] for volume in guests["volumes"]}
        made = resource.data["made_volumes"] = server_devices.made_volumes(resource, inherited)
        flags = {id: device["delete_on_termination"] for id, device in given.items()} | self._made_flags(resource, made)
        for volume, flag in flags.items():
            if volumes_of(resource.body).get(volume, flag) != flag and not flags_are_fixed(resource.context):
                nova.set_delete_flag(volume, flag)
        if guests["ports"] or resource.data.get("resent"):
            server_devices.set_ports(resource, nova, guests["ports"])
        server_devices.take_volumes(resource, nova, guests["volumes"])
        resource.data.pop("inherited", None)
        resource.live = resource.live or None

    def _made_flags(self, resource: Resource, made: list[str]) -> dict[str, bool]:
        """The volumes that Nova made boot with the flag on, unless they differ in it: see `boot_request`."""
        declared = {
            device["delete_on_termination"]
            for device in server_table.devices(resource.properties)
            if device["source_type"] in ("image", "snapshot")
        }
        return dict.fromkeys(made, False) if declared == {False} else {}

    def remember(self, resource: Resource) -> Saved:
        devices = server_devices.inventory(resource)
        host: Saved = {"on_metal": True} if runs_on_metal(resource) else {}
        return {"status": resource.body["status"], **host, **devices}

    def update(self, resource: Resource) -> None:
        nova, changed = NovaServer(resource.context, resource.id), resource.changed
        if not is_idle(resource.body):
            resource.live = nova.idle()
        if resource.body["status"] == "VERIFY_RESIZE":
            resource.live = nova.confirm_resize()
        if is_soft_deleted(resource.body):
            # Its delete may have cleared the flags of its volumes.
            self._note_giving_way(resource, "wholly")
            resource.live = nova.act({"restore": None}, lambda now: not is_soft_deleted(now) or not is_idle(now))
        self._relabel(resource, nova)
        gave_way = resource.data.get("gave_way")
        if resource.record.attempted[:-1] or gave_way:
            nova.log.await_detaches()
        for volume in server_devices.guest_volumes(resource) if "volumes" in changed else ():
            nova.detach_volume(volume)
        retagged = per_port(resource.properties, "tag") != per_port(resource.applied, "tag")
        if "ports" in changed or gave_way or retagged:
            server_devices.set_ports(resource, nova, resource.saved.get("guests", {}).get("ports", []))
        if gave_way:
            # A volume that a resource attached may be on its way to another server, or have left the template. But
            # a server that an undo starts again must find all its disks.
            everything = resource.undoing and gave_way != "partly"
            guests = (each["id"] for each in resource.saved.get("guests", {}).get("volumes", []))
            own = {*given_volumes(resource.applied), *server_devices.made_volumes(resource), *guests}
            volumes = [each for each in resource.saved.get("volumes", []) if everything or each["id"] in own]
            server_devices.take_volumes(resource, nova, volumes)
        if "flavor" in changed and self.read(resource)["flavor"] != resource.properties["flavor"]:
            nova.resize(flavor_notes(resource))
        if changed & {"image", "user_data"}:
            self._rebuild(resource, nova)
        elif "admin_pass" in changed and resource.properties["admin_pass"]:
            password = {"changePassword": {"adminPass": resource.properties["admin_pass"]}}
            nova.act(password, lambda server: False)
        if gave_way and resource.saved.get("status") in ("ACTIVE", "PAUSED", "SUSPENDED"):
            nova.start()
            if resource.saved["status"] != "ACTIVE":
                nova.act(
                    {"pause" if resource.saved["status"] == "PAUSED" else "suspend": None}, lambda now: not is_idle(now)
                )
        if resource.data.get("flavor", {}).get("id") != resource.properties["flavor"] and flavor_of(resource):
            resource.data["flavor"] = flavor_notes(resource)
        resource.data.pop("gave_way", None)
        resource.live = nova.read()

    def _relabel(self, resource: Resource, nova: NovaServer) -> None:
        if "name" in resource.changed:
            nova.patiently(lambda: nova.api.put(nova.url, {"server": {"name": resource.name}}))
        if "metadata" in resource.changed:
            self._set_metadata(nova, text_map(value_to_send(resource, "metadata")) | resource.marker.metadata())
        if "tags" in resource.changed:
            self._set_tags(nova, [*value_to_send(resource, "tags"), resource.context.tag])

    def _set_metadata(self, nova: NovaServer, metadata: dict[str, str]) -> None:
        nova.patiently(lambda: nova.api.put(f"{nova.url}/metadata", {"metadata": metadata}))

    def _set_tags(self, nova: NovaServer, tags: list[str]) -> None:
        nova.patiently(lambda: nova.api.put(f"{nova.url}/tags", {"tags": sorted(set(tags))}))

    def _rebuild(self, resource: Resource, nova: NovaServer) -> None:
        given = resource.properties
        request = {"imageRef": restored_image(resource) or given["image"]}
        request |= {"adminPass": given["admin_pass"]} if given["admin_pass"] else {}
        if given["image_update_policy"] == "REBUILD_PRESERVE_EPHEMERAL":
            request["preserve_ephemeral"] = True
        if "user_data" in resource.changed:
            request["user_data"] = server_table.encoded(seeding.user_data_of(resource)) or None
        # Noted first: a run that dies here must not leave a new disk under the old one's name.
        earlier, restore = resource.data.copy(), resource.restore
        resource.data["rebuilt_at"] = time.time_ns() // 1_000_000
        if restore:
            note_restore(resource, restore, done=False)
        resource.save()
        try:
            with seeding.with_new_disk(resource):
                nova.rebuild(
                    request | file_request(given), "2.57" if "user_data" in request else version_for_files(resource)
                )
        except CloudError as error:
            if 400 <= error.status < 500:
                resource.record.data = earlier
                resource.save()
            raise
        if restore:
            note_restore(resource, restore, done=True)

    def _note_giving_way(self, resource: Resource, extent: str) -> NovaServer:
        if resource.data.get("gave_way") not in (extent, "wholly"):
            resource.data["gave_way"] = extent
            resource.save()
        return NovaServer(resource.context, resource.id)

    def make_way(self, resource: Resource) -> set[Claim]:
        nova = self._note_giving_way(resource, "wholly")
        try:
            # From the stop on the server is off the network, so all that can be read earlier is.
            nova_ports = resource.data.get("nova_ports", [])
            ports = [port for port in server_devices.ports_on(resource) if port["id"] not in nova_ports]
            detach = nova.prepare_detach(ports)
            resource.live = nova.stop(resource.body)
            detach()
            for volume in (volumes := server_devices.movable_volumes(resource)):
                nova.detach_volume(volume)
            return {*(("port", port["id"]) for port in ports), *(("volume", id) for id in volumes)}
        except HearthError as error:
            advice = "replace_strategy: delete_old deletes the old server first, and needs no detach"
            error.args = (f"the old server could not give up its ports and volumes: {error}. {advice}",)
            raise

    def release(self, resource: Resource, claims: set[Claim]) -> None:
        nova = self._note_giving_way(resource, "partly")
        ports = [str(claim[1]) for claim in claims if claim[0] == "port"]
        if made := set(ports) & set(resource.data.get("nova_ports", [])):
            raise HearthError(f"Nova would delete port {', '.join(made)} if it is taken off {resource.record.address}")
        nova.detach_ports(ports)
        for claim in claims:
            if claim[0] == "volume":
                nova.detach_volume(str(claim[1]))

    def cut(self, resource: Resource, links: set[Link]) -> None:
        self.release(resource, {("volume", link[2]) for link in links})

    def snapshot(self, resource: Resource) -> bool:
        name = f"{resource.body['name']}-{resource.record.key}"
        stale = self.stale_copies(resource, lambda: _IMAGES.search(resource.cloud, name=name))

        def images() -> list[Body]:
            return [image for image in _IMAGES.search(resource.cloud, name=name) if image["id"] not in stale]

        if not images():
            try:
                _out_of_error(resource).act({"createImage": {"name": name}}, lambda server: bool(images()))
            except (OutcomeUnknown, Unavailable, NotAuthenticated):
                raise
            except CloudError as error:
                resource.context.warn(f"{resource.record.address}: kept, because no image could be made of it: {error}")
                return False
        for _ in resource.waiter.rounds(f"image {name}"):
            made = images()
            if not {image["status"] for image in made} & {"queued", "saving", "importing", "uploading"}:
                break
        if any(image["status"] == "active" and _has_its_snapshots(resource, image) for image in made):
            return True
        resource.context.warn(f"{resource.record.address}: kept, because its image {name} could not be made.")
        return False

    def delete(self, resource: Resource) -> None:
        nova = NovaServer(resource.context, resource.id)
        if resource.record.phase != "ready" and resource.refresh() is None:
            seeding.remove_document(resource)
            return
        left = server_devices.volumes_left_behind(resource)
        server_devices.spare_devices(resource, nova)
        nova.delete()
        seeding.remove_document(resource)
        for port in declared_ports(resource.applied):
            resource.cache.forget(PORTS, port)
        for id in left:
            volume = Resource(
                resource.context, Volume(), Record("", resource.record.address, Volume.name, id, "ready"), {}
            )
            # One that Nova made during this run is in no plan. The others have their permits.
            resource.cloud.gate.allow(["delete"], volume.type.locations(volume))
            volume.type.delete(volume)

    def mark(self, resource: Resource) -> None:
        nova = NovaServer(resource.context, resource.id)
        metadata, tags = resource.body["metadata"], resource.body.get("tags", [])
        if not resource.marker.metadata().items() <= metadata.items():
            self._set_metadata(nova, metadata | resource.marker.metadata())
        if resource.context.tag not in tags:
            self._set_tags(nova, [*tags, resource.context.tag])

    def unmark(self, resource: Resource) -> None:
        seeding.remove_document(resource)
        if is_soft_deleted(resource.body):
            return  # Nova changes nothing of it, and lists it no more.
        nova = _out_of_error(resource)
        nova.patiently(lambda: nova.api.delete(f"{nova.url}/metadata/{METADATA_KEY}"))
        nova.patiently(lambda: nova.api.delete(f"{nova.url}/tags/{resource.context.tag}"))
