"""Routers and floating IPs, which guard each other."""

from dataclasses import replace
from ipaddress import ip_address, ip_network

from ...cloud import Cloud, Row, shown
from ...web import Caller, Refusal, Reply, Request, call, fixture
from .api import Collection, forbidden, neutron
from .networks import NETWORKS, SUBNETS, parse_address, parse_cidr
from .ports import INTERFACES, PORTS, SNAT

GATEWAY, HA = "network:router_gateway", "network:router_ha_interface"


def _bad(noun: str, reason: str) -> Refusal:
    return Refusal(400, f"Bad {noun} request: {reason}.", "BadRequest")


def own_port(request: Request, **port: object) -> Row:
    """A port that Neutron makes for itself. Without a `project_id` it is hidden from members and costs no quota."""
    service = replace(request, caller=Caller(roles=("admin",)))
    return PORTS.add(service, {"_managed": True, "status": "ACTIVE", **port})


def _ports(cloud: Cloud, router_id: str, *owners: str) -> list[Row]:
    return [port for port in cloud[PORTS].find("device_id", router_id) if port["device_owner"] in owners]


def _subnets(cloud: Cloud, router_id: str, *owners: str) -> list[Row]:
    return [cloud[SUBNETS][ip["subnet_id"]] for port in _ports(cloud, router_id, *owners) for ip in port["fixed_ips"]]


def _interface_owner(router: Row) -> str:
    plain, distributed, replicated = INTERFACES
    return distributed if router["distributed"] else replicated if router["ha"] else plain


def _place_snat_ports(request: Request, router: Row) -> None:
    """A distributed router with a gateway has a second port on each of its subnets."""
    cloud, needs_them = request.cloud, router["distributed"] and router["external_gateway_info"]
    missing = {subnet["id"]: subnet for subnet in _subnets(cloud, router["id"], *INTERFACES) if needs_them}
    for port in _ports(cloud, router["id"], SNAT):
        if not missing.pop(port["fixed_ips"][0]["subnet_id"], None):
            cloud[PORTS].remove(port)
    for key, subnet in missing.items():
        where = {"network_id": subnet["network_id"], "fixed_ips": [{"subnet_id": key}]}
        own_port(request, device_id=router["id"], device_owner=SNAT, **where)


