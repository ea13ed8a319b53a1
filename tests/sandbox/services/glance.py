"""Glance v2."""

import hashlib

from ..cloud import Cloud, Kind, Row, new_id
from ..web import Caller, Refusal, Reply, Request, Service, call, fixture

IMAGES, DELETED = Kind("owner", "visibility"), Kind()
NOT_FILTERS = {"limit", "marker", "sort", "sort_key", "sort_dir", "member_status"}
BUILT_IN = {
    *("id", "name", "status", "owner", "visibility", "protected", "tags", "created_at", "updated_at", "self", "file"),
    *("disk_format", "container_format", "size", "virtual_size", "checksum", "min_disk", "min_ram", "os_hidden"),
}


def _error(refusal: Refusal) -> Reply:
    return Reply(refusal.status, refusal.message.encode(), {"Content-Type": "text/plain; charset=UTF-8"})


glance = Service("glance", "image", _error, prefix="/v2")


def visible_image(request: Request, key: object) -> Row | None:
    image = request.cloud[IMAGES].get(key)
    if image and (
        image["visibility"] in ("public", "community") or request.caller.owns({"project_id": image["owner"]})
    ):
        return image
    return None


def get_image(request: Request, key: str) -> Row:
    if not (image := visible_image(request, key)):
        raise Refusal(404, f"No image found with ID {key}")
    if request.method != "GET" and not request.caller.owns({"project_id": image["owner"]}):
        raise Refusal(403, "You are not authorized to complete this action.")
    return image


def custom_properties(image: Row) -> Row:
    return {name: value for name, value in image.items() if name not in BUILT_IN and not name.startswith("os_glance")}


def store(image: Row, data: bytes) -> None:
    checksum = hashlib.md5(data, usedforsecurity=False).hexdigest()
    image.update(status="active", size=len(data), virtual_size=len(data) or None, checksum=checksum)


def remove_image(cloud: Cloud, image: Row) -> None:
    cloud[IMAGES].remove(image)
    cloud[DELETED].add({"id": image["id"]})


@glance.route("GET", "(?:/versions)?", public=True)
def versions(request: Request) -> Reply:
    links = [{"rel": "self", "href": f"{request.cloud.urls['glance']}/v2/"}]
    return Reply(300, {"versions": [{"id": "v2.16", "status": "CURRENT", "links": links}]})


@glance.route("POST", "/images")
def create(request: Request) -> Reply:
    if request.json.get("visibility") == "public" and not request.caller.admin:
        raise Refusal(403, "You are not authorized to complete publicize_image action.")
    key, now = request.json.get("id") or new_id(), request.cloud.stamp()
    if request.cloud[IMAGES].get(key) or request.cloud[DELETED].get(key):
        raise Refusal(409, f"Image with identifier {key} already exists!")
    image: Row = dict.fromkeys(("name", "disk_format", "container_format", "size", "virtual_size", "checksum"))
    image |= {"visibility": "shared", "protected": False, "os_hidden": False, "min_disk": 0, "min_ram": 0, "tags": []}
    image |= {"owner": request.caller.project_id} | request.json | {"id": key, "status": "queued"}
    image |= {"created_at": now, "updated_at": now, "self": f"/v2/images/{key}", "file": f"/v2/images/{key}/file"}
    return Reply(201, request.cloud[IMAGES].add(image))


def _matches(image: Row, name: str, value: str) -> bool:
    if name == "tag":
        return value in image["tags"]
    if isinstance(image.get(name), bool):
        return str(image[name]).lower() == value.lower()
    allowed = [each.strip('"') for each in value[3:].split(",")] if value.startswith("in:") else [value]
    return str(image.get(name)) in allowed or (name, value) == ("visibility", "all")


@glance.route("GET", "/images")
def search(request: Request) -> Reply:
    table = request.cloud[IMAGES]
    seen = (
        table
        if request.caller.admin
        else table.find("visibility", "public") + table.find("owner", request.caller.project_id)
    )
    filters = {"os_hidden": ["false"]} | {
        name: values for name, values in request.query.items() if name not in NOT_FILTERS
    }
    found = {
        image["id"]: image
        for image in seen
        if all(_matches(image, name, value) for name, values in filters.items() for value in values)
    }
    request.query.setdefault("limit", ["25"])
    images, following = request.page(list(reversed(found.values())))
    more = {"next": following.removeprefix(request.cloud.urls["glance"])} if following else {}
    return Reply(200, {"images": images, "first": "/v2/images", "schema": "/v2/schemas/images", **more})


@glance.route("GET", "/images/{}")
def show(request: Request, key: str) -> Reply:
    return Reply(200, get_image(request, key))


@glance.route("PATCH", "/images/{}")
def change(request: Request, key: str) -> Reply:
    image = get_image(request, key)
    for step in request.json:
        if step["op"] == "remove":
            if image.pop(step["path"][1:], None) is None:
                raise Refusal(409, f"Property {step['path'][1:]} does not exist.")
        else:
            request.cloud[IMAGES].update(image, {step["path"][1:]: step["value"]})
    return Reply(200, image)


@glance.route("PUT", "/images/{}/file")
def upload(request: Request, key: str) -> Reply:
    image = get_image(request, key)
    if image["status"] != "queued":
        raise Refusal(409, f"Image status transition from {image['status']} to saving is not allowed")
    store(image, request.data)
    return Reply(204)


@glance.route("DELETE", "/images/{}")
def delete(request: Request, key: str) -> Reply:
    image = get_image(request, key)
    if image["protected"]:
        raise Refusal(403, f"Image {key} is protected and cannot be deleted.")
    remove_image(request.cloud, image)
    return Reply(204)


@fixture
def images(cloud: Cloud, admin: Caller) -> None:
    knobs = {"cirros": {}, "cirros-next": {}, "slow": {"lab_boot_seconds": "10"}, "broken": {"lab_fail": "boot"}}
    for name, properties in knobs.items():
        body = {"name": name, "visibility": "public", "disk_format": "raw", "container_format": "bare", **properties}
        image = call(cloud, admin, "glance", "POST", "/v2/images", body)
        call(cloud, admin, "glance", "PUT", f"/v2/images/{image['id']}/file", {})
