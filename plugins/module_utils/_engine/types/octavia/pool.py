"""Pools."""

from __future__ import annotations

from collections.abc import Iterable

from ...cloud.endpoint import Body
from ...cloud.gate import Location
from ...model.context import Context
from ...model.facets import Claim, HasClaims
from ...model.index import ObjectId
from ...model.resource import Resource
from ...model.resource_type import Effect
from ...model.schema import ADMIN_STATE_UP, NAME, Invalid, Prop, Properties
from ...values import reveal
from .octavia_api import LISTENERS, POLICIES, POOLS
from .octavia_type import DESCRIPTION, OctaviaType, balancer_above, claim, not_ours


class Pool(OctaviaType, HasClaims):
    name = "OS::Octavia::Pool"
    aliases = ("OS::Neutron::LBaaS::Pool",)
    kind = "pool"
    endpoint = POOLS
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

    def balancer(self, resource: Resource) -> str | None:
        if resource.record.id:
            return balancer_above(resource.context, POOLS, resource.id)
        given = resource.properties
        return given["loadbalancer"] or balancer_above(resource.context, LISTENERS, given["listener"])

    def prepare(self, properties: Properties, context: Context) -> Properties:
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

    def effect(self, resource: Resource) -> Effect:
        forcing = super().effect(resource).forcing
        if resource.properties["listener"] == resource.applied["listener"]:
            # Drift: the listener was pointed elsewhere, and can be pointed back.
            forcing.discard("listener")
        return Effect("replace", forcing) if forcing else Effect()

    def read(self, resource: Resource) -> Properties:
        listener = resource.applied["listener"] and resource.cache.get(LISTENERS, resource.applied["listener"])
        if not listener:
            return super().read(resource)
        return super().read(resource) | {
            "listener": listener["id"] if listener["default_pool_id"] == resource.id else None
        }

    def wants(self, resource: Resource) -> Iterable[Claim]:
        return claim("default pool", resource.properties["listener"])

    def releases_by_deleting(self, claims: set[Claim]) -> bool:
        return False

    def locations(self, resource: Resource) -> Iterable[Location]:
        listener = resource.applied["listener"]
        return [*super().locations(resource), *([LISTENERS.location(listener, "default pool")] if listener else [])]

    def release(self, resource: Resource, claims: set[Claim]) -> None:
        self._be_default(resource, resource.applied["listener"], wanted=False)

    def request(self, resource: Resource) -> Body:
        body = super().request(resource)
        # Older releases of Octavia do not know the field.
        if not body["tls_enabled"]:
            del body["tls_enabled"]
        return body

    def amendment(self, resource: Resource) -> Body:
        body = super().amendment(resource)
        body.pop("listener_id", None)
        if body.get("session_persistence"):
            # Octavia merges the map into the old one.
            body["session_persistence"] = {"cookie_name": None} | body["session_persistence"]
        return body

    def update(self, resource: Resource) -> None:
        super().update(resource)
        self._be_default(resource, resource.properties["listener"], wanted=True)

    def _be_default(self, resource: Resource, listener: str | None, *, wanted: bool) -> None:
        body = resource.cache.fetch(LISTENERS, listener) if listener else None
        if body and (body["default_pool_id"] == resource.id) != wanted:
            change = {"default_pool_id": resource.id if wanted else None}
            self.when_idle(resource, lambda: LISTENERS.update(resource.cloud, listener, change))
            self.await_outcome(resource)

    def await_outcome(self, resource: Resource) -> None:
        super().await_outcome(resource)
        resource.cache.forget(LISTENERS, resource.properties["listener"] or "")

    def obstacles(self, resource: Resource) -> dict[ObjectId, str]:
        policies = POLICIES.search(resource.cloud, redirect_pool_id=resource.id)
        return not_ours(resource.context, ((POLICIES, policy["id"]) for policy in policies))
