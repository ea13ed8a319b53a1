"""What an older Nova cannot do to a server that exists."""

from __future__ import annotations

from typing import Any

from ...cloud.endpoint import Body
from ...cloud.kinds import PORTS
from ...model.context import Context

FIXED_FLAGS = "Nova cannot change delete_on_termination before microversion 2.85 (Ussuri)"
BOOT_ONLY = (
    "before microversion 2.88 (Wallaby) Nova is sure to take an SR-IOV port, or one with a minimum bandwidth, "
    "only at boot"
)
_SRIOV = ("direct", "macvtap", "direct-physical", "virtio-forwarder")


def flags_are_fixed(context: Context) -> bool:
    return not context.cloud.compute.supports("2.85")


def is_boot_only(context: Context, port: Any) -> bool:
    """Victoria attaches SR-IOV ports, but has the microversion of Ussuri, which does not."""
    if context.offline or context.cloud.compute.supports("2.88"):
        return False
    return _field(context, port, "binding:vnic_type", "binding:vnic_type") in _SRIOV or reserves_bandwidth(
        context, port
    )


def reserves_bandwidth(context: Context, port: Any) -> bool:
    """Only an admin sees a port's `resource_request`, so this goes by its policy. Nova heeds it from 2.72 on."""
    if not context.cloud.compute.supports("2.72"):
        return False
    rules = _first_seen(context, "qos_policy", qos_policy_of(context, port)).get("rules", [])
    return any(rule["type"] == "minimum_bandwidth" for rule in rules)


def qos_policy_of(context: Context, port: Any) -> Any:
    own = _field(context, port, "qos_policy", "qos_policy_id")
    return own or _first_seen(context, "network", _field(context, port, "network", "network_id")).get("qos_policy_id")


def _first_seen(context: Context, kind: str, id: Any) -> Body:
    return (context.lookups.get(kind, id) if isinstance(id, str) else None) or {}


def _field(context: Context, port: Any, name: str, api: str) -> Any:
    """What a port has when it is next attached. For one that is bound, that is in a rollback, and so what it has now.

    It goes by what the plan saw: the run changes ports before their servers, and must come to the plan's answer.
    """
    planned = context.outlook.planned.get(("port", port))
    if planned is None:
        return (context.cache.get(PORTS, port) or {}).get(api) if isinstance(port, str) else None
    if planned.live is None or (name in planned.changed and (planned.undoing or not planned.live["device_id"])):
        return planned.properties[name]
    return planned.live.get(api)
