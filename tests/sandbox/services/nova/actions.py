"""What can be posted to /servers/ID/action."""

from collections.abc import Callable

from ...cloud import Row, new_id
from ...web import Refusal, Reply, Request
from . import instances
from .api import QUOTAS, check_fields, nova, with_files
from .boot import bootable_image
from .flavors import visible_flavor
from .instances import RUNNING, SHUT_DOWN, Action, break_down, change, fails, get_server, knob, require_state
from .keypairs import find_keypair

Act = Callable[[Request, Row, Row], Reply]
ACTIONS: dict[str, Act] = {}
ON, OFF = {"vm_state": "active", "power_state": RUNNING}, {"vm_state": "stopped", "power_state": SHUT_DOWN}
REBUILD_FIELDS = {
    **dict.fromkeys(("imageRef", "name", "adminPass", "metadata", "preserve_ephemeral", "OS-DCF:diskConfig"), 1),
    "accessIPv4": 1,
    "accessIPv6": 1,
    "description": 19,
    "key_name": 54,
    "user_data": 57,
    "hostname": 90,
}


def action(name: str) -> Callable[[Act], Act]:
    return lambda act: ACTIONS.setdefault(name, act)


@nova.route("POST", "/servers/{}/action")
def dispatch(request: Request, key: str) -> Reply:
    name = next(iter(request.json), "")
    if name not in ACTIONS:
        raise Refusal(400, f"There is no such action: {name}")
    return ACTIONS[name](request, get_server(request, key), request.json[name] or {})


def _settle(started: Action, outcome: Row) -> Reply:
    started.later(lambda: change(started.request.cloud, started.server, **outcome))
    return Reply(202)


@action("os-stop")
def stop(request: Request, server: Row, body: Row) -> Reply:
    if server["task_state"] == "scheduling":  # in no cell yet, although a GET finds it
        raise Refusal(404, f"Instance {server['id']} could not be found.")
    if not server["host"]:
        raise Refusal(409, f"Instance {server['id']} is not ready")
    require_state(request, server, "stop", "active", "error")
    return _settle(Action(request, server, "stop", "compute_stop_instance", "powering-off"), OFF)


@action("os-start")
def start(request: Request, server: Row, body: Row) -> Reply:
    require_state(request, server, "start", "stopped")
    return _settle(Action(request, server, "start", "compute_start_instance", "powering-on"), ON)


@action("reboot")
def reboot(request: Request, server: Row, body: Row) -> Reply:
    hard = ("stopped", "paused", "error") if body.get("type", "").upper() == "HARD" else ()
    require_state(request, server, "reboot", "active", *hard)
    return _settle(Action(request, server, "reboot", "compute_reboot_instance", "rebooting"), ON)


@action("pause")
def pause(request: Request, server: Row, body: Row) -> Reply:
    require_state(request, server, "pause", "active")
    return _settle(Action(request, server, "pause", "compute_pause_instance", "pausing"), {"vm_state": "paused"})


@action("unpause")
def unpause(request: Request, server: Row, body: Row) -> Reply:
    require_state(request, server, "unpause", "paused")
    return _settle(Action(request, server, "unpause", "compute_unpause_instance", "unpausing"), ON)


@action("suspend")
def suspend(request: Request, server: Row, body: Row) -> Reply:
    require_state(request, server, "suspend", "active")
    started = Action(request, server, "suspend", "compute_suspend_instance", "suspending")
    return _settle(started, {"vm_state": "suspended", "power_state": SHUT_DOWN})


@action("resume")
def resume(request: Request, server: Row, body: Row) -> Reply:
    require_state(request, server, "resume", "suspended")
    return _settle(Action(request, server, "resume", "compute_resume_instance", "resuming"), ON)


def _growth(old: Row, new: Row) -> dict[str, int]:
    return {"cores": new["vcpus"] - old["vcpus"], "ram": new["ram"] - old["ram"]}


def _set_flavor(request: Request, server: Row, flavor: Row) -> None:
    QUOTAS.used(request.cloud, server["project_id"]).update(_growth(server["flavor"], flavor))
    server["flavor"] = dict(flavor)


@action("resize")
def resize(request: Request, server: Row, body: Row) -> Reply:
    def work() -> str | None:
        if flavor["disk"] < old["disk"] and server["image_id"]:
            return "Resize error: a root disk cannot shrink"
        _set_flavor(request, server, flavor)
        change(request.cloud, server, vm_state="resized", before_resize=(old, power))
        return None

    check_fields(request, "resize", body, {"flavorRef": 1, "OS-DCF:diskConfig": 1}, "flavorRef")
    require_state(request, server, "resize", "active", "stopped")
    old, power = server["flavor"], OFF if server["vm_state"] == "stopped" else ON
    flavor = visible_flavor(request, body["flavorRef"]) or {}
    if not flavor:
        raise Refusal(400, "Invalid flavorRef provided.")
    if flavor["id"] == old["id"]:
        raise Refusal(400, "When resizing, instances must change flavor!")
    instances.check_quota(request.cloud, server["project_id"], **_growth(old, flavor))
    Action(request, server, "resize", "compute_resize_instance", "resize_prep").later(work)
    return Reply(202)


