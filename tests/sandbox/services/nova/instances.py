"""A server's record: its states, its action log, and how the API shows it."""

import base64
import binascii
import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from ...cloud import Cloud, Kind, Row
from ...web import Refusal, Request
from ..neutron.networks import NETWORKS
from ..neutron.ports import PORTS
from ..neutron.routers import FLOATING_IPS
from ..neutron.security_groups import SECURITY_GROUPS
from .api import QUOTAS, check_text, invalid

SERVERS = Kind("project_id", tag=lambda row: [(row["project_id"], tag) for tag in row["tags"]])
DELETED = Kind("project_id")
STATUS = {"building": "BUILD", "stopped": "SHUTOFF", "resized": "VERIFY_RESIZE", "soft-delete": "SOFT_DELETED"}
TASK_STATUS = {
    "rebuilding": "REBUILD",
    "resize_prep": "RESIZE",
    "resize_reverting": "REVERT_RESIZE",
    "rebooting": "REBOOT",
}
RUNNING, SHUT_DOWN = 1, 4


def get_server(request: Request, key: str) -> Row:
    server = request.cloud[SERVERS].get(key)
    if not server or not request.caller.owns(server):
        raise Refusal(404, f"Instance {key} could not be found.")
    return server


def status(server: Row) -> str:
    state = server["vm_state"]
    return (state != "error" and TASK_STATUS.get(server["task_state"])) or STATUS.get(state, str(state).upper())


def knob(server: Row, name: str) -> str:
    """The server's metadata of that name, else its image's property."""
    return str(server["metadata"].get(name) or server["image_properties"].get(name, ""))


def fails(server: Row, action: str) -> bool:
    return action in knob(server, "lab_fail").split(",")


def require_unlocked(request: Request, server: Row) -> None:
    if server["locked"] and not request.caller.admin:
        raise Refusal(409, f"Instance {server['id']} is locked")


def require_state(request: Request, server: Row, action: str, *states: str, idle: bool = True) -> None:
    require_unlocked(request, server)
    require_ready(server, action, *states, idle=idle)


def require_ready(server: Row, action: str, *states: str, idle: bool = True) -> None:
    refusal = f"Cannot '{action}' instance {server['id']} while it is in"
    if server["vm_state"] not in states:
        raise Refusal(409, f"{refusal} vm_state {server['vm_state']}")
    if idle and server["task_state"]:
        raise Refusal(409, f"{refusal} task_state {server['task_state']}")
    if not server["launched_at"]:
        raise Refusal(409, f"Instance {server['id']} is in an invalid state for '{action}'")


def change(cloud: Cloud, server: Row, **changes: object) -> None:
    cloud[SERVERS].update(server, changes | {"updated": cloud.stamp()})


def break_down(cloud: Cloud, server: Row, message: str) -> None:
    change(cloud, server, vm_state="error", fault={"code": 500, "created": cloud.stamp(), "message": message})


def check_quota(cloud: Cloud, project_id: str, **more: int) -> None:
    over, used = QUOTAS.shortfall(cloud, project_id, **more), QUOTAS.used(cloud, project_id)
    if names := sorted(over):
        asked, held, limits = (", ".join(str(each[name]) for name in names) for each in (more, used, over))
        listed = ", ".join(names)
        raise Refusal(
            403, f"Quota exceeded for {listed}: Requested {asked}, but already used {held} of {limits} {listed}"
        )


@dataclass
class Action:
    """An entry of the instance's action log, and the background work that it stands for."""

    request: Request
    server: Row
    name: str
    event_name: str
    task_state: str | None = None
    event: Row = field(init=False)
    entry: Row = field(init=False)

    def __post_init__(self) -> None:
        cloud, caller, now = self.request.cloud, self.request.caller, self.request.cloud.fine_stamp()
        self.event = {"event": self.event_name, "start_time": now, "finish_time": None, "result": None}
        self.entry = {"id": self.request.id, "request_id": self.request.id, "action": self.name, "message": None}
        self.entry |= {"instance_uuid": self.server["id"], "user_id": caller.user_id, "project_id": caller.project_id}
        self.entry |= {"start_time": now, "updated_at": now, "events": [self.event]}
        self.server["actions"].append(self.entry)
        if self.task_state:
            change(cloud, self.server, task_state=self.task_state)

    def finish(self, error: str | None = None) -> None:
        cloud = self.request.cloud
        self.event |= {"finish_time": cloud.fine_stamp(), "result": "Error" if error else "Success", "details": error}
        self.entry |= {"updated_at": cloud.fine_stamp(), "message": "Error" if error else None}
        if error:  # shown whenever the server is next in ERROR, whatever the cause
            self.server["fault"] = {"code": 500, "created": cloud.stamp(), "message": error}
        if self.task_state and self.server["task_state"] == self.task_state and self.server["vm_state"] != "deleted":
            change(cloud, self.server, task_state=None)

    def later(self, work: Callable[[], str | None], extra: float = 0) -> None:
        """`work` returns the reason if it fails. It is skipped once the server is gone."""
        self.request.cloud.later(lambda: self.finish(None if self.server["vm_state"] == "deleted" else work()), extra)


