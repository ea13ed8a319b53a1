"""A server's ports. `server["ports"]` maps each one's id, in order, to whether Nova made it."""

from dataclasses import replace

from ...cloud import Cloud, Row
from ...web import Caller, Refusal, Reply, Request
from ..neutron.networks import NETWORKS
from ..neutron.ports import PORTS
from ..neutron.security_groups import SECURITY_GROUPS
from . import metal
from .api import check_fields, invalid, nova
from .instances import Action, change, fails, get_server, knob, require_state

BOUND = {"device_owner": "compute:nova", "binding:host_id": "lab", "binding:vif_type": "ovs", "status": "ACTIVE"}
UNBOUND = {"device_id": "", "device_owner": "", "binding:host_id": "", "binding:vif_type": "unbound", "status": "DOWN"}


def free_port(request: Request, key: str, missing: int) -> Row:
    port = request.cloud[PORTS].get(key)
    if not port or not request.caller.owns(port):
        raise Refusal(missing, f"Port id {key} could not be found.")
    if port["device_id"]:
        raise Refusal(409, f"Port {key} is still in use.")
    return port


def usable_network(request: Request, key: str, missing: int) -> Row:
    network = request.cloud[NETWORKS].get(key)
    if not network or not (request.caller.owns(network) or network["shared"]):
        raise Refusal(missing, f"Network {key} could not be found.")
    if not network["subnets"]:
        raise Refusal(400, f"Network {key} requires a subnet in order to boot instances on.")
    return network


def only_network(request: Request) -> list[Row]:
    """The network that Nova picks when none is named, if there is any."""
    table = request.cloud[NETWORKS]
    shared = [network for network in table.find("public", True) if network["shared"]]
    usable = {network["id"] for network in table.find("project_id", request.caller.project_id) + shared}
    if len(usable) > 1:
        raise Refusal(409, "Multiple possible networks found, use a Network ID to be more specific.")
    return [{"uuid": key} for key in usable]


def find_group(request: Request, reference: str) -> str:
    SECURITY_GROUPS.default(request, request.caller.project_id)
    groups = request.cloud[SECURITY_GROUPS].find("project_id", request.caller.project_id)
    found: list[str] = [group["id"] for group in groups if reference in (group["id"], group["name"])]
    if len(found) > 1:
        raise Refusal(409, f"Multiple security groups found matching '{reference}'. Use an ID to be more specific.")
    if not found:
        raise Refusal(400, f"Security group {reference} not found.")
    return found[0]


def plug(request: Request, server: Row, wanted: Row, groups: list[str]) -> Row:
    """Binds the port that an entry of `networks` names, or makes one."""
    if key := wanted.get("port"):
        port = free_port(request, key, 404)
    else:
        given: Row = {"network_id": wanted["uuid"], "project_id": server["project_id"]}
        given |= {"fixed_ips": [{"ip_address": wanted["fixed_ip"]}]} if wanted.get("fixed_ip") else {}
        PORTS.check_quota(request.cloud, server["project_id"])
        port = PORTS.add(request, given | ({"security_groups": groups} if groups else {}))
    PORTS.save(request.cloud, port, BOUND | {"device_id": server["id"]})
    server["ports"][port["id"]] = not key
    if request.cloud.has("ironic") and not metal.can_bind(server, port):
        unplug(request, server, port["id"])
        raise Refusal(500, f"Failed to attach network adapter device to {server['id']}")
    metal.bind(request.cloud, server, port)
    return port


def unplug(request: Request, server: Row, key: str) -> None:
    cloud, made_by_nova = request.cloud, server["ports"].pop(key, True)
    metal.unbind(cloud, server, key)
    if not (port := cloud[PORTS].get(key)):
        return
    if not made_by_nova:
        unbind(cloud, port)
    elif port["device_id"] == server["id"]:
        PORTS.remove(replace(request, caller=Caller(roles=("admin",))), port)


def unplug_all(request: Request, server: Row) -> None:
    for key in {*server["ports"], *(port["id"] for port in request.cloud[PORTS].find("device_id", server["id"]))}:
        unplug(request, server, key)


def unbind(cloud: Cloud, port: Row) -> None:
    """Nova does not look at whose port it is by now."""
    PORTS.save(cloud, port, UNBOUND)


def _view(port: Row) -> Row:
    names = {"port_id": "id", "net_id": "network_id", "mac_addr": "mac_address", "port_state": "status"}
    return {name: port[field] for name, field in names.items()} | {"fixed_ips": port["fixed_ips"], "tag": None}


def _attached(request: Request, server: Row, key: str) -> Row:
    if not (port := request.cloud[PORTS].get(key)):
        raise Refusal(404, f"Port id {key} could not be found.")
    if port["device_id"] != server["id"]:
        raise Refusal(404, f"Instance {server['id']} does not have a port with id {key}")
    return port


@nova.route("GET", "/servers/{}/os-interface")
def search(request: Request, server_id: str) -> Reply:
    """The list comes from Neutron, and so is not in the guest's order."""
    ports = request.cloud[PORTS].find("device_id", get_server(request, server_id)["id"])
    return Reply(200, {"interfaceAttachments": [_view(port) for port in sorted(ports, key=lambda port: port["id"])]})


@nova.route("GET", "/servers/{}/os-interface/{}")
def show(request: Request, server_id: str, key: str) -> Reply:
    return Reply(200, {"interfaceAttachment": _view(_attached(request, get_server(request, server_id), key))})


@nova.route("POST", "/servers/{}/os-interface")
def attach(request: Request, server_id: str) -> Reply:
    server, body = get_server(request, server_id), request.body("interfaceAttachment")
    check_fields(request, "interfaceAttachment", body, {"port_id": 1, "net_id": 1, "fixed_ips": 1, "tag": 49})
    if "port_id" in body and "net_id" in body:
        raise Refusal(400, "Must not input both network_id and port_id")
    require_state(request, server, "attach_interface", "active", "paused", "stopped")
    if "port_id" in body:
        wanted = {"port": body["port_id"]}
    elif "net_id" in body:
        address = body.get("fixed_ips", [{}])[0].get("ip_address")
        wanted = {"uuid": usable_network(request, body["net_id"], 404)["id"], "fixed_ip": address}
    elif not (wanted := next(iter(only_network(request)), {})):
        raise invalid("interfaceAttachment", body, "No network is available")
    action = Action(request, server, "attach_interface", "compute_attach_interface")
    try:
        port = plug(request, server, wanted, [])
    except Refusal as refusal:
        action.finish(refusal.message)
        raise
    if fails(server, "attach"):
        unplug(request, server, port["id"])
        action.finish(reason := f"Failed to attach network adapter device to {server_id}")
        raise Refusal(500, reason)
    action.finish()
    change(request.cloud, server)
    return Reply(200, {"interfaceAttachment": _view(port)})


@nova.route("DELETE", "/servers/{}/os-interface/{}")
def detach(request: Request, server_id: str, key: str) -> Reply:
    """Accepts any port, sets no task state, and shows a failure only in the action log."""

    def work() -> str | None:
        if key not in server["ports"]:
            return f"Port {key} is not attached"
        if fails(server, "detach"):
            return f"Failed to detach network adapter device from {server_id}"
        unplug(request, server, key)
        change(request.cloud, server)
        return None

    server = get_server(request, server_id)
    require_state(request, server, "detach_interface", "active", "paused", "stopped")
    action = Action(request, server, "detach_interface", "compute_detach_interface")
    action.later(work, float(knob(server, "lab_detach_seconds") or 0))
    return Reply(202)
