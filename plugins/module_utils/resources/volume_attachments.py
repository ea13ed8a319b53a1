"""The attachment of a volume to a running server."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

from ..cloud.gate import Location
from ..state.model import Record
from ..values import reveal
from .base import Claim, ResourceType, use_of
from .collections import Body, Source
from .nova import Machine, volumes_of
from .schema import Invalid, Prop
from .server_boot import flavor_of
from .server_hosts import is_metal_flavor
from .servers import SERVER
from .subject import Subject, working_copy
from .volume_sharing import is_shared
from .world import World


class VolumeAttachment(ResourceType):
    name = "OS::Cinder::VolumeAttachment"
    service = "block-storage"
    moves = "moves to the new server"
    properties = {
        "instance_uuid": Prop(required=True, lookup="server"),
        "volume_id": Prop(required=True, lookup="volume"),
        "mountpoint": Prop(),
    }

    def vet(self, subject: Subject) -> None:
        server = subject.world.outlook.planned.get(("server", subject.properties["instance_uuid"]))
        if server is None or subject.record.id is not None or subject.restoring:
            return
        if is_metal_flavor(server.live["flavor"] if server.live else flavor_of(server) or {}):
            raise Invalid(
                "Ironic attaches no volume to a running node. Give it in the server's block_device_mapping_v2",
                "instance_uuid",
            )

    def wants(self, subject: Subject) -> Iterable[Claim]:
        volume, server = subject.properties["volume_id"], subject.properties["instance_uuid"]
        # No other server has to give up a shared one.
        return [("volume", volume, server) if is_shared(subject.world, volume) else ("volume", volume)]

    def holds(self, subject: Subject) -> Iterable[Claim]:
        return [*self.wants(subject), use_of("server", subject.properties["instance_uuid"])]

    def releases_by_deleting(self, claims: set[Claim]) -> bool:
        """A server that makes way detaches its own volumes, once it has stopped."""
        return any(claim[0] == "volume" for claim in claims)

    def locations(self, subject: Subject) -> Iterable[Location]:
        server, volume = subject.before["instance_uuid"], subject.before["volume_id"]
        return [subject.world.servers.location(server, "os-volume_attachments", volume)]

    def watches(self, world: World, record: Record) -> Iterable[tuple[Source, str]]:
        return [(world.servers, reveal(record.properties["instance_uuid"]))]

    def look(self, subject: Subject) -> Body | None:
        server = subject.world.get(subject.world.servers, subject.before["instance_uuid"])
        attached = server is not None and subject.before["volume_id"] in volumes_of(server)
        return {"id": subject.before["volume_id"]} if attached else None

    def find(self, subject: Subject) -> list[Body]:
        return [{"id": subject.record.key}] if subject.refresh() else []

    def reference(self, subject: Subject) -> Any:
        return subject.declared["volume_id"]

    def predict(self, subject: Subject, name: str | None) -> Any:
        return self.reference(subject) if name is None else None

    def attribute(self, subject: Subject, name: str) -> Any:
        given = subject.properties
        return subject.cloud.compute.get(
            f"/servers/{given['instance_uuid']}/os-volume_attachments/{given['volume_id']}"
        )["volumeAttachment"]

    def turn(self, subject: Subject) -> Hashable | None:
        """Nova names the devices in the order of the calls."""
        return ("attachments of", subject.properties["instance_uuid"])

    def reserve(self, subject: Subject) -> None:
        # A server that an undo restored has taken its volumes back by itself.
        if subject.refresh() and not subject.siblings:
            raise Invalid("the volume is attached to that server already, and not by this stack")

    def create(self, subject: Subject) -> Body:
        given = subject.properties
        if subject.live is None:
            Machine(subject.world, given["instance_uuid"]).attach_volume(given["volume_id"], given["mountpoint"])
        return {"id": subject.record.key}

    def settle(self, subject: Subject) -> None:
        Machine(subject.world, subject.properties["instance_uuid"]).await_volume(subject.properties["volume_id"])
        subject.refresh()

    def delete(self, subject: Subject) -> None:
        world, server = subject.world, subject.before["instance_uuid"]
        if subject.refresh() is None or self._has_heir(subject):
            return
        machine, record = Machine(world, server), world.record_with_id("server", server)
        # Nova detaches nothing from a server in ERROR, but frees the volumes of one that is stopped or deleted.
        if record and ("server", server) in world.outlook.doomed and machine.read()["status"] == "ERROR":
            with world.turn(record.key):
                doomed = Subject(world, SERVER, working_copy(record), record.properties, restoring=subject.restoring)
                if not subject.cloud.gate.allows("delete", *world.servers.location(server)):
                    machine.stop()
                elif doomed.refresh():
                    SERVER.delete(doomed)
                    return
        machine.detach_volume(subject.before["volume_id"])

    def _has_heir(self, subject: Subject) -> bool:
        return any(
            not other.retired and other.id and reveal(other.properties) == reveal(subject.record.properties)
            for other in subject.siblings
        )


TYPES = (VolumeAttachment(),)
