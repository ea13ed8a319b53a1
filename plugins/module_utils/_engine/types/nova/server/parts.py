"""The ports and floating IP associations that the engine makes for a server's `networks` entries."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from ....cloud.kinds import ONLY_NETWORK
from ....model.context import Context
from ....model.machine import Part
from ....model.resource import Resource
from ....model.schema import Invalid, LookUp, Properties
from ....plan.addresses import natural_order
from ....template.nodes import Values
from ....values import Secret, Unknown, conceal, reveal
from ...neutron.floating_ip_association import FloatingIPAssociation
from ...neutron.net import network_of_subnet
from ...neutron.port import Port
from .interface_order import pair_in_place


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
    try:
        return networks if networks and not allocation else [{"network": look_up(ONLY_NETWORK, "")}]
    except Invalid as mistake:
        raise Invalid(str(mistake), "networks") from None


def _is_unnamed(entry: Any) -> bool:
    return isinstance(entry, dict) and entry.get("port") is None


def network_of(entry: Properties, context: Context) -> Any:
    if entry.get("network") is not None:
        return entry["network"]
    return network_of_subnet(reveal(entry["subnet"]), context, "networks")


def port_properties(server: Properties, entry: Properties, context: Context) -> Properties:
    defaults = {name: prop.default for name, prop in Port.properties.items()}
    extra = _unwrapped(entry.get("port_extra_properties")) or {}
    if isinstance(extra, Unknown):
        raise Invalid("port_extra_properties must be known before the run", "networks")
    address = {"subnet": entry.get("subnet"), "ip_address": entry.get("fixed_ip")}
    secured = reveal(extra.get("port_security_enabled")) is not False
    if not secured and reveal(server["security_groups"]):
        context.warn("A server's security_groups do not filter its ports that have port_security_enabled: false.")
    return (
        defaults
        | extra
        | {
            "network": network_of(entry, context),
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


def lay_out(address: str, server: Properties, held: list[Resource], look_up: LookUp, context: Context) -> Layout:
    """Pairs each entry with the port that it had, so that adding or dropping one disturbs no other."""
    listed = entries(server, look_up)
    wanted = {
        index: reveal(port_properties(server, entry, context))
        for index, entry in enumerate(listed)
        if _is_unnamed(entry)
    }
    ordered = sorted(
        (each for each in held if isinstance(each.type, Port) and each.record.owner),
        key=lambda each: natural_order(each.record.address),
    )
    free = {each.record.address: each for each in sorted(ordered, key=lambda each: not each.record.retired)}
    ports = pair_in_place(address, wanted, held)
    free = {slot: port for slot, port in free.items() if slot not in ports.values()}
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


def _shares_network(wanted: Properties, port: Resource) -> bool:
    return bool(wanted["network"] == port.applied["network"])


def _is_alike(wanted: Properties, port: Resource) -> bool:
    same = all(wanted[name] == port.applied[name] for name in ("fixed_ips", "mac_address", "binding:vnic_type"))
    return same and _shares_network(wanted, port)


def parts_of(address: str, given: Properties, held: list[Resource], look_up: LookUp, context: Context) -> list[Part]:
    layout, named = lay_out(address, given, held, look_up, context), context.types.named

    def port(index: int, server: Properties, values: Values, look_up: LookUp) -> Properties:
        return port_properties(server, entries(server, look_up)[index], context)

    def association(index: int, server: Properties, values: Values, look_up: LookUp) -> Properties:
        return {
            "floatingip_id": entries(server, look_up)[index]["floating_ip"],
            "port_id": port_ids(server, layout, values, look_up)[index],
            "fixed_ip_address": None,
        }

    def with_ports(server: Properties, values: Values, look_up: LookUp) -> Properties:
        return server | {"ports": port_ids(server, layout, values, look_up)}

    parts = [Part(at, named(Port.name), partial(port, index)) for index, at in layout.ports.items()]
    parts += [
        Part(at, named(FloatingIPAssociation.name), partial(association, index), list(layout.ports.values()))
        for index, at in layout.associations.items()
    ]
    return [*parts, Part(address, named("OS::Nova::Server"), with_ports, [part.address for part in parts])]
