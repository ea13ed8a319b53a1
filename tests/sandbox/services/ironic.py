"""Ironic's ports, and as much of nodes and port groups as they need. `nova/metal.py` has the nodes that servers get."""

import json
import re

from ..cloud import Kind, Row, new_id
from ..web import Refusal, Reply, Request, Service

KINDS = {"nodes": Kind("name"), "portgroups": Kind("name"), "ports": Kind("address")}
PORT: Row = {"extra": {}, "local_link_connection": {}, "pxe_enabled": True, "is_smartnic": False, "internal_info": {}}
PORT |= dict.fromkeys(("physical_network", "portgroup_uuid"))


def _error(refusal: Refusal) -> Reply:
    inner = {"faultcode": "Client", "faultstring": refusal.message, "debuginfo": None}
    return Reply(refusal.status, {"error_message": json.dumps(inner)})


ironic = Service("ironic", "baremetal", _error, prefix="/v1", microversions=lambda cloud: (1, 1, 96))


@ironic.route("GET", "(/v1)?", public=True)
def versions(request: Request, versioned: str | None) -> Reply:
    links = [{"rel": "self", "href": f"{request.cloud.urls['ironic']}/v1/"}]
    version = {"id": "v1", "status": "CURRENT", "version": "1.96", "min_version": "1.1", "links": links}
    return Reply(200, {"id": "v1", "version": version} if versioned else {"versions": [version]})


def _view(row: Row) -> Row:
    return {name: value for name, value in row.items() if name not in ("id", "project_id")}


def _check_port(request: Request, row: Row) -> None:
    row["address"] = row["address"].lower()
    if switch := row["local_link_connection"].get("switch_id"):
        row["local_link_connection"]["switch_id"] = switch.lower().replace("-", ":")
    if (other := request.cloud[KINDS["ports"]].first("address", row["address"])) and other["id"] != row["id"]:
        raise Refusal(409, f"A port with MAC address {row['address']} already exists.")
    if not request.cloud[KINDS["nodes"]].get(row["node_uuid"]):
        raise Refusal(400, f"Node {row['node_uuid']} could not be found.")


@ironic.route("GET POST", "/(nodes|portgroups|ports)(?:/detail)?")
def collection(request: Request, plural: str) -> Reply:
    """A project sees the nodes that it owns."""
    table, project_id = request.cloud[KINDS[plural]], request.caller.project_id
    if request.method == "GET":
        rows = [row for row in table if row["project_id"] == project_id]
        rows = [row for row in rows if request.param("address") in ("", row.get("address"))]
        page, following = request.page(rows)
        return Reply(200, {plural: [_view(row) for row in page], **({"next": following} if following else {})})
    request.require_admin(f"baremetal:{plural[:-1]}:create")
    key = request.json.get("uuid") or new_id()
    row = (PORT if plural == "ports" else {"name": None}) | request.json
    row |= {"id": key, "uuid": key, "project_id": project_id}
    if table.get(key):
        raise Refusal(409, f"A port with UUID {key} already exists.")
    if plural == "ports":
        _check_port(request, row)
    return Reply(201, _view(table.add(row)))


@ironic.route("GET PATCH DELETE", "/(nodes|portgroups|ports)/{}")
def member(request: Request, plural: str, key: str) -> Reply:
    table = request.cloud[KINDS[plural]]
    row = table.get(key) or (table.first("name", key) if plural != "ports" else None)
    if not row or row["project_id"] != request.caller.project_id:
        raise Refusal(404, f"{plural[:-1].title()} {key} could not be found.")
    if request.method != "GET":
        request.require_admin(f"baremetal:{plural[:-1]}:update")
    if request.method == "DELETE":
        table.remove(row)
        return Reply(204)
    if request.method == "PATCH":
        changed = row | {re.sub("^/", "", each["path"]): each.get("value") for each in request.json}
        if request.json[0]["path"] != "/portgroup_uuid":
            changed["portgroup_uuid"] = row["portgroup_uuid"]
        _check_port(request, changed)
        if changed["node_uuid"] != row["node_uuid"]:
            raise Refusal(500, "'address'")
        table.update(row, changed)
    return Reply(200, _view(row))