class Routers(Collection):
    singular = "router"
    defaults = {
        "name": "",
        "admin_state_up": True,
        "external_gateway_info": None,
        "routes": [],
        "availability_zone_hints": [],
        "flavor_id": None,
        "distributed": None,
        "ha": None,
    }
    computed = {"status": "ACTIVE", "availability_zones": []}
    create_only = ("availability_zone_hints", "flavor_id")
    admin_only = ("distributed", "ha")
    extensions = (
        "router",
        "ext-gw-mode",
        "extraroute",
        "extraroute-atomic",
        "dvr",
        "l3-ha",
        "router_availability_zone",
    )
    quota = 10

    def build(self, request: Request, row: Row, given: Row) -> None:
        if "routes" in given:
            raise Refusal(400, "Attribute 'routes' not allowed in POST", "HTTPBadRequest")
        if row["distributed"] is None:
            row["distributed"] = request.cloud.has("service_ports")
        row["external_gateway_info"] = self._set_gateway(request, "create_router", row, row["external_gateway_info"])

    def revise(self, request: Request, row: Row, changes: Row) -> None:
        if "routes" in changes:
            subnets = _subnets(request.cloud, row["id"], *INTERFACES, GATEWAY)
            for route in changes["routes"]:
                parse_cidr("routes", route.get("destination"))
                nexthop = parse_address("routes", route.get("nexthop"))
                if not any(nexthop in ip_network(subnet["cidr"]) for subnet in subnets):
                    reason = f"Invalid format for routes: {changes['routes']}, the nexthop is not connected with router"
                    raise Refusal(400, reason, "InvalidRoutes")
        if "external_gateway_info" in changes:
            changes["external_gateway_info"] = self._set_gateway(
                request, "update_router", row, changes["external_gateway_info"]
            )

    def release(self, request: Request, row: Row) -> None:
        if ports := _ports(request.cloud, row["id"], *INTERFACES):
            listed = ", ".join(port["id"] for port in ports)
            raise Refusal(409, f"Router {row['id']} has ports still attached: {listed}", "RouterInUse")
        self._set_gateway(request, "delete_router", row | {"routes": []}, None)
        for port in _ports(request.cloud, row["id"], HA):
            request.cloud[PORTS].remove(port)

    def view(self, request: Request, row: Row) -> Row:
        view = shown(row) | {name: bool(row[name]) for name in self.admin_only}
        return {name: value for name, value in view.items() if request.caller.admin or name not in self.admin_only}

    def _set_gateway(self, request: Request, action: str, row: Row, wanted: Row | None) -> Row | None:
        cloud, wanted = request.cloud, wanted or {}
        for name in ("enable_snat", "external_fixed_ips"):
            if name in wanted and not request.caller.admin:
                raise forbidden(action, "external_gateway_info", f"external_gateway_info:{name}")
        if wanted and not NETWORKS.get(request, wanted.get("network_id"))["router:external"]:
            raise _bad("router", f"Network {wanted['network_id']} is not an external network")
        port = next(iter(_ports(cloud, row["id"], GATEWAY)), None)
        if port and port["network_id"] != wanted.get("network_id"):
            if cloud[FLOATING_IPS].first("router_id", row["id"]):
                reason = f"Gateway cannot be updated for router {row['id']}, since a gateway to external network"
                reason += f" {port['network_id']} is required by one or more floating IPs."
                raise Refusal(409, reason, "RouterExternalGatewayInUseByFloatingIp")
            inner = [ip_network(subnet["cidr"]) for subnet in _subnets(cloud, row["id"], *INTERFACES)]
            if not all(any(ip_address(route["nexthop"]) in cidr for cidr in inner) for route in row["routes"]):
                reason = f"Invalid format for routes: {row['routes']}, the nexthop is not connected with router"
                raise Refusal(400, reason, "InvalidRoutes")
            cloud[PORTS].remove(port)
            port = None
        if not wanted:
            return None
        fixed = {"fixed_ips": wanted["external_fixed_ips"]} if wanted.get("external_fixed_ips") else {}
        port = port or own_port(
            request, network_id=wanted["network_id"], device_id=row["id"], device_owner=GATEWAY, **fixed
        )
        snat = wanted.get("enable_snat", True)
        return {"network_id": port["network_id"], "external_fixed_ips": port["fixed_ips"], "enable_snat": snat}


def _interface(router: Row, port: Row) -> Reply:
    subnet_ids = [entry["subnet_id"] for entry in port["fixed_ips"]]
    owner = {"project_id": router["project_id"], "tenant_id": router["project_id"]}
    where = {"network_id": port["network_id"], "subnet_id": subnet_ids[0], "subnet_ids": subnet_ids}
    return Reply(200, {"id": router["id"], "port_id": port["id"], **owner, **where})


def _check_new_subnet(cloud: Cloud, router: Row, subnet: Row) -> None:
    for other in _subnets(cloud, router["id"], *INTERFACES):
        if other is subnet:
            raise _bad("router", f"Router already has a port on subnet {subnet['id']}")
        if ip_network(other["cidr"]).overlaps(ip_network(subnet["cidr"])):
            overlap = f"Cidr {subnet['cidr']} of subnet {subnet['id']} overlaps with cidr {other['cidr']}"
            raise _bad("router", f"{overlap} of subnet {other['id']}")


def _ipv6_port(cloud: Cloud, router: Row, subnet: Row) -> Row | None:
    """The IPv6 subnets of one network share a port of the router."""
    for port in _ports(cloud, router["id"], *INTERFACES) if subnet["ip_version"] == 6 else ():
        if port["network_id"] == subnet["network_id"] and any(":" in ip["ip_address"] for ip in port["fixed_ips"]):
            return port
    return None


