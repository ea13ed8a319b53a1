"""Load balancers, and each kind of their parts."""

from collections.abc import Collection
from ipaddress import ip_network

from ...cloud import Cloud, Row, shown
from ...web import Caller, Refusal, Request, call
from ..neutron.networks import SUBNETS
from ..neutron.ports import PORTS
from ..neutron.routers import own_port
from .api import Part, ids, invalid
from .certificates import check_certificates
from .offerings import FLAVORS, ZONES

NAMED = {"name": "", "description": ""}
POOL_PROTOCOLS = {
    "TCP": ("HTTP", "HTTPS", "PROXY", "TCP"),
    "HTTP": ("HTTP", "PROXY"),
    "HTTPS": ("HTTPS", "PROXY", "TCP"),
    "TERMINATED_HTTPS": ("HTTP", "PROXY"),
    "UDP": ("UDP",),
}
HTTP_DEFAULTS = {"http_method": "GET", "url_path": "/", "expected_codes": "200"}


def _as_octavia(row: Row) -> Caller:
    return Caller("octavia", row["project_id"], roles=("admin", "member"))


def _subnet(cloud: Cloud, key: str) -> Row:
    if not (subnet := cloud[SUBNETS].get(key)):
        raise invalid(f"Subnet {key} not found.")
    return subnet


def _unplug(cloud: Cloud, balancer: Row, keep: Collection[str]) -> None:
    for port in cloud[PORTS].find("device_id", f"amphora-{balancer['id']}"):
        if port["network_id"] not in keep:
            cloud[PORTS].remove(port)


def _plug_members(request: Request, balancer: Row) -> None:
    """As up to Victoria: the amphora's ports follow the members when one is added, but not when one is deleted."""
    cloud, amphora = request.cloud, f"amphora-{balancer['id']}"
    members = [each for pool in POOLS.below(cloud, balancer["id"]) for each in MEMBERS.below(cloud, pool["id"])]
    subnets = {each["network_id"]: each for member in members if (each := cloud[SUBNETS].get(member["subnet_id"]))}
    _unplug(cloud, balancer, keep=subnets)
    plugged = {balancer["vip_network_id"], *(port["network_id"] for port in cloud[PORTS].find("device_id", amphora))}
    for network in subnets.keys() - plugged:
        where = {"network_id": network, "fixed_ips": [{"subnet_id": subnets[network]["id"]}], "security_groups": []}
        own_port(request, project_id="octavia", device_id=amphora, device_owner="compute:nova", **where)


def _check_protocols(listener: Row, pool: Row) -> None:
    if pool["protocol"] not in POOL_PROTOCOLS[listener["protocol"]]:
        protocols = f"The pool protocol '{pool['protocol']}' is invalid while the listener protocol is"
        raise invalid(f"{protocols} '{listener['protocol']}'.")


def _pool_for(request: Request, listener: Row, key: str) -> None:
    pool = POOLS.get(request, key)
    if pool["_balancer"] is not listener["_balancer"]:
        raise Refusal(404, f"Pool {key} not found.")
    _check_protocols(listener, pool)


class Balancers(Part):
    singular, plural, title = "loadbalancer", "loadbalancers", "Load Balancer"
    create_only = ("provider", "vip_subnet_id", "vip_address", "flavor_id", "availability_zone")
    defaults = NAMED | dict.fromkeys(create_only) | {"provider": "amphora"}
    required = ("vip_subnet_id",)

    def check(self, request: Request, row: Row) -> None:
        if "vip_port_id" in row:
            return
        if row["provider"] != "amphora":
            raise Refusal(400, f"Provider '{row['provider']}' is not enabled.")
        if row["flavor_id"] and not request.cloud[FLAVORS].get(row["flavor_id"]):
            raise invalid("Invalid flavor_id.")
        if row["availability_zone"] and not request.cloud[ZONES].get(row["availability_zone"]):
            raise invalid("Invalid availability zone.")
        subnet = _subnet(request.cloud, row["vip_subnet_id"])
        address = {"subnet_id": subnet["id"]} | ({"ip_address": row["vip_address"]} if row["vip_address"] else {})
        port: Row = {"name": f"octavia-lb-{row['id']}", "device_id": f"lb-{row['id']}", "device_owner": "Octavia"}
        port |= {"network_id": subnet["network_id"], "fixed_ips": [address], "admin_state_up": False}
        port = call(request.cloud, _as_octavia(row), "neutron", "POST", "/v2.0/ports", {"port": port})["port"]
        row |= {"vip_port_id": port["id"], "vip_network_id": subnet["network_id"]}
        row["vip_address"] = port["fixed_ips"][0]["ip_address"]

    def check_delete(self, request: Request, row: Row) -> None:
        has_children = any(kind.below(request.cloud, row["id"]) for kind in self.children)
        if has_children and request.param("cascade").lower() != "true":
            raise invalid(f"Cannot delete Load Balancer {row['id']} - it has children")

    def removed(self, cloud: Cloud, row: Row) -> None:
        if cloud[PORTS].get(row["vip_port_id"]):
            call(cloud, _as_octavia(row), "neutron", "DELETE", f"/v2.0/ports/{row['vip_port_id']}")
        # Octavia does not wait for Nova to delete the amphora, whose ports go with it.
        cloud.later(lambda: _unplug(cloud, row, keep=()), extra=0.1)

    def view(self, cloud: Cloud, row: Row) -> Row:
        return shown(row) | {kind.plural: ids(kind.below(cloud, row["id"])) for kind in self.children}


