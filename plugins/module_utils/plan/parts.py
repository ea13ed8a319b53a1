"""The ports and floating IP associations that the engine makes for a server's `networks` entries."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..resources.collections import SUBNETS
from ..resources.registry import BY_NAME
from ..resources.schema import Invalid, LookUp, Properties
from ..resources.subject import Subject
from ..resources.world import World
from ..template.nodes import Values
from ..values import UNKNOWN, Secret, Unknown, conceal, reveal
from .addresses import natural_order
from .resolving import ONLY_NETWORK

PORT = BY_NAME["OS::Neutron::Port"]
ASSOCIATION = BY_NAME["OS::Neutron::FloatingIPAssociation"]


@dataclass(frozen=True)
class Layout:
    """By the index of the entry, the address of each part."""

    ports: Mapping[int, str]
    associations: Mapping[int, str]


def _unwrapped(value: Any) -> Any:
    """A secret list or map as a list or map of secrets."""
    if not isinstance(value, Secret):
        return value
    if isinstance(value.value, dict):
        return {key: None if item is None else conceal(item) for key, item in value.value.items()}
    return [conceal(item) for item in value.value]


def entries(server: Properties, look_up: LookUp) -> list[Any]:
    """One for each interface. An entry that is not known yet must turn out to give a port."""
    networks = _unwrapped(server["networks"])
    if isinstance(networks, Unknown):
        return []
    networks = [_unwrapped(entry) for entry in networks]
    allocation = reveal(networks[0]["allocate_network"]) if networks and isinstance(networks[0], dict) else None
    if allocation == "none":
        return []
    return networks if networks and not allocation else [{"network": look_up(ONLY_NETWORK, "")}]


def _is_unnamed(entry: Any) -> bool:
    return isinstance(entry, dict) and entry.get("port") is None


def network_of(entry: Properties, world: World) -> Any:
    if entry.get("network") is not None:
        return entry["network"]
    subnet = reveal(entry["subnet"])
    planned = world.outlook.planned.get(("subnet", subnet))
    if planned and (isinstance(subnet, Unknown) or world.offline):
        return planned.declared.get("network", UNKNOWN)
    if isinstance(subnet, Unknown):
        return UNKNOWN
    if world.offline:
        return f"the network of {subnet}"
    body = world.get(SUBNETS, subnet)
    if body is None:
        raise Invalid(f"subnet {subnet} no longer exists", "networks")
    return body["network_id"]


def port_properties(server: Properties, entry: Properties, world: World) -> Properties:
    defaults = {name: prop.default for name, prop in PORT.properties.items()}
    extra = _unwrapped(entry.get("port_extra_properties")) or {}
    if isinstance(extra, Unknown):
        raise Invalid("port_extra_properties must be known before the run", "networks")
    address = {"subnet": entry.get("subnet"), "ip_address": entry.get("fixed_ip")}
    secured = reveal(extra.get("port_security_enabled")) is not False
    return (
        defaults
        | extra
        | {
            "network": network_of(entry, world),
            "fixed_ips": [address] if any(address.values()) else None,
            "security_groups": (server["security_groups"] or None) if secured else None,
        }
    )


def port_ids(server: Properties, layout: Layout, values: Values, look_up: LookUp) -> Any:
    if isinstance(server["networks"], Unknown):
        return server["networks"]
    ids = []
    for index, entry in enumerate(entries(server, look_up)):
        if index in layout.ports:
            ids.append(values.reference(layout.ports[index]))
        elif _is_unnamed(entry) or (
            isinstance(entry, dict) and entry.get("floating_ip") and index not in layout.associations
        ):
            raise Invalid("an entry of networks that the plan could not know must give just a port", "networks")
        else:
            ids.append(reveal(entry["port"]) if isinstance(entry, dict) else entry)
    return ids


def lay_out(address: str, server: Properties, held: list[Subject], look_up: LookUp, world: World) -> Layout:
    """Pairs each entry with the port that it had, so that adding or dropping one disturbs no other."""
    listed = entries(server, look_up)
    wanted = {
        index: reveal(port_properties(server, entry, world)) for index, entry in enumerate(listed) if _is_unnamed(entry)
    }
    ordered = sorted((each for each in held if each.type is PORT), key=lambda each: natural_order(each.record.address))
    free = {each.record.address: each for each in sorted(ordered, key=lambda each: not each.record.retired)}
    ports: dict[int, str] = {}
    for fits in (_is_alike, _shares_network):
        for index in [index for index in wanted if index not in ports]:
            if slot := next((slot for slot, port in free.items() if fits(wanted[index], port)), None):
                ports[index] = slot
                del free[slot]
    unused = (slot for number in itertools.count() if (slot := f"{address}/@port{number}") not in ports.values())
    for index in sorted(wanted.keys() - ports.keys()):
        ports[index] = next(unused)
    floating = [index for index, entry in enumerate(listed) if isinstance(entry, dict) and entry.get("floating_ip")]
    return Layout(dict(sorted(ports.items())), {index: f"{address}/@floating{index}" for index in floating})


def _shares_network(wanted: Properties, port: Subject) -> bool:
    return bool(wanted["network"] == port.before["network"])


def _is_alike(wanted: Properties, port: Subject) -> bool:
    same = all(wanted[name] == port.before[name] for name in ("fixed_ips", "mac_address", "binding:vnic_type"))
    return same and _shares_network(wanted, port)
