"""Volumes and their snapshots."""

from collections.abc import Callable

from ...cloud import Cloud, Kind, Row, new_id, shown
from ...web import Refusal, Reply, Request
from ..glance import visible_image
from .api import QUOTAS, charge, checked_metadata, cinder, owned, search
from .restoring import restorable, restore_metadata
from .type_quotas import check_room, count_by_type
from .types import DEFAULT, TYPES, find_type

VOLUMES, SNAPSHOTS = Kind("_project_id", "volume_type"), Kind("_project_id", "volume_id")
KINDS = {"volume": VOLUMES, "snapshot": SNAPSHOTS}
count_by_type(VOLUMES, SNAPSHOTS)


def _get(request: Request, noun: str, key: object) -> Row:
    return owned(request, KINDS[noun], noun.title(), key)


def _pass_through(cloud: Cloud, row: Row, status: str, outcome: Row) -> None:
    row["status"] = status
    cloud.later(lambda: row.update(outcome, updated_at=cloud.fine_stamp()) if row["status"] == status else None)


def _own_metadata(row: Row) -> Row:
    """Cinder shows the read-only flag among the metadata, but keeps it apart."""
    return {name: value for name, value in row["metadata"].items() if name == "readonly"}


def _source(request: Request, body: Row) -> Row:
    """What a new volume inherits from its image, snapshot or original."""
    if key := body.get("imageRef"):
        if not (image := visible_image(request, key)):
            raise Refusal(400, "Invalid image identifier or unable to access requested image.")
        if image["min_disk"] > int(body.get("size") or 0):
            reason = (
                f"Volume size {body.get('size')}GB cannot be smaller than the image minDisk size {image['min_disk']}GB."
            )
            raise Refusal(400, f"Invalid input received: {reason}")
        knobs = {name: value for name, value in image.items() if name.startswith("lab_")}
        return {"bootable": "true", "volume_image_metadata": {"image_id": key, "image_name": image["name"], **knobs}}
    if body.get("snapshot_id"):
        source = _get(request, "snapshot", body["snapshot_id"])
        original = request.cloud[VOLUMES][source["volume_id"]]
    elif body.get("source_volid"):
        source = original = _get(request, "volume", body["source_volid"])
    else:
        return {}
    if source["status"] not in ("available", "in-use"):
        raise Refusal(400, "Invalid input received: the source must be available")
    if int(body.get("size") or source["size"]) < source["size"]:
        noun = "original volume" if source is original else "the snapshot"
        reason = f"Volume size '{body['size']}'GB cannot be smaller than {noun} size {source['size']}GB."
        raise Refusal(400, f"Invalid input received: {reason}")
    inherited = original.keys() & {"bootable", "volume_image_metadata", "volume_type"}
    return {name: original[name] for name in inherited} | {"size": source["size"]}


def create_volume(request: Request, body: Row) -> Row:
    cloud, source = request.cloud, _source(request, body)
    size = body.get("size") or source.get("size")
    if not str(size).isdigit() or int(str(size)) < 1:
        raise Refusal(400, f"Invalid input for field/attribute size. Value: {body.get('size')}. It must be at least 1")
    if (zone := body.get("availability_zone") or "nova") != "nova":
        raise Refusal(400, f"Availability zone '{zone}' is invalid.")
    if body.get("multiattach"):
        raise Refusal(400, "multiattach parameter has been removed. Use a multiattach enabled volume type.")
    kind = find_type(cloud, body.get("volume_type") or source.get("volume_type", DEFAULT))
    row: Row = {name: body.get(name) for name in ("name", "description", "snapshot_id", "source_volid")}
    row |= {"id": new_id(), "_project_id": request.caller.project_id, "user_id": request.caller.user_id}
    row |= {"size": int(str(size)), "availability_zone": zone, "metadata": checked_metadata(body.get("metadata"))}
    row |= {"volume_type": kind["name"], "multiattach": kind["extra_specs"].get("multiattach") == "<is> True"}
    row |= {"attachments": [], "bootable": "false", "encrypted": False, "consistencygroup_id": None, "links": []}
    row["os-vol-tenant-attr:tenant_id"] = request.caller.project_id
    row |= {"created_at": cloud.fine_stamp(), "updated_at": None, "replication_status": None}
    check_room(cloud, row)
    charge(cloud, row["_project_id"], volumes=1, gigabytes=row["size"])
    contents = {name: source[name] for name in source.keys() & {"bootable", "volume_image_metadata"}}
    cloud.later(lambda: _provision(cloud, row) if row["status"] == "creating" else None)
    _pass_through(cloud, row, "creating", contents | {"status": "available"})
    return cloud[VOLUMES].add(row)


