"""Reading, updating and deleting servers, with their metadata, tags and action log."""

import re
from datetime import UTC, datetime

from ...cloud import Cloud, Row
from ...web import TAG_FILTERS, Refusal, Reply, Request
from . import attachments, interfaces, metal
from .actions import action
from .api import QUOTAS, check_fields, nova
from .instances import (
    DELETED,
    RUNNING,
    SERVERS,
    SHUT_DOWN,
    Action,
    change,
    check_name,
    checked_metadata,
    checked_tags,
    get_server,
    require_state,
    require_unlocked,
    status,
    view,
)

# Nova knows these, but drops them without a word for a member.
IGNORED = {"metadata", "host", "node", "project_id", "tenant_id", "deleted", "all_tenants", "sort_key", "sort_dir"}
FILTERS = {"name", "status", "changes-since", "image", "flavor", "uuid", "limit", "marker", *TAG_FILTERS}
SETTLED = ("active", "paused", "suspended", "stopped")


def _candidates(request: Request) -> list[Row]:
    cloud, project_id = request.cloud, request.caller.project_id
    if "all_tenants" in request.query:
        request.require_admin("os_compute_api:servers:detail:get_all_tenants")
        if not (project_id := request.param("project_id") or request.param("tenant_id")):
            return list(cloud[SERVERS])
    if "changes-since" in request.query:
        try:
            moment = datetime.fromisoformat(request.param("changes-since"))
        except ValueError:
            raise Refusal(400, "Invalid input for query parameters changes-since.") from None
        since = f"{moment.astimezone(UTC) if moment.tzinfo else moment:%Y-%m-%dT%H:%M:%SZ}"
        rows = cloud[DELETED].find("project_id", project_id) + cloud[SERVERS].find("project_id", project_id)
        return [row for row in rows if row["updated"] >= since]
    if "tags" in request.query and request.version >= 26:
        return min((cloud[SERVERS].find("tag", (project_id, tag)) for tag in request.param("tags").split(",")), key=len)
    return cloud[SERVERS].find("project_id", project_id)


@nova.route("GET", "/servers(/detail)?")
def search(request: Request, detail: str | None) -> Reply:
    if request.version >= 75 and (unknown := request.query.keys() - FILTERS - IGNORED):
        reason = f"Additional properties are not allowed ('{min(unknown)}' was unexpected)"
        raise Refusal(400, f"Invalid input for query parameters {min(unknown)}. {reason}")
    rows = [row for row in _candidates(request) if row["vm_state"] != "soft-delete" or "changes-since" in request.query]
    for name, values in request.query.items():
        if name in TAG_FILTERS and request.version >= 26:
            rows = [row for row in rows if TAG_FILTERS[name](set(values[-1].split(",")), set(row["tags"]))]
        elif name == "name":
            rows = [row for row in rows if re.search(values[-1], row["name"], re.IGNORECASE)]
        elif name == "status":
            rows = [row for row in rows if status(row) in map(str.upper, values)]
        elif name in ("image", "flavor"):
            rows = [row for row in rows if values[-1] in (row["image_id"], row["flavor"]["id"])]
        elif name == "uuid" and (request.version >= 83 or request.caller.admin):
            rows = [row for row in rows if row["id"] == values[-1]]
    if detail:
        return request.listing("servers", rows[::-1], lambda row: view(request, row))
    return request.listing("servers", rows[::-1], lambda row: {"id": row["id"], "name": row["name"], "links": []})


@nova.route("GET", "/servers/{}")
def show(request: Request, key: str) -> Reply:
    return Reply(200, {"server": view(request, get_server(request, key))})


@nova.route("PUT", "/servers/{}")
def update(request: Request, key: str) -> Reply:
    server, body = get_server(request, key), request.body("server")
    fields = {"name": 1, "accessIPv4": 1, "accessIPv6": 1, "OS-DCF:diskConfig": 1, "description": 19, "hostname": 90}
    check_fields(request, "server", body, fields)
    check_name((server | body)["name"])
    change(request.cloud, server, **body)
    return Reply(200, {"server": view(request, server)})


def _count(cloud: Cloud, server: Row, number: int) -> None:
    flavor = server["flavor"]
    used = QUOTAS.used(cloud, server["project_id"])
    used.update(instances=number, cores=number * flavor["vcpus"], ram=number * flavor["ram"])


def _destroy(request: Request, server: Row) -> None:
    def work() -> None:
        interfaces.unplug_all(request, server)
        metal.vacate(cloud, server)
        attachments.release_all(cloud, server)
        if server["group"]:
            del server["group"]["members"][server["id"]]
        if server["vm_state"] != "soft-delete":
            _count(cloud, server, -1)
        change(cloud, server, vm_state="deleted", task_state=None, volumes={})
        cloud[SERVERS].remove(server)
        cloud[DELETED].add(server)

    cloud = request.cloud
    # The compute host ends a spawn before it starts on the deletion.
    wait = max(server["busy_until"] - cloud.now, 0)
    Action(request, server, "delete", "compute_terminate_instance", "deleting").later(work, wait)


