"""The kinds of object that a template may name, and Heat's constraints on them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from .catalog import COMPUTE, IMAGE, LOAD_BALANCER, NETWORK, VOLUME, Api


@dataclass(frozen=True)
class Kind:
    title: str
    api: Api
    path: str
    one: str
    """The key around one object; Glance has none."""
    many: str
    list_suffix: str = ""
    name: str = "name"
    search: Literal["filter", "regex", "whole", "path"] = "filter"
    """How a name is found: by an exact filter, by Nova's pattern, in the whole (short) list, or as the id."""
    owner: str = "project_id"
    extension: str = ""
    """The Neutron extension that brings it."""


def _neutron(title: str, one: str, path: str = "", many: str = "", name: str = "name", extension: str = "") -> Kind:
    many = many or f"{one}s"
    return Kind(title, NETWORK, path or f"/{many.replace('_', '-')}", one, many, name=name, extension=extension)


def _octavia(title: str, one: str, many: str = "", path: str = "") -> Kind:
    many = many or f"{one}s"
    return Kind(title, LOAD_BALANCER, f"/lbaas/{path or many}", one, many)


KINDS = {
    "image": Kind("image", IMAGE, "/images", "", "images", owner="owner"),
    "flavor": Kind("flavor", COMPUTE, "/flavors", "flavor", "flavors", "/detail", search="whole"),
    "keypair": Kind("keypair", COMPUTE, "/os-keypairs", "keypair", "keypairs", search="path"),
    "server": Kind("server", COMPUTE, "/servers", "server", "servers", "/detail", search="regex", owner="tenant_id"),
    "server_group": Kind("server group", COMPUTE, "/os-server-groups", "server_group", "server_groups", search="whole"),
    "network": _neutron("network", "network"),
    "subnet": _neutron("subnet", "subnet"),
    "port": _neutron("port", "port"),
    "router": _neutron("router", "router", extension="router"),
    "security_group": _neutron("security group", "security_group", extension="security-group"),
    "floatingip": _neutron("floating IP", "floatingip", name="floating_ip_address", extension="router"),
    "subnetpool": _neutron("subnet pool", "subnetpool", extension="subnet_allocation"),
    "qos_policy": _neutron("QoS policy", "policy", "/qos/policies", "policies", extension="qos"),
    "address_scope": _neutron("address scope", "address_scope", extension="address-scope"),
    "segment": _neutron("segment", "segment", extension="segment"),
    "volume": Kind("volume", VOLUME, "/volumes", "volume", "volumes", "/detail"),
    "volume_type": Kind("volume type", VOLUME, "/types", "volume_type", "volume_types", search="whole"),
    "snapshot": Kind("volume snapshot", VOLUME, "/snapshots", "snapshot", "snapshots", "/detail"),
    "backup": Kind("volume backup", VOLUME, "/backups", "backup", "backups", "/detail"),
    "loadbalancer": _octavia("load balancer", "loadbalancer"),
    "listener": _octavia("listener", "listener"),
    "pool": _octavia("pool", "pool"),
    "l7policy": _octavia("L7 policy", "l7policy", "l7policies"),
    "loadbalancer_flavor": _octavia("load balancer flavor", "flavor"),
    "loadbalancer_flavor_profile": _octavia("load balancer flavor profile", "flavorprofile"),
}

CONSTRAINTS = {
    "glance.image": "image",
    "nova.flavor": "flavor",
    "nova.keypair": "keypair",
    "nova.network": "network",
    "nova.server": "server",
    "neutron.address_scope": "address_scope",
    "neutron.network": "network",
    "neutron.port": "port",
    "neutron.qos_policy": "qos_policy",
    "neutron.router": "router",
    "neutron.security_group": "security_group",
    "neutron.segment": "segment",
    "neutron.subnet": "subnet",
    "neutron.subnetpool": "subnetpool",
    "neutron.lbaas.listener": "listener",
    "neutron.lbaas.loadbalancer": "loadbalancer",
    "neutron.lbaas.pool": "pool",
    "cinder.backup": "backup",
    "cinder.snapshot": "snapshot",
    "cinder.volume": "volume",
    "cinder.vtype": "volume_type",
    "octavia.flavor": "loadbalancer_flavor",
    "octavia.flavorprofile": "loadbalancer_flavor_profile",
    "octavia.l7policy": "l7policy",
    "octavia.listener": "listener",
    "octavia.loadbalancer": "loadbalancer",
    "octavia.pool": "pool",
}
