"""Host aggregates, and the compute hosts that they may hold. No aggregate changes where a server boots."""

import itertools

from ...cloud import Kind, Row, new_id
from ...web import Refusal, Reply, Request
from .api import nova

AGGREGATES = Kind("name")
HOSTS = ("lab", "spare")
ZONE = "availability_zone"
_NUMBERS = itertools.count(1)


def _view(row: Row) -> Row:
    return row | {"id": int(row["id"]), ZONE: row["metadata"].get(ZONE)}


def _get(request: Request, key: str) -> Row:
    request.require_admin("os_compute_api:os-aggregates:show")
    if not key.isdecimal():
        raise Refusal(400, "Invalid input received: id must be an integer")
    if not (row := request.cloud[AGGREGATES].get(key)):
        raise Refusal(404, f"Aggregate {key} could not be found.")
    return row


def _check_name(request: Request, name: str) -> None:
    if request.cloud[AGGREGATES].first("name", name):
        raise Refusal(409, f"Aggregate {name} already exists.")


def _check_zone(request: Request, row: Row, metadata: Row, hosts: list[str], status: int = 400) -> None:
    if ZONE not in metadata:
        return
    if not metadata[ZONE]:
        raise Refusal(status, f"Aggregate {row['name']} does not support empty named availability zone.")
    others = (each for each in request.cloud[AGGREGATES] if each is not row and set(each["hosts"]) & set(hosts))
    if zones := {each["metadata"].get(ZONE) for each in others} - {None, metadata[ZONE]}:
        raise Refusal(status, f"One or more hosts already in availability zone(s) {sorted(zones)}.")


@nova.route("GET", "/os-services")
def services(request: Request) -> Reply:
    request.require_admin("os_compute_api:os-services:list")
    return Reply(200, {"services": [{"id": new_id(), "binary": "nova-compute", "host": host} for host in HOSTS]})


@nova.route("GET POST", "/os-aggregates")
def aggregates(request: Request) -> Reply:
    request.require_admin(f"os_compute_api:os-aggregates:{'index' if request.method == 'GET' else 'create'}")
    if request.method == "GET":
        return Reply(200, {"aggregates": [_view(row) for row in request.cloud[AGGREGATES]]})
    given = request.body("aggregate")
    _check_name(request, given["name"])
    row = {"id": str(next(_NUMBERS)), "uuid": new_id(), "name": given["name"], "hosts": []}
    view = _view(request.cloud[AGGREGATES].add(row | {"metadata": {ZONE: given[ZONE]} if given.get(ZONE) else {}}))
    return Reply(200, {"aggregate": {name: view[name] for name in view.keys() - {"hosts", "metadata"}}})


@nova.route("GET PUT DELETE", "/os-aggregates/{}")
def aggregate(request: Request, key: str) -> Reply:
    row = _get(request, key)
    if request.method == "DELETE":
        if row["hosts"]:
            raise Refusal(400, f"Cannot remove host from aggregate {key}. Reason: Host aggregate is not empty.")
        request.cloud[AGGREGATES].remove(row)
        return Reply(200)
    if request.method == "PUT":
        changes = dict(request.body("aggregate"))
        if (name := changes.pop("name", row["name"])) != row["name"]:
            _check_name(request, name)
            request.cloud[AGGREGATES].update(row, {"name": name})
        _check_zone(request, row, changes, row["hosts"])
        row["metadata"] |= changes
    return Reply(200, {"aggregate": _view(row)})


@nova.route("POST", "/os-aggregates/{}/action")
def act(request: Request, key: str) -> Reply:
    row, [(action, given)] = _get(request, key), request.json.items()
    if action == "set_metadata":
        _check_zone(request, row, given["metadata"], row["hosts"])
        row["metadata"] = {
            name: text for name, text in (row["metadata"] | given["metadata"]).items() if text is not None
        }
    elif action == "add_host":
        if given["host"] not in HOSTS:
            raise Refusal(404, f"Compute host {given['host']} could not be found.")
        if given["host"] in row["hosts"]:
            raise Refusal(409, f"Aggregate {key} already has host {given['host']}.")
        _check_zone(request, row, row["metadata"], [given["host"]], 409)
        row["hosts"].append(given["host"])
    elif given["host"] in row["hosts"]:
        row["hosts"].remove(given["host"])
    else:
        raise Refusal(404, f"Cannot remove host {given['host']} in aggregate {key}")
    return Reply(200, {"aggregate": _view(row)})
