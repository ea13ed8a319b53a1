"""The rules of a QoS policy. The four types differ only in their tables."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

from ...cloud.endpoint import Body, Endpoint, Source
from ...cloud.kinds import KINDS, neutron
from ...model.facets import Claim, HasOrder
from ...model.resource import Resource
from ...model.schema import Prop, Properties
from ..shared.rest import TENANT
from .markerless import Markerless

_POLICIES = KINDS["qos_policy"]
_RULE = {"policy": Prop(required=True, lookup="qos_policy", api=""), "tenant_id": TENANT}
_RATE = Prop("integer", "update", required=True, minimum=0)
_DIRECTION = Prop(change="update", default="egress", choices=("egress", "ingress"))
_DSCP_MARKS = (0, *range(8, 42, 2), 46, 48, 56)


class _Rule(Markerless, HasOrder):
    """A policy has one rule of a type for each direction. Rules are read with their policy, in one call."""

    extension: str | None = "qos"
    rule_type: str

    def source(self, resource: Resource) -> Endpoint:
        singular = f"{self.rule_type}_rule"
        return neutron("QoS rule", singular, f"{_POLICIES.url(resource.applied['policy'])}/{singular}s")

    def provides(self, resource: Resource) -> Iterable[Hashable]:
        """Nova places a server by the guarantees that its ports have when it boots."""
        return [("rules of", resource.properties["policy"])]

    def wants(self, resource: Resource) -> Iterable[Claim]:
        return [
            ("place in the policy", resource.properties["policy"], self.rule_type, resource.properties.get("direction"))
        ]

    def watches(self, resource: Resource) -> Iterable[tuple[Source, str]]:
        return [(_POLICIES, resource.applied["policy"])]

    def _rules(self, resource: Resource) -> list[Body]:
        policy = resource.cache.get(_POLICIES, resource.applied["policy"]) or {"rules": []}
        return [rule for rule in policy["rules"] if rule["type"] == self.rule_type]

    def look(self, resource: Resource) -> Body | None:
        return next((rule for rule in self._rules(resource) if rule["id"] == resource.id), None)

    def alike(self, resource: Resource) -> list[Body]:
        resource.cache.forget(_POLICIES, resource.applied["policy"])
        return [rule for rule in self._rules(resource) if rule.get("direction") == resource.properties.get("direction")]

    def create_lock(self, resource: Resource) -> Hashable | None:
        return ("rules of", resource.properties["policy"])

    def as_found(self, resource: Resource) -> Properties:
        return super().as_found(resource) | {"policy": resource.properties["policy"]}

    def _heard(self, resource: Resource, body: Body) -> Body:
        resource.cache.forget(_POLICIES, resource.applied["policy"])
        return super()._heard(resource, body)

    def attribute(self, resource: Resource, name: str) -> Any:
        return {key: value for key, value in resource.body.items() if key not in ("type", "qos_policy_id")}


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