def _provision(cloud: Cloud, volume: Row) -> None:
    """Some drivers allocate in steps and report the size that came of it, and some keep notes in the metadata."""
    specs = find_type(cloud, volume["volume_type"])["extra_specs"]
    more = -volume["size"] % int(specs.get("sandbox:size_step", 1))
    QUOTAS.used(cloud, volume["_project_id"]).update(gigabytes=more)
    volume["size"] += more
    if key := specs.get("sandbox:note"):
        volume["metadata"][key] = volume["id"]


def delete_volume(cloud: Cloud, volume: Row, *, cascade: bool = False) -> None:
    snapshots = cloud[SNAPSHOTS].find("volume_id", volume["id"])
    if (
        volume["status"] not in ("available", "error", "error_extending", "error_restoring")
        or volume["attachments"]
        or (snapshots and not cascade)
    ):
        reason = "Invalid volume: Volume status must be available or error or error_restoring or error_extending or"
        reason += " error_managing and must not be migrating, attached, belong to a group, have snapshots, awaiting a"
        raise Refusal(400, f"{reason} transfer, or be disassociated from snapshots after volume transfer.")
    for snapshot in snapshots:
        _delete(cloud, "snapshot", snapshot)
    _delete(cloud, "volume", volume)


def _delete(cloud: Cloud, noun: str, row: Row) -> None:
    def finish() -> None:
        if cloud[KINDS[noun]].get(row["id"]):
            cloud[KINDS[noun]].remove(row)
            QUOTAS.used(cloud, row["_project_id"]).subtract({f"{noun}s": 1, "gigabytes": row["size"]})

    row["status"] = "deleting"
    cloud.later(finish)


@cinder.route("POST", "/volumes")
def post_volume(request: Request) -> Reply:
    body = request.body("volume")
    if not body.get("backup_id"):
        return Reply(202, {"volume": shown(create_volume(request, body))})
    if request.version < 47:
        raise Refusal(400, "Additional properties are not allowed ('backup_id' was unexpected)")
    backup = restorable(request, body["backup_id"], body.get("size"))
    volume = create_volume(request, body | {"size": body.get("size") or backup["size"]})
    request.cloud.later(lambda: restore_metadata(backup, volume))
    return Reply(202, {"volume": shown(volume)})


def create_snapshot(request: Request, body: Row) -> Row:
    cloud, volume = request.cloud, _get(request, "volume", body.get("volume_id"))
    forced = str(body.get("force")).lower() == "true" or request.version >= 66
    if volume["status"] not in (("available", "in-use") if forced else ("available",)):
        reason = f"Volume {volume['id']} status must be available, but current status is: {volume['status']}."
        raise Refusal(400, f"Invalid volume: {reason}")
    row = {"id": new_id(), "_project_id": volume["_project_id"], "volume_id": volume["id"], "size": volume["size"]}
    row |= {"name": body.get("name"), "description": body.get("description"), "created_at": cloud.fine_stamp()}
    row |= {"metadata": checked_metadata(body.get("metadata")), "updated_at": None}
    charge(cloud, row["_project_id"], snapshots=1, gigabytes=row["size"])
    _pass_through(cloud, row, "creating", {"status": "available"})
    return cloud[SNAPSHOTS].add(row)


@cinder.route("POST", "/snapshots")
def post_snapshot(request: Request) -> Reply:
    return Reply(202, {"snapshot": shown(create_snapshot(request, request.body("snapshot")))})


@cinder.route("GET", "/(volume|snapshot)s(/detail)?")
def index(request: Request, noun: str, detail: str | None) -> Reply:
    return search(request, KINDS[noun], f"{noun}s", detail=bool(detail) or noun == "snapshot")


@cinder.route("GET PUT", "/(volume|snapshot)s/{}")
def show_or_update(request: Request, noun: str, key: str) -> Reply:
    row = _get(request, noun, key)
    if request.method == "PUT":
        body = request.body(noun)
        if unknown := body.keys() - {"name", "description", *(["metadata"] if noun == "volume" else [])}:
            raise Refusal(400, f"Additional properties are not allowed ('{min(unknown)}' was unexpected)")
        if "metadata" in body:
            body["metadata"] = _own_metadata(row) | checked_metadata(body["metadata"])
        row.update(body, updated_at=request.cloud.fine_stamp())
    return Reply(200, {noun: shown(row)})


