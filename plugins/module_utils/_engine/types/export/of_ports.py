"""Drafts of ports, trunks and floating IPs. A plain port of a server is just an entry of its `networks`."""

from __future__ import annotations

import re

from ...cloud.endpoint import Body
from ...model.markers import unmarked
from ...model.schema import Properties
from ..neutron.floating_ip import FloatingIP
from ..neutron.floating_ip_association import FloatingIPAssociation
from ..neutron.port import EXTRA_PROPERTIES, Port
from ..neutron.port_binding import PAIRS, VNIC_TYPE, is_on_metal
from ..neutron.slaac import derives_addresses
from ..neutron.trunk import Trunk
from .drafts import Drafts, Ref, from_body, given
from .selection import is_bound

_MADE_FOR_AN_ENTRY = re.compile(r"(.*-port-?\d+|.*-[0-9a-f]{12})?")
"""The names that Nova, Heat and this engine give."""


def _addresses(drafts: Drafts, port: Body) -> list[Properties]:
    """On another project's network a member may not ask for an address, so a template with one would serve once."""
    listing = drafts.listing
    subnets = ((ip, listing.get("subnet", ip["subnet_id"])) for ip in port["fixed_ips"])
    chosen = [ip for ip, subnet in subnets if not (subnet and derives_addresses(subnet))]
    offered = listing.where("subnet", "network_id", port["network_id"])
    if not chosen and not all(map(derives_addresses, offered)):
        return [{"subnet": Ref("subnet", ip["subnet_id"])} for ip in port["fixed_ips"]]
    if listing.is_own(listing.get("network", port["network_id"])):
        return [{"ip_address": ip["ip_address"]} for ip in sorted(chosen, key=lambda ip: ip["ip_address"])]
    is_usual = len({":" in ip["ip_address"] for ip in chosen}) == len(chosen)
    return [] if is_usual else [{"subnet": Ref("subnet", ip["subnet_id"])} for ip in chosen]


def _extras(drafts: Drafts, port: Body) -> Properties:
    without = ["mac_address", "propagate_uplink_status", *([VNIC_TYPE] if is_on_metal(port) else [])]
    network = drafts.listing.get("network", port["network_id"])
    if port.get("port_security_enabled") and network.get("port_security_enabled", True):
        without.append("port_security_enabled")
    extras = from_body(EXTRA_PROPERTIES, port, without)
    for pair in extras.get(PAIRS, ()):
        if pair.get("mac_address") == port["mac_address"]:
            del pair["mac_address"]
    if not port["fixed_ips"] and network.get("subnets") and port.get("ip_allocation") != "deferred":
        extras["no_fixed_ips"] = True
    return extras


def groups_of(drafts: Drafts, port: Body) -> list[Ref] | None:
    """None where a template need not say."""
    ids, listing = port.get("security_groups", []), drafts.listing
    names = {id: listing.get("security_group", id).get("name", "") for id in ids}
    if not port.get("port_security_enabled", True) or "security_groups" not in port or [*names.values()] == ["default"]:
        return None
    return [Ref("security_group", id) for id in sorted(ids, key=lambda id: (names[id], id))]


def _floating_ips(drafts: Drafts, port: Body) -> list[Body]:
    held = drafts.listing.where("floatingip", "port_id", port["id"])
    return [each for each in held if drafts.has("floatingip", each["id"]) and not _is_pointed_by_a_stack(drafts, each)]


def _is_pointed_by_a_stack(drafts: Drafts, address: Body) -> bool:
    return drafts.holdings.declares(FloatingIPAssociation.name, floatingip_id=address["id"])


def _is_plain(drafts: Drafts, port: Body) -> bool:
    is_labelled = (
        port.get("tags") or unmarked(port).get("description") or not _MADE_FOR_AN_ENTRY.fullmatch(port["name"])
    )
    is_named_elsewhere = drafts.listing.where("trunk", "port_id", port["id"]) or len(_floating_ips(drafts, port)) > 1
    is_simple = len(_addresses(drafts, port)) <= 1 and groups_of(drafts, port) != []
    return drafts.has("port", port["id"]) and is_simple and not (is_labelled or is_named_elsewhere)


def find_entries(drafts: Drafts, server: Body) -> None:
    """A server's `security_groups` reach all its entries, and cannot go with an entry that names a port."""
    ports = drafts.listing.where("port", "device_id", server["id"])
    plain = [port for port in ports if _is_plain(drafts, port)]
    secured = [groups_of(drafts, port) for port in plain if port.get("port_security_enabled", True)]
    if len(plain) < len(ports) or any(groups != secured[0] for groups in secured):
        plain = [port for port in plain if groups_of(drafts, port) is None]
    for port in plain:
        [address] = _addresses(drafts, port) or [{}]
        floating = [Ref("floatingip", each["id"]) for each in _floating_ips(drafts, port)]
        drafts.inline[port["id"]] = given(
            network=Ref("network", port["network_id"]),
            subnet=address.get("subnet"),
            fixed_ip=address.get("ip_address"),
            floating_ip=floating[0] if floating else None,
            port_extra_properties=_extras(drafts, port),
        )


def port(drafts: Drafts, body: Body) -> None:
    if body["id"] in drafts.inline:
        return
    own = _extras(drafts, body) | given(fixed_ips=_addresses(drafts, body))
    if (groups := groups_of(drafts, body)) is not None:
        own["security_groups"] = groups
    without = [*EXTRA_PROPERTIES, "device_id", "device_owner", "fixed_ips", "security_groups"]
    after = Ref("server", body["device_id"]) if is_bound(body) else Ref("network", body["network_id"])
    drafts.add_object("port", Port.name, body, own, without=without + ["dns_name"] * is_bound(body), after=after)


def trunk(drafts: Drafts, body: Body) -> None:
    drafts.add_object("trunk", Trunk.name, body, after=Ref("port", body["port_id"]))


def floatingip(drafts: Drafts, body: Body) -> None:
    id, own = body["port_id"], {}
    port, balancers = drafts.listing.get("port", id), drafts.selection.balancers_at(id)
    after = Ref("server", port["device_id"]) if port and is_bound(port) else Ref("port", id) if id else None
    if not id or id in drafts.inline or _is_pointed_by_a_stack(drafts, body):
        pass
    elif balancers and drafts.has("loadbalancer", balancers[0]["id"]):
        after = Ref("loadbalancer", balancers[0]["id"])
        own["port_id"] = Ref("loadbalancer", after.id, "vip_port_id")
    elif drafts.has("port", id):
        own["port_id"] = Ref("port", id)
        if sum(":" not in ip["ip_address"] for ip in port["fixed_ips"]) > 1:
            own["fixed_ip_address"] = body["fixed_ip_address"]
    else:
        drafts.omit(("floatingip", body["id"]), "port_id", f"it is on port {id}, which is not exported")
    without = ("port_id", "fixed_ip_address", "floating_ip_address", "floating_subnet")
    draft = drafts.add_object("floatingip", FloatingIP.name, body, own, without=without, after=after)
    draft.remark = body["floating_ip_address"]
