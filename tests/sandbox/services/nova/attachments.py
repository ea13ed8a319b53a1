"""A server's volumes. `server["volumes"]` maps each one's id to its block device mapping."""

import contextlib
import itertools
import string

from ...cloud import Cloud, Row, new_id
from ...web import Refusal, Reply, Request
from ..cinder.volumes import VOLUMES, delete_volume
from .api import check_fields, nova
from .instances import Action, get_server, require_state

STATES = ("active", "paused", "stopped", "resized", "soft-delete")
ROOT_DEVICE = "/dev/sda"


def find_volume(request: Request, key: object, missing: Refusal) -> Row:
    volume = request.cloud[VOLUMES].get(key)
    if not volume or not request.caller.owns({"project_id": volume["_project_id"]}):
        raise missing
    return volume


def check_free(request: Request, volume: Row) -> None:
    if volume["status"] != "available" and not (volume["multiattach"] and volume["status"] == "in-use"):
        reason = f"Invalid volume: Volume {volume['id']} status must be available or downloading to reserve,"
        reason += f" but the current status is {volume['status']}. (HTTP 400)"
        raise Refusal(400, f"Invalid volume: Invalid input received: {reason}")
    if volume["multiattach"] and request.version < 60:
        raise Refusal(400, "Multiattach volumes are only supported starting with compute API version 2.60.")


def reserve(server: Row, volume: Row, given: Row, *, root: bool = False) -> Row:
    """Like libvirt, gives the next free device whatever was asked for."""
    taken = {ROOT_DEVICE, *(each["device"] for each in server["volumes"].values())}
    letters = ("".join(each) for size in (1, 2) for each in itertools.product(string.ascii_lowercase, repeat=size))
    device = ROOT_DEVICE if root else next(name for each in letters if (name := f"/dev/sd{each}") not in taken)
    mapping = {"id": volume["id"], "volumeId": volume["id"], "serverId": server["id"], "device": device}
    mapping |= {"tag": given.get("tag"), "attachment_id": new_id(), "bdm_uuid": new_id()}
    mapping["delete_on_termination"] = str(given.get("delete_on_termination")).lower() in ("true", "1")
    server["volumes"][volume["id"]] = mapping
    # Also one that is shared and in use: until this attachment is complete, it takes no other and loses none.
    volume["status"] = "reserved"
    return mapping


def connect(cloud: Cloud, server: Row, key: str) -> None:
    if (mapping := server["volumes"].get(key)) and (volume := cloud[VOLUMES].get(key)):
        attachment = {"id": key, "volume_id": key, "server_id": server["id"], "device": mapping["device"]}
        attachment |= {"attachment_id": mapping["attachment_id"], "host_name": None, "attached_at": cloud.fine_stamp()}
        volume.update(status="in-use", attachments=[*volume["attachments"], attachment])


def disconnect(cloud: Cloud, server: Row, key: str) -> None:
    volume = cloud[VOLUMES].get(key)
    if not volume:
        return
    others = [each for each in volume["attachments"] if each["server_id"] != server["id"]]
    volume.update(attachments=others, status="in-use" if others else "available")


def release_all(cloud: Cloud, server: Row) -> None:
    """At deletion, and also after a failed boot: both honour `delete_on_termination`."""
    for key, mapping in list(server["volumes"].items()):
        if not mapping.get("released"):
            disconnect(cloud, server, key)
        mapping["released"] = True
        if mapping["delete_on_termination"] and (volume := cloud[VOLUMES].get(key)):
            with contextlib.suppress(Refusal):  # Nova only logs it
                delete_volume(cloud, volume)
                del server["volumes"][key]


def _view(request: Request, mapping: Row) -> Row:
    since = {"volumeId": 1, "serverId": 1, "device": 1, "tag": 70, "delete_on_termination": 79}
    since |= {"attachment_id": 89, "bdm_uuid": 89} if request.version >= 89 else {"id": 1}
    return {name: mapping[name] for name, version in since.items() if request.version >= version}