def _end_resize(request: Request, server: Row, name: str) -> tuple[Row, Row]:
    require_state(request, server, name, "resized")
    if not server["before_resize"]:
        raise Refusal(400, "Instance has not been resized.")
    (flavor, power), server["before_resize"] = server["before_resize"], None
    return flavor, power


@action("confirmResize")
def confirm_resize(request: Request, server: Row, body: Row) -> Reply:
    _, power = _end_resize(request, server, "confirmResize")
    _settle(Action(request, server, "confirmResize", "compute_confirm_resize"), power)
    return Reply(204)


@action("revertResize")
def revert_resize(request: Request, server: Row, body: Row) -> Reply:
    def work() -> None:
        _set_flavor(request, server, flavor)
        change(request.cloud, server, **power)

    flavor, power = _end_resize(request, server, "revertResize")
    Action(request, server, "revertResize", "compute_revert_resize", "resize_reverting").later(work)
    return Reply(202)


@action("rebuild")
def rebuild(request: Request, server: Row, body: Row) -> Reply:
    def work() -> str | None:
        if fails(server, "boot"):
            break_down(cloud, server, reason := f"Build of instance {server['id']} aborted: lab_fail=boot")
            return reason
        change(cloud, server, launched_at=cloud.fine_stamp(), **power)
        return None

    cloud, power = request.cloud, OFF if server["vm_state"] == "stopped" else ON
    check_fields(request, "rebuild", body, with_files(request, REBUILD_FIELDS, body), "imageRef")
    instances.check_name((server | body)["name"])
    instances.check_user_data(body.get("user_data") or "")
    instances.checked_metadata(request, body.get("metadata", {}))
    require_state(request, server, "rebuild", "active", "stopped", "error")
    image = bootable_image(request, body["imageRef"], server["flavor"], "Cannot find image for rebuild")
    if body.get("key_name") and not find_keypair(request, body["key_name"]):
        raise Refusal(400, "Invalid key_name provided.")
    if server["image_id"]:
        server.update(image_id=image["id"], image_properties=dict(image))
    elif request.version < 93 and image["id"] != server["image_properties"].get("image_id"):
        raise Refusal(
            400,
            f"Image {image['id']} is unacceptable: "
            "Unable to rebuild with a different image for a volume-backed server.",
        )
    server["personality"] = None  # Nova keeps no copy of the files
    change(cloud, server, **{name: value for name, value in body.items() if name in server})
    seconds = float(knob(server, "lab_boot_seconds") or 0)
    server["busy_until"] = cloud.now + cloud.settings.transition + seconds
    Action(request, server, "rebuild", "compute_rebuild_instance", "rebuilding").later(work, seconds)
    return Reply(202, {"server": instances.view(request, server)})


@action("lock")
def lock(request: Request, server: Row, body: Row) -> Reply:
    by_admin = request.caller.project_id != server["project_id"]
    change(request.cloud, server, locked=True, locked_reason=body.get("locked_reason"), locked_by_admin=by_admin)
    Action(request, server, "lock", "api_lock").finish()
    return Reply(202)


@action("unlock")
def unlock(request: Request, server: Row, body: Row) -> Reply:
    if server.get("locked_by_admin"):
        request.require_admin("os_compute_api:os-lock-server:unlock:unlock_override")
    change(request.cloud, server, locked=False, locked_reason=None, locked_by_admin=False)
    Action(request, server, "unlock", "api_unlock").finish()
    return Reply(202)


@action("os-resetState")
def reset_state(request: Request, server: Row, body: Row) -> Reply:
    request.require_admin("os_compute_api:os-admin-actions:reset_state")
    change(request.cloud, server, vm_state=body["state"], task_state=None)
    return Reply(202)


@action("os-getConsoleOutput")
def console_output(request: Request, server: Row, body: Row) -> Reply:
    if not server["host"]:
        raise Refusal(409, f"Instance {server['id']} is not ready")
    console = request.cloud.home / f"data/consoles/{server['id']}"
    text, length = console.read_text() if console.exists() else "", body.get("length")
    if length is not None and int(length) >= 0:
        text = "\n".join(text.split("\n")[-int(length) :]) if int(length) else ""
    return Reply(200, {"output": text})


@action("changePassword")
def change_password(request: Request, server: Row, body: Row) -> Reply:
    check_fields(request, "changePassword", body, {"adminPass": 1}, "adminPass")
    require_state(request, server, "changePassword", "active")
    Action(request, server, "changePassword", "compute_set_admin_password").finish()
    return Reply(202)


@nova.route("POST", "/servers/{}/remote-consoles")
def remote_console(request: Request, key: str) -> Reply:
    server, asked = get_server(request, key), request.body("remote_console")
    if asked["type"] not in request.cloud.settings.remote_consoles:
        raise Refusal(400, f"Unavailable console type {asked['type']}.")
    if not server["host"]:
        raise Refusal(409, f"Instance {server['id']} is not ready")
    return Reply(200, {"remote_console": asked | {"url": f"http://console.invalid/{asked['type']}?token={new_id()}"}})
