"""Volume types."""

from ...cloud import Cloud, Kind, Row, new_id
from ...web import Caller, Refusal, Reply, Request, call, fixture
from .api import cinder

TYPES = Kind("name")
DEFAULT = "__DEFAULT__"


def find_type(cloud: Cloud, reference: str) -> Row:
    if not (found := cloud[TYPES].get(reference) or cloud[TYPES].first("name", reference)):
        raise Refusal(404, f"Volume type with name {reference} could not be found.")
    return found


@cinder.route("GET", "/types")
def search(request: Request) -> Reply:
    return request.listing("volume_types", list(request.cloud[TYPES]), dict)


@cinder.route("GET", "/types/{}")
def show(request: Request, key: str) -> Reply:
    if not (found := find_type(request.cloud, DEFAULT) if key == "default" else request.cloud[TYPES].get(key)):
        raise Refusal(404, f"Volume type {key} could not be found.")
    return Reply(200, {"volume_type": found})


@cinder.route("POST", "/types")
def create(request: Request) -> Reply:
    request.require_admin("volume_extension:type_create")
    body = request.body("volume_type")
    if request.cloud[TYPES].first("name", body["name"]):
        raise Refusal(409, f"Volume Type {body['name']} already exists.")
    public = body.get("os-volume-type-access:is_public", True)
    row = {"id": new_id(), "description": None, "extra_specs": {}, "is_public": public, **body}
    return Reply(200, {"volume_type": request.cloud[TYPES].add(row)})


@fixture
def default_type(cloud: Cloud, admin: Caller) -> None:
    body = {"volume_type": {"name": DEFAULT, "description": "Default Volume Type"}}
    call(cloud, admin, "cinder", "POST", "/v3/types", body)
