"""Where Nova puts a server: on a hypervisor or on a bare-metal node, or nowhere."""

from __future__ import annotations

from ....cloud.endpoint import Body
from ....cloud.kinds import PORTS
from ....errors import HearthError
from ....model.machine import HostsDeclined, NoHost
from ....model.resource import Resource
from ...neutron.port_binding import is_on_metal
from .server_table import declared_ports


def boot_error(server: Body) -> type[HearthError]:
    message = (server.get("fault") or {}).get("message") or ""
    if message.startswith(("No valid host", "NoValidHost")):
        return NoHost
    return HostsDeclined if message.startswith(("Exceeded maximum number of retries", "MaxRetries")) else HearthError


def is_metal_flavor(flavor: Body) -> bool:
    """A node is handed out whole, so its flavor counts no memory. Policy or an older Nova may hide the extra specs."""
    return str((flavor.get("extra_specs") or {}).get("resources:MEMORY_MB")) == "0"


def runs_on_metal(resource: Resource) -> bool:
    ports = (resource.cache.get(PORTS, id) for id in declared_ports(resource.applied))
    return is_metal_flavor(resource.body["flavor"]) or any(
        port and port["device_id"] == resource.id and is_on_metal(port) for port in ports
    )
