"""Nova's old floating IP types, which Heat too carries out in Neutron."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

from ..cloud.gate import Location
from ..state.model import Record
from ..values import reveal
from .base import Claim, ResourceType
from .collections import FLOATING_IPS, NETWORKS, PORTS, Body, Source
from .floating_ips import in_use
from .networks import subnets_of
from .ports import point_floating_ip
from .rest import RestType
from .routers import ROUTING
from .schema import Invalid, Prop
from .subject import Subject
from .world import ObjectId, World


class NovaFloatingIP(RestType):
    name = "OS::Nova::FloatingIP"
    kind = "floatingip"
    extension = "router"
    collection = FLOATING_IPS
    counts_as = "floating_ips"
    named = False
    telltale = False
    properties = {"pool": Prop(lookup="network", api="floating_network_id")}
    attributes = ("ip", "pool")

    def _network(self, subject: Subject) -> Any:
        if subject.properties["pool"] is not None:
            return subject.properties["pool"]
        external = NETWORKS.search(subject.cloud, **{"router:external": True})
        if len(external) != 1:
            raise Invalid(f"the project sees {len(external)} external networks: name one in pool", "pool")
        return external[0]["id"]

    def vet(self, subject: Subject) -> None:
        if subject.cloud.has_extension("router"):
            self._network(subject)

    def needs(self, subject: Subject) -> Iterable[Hashable]:
        return [subnets_of(subject.properties["pool"])]

    def request(self, subject: Subject) -> Body:
        return super().request(subject) | {"floating_network_id": self._network(subject)}

    def attribute(self, subject: Subject, name: str) -> Any:
        return super().attribute(subject, {"ip": "floating_ip_address", "pool": "floating_network_id"}.get(name, name))


class NovaFloatingIPAssociation(ResourceType):
    """Points the address at the server's first port, which `data["port"]` remembers."""

    name = "OS::Nova::FloatingIPAssociation"
    service = "network"
    extension = "router"
    telltale = False
    moves = "points the floating IP anew"
    properties = {
        "server_id": Prop(required=True, lookup="server"),
        "floating_ip": Prop(required=True, lookup="floatingip"),
    }

    def stirred(self, subject: Subject) -> dict[str, str]:
        server, outlook = ("server", subject.properties["server_id"]), subject.world.outlook
        if "ports" not in outlook.changing.get(server, ()) or server not in outlook.planned:
            return {}
        ports = outlook.planned[server].properties["ports"]
        stays = isinstance(ports, list) and ports[:1] == [subject.data.get("port")]
        return {} if stays else {"server_id": "follows its server's first port"}

    def needs(self, subject: Subject) -> Iterable[Hashable]:
        return [ROUTING]

    def wants(self, subject: Subject) -> Iterable[Claim]:
        given = subject.properties
        return [("floating ip", given["floating_ip"]), ("floating ip on", given["server_id"])]

    def holds(self, subject: Subject) -> Iterable[Claim]:
        return [*self.wants(subject), ("floating ip on", subject.data.get("port"))]

    def locations(self, subject: Subject) -> Iterable[Location]:
        return [FLOATING_IPS.location(subject.before["floating_ip"], "port")]

    def takes_from(self, subject: Subject) -> Iterable[ObjectId]:
        return in_use(subject.world, subject.properties["floating_ip"])

    def watches(self, world: World, record: Record) -> Iterable[tuple[Source, str]]:
        return [(FLOATING_IPS, reveal(record.properties["floating_ip"]))]

    def look(self, subject: Subject) -> Body | None:
        address = subject.world.get(FLOATING_IPS, subject.before["floating_ip"])
        if address is None or address["port_id"] is None:
            return None
        if "port" in subject.data:
            return address if address["port_id"] == subject.data["port"] else None
        port = subject.world.get(PORTS, address["port_id"])
        return address if port and port["device_id"] == subject.before["server_id"] else None

    def _identity(self, subject: Subject) -> Body:
        return {"id": f"{subject.before['floating_ip']}:{subject.before['server_id']}"}

    def find(self, subject: Subject) -> list[Body]:
        return [self._identity(subject)] if subject.refresh() else []

    def attribute(self, subject: Subject, name: str) -> Any:
        return None

    def _first_port(self, subject: Subject) -> Body:
        server = subject.properties["server_id"]
        record = subject.world.record_with_id("server", server)
        ids = reveal(record.properties.get("ports")) if record else None
        if not ids:
            interfaces = subject.cloud.compute.get(f"/servers/{server}/os-interface")["interfaceAttachments"]
            ids = [each["port_id"] for each in interfaces]
        port = subject.world.fetch(PORTS, ids[0]) if ids else None
        if port is None:
            raise Invalid(f"server {server} has no port for a floating IP", "server_id")
        return port

    def reserve(self, subject: Subject) -> None:
        id = subject.properties["floating_ip"]
        address = subject.world.fetch(FLOATING_IPS, id)
        foreign = subject.world.record_with_id("floatingip", id) is None
        if address and address["port_id"] and not subject.siblings and foreign:
            raise Invalid(f"the floating IP is in use on port {address['port_id']}, and not by this stack")
        port = self._first_port(subject)
        fixed = next((ip["ip_address"] for ip in port["fixed_ips"] if ":" not in ip["ip_address"]), None)
        subject.data.update(port=port["id"], fixed_ip=fixed)

    def create(self, subject: Subject) -> Body:
        point_floating_ip(
            subject.world, subject.properties["floating_ip"], subject.data["port"], subject.data["fixed_ip"]
        )
        return self._identity(subject)

    def delete(self, subject: Subject) -> None:
        if subject.refresh():
            point_floating_ip(subject.world, subject.before["floating_ip"], None)


TYPES = (NovaFloatingIP(), NovaFloatingIPAssociation())
