"""IPv6 subnets in which a port's address follows from its MAC."""

from __future__ import annotations

import ipaddress

from ...cloud.endpoint import Body
from ...cloud.kinds import SUBNETS
from ...model.resource import Resource
from ...model.schema import Invalid, Properties


def derives_addresses(subnet: Body) -> bool:
    """Neutron gives each port of the network an address in such a subnet, from its MAC, and takes no other."""
    return any(subnet.get(mode) in ("slaac", "dhcpv6-stateless") for mode in ("ipv6_address_mode", "ipv6_ra_mode"))


def check_ipv6_modes(given: Properties) -> None:
    modes = {mode for name in ("ipv6_ra_mode", "ipv6_address_mode") if isinstance(mode := given[name], str)}
    if len(modes) > 1:
        raise Invalid("ipv6_ra_mode and ipv6_address_mode must be the same if both are given", "ipv6_ra_mode")
    if modes and given["enable_dhcp"] is False:
        raise Invalid("ipv6_ra_mode and ipv6_address_mode need enable_dhcp", "enable_dhcp")
    if derives_addresses(given) and isinstance(given["cidr"], str) and not given["cidr"].endswith("/64"):
        raise Invalid("slaac and dhcpv6-stateless need a cidr of length 64", "cidr")


def _interface_id(mac: str) -> int:
    """Modified EUI-64."""
    octets = bytes.fromhex(mac.replace(":", ""))
    return int.from_bytes(bytes([octets[0] ^ 2]) + octets[1:3] + b"\xff\xfe" + octets[3:])


def _ranges_with_slaac(port: Resource) -> list[ipaddress.IPv6Network]:
    """Of the port's network, as the plan leaves it."""
    network, outlook = port.properties["network"], port.outlook
    planned = [each.properties for (kind, _), each in outlook.planned.items() if kind == "subnet"]
    subnets = [each for each in planned if each["network"] == network]
    if isinstance(network, str):
        there = SUBNETS.search(port.cloud, network_id=network)
        records = ((each, port.index.find("subnet", each["id"])) for each in there)
        subnets += [each for each, record in records if record is None or record.external]
    return [
        ipaddress.IPv6Network(each["cidr"], strict=False)
        for each in subnets
        if derives_addresses(each) and isinstance(each["cidr"], str)
    ]


def check_asked_addresses(port: Resource) -> None:
    entries = port.properties["fixed_ips"] if isinstance(port.properties["fixed_ips"], list) else []
    named = [entry.get("ip_address") for entry in entries if isinstance(entry, dict)]
    held = [ip["ip_address"] for ip in port.live["fixed_ips"]] if port.live else []
    asked = [ipaddress.IPv6Address(ip) for ip in named if isinstance(ip, str) and ":" in ip and ip not in held]
    # A new port cannot even name the address that it will get: Neutron would allocate it twice.
    mac = (port.live or {}).get("mac_address")
    is_routers = any("router" in str(each.get("device_owner")) for each in (port.properties, port.live or {}))
    for cidr in _ranges_with_slaac(port) if asked and not is_routers else ():
        derived = cidr.network_address + _interface_id(mac) if mac else None
        if any(address in cidr and address != derived for address in asked):
            raise Invalid(
                "it names an address in a subnet where Neutron derives each port's from its MAC. "
                "Leave the address out, or give the subnet the mode dhcpv6-stateful",
                "fixed_ips",
            )
