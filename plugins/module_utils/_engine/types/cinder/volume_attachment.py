"""The attachment of a volume to a running server."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from ...cloud.endpoint import Body, Source
from ...cloud.gate import Location
from ...model.facets import Claim, HasClaims, HasOrder, use_of
from ...model.importer import Importer
from ...model.link_index import Link
from ...model.resource import Resource, resource_of
from ...model.schema import Invalid, Prop
from ...state.records import Record
from ...values import reveal
from ..nova.server.boot import flavor_of
from ..nova.server.calls_to_nova import NovaServer, volumes_of
from ..nova.server.hosts import is_metal_flavor
from ..shared.link import LinkType
from .volume_links import attachment
from .volume_sharing import is_shared


class VolumeAttachment(LinkType, HasOrder, HasClaims, Importer):
    name = "OS::Cinder::VolumeAttachment"
    service = "block-storage"
    extension = None
    ends = ("instance_uuid", "volume_id")
    moves = "moves to the new server"
    properties = {
        "instance_uuid": Prop(required=True, lookup="server"),
        "volume_id": Prop(required=True, lookup="volume"),
        "mountpoint": Prop(),
    }

    def vet(self, resource: Resource) -> None:
        server = resource.outlook.planned.get(("server", resource.properties["instance_uuid"]))
        if server is None or resource.record.id is not None or resource.undoing:
            return
        if is_metal_flavor(server.live["flavor"] if server.live else flavor_of(server) or {}):
            raise Invalid(
                "Ironic attaches no volume to a running node. Give it in the server's block_device_mapping_v2",
                "instance_uuid",
            )

    def declared_links(self, resource: Resource) -> Iterable[Link]:
        return [attachment(resource.properties["instance_uuid"], resource.properties["volume_id"])]

    def links_in_the_way(self, resource: Resource) -> Mapping[Link, str]:
        """Its own, if that was made for another device."""
        (link,), device = self.declared_links(resource), resource.properties["mountpoint"]
        holders = resource.outlook.links.holders.get(link, []) if resource.record.id is None else []
        differs = any(each.type is self and device not in (None, each.applied["mountpoint"]) for each in holders)
        return {link: ""} if differs else {}

    def wants(self, resource: Resource) -> Iterable[Claim]:
        volume, server = resource.properties["volume_id"], resource.properties["instance_uuid"]
        # No other server has to give up a shared one.
        return [("volume", volume, server) if is_shared(resource.context, volume) else ("volume", volume)]

    def holds(self, resource: Resource) -> Iterable[Claim]:
        return [*self.wants(resource), use_of("server", resource.properties["instance_uuid"])]

    def releases_by_deleting(self, claims: set[Claim]) -> bool:
        """A server that makes way detaches its own volumes, once it has stopped."""
        return any(claim[0] == "volume" for claim in claims)

    def locations(self, resource: Resource) -> Iterable[Location]:
        server, volume = resource.applied["instance_uuid"], resource.applied["volume_id"]
        return [resource.context.servers.location(server, "os-volume_attachments", volume)]

    def watches(self, resource: Resource) -> Iterable[tuple[Source, str]]:
        return [(resource.context.servers, resource.applied["instance_uuid"])]

    def look(self, resource: Resource) -> Body | None:
        server = resource.cache.get(resource.context.servers, resource.applied["instance_uuid"])
        attached = server is not None and resource.applied["volume_id"] in volumes_of(server)
        return {"id": resource.applied["volume_id"]} if attached else None

    def reference(self, resource: Resource) -> Any:
        return resource.declared["volume_id"]

    def predict(self, resource: Resource, name: str | None) -> Any:
        return self.reference(resource) if name is None else None

    def attribute(self, resource: Resource, name: str) -> Any:
        given = resource.properties
        return resource.cloud.compute.get(
            f"/servers/{given['instance_uuid']}/os-volume_attachments/{given['volume_id']}"
        )["volumeAttachment"]

    def create_lock(self, resource: Resource) -> Hashable | None:
        """Nova names the devices in the order of the calls."""
        return ("attachments of", resource.properties["instance_uuid"])

    def reserve(self, resource: Resource) -> None:
        # A server that an undo restored has taken its volumes back by itself.
        if self.is_strangers(resource) and not resource.siblings:
            raise Invalid("the volume is attached to that server already, and not by this stack")

    def create(self, resource: Resource) -> Body:
        given = resource.properties
        if resource.live is None:
            NovaServer(resource.context, given["instance_uuid"]).attach_volume(given["volume_id"], given["mountpoint"])
        return self.identity(resource)

    def finish_create(self, resource: Resource) -> None:
        given = resource.properties
        NovaServer(resource.context, given["instance_uuid"]).await_volume(given["volume_id"])
        resource.refresh()

    def delete(self, resource: Resource) -> None:
        context, server = resource.context, resource.applied["instance_uuid"]
        if resource.refresh() is None:
            return
        nova, record = NovaServer(context, server), context.index.find("server", server)
        # Nova detaches nothing in ERROR or while suspended, but frees the volumes of a stopped or deleted server.
        if record and ("server", server) in context.outlook.doomed and nova.read()["status"] in ("ERROR", "SUSPENDED"):
            with context.lock(record.key):
                doomed = replace(resource_of(context, record), undoing=resource.undoing)
                if not doomed.may("delete"):
                    nova.stop()
                elif doomed.refresh():
                    doomed.type.delete(doomed)
                    return
        nova.detach_volume(resource.applied["volume_id"])

    def server_of(self, record: Record) -> Any:
        return reveal(record.properties["instance_uuid"])
