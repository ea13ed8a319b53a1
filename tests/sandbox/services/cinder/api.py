"""Cinder's versions and quotas, and what its volumes and snapshots share."""

import ast
import re

from ...cloud import Cloud, Kind, Row, shown
from ...quotas import Quotas
from ...web import Refusal, Reply, Request, Service, fault

QUOTAS = Quotas(
    "cinder", volumes=10, gigabytes=1000, snapshots=10, backups=10, backup_gigabytes=1000, per_volume_gigabytes=-1
)
TYPES = Kind("name")

cinder = Service(
    "cinder",
    "block-storage",
    fault,
    endpoint="/v3",
    prefix="/v3(?:/[0-9a-f]{32})?",
    microversions=lambda cloud: (3, 0, cloud.settings.volume_microversion),
)


@cinder.route("GET", "(/v3)?", public=True)
def versions(request: Request, versioned: str | None) -> Reply:
    links = [{"rel": "self", "href": f"{request.cloud.urls['cinder']}/v3/"}]
    newest = request.cloud.settings.volume_microversion
    version = {"id": "v3.0", "status": "CURRENT", "version": f"3.{newest}", "min_version": "3.0", "links": links}
    return Reply(200 if versioned else 300, {"versions": [version]})


@cinder.route("PUT", "/os-quota-sets/{}")
def set_quota(request: Request, project_id: str) -> Reply:
    request.require_admin("volume_extension:quotas:update")
    QUOTAS.check_use(request.body("quota_set") | {"force": False}, QUOTAS.used(request.cloud, project_id))
    return Reply(200, {"quota_set": QUOTAS.set(request.cloud, project_id, request.body("quota_set"))})


@cinder.route("GET", "/os-quota-sets/{}")
def show_quota(request: Request, project_id: str) -> Reply:
    if not request.caller.owns({"project_id": project_id}):
        request.require_admin("volume_extension:quotas:show")
    read = QUOTAS.details if request.param("usage").lower() == "true" else QUOTAS.limits
    return Reply(200, {"quota_set": {"id": project_id, **read(request.cloud, project_id)}})


@cinder.route("GET", "/limits")
def limits(request: Request) -> Reply:
    names = {"volumes": "Volumes", "snapshots": "Snapshots", "backups": "Backups", "gigabytes": "Gigabytes"}
    details, absolute = QUOTAS.details(request.cloud, request.caller.project_id), {}
    for key, name in names.items():
        absolute["maxTotalVolumeGigabytes" if key == "gigabytes" else f"maxTotal{name}"] = details[key]["limit"]
        absolute[f"total{name}Used"] = details[key]["in_use"]
    return Reply(200, {"limits": {"rate": [], "absolute": absolute}})


@cinder.route("GET", "/os-availability-zone")
def zones(request: Request) -> Reply:
    return Reply(200, {"availabilityZoneInfo": [{"zoneName": "nova", "zoneState": {"available": True}}]})


def charge(cloud: Cloud, project_id: str, **more: int) -> None:
    over, used = QUOTAS.shortfall(cloud, project_id, **more), QUOTAS.used(cloud, project_id)
    if "gigabytes" in over:
        reason = "VolumeSizeExceedsAvailableQuota: Requested volume or snapshot exceeds allowed gigabytes quota."
        figures = (
            f"Requested {more['gigabytes']}G, quota is {over['gigabytes']}G and {used['gigabytes']}G has been consumed."
        )
        raise Refusal(413, f"{reason} {figures}")
    if "volumes" in over:
        reason = f"Maximum number of volumes allowed ({over['volumes']}) exceeded for quota 'volumes'."
        raise Refusal(413, f"VolumeLimitExceeded: {reason}")
    if "snapshots" in over:
        raise Refusal(413, f"SnapshotLimitExceeded: Maximum number of snapshots allowed ({over['snapshots']}) exceeded")
    used.update(more)


def owned(request: Request, kind: Kind, noun: str, key: object) -> Row:
    row = request.cloud[kind].get(key)
    if not row or not request.caller.owns({"project_id": row["_project_id"]}):
        raise Refusal(404, f"{noun} {key} could not be found.")
    return row


def search(request: Request, kind: Kind, key: str, *, detail: bool) -> Reply:
    everyone = request.caller.admin and "all_tenants" in request.query
    rows = list(request.cloud[kind]) if everyone else request.cloud[kind].find("_project_id", request.caller.project_id)
    filters = request.query.keys() & {"name", "status", "volume_id", "bootable", "availability_zone", "metadata"}
    if not (request.caller.admin or request.cloud.settings.volume_filters):
        if filters and request.version >= 31:
            raise Refusal(400, f"Invalid filters {','.join(sorted(filters))} are found in query options.")
        filters &= {"name", "status", "volume_id"} if key == "snapshots" else set()
    for name in filters - {"metadata"}:
        rows = [row for row in rows if row.get(name) == request.param(name)]
    if type_id := request.caller.admin and request.param("volume_type_id"):
        rows = [row for row in rows if row["volume_type"] == request.cloud[TYPES][type_id]["name"]]
    if "metadata" in filters:
        try:
            wanted = ast.literal_eval(request.param("metadata")).items()
        except (ValueError, SyntaxError, AttributeError):
            raise Refusal(400, "Invalid metadata filter") from None
        rows = [row for row in rows if wanted <= row["metadata"].items()]
    return request.listing(key, rows[::-1], shown if detail else lambda row: {"id": row["id"], "name": row["name"]})


def checked_metadata(metadata: Row | None) -> Row:
    for key, value in (metadata or {}).items():
        if not isinstance(value, str) or len(value) > 255 or not re.fullmatch(r"[a-zA-Z0-9-_:. /]{1,255}", key):
            raise Refusal(400, f"Invalid input for field/attribute {key}. Value: {value}. It must be a short string")
    return dict(metadata or {})
