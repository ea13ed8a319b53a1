"""Swift: containers, objects, versioned writes and temporary URLs."""

import base64
import hashlib
import hmac
from datetime import datetime
from email.utils import formatdate
from http import HTTPStatus
from urllib.parse import unquote

from ..cloud import Kind, Row
from ..web import Refusal, Reply, Request, Service

ACCOUNTS, CONTAINERS = Kind(), Kind("account", "name")
DIGESTS = {40: "sha1", 64: "sha256", 128: "sha512"}
CONTAINER_HEADERS = ("versions-location", "container-read", "container-write", "container-meta-")


def _error(refusal: Refusal) -> Reply:
    page = f"<html><h1>{HTTPStatus(refusal.status).phrase}</h1><p>{refusal.message}</p></html>"
    return Reply(refusal.status, page.encode(), {"Content-Type": "text/html; charset=UTF-8"})


swift = Service("swift", "object-store", _error, endpoint="/v1/AUTH_{}")


@swift.route("GET", "/info", public=True)
def info(request: Request) -> Reply:
    size = request.cloud.settings.swift_page_size
    limits = {"container_listing_limit": size, "account_listing_limit": size, "max_file_size": 5368709122}
    return Reply(
        200,
        {
            "swift": {"version": "2.38.3", "max_object_name_length": 1024, "max_container_name_length": 256, **limits},
            "versioned_writes": {"allowed_flags": ["x-versions-location"]},
            "tempurl": {"methods": ["GET", "HEAD", "PUT", "POST", "DELETE"], "allowed_digests": [*DIGESTS.values()]},
        },
    )


@swift.route("GET HEAD POST", "/v1/AUTH_{}", public=True)
def account(request: Request, owner: str) -> Reply:
    _authorize(request, owner)
    row = request.cloud[ACCOUNTS].get(owner) or request.cloud[ACCOUNTS].add({"id": owner, "headers": {}})
    if request.method == "POST":
        _merge_headers(request, row["headers"], ("account-meta-",))
        return Reply(204)
    entries = {
        each["name"]: {"name": each["name"], "count": len(each["objects"]), "bytes": _bytes(each)}
        for each in request.cloud[CONTAINERS].find("account", owner)
    }
    return _listing(request, entries, row["headers"] | {"X-Account-Container-Count": str(len(entries))})


@swift.route("GET HEAD PUT POST DELETE", "/v1/AUTH_{}/{}", public=True)
def container(request: Request, owner: str, name: str) -> Reply:
    _authorize(request, owner)
    table, key = request.cloud[CONTAINERS], f"{owner}/{name}"
    if request.method == "PUT":
        if len(name.encode()) > 256:
            raise Refusal(400, f"Container name length of {len(name.encode())} longer than 256")
        known = table.get(key)
        row = known or table.add({"id": key, "account": owner, "name": name, "headers": {}, "objects": {}})
        _merge_headers(request, row["headers"], CONTAINER_HEADERS)
        return Reply(202 if known else 201)
    row = _container(request, owner, name)
    if request.method == "POST":
        _merge_headers(request, row["headers"], CONTAINER_HEADERS)
        return Reply(204)
    if request.method == "DELETE":
        if row["objects"]:
            raise Refusal(409, "There was a conflict when trying to complete your request.")
        table.remove(row)
        return Reply(204)
    entries = {name: {"name": name, **stored["entry"]} for name, stored in row["objects"].items()}
    usage = {"X-Container-Object-Count": str(len(entries)), "X-Container-Bytes-Used": str(_bytes(row))}
    return _listing(request, entries, row["headers"] | usage)


@swift.route("GET HEAD PUT POST DELETE", "/v1/AUTH_{}/{}/(.+)", public=True)
def stored_object(request: Request, owner: str, container_name: str, name: str) -> Reply:
    if "temp_url_sig" in request.query:
        _check_signature(request, owner, container_name, name)
    else:
        _authorize(request, owner)
    row = _container(request, owner, container_name)
    if request.method == "PUT":
        return _put(request, row, name)
    if not (stored := row["objects"].get(name)):
        raise Refusal(404, "The resource could not be found.")
    if request.method == "POST":
        stored["metadata"] = _object_metadata(request)
        return Reply(202)
    if request.method == "DELETE":
        del row["objects"][name]
        archive = _archive(request, row)
        if archive and (older := [key for key in archive["objects"] if key.startswith(_version_prefix(name))]):
            row["objects"][name] = archive["objects"].pop(max(older))
        return Reply(204)
    return _get(request, stored)


def _get(request: Request, stored: Row) -> Reply:
    data, etag = stored["data"], stored["entry"]["hash"]
    headers = stored["metadata"] | {
        "Content-Type": stored["entry"]["content_type"],
        "Etag": etag,
        "X-Timestamp": f"{stored['at']:.5f}",
        "Last-Modified": formatdate(stored["at"], usegmt=True),
    }
    if request.headers.get("if-none-match", "").strip('"') == etag:
        return Reply(304, b"", headers)
    first, _, last = request.headers.get("range", "").removeprefix("bytes=").partition("-")
    if not first.isdigit():
        return Reply(200, data, headers)
    if not (part := data[int(first) : int(last) + 1 if last else None]):
        raise Refusal(416, "The Range requested is not available.")
    return Reply(206, part, headers | {"Content-Range": f"bytes {first}-{int(first) + len(part) - 1}/{len(data)}"})


