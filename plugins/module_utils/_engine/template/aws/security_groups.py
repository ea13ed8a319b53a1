"""EC2's security groups."""

from __future__ import annotations

from functools import partial
from typing import Any

from ..coercion import to_integer, to_string
from .keys_given import GivenKeys, Shape, joined, not_in_heat
from .translation import Translation

_RULE = Shape(
    dict.fromkeys(
        ("IpProtocol", "FromPort", "ToPort", "CidrIp", "SourceSecurityGroupId", "SourceSecurityGroupName"), ""
    ),
    refused=not_in_heat("SourceSecurityGroupOwnerId"),
)


def _port(value: Any) -> int | None:
    """-1 stands for all."""
    return port if (port := to_integer(value)) >= 0 else None


def _protocol(value: Any) -> str | None:
    return None if (name := to_string(value).lower()) == "-1" else name


def _rule(direction: str, rule: GivenKeys) -> dict[str, Any]:
    group = rule["SourceSecurityGroupId"] or rule["SourceSecurityGroupName"]
    if group and rule.has("CidrIp"):
        raise rule.error("CidrIp", "cannot go with a source security group")
    return {
        "direction": direction,
        "protocol": rule.converted("IpProtocol", _protocol),
        "port_range_min": rule.converted("FromPort", _port),
        "port_range_max": rule.converted("ToPort", _port),
        **({"remote_mode": "remote_group_id", "remote_group_id": group} if group else {}),
        "remote_ip_prefix": rule["CidrIp"],
    }


class Ec2SecurityGroup(Translation):
    name = "AWS::EC2::SecurityGroup"
    makes = ("OS::Neutron::SecurityGroup",)
    shape = Shape(
        {
            "GroupDescription": "description",
            "SecurityGroupEgress": "rules",
            "SecurityGroupIngress": "rules",
            "VpcId": "",
        },
        required=("GroupDescription",),
    )

    def translated(self, given: GivenKeys) -> dict[str, Any]:
        rules = (given.each(f"SecurityGroup{way.title()}", _RULE, partial(_rule, way)) for way in ("ingress", "egress"))
        return given.renamed("GroupDescription") | {"rules": joined(*rules)}
