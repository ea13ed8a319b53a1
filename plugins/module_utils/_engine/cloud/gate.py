"""The gate: a call that takes something away is sent only if a permit covers it.

It judges the calls themselves, below every resource type, so that no type can forget to ask. A DELETE or an action
that it does not know counts as destructive.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal
from urllib.parse import unquote

from ..errors import OwnFault
from .catalog import APIS

Act = Literal["delete", "rebuild", "stop", "detach"]
"""`detach` takes a port, a volume, an address, a route, a rule or another link away from an object that stays."""
ACTS: tuple[Act, ...] = ("delete", "rebuild", "stop", "detach")
Location = tuple[str, ...]
"""A service, and the steps of an object's path in it. A link that has no path is put below one of its ends."""
Read = Callable[[str, str], Any]
"""From a service and a path to the reply's body, or None on 404."""

_SERVICES = {name: api.types[0] for api in APIS for name in api.types}
_SERVER_ACTIONS: dict[str, Act] = {"rebuild": "rebuild", "os-stop": "stop", "resize": "stop"}
_SERVER_ACTIONS |= {"pause": "stop", "suspend": "stop"}
_HARMLESS_ACTIONS = {
    *("os-start", "unpause", "resume", "restore", "confirmResize", "createImage", "changePassword"),
    "os-getConsoleOutput",
    *("os-extend", "os-retype", "os-update_readonly_flag"),
}


def location(service: str, path: str, *link: str) -> Location:
    return _SERVICES[service.replace("_", "-")], *map(unquote, path.strip("/").split("/")), *link


class Gate:
    """It starts closed."""

    def __init__(self, read: Read) -> None:
        self._read = read
        self._open: set[tuple[Act, Location]] = set()

    def close(self) -> None:
        self._open = set()

    def allow(self, acts: Iterable[Act], locations: Iterable[Location]) -> None:
        places = list(locations)
        self._open.update([(act, place) for act in acts for place in places])

    def allows(self, act: Act, *place: str) -> bool:
        return (act, place) in self._open

    def check(self, service: str, method: str, path: str, body: Any) -> None:
        place, fields = location(service, path), body if isinstance(body, Mapping) else {}
        if not (self._may_delete(place) if method == "DELETE" else self._may_write(place, fields)):
            raise OwnFault(
                f"the plan gave no permit for {method} {path}, so that call was not sent. "
                f"If someone changed the object while the run went on, a new run will plan for that"
            )

    def _may_delete(self, place: Location) -> bool:
        match place:
            case ("compute", "servers", _, "metadata" | "tags", _):
                return True
            case ("compute", "flavors", _, "os-extra_specs", _) | ("block-storage", "types", _, "extra_specs", _):
                return True
            case ("compute", "servers", _, "os-interface" | "os-volume_attachments", _):
                return self.allows("detach", *place[:3]) or self.allows("delete", *place)
            case ("shared-file-system", "types", _, "extra_specs", _):
                return True
            case ("image", "images", _, "members", _):
                return self.allows("detach", *place[:3])
            case ("identity", "projects" | "domains", _, "users" | "groups", _, "roles", _):
                return self.allows("detach", "identity", *place[3:5]) or self.allows("detach", *place)
            case ("identity", "groups", _, "users", _):
                return self.allows("detach", "identity", *place[3:])
            case ("key-manager", "secrets", _, "metadata", _):
                return True
            case ("network", "security-groups", _) if not self.allows("delete", *place):
                group = (self._read("network", "/".join(place[1:])) or {}).get("security_group", {})
                owner = ("identity", "projects", group.get("project_id"))
                return not group or (group["name"] == "default" and self.allows("delete", *owner))
            case ("object-store", _, *_):
                return self.allows("delete", *place[:2]) or self.allows("delete", *place)
            case ("network", "security-group-rules", _) if not self.allows("delete", *place):
                group = self._field(place, "security_group_rule", "security_group_id")
                return not group or self.allows("detach", "network", "security-groups", group)
        return self.allows("delete", *place)

    def _may_write(self, place: Location, body: Mapping[str, Any]) -> bool:
        match place:
            case ("compute", "servers", _, "action") | ("block-storage", "volumes", _, "action"):
                harmful = body.keys() - _HARMLESS_ACTIONS
                return all(self.allows(_SERVER_ACTIONS.get(action, "delete"), *place[:3]) for action in harmful)
            case ("compute", "os-aggregates", _, "action") if "remove_host" in body:
                return self.allows("detach", *place[:3])
            case ("block-storage", "qos-specs", _, "disassociate"):
                return self.allows("detach", *place[:3], "association", body.get("vol_type_id", ""))
            case ("network", "floatingips", _, "port_forwardings", _):
                return self.allows("detach", *place)
            case ("network", "ports", _) if "fixed_ips" in body["port"]:
                return self.allows("detach", *place)
            case ("identity", kind, _) if body.get(kind[:-1], {}).get("enabled") is False:
                return self.allows("stop", *place) or self.allows("delete", *place)
            case ("dns", "zones", _, "recordsets", _) if "records" in body:
                return self.allows("detach", *place)
            case ("shared-file-system", "shares" | "share-networks", _, "action"):
                harmful = body.keys() - {"allow_access", "extend", "add_security_service"}
                detaches = harmful <= {"deny_access", "remove_security_service"}
                return not harmful or self.allows("detach" if detaches else "delete", *place[:3])
            case ("network", "trunks", _, "remove_subports"):
                return self.allows("detach", *place[:3])
            case ("network", "floatingips", _) if "port_id" in body["floatingip"]:
                return self._may_point(place, body["floatingip"]["port_id"])
            case ("network", "routers", _, *action):
                return self._may_change_router(place[:3], "".join(action), body)
            case ("load-balancer", "lbaas", "listeners", _) if body["listener"].get("default_pool_id", True) is None:
                return self.allows("detach", *place) or self.allows("detach", *place, "default pool")
        return True

    def _may_point(self, floating_ip: Location, port: str | None) -> bool:
        if self.allows("detach", *floating_ip) or self.allows("detach", *floating_ip, "port"):
            return True
        now = self._field(floating_ip, "floatingip", "port_id")
        return now in (None, port) or self.allows("detach", "network", "ports", now)

    def _may_change_router(self, router: Location, action: str, body: Mapping[str, Any]) -> bool:
        if action == "remove_router_interface":
            # Neutron deletes the interface's port along with it.
            spares_port = "port_id" not in body or self.allows("delete", "network", "ports", body["port_id"])
            permitted = spares_port and self.allows("delete", *router, "interface", *body.values())
            return permitted or self.allows("delete", *router)
        if self.allows("detach", *router):
            return True
        given = body.get("router", {})
        leaving = given.get("routes", []) if action == "remove_extraroutes" else []
        if "routes" in given and not action:
            leaving = [route for route in self._field(router, "router", "routes") or [] if route not in given["routes"]]
        loses_gateway = "external_gateway_info" in given and not self.allows("detach", *router, "gateway")
        if loses_gateway and self._field(router, "router", "external_gateway_info"):
            return False
        return all(self.allows("detach", *router, "route", each["destination"], each["nexthop"]) for each in leaving)

    def _field(self, place: Location, key: str, name: str) -> Any:
        """Some calls take something away only if it is there now."""
        reply = self._read(place[0], "/".join(place[1:]))
        return reply[key][name] if reply else None
