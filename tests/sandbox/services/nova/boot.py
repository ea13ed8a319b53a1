"""Creating a server: what the API refuses at once, and what the compute host does later."""

import json
import re

from ...cloud import Cloud, Row, new_id
from ...web import Refusal, Reply, Request
from ..cinder.volumes import SNAPSHOTS, VOLUMES, create_volume
from ..glance import visible_image
from ..neutron.api import QUOTAS as NETWORK_QUOTAS
from ..neutron.ports import PORTS
from . import attachments, instances, interfaces, metal
from .api import QUOTAS, check_fields, invalid, nova, with_files
from .flavors import visible_flavor
from .groups import GROUPS
from .instances import RUNNING, SERVERS, Action, break_down, change, fails, knob
from .keypairs import find_keypair

FIELDS = {
    **dict.fromkeys(("name", "imageRef", "flavorRef", "adminPass", "metadata", "networks", "OS-DCF:diskConfig"), 1),
    **dict.fromkeys(("accessIPv4", "accessIPv6", "availability_zone", "block_device_mapping_v2", "config_drive"), 1),
    **dict.fromkeys(("key_name", "min_count", "max_count", "security_groups", "user_data", "block_device_mapping"), 1),
    "description": 19,
    "tags": 52,
    "trusted_image_certificates": 63,
    "hostname": 90,
}
MAPPING_FIELDS = {
    **dict.fromkeys(("uuid", "source_type", "destination_type", "boot_index", "volume_size", "device_name"), 1),
    **dict.fromkeys(("delete_on_termination", "guest_format", "device_type", "disk_bus", "no_device"), 1),
    **dict.fromkeys(("volume_id", "snapshot_id", "image_id"), 1),
    "tag": 42,
    "volume_type": 67,
}
UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)


def bootable_image(request: Request, key: str, flavor: Row, missing: str = "Can not find requested image") -> Row:
    if not UUID.fullmatch(str(key)):
        raise invalid("imageRef", key, f"{key!r} is not a 'uuid'")
    if not (image := visible_image(request, key)):
        raise Refusal(400, missing)
    if image["status"] != "active":
        raise Refusal(400, f"Image {key} is not active.")
    if image["min_ram"] > flavor["ram"]:
        raise Refusal(400, "Flavor's memory is too small for requested image.")
    if 0 < flavor["disk"] < image["min_disk"]:
        raise Refusal(400, "Flavor's disk is smaller than the minimum size specified in image metadata.")
    return image


def _networks(request: Request, body: Row) -> list[Row]:
    wanted = body.get("networks")
    if wanted in ("none", "auto") and request.version < 37:
        raise invalid("networks", wanted, f"{wanted!r} is not of type 'array'")
    if wanted == "none":
        return []
    entries: list[Row] = interfaces.only_network(request) if not wanted or wanted == "auto" else wanted
    for place, entry in enumerate(entries):
        check_fields(request, str(place), entry, {"port": 1, "uuid": 1, "fixed_ip": 1, "tag": 42})
        if entry.get("port") and entry.get("fixed_ip"):
            reason = f"Specified Fixed IP '{entry['fixed_ip']}' cannot be used with port '{entry['port']}'"
            raise Refusal(400, f"{reason}: the two cannot be specified together.")
        if entry.get("port"):
            if not interfaces.free_port(request, entry["port"], 400)["fixed_ips"]:
                raise Refusal(400, f"Port {entry['port']} requires a FixedIP in order to be used.")
            continue
        network = interfaces.usable_network(request, entry.get("uuid", ""), 400)
        for subnet_id in network["subnets"]:
            if holder := request.cloud[PORTS].first("address", (subnet_id, entry.get("fixed_ip"))):
                reason = f"Fixed IP address {entry['fixed_ip']} is already in use on instance {holder['device_id']}."
                raise Refusal(400, reason)
    project_id, new = request.caller.project_id, sum(not entry.get("port") for entry in entries)
    if new and NETWORK_QUOTAS.exceeded(
        request.cloud, project_id, port=request.cloud[PORTS].count("project_id", project_id) + new
    ):
        raise Refusal(403, "Maximum number of ports exceeded")
    return entries


def _is_root(mapping: Row) -> bool:
    return str(mapping.get("boot_index")) == "0"


def _with_those_of_image(given: list[Row], image: Row) -> list[Row]:
    """The image of a volume-backed server brings its own devices. One given under the same name replaces it."""
    brought = [each | {"uuid": each.get("snapshot_id")} for each in json.loads(image.get("block_device_mapping", "[]"))]
    if any(map(_is_root, brought)):
        given = [each for each in given if not (_is_root(each) and each.get("source_type") == "image")]
    names = {each["device_name"] for each in given if each.get("device_name")}
    return [each for each in brought if each.get("device_name") not in names] + given


