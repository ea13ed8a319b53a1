"""Where Nova puts a server: on a hypervisor or on a bare-metal node, or nowhere."""

from __future__ import annotations

from ..errors import HearthError
from .collections import PORTS, Body
from .port_binding import is_on_metal
from .server_table import declared_ports
from .subject import Subject

ON_METAL = "on_metal"
"""A key of `saved`."""


class NoHost(HearthError):
    """The scheduler found none."""


class HostsDeclined(NoHost):
    """Each host that the scheduler chose handed the server back: it was not free after all, or the boot failed."""


def boot_error(server: Body) -> type[HearthError]:
    message = (server.get("fault") or {}).get("message") or ""
    if message.startswith(("No valid host", "NoValidHost")):
        return NoHost
    return HostsDeclined if message.startswith(("Exceeded maximum number of retries", "MaxRetries")) else HearthError


def is_metal_flavor(flavor: Body) -> bool:
    """A node is handed out whole, so its flavor counts no memory. Policy or an older Nova may hide the extra specs."""
    return str((flavor.get("extra_specs") or {}).get("resources:MEMORY_MB")) == "0"


def runs_on_metal(subject: Subject) -> bool:
    ports = (subject.world.get(PORTS, id) for id in declared_ports(subject.before))
    return is_metal_flavor(subject.body["flavor"]) or any(
        port and port["device_id"] == subject.id and is_on_metal(port) for port in ports
    )


def port_macs(subject: Subject) -> list[str]:
    """They change when a bare-metal node takes the ports."""
    return [(subject.world.get(PORTS, id) or {}).get("mac_address", "") for id in declared_ports(subject.properties)]
