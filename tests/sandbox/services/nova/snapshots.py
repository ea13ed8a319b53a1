"""`createImage`: the host uploads a server's own disk, and Cinder snapshots the volumes of one that has none."""

import json

from ...cloud import Row
from ...web import Refusal, Reply, Request, call
from ..cinder.api import QUOTAS as VOLUME_QUOTAS
from ..cinder.volumes import VOLUMES, create_snapshot
from ..glance import IMAGES, custom_properties, remove_image, store
from .actions import action
from .api import check_fields
from .attachments import ROOT_DEVICE
from .instances import Action, change, check_name, checked_metadata, fails, knob, require_ready

FORMATS = {"disk_format": "raw", "container_format": "bare"}
NOT_INHERITED = ("block_device_mapping", "bdm_v2", "root_device_name", "image_id", "image_name")
UNSET_IN_MAPPING = (
    *("image_id", "volume_id", "volume_type", "tag", "no_device", "guest_format", "disk_bus", "device_type"),
    *("encrypted", "encryption_format", "encryption_options", "encryption_secret_uuid"),
)


@action("createImage")
def create_image(request: Request, server: Row, body: Row) -> Reply:
    check_fields(request, "createImage", body, {"name": 1, "metadata": 1}, "name")
    check_name(body["name"])
    given = {"name": body["name"]} | checked_metadata(request, body.get("metadata", {}))
    require_ready(server, "createImage", "active", "stopped", "paused", "suspended")  # a lock does not stop it
    on_volume = any(each["device"] == ROOT_DEVICE for each in server["volumes"].values())
    image = _from_volumes(request, server, given) if on_volume else _from_disk(request, server, given)
    if request.version >= 45:
        return Reply(202, {"image_id": image["id"]})
    return Reply(202, headers={"Location": f"{request.cloud.urls['glance']}/images/{image['id']}"})


def _register(request: Request, server: Row, fields: Row) -> Row:
    """A queued image, which belongs to the caller and inherits from the one that the server was booted from."""
    base, caller = server["image_properties"], request.caller
    image = {name: value for name, value in custom_properties(base).items() if name not in NOT_INHERITED}
    image |= {"min_ram": base.get("min_ram", 0), "min_disk": max(base.get("min_disk", 0), server["flavor"]["disk"])}
    image |= {"base_image_ref": server["image_id"] or "", "visibility": "private"}
    if caller.project_id != server["project_id"]:
        image["visibility"] = "shared"
    made: Row = call(request.cloud, caller, "glance", "POST", "/v2/images", image | fields)
    if caller.project_id != server["project_id"]:
        call(
            request.cloud,
            caller,
            "glance",
            "POST",
            f"/v2/images/{made['id']}/members",
            {"member": server["project_id"]},
        )
    return made


def _from_disk(request: Request, server: Row, given: Row) -> Row:
    def abandon(*, error: str | None = None) -> None:
        if cloud[IMAGES].get(image["id"]):
            remove_image(cloud, image)
        if server["task_state"] in ("image_pending_upload", "image_uploading"):
            change(cloud, server, task_state=None)
        if error:
            server["fault"] = {"code": 500, "created": cloud.stamp(), "message": error}

    def begin() -> None:
        # The host logs success as it hands the work to a thread, so the action log never shows a failure.
        started.task_state = None
        started.finish()
        if server["task_state"] == "image_snapshot_pending":  # else Nova leaves the image queued for good
            change(cloud, server, task_state="image_pending_upload")
            cloud.later(upload, float(knob(server, "lab_snapshot_seconds") or 0))

    def upload() -> None:
        if fails(server, "snapshot"):
            abandon(error="lab_fail=snapshot")
        elif server["task_state"] != "image_pending_upload" or not cloud[IMAGES].get(image["id"]):
            abandon()
        else:
            change(cloud, server, task_state="image_uploading")
            image.update(FORMATS, status="saving", owner_id=server["project_id"])
            image.update(image_location="snapshot", image_state="available")
            cloud.later(end)

    def end() -> None:
        store(image, bytes(1024))
        if server["task_state"] == "image_uploading":
            change(cloud, server, task_state=None)

    cloud = request.cloud
    marks = {"instance_uuid": server["id"], "user_id": request.caller.user_id, "image_type": "snapshot"}
    image = _register(request, server, marks | given)
    started = Action(request, server, "createImage", "compute_snapshot_instance", "image_snapshot_pending")
    cloud.later(begin)
    return image


def _from_volumes(request: Request, server: Row, given: Row) -> Row:
    """The image is empty and active at once, before its snapshots are available, and does not name the server."""
    cloud, mappings = request.cloud, []
    if VOLUME_QUOTAS.shortfall(cloud, request.caller.project_id, snapshots=len(server["volumes"])):
        raise Refusal(403, "Quota exceeded for resources: snapshots")
    started = Action(request, server, "createImage", "api_snapshot_instance")
    for key, attached in sorted(server["volumes"].items(), key=lambda each: each[1]["device"]):
        volume = cloud[VOLUMES][key]
        body = {"volume_id": key, "name": f"snapshot for {given['name']}", "description": volume["description"]}
        try:
            snapshot = create_snapshot(request, body | {"force": True})
        except Refusal as refusal:  # the snapshots made so far stay
            started.finish(refusal.message)
            if refusal.status == 413:
                raise Refusal(403, "Quota exceeded for resources: snapshots") from None
            raise
        mapping: Row = dict.fromkeys(UNSET_IN_MAPPING) | {"source_type": "snapshot", "destination_type": "volume"}
        mapping |= {"snapshot_id": snapshot["id"], "volume_size": volume["size"], "device_name": attached["device"]}
        mapping["boot_index"] = 0 if attached["device"] == ROOT_DEVICE else None
        mappings.append(mapping | {"delete_on_termination": attached["delete_on_termination"]})
    started.finish()
    layout = {"block_device_mapping": json.dumps(mappings), "bdm_v2": "True", "root_device_name": ROOT_DEVICE}
    image = _register(request, server, given | FORMATS | layout | {"base_image_ref": ""})
    store(image, b"")
    return image
