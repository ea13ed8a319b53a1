"""Changing and sharing volume types."""

from ...web import Refusal, Reply, Request
from .api import cinder
from .types import TYPES, get_type, show
from .volumes import VOLUMES


@cinder.route("PUT", "/types/{}")
def change(request: Request, key: str) -> Reply:
    request.require_admin("volume_extension:type_update")
    row, changes = get_type(request, key), request.body("volume_type")
    if request.cloud[TYPES].first("name", changes.get("name")) not in (None, row):
        raise Refusal(409, f"Volume Type {changes['name']} already exists.")
    for volume in request.cloud[VOLUMES].find("volume_type", row["name"]):
        request.cloud[VOLUMES].update(volume, {"volume_type": changes.get("name", row["name"])})
    request.cloud[TYPES].update(row, changes)
    return show(request, key)


@cinder.route("POST", "/types/{}/extra_specs")
def set_specs(request: Request, key: str) -> Reply:
    request.require_admin("volume_extension:types_extra_specs:create")
    get_type(request, key)["extra_specs"] |= request.body("extra_specs")
    return Reply(200, request.json)


@cinder.route("DELETE", "/types/{}/extra_specs/{}")
def delete_spec(request: Request, key: str, name: str) -> Reply:
    request.require_admin("volume_extension:types_extra_specs:delete")
    if get_type(request, key)["extra_specs"].pop(name, None) is None:
        raise Refusal(404, f"Volume Type {key} has no extra specs with key {name}.")
    return Reply(202)


@cinder.route("GET", "/types/{}/os-volume-type-access")
def access(request: Request, key: str) -> Reply:
    request.require_admin("volume_extension:volume_type_access:get_all_for_type")
    row = get_type(request, key)
    if row["is_public"]:
        raise Refusal(404, "Access list not available for public volume types.")
    grants = [{"volume_type_id": key, "project_id": project} for project in row["_projects"]]
    return Reply(200, {"volume_type_access": grants})


@cinder.route("POST", "/types/{}/action")
def change_access(request: Request, key: str) -> Reply:
    request.require_admin("volume_extension:volume_type_access:addProjectAccess")
    row, adds = get_type(request, key), "addProjectAccess" in request.json
    project = request.body("addProjectAccess" if adds else "removeProjectAccess")["project"]
    if row["is_public"]:
        raise Refusal(400, "Invalid volume type: Type access modification is not applicable to public volume type.")
    if adds == (project in row["_projects"]):
        words = "already exists" if adds else "not found"
        raise Refusal(409 if adds else 404, f"Volume type access for {key} / {project} combination {words}.")
    (row["_projects"].append if adds else row["_projects"].remove)(project)
    return Reply(202)
