"""Routers and their interfaces."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

from ..cloud.errors import NotFound
from ..cloud.gate import Location
from ..state.model import Record
from ..values import is_known, reveal
from .base import Claim, ResourceType, use_of
from .collections import PORTS, PORTS_OF_DEVICE, ROUTERS, Body, Source
from .gateways import floating_ips_behind, gateway_of, is_interface, moves_gateway
from .networks import subnets_of
from .rest import TENANT, VALUE_SPECS, RestType, ports_in_the_way
from .schema import ADMIN_STATE_UP, NAME, TAGS, Invalid, Prop, Properties
from .subject import Subject
from .world import ObjectId, World

ROUTING = "routing"
"""Provided by routers, gateways and interfaces: a floating IP needs a way from its port to its network."""

_AGENTS = "placing agents is left to Neutron's scheduler"
_EXTERNAL_IP = Prop(
    "map",
    fields={"ip_address": Prop(format="ip"), "subnet": Prop(lookup="subnet", api="subnet_id")},
    needs_a_field=True,
)
_GATEWAY = {
    "network": Prop(required=True, lookup="network", api="network_id"),
    "enable_snat": Prop("boolean"),
    "external_fixed_ips": Prop("list", item=_EXTERNAL_IP, unordered=True),
}


def _meets(observed: Any, declared: Any) -> bool:
    """Whether all that is declared is there; Neutron fills in the rest."""
    if isinstance(declared, dict):
        return isinstance(observed, dict) and all(_meets(observed.get(key), item) for key, item in declared.items())
    if isinstance(declared, list):
        return all(any(_meets(other, item) for other in observed or []) for item in declared)
    return declared is None or bool(declared == observed)


def interfaces_of(router: Subject) -> list[Body]:
    return list(filter(is_interface, PORTS.search(router.cloud, device_id=router.id)))


class Router(RestType):
    name = "OS::Neutron::Router"
    kind = "router"
    extension = "router"
    collection = ROUTERS
    counts_as = "routers"
    properties = {
        "name": NAME,
        "external_gateway_info": Prop("map", "update", fields=_GATEWAY, reset=None, detaches=True),
        "value_specs": VALUE_SPECS,
        "admin_state_up": ADMIN_STATE_UP,
        "l3_agent_id": Prop(refused=_AGENTS),
        "l3_agent_ids": Prop("list", refused=_AGENTS),
        "distributed": Prop("boolean"),
        "ha": Prop("boolean"),
        "availability_zone_hints": Prop("list", item=Prop(), unordered=True),
        "tags": TAGS,
        "tenant_id": TENANT,
    }
    extensions = RestType.extensions | {
        "distributed": "dvr",
        "ha": "l3-ha",
        "availability_zone_hints": "router_availability_zone",
    }
    attributes = ("admin_state_up", "external_gateway_info", "name", "status", "tenant_id")

    def provides(self, subject: Subject) -> Iterable[Hashable]:
        return [ROUTING]

    def needs(self, subject: Subject) -> Iterable[Hashable]:
        gateway = subject.properties["external_gateway_info"]
        return [subnets_of(gateway["network"])] if isinstance(gateway, dict) else []

    def read(self, subject: Subject) -> Properties:
        observed, declared = super().read(subject), subject.properties["external_gateway_info"]
        gateway = observed.get("external_gateway_info")
        if declared and is_known(declared) and _meets(gateway, declared):
            observed["external_gateway_info"] = declared
        elif gateway:
            # A member may not ask for these two, so an undo must not send them back unasked.
            given = subject.before["external_gateway_info"] or {}
            observed["external_gateway_info"] = {
                key: value if key == "network" or given.get(key) is not None else None for key, value in gateway.items()
            }
        return observed

    def obstacles(self, subject: Subject) -> dict[ObjectId, str]:
        return ports_in_the_way(interfaces_of(subject))


class RouterInterface(ResourceType):
    name = "OS::Neutron::RouterInterface"
    service = "network"
    extension = "router"
    properties = {
        "router": Prop(required=True, lookup="router", old_names=("router_id",)),
        "subnet": Prop(lookup="subnet", old_names=("subnet_id",)),
        "port": Prop(lookup="port", old_names=("port_id",)),
    }

    def prepare(self, properties: Properties, world: World) -> Properties:
        if (properties["subnet"] is None) == (properties["port"] is None):
            raise Invalid("give either subnet or port", "subnet")
        return properties

    def _end(self, properties: Properties) -> tuple[str, Any]:
        return ("subnet_id", properties["subnet"]) if properties["subnet"] else ("port_id", properties["port"])

    def _identity(self, subject: Subject) -> Body:
        key, value = self._end(subject.before)
        return {"id": f"{subject.before['router']}:{key}={value}"}

    def _subnets(self, subject: Subject) -> list[str]:
        """The IPv6 subnets of one network share a port, though each has an interface of its own."""
        held = [ip["subnet_id"] for ip in subject.live["fixed_ips"]] if subject.live else []
        return [id for id in held if subject.before["subnet"] in (None, id)]

    def stirred(self, subject: Subject) -> dict[str, str]:
        subnet = subject.world.outlook.planned.get(("subnet", subject.properties["subnet"]))
        return {"subnet": "follows its subnet's new gateway"} if subnet and moves_gateway(subnet) else {}

    def vet(self, subject: Subject) -> None:
        subnet = subject.world.outlook.planned.get(("subnet", subject.properties["subnet"]))
        if subnet is None or subnet.properties["value_specs"]:
            return
        if subnet.properties["gateway_ip"] == "":
            raise Invalid("its subnet has no gateway_ip for the router to take. Give it one, or name a port", "subnet")
        if subnet.properties["ipv6_address_mode"] and subnet.properties["ipv6_ra_mode"] is None:
            raise Invalid("its subnet expects a router outside Neutron. Give the subnet an ipv6_ra_mode", "subnet")

    def quota(self, subject: Subject) -> dict[str, int]:
        return {"ports": 1} if subject.properties["subnet"] else {}

    def provides(self, subject: Subject) -> Iterable[Hashable]:
        return [ROUTING]

    def wants(self, subject: Subject) -> Iterable[Claim]:
        return [("router interface", self._end(subject.properties)[1])]

    def holds(self, subject: Subject) -> Iterable[Claim]:
        gateway = [gateway_of(subject.before["subnet"])] if subject.before["subnet"] else []
        return [*self.wants(subject), *gateway, *(use_of("subnet", id) for id in self._subnets(subject))]

    def locations(self, subject: Subject) -> Iterable[Location]:
        return [ROUTERS.location(subject.before["router"], "interface", self._end(subject.before)[1])]

    def takes_along(self, subject: Subject) -> Iterable[ObjectId]:
        return [("port", subject.before["port"])] if subject.before["port"] else []

    def watches(self, world: World, record: Record) -> Iterable[tuple[Source, str]]:
        return [(PORTS_OF_DEVICE, reveal(record.properties["router"]))]

    def look(self, subject: Subject) -> Body | None:
        key, value = self._end(subject.before)
        for port in (subject.world.get(PORTS_OF_DEVICE, subject.before["router"]) or {"items": []})["items"]:
            ends = [port["id"]] if key == "port_id" else [ip["subnet_id"] for ip in port["fixed_ips"]]
            if value in ends and is_interface(port):
                return dict(port)
        return None

    def find(self, subject: Subject) -> list[Body]:
        return [self._identity(subject)] if subject.refresh() else []

    def attribute(self, subject: Subject, name: str) -> Any:
        return None

    def reserve(self, subject: Subject) -> None:
        if subject.refresh():
            raise Invalid(f"the router has this interface already (port {subject.body['id']}), and not from this stack")

    def create(self, subject: Subject) -> Body:
        path = f"{ROUTERS.url(subject.properties['router'])}/add_router_interface"
        subject.cloud.network.put(path, dict([self._end(subject.properties)]), repeatable=False)
        subject.world.forget(PORTS_OF_DEVICE, subject.properties["router"])
        return self._identity(subject)

    def delete(self, subject: Subject) -> None:
        (key, value), router = self._end(subject.before), subject.before["router"]
        # If two subnets leave a port that they share at once, Neutron keeps the port, with no address.
        port = (subject.live or {}).get("id", value)
        try:
            with subject.world.turn(("interface", port)):
                subject.cloud.network.put(f"{ROUTERS.url(router)}/remove_router_interface", {key: value})
        except NotFound:
            return
        finally:
            # Neutron deletes the interface's port with it, also one that the template made.
            subject.world.forget(PORTS, value)
            subject.world.forget(PORTS_OF_DEVICE, router)

    def obstacles(self, subject: Subject) -> dict[ObjectId, str]:
        return {
            ("floatingip", ip["id"]): f"floating IP {ip['floating_ip_address']} ({ip['id']}) on port {ip['port_id']}"
            for ip in floating_ips_behind(subject.cloud, subject.before["router"], self._subnets(subject))
        }


TYPES = (Router(), RouterInterface())
