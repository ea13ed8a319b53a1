"""What an older Nova cannot do to a server that exists."""

from __future__ import annotations

from typing import Any

from .collections import NETWORKS, PORTS
from .qos import POLICIES
from .world import World

FIXED_FLAGS = "Nova cannot change delete_on_termination before microversion 2.85 (Ussuri)"
BOOT_ONLY = (
    "before microversion 2.88 (Wallaby) Nova is sure to take an SR-IOV port, or one with a minimum bandwidth, "
    "only at boot"
)
_SRIOV = ("direct", "macvtap", "direct-physical", "virtio-forwarder")


def flags_are_fixed(world: World) -> bool:
    return not world.cloud.compute.supports("2.85")


def is_boot_only(world: World, port: Any) -> bool:
    """Victoria attaches SR-IOV ports, but has the microversion of Ussuri, which does not."""
    if world.offline or world.cloud.compute.supports("2.88"):
        return False
    return _field(world, port, "binding:vnic_type", "binding:vnic_type") in _SRIOV or reserves_bandwidth(world, port)


def reserves_bandwidth(world: World, port: Any) -> bool:
    """Only an admin sees a port's `resource_request`, so this goes by its policy. Nova heeds it from 2.72 on."""
    if not world.cloud.compute.supports("2.72"):
        return False
    policy = _field(world, port, "qos_policy", "qos_policy_id")
    network = _field(world, port, "network", "network_id")
    if not policy and isinstance(network, str):
        policy = (world.get(NETWORKS, network) or {}).get("qos_policy_id")
    rules = (world.get(POLICIES, policy) or {}).get("rules", []) if policy and isinstance(policy, str) else []
    return any(rule["type"] == "minimum_bandwidth" for rule in rules)


def _field(world: World, port: Any, name: str, api: str) -> Any:
    """Of a port that exists, or that the plan will make."""
    if isinstance(port, str):
        return (world.get(PORTS, port) or {}).get(api)
    planned = world.outlook.planned.get(("port", port))
    return planned.properties[name] if planned else None
