"""Security groups, with their rules inline or as resources."""

from __future__ import annotations

import ipaddress
import json
from collections.abc import Iterable
from typing import Any

from ..cloud.errors import Conflict, OutcomeUnknown
from ..values import is_known, reveal
from .base import Claim
from .collections import PORTS, SECURITY_GROUP_RULES, SECURITY_GROUPS, Body
from .markers import marker_of
from .rest import RestType, ports_in_the_way
from .schema import NAME, Invalid, Prop, Properties
from .subject import Subject
from .world import ObjectId, World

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
_PROTOCOLS = (*_PROTOCOL_NUMBERS, "hopopt", *map(str, range(256)))
_PORT = Prop("integer", minimum=0, maximum=65535)
_COMMON = {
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


def _key(rule: Body) -> str:
    return json.dumps(_traffic(rule))


def _identity(rule: Body) -> list[str]:
    return [_key(rule), rule.get("description") or ""]


_RULE = Prop(
    "map",
    fields={
        **_COMMON,
        "protocol": Prop(choices=_PROTOCOLS),
        "remote_mode": Prop(default="remote_ip_prefix", choices=("remote_ip_prefix", "remote_group_id")),
        "remote_group_id": Prop(lookup="security_group"),
    },
    canonical=_identity,
)


def _as_declared(rule: Body) -> Body:
    group = rule.get("remote_group_id")
    declared = {name: rule.get(name) or None for name in ("remote_ip_prefix", "description", "protocol")}
    declared |= {name: rule.get(name) for name in ("direction", "ethertype", "port_range_min", "port_range_max")}
    if rule.get("remote_address_group_id"):
        declared["remote_address_group_id"] = rule["remote_address_group_id"]
    return declared | {
        "remote_mode": "remote_group_id" if group else "remote_ip_prefix",
        "remote_group_id": None if group == rule["security_group_id"] else group,
    }


def _as_request(rule: Body, group: str) -> Body:
    body = {name: value for name, value in rule.items() if value is not None} | {"security_group_id": group}
    if body.pop("remote_mode") == "remote_group_id":
        body.pop("remote_ip_prefix", None)
        body.setdefault("remote_group_id", group)
    else:
        body.pop("remote_group_id", None)
    return body


def _has_egress(rules: Any) -> bool:
    return isinstance(rules, list) and any(isinstance(rule, dict) and rule["direction"] == "egress" for rule in rules)


class SecurityGroup(RestType):
    name = "OS::Neutron::SecurityGroup"
    kind = "security_group"
    extension = "security-group"
    collection = SECURITY_GROUPS
    properties = {
        "name": NAME,
        "description": Prop(change="update", reset=""),
        "rules": Prop("list", "update", default=[], item=_RULE, api="", unordered=True, additive=True, detaches=True),
        "stateful": Prop("boolean", "update", reset=True),
    }

    def prepare(self, properties: Properties, world: World) -> Properties:
        if reveal(properties["name"]) == "default":
            raise Invalid("a security group cannot be named 'default'", "name")
        if not isinstance(properties["rules"], list):
            return properties
        distinct = {
            _key(reveal(rule)) if is_known(rule) else index: rule for index, rule in enumerate(properties["rules"])
        }
        return properties | {"rules": list(distinct.values())}

    def quota(self, subject: Subject) -> dict[str, int]:
        rules = subject.properties["rules"]
        count = len(rules) if isinstance(rules, list) else 0
        return {"security_groups": 1, "security_group_rules": max(2, count + (0 if _has_egress(rules) else 2))}

    def wants(self, subject: Subject) -> Iterable[Claim]:
        rules = subject.properties["rules"]
        known = [rule for rule in rules if is_known(rule)] if isinstance(rules, list) else []
        return [("rule", subject.record.id, _key(rule)) for rule in known] if subject.record.id else []

    def holds(self, subject: Subject) -> Iterable[Claim]:
        return ()

    def _inline(self, subject: Subject) -> list[Body]:
        """The rules in the cloud, without those that are resources of the stack."""
        return [
            rule
            for rule in subject.body["security_group_rules"]
            if subject.world.record_with_id(SecurityGroupRule.kind, rule["id"]) is None
            and not ((marker := marker_of(rule)) and marker.label == subject.world.label)
        ]

    def _implied(self, subject: Subject, declared: Any) -> list[Body]:
        """The rules that Neutron gives each new group. An egress rule in the template displaces its egress rules."""
        initial = subject.data.get("initial_rules", [])
        keys = {_key(rule) for rule in declared if is_known(rule)} if isinstance(declared, list) else set()
        return [
            rule
            for rule in initial
            if _key(rule) not in keys and not (_has_egress(declared) and rule["direction"] == "egress")
        ]

    def read(self, subject: Subject) -> Properties:
        implied = {_key(rule) for rule in self._implied(subject, subject.before["rules"])}
        implied -= (
            {_key(rule) for rule in subject.properties["rules"]} if is_known(subject.properties["rules"]) else set()
        )
        rules = [_as_declared(rule) for rule in self._inline(subject)]
        return super().read(subject) | {"rules": [rule for rule in rules if _key(rule) not in implied]}

    def stirred(self, subject: Subject) -> dict[str, str]:
        declared, before = subject.properties["rules"], subject.before["rules"]
        return {"rules": ""} if _has_egress(declared) != _has_egress(before) else {}

    def settle(self, subject: Subject) -> None:
        if "initial_rules" not in subject.data:
            subject.data["initial_rules"] = [_as_declared(rule) for rule in self._inline(subject)]
            subject.save()
        self._set_rules(subject, subject.properties["rules"])

    def update(self, subject: Subject) -> None:
        super().update(subject)
        if "rules" in subject.changed or subject.record.attempted[:-1] or subject.restoring:
            initial = {_key(rule) for rule in subject.data.get("initial_rules", [])}
            declared = subject.properties["rules"]
            keys = {_key(rule) for rule in declared}
            added = [rule for rule in subject.target("rules") if _key(rule) not in keys | initial]
            self._set_rules(subject, declared + added, declared)

    def _set_rules(self, subject: Subject, rules: list[Body], declared: list[Body] | None = None) -> None:
        """Rules that stay are not touched, and new ones come first, so that no allowed traffic is dropped."""
        implied = self._implied(subject, rules if declared is None else declared)
        wanted = {_key(rule): rule for rule in (*implied, *rules)}
        for _ in subject.world.rounds("the rules", subject.cloud.pace.outage):
            present = {_key(_as_declared(rule)): rule for rule in self._inline(subject)}
            described_anew = [
                key
                for key in wanted
                if key in present and _identity(wanted[key])[1] != (present[key].get("description") or "")
            ]
            for key in described_anew:
                subject.cloud.network.delete(SECURITY_GROUP_RULES.url(present.pop(key)["id"]))
            missing = [_as_request(rule, subject.id) for key, rule in wanted.items() if key not in present]
            try:
                if missing:
                    subject.cloud.network.post(SECURITY_GROUP_RULES.path, {"security_group_rules": missing})
            except (OutcomeUnknown, Conflict) as error:
                failure, before = error, len(subject.body["security_group_rules"])
                subject.refresh()
                if isinstance(error, Conflict) and len(subject.body["security_group_rules"]) == before:
                    raise
                continue
            for key in present.keys() - wanted.keys():
                subject.cloud.network.delete(SECURITY_GROUP_RULES.url(present[key]["id"]))
            subject.world.forget(SECURITY_GROUPS, subject.id)
            return
        raise failure

    def obstacles(self, subject: Subject) -> dict[ObjectId, str]:
        ports = PORTS.search(subject.cloud, security_groups=subject.id)
        return ports_in_the_way(port for port in ports if subject.id in port["security_groups"])


class SecurityGroupRule(RestType):
    name = "OS::Neutron::SecurityGroupRule"
    kind = "security_group_rule"
    extension = "security-group"
    collection = SECURITY_GROUP_RULES
    counts_as = "security_group_rules"
    named = False
    telltale = False
    properties = {
        "security_group": Prop(required=True, lookup="security_group", api="security_group_id"),
        **_COMMON,
        "protocol": Prop(default="tcp", choices=_PROTOCOLS),
        "remote_group": Prop(lookup="security_group", api="remote_group_id"),
    }

    def _key(self, given: Properties) -> str:
        rule = given | {"security_group_id": given["security_group"], "remote_group_id": given["remote_group"]}
        return _key(_as_declared(rule))

    def ignores(self, subject: Subject) -> set[str]:
        """Another spelling of the same traffic is no change."""
        alike = is_known([subject.properties, subject.before]) and self._key(subject.properties) == self._key(
            subject.before
        )
        return {"protocol", "port_range_min", "port_range_max", "remote_ip_prefix"} if alike else set()

    def wants(self, subject: Subject) -> Iterable[Claim]:
        given = subject.properties
        return [("rule", given["security_group"], self._key(given))] if is_known(given) else []

    def mark(self, subject: Subject) -> None:
        """A rule cannot be changed."""

    def unmark(self, subject: Subject) -> None:
        """A rule cannot be changed."""


TYPES = (SecurityGroup(), SecurityGroupRule())
