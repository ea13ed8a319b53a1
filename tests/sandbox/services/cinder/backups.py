"""Backups, and transfers: the ways in which a volume's metadata reaches another volume or another project."""

import copy

from ...cloud import Kind, Row, new_id, shown
from ...web import Refusal, Reply, Request
from .api import QUOTAS, charge, cinder, owned, search
from .restoring import BACKUPS, UNNAMED, restorable, restore_metadata
from .volumes import VOLUMES, create_volume

TRANSFERS = Kind()


def _volume(request: Request, key: object, *statuses: str) -> Row:
    volume = owned(request, VOLUMES, "Volume", key)
    if volume["status"] not in statuses:
        raise Refusal(400, f"Invalid volume: it must be {' or '.join(statuses)}, but the status is {volume['status']}.")
    return volume


@cinder.route("POST", "/backups")
def create(request: Request) -> Reply:
    """Like the lab, a project has no backup service, unless its quota of backups is lifted."""
    cloud, body = request.cloud, request.body("backup")
    volume = _volume(request, body.get("volume_id"), "available", *(["in-use"] if body.get("force") else []))
    if QUOTAS.limits(cloud, request.caller.project_id)["backups"] != -1:
        raise Refusal(503, "Service cinder-backup could not be found.")
    row = {"id": new_id(), "_project_id": volume["_project_id"], "volume_id": volume["id"], "size": volume["size"]}
    row |= {"name": body.get("name"), "status": "creating", "fail_reason": None, "created_at": cloud.fine_stamp()}
    row["_volume"], status = copy.deepcopy(volume), volume["status"]

    def finish() -> None:
        row["status"], volume["status"] = "available", status

    volume["status"] = "backing-up"
    cloud.later(finish)
    cloud[BACKUPS].add(row)
    return Reply(202, {"backup": {"id": row["id"], "name": row["name"]}})


@cinder.route("GET", "/backups(/detail)?")
def index(request: Request, detail: str | None) -> Reply:
    return search(request, BACKUPS, "backups", detail=bool(detail))


@cinder.route("GET DELETE", "/backups/{}")
def show_or_delete(request: Request, key: str) -> Reply:
    backup = owned(request, BACKUPS, "Backup", key)
    if request.method == "GET":
        return Reply(200, {"backup": shown(backup)})
    request.cloud[BACKUPS].remove(backup)
    return Reply(202)


@cinder.route("POST", "/backups/{}/restore")
def restore(request: Request, key: str) -> Reply:
    body = request.body("restore")
    given = _volume(request, body["volume_id"], "available") if body.get("volume_id") else None
    backup = restorable(request, key, given["size"] if given else None)
    volume = given or create_volume(request, {"size": backup["size"], "name": body.get("name") or UNNAMED + key})

    def finish() -> None:
        restore_metadata(backup, volume)
        backup["status"] = volume["status"] = "available"

    backup["status"], volume["status"] = "restoring", "restoring-backup"
    request.cloud.later(finish)
    return Reply(202, {"restore": {"backup_id": key, "volume_id": volume["id"], "volume_name": volume["name"]}})


@cinder.route("POST", "/os-volume-transfer")
def offer(request: Request) -> Reply:
    volume = _volume(request, request.body("transfer").get("volume_id"), "available")
    volume["status"] = "awaiting-transfer"
    transfer = {"id": new_id(), "auth_key": new_id(), "volume_id": volume["id"]}
    return Reply(202, {"transfer": request.cloud[TRANSFERS].add(transfer)})


@cinder.route("POST", "/os-volume-transfer/{}/accept")
def accept(request: Request, key: str) -> Reply:
    cloud, project = request.cloud, request.caller.project_id
    if not (transfer := cloud[TRANSFERS].get(key)):
        raise Refusal(404, f"Transfer {key} could not be found.")
    if transfer["auth_key"] != request.body("accept").get("auth_key"):
        raise Refusal(400, "Invalid auth key: Attempt to transfer with invalid auth key.")
    volume = cloud[VOLUMES][transfer["volume_id"]]
    charge(cloud, project, volumes=1, gigabytes=volume["size"])
    QUOTAS.used(cloud, volume["_project_id"]).subtract({"volumes": 1, "gigabytes": volume["size"]})
    owner = {"_project_id": project, "os-vol-tenant-attr:tenant_id": project, "user_id": request.caller.user_id}
    cloud[VOLUMES].update(volume, owner | {"status": "available"})
    cloud[TRANSFERS].remove(transfer)
    return Reply(202, {"transfer": {"id": key, "volume_id": volume["id"]}})
