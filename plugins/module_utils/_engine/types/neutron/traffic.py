"""What a security group rule lets through, in one spelling."""

from __future__ import annotations

import ipaddress
import json

from ...cloud.endpoint import Body
from ...model.schema import Prop

_PROTOCOL_NUMBERS = {
    "ah": 51,
    "dccp": 33,
    "egp": 8,
    "esp": 50,
    "gre": 47,
    "icmp": 1,
    "icmpv6": 58,
    "igmp": 2,
    "ip": 0,
    "ipip": 4,
    "ipv6-encap": 41,
    "ipv6-frag": 44,
    "ipv6-icmp": 58,
    "ipv6-nonxt": 59,
    "ipv6-opts": 60,
    "ipv6-route": 43,
    "ospf": 89,
    "pgm": 113,
    "rsvp": 46,
    "sctp": 132,
    "tcp": 6,
    "udp": 17,
    "udplite": 136,
    "vrrp": 112,
}
PROTOCOLS = (*_PROTOCOL_NUMBERS, "hopopt", *map(str, range(256)))
_PORT = Prop("integer", minimum=0, maximum=65535)
RULE_PROPERTIES = {
    "direction": Prop(default="ingress", choices=("ingress", "egress")),
    "ethertype": Prop(default="IPv4", choices=("IPv4", "IPv6")),
    "port_range_min": _PORT,
    "port_range_max": _PORT,
    "remote_ip_prefix": Prop(format="cidr"),
    "description": Prop(),
}
_ITSELF = "itself"


def _protocol(rule: Body) -> int | str | None:
    """Its number, or else the name itself. Neutron tells `hopopt` from 0, and both from no protocol."""
    if rule.get("protocol") in (None, "any"):
        return None
    name = str(rule["protocol"]).strip().lower()
    protocol = int(name) if name.isdecimal() else _PROTOCOL_NUMBERS.get(name, name)
    return 58 if protocol == 1 and rule["ethertype"] == "IPv6" else protocol


def _traffic(rule: Body) -> Body:
    """What a rule lets through, in one spelling: Neutron refuses two rules that agree in this."""
    ports = rule.get("port_range_min"), rule.get("port_range_max")
    prefix = ipaddress.ip_network(rule["remote_ip_prefix"], strict=False) if rule.get("remote_ip_prefix") else None
    by_group = rule.get("remote_mode") == "remote_group_id"
    return {
        "direction": rule["direction"],
        "ethertype": rule["ethertype"],
        "protocol": _protocol(rule),
        "ports": [None, None] if ports == (1, 65535) else list(ports),
        "prefix": str(prefix) if prefix is not None and prefix.prefixlen and not by_group else None,
        "group": (rule.get("remote_group_id") or _ITSELF) if by_group else None,
        "addresses": rule.get("remote_address_group_id"),
    }


def traffic_key(rule: Body) -> str:
    return json.dumps(_traffic(rule))


def as_declared(rule: Body) -> Body:
    group = rule.get("remote_group_id")
    declared = {name: rule.get(name) or None for name in ("remote_ip_prefix", "description", "protocol")}
    declared |= {name: rule.get(name) for name in ("direction", "ethertype", "port_range_min", "port_range_max")}
    if rule.get("remote_address_group_id"):
        declared["remote_address_group_id"] = rule["remote_address_group_id"]
    return declared | {
        "remote_mode": "remote_group_id" if group else "remote_ip_prefix",
        "remote_group_id": None if group == rule["security_group_id"] else group,
    }
