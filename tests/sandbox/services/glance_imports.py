"""Glance's downloads from the web, its image members, and deactivation."""

import http.client
from urllib.parse import urlsplit

from ..cloud import Kind
from ..web import Refusal, Reply, Request
from .glance import get_image, glance

MEMBERS = Kind("image_id")


def _download(uri: str) -> bytes | None:
    url = urlsplit(uri)
    connection = http.client.HTTPConnection("127.0.0.1", url.port, timeout=5)
    try:
        connection.request("GET", url.path)
        reply = connection.getresponse()
        return reply.read() if reply.status == 200 else None
    except (OSError, http.client.HTTPException):
        return None
    finally:
        connection.close()


@glance.route("POST", "/images/{}/import")
def begin_import(request: Request, key: str) -> Reply:
    image, uri = get_image(request, key), request.body("method")["uri"]
    if image["status"] != "queued":
        raise Refusal(409, "Image needs to be in 'queued' state to use 'web-download' method")
    if image.get("os_glance_import_task"):
        raise Refusal(409, "Image has active task")
    # The sandbox reaches nothing beyond this machine.
    if not uri.startswith("http://127.0.0.1:"):
        raise Refusal(400, f"URI for web-download does not pass filtering: {uri}")
    image.update(os_glance_import_task=request.id, os_glance_importing_to_stores="file", os_glance_failed_import="")

    def finish() -> None:
        data = _download(uri)
        del image["os_glance_import_task"]
        image["os_glance_importing_to_stores"] = ""
        image.update({"os_glance_failed_import": "file"} if data is None else {"status": "active", "size": len(data)})

    request.cloud.later(finish)
    return Reply(202)


@glance.route("POST", "/images/{}/actions/(de|re)activate")
def set_active(request: Request, key: str, prefix: str) -> Reply:
    image = get_image(request, key)
    if image["status"] not in ("active", "deactivated"):
        raise Refusal(403, f"Not allowed to {prefix}activate image in status '{image['status']}'")
    image["status"] = "active" if prefix == "re" else "deactivated"
    return Reply(204)


@glance.route("GET POST DELETE", "/images/{}/members(?:/{})?")
def members(request: Request, key: str, project: str | None) -> Reply:
    table = request.cloud[MEMBERS]
    if get_image(request, key)["visibility"] != "shared":
        raise Refusal(403, "Only shared images have members.")
    if request.method == "GET":
        return Reply(200, {"members": table.find("image_id", key)})
    project = project or request.json["member"]
    known = table.get(f"{key} {project}")
    if request.method == "POST":
        if known:
            raise Refusal(409, f"The target member {project} is already associated with image {key}.")
        member = {"id": f"{key} {project}", "image_id": key, "member_id": project, "status": "pending"}
        return Reply(200, table.add(member))
    if not known:
        raise Refusal(404, f"{project} not found in the member list of the image {key}.")
    table.remove(known)
    return Reply(204)
