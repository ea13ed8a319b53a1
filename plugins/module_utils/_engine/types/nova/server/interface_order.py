"""The order of a server's interfaces. Nova adds one only at the end, so another order costs detaches."""

from __future__ import annotations

from collections.abc import Mapping

from ....model.resource import Resource
from ....model.resource_type import Effect
from ....model.schema import Properties
from ....values import reveal
from .server_devices import count_in_order
from .server_table import declared_ports, per_port


def pair_in_place(address: str, wanted: Mapping[int, Properties], held: list[Resource]) -> dict[int, str]:
    """By `networks` entry, the address of its port, on each network whose ports meet the entries as they stand.

    `held` are the servers at the address, and their parts.
    """
    servers = [each.record for each in held if each.type.machine]
    if not servers:
        return {}
    # The order before an unfinished run, so that its second try and its undo pair them as it did.
    server = min(servers, key=lambda record: (not record.committed, record.retired))
    order = (server.saved or {}).get("ports") or reveal(server.properties.get("ports")) or []
    own = {each.record.id: each for each in held if each.record.owner == address and not each.record.retired}
    interfaces = [own[id] for id in order if isinstance(id, str) and id in own]
    paired: dict[int, str] = {}
    for network in {port.applied["network"] for port in interfaces}:
        entries = [index for index, entry in wanted.items() if entry["network"] == network]
        ports = [port for port in interfaces if port.applied["network"] == network]
        pairs = list(zip(entries, ports, strict=False))
        if len(entries) == len(ports) and all(_meets(port, wanted[index]) for index, port in pairs):
            paired |= {index: port.record.address for index, port in pairs}
    return paired


def _meets(port: Resource, wanted: Properties) -> bool:
    """The entry asks for no address that the port lacks, and for nothing else that the port was not given."""
    [asked] = wanted["fixed_ips"] or [{}]
    has_address = wanted["fixed_ips"] in (None, port.applied["fixed_ips"]) or any(
        asked["subnet"] in (None, ip["subnet_id"]) and asked["ip_address"] in (None, ip["ip_address"])
        for ip in (port.live or {}).get("fixed_ips", ())
    )
    others = wanted.keys() - {"fixed_ips", "security_groups"}
    return has_address and all(wanted[name] == port.applied[name] for name in others)


def show_reattached(resource: Resource, bound: list[str], effect: Effect) -> None:
    """Adds to the effect the interfaces that stay, and that `set_ports` will nevertheless take off for a moment."""
    wanted, order = declared_ports(resource.properties), resource.data.get("order") or bound
    tags, old_tags = per_port(resource.properties, "tag"), per_port(resource.applied, "tag")
    if wanted == resource.applied["ports"] and tags == old_tags and not resource.undoing:
        return
    attached = sorted(bound, key=lambda port: order.index(port) if port in order else len(order))
    staying = [port for port in attached if port in wanted and tags.get(port) == old_tags.get(port)]
    behind = wanted[count_in_order(wanted, staying) :]
    if numbers := [str(number) for number, port in enumerate(attached, 1) if port in behind]:
        which = f"interface {numbers[0]} is" if len(numbers) == 1 else f"interfaces {', '.join(numbers)} are"
        words = f"its {which} detached and attached again, as Nova cannot change the place or the tag of one"
        effect.reason = "; ".join(filter(None, [effect.reason, words]))
        effect.stops, effect.downtime = effect.downtime, True
