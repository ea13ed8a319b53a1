"""Pools, their members and their health monitors."""

from __future__ import annotations

from collections.abc import Iterable

from ..cloud.gate import Location
from ..values import reveal
from .base import Claim, Effect, use_of
from .collections import Body
from .octavia_api import LISTENERS, MONITORS, POLICIES, POOLS, Objects, members_of
from .octavia_base import DESCRIPTION, PORT_NUMBER, PROJECT, OctaviaType, balancer_above, claim, not_ours, parent_of
from .schema import ADMIN_STATE_UP, NAME, Invalid, Prop, Properties
from .subject import Subject
from .world import ObjectId, World

_HTTP_METHODS = ("GET", "HEAD", "POST", "PUT", "DELETE", "TRACE", "OPTIONS", "CONNECT", "PATCH")


class Pool(OctaviaType):
    name = "OS::Octavia::Pool"
    aliases = ("OS::Neutron::LBaaS::Pool",)
    kind = "pool"
    collection = POOLS
    properties = {
        "listener": Prop(lookup="listener", api="listener_id"),
        "loadbalancer": Prop(lookup="loadbalancer", api="loadbalancer_id"),
        # Heat also lists TERMINATED_HTTPS, which Octavia takes only for a listener.
        "protocol": Prop(required=True, choices=("TCP", "HTTP", "HTTPS", "PROXY", "UDP")),
        "lb_algorithm": Prop(
            change="update", required=True, choices=("ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP", "SOURCE_IP_PORT")
        ),
        "session_persistence": Prop(
            "map",
            "update",
            fields={
                "type": Prop(required=True, choices=("SOURCE_IP", "HTTP_COOKIE", "APP_COOKIE")),
                "cookie_name": Prop(),
            },
            reset=None,
        ),
        "name": NAME,
        "description": DESCRIPTION,
        "admin_state_up": ADMIN_STATE_UP,
        "tls_enabled": Prop("boolean", "update", default=False),
    }
    attributes = ("healthmonitor_id", "listeners", "members")
    set_by_parts = (*attributes, "show")

    def balancer(self, subject: Subject) -> str | None:
        if subject.record.id:
            return balancer_above(subject.world, POOLS, subject.id)
        given = subject.properties
        return given["loadbalancer"] or balancer_above(subject.world, LISTENERS, given["listener"])

    def prepare(self, properties: Properties, world: World) -> Properties:
        given = reveal(properties)
        if given["listener"] is None and given["loadbalancer"] is None:
            raise Invalid("give listener or loadbalancer", "listener")
        sticky = given["session_persistence"]
        if isinstance(sticky, dict) and isinstance(sticky["type"], str):
            if sticky["type"] == "APP_COOKIE" and not sticky["cookie_name"]:
                raise Invalid("session_persistence of type APP_COOKIE needs cookie_name", "session_persistence")
            if sticky["type"] != "APP_COOKIE" and sticky["cookie_name"] and isinstance(sticky["cookie_name"], str):
                raise Invalid("cookie_name goes only with type APP_COOKIE", "session_persistence")
        return properties

    def effect(self, subject: Subject) -> Effect:
        forcing = super().effect(subject).forcing
        if subject.properties["listener"] == subject.before["listener"]:
            # Drift: the listener was pointed elsewhere, and can be pointed back.
            forcing.discard("listener")
        return Effect("replace", forcing) if forcing else Effect()

    def read(self, subject: Subject) -> Properties:
        listener = subject.before["listener"] and subject.world.get(LISTENERS, subject.before["listener"])
        if not listener:
            return super().read(subject)
        return super().read(subject) | {
            "listener": listener["id"] if listener["default_pool_id"] == subject.id else None
        }

    def wants(self, subject: Subject) -> Iterable[Claim]:
        return claim("default pool", subject.properties["listener"])

    def releases_by_deleting(self, claims: set[Claim]) -> bool:
        return False

    def locations(self, subject: Subject) -> Iterable[Location]:
        listener = subject.before["listener"]
        return [*super().locations(subject), *([LISTENERS.location(listener, "default pool")] if listener else [])]

    def release(self, subject: Subject, claims: set[Claim]) -> None:
        self._be_default(subject, subject.before["listener"], wanted=False)

    def request(self, subject: Subject) -> Body:
        body = super().request(subject)
        # Older releases of Octavia do not know the field.
        if not body["tls_enabled"]:
            del body["tls_enabled"]
        return body

    def amendment(self, subject: Subject) -> Body:
        body = super().amendment(subject)
        body.pop("listener_id", None)
        if body.get("session_persistence"):
            # Octavia merges the map into the old one.
            body["session_persistence"] = {"cookie_name": None} | body["session_persistence"]
        return body

    def update(self, subject: Subject) -> None:
        super().update(subject)
        self._be_default(subject, subject.properties["listener"], wanted=True)

    def _be_default(self, subject: Subject, listener: str | None, *, wanted: bool) -> None:
        body = subject.world.fetch(LISTENERS, listener) if listener else None
        if body and (body["default_pool_id"] == subject.id) != wanted:
            change = {"listener": {"default_pool_id": subject.id if wanted else None}}
            self.in_turn(subject, lambda: subject.cloud.load_balancer.put(LISTENERS.url(listener), change))
            self.settle(subject)

    def settle(self, subject: Subject) -> None:
        super().settle(subject)
        subject.world.forget(LISTENERS, subject.properties["listener"] or "")

    def obstacles(self, subject: Subject) -> dict[ObjectId, str]:
        policies = POLICIES.search(subject.cloud, redirect_pool_id=subject.id)
        return not_ours(subject.world, ((POLICIES, policy["id"]) for policy in policies))


