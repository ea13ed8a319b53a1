"""A server's addresses, put together from Neutron: Nova's copy of them lags behind."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ....cloud.endpoint import Body
from ....cloud.kinds import FLOATING_IPS_OF_PORT, NETWORKS, PORTS, SUBNETS
from ....model.context import Context
from ....model.markers import unmarked


def read_ahead(context: Context, ports: Iterable[str]) -> None:
    """Reads, with one list for each kind, all that `addresses` needs for these ports."""
    ids = list(ports)
    context.cache.prefetch([(source, id) for id in ids for source in (PORTS, FLOATING_IPS_OF_PORT)])
    context.cache.prefetch((NETWORKS, port["network_id"]) for id in ids if (port := context.cache.get(PORTS, id)))


def _entry(port: Body, address: str, label: str) -> Body:
    return {
        "addr": address,
        "version": 6 if ":" in address else 4,
        "OS-EXT-IPS:type": label,
        "OS-EXT-IPS-MAC:mac_addr": port["mac_address"],
    }


def addresses(context: Context, ports: Iterable[str], *, detailed: bool = False) -> dict[str, list[Body]]:
    """In Nova's form, by network name. `detailed` is Heat's form: by network id too, with ports and subnets."""
    by_name: dict[str, list[Body]] = {}
    by_id: dict[str, list[Body]] = {}
    for port in filter(None, (context.cache.get(PORTS, id) for id in ports)):
        network = unmarked(context.cache.get(NETWORKS, port["network_id"]) or {})
        floating = (context.cache.get(FLOATING_IPS_OF_PORT, port["id"]) or {"items": []})["items"]
        entries = by_id[port["network_id"]] = by_name.setdefault(network.get("name") or port["network_id"], [])
        for ip in port["fixed_ips"]:
            entries.append(
                _entry(port, ip["ip_address"], "fixed") | (_details(context, port, network) if detailed else {})
            )
            entries += [
                _entry(port, address["floating_ip_address"], "floating") | ({"port": None} if detailed else {})
                for address in floating
                if address["fixed_ip_address"] == ip["ip_address"]
            ]
    return by_name | by_id if detailed else by_name


def _details(context: Context, port: Body, network: Body) -> dict[str, Any]:
    subnets = [unmarked(context.cache.get(SUBNETS, ip["subnet_id"]) or {}) for ip in port["fixed_ips"]]
    return {"port": port["id"], "network": network, "subnets": subnets}


def address_lists(context: Context, ports: list[str]) -> dict[str, list[str]]:
    """Heat's `networks`: by network name and by id."""
    by_name = {name: [entry["addr"] for entry in entries] for name, entries in addresses(context, ports).items()}
    networks = (
        context.cache.get(NETWORKS, port["network_id"]) for id in ports if (port := context.cache.get(PORTS, id))
    )
    return by_name | {network["id"]: by_name[network["name"] or network["id"]] for network in networks if network}
