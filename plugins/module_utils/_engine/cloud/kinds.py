"""The kinds of cloud object, each with its endpoint, and Heat's constraints on those that a template may name."""

from __future__ import annotations

from typing import Any

from .catalog import BARE_METAL, COMPUTE, DNS, IDENTITY, IMAGE, LOAD_BALANCER, NETWORK, SHARE, VOLUME
from .endpoint import Endpoint, Keyed, Related, RelatedIfAny
from .key_store import CONTAINERS, SECRETS


def neutron(title: str, singular: str, path: str = "", plural: str = "", **rest: Any) -> Endpoint:
    plural = plural or f"{singular}s"
    return Endpoint(NETWORK, path or f"/{plural.replace('_', '-')}", singular, plural, title, **rest)


def octavia(title: str, singular: str, plural: str = "") -> Endpoint:
    plural = plural or f"{singular}s"
    return Endpoint(LOAD_BALANCER, f"/lbaas/{plural}", singular, plural, title)


def keystone(singular: str) -> Endpoint:
    return Endpoint(IDENTITY, f"/{singular}s", singular, f"{singular}s", singular)


KINDS = {
    **{kind: keystone(kind) for kind in ("project", "domain", "user", "role", "region", "service")},
    "user_group": keystone("group"),
    "secret": SECRETS,
    "secret_container": CONTAINERS,
    "image": Endpoint(IMAGE, "/images", "", "images", "image", owner="owner"),
    "flavor": Endpoint(COMPUTE, "/flavors", "flavor", "flavors", "flavor", "/detail", by_name="whole"),
    "keypair": Endpoint(COMPUTE, "/os-keypairs", "keypair", "keypairs", "keypair", by_name="path"),
    "server": Endpoint(
        COMPUTE, "/servers", "server", "servers", "server", "/detail", by_name="regex", owner="tenant_id"
    ),
    "server_group": Endpoint(
        COMPUTE, "/os-server-groups", "server_group", "server_groups", "server group", by_name="whole"
    ),
    "network": neutron("network", "network"),
    "subnet": neutron("subnet", "subnet"),
    "port": neutron("port", "port"),
    "router": neutron("router", "router", extension="router"),
    "security_group": neutron("security group", "security_group", extension="security-group"),
    "floatingip": neutron("floating IP", "floatingip", name="floating_ip_address", extension="router"),
    "subnetpool": neutron("subnet pool", "subnetpool", extension="subnet_allocation"),
    "qos_policy": neutron("QoS policy", "policy", "/qos/policies", "policies", extension="qos"),
    "address_scope": neutron("address scope", "address_scope", extension="address-scope"),
    "segment": neutron("segment", "segment", extension="segment"),
    "volume": Endpoint(VOLUME, "/volumes", "volume", "volumes", "volume", "/detail"),
    "volume_type": Endpoint(VOLUME, "/types", "volume_type", "volume_types", "volume type", by_name="whole"),
    "snapshot": Endpoint(VOLUME, "/snapshots", "snapshot", "snapshots", "volume snapshot", "/detail"),
    "backup": Endpoint(VOLUME, "/backups", "backup", "backups", "volume backup", "/detail"),
    "zone": Endpoint(DNS, "/zones", "", "zones", "DNS zone"),
    "share_network": Endpoint(SHARE, "/share-networks", "share_network", "share_networks", "share network", "/detail"),
    "share_snapshot": Endpoint(SHARE, "/snapshots", "snapshot", "snapshots", "share snapshot", "/detail"),
    "share_type": Endpoint(
        SHARE, "/types", "share_type", "share_types", "share type", filters=(("is_public", "all"),), by_name="whole"
    ),
    "security_service": Endpoint(
        SHARE, "/security-services", "security_service", "security_services", "security service", "/detail"
    ),
    "loadbalancer": octavia("load balancer", "loadbalancer"),
    "listener": octavia("listener", "listener"),
    "pool": octavia("pool", "pool"),
    "l7policy": octavia("L7 policy", "l7policy", "l7policies"),
    "loadbalancer_flavor": octavia("load balancer flavor", "flavor"),
    "loadbalancer_flavor_profile": octavia("load balancer flavor profile", "flavorprofile"),
    "loadbalancer_zone": Keyed(
        LOAD_BALANCER,
        "/lbaas/availabilityzones",
        "availability_zone",
        "availability_zones",
        "availability zone",
        key="name",
    ),
    "loadbalancer_zone_profile": Endpoint(
        LOAD_BALANCER,
        "/lbaas/availabilityzoneprofiles",
        *("availability_zone_profile", "availability_zone_profiles", "availability zone profile"),
    ),
    "qos_specs": Endpoint(VOLUME, "/qos-specs", "qos_specs", "qos_specs", "QoS specs", by_name="whole"),
    "host": Keyed(
        *(COMPUTE, "/os-services", "service", "services", "compute host", "", (("binary", "nova-compute"),)),
        name="host",
        by_name="whole",
        key="host",
    ),
    "node": Keyed(BARE_METAL, "/nodes", "", "nodes", "bare-metal node", by_name="whole", key="uuid"),
    "portgroup": Keyed(BARE_METAL, "/portgroups", "", "portgroups", "port group", by_name="whole", key="uuid"),
}
NETWORKS, SUBNETS, PORTS, ROUTERS = KINDS["network"], KINDS["subnet"], KINDS["port"], KINDS["router"]
FLOATING_IPS, SECURITY_GROUPS = KINDS["floatingip"], KINDS["security_group"]
SECURITY_GROUP_RULES = neutron("security group rule", "security_group_rule")
FLOATING_IPS_OF_PORT = RelatedIfAny(FLOATING_IPS, "port_id")
PORTS_OF_DEVICE = Related(PORTS, "device_id")

ONLY_NETWORK = "only network"
"""In place of a kind, in a look-up: the network of a server that names none."""
OUTLIVED = ("image", "flavor", "keypair", "snapshot", "backup", "volume_type", "share_snapshot")
"""The kinds that an object is made from, and can do without afterwards."""
STILL_NEEDED = ("network", "subnet", "port", "router", "floatingip", "security_group", "qos_policy", ONLY_NETWORK)
"""The kinds that must still exist when an object that names them is updated."""

CONSTRAINTS = {
    **{f"keystone.{kind}": kind for kind in ("project", "domain", "user", "role", "region", "service")},
    "keystone.group": "user_group",
    "barbican.secret": "secret",
    "barbican.container": "secret_container",
    "glance.image": "image",
    "ironic.node": "node",
    "ironic.portgroup": "portgroup",
    "nova.flavor": "flavor",
    "nova.host": "host",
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
    "cinder.qos_specs": "qos_specs",
    "cinder.snapshot": "snapshot",
    "cinder.volume": "volume",
    "cinder.vtype": "volume_type",
    "octavia.availabilityzone": "loadbalancer_zone",
    "octavia.availabilityzoneprofile": "loadbalancer_zone_profile",
    "designate.zone": "zone",
    **{f"manila.{kind}": kind for kind in ("share_network", "share_snapshot", "share_type")},
    "octavia.flavor": "loadbalancer_flavor",
    "octavia.flavorprofile": "loadbalancer_flavor_profile",
    "octavia.l7policy": "l7policy",
    "octavia.listener": "listener",
    "octavia.loadbalancer": "loadbalancer",
    "octavia.pool": "pool",
}


def kind_of(lookup: str) -> str:
    return "network" if lookup == ONLY_NETWORK else lookup
