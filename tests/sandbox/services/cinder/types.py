"""Volume types."""

from ...cloud import Cloud, Row, new_id, shown
from ...web import Caller, Refusal, Reply, Request, call, fixture
from .api import TYPES as TYPES
from .api import cinder

DEFAULT = "__DEFAULT__"


def find_type(cloud: Cloud, reference: str) -> Row:
    if not (found := cloud[TYPES].get(reference) or cloud[TYPES].first("name", reference)):
        raise Refusal(404, f"Volume type with name {reference} could not be found.")
    return found


def _is_visible(request: Request, row: Row) -> bool:
    return bool(row["is_public"] or request.caller.admin or request.caller.project_id in row["_projects"])


def get_type(request: Request, key: str) -> Row:
    found = find_type(request.cloud, DEFAULT) if key == "default" else request.cloud[TYPES].get(key)
    if not found or not _is_visible(request, found):
        raise Refusal(404, f"Volume type {key} could not be found.")
    return found


@cinder.route("GET", "/types")
def search(request: Request) -> Reply:
    may_filter = request.caller.admin or request.cloud.settings.volume_filters
    if "is_public" in request.query and request.version >= 52 and not may_filter:
        raise Refusal(400, "Invalid filters is_public are found in query options.")
    rows = [row for row in request.cloud[TYPES] if _is_visible(request, row)]
    return request.listing("volume_types", rows, shown)


@cinder.route("GET", "/types/{}")
def show(request: Request, key: str) -> Reply:
    return Reply(200, {"volume_type": shown(get_type(request, key))})


@cinder.route("POST", "/types")
def create(request: Request) -> Reply:
    request.require_admin("volume_extension:type_create")
    body = request.body("volume_type")
    if request.cloud[TYPES].first("name", body["name"]):
        raise Refusal(409, f"Volume Type {body['name']} already exists.")
    public = body.get("os-volume-type-access:is_public", True)
    row = {"id": new_id(), "description": None, "extra_specs": {}, "is_public": public, "_projects": [], **body}
    return Reply(200, {"volume_type": shown(request.cloud[TYPES].add(row))})


@fixture
def default_type(cloud: Cloud, admin: Caller) -> None:
    body = {"volume_type": {"name": DEFAULT, "description": "Default Volume Type"}}
    call(cloud, admin, "cinder", "POST", "/v3/types", body)