class Listeners(Part):
    singular, plural, title = "listener", "listeners", "Listener"
    required = create_only = ("loadbalancer_id", "protocol", "protocol_port")
    defaults = NAMED | dict.fromkeys((*required, "default_pool_id", "default_tls_container_ref", "allowed_cidrs"))
    defaults |= {"connection_limit": -1, "sni_container_refs": []}

    def parent_of(self, request: Request, row: Row) -> Row:
        return BALANCERS.get(request, row["loadbalancer_id"])

    def check(self, request: Request, row: Row) -> None:
        row["allowed_cidrs"] = [str(ip_network(cidr, strict=False)) for cidr in row["allowed_cidrs"] or ()] or None
        check_certificates(request, row)
        if row["default_pool_id"]:
            _pool_for(request, row, row["default_pool_id"])
        for other in self.siblings(request.cloud, row):
            if other["protocol_port"] == row["protocol_port"] and (other["protocol"] == "UDP") == (
                row["protocol"] == "UDP"
            ):
                using = f"protocol {row['protocol']} and protocol_port {row['protocol_port']}"
                raise Refusal(409, f"Another Listener on this Load Balancer is already using {using}")

    def view(self, cloud: Cloud, row: Row) -> Row:
        view = shown(row) | {
            "loadbalancers": ids([row["_balancer"]]),
            "l7policies": ids(POLICIES.below(cloud, row["id"])),
        }
        del view["loadbalancer_id"]
        return view


class Pools(Part):
    singular, plural, title = "pool", "pools", "Pool"
    required = ("protocol", "lb_algorithm")
    create_only = ("loadbalancer_id", "listener_id", "protocol")
    defaults = NAMED | dict.fromkeys((*required, *create_only, "session_persistence")) | {"tls_enabled": False}

    def parent_of(self, request: Request, row: Row) -> Row:
        if row["listener_id"]:
            return BALANCERS.get(request, LISTENERS.get(request, row["listener_id"])["_parent"])
        if not row["loadbalancer_id"]:
            raise invalid("Must provide at least one of: loadbalancer_id, listener_id")
        return BALANCERS.get(request, row["loadbalancer_id"])

    def check(self, request: Request, row: Row) -> None:
        if sticky := row["session_persistence"]:
            row["session_persistence"] = {"cookie_name": None, "persistence_timeout": None} | sticky
            if (sticky["type"] == "APP_COOKIE") != bool(sticky.get("cookie_name")):
                raise invalid('Field "cookie_name" goes with the "APP_COOKIE" session persistence type.')
        if row["listener_id"]:
            listener = LISTENERS.get(request, row["listener_id"])
            _check_protocols(listener, row)
            if listener["default_pool_id"]:
                raise Refusal(409, "This listener already has a default pool")

    def created(self, request: Request, row: Row) -> None:
        if row["listener_id"]:
            request.cloud[LISTENERS][row["listener_id"]]["default_pool_id"] = row["id"]
            row["listener_id"] = None

    def check_delete(self, request: Request, row: Row) -> None:
        for policy in self._policies(request.cloud, row):
            raise Refusal(409, f"Pool {row['id']} is in use by L7 policy {policy['id']}")

    def removed(self, cloud: Cloud, row: Row) -> None:
        for listener in self._default_of(cloud, row):
            listener["default_pool_id"] = None

    def view(self, cloud: Cloud, row: Row) -> Row:
        listeners = [each["id"] for each in self._default_of(cloud, row)]
        listeners += [policy["listener_id"] for policy in self._policies(cloud, row)]
        view = {name: value for name, value in shown(row).items() if name not in ("listener_id", "loadbalancer_id")}
        view |= {"loadbalancers": ids([row["_balancer"]]), "members": ids(MEMBERS.below(cloud, row["id"]))}
        view |= {"listeners": [{"id": key} for key in dict.fromkeys(listeners)]}
        monitors = MONITORS.below(cloud, row["id"])
        return view | ({"healthmonitor_id": monitors[0]["id"]} if monitors else {})

    def _default_of(self, cloud: Cloud, row: Row) -> list[Row]:
        return [each for each in LISTENERS.below(cloud, row["_parent"]) if each["default_pool_id"] == row["id"]]

    def _policies(self, cloud: Cloud, row: Row) -> list[Row]:
        policies = cloud[POLICIES].find("project_id", row["project_id"])
        return [policy for policy in policies if policy["redirect_pool_id"] == row["id"]]


