"""Share networks, their share servers, and security services."""

from ...cloud import Cloud, Row, new_id, shown
from ...web import Caller, Refusal, Reply, Request, call
from .api import NETWORKS, SERVICES, SHARES, listing, manila, new, own

_LABELS = {"name", "description"}
_MANILA = Caller("manila", roles=("admin", "member"))


def start_server(cloud: Cloud, network: Row) -> None:
    """It stays when its last share goes."""
    if not network["_port"]:
        place = {"network_id": network["neutron_net_id"], "fixed_ips": [{"subnet_id": network["neutron_subnet_id"]}]}
        owner = {"project_id": network["project_id"], "device_owner": "manila:share", "device_id": new_id()}
        network["_port"] = call(cloud, _MANILA, "neutron", "POST", "/v2.0/ports", {"port": place | owner})["port"]["id"]
        subnet = call(cloud, _MANILA, "neutron", "GET", f"/v2.0/subnets/{network['neutron_subnet_id']}")["subnet"]
        network |= {"cidr": subnet["cidr"], "ip_version": subnet["ip_version"]}


@manila.route("GET", "/share-networks(?:/detail)?")
def networks(request: Request) -> Reply:
    service = request.param("security_service_id")
    return listing(request, "share_networks", NETWORKS, lambda row: not service or service in row["_services"])


@manila.route("POST", "/share-networks")
def create_network(request: Request) -> Reply:
    given = request.body("share_network")
    if ("neutron_net_id" in given) != ("neutron_subnet_id" in given):
        raise Refusal(400, "You need to specify both neutron_net_id and neutron_subnet_id or none of them.")
    empty = ("neutron_net_id", "neutron_subnet_id", "cidr", "ip_version", "network_type", "segmentation_id", "_port")
    return Reply(200, {"share_network": shown(new(request, NETWORKS, *empty, **given, _services=[]))})


@manila.route("GET PUT", "/share-networks/{}")
def show_or_change_network(request: Request, id: str) -> Reply:
    row, changes = own(request, NETWORKS, id), request.body("share_network") if request.method == "PUT" else {}
    if row["_port"] and changes.keys() - _LABELS:
        raise Refusal(403, f"Cannot update share network {id}. It is used by share servers.")
    row |= changes
    return Reply(200, {"share_network": shown(row)})


@manila.route("POST", "/share-networks/{}/action")
def change_services(request: Request, id: str) -> Reply:
    row, (action,) = own(request, NETWORKS, id), request.json
    service, adds = own(request, SERVICES, request.body(action)["security_service_id"]), action.startswith("add")
    if row["_port"]:
        raise Refusal(403, f"Cannot {'add' if adds else 'remove'} security services. Share network is used.")
    if adds and any(request.cloud[SERVICES][each]["type"] == service["type"] for each in row["_services"]):
        raise Refusal(409, f"Security service with '{service['type']}' type already added to '{id}' share network")
    if not adds and service["id"] not in row["_services"]:
        raise Refusal(400, f"Failed to dissociate share network {id} and security service {service['id']}")
    (row["_services"].append if adds else row["_services"].remove)(service["id"])
    return Reply(200, {"share_network": shown(row)})


@manila.route("DELETE", "/share-networks/{}")
def delete_network(request: Request, id: str) -> Reply:
    def stop_server() -> None:
        call(cloud, _MANILA, "neutron", "DELETE", f"/v2.0/ports/{row['_port']}")

    cloud, row = request.cloud, own(request, NETWORKS, id)
    if count := sum(share["share_network_id"] == id for share in cloud[SHARES]):
        raise Refusal(409, f"Can not delete share network {id}, it has {count} share(s).")
    cloud[NETWORKS].remove(row)
    if row["_port"]:
        cloud.later(stop_server, extra=0.1)
    return Reply(202)


def _users(request: Request, service: str) -> list[Row]:
    return [row for row in request.cloud[NETWORKS] if service in row["_services"]]


@manila.route("GET", "/security-services(?:/detail)?")
def services(request: Request) -> Reply:
    network = request.param("share_network_id") and own(request, NETWORKS, request.param("share_network_id"))
    reply = listing(
        request, "security_services", SERVICES, lambda row: not network or row["id"] in network["_services"]
    )
    for service in reply.body["security_services"]:
        service["share_networks"] = [each["id"] for each in _users(request, service["id"])]
    return reply


@manila.route("POST", "/security-services")
def create_service(request: Request) -> Reply:
    empty = ("dns_ip", "server", "domain", "user", "password")
    return Reply(200, {"security_service": new(request, SERVICES, *empty, **request.body("security_service"))})


@manila.route("GET PUT", "/security-services/{}")
def show_or_change_service(request: Request, id: str) -> Reply:
    row, changes = own(request, SERVICES, id), request.body("security_service") if request.method == "PUT" else {}
    if changes.keys() - _LABELS and any(network["_port"] for network in _users(request, id)):
        raise Refusal(403, f"Cannot update security service {id}. It is attached to share network with share server")
    row |= changes
    return Reply(200, {"security_service": row})


@manila.route("DELETE", "/security-services/{}")
def delete_service(request: Request, id: str) -> Reply:
    row = own(request, SERVICES, id)
    if _users(request, id):
        raise Refusal(403, "Cannot delete security service. It is assigned to share network(s)")
    request.cloud[SERVICES].remove(row)
    return Reply(202)
