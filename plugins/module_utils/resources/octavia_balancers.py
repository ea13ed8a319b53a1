"""Load balancers and their listeners."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterable
from typing import Any

from ..cloud.errors import Unavailable
from ..values import reveal
from .base import Claim, use_of
from .collections import Body
from .octavia_api import LISTENERS, LOAD_BALANCERS
from .octavia_base import DESCRIPTION, PORT_NUMBER, PROJECT, OctaviaType, claim
from .schema import ADMIN_STATE_UP, NAME, Invalid, Prop, Properties
from .subject import Subject
from .world import World


class LoadBalancer(OctaviaType):
    name = "OS::Octavia::LoadBalancer"
    aliases = ("OS::Neutron::LBaaS::LoadBalancer",)
    kind = "loadbalancer"
    collection = LOAD_BALANCERS
    counts_as = "ports"
    telltale = True
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "provider": Prop(),
        "vip_address": Prop(format="ip"),
        "vip_subnet": Prop(required=True, lookup="subnet", api="vip_subnet_id"),
        "admin_state_up": ADMIN_STATE_UP,
        "tenant_id": PROJECT,
        "flavor": Prop(lookup="loadbalancer_flavor", api="flavor_id"),
        "availability_zone": Prop(),
    }
    attributes = ("flavor_id", "pools", "vip_address", "vip_port_id", "vip_subnet_id")
    set_by_parts = ("pools", "show")

    def balancer(self, subject: Subject) -> str | None:
        return subject.record.id

    def marked(self, world: World) -> list[Body]:
        """Every new stack asks, and most need no Octavia: they must not wait for one that is down."""
        own = {"project_id": world.cloud.project_id}
        try:
            return world.cloud.load_balancer.list(LOAD_BALANCERS.path, LOAD_BALANCERS.plural, params=own, retries=False)
        except Unavailable as error:
            world.warn(f"Octavia could not be asked for load balancers of this stack, so the run goes on: {error}")
            return []

    def predict(self, subject: Subject, name: str | None) -> Any:
        given = {"vip_address": subject.declared["vip_address"], "vip_subnet_id": subject.declared["vip_subnet"]}
        return given.get(name or "") or super().predict(subject, name)

    def wants(self, subject: Subject) -> Iterable[Claim]:
        return claim("virtual address", subject.properties["vip_subnet"], subject.properties["vip_address"])

    def holds(self, subject: Subject) -> Iterable[Claim]:
        body = subject.body
        yield from claim("virtual address", body["vip_subnet_id"], body["vip_address"])
        yield from claim("ip", body["vip_network_id"], body["vip_address"])
        yield use_of("subnet", body["vip_subnet_id"])

    def create(self, subject: Subject) -> Body:
        return self.send_create(subject)


def _network_of(cidr: str) -> str:
    return str(ipaddress.ip_network(cidr, strict=False))


class Listener(OctaviaType):
    name = "OS::Octavia::Listener"
    aliases = ("OS::Neutron::LBaaS::Listener",)
    kind = "listener"
    collection = LISTENERS
    properties = {
        "loadbalancer": Prop(required=True, lookup="loadbalancer", api="loadbalancer_id"),
        # Heat also lists PROXY, which Octavia takes only for a pool.
        "protocol": Prop(required=True, choices=("TCP", "HTTP", "HTTPS", "TERMINATED_HTTPS", "UDP")),
        "protocol_port": PORT_NUMBER,
        "default_pool": Prop(change="update", lookup="pool", api="default_pool_id", reset=None, detaches=True),
        "name": NAME,
        "description": DESCRIPTION,
        "admin_state_up": ADMIN_STATE_UP,
        "default_tls_container_ref": Prop(change="update", reset=None),
        "sni_container_refs": Prop("list", "update", item=Prop(), unordered=True, reset=[]),
        "connection_limit": Prop("integer", "update", default=-1, minimum=-1),
        "allowed_cidrs": Prop(
            "list", "update", item=Prop(format="cidr", canonical=_network_of), unordered=True, reset=[]
        ),
        "tenant_id": PROJECT,
    }
    attributes = ("default_pool_id", "loadbalancers")
    set_by_parts = ("default_pool_id", "show")

    def balancer(self, subject: Subject) -> str | None:
        return str(subject.properties["loadbalancer"])

    def prepare(self, properties: Properties, world: World) -> Properties:
        given = reveal(properties)
        if given["protocol"] == "TERMINATED_HTTPS" and not given["default_tls_container_ref"]:
            raise Invalid("protocol TERMINATED_HTTPS needs default_tls_container_ref", "protocol")
        return properties

    def wants(self, subject: Subject) -> Iterable[Claim]:
        given = subject.properties
        transport = "UDP" if given["protocol"] == "UDP" else "TCP"
        return claim("listener port", given["loadbalancer"], transport, given["protocol_port"])

    def read(self, subject: Subject) -> Properties:
        return super().read(subject) | {"allowed_cidrs": subject.body.get("allowed_cidrs") or []}

    def request(self, subject: Subject) -> Body:
        # Some providers refuse these fields even when they are empty.
        return {key: value for key, value in super().request(subject).items() if value not in ([], "")}


TYPES = (LoadBalancer(), Listener())
