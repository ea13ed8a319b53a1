"""Shares, their access rules and their snapshots."""

import ipaddress
import secrets

from ...cloud import Row, new_id, shown
from ...web import Refusal, Reply, Request
from .api import NETWORKS, SERVED, SHARES, SNAPSHOTS, TYPES, get_type, listing, manila, minor, new, own, since
from .networks import start_server

_RULE_TYPES = {"NFS": "ip", "CIFS": "user", "CEPHFS": "cephx"}
_NO_HOST = "allocate host: No storage could be allocated for this share request."


@manila.route("GET", "/shares(?:/detail)?")
def shares(request: Request) -> Reply:
    return listing(request, "shares", SHARES)


def _check_public(request: Request, given: Row) -> None:
    if given.get("is_public") and not request.caller.admin:
        raise Refusal(403, "User is not authorized to set 'is_public' to True in the request.")


@manila.route("POST", "/shares")
def create(request: Request) -> Reply:
    def place() -> None:
        row["status"] = "error" if row["_fails"] else "available"
        if network and not row["_fails"]:
            start_server(cloud, network)

    cloud, given = request.cloud, request.body("share")
    _check_public(request, given)
    if given.get("snapshot_id"):
        parent = own(request, SHARES, own(request, SNAPSHOTS, given["snapshot_id"])["share_id"])
        if minor(request) >= 24 and not parent["create_share_from_snapshot_support"]:
            raise Refusal(400, "A new share may not be created from snapshot: its share does not have that capability.")
        given = {name: parent[name] for name in ("share_type", "share_network_id")} | given
    type = get_type(request, given.get("share_type") or cloud[TYPES].find("name", "default")[0]["id"])
    specs, network = (
        type["extra_specs"],
        given.get("share_network_id") and own(request, NETWORKS, given["share_network_id"]),
    )
    if specs[SERVED] == "True" and not network:
        raise Refusal(400, "Share network must be set when the driver_handles_share_servers is true.")
    usual = {"metadata": {}, "is_public": False, "availability_zone": "nova", "status": "creating", "_rules": []}
    own_way = {
        "share_type": type["id"],
        "share_proto": given["share_proto"].upper(),
        "create_share_from_snapshot_support": specs.get("create_share_from_snapshot_support") == "True",
        "_fails": specs.get("share_backend_name") not in (None, "plain", "served"),
    }
    row = new(request, SHARES, "snapshot_id", "share_network_id", **usual | given | own_way)
    cloud.later(place)
    return Reply(200, {"share": shown(row)})


@manila.route("GET PUT", "/shares/{}")
def show_or_change(request: Request, id: str) -> Reply:
    row, given = own(request, SHARES, id), request.body("share") if request.method == "PUT" else {}
    _check_public(request, given)
    taken = given.keys() & {"display_name", "display_description", "is_public"}
    row |= {name.removeprefix("display_"): given[name] for name in taken}
    return Reply(200, {"share": shown(row)})


@manila.route("PUT POST", "/shares/{}/metadata")
def set_metadata(request: Request, id: str) -> Reply:
    row = own(request, SHARES, id)
    row["metadata"] = (row["metadata"] if request.method == "POST" else {}) | request.body("metadata")
    return Reply(200, {"metadata": row["metadata"]})


@manila.route("GET", "/shares/{}/export_locations")
def export_locations(request: Request, id: str) -> Reply:
    since(request, 9)
    paths = (f"{host}:/path/to/fake/share/{own(request, SHARES, id)['id']}" for host in ("10.0.0.10", "10.0.0.20"))
    return Reply(200, {"export_locations": [{"id": new_id(), "path": path} for path in paths]})


@manila.route("GET", "/messages")
def messages(request: Request) -> Reply:
    failed = own(request, SHARES, request.param("resource_id"))["_fails"]
    return Reply(200, {"messages": [{"user_message": _NO_HOST}] if failed else []})


@manila.route("DELETE", "/shares/{}")
def delete(request: Request, id: str) -> Reply:
    row = own(request, SHARES, id)
    if row["status"] not in ("available", "error", "inactive"):
        raise Refusal(403, "Invalid share: Share status must be one of ('available', 'error', 'inactive').")
    if count := request.cloud[SNAPSHOTS].count("share_id", id):
        raise Refusal(403, f"Invalid share: Share still has {count} dependent snapshots.")
    row["status"] = "deleting"
    request.cloud.later(lambda: request.cloud[SHARES].remove(row))
    return Reply(202)


@manila.route("GET", "/share-access-rules")
def rules(request: Request) -> Reply:
    since(request, 45)
    if not request.cloud[SHARES].get(id := request.param("share_id")):
        raise Refusal(400, f"Share {id} not found.")
    return Reply(200, {"access_list": own(request, SHARES, id)["_rules"]})


def _client(rule: Row) -> object:
    return ipaddress.ip_network(rule["access_to"]) if rule["access_type"] == "ip" else rule["access_to"]


def _allow(request: Request, row: Row, given: Row) -> Reply:
    def apply() -> None:
        if rule["state"] == "queued_to_apply":
            rule["state"] = "active" if _RULE_TYPES.get(row["share_proto"]) == rule["access_type"] else "error"
            rule["access_key"] = f"AQ{secrets.token_hex(16)}" if rule["access_type"] == "cephx" else None

    if _client(given) in map(_client, row["_rules"]):
        raise Refusal(400, f"Share access {given['access_type']}:{given['access_to']} exists.")
    rule = {"id": new_id(), "access_level": "rw", "access_key": None, "state": "queued_to_apply"} | given
    row["_rules"].append(rule)
    request.cloud.later(apply)
    return Reply(200, {"access": rule})


def _deny(request: Request, row: Row, given: Row) -> Reply:
    def remove() -> None:
        row["_rules"] = [each for each in row["_rules"] if each is not rule]

    if not (rule := next((each for each in row["_rules"] if each["id"] == given["access_id"]), None)):
        raise Refusal(404, "Resource could not be found.")
    rule["state"] = "queued_to_deny"
    request.cloud.later(remove)
    return Reply(202)


def _extend(request: Request, row: Row, given: Row) -> Reply:
    if given["new_size"] <= row["size"]:
        raise Refusal(400, "Invalid input received: New size for extend must be greater than current size.")
    row["status"] = "extending"
    request.cloud.later(lambda: row.update(status="available", size=given["new_size"]))
    return Reply(202)


@manila.route("POST", "/shares/{}/action")
def act(request: Request, id: str) -> Reply:
    since(request, 7)
    row, (action,) = own(request, SHARES, id), request.json
    if row["status"] != "available":
        raise Refusal(
            400, f"Invalid share: Share {id} status must be 'available', but current status is: {row['status']}."
        )
    return {"allow_access": _allow, "deny_access": _deny, "extend": _extend}[action](request, row, request.body(action))


@manila.route("GET", "/snapshots(?:/detail)?")
def snapshots(request: Request) -> Reply:
    return listing(request, "snapshots", SNAPSHOTS)


@manila.route("POST", "/snapshots")
def create_snapshot(request: Request) -> Reply:
    return Reply(202, {"snapshot": new(request, SNAPSHOTS, **request.body("snapshot"), status="available")})


@manila.route("GET DELETE", "/snapshots/{}")
def show_or_delete_snapshot(request: Request, id: str) -> Reply:
    row = own(request, SNAPSHOTS, id)
    if request.method == "DELETE":
        request.cloud[SNAPSHOTS].remove(row)
    return Reply(202) if request.method == "DELETE" else Reply(200, {"snapshot": row})
