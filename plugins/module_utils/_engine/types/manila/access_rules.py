"""Who may mount a share. Manila has one rule for each client, and changes its level only by a new rule."""

from __future__ import annotations

import ipaddress
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from ...cloud.endpoint import Body
from ...errors import HearthError
from ...model.resource import Resource
from ...model.schema import Invalid, Prop
from ...model.updates import own_values
from ...values import is_known
from .manila_type import Below, ManilaType

_FIELDS = {
    "access_to": Prop(required=True),
    "access_type": Prop(required=True, choices=("ip", "user", "cert", "cephx")),
    "access_level": Prop(default="rw", choices=("ro", "rw")),
}
RULES = Below("/share-access-rules?share_id={}", "access_list", (*_FIELDS, "id", "state"), "2.45")


def client_of(rule: Body) -> tuple[str, str]:
    if rule["access_type"] == "ip":
        # Manila shows stars in the place of what another user has locked.
        with suppress(ValueError):
            return "ip", str(ipaddress.ip_network(rule["access_to"]))
    return rule["access_type"], rule["access_to"]


_RULE = Prop("map", fields=_FIELDS, canonical=lambda rule: [*client_of(rule), rule["access_level"]])
ACCESS_RULES = Prop("list", "update", default=[], item=_RULE, api="", unordered=True, additive=True, detaches=True)


def check_rules(rules: Any) -> None:
    clients = set()
    for place, rule in enumerate(rules if isinstance(rules, list) else ()):
        if not is_known(rule):
            continue
        try:
            if rule["access_type"] == "ip":
                ipaddress.ip_network(rule["access_to"])
        except ValueError:
            words = "is neither an IP address nor a CIDR with no host bits"
            raise Invalid(f"property access_rules[{place}].access_to {words}", "access_rules") from None
        if client_of(rule) in clients:
            raise Invalid(f"property access_rules[{place}] repeats the access_to of an earlier rule", "access_rules")
        clients.add(client_of(rule))


def _works(rule: Body) -> bool:
    return rule["state"] in ("active", "queued_to_apply", "applying")


def read_rules(resource: Resource) -> list[Body]:
    return [{name: rule[name] for name in _FIELDS} for rule in RULES.of(resource) if _works(rule)]


def _await(resource: Resource, concerns: Callable[[Body], bool], verb: str) -> None:
    def at_rest(body: Body | None) -> bool:
        return all(rule["state"] in ("active", "error") for rule in filter(concerns, (body or {})["items"]))

    resource.cache.until(RULES, resource.id, at_rest, f"the access rules of share {resource.id}")
    for rule in filter(concerns, RULES.of(resource)):
        if rule["state"] == "error" or verb == "remove":
            raise HearthError(f"Manila failed to {verb} the {rule['access_type']} rule for {rule['access_to']}")


def set_rules(type: ManilaType, resource: Resource) -> None:
    """New clients get in before old ones are shut out. Other people's rules stay, unless drift is strict."""
    wanted = {client_of(rule): rule for rule in resource.properties["access_rules"]}
    ours = {client_of(rule) for rules in own_values(resource, "access_rules") for rule in rules or ()}
    held = RULES.now(resource)

    def has(field: Callable[[Body], Any], value: Any, expected: bool) -> bool:
        return (value in map(field, RULES.now(resource))) == expected

    def deny(rules: list[Body]) -> None:
        ids = [rule["id"] for rule in rules]
        for id in ids:
            type.act(resource, {"deny_access": {"access_id": id}}, partial(has, lambda rule: rule["id"], id, False))
        if ids:
            _await(resource, lambda rule: rule["id"] in ids, "remove")

    right = {
        client_of(rule)
        for rule in held
        if _works(rule) and rule["access_level"] == wanted.get(client_of(rule), {}).get("access_level")
    }
    going = [rule for rule in held if client_of(rule) not in right and (resource.strict or client_of(rule) in ours)]
    # Some drivers fail every new rule while the share has one that they refuse.
    first = [rule for rule in going if client_of(rule) in wanted or not _works(rule)]
    deny(first)
    for client in (client for client in wanted if client not in right):
        type.act(resource, {"allow_access": wanted[client]}, partial(has, client_of, client, True))
    _await(resource, lambda rule: client_of(rule) in wanted, "apply")
    deny([rule for rule in going if rule not in first])
