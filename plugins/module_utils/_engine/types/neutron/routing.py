"""The links around a router, and how they lean on each other.

A floating IP, and each of its port forwards, leans on a router's gateway and on its interface to the port's subnet. A
route leans on the interface or the gateway behind which its next hop is. Neutron cuts no link that another leans on.
"""

from __future__ import annotations

import ipaddress
from collections.abc import Collection
from typing import Any

from ...cloud.endpoint import Body
from ...cloud.kinds import FLOATING_IPS, NETWORKS, PORTS, PORTS_OF_DEVICE, ROUTERS, SUBNETS
from ...model.context import Context
from ...model.link_index import Link
from ...model.schema import network_of_cidr
from ...values import UNKNOWN, Unknown
from .forwarding import FORWARD, forwards_in_words
from .gateways import is_interface

FLOATING, GATEWAY, INTERFACE, ROUTE = "floating IP's port", "gateway", "router interface", "route"


def pointing(address: Body) -> Link:
    return FLOATING, address["id"], address["port_id"], address["fixed_ip_address"]


def floating_link(context: Context, id: Any, port: Any, fixed_ip: Any) -> Link:
    """With no `fixed_ip`, any address of the port will do."""
    address = context.cache.get(FLOATING_IPS, id) if isinstance(id, str) and not fixed_ip else None
    return pointing(address) if address and address["port_id"] == port else (FLOATING, id, port, fixed_ip)


def in_words(context: Context, addresses: Collection[Body]) -> dict[Link, str]:
    """The links of these floating IPs."""
    return {
        pointing(each): f"floating IP {each['floating_ip_address']} ({each['id']}) on port {each['port_id']}"
        for each in addresses
        if each["port_id"]
    } | {link: words for each in addresses for link, words in forwards_in_words(context.cloud, each).items()}


def own_floating_ips(context: Context, port: str) -> dict[Link, str]:
    """The stack's links to the port. Neutron drops a forward with the port or its address, and does not say so."""
    return {link: "" for link in context.outlook.links.holders if link[0] in (FLOATING, FORWARD) and link[2] == port}


def gateway_network(router: Body | None) -> str | None:
    return ((router or {}).get("external_gateway_info") or {}).get("network_id")


def route_link(router: Any, route: Body) -> Link:
    return ROUTE, router, network_of_cidr(route["destination"]), route["nexthop"]


def _of_subnet(context: Context, subnet: Any, name: str, field: str) -> Any:
    planned = context.outlook.planned.get(("subnet", subnet))
    if isinstance(subnet, Unknown):
        return (planned.properties[name] if planned else None) or UNKNOWN
    return (context.cache.get(SUBNETS, subnet) or {}).get(field, UNKNOWN)


def cidr_of(context: Context, subnet: Any) -> Any:
    return _of_subnet(context, subnet, "cidr", "cidr")


def network_of_subnet(context: Context, subnet: Any) -> Any:
    return _of_subnet(context, subnet, "network", "network_id")


def overlap(one: Any, other: Any) -> bool:
    """Of two CIDRs or addresses that are known."""
    if not (isinstance(one, str) and isinstance(other, str)):
        return False
    return ipaddress.ip_network(one, strict=False).overlaps(ipaddress.ip_network(other, strict=False))


def _subnets_of_network(context: Context, network: Any) -> list[Any]:
    there = (context.cache.get(NETWORKS, network) or {}).get("subnets", []) if isinstance(network, str) else []
    new = [
        id
        for (kind, id), planned in context.outlook.planned.items()
        if kind == "subnet" and isinstance(id, Unknown) and planned.properties["network"] == network
    ]
    return [id for id in there if ("subnet", id) not in context.outlook.doomed] + new


def subnets_of_port(context: Context, port: Any) -> list[Any]:
    """Those in which the port may have an address after the run."""
    planned, body = context.outlook.planned.get(("port", port)), None
    if isinstance(port, str):
        body = context.cache.get(PORTS, port)
    if planned is None or (body and "fixed_ips" not in planned.changed):
        return [ip["subnet_id"] for ip in body["fixed_ips"]] if body else [UNKNOWN]
    possible, entries = _subnets_of_network(context, planned.properties["network"]), planned.properties["fixed_ips"]
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        return possible or [UNKNOWN]
    found = [entry["subnet"] for entry in entries if entry["subnet"]]
    for address in (entry["ip_address"] for entry in entries if not entry["subnet"]):
        found += [id for id in possible if overlap(cidr_of(context, id), address)] or possible
    return found or [UNKNOWN]


def subnets_joined(context: Context, interface: Link) -> list[Any]:
    """By an interface of the goal."""
    return [interface[3]] if interface[2] == "subnet_id" else subnets_of_port(context, interface[3])


def subnets_held(context: Context, interface: Link) -> list[str]:
    """By an interface that the cloud has."""
    port = context.cache.get(PORTS, str(interface[3])) if interface[2] == "port_id" else None
    return [ip["subnet_id"] for ip in port["fixed_ips"]] if port else [str(interface[3])]


def _interface_ports(context: Context, router: str) -> list[Body]:
    return list(filter(is_interface, (context.cache.get(PORTS_OF_DEVICE, router) or {"items": []})["items"]))