@nova.route("DELETE", "/servers/{}")
def delete(request: Request, key: str) -> Reply:
    """Under the trait `soft_delete`, one that has ever run is only switched off, and keeps its ports and volumes."""

    def put_aside() -> None:
        if server["vm_state"] != "soft-delete":
            _count(cloud, server, -1)
        change(cloud, server, vm_state="soft-delete", power_state=SHUT_DOWN)

    cloud, server = request.cloud, get_server(request, key)
    require_unlocked(request, server)
    if cloud.has("soft_delete") and server["launched_at"] and server["host"]:
        Action(request, server, "delete", "compute_soft_delete_instance", "soft-deleting").later(put_aside)
    else:
        _destroy(request, server)
    return Reply(204)


@action("forceDelete")
def force_delete(request: Request, server: Row, body: Row) -> Reply:
    require_unlocked(request, server)
    _destroy(request, server)
    return Reply(202)


@action("restore")
def restore(request: Request, server: Row, body: Row) -> Reply:
    require_state(request, server, "restore", "soft-delete")
    _count(request.cloud, server, 1)
    change(request.cloud, server, vm_state="active", power_state=RUNNING)
    return Reply(202)


@nova.route("GET PUT POST", "/servers/{}/metadata")
def metadata(request: Request, key: str) -> Reply:
    server = get_server(request, key)
    if request.method != "GET":
        kept = server["metadata"] if request.method == "POST" else {}
        merged = checked_metadata(request, kept | request.body("metadata"))
        require_state(request, server, "update metadata", *SETTLED, idle=False)
        change(request.cloud, server, metadata=merged)
    return Reply(200, {"metadata": server["metadata"]})


@nova.route("GET PUT DELETE", "/servers/{}/metadata/{}")
def metadata_item(request: Request, key: str, name: str) -> Reply:
    server = get_server(request, key)
    if request.method == "PUT":
        merged = checked_metadata(request, server["metadata"] | request.body("meta"))
        require_state(request, server, "update metadata", *SETTLED, idle=False)
        change(request.cloud, server, metadata=merged)
    if name not in server["metadata"]:
        raise Refusal(404, "Metadata item was not found")
    if request.method != "DELETE":
        return Reply(200, {"meta": {name: server["metadata"][name]}})
    require_state(request, server, "delete metadata", *SETTLED, idle=False)
    change(request.cloud, server, metadata={each: value for each, value in server["metadata"].items() if each != name})
    return Reply(204)


@nova.route("GET PUT DELETE", "/servers/{}/tags(?:/{})?")
def tags(request: Request, key: str, tag: str | None) -> Reply:
    if request.version < 26:
        raise Refusal(404, "The resource could not be found.")
    server = get_server(request, key)
    held = server["tags"]
    if tag and request.method != "PUT" and tag not in held:
        raise Refusal(404, f"Instance {key} has no tag '{tag}'")
    if request.method == "GET":
        return Reply(204) if tag else Reply(200, {"tags": held})
    if server["vm_state"] not in SETTLED:
        raise Refusal(409, f"Cannot 'update tag' instance {key} while it is in vm_state {server['vm_state']}")
    if request.method == "DELETE":
        request.cloud[SERVERS].update(server, {"tags": [each for each in held if tag and each != tag]})
        return Reply(204)
    request.cloud[SERVERS].update(server, {"tags": checked_tags([*held, tag] if tag else request.json["tags"])})
    return Reply(204 if tag in held else 201) if tag else Reply(200, {"tags": server["tags"]})


@nova.route("GET", "/servers/{}/os-instance-actions(?:/{})?")
def instance_actions(request: Request, key: str, request_id: str | None) -> Reply:
    def brief(entry: Row) -> Row:
        return {name: value for name, value in entry.items() if name not in ("id", "events")}

    gone = request.cloud[DELETED].get(key)
    server = gone if gone and request.version >= 21 and request.caller.owns(gone) else get_server(request, key)
    if not request_id:
        rows, following = request.page(server["actions"][::-1])
        links = {"links": [{"rel": "next", "href": following}]} if following else {}
        return Reply(200, {"instanceActions": [brief(entry) for entry in rows], **links})
    if not (entry := next((each for each in server["actions"] if each["id"] == request_id), None)):
        raise Refusal(404, f"Action {request_id} on instance {key} not found")
    # By Nova's default policy, a member learns that an event failed, but not why.
    hidden = () if request.caller.admin and request.version >= 84 else ("details",)
    events = [{name: value for name, value in event.items() if name not in hidden} for event in entry["events"]]
    shown = request.version >= 51 or request.caller.admin
    return Reply(200, {"instanceAction": brief(entry) | ({"events": events} if shown else {})})
