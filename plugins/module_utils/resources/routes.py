"""What a template sets on a router from outside: its gateway and its static routes."""

from __future__ import annotations

import ipaddress
from collections.abc import Hashable, Iterable
from typing import Any

from ..cloud.gate import Location
from ..state.model import Record
from ..values import is_known, reveal
from .base import Claim, ResourceType
from .collections import FLOATING_IPS, ROUTERS, Body, Source
from .networks import subnets_of
from .routers import ROUTING
from .schema import Invalid, Prop, Properties
from .subject import Subject
from .world import ObjectId, World

_ROUTER = Prop(required=True, lookup="router")
_ROUTE = {"destination": Prop(required=True, format="cidr"), "nexthop": Prop(required=True, format="ip")}


class _OnRouter(ResourceType):
    service = "network"
    extension = "router"
    telltale = False
    router_property = "router_id"

    def router_id(self, subject: Subject) -> Any:
        return subject.before[self.router_property]

    def watches(self, world: World, record: Record) -> Iterable[tuple[Source, str]]:
        return [(ROUTERS, reveal(record.properties[self.router_property]))]

    def attribute(self, subject: Subject, name: str) -> Any:
        return None

    def put(self, subject: Subject, body: Body, action: str = "") -> None:
        id = self.router_id(subject)
        try:
            subject.cloud.network.put(ROUTERS.url(id) + action, {"router": body})
        finally:
            subject.world.forget(ROUTERS, id)


def _gateway_of(router: Body | None) -> str | None:
    return ((router or {}).get("external_gateway_info") or {}).get("network_id")


class RouterGateway(_OnRouter):
    name = "OS::Neutron::RouterGateway"
    properties = {"router_id": _ROUTER, "network": Prop(required=True, lookup="network", old_names=("network_id",))}

    def provides(self, subject: Subject) -> Iterable[Hashable]:
        return [ROUTING]

    def needs(self, subject: Subject) -> Iterable[Hashable]:
        return [subnets_of(subject.properties["network"])]

    def wants(self, subject: Subject) -> Iterable[Claim]:
        return [("gateway", subject.properties["router_id"])]

    def releases_by_deleting(self, claims: set[Claim]) -> bool:
        """The successor sets the gateway over it: Neutron clears none that floating IPs use."""
        return False

    def locations(self, subject: Subject) -> Iterable[Location]:
        return [ROUTERS.location(self.router_id(subject), "gateway")]

    def takes_from(self, subject: Subject) -> Iterable[ObjectId]:
        router = subject.properties["router_id"]
        network = _gateway_of(subject.world.get(ROUTERS, router)) if isinstance(router, str) else None
        return [] if network in (None, subject.properties["network"]) else [("router", router)]

    def look(self, subject: Subject) -> Body | None:
        router, network = subject.before["router_id"], subject.before["network"]
        there = _gateway_of(subject.world.get(ROUTERS, router)) == network
        return {"id": f"{router}:{network}"} if there else None

    def find(self, subject: Subject) -> list[Body]:
        return [subject.body] if subject.refresh() else []

    def reserve(self, subject: Subject) -> None:
        router = subject.properties["router_id"]
        network = _gateway_of(subject.world.fetch(ROUTERS, router))
        owner = subject.world.record_with_id("router", router)
        declared_twice = owner is not None and not owner.external and network == subject.properties["network"]
        set_by_stack = any(
            str(record.id).startswith(f"{router}:") and record.type == self.name for record in subject.world.records()
        )
        if network and not (declared_twice or set_by_stack):
            raise Invalid(f"the router has a gateway already, on network {network}, and not from this resource")

    def create(self, subject: Subject) -> Body:
        given = subject.properties
        if _gateway_of(subject.world.get(ROUTERS, given["router_id"])) != given["network"]:
            self.put(subject, {"external_gateway_info": {"network_id": given["network"]}})
        return {"id": f"{given['router_id']}:{given['network']}"}

    def delete(self, subject: Subject) -> None:
        if subject.refresh():
            self.put(subject, {"external_gateway_info": {}})

    def obstacles(self, subject: Subject) -> dict[ObjectId, str]:
        floating = FLOATING_IPS.search(subject.cloud, router_id=self.router_id(subject))
        return {
            ("floatingip", each["id"]): f"floating IP {each['floating_ip_address']} ({each['id']})" for each in floating
        }


def _route(destination: str, nexthop: str) -> Body:
    return {"destination": str(ipaddress.ip_network(destination, strict=False)), "nexthop": nexthop}