@cinder.route("DELETE", "/(volume|snapshot)s/{}")
def delete(request: Request, noun: str, key: str) -> Reply:
    row = _get(request, noun, key)
    if noun == "volume":
        delete_volume(request.cloud, row, cascade=request.param("cascade").lower() == "true")
    elif row["status"] in ("available", "error"):
        _delete(request.cloud, noun, row)
    else:
        raise Refusal(400, "Invalid snapshot: Snapshot status must be available or error.")
    return Reply(202)


@cinder.route("GET PUT POST", "/(volume|snapshot)s/{}/metadata")
def metadata(request: Request, noun: str, key: str) -> Reply:
    row = _get(request, noun, key)
    if request.method != "GET":
        kept = row["metadata"] if request.method == "POST" else _own_metadata(row)
        row["metadata"] = kept | checked_metadata(request.body("metadata"))
    return Reply(200, {"metadata": row["metadata"]})


@cinder.route("DELETE", "/(volume|snapshot)s/{}/metadata/{}")
def delete_metadata(request: Request, noun: str, key: str, name: str) -> Reply:
    if _get(request, noun, key)["metadata"].pop(name, None) is None:
        raise Refusal(404, f"{noun.title()} {key} has no metadata with key {name}.")
    return Reply(200)


def _extend(request: Request, volume: Row, body: Row) -> None:
    size, status = int(body["new_size"]), volume["status"]
    if status != "available" and not (status == "in-use" and request.version >= 42):
        reason = f"Volume {volume['id']} status must be '{{'status': 'available'}}' to extend, currently {status}."
        raise Refusal(400, f"Invalid volume: {reason}")
    if size <= volume["size"]:
        reason = (
            f"New size for extend must be greater than current size. (current: {volume['size']}, extended: {size})."
        )
        raise Refusal(400, f"Invalid input received: {reason}")
    check_room(request.cloud, volume, size=size)
    charge(request.cloud, volume["_project_id"], gigabytes=size - volume["size"])
    _pass_through(request.cloud, volume, "extending", {"status": status, "size": size})
    request.cloud.later(lambda: _provision(request.cloud, volume))


def _retype(request: Request, volume: Row, body: Row) -> None:
    cloud, status, name = request.cloud, volume["status"], find_type(request.cloud, body["new_type"])["name"]
    if name == volume["volume_type"] or status not in ("available", "in-use"):
        reason = "Retype needs volume to be in available or in-use state, not be part of an active migration or a"
        reason += " consistency group, requested type has to be different that the one from the volume."
        raise Refusal(400, f"Invalid volume: {reason}")
    check_room(cloud, volume, new_type=name)
    cloud.later(lambda: cloud[VOLUMES].update(volume, {"volume_type": name}))
    cloud.later(lambda: _provision(cloud, volume))
    _pass_through(cloud, volume, "retyping", {"status": status})


def _set_readonly(request: Request, volume: Row, body: Row) -> None:
    if volume["status"] != "available":
        reason = f"status must be available to update readonly flag, but current status is: {volume['status']}."
        raise Refusal(400, f"Invalid volume: Volume {volume['id']} {reason}")
    volume["metadata"]["readonly"] = str(body["readonly"]).title()


def _set_bootable(request: Request, volume: Row, body: Row) -> None:
    volume["bootable"] = str(body["bootable"]).lower()


def _reset_status(request: Request, volume: Row, body: Row) -> None:
    request.require_admin("volume_extension:volume_admin_actions:reset_status")
    volume["status"] = body["status"]


ACTIONS: dict[str, Callable[[Request, Row, Row], None]] = {
    "os-extend": _extend,
    "os-retype": _retype,
    "os-update_readonly_flag": _set_readonly,
    "os-set_bootable": _set_bootable,
    "os-reset_status": _reset_status,
}


@cinder.route("POST", "/volumes/{}/action")
def act(request: Request, key: str) -> Reply:
    volume, name = _get(request, "volume", key), next(iter(request.json), "")
    if name not in ACTIONS:
        raise Refusal(400, f"There is no such action: {name}")
    ACTIONS[name](request, volume, request.body(name))
    return Reply(200 if name == "os-set_bootable" else 202)


@cinder.route("DELETE", "/types/{}")
def delete_type(request: Request, key: str) -> Reply:
    request.require_admin("volume_extension:type_delete")
    kind = find_type(request.cloud, key)
    if request.cloud[VOLUMES].first("volume_type", kind["name"]):
        raise Refusal(400, "Target volume type is still in use.")
    request.cloud[TYPES].remove(kind)
    return Reply(202)
