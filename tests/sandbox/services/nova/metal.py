"""The trait `ironic`: servers on bare-metal nodes, as Nova's Ironic driver and Ironic's flat interface treat them.

A project with a rack has so many nodes, of one NIC each, for the flavor `baremetal`. In any other project each
server gets a node of its own with NICs to spare, whatever its flavor.
"""

import math

from ...cloud import Cloud, Kind, Row, new_id
from ...web import Caller, call, fixture
from ..neutron.ports import PORTS, change_mac

RACKS, NODES = Kind(), Kind("project_id")
NO_HOST = "No valid host was found. "
NO_MORE_HOSTS = (
    "Exceeded maximum number of retries. Exhausted all hosts available for retrying build failures for instance {}."
)


@fixture
def flavor(cloud: Cloud, admin: Caller) -> None:
    if cloud.has("ironic"):
        sizes = {"name": "baremetal", "ram": 4096, "vcpus": 2, "disk": 40}
        made = call(cloud, admin, "nova", "POST", "/v2.1/flavors", {"flavor": sizes})["flavor"]
        specs = {"resources:CUSTOM_BAREMETAL": "1"} | {f"resources:{k}": "0" for k in ("VCPU", "MEMORY_MB", "DISK_GB")}
        call(cloud, admin, "nova", "POST", f"/v2.1/flavors/{made['id']}/os-extra_specs", {"extra_specs": specs})


def build_rack(cloud: Cloud, project_id: str, nodes: int, clean_seconds: float, unnoticed: int = 0) -> None:
    """So many boots are sent to a node that is being cleaned, as when Nova has not yet looked at its nodes."""
    cloud[RACKS].add({"id": project_id, "clean_seconds": clean_seconds, "unnoticed": unnoticed})
    for _ in range(nodes):
        _add_node(cloud, project_id, 1)


def _add_node(cloud: Cloud, project_id: str, nics: int) -> Row:
    macs = [f"52:54:00:{cloud.random.randbytes(3).hex(':')}" for _ in range(nics)]
    node = {"id": new_id(), "project_id": project_id, "nics": dict.fromkeys(macs), "clean_at": 0, "server": None}
    return cloud[NODES].add(node)


def place(cloud: Cloud, server: Row) -> str | None:
    """Gives the server a node if it needs one. Returns Nova's fault if there is none."""
    rack = cloud[RACKS].get(server["project_id"])
    if not cloud.has("ironic") or (rack and server["flavor"]["name"] != "baremetal"):
        return None
    nodes = cloud[NODES].find("project_id", rack["id"]) if rack else [_add_node(cloud, server["project_id"], 16)]
    empty = [node for node in nodes if not node["server"]]
    if node := next((each for each in empty if each["clean_at"] <= cloud.now), None):
        node["server"], server["node"] = server["id"], node
        return None
    if empty and rack and rack["unnoticed"]:
        rack["unnoticed"] -= 1
        return NO_MORE_HOSTS.format(server["id"])
    return NO_HOST


def vacate(cloud: Cloud, server: Row) -> None:
    if node := server.pop("node", None):
        rack = cloud[RACKS].get(server["project_id"])
        node.update(server=None, clean_at=cloud.now + (rack["clean_seconds"] if rack else math.inf))


def can_bind(server: Row, port: Row) -> bool:
    """A hypervisor's switch binds no port that says it is a node's."""
    if node := server.get("node"):
        return None in node["nics"].values()
    return port["binding:vnic_type"] not in ("baremetal", "smart-nic")


def bind(cloud: Cloud, server: Row, port: Row) -> None:
    if node := server.get("node"):
        mac = next(mac for mac, held in node["nics"].items() if held is None)
        node["nics"][mac] = port["id"]
        change_mac(cloud, port, mac)
        PORTS.save(cloud, port, {"binding:vnic_type": "baremetal", "binding:host_id": node["id"]})


def unbind(cloud: Cloud, server: Row, key: str) -> None:
    """The port gets a new MAC of Neutron's, and keeps its vnic_type."""
    nics = server["node"]["nics"] if server.get("node") else {}
    for mac in [mac for mac, held in nics.items() if held == key]:
        nics[mac] = None
        if port := cloud[PORTS].get(key):
            change_mac(cloud, port, f"fa:16:3e:{cloud.random.randbytes(3).hex(':')}")