def _mappings(request: Request, body: Row, image: Row) -> list[Row]:
    given = body.get("block_device_mapping_v2", [])
    for place, mapping in enumerate(given):
        check_fields(request, str(place), mapping, MAPPING_FIELDS)
    mappings = _with_those_of_image(given, image)
    for mapping in mappings:
        if mapping.get("source_type") == "snapshot" and not request.cloud[SNAPSHOTS].get(mapping.get("uuid")):
            raise Refusal(400, f"Block Device Mapping is Invalid: failed to get snapshot {mapping.get('uuid')}.")
        if mapping.get("source_type") == "volume":
            key = mapping.get("uuid")
            volume = attachments.find_volume(
                request, key, Refusal(400, f"Block Device Mapping is Invalid: failed to get volume {key}.")
            )
            if _is_root(mapping) and volume["bootable"] != "true":
                raise Refusal(400, f"Block Device {key} is not bootable.")
            attachments.check_free(request, volume)
        elif (
            mapping.get("destination_type") == "volume"
            and mapping.get("source_type") != "snapshot"
            and not mapping.get("volume_size")
        ):
            raise Refusal(400, "Block Device Mapping is Invalid: a volume that Nova makes needs a non-zero size.")
    volumes = [
        each for each in mappings if each.get("destination_type") == "volume" or each.get("source_type") == "volume"
    ]
    # An `imageRef` does not count: beside other devices, the image needs a mapping of its own.
    order = sorted(
        index for each in mappings if each.get("boot_index") is not None and (index := int(each["boot_index"])) >= 0
    )
    if order != list(range(len(order) or 1)) if mappings else not body.get("imageRef"):
        reason = "Boot sequence for the instance and image/block device mapping combination is not valid."
        raise Refusal(400, f"Block Device Mapping is Invalid: {reason}" if mappings else "Missing imageRef attribute")
    return volumes


def _group(request: Request) -> Row | None:
    hints = request.json.get("os:scheduler_hints") or request.json.get("OS-SCH-HNT:scheduler_hints") or {}
    if not (key := hints.get("group")):
        return None
    group = request.cloud[GROUPS].get(key)
    if not group or not request.caller.owns(group):
        raise Refusal(400, f"Instance group {key} could not be found.")
    own = sum(member["user_id"] == request.caller.user_id for member in group["members"].values())
    if QUOTAS.exceeded(request.cloud, request.caller.project_id, server_group_members=own + 1):
        raise Refusal(403, "Quota exceeded, too many servers in group")
    return group


def _record(request: Request, body: Row, flavor: Row) -> Row:
    instances.check_name(body["name"])
    instances.check_user_data(body.get("user_data", ""))
    if "key_name" in body and not isinstance(body["key_name"], str):
        raise invalid("key_name", body["key_name"], f"{body['key_name']!r} is not of type 'string'")
    if "key_name" in body and not find_keypair(request, body["key_name"]):
        raise Refusal(400, "Invalid key_name provided.")
    if body.get("availability_zone", "nova") != "nova":
        raise Refusal(400, "The requested availability zone is not available")
    image = bootable_image(request, body["imageRef"], flavor) if body.get("imageRef") else {}
    server: Row = dict.fromkeys(("host", "fault", "launched_at", "task_state", "locked_reason", "before_resize"))
    server |= {name: body.get(name) for name in ("name", "key_name", "user_data", "description", "personality")}
    server |= {name: body.get(name, "") for name in ("accessIPv4", "accessIPv6")}
    return server | {
        "id": new_id(),
        "project_id": request.caller.project_id,
        "user_id": request.caller.user_id,
        "created": request.cloud.stamp(),
        "updated": request.cloud.stamp(),
        "flavor": dict(flavor),
        "image_id": image.get("id"),
        "image_properties": dict(image),
        "metadata": instances.checked_metadata(request, body.get("metadata", {})),
        "tags": instances.checked_tags(body.get("tags", [])),
        "hostname": body.get("hostname") or re.sub(r"[^a-z0-9]+", "-", body["name"].lower())[:63].strip("-"),
        "config_drive": "True" if str(body.get("config_drive")).lower() == "true" else "",
        "OS-DCF:diskConfig": body.get("OS-DCF:diskConfig", "MANUAL"),
        "zone": body.get("availability_zone"),
        "group": _group(request),
        "vm_state": "building",
        "power_state": 0,
        "locked": False,
        "busy_until": 0,
        "ports": {},
        "volumes": {},
        "actions": [],
    }


