"""A proxy that gives up on a create, as HAProxy does after `timeout server`, while the service works on.

Of each project's creates, every fourth is carried out at once but answered with 504. `hold` makes some land later.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from ...cloud import Cloud, Kind
from ...tap import UNSEEN_AGENT
from ...web import Proceed, Refusal, Reply, Request, intercept

GATEWAYS = Kind()
EVERY = 4
CREATES = (
    r"^(neutron POST /v2\.0/(?!subnetpools)|neutron PUT .*/add_router_interface$|octavia POST "
    r"|nova POST .*/(servers|os-keypairs|os-server-groups|os-volume_attachments)$|cinder POST .*/volumes$)"
)


@dataclass
class Gateway:
    creates: int = 0
    calls: str = ""
    times: int = 0
    held: list[Callable[[], Reply]] = field(default_factory=list)


def _gateway(cloud: Cloud, project_id: str) -> Gateway:
    row = cloud[GATEWAYS].get(project_id) or cloud[GATEWAYS].add({"id": project_id, "gateway": Gateway()})
    gateway: Gateway = row["gateway"]
    return gateway


def hold(cloud: Cloud, project_id: str, calls: str, times: int = 1) -> None:
    """The project's next creates that match get 504, and wait for `land`. Its others are all answered from now on."""
    with cloud.lock:
        gateway = _gateway(cloud, project_id)
        gateway.calls, gateway.times = calls, times


def land(cloud: Cloud, project_id: str) -> list[int]:
    """Carries out what is held, and returns the statuses that nobody hears."""
    with cloud.lock:
        cloud.catch_up()
        gateway, statuses = _gateway(cloud, project_id), []
        while gateway.held:
            try:
                statuses.append(gateway.held.pop(0)().status)
            except Refusal as refusal:
                statuses.append(refusal.status)
        return statuses


@intercept("slow_gateway", CREATES)
def give_up(request: Request, proceed: Proceed) -> Reply:
    if UNSEEN_AGENT in request.headers.get("user-agent", ""):
        return proceed(request)
    gateway = _gateway(request.cloud, request.caller.project_id)
    if gateway.times and re.search(gateway.calls, f"{request.service} {request.method} {request.path}"):
        gateway.times -= 1
        gateway.held.append(partial(proceed, request))
    else:
        reply = proceed(request)
        gateway.creates += 1
        if gateway.calls or gateway.creates % EVERY:
            return reply
    return Reply(504, b"<html><body><h1>504 Gateway Time-out</h1></body></html>", {"Content-Type": "text/html"})
