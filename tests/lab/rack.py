"""Adds bare metal to the lab: Ironic, its nodes, and a second nova-compute that drives it."""

from functools import partial

from processes import ENV, once, run, serve, start, wait, wait_for_ports
from provision import admin, create_databases, manage, register
from settings import BIN, ETC, IRONIC_CATALOG

NODES = 3


def prepare_ironic() -> None:
    create_databases("ironic")
    run(BIN / "ironic-dbsync", "--config-file", ETC / "ironic.conf", "create_schema")
    register(IRONIC_CATALOG)
    cloud = admin()
    cloud.network.create_network(name="cleaning")  # the flat interface insists on one
    flavor = cloud.compute.create_flavor(name="baremetal", ram=4096, vcpus=2, disk=40)
    uncounted = {f"resources:{kind}": "0" for kind in ("VCPU", "MEMORY_MB", "DISK_GB")}
    cloud.compute.create_flavor_extra_specs(flavor, {"resources:CUSTOM_BAREMETAL": "1"} | uncounted)


def enroll_nodes() -> None:
    ironic = admin().baremetal

    def enrolled(name: str) -> bool:
        """Refused until the conductor has announced the driver."""
        node = {"name": name, "driver": "lab", "resource_class": "baremetal", "properties": {"cpu_arch": "x86_64"}}
        return ironic.post("/nodes", json=node, microversion="1.21").status_code in (201, 409)

    for index in range(NODES):
        wait("ironic-conductor", partial(enrolled, f"node{index}"))
        node = ironic.get_node(f"node{index}")
        ironic.create_port(node_id=node.id, address=f"52:54:00:00:00:{index:02x}")
        ironic.set_node_power_state(node, "power off", wait=True)
        for step in ("manage", "provide"):
            ironic.set_node_provision_state(node, step, wait=True, timeout=120)


def map_nodes() -> None:
    placement = admin().placement

    def offered() -> bool:
        reply = placement.get("/resource_providers?resources=CUSTOM_BAREMETAL:1", microversion="1.4")
        return len(reply.json().get("resource_providers", [])) == NODES

    wait("nova-ironic", offered)
    manage("nova", "cell_v2", "discover_hosts")


def start_ironic() -> None:
    ENV["LAB_LOOPBACK_ONLY"] = "1"  # see sitecustomize.py
    once(prepare_ironic)
    serve("ironic", "api", "ironic", "ironic.wsgi")
    start("ironic-conductor", BIN / "ironic-conductor", "--config-file", ETC / "ironic.conf")
    wait_for_ports("ironic")
    once(enroll_nodes)
    files = ("--config-file", ETC / "nova.conf", "--config-file", ETC / "nova-ironic.conf")
    start("nova-ironic", BIN / "nova-compute", *files)
    once(map_nodes)