class Members(Part):
    singular, plural, title = "member", "members", "Member"
    required = ("address", "protocol_port")
    create_only = (*required, "subnet_id")
    defaults = dict.fromkeys((*create_only, "monitor_address", "monitor_port")) | {"name": "", "weight": 1}
    resting = "NO_MONITOR"

    def check(self, request: Request, row: Row) -> None:
        if row["subnet_id"] and "provisioning_status" not in row:
            _subnet(request.cloud, row["subnet_id"])
        if any(all(other[name] == row[name] for name in self.required) for other in self.siblings(request.cloud, row)):
            using = f"ip {row['address']} on protocol_port {row['protocol_port']}"
            raise Refusal(409, f"Another member on this pool is already using {using}")

    def created(self, request: Request, row: Row) -> None:
        if request.cloud.has("service_ports"):
            _plug_members(request, row["_balancer"])


class Monitors(Part):
    singular, plural, title = "healthmonitor", "healthmonitors", "Health Monitor"
    required = ("pool_id", "type", "delay", "timeout", "max_retries")
    create_only = ("pool_id", "type")
    defaults = dict.fromkeys((*required, *HTTP_DEFAULTS)) | {"name": "", "max_retries_down": 3}

    def parent_of(self, request: Request, row: Row) -> Row:
        return POOLS.get(request, row["pool_id"])

    def check(self, request: Request, row: Row) -> None:
        for name, default in HTTP_DEFAULTS.items():
            if row["type"] in ("HTTP", "HTTPS"):
                row[name] = row[name] or default
            elif row[name]:
                raise Refusal(400, f"{name} is not a valid option for health monitors of type {row['type']}")
        if self.siblings(request.cloud, row):
            raise Refusal(409, "This pool already has a health monitor")

    def view(self, cloud: Cloud, row: Row) -> Row:
        view = shown(row)
        return {"pools": [{"id": view.pop("pool_id")}]} | view


class Policies(Part):
    singular, plural, title = "l7policy", "l7policies", "L7Policy"
    required = ("listener_id", "action")
    create_only = ("listener_id",)
    defaults = NAMED | dict.fromkeys((*required, "redirect_pool_id", "redirect_url", "position"))
    targets = {"REDIRECT_TO_POOL": "redirect_pool_id", "REDIRECT_TO_URL": "redirect_url"}

    def parent_of(self, request: Request, row: Row) -> Row:
        return LISTENERS.get(request, row["listener_id"])

    def merged(self, row: Row, given: Row) -> Row:
        """An action comes with its target, and a target alone implies its action."""
        implied = next(({"action": action} for action, name in self.targets.items() if given.get(name)), {})
        cleared = dict.fromkeys(self.targets.values()) if implied or "action" in given else {}
        return row | cleared | implied | given

    def check(self, request: Request, row: Row) -> None:
        for action, name in self.targets.items():
            if row["action"] != action:
                row[name] = None
            elif not row[name]:
                raise Refusal(400, f"Invalid L7 Policy arguments: {name} must not be None")
        if row["redirect_pool_id"]:
            _pool_for(request, request.cloud[LISTENERS][row["listener_id"]], row["redirect_pool_id"])

    def created(self, request: Request, row: Row) -> None:
        self._renumber(request.cloud, row, keep=True)

    def changed(self, cloud: Cloud, row: Row, changes: Row) -> None:
        self._renumber(cloud, row, keep=True)

    def removed(self, cloud: Cloud, row: Row) -> None:
        self._renumber(cloud, row, keep=False)

    def view(self, cloud: Cloud, row: Row) -> Row:
        return shown(row) | {"rules": ids(RULES.below(cloud, row["id"]))}

    def _renumber(self, cloud: Cloud, row: Row, *, keep: bool) -> None:
        order = sorted(self.siblings(cloud, row), key=lambda other: other["position"])
        if keep:
            order.insert((row["position"] or len(order) + 1) - 1, row)
        for position, each in enumerate(order, 1):
            each["position"] = position


class Rules(Part):
    singular, plural, title = "rule", "rules", "L7Rule"
    required = ("type", "compare_type", "value")
    defaults = dict.fromkeys((*required, "key")) | {"invert": False}

    def check(self, request: Request, row: Row) -> None:
        if row["type"] in ("HEADER", "COOKIE") and not row["key"]:
            raise Refusal(400, "Invalid L7 Rule: L7 rule type requires a key")


BALANCERS = Balancers()
LISTENERS = Listeners(BALANCERS)
POOLS = Pools(BALANCERS)
MEMBERS = Members(POOLS, nested=True)
MONITORS = Monitors(POOLS)
POLICIES = Policies(LISTENERS)
RULES = Rules(POLICIES, nested=True)
FLAVORS.users, ZONES.users = (BALANCERS, "flavor_id"), (BALANCERS, "availability_zone")
