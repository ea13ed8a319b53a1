"""A router's static routes, one at a time or as a set."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

from ...cloud.endpoint import Body
from ...cloud.gate import Location
from ...cloud.kinds import ROUTERS
from ...model.facets import Claim, HasClaims, HasOrder
from ...model.importer import Importer, Origin
from ...model.resource import Resource
from ...model.schema import Invalid, Prop, Properties, network_of_cidr
from ...values import is_known
from .router import ROUTER, ROUTING, OnRouter

_ROUTE = {"destination": Prop(required=True, format="cidr"), "nexthop": Prop(required=True, format="ip")}


def _route(destination: str, nexthop: str) -> Body:
    return {"destination": network_of_cidr(destination), "nexthop": nexthop}


class _Routes(OnRouter, HasOrder, HasClaims, Importer):
    """`data["routes"]` are the routes that are this resource's. Each is noted there, once seen to be free."""

    extension = "extraroute"

    def routes(self, properties: Properties) -> list[Body]:
        raise NotImplementedError

    def needs(self, resource: Resource) -> Iterable[Hashable]:
        return [ROUTING]

    def _claim(self, resource: Resource, route: Body) -> Claim:
        return ("route", resource.properties[self.router_property], route["destination"], route["nexthop"])

    def wants(self, resource: Resource) -> Iterable[Claim]:
        return [self._claim(resource, route) for route in self.routes(resource.properties)]

    def holds(self, resource: Resource) -> Iterable[Claim]:
        return [self._claim(resource, route) for route in self.owned(resource)]

    def locations(self, resource: Resource) -> Iterable[Location]:
        ends = ((route["destination"], route["nexthop"]) for route in self.owned(resource))
        return [ROUTERS.location(self.router_id(resource), "route", *each) for each in ends]

    def owned(self, resource: Resource) -> list[Body]:
        return list(resource.data.get("routes", self.routes(resource.applied)))

    def on_router(self, resource: Resource) -> list[Body] | None:
        router = resource.cache.get(ROUTERS, self.router_id(resource))
        return None if router is None else [_route(**route) for route in router["routes"]]

    def reserve(self, resource: Resource) -> None:
        resource.data["routes"] = []
        self._take(resource)

    def _take(self, resource: Resource) -> None:
        resource.cache.forget(ROUTERS, self.router_id(resource))
        there, owned = self.on_router(resource) or [], self.owned(resource)
        new = [route for route in self.routes(resource.properties) if route not in owned]
        for route in new:
            if route in there:
                raise Invalid(
                    f"the router has a route to {route['destination']} through {route['nexthop']} already, "
                    f"and not from this resource"
                )
        resource.data["routes"] = owned + new

    def create(self, resource: Resource) -> Body:
        self._change(resource, "add", self.owned(resource))
        return self.identity(resource)

    def update(self, resource: Resource) -> None:
        self._take(resource)
        resource.save()
        wanted = self.routes(resource.properties)
        self._change(resource, "add", wanted)
        self._give_up(resource, [route for route in self.owned(resource) if route not in wanted])

    def release(self, resource: Resource, claims: set[Claim]) -> None:
        self._give_up(resource, [route for route in self.owned(resource) if self._claim(resource, route) in claims])

    def delete(self, resource: Resource) -> None:
        self._change(resource, "remove", self.owned(resource))

    def _give_up(self, resource: Resource, routes: list[Body]) -> None:
        self._change(resource, "remove", routes)
        resource.data["routes"] = [route for route in self.owned(resource) if route not in routes]

    def _change(self, resource: Resource, verb: str, routes: list[Body]) -> None:
        with resource.context.lock(("routes of", self.router_id(resource))):
            resource.cache.forget(ROUTERS, self.router_id(resource))
            there = self.on_router(resource) or []
            routes = [route for route in routes if (route in there) == (verb == "remove")]
            if routes and resource.cloud.has_extension("extraroute-atomic"):
                self.put(resource, {"routes": routes}, f"/{verb}_extraroutes")
            elif routes:
                others = [route for route in there if route not in routes]
                self.put(resource, {"routes": others + routes if verb == "add" else others})

    def adopt(self, resource: Resource, origin: Origin) -> None:
        resource.data["routes"] = self.routes(resource.properties)


class ExtraRoute(_Routes):
    name = "OS::Neutron::ExtraRoute"
    properties = {"router_id": ROUTER, **_ROUTE}

    def routes(self, properties: Properties) -> list[Body]:
        ends = [properties["destination"], properties["nexthop"]]
        return [_route(*ends)] if is_known(ends) and all(ends) else []

    def look(self, resource: Resource) -> Body | None:
        there = self.on_router(resource) or []
        return next((route for route in self.owned(resource) if route in there), None)

    def identity(self, resource: Resource) -> Body:
        return {"id": ":".join(resource.applied[name] for name in self.properties)}


class ExtraRouteSet(_Routes):
    name = "OS::Neutron::ExtraRouteSet"
    router_property = "router"
    properties = {
        "router": ROUTER,
        "routes": Prop("list", "update", default=[], item=Prop("map", fields=_ROUTE), unordered=True, detaches=True),
    }

    def routes(self, properties: Properties) -> list[Body]:
        declared = properties["routes"] if isinstance(properties["routes"], list) else []
        routes = [_route(**route) for route in declared if is_known(route)]
        return [route for index, route in enumerate(routes) if route not in routes[:index]]

    def releases_by_deleting(self, claims: set[Claim]) -> bool:
        return False

    def look(self, resource: Resource) -> Body | None:
        there = self.on_router(resource)
        return None if there is None else {"routes": [route for route in self.owned(resource) if route in there]}

    def find(self, resource: Resource) -> list[Body]:
        return [self.identity(resource)] if resource.refresh() and resource.body["routes"] else []

    def read(self, resource: Resource) -> Properties:
        held, wanted = resource.body["routes"], self.routes(resource.properties)
        met = len(held) == len(wanted) and all(route in held for route in wanted)
        return {"routes": resource.properties["routes"] if met else held}

    def reference(self, resource: Resource) -> Any:
        return resource.declared["router"]

    def adopted_id(self, resource: Resource, origin: Origin) -> str:
        return resource.record.key