def _routes(context: Context, router: str, subnets: Collection[str], inside: bool = True) -> dict[Link, str]:
    """Those whose next hop is inside one of the subnets, or else outside them all."""
    return {
        route_link(router, route): f"the route to {route['destination']} through {route['nexthop']}"
        for route in (context.cache.get(ROUTERS, router) or {}).get("routes", [])
        if any(overlap(cidr_of(context, id), route["nexthop"]) for id in subnets) == inside
    }


def leaning_on_interface(context: Context, router: str, subnets: Collection[str]) -> dict[Link, str]:
    floating = in_words(context, FLOATING_IPS.search(context.cloud, router_id=router))
    ports = PORTS.read_many(context.cloud, {str(link[2]) for link in floating})
    inside = {
        (id, ip["ip_address"]) for id, port in ports.items() for ip in port["fixed_ips"] if ip["subnet_id"] in subnets
    }
    return {link: words for link, words in floating.items() if link[2:4] in inside} | _routes(context, router, subnets)


def leaning_on_gateway(context: Context, router: str) -> dict[Link, str]:
    inner = [ip["subnet_id"] for port in _interface_ports(context, router) for ip in port["fixed_ips"]]
    routes = _routes(context, router, inner, inside=False)
    return in_words(context, FLOATING_IPS.search(context.cloud, router_id=router)) | routes


def in_the_way_of_gateway(context: Context, router: Any, network: Any) -> dict[Link, str]:
    """Of giving the router a gateway on that network, or none."""
    now = gateway_network(context.cache.get(ROUTERS, router)) if isinstance(router, str) else None
    return {} if now in (None, network) else leaning_on_gateway(context, router)


def in_the_way_of_floating_ip(context: Context, port: Any) -> dict[Link, str]:
    """Neutron could choose a router that is about to leave the port's subnet, or to lose its gateway."""
    links = context.outlook.links
    if not (links.of_kind(INTERFACE, links.going) or links.of_kind(GATEWAY, links.going)):
        return {}
    subnets = set(subnets_of_port(context, port))
    found: dict[Link, str] = {}
    for interface in links.of_kind(INTERFACE, links.holders):
        if subnets.intersection(subnets_held(context, interface)):
            gateways = [link for link in links.of_kind(GATEWAY, links.going) if link[1] == interface[1]]
            found |= dict.fromkeys([interface] if interface in links.going else gateways, "")
    return found


def _may_be(one: Any, other: Any) -> bool:
    return UNKNOWN in (one, other) or bool(one == other)


def _subnets_after(context: Context, router: Any) -> list[Any]:
    """Those that the router may be on after the run."""
    links = context.outlook.links
    declared = [link for link in links.of_kind(INTERFACE) if _may_be(link[1], router)]
    cut = [link for link in links.of_kind(INTERFACE, links.going | links.standing_back) if link[1] == router]
    lost = {id for link in cut for id in subnets_held(context, link)}
    ports = _interface_ports(context, router) if isinstance(router, str) else []
    staying = [ip["subnet_id"] for port in ports for ip in port["fixed_ips"] if ip["subnet_id"] not in lost]
    return staying + [id for link in declared for id in subnets_joined(context, link)]


def _may_have_gateway(context: Context, router: Any, network: Any = UNKNOWN) -> bool:
    links = context.outlook.links
    if any(_may_be(link[1], router) and _may_be(link[2], network) for link in links.of_kind(GATEWAY)):
        return True
    now = gateway_network(context.cache.get(ROUTERS, router)) if isinstance(router, str) else None
    return now is not None and _may_be(now, network) and (GATEWAY, router, now) not in links.going


def why_floating_ip_is_stranded(context: Context, link: Link) -> str | None:
    address = context.cache.get(FLOATING_IPS, str(link[1])) or {}
    if not address.get("router_id"):
        return None
    subnets, network = subnets_of_port(context, link[2]), address["floating_network_id"]
    inner = {network_of_subnet(context, id) for id in subnets} - {UNKNOWN}
    ports = (port for id in inner if isinstance(id, str) for port in PORTS.search(context.cloud, network_id=id))
    routers = {port["device_id"] for port in ports if is_interface(port)}
    for router in {address["router_id"], *routers, *(each[1] for each in context.outlook.links.of_kind(INTERFACE))}:
        joined = _subnets_after(context, router)
        is_joined = any(_may_be(one, other) for one in joined for other in subnets)
        if is_joined and _may_have_gateway(context, router, network):
            return None
    return (
        f"floating IP {address['floating_ip_address']} needs a router with an interface on its port's subnet and a "
        f"gateway to its network, and the template leaves it none"
    )


def why_route_is_stranded(context: Context, link: Link) -> str | None:
    router, nexthop = str(link[1]), link[3]
    cidrs = [cidr_of(context, id) for id in _subnets_after(context, router)]
    if any(not isinstance(cidr, str) or overlap(cidr, nexthop) for cidr in cidrs):
        return None
    inner = [ip["subnet_id"] for port in _interface_ports(context, router) for ip in port["fixed_ips"]]
    if link in _routes(context, router, inner, inside=False) and _may_have_gateway(context, router):
        return None
    return f"the route to {link[2]} needs its router on the subnet of {nexthop}, and the template takes it off"