@neutron.route("PUT", "/routers/{}/add_router_interface")
def add_interface(request: Request, router_id: str) -> Reply:
    cloud, router, body = request.cloud, ROUTERS.get(request, router_id), request.json
    if ("port_id" in body) == ("subnet_id" in body):
        both = "port_id" in body
        raise _bad(
            "router",
            "Cannot specify both subnet-id and port-id" if both else "Either subnet_id or port_id must be specified",
        )
    device = {"device_id": router_id, "device_owner": _interface_owner(router)}
    if "port_id" in body:
        port = PORTS.get(request, body["port_id"])
        if port["device_id"]:
            reason = f"Unable to complete operation on port {port['id']} for network {port['network_id']}."
            raise Refusal(409, f"{reason} Port already has an attached device {port['device_id']}.", "PortInUse")
        if not port["fixed_ips"]:
            raise _bad("router", "Router port must have at least one fixed IP")
        for entry in port["fixed_ips"]:
            _check_new_subnet(cloud, router, cloud[SUBNETS][entry["subnet_id"]])
        PORTS.save(cloud, port, device | {"_managed": True, "status": "ACTIVE"})
    else:
        subnet = SUBNETS.get(request, body["subnet_id"])
        if not request.caller.owns(subnet):
            raise _bad(
                "router",
                f"Cannot add interface to router because subnet {subnet['id']} "
                "is not owned by project making the request",
            )
        if not subnet["gateway_ip"]:
            raise _bad("router", "Subnet for router interface must have a gateway IP")
        if subnet["ipv6_address_mode"] and not subnet["ipv6_ra_mode"]:
            reason = f"IPv6 subnet {subnet['id']} configured to receive RAs from an external router"
            raise _bad("router", f"{reason} cannot be added to Neutron Router")
        _check_new_subnet(cloud, router, subnet)
        fixed = [{"subnet_id": subnet["id"], "ip_address": subnet["gateway_ip"]}]
        if shared := _ipv6_port(cloud, router, subnet):
            PORTS.save(cloud, shared, {"fixed_ips": shared["fixed_ips"] + fixed})
        port = shared or own_port(
            request, network_id=subnet["network_id"], project_id=router["project_id"], fixed_ips=fixed, **device
        )
    _place_snat_ports(request, router)
    ROUTERS.save(cloud, router, {})
    return _interface(router, port)


def _find_interface(cloud: Cloud, router_id: str, body: Row) -> Row:
    for port in _ports(cloud, router_id, *INTERFACES):
        subnet_ids = [entry["subnet_id"] for entry in port["fixed_ips"]]
        if port["id"] == body["port_id"] if "port_id" in body else body.get("subnet_id") in subnet_ids:
            return port
    if "port_id" in body:
        reason = f"Router {router_id} does not have an interface with id {body['port_id']}"
        raise Refusal(404, reason, "RouterInterfaceNotFound")
    reason = f"Router {router_id} has no interface on subnet {body.get('subnet_id')}"
    raise Refusal(404, reason, "RouterInterfaceNotFoundForSubnet")


@neutron.route("PUT", "/routers/{}/remove_router_interface")
def remove_interface(request: Request, router_id: str) -> Reply:
    cloud, router = request.cloud, ROUTERS.get(request, router_id)
    port = _find_interface(cloud, router_id, request.json)
    leaving = [ip for ip in port["fixed_ips"] if request.json.get("subnet_id") in (None, ip["subnet_id"])]
    for entry in leaving:
        cidr = ip_network(cloud[SUBNETS][entry["subnet_id"]]["cidr"])
        reason = f"Router interface for subnet {entry['subnet_id']} on router {router_id} cannot be deleted, as it is"
        floating = cloud[FLOATING_IPS].find("router_id", router_id)
        behind = [each["fixed_ip_address"] for each in floating if each["port_id"]]
        behind += [forward["internal_ip_address"] for each in floating for forward in each.get("port_forwardings", ())]
        if any(ip_address(each) in cidr for each in behind):
            raise Refusal(409, f"{reason} required by one or more floating IPs.", "RouterInterfaceInUseByFloatingIP")
        if any(ip_address(route["nexthop"]) in cidr for route in router["routes"]):
            raise Refusal(409, f"{reason} required by one or more routes.", "RouterInterfaceInUseByRoute")
    if staying := [ip for ip in port["fixed_ips"] if ip not in leaving]:
        PORTS.save(cloud, port, {"fixed_ips": staying})
    else:
        cloud[PORTS].remove(port)  # also a port that the user made
    _place_snat_ports(request, router)
    ROUTERS.save(cloud, router, {})
    return _interface(router, port)


@neutron.route("PUT", "/routers/{}/(add|remove)_extraroutes")
def change_routes(request: Request, router_id: str, verb: str) -> Reply:
    router, routes = ROUTERS.get(request, router_id), request.body("router")["routes"]
    changes = {
        "routes": [route for route in router["routes"] if route not in routes] + (routes if verb == "add" else [])
    }
    ROUTERS.revise(request, router, changes)
    ROUTERS.save(request.cloud, router, changes)
    return Reply(200, {"router": ROUTERS.view(request, router)})


