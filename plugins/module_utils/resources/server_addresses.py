"""A server's addresses, put together from Neutron: Nova's copy of them lags behind."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .collections import FLOATING_IPS_OF_PORT, NETWORKS, PORTS, SUBNETS, Body
from .markers import unmarked
from .world import World


def read_ahead(world: World, ports: Iterable[str]) -> None:
    """Reads, with one list for each kind, all that `addresses` needs for these ports."""
    ids = list(ports)
    world.prefetch([(source, id) for id in ids for source in (PORTS, FLOATING_IPS_OF_PORT)])
    world.prefetch((NETWORKS, port["network_id"]) for id in ids if (port := world.get(PORTS, id)))


def _entry(port: Body, address: str, kind: str) -> Body:
    return {
        "addr": address,
        "version": 6 if ":" in address else 4,
        "OS-EXT-IPS:type": kind,
        "OS-EXT-IPS-MAC:mac_addr": port["mac_address"],
    }


def addresses(world: World, ports: Iterable[str], *, detailed: bool = False) -> dict[str, list[Body]]:
    """In Nova's form, by network name. `detailed` is Heat's form: by network id too, with ports and subnets."""
    by_name: dict[str, list[Body]] = {}
    by_id: dict[str, list[Body]] = {}
    for port in filter(None, (world.get(PORTS, id) for id in ports)):
        network = unmarked(world.get(NETWORKS, port["network_id"]) or {})
        floating = (world.get(FLOATING_IPS_OF_PORT, port["id"]) or {"items": []})["items"]
        entries = by_id[port["network_id"]] = by_name.setdefault(network.get("name") or port["network_id"], [])
        for ip in port["fixed_ips"]:
            entries.append(
                _entry(port, ip["ip_address"], "fixed") | (_details(world, port, network) if detailed else {})
            )
            entries += [
                _entry(port, address["floating_ip_address"], "floating") | ({"port": None} if detailed else {})
                for address in floating
                if address["fixed_ip_address"] == ip["ip_address"]
            ]
    return by_name | by_id if detailed else by_name


def _details(world: World, port: Body, network: Body) -> dict[str, Any]:
    subnets = [unmarked(world.get(SUBNETS, ip["subnet_id"]) or {}) for ip in port["fixed_ips"]]
    return {"port": port["id"], "network": network, "subnets": subnets}


def address_lists(world: World, ports: list[str]) -> dict[str, list[str]]:
    """Heat's `networks`: by network name and by id."""
    by_name = {name: [entry["addr"] for entry in entries] for name, entries in addresses(world, ports).items()}
    networks = (world.get(NETWORKS, port["network_id"]) for id in ports if (port := world.get(PORTS, id)))
    return by_name | {network["id"]: by_name[network["name"] or network["id"]] for network in networks if network}
