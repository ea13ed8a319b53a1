"""Port forwards, which a floating IP lists. While it has any, it is on a router."""

from ...cloud import Cloud, Row, new_id
from ...web import Refusal, Reply, Request
from .api import neutron
from .ports import PORTS
from .routers import FLOATING_IPS, router_between

OUTER = ("protocol", "external_port")
INNER = ("protocol", "internal_port_id", "internal_ip_address", "internal_port")


def _bad(reason: str) -> Refusal:
    return Refusal(400, f"Bad port_forwarding request: {reason}.", "BadRequest")


def _store(cloud: Cloud, address: Row, forwards: list[Row], router_id: str | None) -> None:
    FLOATING_IPS.save(cloud, address, {"port_forwardings": forwards, "router_id": router_id if forwards else None})


def _router_for(request: Request, address: Row, forward: Row) -> str:
    cloud, port = request.cloud, PORTS.get(request, forward["internal_port_id"])
    subnets = [ip["subnet_id"] for ip in port["fixed_ips"] if ip["ip_address"] == forward["internal_ip_address"]]
    if not subnets:
        raise _bad(f"Requested internal IP address {forward['internal_ip_address']} is not suitable for {port['id']}")
    near = cloud[FLOATING_IPS].find("forwards_to", port["id"])
    for fields, addresses, word in ((INNER, near, "internal"), (OUTER, [address], "external")):
        others = (each for one in addresses for each in one["port_forwardings"] if each["id"] != forward["id"])
        if any(all(each[name] == forward[name] for name in fields) for each in others):
            raise _bad(f"There is a port collision with the {word}_port_range")
    if not (router_id := router_between(cloud, subnets[0], address["floating_network_id"])):
        raise _bad(f"External network {address['floating_network_id']} is not reachable from subnet {subnets[0]}")
    if address["router_id"] not in (None, router_id):
        raise _bad(f"The Floating IP {address['id']} had been set on router {address['router_id']}")
    return router_id


@neutron.route("GET POST PUT DELETE", "/floatingips/{}/port_forwardings(?:/{})?")
def port_forwardings(request: Request, address_id: str, key: str | None) -> Reply:
    cloud, address = request.cloud, FLOATING_IPS.get(request, address_id)
    held = address.get("port_forwardings", [])
    forward = next((each for each in held if each["id"] == key), None)
    if key and forward is None:
        raise Refusal(404, f"Port Forwarding {key} could not be found.", "PortForwardingNotFound")
    if request.method == "GET":
        listed = [each for each in held if each["id"] in request.query.get("id", [each["id"]])]
        return Reply(200, {"port_forwarding": forward} if forward else {"port_forwardings": listed})
    others = [each for each in held if each is not forward]
    if request.method == "DELETE":
        _store(cloud, address, others, address["router_id"])
        return Reply(204)
    given = request.body("port_forwarding")
    if address["port_id"]:
        reason = f"Cannot associate floating IP {address['floating_ip_address']} ({address_id}) with port"
        raise Refusal(409, reason, "FloatingIPPortAlreadyAssociated")
    if "internal_port_id" in given and cloud[FLOATING_IPS].first("port_id", given["internal_port_id"]):
        reason = (
            f"Cannot create port forwarding with port {given['internal_port_id']}, as it has a binding floating IP."
        )
        raise Refusal(409, reason, "PortHasBindingFloatingIP")
    new = (forward or {"id": new_id()}) | given
    _store(cloud, address, [*others, new], _router_for(request, address, new))
    return Reply(200 if forward else 201, {"port_forwarding": new})


def _follow_addresses(cloud: Cloud, port: Row) -> None:
    """A forward goes with its port or its address, and nothing says so."""
    staying = [(port["id"], ip["ip_address"]) for ip in port["fixed_ips"]]
    for address in cloud[FLOATING_IPS].find("forwards_to", port["id"]):
        forwards = [
            each
            for each in address["port_forwardings"]
            if each["internal_port_id"] != port["id"] or (port["id"], each["internal_ip_address"]) in staying
        ]
        _store(cloud, address, forwards, address["router_id"])


FLOATING_IPS.indexes["forwards_to"] = lambda row: [each["internal_port_id"] for each in row.get("port_forwardings", ())]
PORTS.after_write.append(lambda request, port: _follow_addresses(request.cloud, port))
PORTS.on_delete.append(lambda cloud, port: _follow_addresses(cloud, port | {"fixed_ips": []}))
