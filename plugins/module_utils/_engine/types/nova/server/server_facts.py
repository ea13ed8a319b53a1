"""What a module's result tells of each server."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ....cloud.endpoint import Body
from ....model.context import Context
from ....model.resource import Resource
from ....state.records import Record
from ....values import MASK, Secret, hidden_lookups, is_secret, secret_texts, shown
from ...neutron.net import Net
from ...neutron.port import Port
from .server_addresses import addresses, read_ahead
from .server_table import declared_ports
from .server_traits import read_servers, traits_of


def _hidden_networks(records: list[Record]) -> set[str]:
    """The names that a nested template hides are known from the records alone."""
    names = secret_texts([each.properties.get("name") for each in records if each.type == Net.name])
    for record in records:
        ids = hidden_lookups(record.lookups, record.properties)
        names |= {key.removeprefix("network:") for key, id in record.lookups.items() if id in ids}
    return names


def _masked(by_network: Mapping[str, list[Body]], hidden_networks: set[str], secrets: set[str]) -> dict[str, Any]:
    """Hidden networks are numbered from the second on, so that each keeps its addresses."""
    hidden = [name for name in by_network if name in hidden_networks or is_secret(name)]
    names = {name: f"{MASK} {number}" if number > 1 else MASK for number, name in enumerate(hidden, 1)}
    return {
        names.get(name, name): [
            entry | {key: MASK for key in ("addr", "OS-EXT-IPS-MAC:mac_addr") if entry[key] in secrets}
            for entry in entries
        ]
        for name, entries in by_network.items()
    }


def describe_servers(context: Context, records: list[Record], network: str | None) -> list[dict[str, Any]]:
    servers = [each for each in records if each.type in context.types.machines and each.id and not each.retired]
    resources = [
        Resource(context, context.types.named(each.type), each, each.properties)
        for each in servers
        if each.phase != "gone"
    ]
    read_ahead(context, (port for resource in resources for port in declared_ports(resource.applied)))
    hidden_networks = _hidden_networks(records)
    floating = secret_texts([each.properties.get("floating_ip_address") for each in records])
    by_id = {each.id: each for each in records if each.type == Port.name}
    live = read_servers(context, [resource.id for resource in resources])
    secrets = secret_texts([[each.properties, each.data] for each in records])

    def describe(resource: Resource) -> dict[str, Any]:
        ports, name = declared_ports(resource.applied), resource.declared.get("name")
        around = (by_id[port].properties for port in ports if port in by_id)
        given = secret_texts([resource.declared, *around]) if secrets else set()
        plain = addresses(context, ports)
        masked = _masked(plain, hidden_networks, given | floating)
        facts: dict[str, Any] = {"address": resource.record.address, "id": resource.id, "addresses": masked}
        if "rebuilt_at" in resource.data:
            facts["rebuilt_at"] = resource.data["rebuilt_at"]
        facts |= traits_of(resource, live.get(resource.id, {}), secrets)
        if network:
            # The keys of `addresses` do not tell this if the network's name is hidden.
            wanted = {entry["addr"] for entry in plain.get(network, ())}
            facts["on_network"] = [each for listed in masked.values() for each in listed if each["addr"] in wanted]
        return facts | {"name": shown(name) if isinstance(name, Secret) else resource.name}

    return list(map(describe, resources))