def _put(request: Request, row: Row, name: str) -> Reply:
    data, etag = request.data, hashlib.md5(request.data, usedforsecurity=False).hexdigest()
    if "content-length" not in request.headers and "transfer-encoding" not in request.headers:
        raise Refusal(411, "Missing Content-Length header.")
    if len(name.encode()) > 1024:
        raise Refusal(400, f"Object name length of {len(name.encode())} longer than 1024")
    if request.headers.get("etag", etag).strip('"') != etag:
        raise Refusal(422, "Unable to process the contained instructions")
    if old := row["objects"].get(name):
        if request.headers.get("if-none-match") == "*":
            raise Refusal(412, "A precondition for this request was not met.")
        if archive := _archive(request, row):
            archive["objects"][f"{_version_prefix(name)}{old['at']:016.5f}"] = old
        elif "x-versions-location" in row["headers"]:
            raise Refusal(412, "A precondition for this request was not met.")
    content_type = request.headers.get("content-type", "application/octet-stream")
    entry = {
        "bytes": len(data),
        "hash": etag,
        "content_type": content_type,
        "last_modified": request.cloud.fine_stamp(),
    }
    row["objects"][name] = {
        "data": data,
        "at": request.cloud.now,
        "entry": entry,
        "metadata": _object_metadata(request),
    }
    return Reply(201, headers={"Etag": etag, "Last-Modified": formatdate(request.cloud.now, usegmt=True)})


def _object_metadata(request: Request) -> dict[str, str]:
    return {name: value for name, value in request.headers.items() if name.startswith("x-object-meta-")}


def _archive(request: Request, row: Row) -> Row | None:
    return request.cloud[CONTAINERS].get(f"{row['account']}/{unquote(row['headers'].get('x-versions-location', ''))}")


def _version_prefix(name: str) -> str:
    return f"{len(name):03x}{name}/"


def _bytes(row: Row) -> int:
    return sum(len(stored["data"]) for stored in row["objects"].values())


def _container(request: Request, owner: str, name: str) -> Row:
    if not (row := request.cloud[CONTAINERS].get(f"{owner}/{name}")):
        raise Refusal(404, "The resource could not be found.")
    return row


def _merge_headers(request: Request, kept: dict[str, str], prefixes: tuple[str, ...]) -> None:
    for header, value in request.headers.items():
        name = header.removeprefix("x-").removeprefix("remove-")
        if name.startswith(prefixes):
            if value and not header.startswith("x-remove-"):
                kept[f"x-{name}"] = value
            else:
                kept.pop(f"x-{name}", None)


def _listing(request: Request, entries: dict[str, Row], headers: dict[str, str]) -> Reply:
    if request.method == "HEAD":
        return Reply(204, headers=headers)
    prefix, delimiter, found = request.param("prefix"), request.param("delimiter"), {}
    for name in sorted(name for name in entries if name.startswith(prefix)):
        if delimiter and delimiter in name[len(prefix) :]:
            folder = name[: name.index(delimiter, len(prefix)) + len(delimiter)]
            found[folder] = {"subdir": folder}
        else:
            found[name] = entries[name]
    longest, end = request.cloud.settings.swift_page_size, request.param("end_marker")
    if (limit := int(request.param("limit") or longest)) > longest:
        raise Refusal(412, f"Maximum limit is {longest}")
    names = [name for name in found if name > request.param("marker") and (not end or name < end)][:limit]
    if request.param("format") == "json" or "application/json" in request.headers.get("accept", ""):
        return Reply(200, [found[name] for name in names], headers)
    text = "".join(f"{name}\n" for name in names).encode()
    return Reply(200 if names else 204, text, headers | {"Content-Type": "text/plain; charset=utf-8"})


def _authorize(request: Request, owner: str) -> None:
    if not request.caller.user_id:
        raise Refusal(401, "This server could not verify that you are authorized.", "token")
    if request.caller.project_id != owner or "member" not in request.caller.roles:
        raise Refusal(403, "Access was denied to this resource.")


def _check_signature(request: Request, owner: str, container_name: str, name: str) -> None:
    invalid = Refusal(401, "401 Unauthorized: Temp URL invalid", "signature")
    signature, expiry = request.param("temp_url_sig"), request.param("temp_url_expires")
    try:
        expires = int(expiry) if expiry.isdigit() else int(datetime.fromisoformat(expiry).timestamp())
        if ":" in signature:
            signature = base64.urlsafe_b64decode(signature.partition(":")[2] + "==").hex()
    except ValueError:
        raise invalid from None
    path, prefix = request.path, request.param("temp_url_prefix")
    if "temp_url_prefix" in request.query:
        path = f"prefix:/v1/AUTH_{owner}/{container_name}/{prefix}"
    if expires < request.cloud.now or len(signature) not in DIGESTS or not name.startswith(prefix):
        raise invalid
    holders = (request.cloud[ACCOUNTS].get(owner), request.cloud[CONTAINERS].get(f"{owner}/{container_name}"))
    keys = [value for row in holders if row for header, value in row["headers"].items() if "temp-url-key" in header]
    methods = ("HEAD", "GET", "PUT", "POST") if request.method == "HEAD" else (request.method,)
    if not any(
        hmac.new(key.encode(), f"{method}\n{expires}\n{path}".encode(), DIGESTS[len(signature)]).hexdigest()
        == signature
        for key in keys
        for method in methods
    ):
        raise invalid
