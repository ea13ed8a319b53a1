"""Every supported resource type, by each of its names."""

from __future__ import annotations

from ..errors import HearthError
from . import (
    configs,
    delays,
    flavors,
    floating_ips,
    images,
    keypairs,
    networks,
    nova_floating_ips,
    octavia_balancers,
    octavia_policies,
    octavia_pools,
    ports,
    provider_networks,
    qos,
    rbac,
    routers,
    routes,
    security_groups,
    server_groups,
    servers,
    subnet_pools,
    swift_containers,
    trunks,
    values,
    volume_attachments,
    volume_types,
    volumes,
    wait_conditions,
    wait_handles,
)
from .base import ResourceType

ALL: tuple[ResourceType, ...] = (
    *configs.TYPES,
    *delays.TYPES,
    *flavors.TYPES,
    *floating_ips.TYPES,
    *images.TYPES,
    *keypairs.TYPES,
    *networks.TYPES,
    *nova_floating_ips.TYPES,
    *octavia_balancers.TYPES,
    *octavia_policies.TYPES,
    *octavia_pools.TYPES,
    *ports.TYPES,
    *provider_networks.TYPES,
    *qos.TYPES,
    *rbac.TYPES,
    *routers.TYPES,
    *routes.TYPES,
    *security_groups.TYPES,
    *server_groups.TYPES,
    *servers.TYPES,
    *subnet_pools.TYPES,
    *swift_containers.TYPES,
    *trunks.TYPES,
    *values.TYPES,
    *volume_attachments.TYPES,
    *volume_types.TYPES,
    *volumes.TYPES,
    *wait_conditions.TYPES,
    *wait_handles.TYPES,
)
BY_NAME = {name: type for type in ALL for name in (type.name, *type.aliases)}
KIND_OF = {name: type.object_kind for name, type in BY_NAME.items()}


def type_named(name: str) -> ResourceType:
    """For the type of a stored record."""
    if name not in BY_NAME:
        raise HearthError(
            f"The stack's state holds a {name}, which this release does not know. Upgrade the collection."
        )
    return BY_NAME[name]
