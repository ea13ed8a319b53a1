"""Nova's old type for the association of a floating IP with a server."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

from ...cloud.endpoint import Body, Source
from ...cloud.gate import Location
from ...cloud.kinds import FLOATING_IPS, PORTS
from ...model.facets import Claim, HasCascade, HasClaims, HasComparison, HasOrder
from ...model.importer import Importer, Origin
from ...model.index import ObjectId
from ...model.link_index import Link
from ...model.resource import Resource
from ...model.schema import Invalid, Prop
from ...values import UNKNOWN, reveal
from ..neutron.floating_ip import PointsFloatingIP, in_use, is_there
from ..neutron.port import point_floating_ip
from ..neutron.router import ROUTING
from ..neutron.routing import floating_link, pointing
from ..shared.link import LinkType, may_take


class NovaFloatingIPAssociation(PointsFloatingIP, LinkType, HasComparison, HasOrder, HasClaims, HasCascade, Importer):
    """Points the address at the server's first port, which `data["port"]` remembers."""

    name = "OS::Nova::FloatingIPAssociation"
    moves = "points the floating IP anew"
    properties = {
        "server_id": Prop(required=True, lookup="server"),
        "floating_ip": Prop(required=True, lookup="floatingip"),
    }

    def to_reapply(self, resource: Resource) -> dict[str, str]:
        server, outlook = ("server", resource.properties["server_id"]), resource.outlook
        if "ports" not in outlook.changing.get(server, ()) or server not in outlook.planned:
            return {}
        ports = outlook.planned[server].properties["ports"]
        stays = isinstance(ports, list) and ports[:1] == [resource.data.get("port")]
        return {} if stays else {"server_id": "follows its server's first port"}

    def needs(self, resource: Resource) -> Iterable[Hashable]:
        return [ROUTING]

    def _port(self, resource: Resource) -> Any:
        """The one that it points at, or will."""
        if "port" in resource.data or resource.live:
            return resource.data.get("port") or resource.body["port_id"]
        server = resource.properties["server_id"]
        planned, record = resource.outlook.planned.get(("server", server)), resource.index.find("server", server)
        ports = planned.properties["ports"] if planned else reveal(record.properties.get("ports")) if record else None
        return ports[0] if isinstance(ports, list) and ports else UNKNOWN

    def _declared(self, resource: Resource) -> Link:
        return floating_link(resource.context, resource.properties["floating_ip"], self._port(resource), None)

    def declared_links(self, resource: Resource) -> Iterable[Link]:
        return [self._declared(resource)]

    def wants(self, resource: Resource) -> Iterable[Claim]:
        given, port = resource.properties, self._port(resource)
        on_port = [] if port == UNKNOWN else [("floating ip on", port)]
        return [("floating ip", given["floating_ip"]), ("floating ip on", given["server_id"]), *on_port]

    def locations(self, resource: Resource) -> Iterable[Location]:
        return [FLOATING_IPS.location(resource.applied["floating_ip"], "port")]

    def takes_from(self, resource: Resource) -> Iterable[ObjectId]:
        return in_use(resource.context, self._declared(resource))

    def watches(self, resource: Resource) -> Iterable[tuple[Source, str]]:
        return [(FLOATING_IPS, resource.applied["floating_ip"])]

    def look(self, resource: Resource) -> Body | None:
        address = resource.cache.get(FLOATING_IPS, resource.applied["floating_ip"])
        if address is None or address["port_id"] is None:
            return None
        if "port" in resource.data:
            return address if address["port_id"] == resource.data["port"] else None
        port = resource.cache.get(PORTS, address["port_id"])
        return address if port and port["device_id"] == resource.applied["server_id"] else None

    def identity(self, resource: Resource) -> Body:
        return {"id": f"{resource.applied['floating_ip']}:{resource.applied['server_id']}"}

    def _first_port(self, resource: Resource) -> Body:
        server = resource.properties["server_id"]
        record = resource.index.find("server", server)
        ids = reveal(record.properties.get("ports")) if record else None
        if not ids:
            interfaces = resource.cloud.compute.get(f"/servers/{server}/os-interface")["interfaceAttachments"]
            ids = [each["port_id"] for each in interfaces]
        port = resource.cache.fetch(PORTS, ids[0]) if ids else None
        if port is None:
            raise Invalid(f"server {server} has no port for a floating IP", "server_id")
        return port

    def reserve(self, resource: Resource) -> None:
        id = resource.properties["floating_ip"]
        address = resource.cache.fetch(FLOATING_IPS, id)
        foreign = resource.index.find("floatingip", id) is None
        foreign = foreign and not (address and may_take(resource, pointing(address)))
        if address and address["port_id"] and not resource.siblings and foreign:
            raise Invalid(f"the floating IP is in use on port {address['port_id']}, and not by this stack")
        port = self._first_port(resource)
        fixed = next((ip["ip_address"] for ip in port["fixed_ips"] if ":" not in ip["ip_address"]), None)
        resource.data.update({"port": port["id"], "fixed_ip": fixed})

    def create(self, resource: Resource) -> Body:
        if not is_there(resource.context, self._declared(resource)):
            point_floating_ip(
                resource.context, resource.properties["floating_ip"], resource.data["port"], resource.data["fixed_ip"]
            )
        return self.identity(resource)

    def delete(self, resource: Resource) -> None:
        if resource.refresh():
            point_floating_ip(resource.context, resource.applied["floating_ip"], None)

    def adopt(self, resource: Resource, origin: Origin) -> None:
        if resource.live is not None:
            resource.data["port"], resource.data["fixed_ip"] = (
                resource.body["port_id"],
                resource.body["fixed_ip_address"],
            )
