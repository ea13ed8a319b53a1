"""Groups of instances, and their scaling policies."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...values import Unknown, is_known, reveal
from ..calls import NoAttribute, follow
from ..coercion import to_integer, to_string
from ..containers import ChainNode
from ..declaration import Declaration, Fields
from ..evaluation import NotKnown
from ..groups import Pattern, properties_of, shared_size, size_of
from ..nodes import Batches, Group
from ..problems import hint
from ..scope import Node, Reading
from .instances import Instance, LaunchConfiguration, like_instance, metadata_of
from .keys_given import GivenKeys, Shape, derived, joined, not_in_heat
from .translation import Translation, Use, node_referred

INSTANCE_GROUP = "OS::Heat::InstanceGroup"
SCALING_GROUP = "AWS::AutoScaling::AutoScalingGroup"

_NO_BALANCER = {"LoadBalancerNames": "use an OS::Heat::AutoScalingGroup whose members have an OS::Octavia::PoolMember"}
_COMMON = ("AvailabilityZones", "LaunchConfigurationName", "Tags")
_SCALING = ("MinSize", "MaxSize", "DesiredCapacity", "Cooldown", "InstanceId", "VPCZoneIdentifier")
GROUP_SHAPES = {
    INSTANCE_GROUP: Shape(
        dict.fromkeys((*_COMMON, "Size"), ""), ("AvailabilityZones", "LaunchConfigurationName", "Size"), _NO_BALANCER
    ),
    SCALING_GROUP: Shape(
        dict.fromkeys((*_COMMON, *_SCALING), ""),
        ("AvailabilityZones", "MinSize", "MaxSize"),
        _NO_BALANCER | not_in_heat("HealthCheckGracePeriod", "HealthCheckType"),
    ),
}
_POLICY_KEYS = {INSTANCE_GROUP: "RollingUpdate", SCALING_GROUP: "AutoScalingRollingUpdate"}
_LONGEST_PAUSE = 3600
_ADJUSTMENTS = {
    "ChangeInCapacity": "change_in_capacity",
    "ExactCapacity": "exact_capacity",
    "PercentChangeInCapacity": "percent_change_in_capacity",
}


def _given(resource: Declaration, type: str, reading: Reading) -> GivenKeys:
    return GivenKeys(resource, properties_of(resource, reading), GROUP_SHAPES[type])


def _tags(given: GivenKeys, type: str, id: str) -> Any:
    """With those by which alarms find the members."""
    if isinstance(pairs := given.pairs("Tags"), Unknown):
        return pairs
    metered = any(isinstance(pair, list) and str(reveal(pair[0])).startswith("metering.") for pair in pairs)
    keys = ["metering.groupname"] * (not metered) + ["metering.AutoScalingGroupName"] * (type == SCALING_GROUP)
    return joined(given.values("Tags"), [{"Key": key, "Value": id} for key in keys])


def _subnet(given: GivenKeys) -> dict[str, Any]:
    subnets = given.values("VPCZoneIdentifier")
    if isinstance(subnets, Unknown):
        return {"SubnetId": follow(subnets, [0])}
    if len(subnets) > 1:
        raise given.error("VPCZoneIdentifier", "takes one subnet, as in Heat")
    return {"SubnetId": subnets[0]} if subnets else {}


def read_instances(resource: Declaration, type: str, id: str, now: Reading) -> Pattern:
    given = _given(resource, type, now)
    given.values("AvailabilityZones")
    if given.has("InstanceId") == given.has("LaunchConfigurationName"):
        raise given.error("LaunchConfigurationName", "or InstanceId must be given, and not both")
    key = "InstanceId" if given.has("InstanceId") else "LaunchConfigurationName"
    if (source := node_referred(resource.written.part(key), now)).__class__ is Node:
        # It could not be expanded, and has said why.
        raise NotKnown(key, source and source.reference(now))
    launch = source if isinstance(source, Use) and source.type == LaunchConfiguration.name else None
    if (launch is None) != given.has("InstanceId"):
        wanted = Instance.name if launch else LaunchConfiguration.name
        raise given.error(key, f"must be a reference to an {wanted} of the same template")

    def definition(reading: Reading) -> dict[str, Any]:
        given = _given(resource, type, reading)
        own = LaunchConfiguration().launch(launch, reading) if launch else like_instance(given, now, reading)
        properties = own | _subnet(given) | {"Tags": _tags(given, type, id)}
        return {"properties": properties, "metadata": launch and metadata_of(launch.resource, reading)}

    written = (launch.resource if launch else resource).written
    return Pattern(resource, Instance.name, written, definition, has_metadata=bool(launch and launch.resource.metadata))


def _seconds(duration: Any) -> int:
    found = re.fullmatch(r"PT(?:(\d{1,9})H)?(?:(\d{1,9})M)?(?:(\d{1,9})S)?", to_string(duration))
    if not found:
        raise ValueError("must be a duration such as PT1M30S")
    hours, minutes, seconds = (int(part or 0) for part in found.groups())
    if (total := hours * 3600 + minutes * 60 + seconds) > _LONGEST_PAUSE:
        raise ValueError("must be at most one hour")
    return total


def _rolling_update(resource: Declaration, type: str) -> Batches | None:
    key = _POLICY_KEYS[type]
    policies = Fields(resource, dict(resource.update_policy), (key,), ("UpdatePolicy",))
    if key not in policies.data:
        return None
    policy = policies.map(key, ("MaxBatchSize", "MinInstancesInService", "PauseTime"))
    return Batches(
        policy.whole("MaxBatchSize", 1, 1),
        policy.get("PauseTime", _seconds, 0),
        policy.whole("MinInstancesInService", 0),
    )


def read_instance_group(resource: Declaration, type: str, now: Reading) -> Group:
    given, rolling = _given(resource, type, now), _rolling_update(resource, type)
    if type == INSTANCE_GROUP:
        size, shared = size_of(given, "Size", 0), shared_size(resource, "Size")
        return Group(resource.address, resource.place, True, size, rolling_update=rolling, shared_parameter=shared)
    least, most, is_given = size_of(given, "MinSize", 0), given.whole("MaxSize", 0), given.has("DesiredCapacity")
    size = size_of(given, "DesiredCapacity", least) if is_given else least
    if least > most:
        raise given.error("MinSize", "must not be greater than MaxSize")
    if not least <= size <= most:
        raise given.error("DesiredCapacity", "must be between MinSize and MaxSize")
    return Group(
        address=resource.address,
        place=resource.place,
        autoscaling=True,
        size=size,
        size_is_given=is_given,
        min_size=least,
        max_size=most,
        cooldown=max(0, given.get("Cooldown", to_integer, 0)),
        rolling_update=rolling,
        shared_parameter=shared_size(resource, "DesiredCapacity" if is_given else "MinSize"),
    )


@dataclass(eq=False)
class InstanceGroupNode(ChainNode):
    def attribute(self, reading: Reading, name: str, path: Sequence[Any]) -> Any:
        if name != "InstanceList":
            raise NoAttribute(f"a group of instances has no attribute '{name}'.{hint(name, ['InstanceList'])}")
        addresses = self.listed(reading, ["PublicIp"])
        return follow(
            derived(lambda plain: ",".join(str(each or "0.0.0.0") for each in plain) or None, addresses), path
        )

    def attribute_names(self, reading: Reading) -> Sequence[str]:
        return ("InstanceList",)


def _adjustment(word: Any) -> str:
    if not isinstance(word, str) or word not in _ADJUSTMENTS:
        raise ValueError(f"must be one of {', '.join(_ADJUSTMENTS)}")
    return _ADJUSTMENTS[word]


class AwsScalingPolicy(Translation):
    name = "AWS::AutoScaling::ScalingPolicy"
    makes = ("OS::Heat::ScalingPolicy",)
    shape = Shape(
        {
            "AutoScalingGroupName": "auto_scaling_group_id",
            "AdjustmentType": "adjustment_type",
            "ScalingAdjustment": "scaling_adjustment",
            "Cooldown": "cooldown",
            "MinAdjustmentStep": "min_adjustment_step",
        },
        required=("AutoScalingGroupName", "AdjustmentType", "ScalingAdjustment"),
    )
    attributes = {"AlarmUrl": "alarm_url"}

    def translated(self, given: GivenKeys) -> dict[str, Any]:
        adjustment = given.converted("AdjustmentType", _adjustment)
        by_percent = not is_known(adjustment) or reveal(adjustment) == _ADJUSTMENTS["PercentChangeInCapacity"]
        if given.has("MinAdjustmentStep") and not by_percent:
            raise given.error("MinAdjustmentStep", "needs the AdjustmentType PercentChangeInCapacity")
        return given.renamed(*self.shape.becomes) | {"adjustment_type": adjustment}

    def reference(self, use: Use, reading: Reading) -> Any:
        return self.attribute(use, reading, "AlarmUrl")
