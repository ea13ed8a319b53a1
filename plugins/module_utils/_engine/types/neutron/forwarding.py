"""Port forwards as links. The types that they lean on need no more of them than this."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ...cloud.call_errors import NotFound
from ...cloud.catalog import NETWORK
from ...cloud.client import Cloud
from ...cloud.endpoint import Body, Endpoint
from ...cloud.kinds import FLOATING_IPS
from ...model.link_index import Link

FORWARD = "port forward"
FORWARD_TYPE = "OS::Neutron::FloatingIPPortForward"
_ENDS = ("internal_port_id", "internal_ip_address", "internal_port", "protocol", "external_port")


@dataclass(frozen=True, eq=False)
class _Forwards(Endpoint):
    def search(self, cloud: Cloud, **filters: Any) -> list[Body]:
        """The path answers 404 once the floating IP is gone."""
        try:
            return super().search(cloud, **filters)
        except NotFound:
            return []


def forwards_of(floating_ip: str) -> Endpoint:
    path = f"{FLOATING_IPS.url(floating_ip)}/port_forwardings"
    return _Forwards(NETWORK, path, "port_forwarding", "port_forwardings", FORWARD)


def forwards_on(cloud: Cloud, address: Body) -> list[Body]:
    """Older releases leave the ids out of the floating IP's own list."""
    return forwards_of(address["id"]).search(cloud) if address.get("port_forwardings") else []


def forward_link(floating_ip: Any, forward: Body) -> Link:
    """It begins as a floating IP's link does: with the floating IP, the port and the fixed IP."""
    return FORWARD, floating_ip, *map(forward.get, _ENDS)


def forwards_in_words(cloud: Cloud, address: Body) -> dict[Link, str]:
    return {
        forward_link(address["id"], each): f"the port forward {each['id']} of {address['floating_ip_address']}"
        for each in forwards_on(cloud, address)
    }
