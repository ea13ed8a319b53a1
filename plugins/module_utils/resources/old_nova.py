"""What an older Nova cannot do to a server that exists."""

from __future__ import annotations

from typing import Any

from .collections import PORTS, Body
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
    rules = _first_seen(world, "qos_policy", policy_of(world, port)).get("rules", [])
    return any(rule["type"] == "minimum_bandwidth" for rule in rules)


def policy_of(world: World, port: Any) -> Any:
    own = _field(world, port, "qos_policy", "qos_policy_id")
    return own or _first_seen(world, "network", _field(world, port, "network", "network_id")).get("qos_policy_id")


def _first_seen(world: World, kind: str, id: Any) -> Body:
    return (world.lookups.get(kind, id) if isinstance(id, str) else None) or {}


def _field(world: World, port: Any, name: str, api: str) -> Any:
    """What a port has when it is next attached. For one that is bound, that is in a rollback, and so what it has now.

    It goes by what the plan saw: the run changes ports before their servers, and must come to the plan's answer.
    """
    planned = world.outlook.planned.get(("port", port))
    if planned is None:
        return (world.get(PORTS, port) or {}).get(api) if isinstance(port, str) else None
    if planned.live is None or (name in planned.changed and (planned.restoring or not planned.live["device_id"])):
        return planned.properties[name]
    return planned.live.get(api)
