"""Records for objects whose state is lost for good, and which are known by their markers alone."""

from __future__ import annotations

from typing import Any

from ..cloud.endpoint import Body
from ..cloud.kinds import FLOATING_IPS, PORTS, ROUTERS
from ..model.context import Context
from ..model.resource_type import ResourceType
from ..state.notes import Data
from ..state.records import Record
from .cinder.volume import Volume
from .cinder.volume_snapshot import VolumeSnapshot
from .neutron.extra_routes import ExtraRouteSet
from .neutron.floating_ip import FloatingIP
from .neutron.forwarding import FORWARD_TYPE, forwards_on
from .neutron.gateways import is_interface
from .neutron.net import Net
from .neutron.port import Port
from .neutron.router import Router
from .neutron.router_interface import RouterInterface
from .neutron.security_group import SecurityGroup
from .neutron.subnet import Subnet
from .neutron.trunk import Trunk
from .nova.server.hidden_servers import check_none_hidden
from .nova.server.server import Server
from .octavia.load_balancer import LoadBalancer

# With no record of what depended on what, types go in an order that always works.
_ORDER = (
    VolumeSnapshot,
    LoadBalancer,
    Server,
    FloatingIP,
    Trunk,
    ExtraRouteSet,
    RouterInterface,
    Router,
    Port,
    Volume,
    Subnet,
    SecurityGroup,
    Net,
)
_FIRST = ("OS::Manila::Share", "OS::Manila::ShareNetwork")
_LAST = ("OS::Keystone::Project", "OS::Keystone::Domain")


def records_of_lost_objects(context: Context, found: list[tuple[ResourceType, Body]], with_links: bool) -> list[Record]:
    volumes = [body["id"] for type, body in found if isinstance(type, Volume)]
    ports = [body["id"] for type, body in found if isinstance(type, Port)]
    check_none_hidden(context, PORTS.read_many(context.cloud, ports).values())
    order = [FORWARD_TYPE, *_FIRST, *(type.name for type in _ORDER)]
    order += [*sorted({type.name for type, _ in found}.difference(order, _LAST)), *_LAST]
    records = []

    def add(type: ResourceType, id: str, data: Data, **given: Any) -> None:
        properties = {name: prop.default for name, prop in type.properties.items()} | given
        later = order[order.index(type.name) + 1 :]
        records.append(Record(id, id, type.name, id, "ready", False, True, properties, depends_on=later, data=data))

    for type, body in found:
        add(type, body["id"], {"made_volumes": volumes} if type.machine else {})
        # A floating IP's forwards, and a router's routes and interfaces, have no marker of their own.
        address = context.cache.get(FLOATING_IPS, body["id"]) if with_links and type.kind == "floatingip" else None
        for forward in forwards_on(context.cloud, address) if address else ():
            add(context.types.named(FORWARD_TYPE), forward["id"], {}, floating_ip=body["id"])
        router = context.cache.get(ROUTERS, body["id"]) if with_links and isinstance(type, Router) else None
        if router and router.get("routes"):
            routes = context.types.named(ExtraRouteSet.name)
            add(routes, f"{body['id']}:routes", {}, router=body["id"], routes=router["routes"])
        for port in filter(is_interface, PORTS.search(context.cloud, device_id=body["id"])) if router else ():
            interface = context.types.named(RouterInterface.name)
            add(interface, f"{body['id']}:port_id={port['id']}", {}, router=body["id"], port=port["id"])
    return records