def checked_metadata(request: Request, metadata: object) -> Row:
    if not isinstance(metadata, dict):
        raise invalid("metadata", metadata, f"{metadata!r} is not of type 'object'")
    for key, value in metadata.items():
        if not re.fullmatch(r"[a-zA-Z0-9_:. -]{1,255}", key):
            raise invalid(
                "metadata", metadata, f"{key!r} does not match any of the regexes: '^[a-zA-Z0-9-_:. ]{{1,255}}$'"
            )
        check_text(key, value)
    if over := QUOTAS.exceeded(request.cloud, request.caller.project_id, metadata_items=len(metadata)):
        raise Refusal(403, f"Maximum number of metadata items exceeds {over['metadata_items']}")
    return dict(metadata)


def checked_tags(tags: list[str]) -> list[str]:
    if len(tags) > 50:
        raise invalid("tags", tags, f"{tags} is too long")
    for place, tag in enumerate(tags):
        check_text(str(place), tag, 1, 60)
        if "/" in tag or "," in tag:
            raise invalid(str(place), tag, f"{tag!r} does not match '^[^,/]*$'")
    return sorted(set(tags))


def check_name(name: str) -> None:
    check_text("name", name, 1)
    if name != name.strip():
        raise Refusal(400, "An invalid 'name' value was provided. The name must not start or end with whitespace.")


def check_user_data(user_data: str) -> None:
    check_text("user_data", user_data, longest=65535)
    try:
        base64.b64decode(user_data)
    except (binascii.Error, ValueError):
        raise invalid("user_data", user_data, f"{user_data!r} is not a 'base64'") from None


def _addresses(cloud: Cloud, ports: list[Row]) -> dict[str, list[Row]]:
    found: dict[str, list[Row]] = {}
    for port in ports:
        floating = cloud[FLOATING_IPS].find("port_id", port["id"])
        for fixed in (entry["ip_address"] for entry in port["fixed_ips"]):
            mapped = [
                ("floating", each["floating_ip_address"]) for each in floating if each["fixed_ip_address"] == fixed
            ]
            found.setdefault(cloud[NETWORKS][port["network_id"]]["name"], []).extend(
                {
                    "version": 6 if ":" in address else 4,
                    "addr": address,
                    "OS-EXT-IPS:type": kind,
                    "OS-EXT-IPS-MAC:mac_addr": port["mac_address"],
                }
                for kind, address in [("fixed", fixed), *mapped]
            )
    return found


def _flavor(request: Request, flavor: Row) -> Row:
    if request.version < 47:
        return {"id": flavor["id"], "links": []}
    sizes = {name: flavor[name] for name in ("vcpus", "ram", "disk", "swap", "extra_specs")}
    return sizes | {"original_name": flavor["name"], "ephemeral": flavor["OS-FLV-EXT-DATA:ephemeral"]}


def view(request: Request, server: Row) -> Row:
    cloud = request.cloud
    ports = [port for key in server["ports"] if (port := cloud[PORTS].get(key)) and port["device_id"] == server["id"]]
    plain = (
        "id",
        "name",
        "user_id",
        "metadata",
        "created",
        "updated",
        "key_name",
        "config_drive",
        "accessIPv4",
        "accessIPv6",
    )
    shown = {name: server[name] for name in plain} | {
        "status": status(server),
        "tenant_id": server["project_id"],
        "hostId": hashlib.sha224(server["project_id"].encode()).hexdigest() if server["host"] else "",
        "image": {"id": server["image_id"], "links": []} if server["image_id"] else "",
        "flavor": _flavor(request, server["flavor"]),
        "addresses": {} if server["vm_state"] == "building" else _addresses(cloud, ports),
        "links": [{"rel": "self", "href": f"{cloud.urls['nova']}/v2.1/servers/{server['id']}"}],
        "OS-DCF:diskConfig": server["OS-DCF:diskConfig"],
        "OS-EXT-AZ:availability_zone": "nova" if server["host"] else server["zone"] or "",
        "OS-EXT-STS:vm_state": server["vm_state"],
        "OS-EXT-STS:task_state": server["task_state"],
        "OS-EXT-STS:power_state": server["power_state"],
        "OS-SRV-USG:launched_at": server["launched_at"],
        "OS-SRV-USG:terminated_at": None,
        "os-extended-volumes:volumes_attached": [
            {"id": key, "delete_on_termination": each["delete_on_termination"]}
            for key, each in server["volumes"].items()
        ],
    }
    if groups := [{"name": cloud[SECURITY_GROUPS][key]["name"]} for port in ports for key in port["security_groups"]]:
        shown["security_groups"] = groups
    if server["vm_state"] == "error" and server["fault"]:
        shown["fault"] = server["fault"]
    later = {"locked": 9, "description": 19, "tags": 26, "locked_reason": 73}
    shown |= {name: server[name] for name, since in later.items() if request.version >= since}
    if request.version >= 71 and not request.path.endswith("/detail"):
        shown["server_groups"] = [server["group"]["id"]] if server["group"] else []
    if request.version >= 90:
        shown["OS-EXT-SRV-ATTR:hostname"] = server["hostname"]
    if request.version >= 96:
        shown["pinned_availability_zone"] = server["zone"]
    if request.caller.admin:
        shown |= {f"OS-EXT-SRV-ATTR:{name}": server[name] for name in ("host", "hostname", "user_data")}
        shown["OS-EXT-SRV-ATTR:instance_name"] = f"instance-{server['id'][:8]}"
    return shown
