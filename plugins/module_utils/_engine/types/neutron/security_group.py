"""Security groups, with their inline rules."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ...cloud.call_errors import Conflict
from ...cloud.endpoint import Body
from ...cloud.kinds import PORTS, SECURITY_GROUP_RULES, SECURITY_GROUPS
from ...cloud.lost_replies import ensure
from ...model.context import Context
from ...model.facets import Claim, HasClaims, HasComparison
from ...model.importer import Origin
from ...model.index import ObjectId
from ...model.markers import marker_of
from ...model.resource import Resource
from ...model.schema import NAME, Invalid, Prop, Properties
from ...model.updates import value_to_send
from ...values import is_known, reveal
from ..shared.rest import RestType, ports_in_the_way
from .traffic import PROTOCOLS, RULE_PROPERTIES, as_declared, traffic_key


def _identity(rule: Body) -> list[str]:
    return [traffic_key(rule), rule.get("description") or ""]


_RULE = Prop(
    "map",
    fields={
        **RULE_PROPERTIES,
        "protocol": Prop(choices=PROTOCOLS),
        "remote_mode": Prop(default="remote_ip_prefix", choices=("remote_ip_prefix", "remote_group_id")),
        "remote_group_id": Prop(lookup="security_group"),
    },
    canonical=_identity,
)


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


class SecurityGroup(RestType, HasComparison, HasClaims):
    name = "OS::Neutron::SecurityGroup"
    kind = "security_group"
    extension = "security-group"
    endpoint = SECURITY_GROUPS
    properties = {
        "name": NAME,
        "description": Prop(change="update", reset=""),
        "rules": Prop("list", "update", default=[], item=_RULE, api="", unordered=True, additive=True, detaches=True),
        "stateful": Prop("boolean", "update", reset=True),
    }

    def prepare(self, properties: Properties, context: Context) -> Properties:
        if reveal(properties["name"]) == "default":
            raise Invalid("a security group cannot be named 'default'", "name")
        if not isinstance(properties["rules"], list):
            return properties
        distinct = {
            traffic_key(reveal(rule)) if is_known(rule) else index: rule
            for index, rule in enumerate(properties["rules"])
        }
        return properties | {"rules": list(distinct.values())}

    def quota(self, resource: Resource) -> dict[str, int]:
        rules = resource.properties["rules"]
        count = len(rules) if isinstance(rules, list) else 0
        return {"security_groups": 1, "security_group_rules": max(2, count + (0 if _has_egress(rules) else 2))}

    def wants(self, resource: Resource) -> Iterable[Claim]:
        rules = resource.properties["rules"]
        known = [rule for rule in rules if is_known(rule)] if isinstance(rules, list) else []
        return [("rule", resource.record.id, traffic_key(rule)) for rule in known] if resource.record.id else []

    def holds(self, resource: Resource) -> Iterable[Claim]:
        return ()

    def _inline(self, resource: Resource) -> list[Body]:
        """The rules in the cloud, without those that are resources of the stack."""
        return [
            rule
            for rule in resource.body["security_group_rules"]
            if resource.index.find("security_group_rule", rule["id"]) is None
            and not ((marker := marker_of(rule)) and marker.label == resource.context.label)
        ]

    def _implied(self, resource: Resource, declared: Any) -> list[Body]:
        """The rules that Neutron gives each new group. An egress rule in the template displaces its egress rules."""
        initial = resource.data.get("initial_rules", [])
        keys = {traffic_key(rule) for rule in declared if is_known(rule)} if isinstance(declared, list) else set()
        return [
            rule
            for rule in initial
            if traffic_key(rule) not in keys and not (_has_egress(declared) and rule["direction"] == "egress")
        ]

    def read(self, resource: Resource) -> Properties:
        implied = {traffic_key(rule) for rule in self._implied(resource, resource.applied["rules"])}
        implied -= (
            {traffic_key(rule) for rule in resource.properties["rules"]}
            if is_known(resource.properties["rules"])
            else set()
        )
        rules = [as_declared(rule) for rule in self._inline(resource)]
        return super().read(resource) | {"rules": [rule for rule in rules if traffic_key(rule) not in implied]}

    def to_reapply(self, resource: Resource) -> dict[str, str]:
        declared, before = resource.properties["rules"], resource.applied["rules"]
        return {"rules": ""} if _has_egress(declared) != _has_egress(before) else {}

    def finish_create(self, resource: Resource) -> None:
        if "initial_rules" not in resource.data:
            resource.data["initial_rules"] = [as_declared(rule) for rule in self._inline(resource)]
            resource.save()
        self._set_rules(resource, resource.properties["rules"])

    def update(self, resource: Resource) -> None:
        super().update(resource)
        if "rules" in resource.changed or resource.record.attempted[:-1] or resource.undoing:
            initial = {traffic_key(rule) for rule in resource.data.get("initial_rules", [])}
            declared = resource.properties["rules"]
            keys = {traffic_key(rule) for rule in declared}
            added = [rule for rule in value_to_send(resource, "rules") if traffic_key(rule) not in keys | initial]
            self._set_rules(resource, declared + added, declared)

    def _set_rules(self, resource: Resource, rules: list[Body], declared: list[Body] | None = None) -> None:
        """Rules that stay are not touched, and new ones come first, so that no allowed traffic is dropped."""
        implied = self._implied(resource, rules if declared is None else declared)
        wanted, neutron = {traffic_key(rule): rule for rule in (*implied, *rules)}, resource.cloud.network

        def present() -> dict[str, Body]:
            return {traffic_key(as_declared(rule)): rule for rule in self._inline(resource)}

        def lacking() -> list[str]:
            held = [_identity(as_declared(rule)) for rule in present().values()]
            return [key for key, rule in wanted.items() if _identity(rule) not in held]

        def add() -> None:
            # A rule cannot be changed, so one with another description is made again.
            for rule in filter(None, map(present().get, lacking())):
                neutron.delete(SECURITY_GROUP_RULES.url(rule["id"]))
            if missing := [_as_request(wanted[key], resource.id) for key in lacking()]:
                neutron.post(SECURITY_GROUP_RULES.path, {"security_group_rules": missing})

        for _ in resource.waiter.rounds("the rules"):
            before = len(resource.body["security_group_rules"])
            try:
                ensure(resource.waiter, add, lambda: bool(resource.refresh()) and not lacking())
                break
            except Conflict:
                # Neutron refuses all the rules if someone has just added one of them.
                if len(resource.body["security_group_rules"]) == before:
                    raise
        for rule in [rule for key, rule in present().items() if key not in wanted]:
            neutron.delete(SECURITY_GROUP_RULES.url(rule["id"]))
        resource.cache.forget(SECURITY_GROUPS, resource.id)

    def obstacles(self, resource: Resource) -> dict[ObjectId, str]:
        ports = PORTS.search(resource.cloud, security_groups=resource.id)
        return ports_in_the_way(port for port in ports if resource.id in port["security_groups"])

    def adopt(self, resource: Resource, origin: Origin) -> None:
        super().adopt(resource, origin)
        egress = {"direction": "egress", "security_group_id": resource.id}
        initial = [as_declared(egress | {"ethertype": each}) for each in ("IPv4", "IPv6")]
        if not origin.is_heat:
            # One that the group's owner took out must not come back with the next update.
            held = [_identity(as_declared(rule)) for rule in resource.body["security_group_rules"]]
            initial = [rule for rule in initial if _identity(rule) in held]
        resource.data["initial_rules"] = initial

    def vet_import(self, resource: Resource, from_stack: bool) -> None:
        if resource.body["name"] == "default":
            raise Invalid("a project's default security group is Neutron's own. Refer to it with external_id")
