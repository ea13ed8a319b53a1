"""The ports that Neutron's back ends make for themselves. No one cloud has them all.

OVN gives each network a metadata port (`ovn_client.py`, `update_metadata_port`), and a DHCP agent makes a port once
a subnet asks for DHCP (`agent/linux/dhcp.py`). An HA router has a port for each of its agents (`db/l3_hamode_db.py`).
The trait also makes routers distributed, in `neutron/routers.py`, and plugs amphorae, in `octavia/parts.py`.
"""

from dataclasses import replace
from ipaddress import ip_address

from ...cloud import Cloud, Row
from ...web import Caller, Request
from ..neutron.networks import NETWORKS, SUBNETS, is_automatic, pool_ranges
from ..neutron.ports import PORTS, allocate
from ..neutron.routers import HA, ROUTERS, own_port

METADATA, DHCP = "network:distributed", "network:dhcp"
DEVICES = {METADATA: "ovnmeta-{}", DHCP: "dhcp-{}"}


def _port(request: Request, network: Row, owner: str) -> Row:
    device = DEVICES[owner].format(network["id"])
    where = {"network_id": network["id"], "project_id": network["project_id"], "fixed_ips": []}
    known = request.cloud[PORTS].first("device_id", device)
    return known or own_port(request, device_id=device, device_owner=owner, _managed=False, **where)


def _lowest_free(cloud: Cloud, subnet: Row) -> list[Row]:
    """They come first, and so tend to get the start of the pool. A full subnet leaves them with nothing."""
    family = type(ip_address(subnet["cidr"].partition("/")[0]))
    for address in (str(family(number)) for pool in pool_ranges(subnet) for number in pool):
        if not cloud[PORTS].first("address", (subnet["id"], address)):
            return [{"subnet_id": subnet["id"], "ip_address": address}]
    return []


def _serve_network(request: Request, network: Row) -> None:
    if request.cloud.has("service_ports") and network["project_id"]:
        _port(request, network, METADATA)


def _serve_subnet(request: Request, subnet: Row) -> None:
    cloud = request.cloud
    if not (cloud.has("service_ports") and subnet["project_id"]):
        return
    for owner, device in DEVICES.items():
        if subnet["enable_dhcp"] or cloud[PORTS].first("device_id", device.format(subnet["network_id"])):
            port = _port(request, cloud[NETWORKS][subnet["network_id"]], owner)
            here = [ip for ip in port["fixed_ips"] if ip["subnet_id"] == subnet["id"]]
            wanted = [ip for ip in port["fixed_ips"] if ip not in here]
            if subnet["enable_dhcp"] and not is_automatic(subnet):
                wanted += here or _lowest_free(cloud, subnet)
            PORTS.save(cloud, port, {"fixed_ips": allocate(cloud, port, wanted)})


def _serve_router(request: Request, router: Row) -> None:
    cloud = request.cloud
    if not (cloud.has("service_ports") and router["ha"]):
        return
    service, name = replace(request, caller=Caller(roles=("admin",))), f"HA network tenant {router['project_id']}"
    if not (network := cloud[NETWORKS].first("name", name)):
        network = NETWORKS.add(service, {"name": name})
        SUBNETS.add(service, {"network_id": network["id"], "cidr": "169.254.192.0/18", "ip_version": 4})
    for _ in range(2 - sum(port["device_owner"] == HA for port in cloud[PORTS].find("device_id", router["id"]))):
        own_port(request, network_id=network["id"], device_id=router["id"], device_owner=HA)


NETWORKS.after_write.append(_serve_network)
SUBNETS.after_write.append(_serve_subnet)
ROUTERS.after_write.append(_serve_router)
