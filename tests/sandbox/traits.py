"""The ways in which other clouds differ from the lab. The README names each one's source."""

from typing import Any

TRAITS: dict[str, dict[str, Any]] = {
    "rgw": {},
    "ironic": {},
    "soft_delete": {},
    "oldest": {"compute_microversion": 52, "volume_microversion": 43},
    "no_l3": {},
    "no_cinder": {},
    "service_ports": {},
    "sriov": {"compute_microversion": 87, "volume_microversion": 60},
    "down_cell": {},
    "strict_policy": {},
    "slow_gateway": {},
}
"""The settings that each implies. The rest of a trait is in the services, behind `cloud.has` and `intercept`."""
