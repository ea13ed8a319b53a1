"""A router's static routes, one at a time or as a set."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

from ...cloud.endpoint import Body
from ...cloud.gate import Location
from ...cloud.kinds import ROUTERS
from ...model.facets import HasOrder
from ...model.importer import Importer, Origin
from ...model.link_index import Link
from ...model.resource import Resource
from ...model.schema import Invalid, Prop, Properties, network_of_cidr
from ...values import is_known, reveal
from ..shared.link import may_take
from .router import ROUTER, ROUTING, OnRouter
from .routing import route_link, why_route_is_stranded

_ROUTE = {"destination": Prop(required=True, format="cidr"), "nexthop": Prop(required=True, format="ip")}


def _route(destination: str, nexthop: str) -> Body:
    return {"destination": network_of_cidr(destination), "nexthop": nexthop}


def _distinct(routes: list[Body]) -> list[Body]:
    return [route for index, route in enumerate(routes) if route not in routes[:index]]


class _Routes(OnRouter, HasOrder, Importer):
    """`data["routes"]` are the routes that are this resource's. Each is noted there, once seen to be free."""

    extension = "extraroute"

    def routes(self, properties: Properties) -> list[Body]:
        raise NotImplementedError

    def needs(self, resource: Resource) -> Iterable[Hashable]:
        return [ROUTING]

    def _link(self, resource: Resource, route: Body) -> Link:
        return route_link(resource.properties[self.router_property], route)

    def declared_links(self, resource: Resource) -> Iterable[Link]:
        return [self._link(resource, route) for route in self.routes(resource.properties)]

    def held_links(self, resource: Resource) -> Iterable[Link]:
        there = self.on_router(resource) or []
        ours = [*self.owned(resource), *self._had(resource)]
        return {self._link(resource, route) for route in ours if route in there}

    def _had(self, resource: Resource) -> list[Body]:
        """Before the unfinished run. It may have handed one on to a resource that has not taken it yet."""
        return []

    def why_stranded(self, resource: Resource, link: Link) -> str | None:
        return why_route_is_stranded(resource.context, link)

    def locations(self, resource: Resource) -> Iterable[Location]:
        ends = ((route["destination"], route["nexthop"]) for route in (*self.owned(resource), *self._had(resource)))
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
            if route in there and not may_take(resource, self._link(resource, route)):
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
        declared = resource.outlook.links.declared
        dropped = [route for route in self.owned(resource) if route not in wanted]
        self._change(resource, "remove", [route for route in dropped if self._link(resource, route) not in declared])
        resource.data["routes"] = wanted

    def cut(self, resource: Resource, links: set[Link]) -> None:
        ours = [*self.owned(resource), *self._had(resource)]
        self._give_up(resource, [route for route in ours if self._link(resource, route) in links])

    def delete(self, resource: Resource) -> None:
        self._change(resource, "remove", self.owned(resource))

    def _give_up(self, resource: Resource, routes: list[Body]) -> None:
        self._change(resource, "remove", routes)
        resource.data["routes"] = [route for route in self.owned(resource) if route not in routes]

    def _change(self, resource: Resource, verb: str, routes: list[Body]) -> None:
        with resource.context.lock(("routes of", self.router_id(resource))):
            resource.cache.forget(ROUTERS, self.router_id(resource))
            there = self.on_router(resource) or []
            routes = _distinct([route for route in routes if (route in there) == (verb == "remove")])
            if routes and resource.cloud.has_extension("extraroute-atomic"):
                self.put(resource, {"routes": routes}, f"/{verb}_extraroutes")
            elif routes:
                others = [route for route in there if route not in routes]
                self.put(resource, {"routes": others + routes if verb == "add" else others})

    def adopt(self, resource: Resource, origin: Origin) -> None:
        there = self.on_router(resource) or []
        resource.data["routes"] = [each for each in self.routes(resource.properties) if origin.is_heat or each in there]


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
    stands_back_by_deleting = False
    properties = {
        "router": ROUTER,
        "routes": Prop("list", "update", default=[], item=Prop("map", fields=_ROUTE), unordered=True, detaches=True),
    }

    def routes(self, properties: Properties) -> list[Body]:
        declared = properties["routes"] if isinstance(properties["routes"], list) else []
        return _distinct([_route(**route) for route in declared if is_known(route)])

    def _had(self, resource: Resource) -> list[Body]:
        return self.routes({"routes": reveal(resource.saved.get("observed", {})).get("routes")})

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

    def id_by_ends(self, resource: Resource) -> str | None:
        return super().id_by_ends(resource) if (self.look(resource) or {}).get("routes") else None