def _mapping(server: Row, key: str) -> Row:
    if key not in server["volumes"]:
        raise Refusal(404, f"Instance {server['id']} is not attached to volume {key}")
    mapping: Row = server["volumes"][key]
    return mapping


@nova.route("GET", "/servers/{}/os-volume_attachments")
def search(request: Request, server_id: str) -> Reply:
    mappings = get_server(request, server_id)["volumes"].values()
    return Reply(200, {"volumeAttachments": [_view(request, mapping) for mapping in mappings]})


@nova.route("GET", "/servers/{}/os-volume_attachments/{}")
def show(request: Request, server_id: str, key: str) -> Reply:
    return Reply(200, {"volumeAttachment": _view(request, _mapping(get_server(request, server_id), key))})


@nova.route("POST", "/servers/{}/os-volume_attachments")
def attach(request: Request, server_id: str) -> Reply:
    server, body = get_server(request, server_id), request.body("volumeAttachment")
    fields = {"volumeId": 1, "device": 1, "tag": 49, "delete_on_termination": 79}
    check_fields(request, "volumeAttachment", body, fields, "volumeId")
    require_state(request, server, "attach_volume", *STATES)
    key = body["volumeId"]
    volume = find_volume(request, key, Refusal(404, f"Volume {key} could not be found."))
    if volume["attachments"] and not volume["multiattach"]:
        holders = " ".join(each["server_id"] for each in volume["attachments"])
        raise Refusal(400, f"Invalid volume: volume {key} is already attached to instances: {holders}")
    if key in server["volumes"]:
        raise Refusal(400, f"Invalid volume: volume {key} already attached")
    check_free(request, volume)
    mapping = reserve(server, volume, body)
    Action(request, server, "attach_volume", "compute_attach_volume").later(lambda: connect(request.cloud, server, key))
    shown = _view(request, mapping) | {"id": key}
    return Reply(
        200, {"volumeAttachment": {name: shown[name] for name in shown.keys() - {"attachment_id", "bdm_uuid"}}}
    )


@nova.route("PUT", "/servers/{}/os-volume_attachments/{}")
def update(request: Request, server_id: str, key: str) -> Reply:
    server, body = get_server(request, server_id), request.body("volumeAttachment")
    fields = {"volumeId": 1} | dict.fromkeys(("delete_on_termination", "device", "tag", "serverId", "id"), 85)
    check_fields(request, "volumeAttachment", body, fields, "volumeId")
    if request.version < 85 or body["volumeId"] != key:
        raise Refusal(403, "Policy doesn't allow os_compute_api:os-volumes-attachments:swap to be performed.")
    mapping = _mapping(server, key)
    if "delete_on_termination" in body:
        mapping["delete_on_termination"] = str(body["delete_on_termination"]).lower() in ("true", "1")
    return Reply(202)


@nova.route("DELETE", "/servers/{}/os-volume_attachments/{}")
def detach(request: Request, server_id: str, key: str) -> Reply:
    def work() -> None:
        server["volumes"].pop(key, None)
        disconnect(request.cloud, server, key)

    server = get_server(request, server_id)
    volume = find_volume(request, key, Refusal(404, f"Volume {key} could not be found."))
    if _mapping(server, key)["device"] == ROOT_DEVICE:
        raise Refusal(400, "Cannot detach a root device volume")
    require_state(request, server, "detach_volume", *STATES)
    if volume["status"] != "in-use":
        reason = (
            "Unable to detach volume. Volume status must be 'in-use' and attach_status must be 'attached' to detach."
        )
        raise Refusal(400, f"Invalid volume: Invalid input received: Invalid volume: {reason} (HTTP 400)")
    volume["status"] = "detaching"
    Action(request, server, "detach_volume", "compute_detach_volume").later(work)
    return Reply(202)
