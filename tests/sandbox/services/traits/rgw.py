"""Ceph's RADOS Gateway in Swift's place, as it is by default: no implicit tenants, and no versioning.

From `src/rgw/rgw_swift_auth.cc`, `rgw_rest_swift.cc` and `rgw_common.cc`, in releases that sign with SHA-1 alone.
"""

import hmac
from dataclasses import replace

from ...cloud import Row
from ...web import Caller, Proceed, Refusal, Reply, Request, intercept
from ..swift import ACCOUNTS, CONTAINERS

PREFIX = "/swift"
INFO = {
    "bulk_delete": {},
    "swift": {
        "max_file_size": 5368709120,
        "container_listing_limit": 10000,
        "version": "15.2.17",
        "max_object_name_size": 1024,
        "max_container_name_length": 255,
    },
    "tempurl": {"methods": ["GET", "HEAD", "PUT", "POST", "DELETE"]},
}


@intercept("rgw", "^keystone POST /v3/auth/tokens")
def catalog(request: Request, proceed: Proceed) -> Reply:
    reply = proceed(request)
    for service in reply.body["token"].get("catalog", ()):
        for endpoint in service["endpoints"] if service["type"] == "object-store" else ():
            endpoint["url"] = endpoint["url"].replace("/v1/", f"{PREFIX}/v1/")
    return reply


@intercept("rgw", "^swift ")
def gateway(request: Request, proceed: Proceed) -> Reply:
    if request.path in ("/info", f"{PREFIX}/info"):
        return Reply(200, INFO)
    if not request.path.startswith(f"{PREFIX}/v1/AUTH_"):
        raise Refusal(404, "NoSuchBucket")
    inner = replace(request, path=request.path.removeprefix(PREFIX))
    _, name, key = [*inner.path.removeprefix("/v1/").split("/", 2), "", ""][:3]
    bucket = request.cloud[CONTAINERS].first("name", name)
    if "temp_url_sig" in request.query:
        if not bucket or not key or not _is_signed(request, bucket, key):
            raise Refusal(403, "AccessDenied")
        query = {name: value for name, value in request.query.items() if not name.startswith("temp_url_")}
        return proceed(_as_owner(replace(inner, query=query), bucket))
    if not request.caller.user_id:
        return proceed(inner)
    if "x-versions-location" in request.headers:
        raise Refusal(412, "PreconditionFailed")
    if bucket and bucket["account"] != request.caller.project_id:
        if request.method == "PUT" and not key:
            raise Refusal(409, "BucketAlreadyExists")
        if not _is_granted(request, bucket, key):
            raise Refusal(403, "AccessDenied")
        inner = _as_owner(inner, bucket)
    return proceed(inner)


def _as_owner(request: Request, bucket: Row) -> Request:
    path = f"/v1/AUTH_{bucket['account']}/{request.path.split('/', 3)[3]}"
    return replace(request, path=path, caller=Caller("owner", bucket["account"], roles=("member",)))


def _is_granted(request: Request, bucket: Row, key: str) -> bool:
    reads = request.method in ("GET", "HEAD")
    grants = bucket["headers"].get("x-container-read" if reads else "x-container-write", "").split(",")
    return bool((reads or key) and {".r:*", request.caller.project_id}.intersection(grants))


def _is_signed(request: Request, bucket: Row, key: str) -> bool:
    """Only the keys of the bucket's owner count. A prefix is signed with the whole path, an object with either."""
    expires, prefix = request.param("temp_url_expires"), request.param("temp_url_prefix")
    if not expires.isdigit() or int(expires) <= request.cloud.now or not key.startswith(prefix):
        return False
    paths = [request.path, request.path.removeprefix(PREFIX)]
    if "temp_url_prefix" in request.query:
        paths = [f"prefix:{request.path.removesuffix(key)}{prefix}"]
    account = request.cloud[ACCOUNTS].get(bucket["account"]) or {"headers": {}}
    return any(
        hmac.new(secret.encode(), f"{method}\n{expires}\n{path}".encode(), "sha1").hexdigest()
        == request.param("temp_url_sig")
        for header, secret in account["headers"].items()
        if header in ("x-account-meta-temp-url-key", "x-account-meta-temp-url-key-2")
        for method in (("HEAD", "GET", "PUT") if request.method == "HEAD" else (request.method,))
        for path in paths
    )
