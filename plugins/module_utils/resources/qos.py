"""QoS policies and their rules."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

from ..state.model import Record
from ..values import reveal
from .base import Claim
from .collections import Body, Collection, Source, neutron
from .markerless import Markerless
from .rest import TENANT, RestType
from .schema import NAME, Prop
from .subject import Subject
from .world import World

POLICIES = neutron("policy", "policies", "/qos/policies")
_RULE = {"policy": Prop(required=True, lookup="qos_policy", api=""), "tenant_id": TENANT}
_RATE = Prop("integer", "update", required=True, minimum=0)
_DIRECTION = Prop(change="update", default="egress", choices=("egress", "ingress"))
_DSCP_MARKS = (0, *range(8, 42, 2), 46, 48, 56)


class QoSPolicy(RestType):
    name = "OS::Neutron::QoSPolicy"
    kind = "qos_policy"
    extension = "qos"
    collection = POLICIES
    telltale = False
    properties = {
        "name": NAME,
        "description": Prop(change="update", reset=""),
        "shared": Prop("boolean", "update", default=False),
        "tenant_id": TENANT,
    }
    attributes = ("rules",)


class _Rule(Markerless):
    """A policy has one rule of a type for each direction. Rules are read with their policy, in one call."""

    extension: str | None = "qos"
    rule_type: str

    def source(self, subject: Subject) -> Collection:
        singular = f"{self.rule_type}_rule"
        return neutron(singular, path=f"{POLICIES.url(subject.before['policy'])}/{singular}s")

    def provides(self, subject: Subject) -> Iterable[Hashable]:
        """Nova places a server by the guarantees that its ports have when it boots."""
        return [("rules of", subject.properties["policy"])]

    def wants(self, subject: Subject) -> Iterable[Claim]:
        return [
            ("place in the policy", subject.properties["policy"], self.rule_type, subject.properties.get("direction"))
        ]

    def watches(self, world: World, record: Record) -> Iterable[tuple[Source, str]]:
        return [(POLICIES, reveal(record.properties["policy"]))]

    def _rules(self, subject: Subject) -> list[Body]:
        policy = subject.world.get(POLICIES, subject.before["policy"]) or {"rules": []}
        return [rule for rule in policy["rules"] if rule["type"] == self.rule_type]

    def look(self, subject: Subject) -> Body | None:
        return next((rule for rule in self._rules(subject) if rule["id"] == subject.id), None)

    def alike(self, subject: Subject) -> list[Body]:
        subject.world.forget(POLICIES, subject.before["policy"])
        return [rule for rule in self._rules(subject) if rule.get("direction") == subject.properties.get("direction")]

    def turn(self, subject: Subject) -> Hashable | None:
        return ("rules of", subject.properties["policy"])

    def _heard(self, subject: Subject, body: Body) -> Body:
        subject.world.forget(POLICIES, subject.before["policy"])
        return super()._heard(subject, body)

    def attribute(self, subject: Subject, name: str) -> Any:
        return {key: value for key, value in subject.body.items() if key not in ("type", "qos_policy_id")}


class BandwidthLimitRule(_Rule):
    name = "OS::Neutron::QoSBandwidthLimitRule"
    rule_type = "bandwidth_limit"
    properties = {
        **_RULE,
        "max_kbps": _RATE,
        "max_burst_kbps": Prop("integer", "update", default=0, minimum=0),
        "direction": _DIRECTION,
    }


class DscpMarkingRule(_Rule):
    name = "OS::Neutron::QoSDscpMarkingRule"
    rule_type = "dscp_marking"
    properties = {**_RULE, "dscp_mark": Prop("integer", "update", required=True, choices=_DSCP_MARKS)}


class MinimumBandwidthRule(_Rule):
    name = "OS::Neutron::QoSMinimumBandwidthRule"
    rule_type = "minimum_bandwidth"
    properties = {**_RULE, "min_kbps": _RATE, "direction": _DIRECTION}


class MinimumPacketRateRule(_Rule):
    name = "OS::Neutron::QoSMinimumPacketRateRule"
    rule_type = "minimum_packet_rate"
    extension = "qos-pps-minimum"
    properties = {
        **_RULE,
        "min_kpps": _RATE,
        "direction": Prop(change="update", default="egress", choices=("any", "egress", "ingress")),
    }


TYPES = (QoSPolicy(), BandwidthLimitRule(), DscpMarkingRule(), MinimumBandwidthRule(), MinimumPacketRateRule())