UNASSOCIATED = {"port_id": None, "fixed_ip_address": None, "router_id": None}


class FloatingIps(Collection):
    singular = "floatingip"
    defaults = {
        "floating_network_id": None,
        "subnet_id": None,
        "floating_ip_address": None,
        "port_id": None,
        "fixed_ip_address": None,
        "qos_policy_id": None,
    }
    computed = {"status": "DOWN", "router_id": None, "port_forwardings": []}  # no agent ever reports one as ACTIVE
    required = ("floating_network_id",)
    create_only = ("floating_network_id", "subnet_id", "floating_ip_address")
    admin_only = ("floating_ip_address",)
    indexed_fields = ("port_id", "router_id", "floating_ip_address", "description")
    extensions = ("fip-port-details", "floating-ip-port-forwarding", "expose-port-forwarding-in-fip")
    quota = 50
    first_revision = 0
    missing = "Floating IP {id} could not be found"

    def __init__(self) -> None:
        super().__init__()
        self.title = "FloatingIP"

    def build(self, request: Request, row: Row, given: Row) -> None:
        network = NETWORKS.get(request, row["floating_network_id"])
        if not network["router:external"]:
            raise _bad("floatingip", f"Network {network['id']} is not a valid external network")
        if not network["subnets"]:
            raise _bad("floatingip", f"Network {network['id']} does not contain any IPv4 subnet")
        row |= self._association(request, row, row)
        wanted = {"subnet_id": row["subnet_id"], "ip_address": row["floating_ip_address"]}
        fixed = {name: value for name, value in wanted.items() if value} or {"subnet_id": network["subnets"][0]}
        port = own_port(
            request, network_id=network["id"], device_id=row["id"], device_owner="network:floatingip", fixed_ips=[fixed]
        )
        row["floating_ip_address"] = port["fixed_ips"][0]["ip_address"]

    def revise(self, request: Request, row: Row, changes: Row) -> None:
        if row.get("port_forwardings"):
            if changes.get("port_id"):
                raise _is_forwarded(row)
        elif not changes or changes.keys() & {"port_id", "fixed_ip_address"}:
            changes |= self._association(request, row, changes)
        elif row["port_id"]:
            # Any update works the association out again, from the port alone.
            changes |= self._association(request, row, {"port_id": row["port_id"]})

    def release(self, request: Request, row: Row) -> None:
        if row.get("port_forwardings"):
            raise _is_forwarded(row)
        for port in _ports(request.cloud, row["id"], "network:floatingip"):
            request.cloud[PORTS].remove(port)

    def view(self, request: Request, row: Row) -> Row:
        port = request.cloud[PORTS].get(row["port_id"])
        details = ("name", "network_id", "mac_address", "admin_state_up", "status", "device_id", "device_owner")
        view = shown(row) | {"port_details": port and {name: port[name] for name in details}}
        del view["subnet_id"]
        return view

    def _association(self, request: Request, row: Row, wanted: Row) -> Row:
        if not wanted.get("port_id"):
            if wanted.get("fixed_ip_address"):
                raise _bad("floatingip", "fixed_ip_address cannot be specified without a port_id")
            return UNASSOCIATED
        cloud, port, external = request.cloud, PORTS.get(request, wanted["port_id"]), row["floating_network_id"]
        entry = _internal_address(port, wanted.get("fixed_ip_address"))
        router_id = router_between(cloud, entry["subnet_id"], external)
        if not router_id:
            reason = f"External network {external} is not reachable from subnet {entry['subnet_id']}.  Therefore,"
            reason += f" cannot associate Port {port['id']} with a Floating IP."
            raise Refusal(404, reason, "ExternalGatewayForFloatingIPNotFound")
        for other in cloud[self].find("port_id", port["id"]):
            if other is not row and (other["fixed_ip_address"], other["floating_network_id"]) == (
                entry["ip_address"],
                external,
            ):
                if request.method == "PUT" and row["port_id"] == port["id"]:
                    # Within one port the check is skipped. Neutron retries its database for three minutes first.
                    reason = "Request Failed: internal server error while processing your request."
                    raise Refusal(500, reason, "HTTPInternalServerError")
                reason = (
                    f"Cannot associate floating IP {row['floating_ip_address']} ({row['id']}) with port {port['id']}"
                )
                reason += f" using fixed IP {entry['ip_address']}, as that fixed IP already has a floating IP on"
                raise Refusal(409, f"{reason} external network {external}.", "FloatingIPPortAlreadyAssociated")
        return {"port_id": port["id"], "fixed_ip_address": entry["ip_address"], "router_id": router_id}