class PoolMember(OctaviaType):
    name = "OS::Octavia::PoolMember"
    aliases = ("OS::Neutron::LBaaS::PoolMember",)
    kind = "member"
    named = False
    follows = ("OS::Neutron::Port",)
    properties = {
        "pool": Prop(required=True, lookup="pool", api=""),
        "address": Prop(required=True, format="ip"),
        "protocol_port": PORT_NUMBER,
        "subnet": Prop(lookup="subnet", api="subnet_id"),
        "monitor_address": Prop(change="update", format="ip", reset=None),
        "monitor_port": Prop("integer", "update", minimum=1, maximum=65535, reset=None),
        "weight": Prop("integer", "update", default=1, minimum=0, maximum=256),
        "admin_state_up": ADMIN_STATE_UP,
        "tags": Prop("list", "update", default=[], item=Prop(maximum=255), unordered=True, additive=True),
    }

    def source(self, subject: Subject) -> Objects:
        return members_of(parent_of(subject, "pool"))

    def balancer(self, subject: Subject) -> str | None:
        return balancer_above(subject.world, POOLS, parent_of(subject, "pool"))

    def wants(self, subject: Subject) -> Iterable[Claim]:
        given = subject.properties
        return claim("pool member", given["pool"], given["address"], given["protocol_port"])

    def holds(self, subject: Subject) -> Iterable[Claim]:
        # Octavia puts a port of its own on a member's subnet.
        return [
            *self.wants(subject),
            *([use_of("subnet", subject.body["subnet_id"])] if subject.body["subnet_id"] else []),
        ]

    def stand_back(self, subject: Subject) -> None:
        """Disabled rather than deleted: it keeps its id, and one call brings it back."""
        if (body := subject.refresh()) and body["admin_state_up"]:
            subject.data["stood_back"] = True
            subject.save()
            self.put(subject, {"admin_state_up": False})

    def amendment(self, subject: Subject) -> Body:
        body = super().amendment(subject)
        if subject.data.get("stood_back"):
            body["admin_state_up"] = subject.properties["admin_state_up"]
        return body

    def update(self, subject: Subject) -> None:
        super().update(subject)
        subject.data.pop("stood_back", None)


class HealthMonitor(OctaviaType):
    name = "OS::Octavia::HealthMonitor"
    aliases = ("OS::Neutron::LBaaS::HealthMonitor",)
    kind = "healthmonitor"
    collection = MONITORS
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

    def balancer(self, subject: Subject) -> str | None:
        return balancer_above(subject.world, POOLS, subject.properties["pool"])

    def prepare(self, properties: Properties, world: World) -> Properties:
        given = reveal(properties)
        if given["type"] in ("PING", "TCP", "UDP-CONNECT"):
            for name in ("http_method", "url_path", "expected_codes"):
                if given[name]:
                    raise Invalid(f"{name} goes only with type HTTP or HTTPS", name)
        return properties

    def wants(self, subject: Subject) -> Iterable[Claim]:
        return claim("health monitor", subject.properties["pool"])


TYPES = (Pool(), PoolMember(), HealthMonitor())
