"""A security group rule as a resource of its own."""

from __future__ import annotations

from collections.abc import Iterable

from ...cloud.kinds import SECURITY_GROUP_RULES
from ...model.facets import Claim, HasClaims, HasComparison
from ...model.markers import Marker
from ...model.resource import Resource
from ...model.schema import Prop, Properties
from ...values import is_known
from ..shared.rest import RestType
from .traffic import PROTOCOLS, RULE_PROPERTIES, as_declared, traffic_key


class SecurityGroupRule(RestType, HasComparison, HasClaims):
    name = "OS::Neutron::SecurityGroupRule"
    kind = "security_group_rule"
    extension = "security-group"
    endpoint = SECURITY_GROUP_RULES
    counts_as = "security_group_rules"
    named = False
    probed = False
    empty_means_none = ("port_range_min", "port_range_max", "remote_ip_prefix", "remote_group")
    properties = {
        "security_group": Prop(required=True, lookup="security_group", api="security_group_id"),
        **RULE_PROPERTIES,
        "protocol": Prop(default="tcp", choices=PROTOCOLS),
        "remote_group": Prop(lookup="security_group", api="remote_group_id"),
    }

    def _key(self, given: Properties) -> str:
        rule = given | {"security_group_id": given["security_group"], "remote_group_id": given["remote_group"]}
        return traffic_key(as_declared(rule))

    def ignores(self, resource: Resource) -> set[str]:
        """Another spelling of the same traffic is no change."""
        alike = is_known([resource.properties, resource.applied]) and self._key(resource.properties) == self._key(
            resource.applied
        )
        return {"protocol", "port_range_min", "port_range_max", "remote_ip_prefix"} if alike else set()

    def wants(self, resource: Resource) -> Iterable[Claim]:
        given = resource.properties
        return [("rule", given["security_group"], self._key(given))] if is_known(given) else []

    def mark(self, resource: Resource) -> None:
        """A rule cannot be changed."""

    def unmark(self, resource: Resource) -> None:
        """A rule cannot be changed."""

    def bearer_of(self, resource: Resource) -> Marker | None:
        """The marker outlasts the stack's hold on the rule."""
        return None
