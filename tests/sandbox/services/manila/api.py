"""Manila's versions and lists, and its share types."""

from collections.abc import Callable

from ...cloud import Cloud, Kind, Row, new_id, shown
from ...web import Caller, Refusal, Reply, Request, Service, fault, fixture

TYPES, SHARES, SNAPSHOTS = Kind("name"), Kind("project_id"), Kind("project_id", "share_id")
NETWORKS, SERVICES = Kind("project_id"), Kind("project_id")
PUBLIC, SERVED = "share_type_access:is_public", "driver_handles_share_servers"

manila = Service("manila", "sharev2", fault, endpoint="/v2", prefix="/v2")


@manila.route("GET", "(/v2)?", public=True)
def versions(request: Request, versioned: str | None) -> Reply:
    links = [{"rel": "self", "href": f"{request.cloud.urls['manila']}/v2/"}]
    version = {"id": "v2.0", "status": "CURRENT", "version": "2.99", "min_version": "2.0", "links": links}
    return Reply(200 if versioned else 300, {"versions": [version]})


def minor(request: Request) -> int:
    """Manila reads only a header of its own."""
    return int(request.headers.get("x-openstack-manila-api-version", "2.0").partition(".")[2])


def since(request: Request, version: int) -> None:
    if minor(request) < version:
        raise Refusal(404, f"API version 2.{minor(request)} is not supported on this method.")


def new(request: Request, kind: Kind, *empty: str, **fields: object) -> Row:
    made = {"id": new_id(), "project_id": request.caller.project_id, "created_at": request.cloud.fine_stamp()}
    return request.cloud[kind].add(made | dict.fromkeys(("name", "description", *empty)) | fields)


def own(request: Request, kind: Kind, id: str) -> Row:
    row = request.cloud[kind].get(id)
    if row is None or not request.caller.owns(row):
        raise Refusal(404, "The resource could not be found.")
    return row


def listing(request: Request, key: str, kind: Kind, keeps: Callable[[Row], bool] = bool) -> Reply:
    """Cut short with no sign, as by `osapi_max_limit`."""
    filters = request.query.keys() & {"name", "share_id", "share_network_id"}
    rows = filter(keeps, request.cloud[kind].find("project_id", request.caller.project_id))
    found = [row for row in rows if all(row[name] == request.param(name) for name in filters & row.keys())]
    start = int(request.param("offset", "0"))
    return Reply(200, {key: [shown(row) for row in found[start : start + request.cloud.settings.page_size]]})


@fixture
def usual_types(cloud: Cloud, admin: Caller) -> None:
    for name, served in (("default", False), ("served", True)):
        specs = {SERVED: str(served), "snapshot_support": "True", "create_share_from_snapshot_support": "True"}
        cloud[TYPES].add({"id": new_id(), "name": name, "description": None, PUBLIC: True, "extra_specs": specs})


def get_type(request: Request, id: str) -> Row:
    row = request.cloud[TYPES].get(id)
    if row is None or not (row[PUBLIC] or request.caller.admin):
        raise Refusal(404, "Share type not found.")
    if request.method != "GET" and "/types" in request.path:
        request.require_admin("share_type:update")
    return row


def _refuse_namesake(request: Request, name: str | None, row: Row | None = None) -> None:
    if request.cloud[TYPES].first("name", name) not in (None, row):
        raise Refusal(409, f"Share Type {name} already exists.")


@manila.route("GET", "/types")
def types(request: Request) -> Reply:
    sees_all = request.caller.admin and request.param("is_public") == "all"
    return Reply(200, {"share_types": [row for row in request.cloud[TYPES] if row[PUBLIC] or sees_all]})


@manila.route("POST", "/types")
def create_type(request: Request) -> Reply:
    request.require_admin("share_type:create")
    given = request.body("share_type")
    if SERVED not in given.get("extra_specs", ()):
        raise Refusal(400, f"Invalid extra_spec: Required extra specs '('{SERVED}',)' not specified.")
    _refuse_namesake(request, given["name"])
    row = {"id": new_id(), "description": None, PUBLIC: True} | given
    row["extra_specs"] = {key: str(value) for key, value in given["extra_specs"].items()}
    return Reply(200, {"share_type": request.cloud[TYPES].add(row)})


@manila.route("GET PUT", "/types/{}")
def show_or_change_type(request: Request, id: str) -> Reply:
    row = get_type(request, id)
    if request.method == "PUT":
        since(request, 50)
        _refuse_namesake(request, request.body("share_type").get("name"), row)
        request.cloud[TYPES].update(row, request.body("share_type"))
    return Reply(200, {"share_type": row})


@manila.route("POST", "/types/{}/extra_specs")
def set_specs(request: Request, id: str) -> Reply:
    get_type(request, id)["extra_specs"] |= request.body("extra_specs")
    return Reply(200, request.json)


@manila.route("DELETE", "/types/{}/extra_specs/{}")
def delete_spec(request: Request, id: str, key: str) -> Reply:
    if get_type(request, id)["extra_specs"].pop(key, None) is None:
        raise Refusal(404, f"Share Type {id} has no extra specs with key {key}.")
    return Reply(202)


@manila.route("DELETE", "/types/{}")
def delete_type(request: Request, id: str) -> Reply:
    row = get_type(request, id)
    if any(share["share_type"] == id for share in request.cloud[SHARES]):
        raise Refusal(400, "Target share type is still in use.")
    request.cloud[TYPES].remove(row)
    return Reply(202)
