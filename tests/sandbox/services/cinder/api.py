"""Cinder's entry in the catalog, and its versions."""

from ...quotas import Quotas
from ...web import Reply, Request, Service, fault

NEWEST = 71
QUOTAS = Quotas(
    "cinder", volumes=10, gigabytes=1000, snapshots=10, backups=10, backup_gigabytes=1000, per_volume_gigabytes=-1
)

cinder = Service(
    "cinder",
    "block-storage",
    fault,
    endpoint="/v3",
    prefix="/v3(?:/[0-9a-f]{32})?",
    microversions=lambda _: (3, 0, NEWEST),
)


@cinder.route("GET", "(/v3)?", public=True)
def versions(request: Request, versioned: str | None) -> Reply:
    links = [{"rel": "self", "href": f"{request.cloud.urls['cinder']}/v3/"}]
    version = {"id": "v3.0", "status": "CURRENT", "version": f"3.{NEWEST}", "min_version": "3.0", "links": links}
    return Reply(200 if versioned else 300, {"versions": [version]})


@cinder.route("PUT", "/os-quota-sets/{}")
def set_quota(request: Request, project_id: str) -> Reply:
    request.require_admin("volume_extension:quotas:update")
    return Reply(200, {"quota_set": QUOTAS.set(request.cloud, project_id, request.body("quota_set"))})