class _Routes(_OnRouter):
    """`data["routes"]` are the routes that are this resource's. Each is noted there, once seen to be free."""

    extension = "extraroute"

    def routes(self, properties: Properties) -> list[Body]:
        raise NotImplementedError

    def needs(self, subject: Subject) -> Iterable[Hashable]:
        return [ROUTING]

    def _claim(self, subject: Subject, route: Body) -> Claim:
        return ("route", subject.properties[self.router_property], route["destination"], route["nexthop"])

    def wants(self, subject: Subject) -> Iterable[Claim]:
        return [self._claim(subject, route) for route in self.routes(subject.properties)]

    def holds(self, subject: Subject) -> Iterable[Claim]:
        return [self._claim(subject, route) for route in self.owned(subject)]

    def locations(self, subject: Subject) -> Iterable[Location]:
        ends = ((route["destination"], route["nexthop"]) for route in self.owned(subject))
        return [ROUTERS.location(self.router_id(subject), "route", *each) for each in ends]

    def owned(self, subject: Subject) -> list[Body]:
        return list(subject.data.get("routes", self.routes(subject.before)))

    def on_router(self, subject: Subject) -> list[Body] | None:
        router = subject.world.get(ROUTERS, self.router_id(subject))
        return None if router is None else [_route(**route) for route in router["routes"]]

    def reserve(self, subject: Subject) -> None:
        subject.data["routes"] = []
        self._take(subject)

    def _take(self, subject: Subject) -> None:
        subject.world.forget(ROUTERS, self.router_id(subject))
        there, owned = self.on_router(subject) or [], self.owned(subject)
        new = [route for route in self.routes(subject.properties) if route not in owned]
        for route in new:
            if route in there:
                raise Invalid(
                    f"the router has a route to {route['destination']} through {route['nexthop']} already, "
                    f"and not from this resource"
                )
        subject.data["routes"] = owned + new

    def create(self, subject: Subject) -> Body:
        self._change(subject, "add", self.owned(subject))
        return self.identity(subject)

    def identity(self, subject: Subject) -> Body:
        return {"id": subject.record.key}

    def update(self, subject: Subject) -> None:
        self._take(subject)
        subject.save()
        wanted = self.routes(subject.properties)
        self._change(subject, "add", wanted)
        self._give_up(subject, [route for route in self.owned(subject) if route not in wanted])

    def release(self, subject: Subject, claims: set[Claim]) -> None:
        self._give_up(subject, [route for route in self.owned(subject) if self._claim(subject, route) in claims])

    def delete(self, subject: Subject) -> None:
        self._change(subject, "remove", self.owned(subject))

    def _give_up(self, subject: Subject, routes: list[Body]) -> None:
        self._change(subject, "remove", routes)
        subject.data["routes"] = [route for route in self.owned(subject) if route not in routes]

    def _change(self, subject: Subject, verb: str, routes: list[Body]) -> None:
        with subject.world.turn(("routes of", self.router_id(subject))):
            subject.world.forget(ROUTERS, self.router_id(subject))
            there = self.on_router(subject) or []
            routes = [route for route in routes if (route in there) == (verb == "remove")]
            if routes and subject.cloud.has_extension("extraroute-atomic"):
                self.put(subject, {"routes": routes}, f"/{verb}_extraroutes")
            elif routes:
                others = [route for route in there if route not in routes]
                self.put(subject, {"routes": others + routes if verb == "add" else others})


class ExtraRoute(_Routes):
    name = "OS::Neutron::ExtraRoute"
    properties = {"router_id": _ROUTER, **_ROUTE}

    def routes(self, properties: Properties) -> list[Body]:
        ends = [properties["destination"], properties["nexthop"]]
        return [_route(*ends)] if is_known(ends) and all(ends) else []

    def look(self, subject: Subject) -> Body | None:
        there = self.on_router(subject) or []
        return next((route for route in self.owned(subject) if route in there), None)

    def find(self, subject: Subject) -> list[Body]:
        return [self.identity(subject)] if subject.refresh() else []

    def identity(self, subject: Subject) -> Body:
        return {"id": ":".join(subject.before[name] for name in self.properties)}


class ExtraRouteSet(_Routes):
    name = "OS::Neutron::ExtraRouteSet"
    router_property = "router"
    properties = {
        "router": _ROUTER,
        "routes": Prop("list", "update", default=[], item=Prop("map", fields=_ROUTE), unordered=True, detaches=True),
    }

    def routes(self, properties: Properties) -> list[Body]:
        declared = properties["routes"] if isinstance(properties["routes"], list) else []
        routes = [_route(**route) for route in declared if is_known(route)]
        return [route for index, route in enumerate(routes) if route not in routes[:index]]

    def releases_by_deleting(self, claims: set[Claim]) -> bool:
        return False

    def look(self, subject: Subject) -> Body | None:
        there = self.on_router(subject)
        return None if there is None else {"routes": [route for route in self.owned(subject) if route in there]}

    def find(self, subject: Subject) -> list[Body]:
        return [self.identity(subject)] if subject.refresh() and subject.body["routes"] else []

    def read(self, subject: Subject) -> Properties:
        held, wanted = subject.body["routes"], self.routes(subject.properties)
        met = len(held) == len(wanted) and all(route in held for route in wanted)
        return {"routes": subject.properties["routes"] if met else held}

    def reference(self, subject: Subject) -> Any:
        return subject.declared["router"]


TYPES = (RouterGateway(), ExtraRoute(), ExtraRouteSet())
