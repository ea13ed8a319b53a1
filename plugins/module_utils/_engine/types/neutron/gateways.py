"""A subnet's gateway address, and the router's interface that holds it."""

from __future__ import annotations

import ipaddress
from typing import Any

from ...cloud.endpoint import Body, Related
from ...cloud.kinds import PORTS
from ...model.facets import Claim
from ...model.resource import Resource
from ...model.schema import KEEP
from ...model.updates import value_to_send, values_given

_PORTS_OF_NETWORK = Related(PORTS, "network_id")
_INTERFACE_OWNERS = (
    "network:router_interface",
    "network:router_interface_distributed",
    "network:ha_router_replicated_interface",
)


def is_interface(port: Body) -> bool:
    """A router's other ports, for its gateway, for SNAT and for HA, are Neutron's to make and to remove."""
    return port["device_owner"] in _INTERFACE_OWNERS


def gateway_of(subnet: Any) -> Claim:
    """Neutron changes no gateway_ip that a router holds."""
    return ("gateway address", subnet)


def gateway_to_send(subnet: Resource) -> Any:
    """A template that has ceased to name one gets Neutron's choice, as a new subnet would."""
    wanted = value_to_send(subnet, "gateway_ip")
    if wanted is not KEEP or subnet.live is None or all(each is None for each in values_given(subnet, "gateway_ip")):
        return wanted
    block = ipaddress.ip_network(subnet.live["cidr"])
    return str(block[block.version == 4]) if block.num_addresses > 2 else KEEP


def moves_gateway(subnet: Resource) -> bool:
    """A template may come to name the gateway that its subnet has, or cease to name it."""
    wanted = gateway_to_send(subnet) if "gateway_ip" in subnet.changed else KEEP
    return wanted is not KEEP and (subnet.live is None or (wanted or None) != subnet.live["gateway_ip"])


def _port_at(subnet: Resource, address: Any) -> Body | None:
    ports = (subnet.cache.get(_PORTS_OF_NETWORK, subnet.body["network_id"]) or {"items": []})["items"]
    return next((port for port in ports if {"subnet_id": subnet.id, "ip_address": address} in port["fixed_ips"]), None)


def why_gateway_stays(subnet: Resource, wanted: Any) -> str | None:
    """The stack's own interface is made anew around the change."""
    port = _port_at(subnet, subnet.body["gateway_ip"])
    if port is None or not is_interface(port):
        return None
    router = port["device_id"]
    held = f"gateway_ip cannot change while router {router} holds it"
    ends = (f"{router}:subnet_id={subnet.id}", f"{router}:port_id={port['id']}")
    records = (subnet.index.find("OS::Neutron::RouterInterface", id) for id in ends)
    if not any(record and not record.external for record in records):
        return f"{held} on port {port['id']}. Take the router off the subnet first"
    if not subnet.undoing and (taken := _port_at(subnet, wanted)):
        return f"{held}, and port {taken['id']} has the new address. Choose one that is free"
    return None


def as_ranges(pools: list[Body]) -> list[range]:
    ends = ([int(ipaddress.ip_address(pool[end])) for end in ("start", "end")] for pool in pools)
    return [range(first, last + 1) for first, last in ends]


def _without(pools: list[range], gateway: str | None) -> list[range]:
    cut = int(ipaddress.ip_address(gateway)) if gateway else -1
    halves = ([range(pool.start, cut), range(cut + 1, pool.stop)] if cut in pool else [pool] for pool in pools)
    return [span for spans in halves for span in spans if span]


def default_pools(cidr: str, gateway: str | None) -> list[range]:
    """`gateway` is None for Neutron's choice, and empty for none."""
    block = ipaddress.ip_network(cidr, strict=False)
    first, end = int(block.network_address), int(block.broadcast_address) + 1
    if block.num_addresses <= 2:
        return [range(first, end)]
    is_ipv4 = block.version == 4
    return _without([range(first + 1, end - is_ipv4)], str(block[is_ipv4]) if gateway is None else gateway)


def pools_around(subnet: Body, gateway: str | None) -> list[Body]:
    """Neutron leaves the gateway out of a new subnet's pools, but does not move them when the gateway changes."""
    held, address = as_ranges(subnet["allocation_pools"]), type(ipaddress.ip_network(subnet["cidr"]).network_address)
    is_neutrons_choice = set(held) == set(default_pools(subnet["cidr"], subnet["gateway_ip"] or ""))
    pools = default_pools(subnet["cidr"], gateway or "") if is_neutrons_choice else _without(held, gateway)
    return [{"start": str(address(pool.start)), "end": str(address(pool.stop - 1))} for pool in pools]
