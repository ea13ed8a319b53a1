"""A pool's health monitor."""

from __future__ import annotations

from collections.abc import Iterable

from ...model.context import Context
from ...model.facets import Claim, HasClaims
from ...model.resource import Resource
from ...model.schema import ADMIN_STATE_UP, Invalid, Prop, Properties
from ...values import reveal
from .octavia_api import MONITORS, POOLS
from .octavia_type import PROJECT, OctaviaType, balancer_above, claim

_HTTP_METHODS = ("GET", "HEAD", "POST", "PUT", "DELETE", "TRACE", "OPTIONS", "CONNECT", "PATCH")


class HealthMonitor(OctaviaType, HasClaims):
    name = "OS::Octavia::HealthMonitor"
    aliases = ("OS::Neutron::LBaaS::HealthMonitor",)
    kind = "healthmonitor"
    endpoint = MONITORS
    named = False
    properties = {
        "pool": Prop(required=True, lookup="pool", api="pool_id"),
        "type": Prop(required=True, choices=("PING", "TCP", "HTTP", "HTTPS", "UDP-CONNECT")),
        "delay": Prop("integer", "update", required=True, minimum=0),
        "timeout": Prop("integer", "update", required=True, minimum=0),
        "max_retries": Prop("integer", "update", required=True, minimum=1, maximum=10),
        "http_method": Prop(change="update", choices=_HTTP_METHODS, reset="GET"),
        "url_path": Prop(change="update", reset="/"),
        "expected_codes": Prop(change="update", reset="200"),
        "admin_state_up": ADMIN_STATE_UP,
        "tenant_id": PROJECT,
    }
    attributes = ("pools",)

    def balancer(self, resource: Resource) -> str | None:
        return balancer_above(resource.context, POOLS, resource.properties["pool"])

    def prepare(self, properties: Properties, context: Context) -> Properties:
        given = reveal(properties)
        if given["type"] in ("PING", "TCP", "UDP-CONNECT"):
            for name in ("http_method", "url_path", "expected_codes"):
                if given[name]:
                    raise Invalid(f"{name} goes only with type HTTP or HTTPS", name)
        return properties

    def wants(self, resource: Resource) -> Iterable[Claim]:
        return claim("health monitor", resource.properties["pool"])