def _is_forwarded(row: Row) -> Refusal:
    return Refusal(409, f"Floating IP {row['id']} in use by Port Forwarding resources.", "FipInUseByPortForwarding")


def _internal_address(port: Row, wanted: str | None) -> Row:
    entries: list[Row] = [
        ip for ip in port["fixed_ips"] if "." in ip["ip_address"] and wanted in (None, ip["ip_address"])
    ]
    if len(entries) > 1:
        reason = "Must provide a specific IPv4 address when assigning a floating IP"
        raise _bad("floatingip", f"Port {port['id']} has multiple fixed IPv4 addresses.  {reason}")
    if not entries and wanted:
        raise _bad("floatingip", f"Port {port['id']} does not have fixed ip {wanted}")
    if not entries:
        raise _bad("floatingip", f"Cannot add floating IP to port {port['id']} that has no fixed IPv4 addresses")
    return entries[0]


def router_between(cloud: Cloud, subnet_id: str, external_id: str) -> str | None:
    for port in cloud[PORTS].find("interface_on", subnet_id):
        if any(gateway["network_id"] == external_id for gateway in _ports(cloud, port["device_id"], GATEWAY)):
            return str(port["device_id"])
    return None


def _keeps_mapped_addresses(cloud: Cloud, port: Row, fixed_ips: list[Row]) -> None:
    if port["device_owner"] in INTERFACES and fixed_ips != port["fixed_ips"]:
        raise _bad("port", "Cannot change the fixed IPs of a router's port")
    for floating in cloud[FLOATING_IPS].find("port_id", port["id"]):
        if floating["fixed_ip_address"] not in [entry.get("ip_address") for entry in fixed_ips]:
            reason = "because its original fixed_ip has been associated to a floating ip"
            raise _bad("port", f"Cannot update the fixed_ips of the port {port['id']}, {reason}")


def _keeps_held_gateway(cloud: Cloud, subnet: Row, changes: Row) -> None:
    gateway = subnet["gateway_ip"]
    holder = cloud[PORTS].first("address", (subnet["id"], gateway))
    if changes.get("gateway_ip", gateway) != gateway and holder and holder["device_owner"] in INTERFACES:
        reason = f"Current gateway ip {gateway} already in use by port {holder['id']}. Unable to update."
        raise Refusal(409, reason, "GatewayIpInUse")


def _disassociate(cloud: Cloud, port: Row) -> None:
    for floating in cloud[FLOATING_IPS].find("port_id", port["id"]):
        FLOATING_IPS.save(cloud, floating, UNASSOCIATED)


@fixture
def public_and_private(cloud: Cloud, admin: Caller) -> None:
    def post(noun: str, body: Row) -> str:
        return str(call(cloud, admin, "neutron", "POST", f"/v2.0/{noun}s", {noun: body})[noun]["id"])

    public = post("network", {"name": "public", "router:external": True})
    post("subnet", {"name": "public", "network_id": public, "cidr": "198.18.0.0/16", "ip_version": 4})
    private = post("network", {"name": "private", "shared": True})
    subnet = post("subnet", {"name": "private", "network_id": private, "cidr": "10.0.0.0/16", "ip_version": 4})
    if cloud.has("no_l3"):
        return
    router = post("router", {"name": "private", "external_gateway_info": {"network_id": public}})
    call(cloud, admin, "neutron", "PUT", f"/v2.0/routers/{router}/add_router_interface", {"subnet_id": subnet})


ROUTERS, FLOATING_IPS = Routers(), FloatingIps()
PORTS.indexes["interface_on"] = lambda port: [
    ip["subnet_id"] for ip in port["fixed_ips"] if port["device_owner"] in INTERFACES
]
PORTS.address_guards.append(_keeps_mapped_addresses)
PORTS.on_delete.append(_disassociate)
ROUTERS.after_write.append(_place_snat_ports)
SUBNETS.update_guards.append(_keeps_held_gateway)
