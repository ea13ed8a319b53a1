"""The URLs of a server's remote consoles."""

from __future__ import annotations

from ....cloud.call_errors import CloudError
from ....model.resource import Resource
from ....values import Secret

_PROTOCOLS = {"novnc": "vnc", "spice-html5": "spice", "serial": "serial", "webmks": "mks"}
_NOT_OFFERED = (400, 403, 409, 501)


def _url(server: Resource, type: str) -> Secret | None:
    request = {"remote_console": {"protocol": _PROTOCOLS[type], "type": type}}
    try:
        reply = server.cloud.compute.post(f"/servers/{server.id}/remote-consoles", request, repeatable=True)
    except CloudError as error:
        if error.status in _NOT_OFFERED:
            return None
        raise
    return Secret(reply["remote_console"]["url"])


def console_urls(server: Resource) -> dict[str, Secret | None]:
    """Each holds a new token, which opens the console to anyone."""
    return {type: _url(server, type) for type in _PROTOCOLS}
