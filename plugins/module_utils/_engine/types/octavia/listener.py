"""A load balancer's listeners."""

from __future__ import annotations

from collections.abc import Iterable

from ...cloud.endpoint import Body
from ...model.context import Context
from ...model.facets import Claim, HasClaims
from ...model.resource import Resource
from ...model.schema import ADMIN_STATE_UP, NAME, Invalid, Prop, Properties, network_of_cidr
from ...values import reveal
from .octavia_api import LISTENERS
from .octavia_type import DESCRIPTION, PORT_NUMBER, PROJECT, OctaviaType, claim

_CERTIFICATES = ("secret", "secret_container")


class Listener(OctaviaType, HasClaims):
    name = "OS::Octavia::Listener"
    aliases = ("OS::Neutron::LBaaS::Listener",)
    kind = "listener"
    endpoint = LISTENERS
    properties = {
        "loadbalancer": Prop(required=True, lookup="loadbalancer", api="loadbalancer_id"),
        # Heat also lists PROXY, which Octavia takes only for a pool.
        "protocol": Prop(required=True, choices=("TCP", "HTTP", "HTTPS", "TERMINATED_HTTPS", "UDP")),
        "protocol_port": PORT_NUMBER,
        "default_pool": Prop(change="update", lookup="pool", api="default_pool_id", reset=None, detaches=True),
        "name": NAME,
        "description": DESCRIPTION,
        "admin_state_up": ADMIN_STATE_UP,
        "default_tls_container_ref": Prop(change="update", reset=None, url_of=_CERTIFICATES),
        "sni_container_refs": Prop("list", "update", item=Prop(), unordered=True, reset=[], url_of=_CERTIFICATES),
        "connection_limit": Prop("integer", "update", default=-1, minimum=-1),
        "allowed_cidrs": Prop(
            "list", "update", item=Prop(format="cidr", canonical=network_of_cidr), unordered=True, reset=[]
        ),
        "tenant_id": PROJECT,
    }
    attributes = ("default_pool_id", "loadbalancers")
    set_by_parts = ("default_pool_id", "show")

    def balancer(self, resource: Resource) -> str | None:
        return str(resource.properties["loadbalancer"])

    def prepare(self, properties: Properties, context: Context) -> Properties:
        given = reveal(properties)
        if given["protocol"] == "TERMINATED_HTTPS" and not given["default_tls_container_ref"]:
            raise Invalid("protocol TERMINATED_HTTPS needs default_tls_container_ref", "protocol")
        # An optional parameter's empty text stands for no certificate, which Octavia shows as null.
        return properties | ({"default_tls_container_ref": None} if given["default_tls_container_ref"] == "" else {})

    def wants(self, resource: Resource) -> Iterable[Claim]:
        given = resource.properties
        transport = "UDP" if given["protocol"] == "UDP" else "TCP"
        return claim("listener port", given["loadbalancer"], transport, given["protocol_port"])

    def read(self, resource: Resource) -> Properties:
        return super().read(resource) | {"allowed_cidrs": resource.body.get("allowed_cidrs") or []}

    def request(self, resource: Resource) -> Body:
        # Some providers refuse these fields even when they are empty.
        return {key: value for key, value in super().request(resource).items() if value not in ([], "")}