@nova.route("POST", "/servers")
def create(request: Request) -> Reply:
    cloud, body = request.cloud, request.body("server")
    check_fields(
        request,
        "server",
        body,
        with_files(request, FIELDS, body),
        "name",
        "flavorRef",
        *(["networks"] if request.version >= 37 else []),
    )
    if "block_device_mapping" in body or int(body.get("max_count", 1)) != 1:
        raise Refusal(400, "The sandbox has neither legacy block device mappings nor multiple create.")
    if not (flavor := visible_flavor(request, body["flavorRef"])):
        raise Refusal(400, f"Flavor {body['flavorRef']} could not be found.")
    server = _record(request, body, flavor)
    mappings, networks = _mappings(request, body, server["image_properties"]), _networks(request, body)
    groups = [interfaces.find_group(request, each["name"]) for each in body.get("security_groups", ())]
    size = {"instances": 1, "cores": flavor["vcpus"], "ram": flavor["ram"]}
    instances.check_quota(cloud, server["project_id"], **size)
    QUOTAS.used(cloud, server["project_id"]).update(size)
    cloud[SERVERS].add(server)
    if server["group"]:
        server["group"]["members"][server["id"]] = server
    for mapping in mappings:
        if mapping["source_type"] == "volume":
            _take(server, cloud[VOLUMES][mapping["uuid"]], mapping)
    action = Action(request, server, "create", "compute__do_build_and_run_instance", "scheduling")
    cloud.later(lambda: _build(action, networks, groups, mappings))
    reply = {"id": server["id"], "links": [], "OS-DCF:diskConfig": server["OS-DCF:diskConfig"]}
    reply |= {
        "adminPass": body.get("adminPass", new_id()[:12]),
        "security_groups": body.get("security_groups", [{"name": "default"}]),
    }
    return Reply(202, {"server": reply})


def _take(server: Row, volume: Row, mapping: Row) -> None:
    attachments.reserve(server, volume, mapping, root=_is_root(mapping))
    # A server booted from the image of a volume-backed one goes on showing that image.
    if _is_root(mapping) and "block_device_mapping" not in server["image_properties"]:
        server.update(image_id=None, image_properties=volume.get("volume_image_metadata", {}))


def _fits(cloud: Cloud, group: Row | None) -> bool:
    if not group or group["policy"] != "anti-affinity":
        return True
    room: int = cloud.settings.hosts * group["rules"].get("max_server_per_host", 1)
    return sum(bool(member["host"]) for member in group["members"].values()) < room


def _build(action: Action, networks: list[Row], groups: list[str], mappings: list[Row]) -> None:
    request, cloud, server = action.request, action.request.cloud, action.server
    if server["task_state"] == "deleting" or server["vm_state"] == "deleted":
        return
    if fault := metal.place(cloud, server) if _fits(cloud, server["group"]) else metal.NO_HOST:
        action.finish(_abort(action, fault))
        return
    action.task_state = "spawning"
    change(cloud, server, host="lab", task_state="spawning")
    try:
        for entry in networks:
            interfaces.plug(request, server, entry, groups)
    except Refusal:
        # The clean-up unbinds every port that was asked for, even one that another server has won.
        for port in filter(None, (cloud[PORTS].get(entry.get("port")) for entry in networks)):
            interfaces.unbind(cloud, port)
        action.finish(
            _abort(
                action,
                f"Build of instance {server['id']} aborted: Failed to allocate the network(s), not rescheduling.",
            )
        )
        return
    try:
        made = [(_make_volume(request, each), each) for each in mappings if each["source_type"] != "volume"]
    except Refusal as refusal:
        action.finish(_abort(action, f"Build of instance {server['id']} aborted: {refusal.message}"))
        return
    seconds = float(knob(server, "lab_boot_seconds") or 0)
    server["busy_until"] = cloud.now + cloud.settings.transition + seconds
    action.later(lambda: _spawn(action, made), seconds)


def _make_volume(request: Request, mapping: Row) -> Row:
    source = {"image": "imageRef", "snapshot": "snapshot_id"}.get(mapping["source_type"])
    body = {"name": "", "size": mapping.get("volume_size"), "volume_type": mapping.get("volume_type")}
    return create_volume(request, body | ({source: mapping["uuid"]} if source else {}))


def _spawn(action: Action, made: list[tuple[Row, Row]]) -> str | None:
    cloud, server = action.request.cloud, action.server
    for volume, mapping in made:
        _take(server, volume, mapping)
    if fails(server, "boot"):
        # A node whose deploy fails hands the server back to the scheduler.
        fault = metal.NO_MORE_HOSTS if server.get("node") else "Build of instance {} aborted: lab_fail=boot"
        return _abort(action, fault.format(server["id"]))
    for key in server["volumes"]:
        attachments.connect(cloud, server, key)
    change(cloud, server, vm_state="active", power_state=RUNNING, launched_at=cloud.fine_stamp())
    return None


def _abort(action: Action, reason: str) -> str:
    cloud, server = action.request.cloud, action.server
    interfaces.unplug_all(action.request, server)
    metal.vacate(cloud, server)
    if server["host"]:
        attachments.release_all(cloud, server)
    server["host"] = None
    break_down(cloud, server, reason)
    return reason
