"""Server groups."""

from ...cloud import Kind, Row, new_id
from ...web import Refusal, Reply, Request
from .api import QUOTAS, check_fields, check_text, invalid, nova

GROUPS = Kind("project_id")


def _view(request: Request, row: Row) -> Row:
    view = row | {"members": list(row["members"])}
    if request.version < 64:
        del view["rules"]
        view |= {"policies": [view.pop("policy")], "metadata": {}}
    return view


@nova.route("POST", "/os-server-groups")
def create(request: Request) -> Reply:
    cloud, caller, body = request.cloud, request.caller, request.body("server_group")
    if request.version >= 64:
        check_fields(request, "server_group", body, {"name": 1, "policy": 64, "rules": 64}, "name", "policy")
    else:
        check_fields(request, "server_group", body, {"name": 1, "policies": 1}, "name", "policies")
    check_text("name", body["name"], 1)
    policy = body.get("policy") or body["policies"][0]
    allowed = ["anti-affinity", "affinity", *(["soft-anti-affinity", "soft-affinity"] if request.version >= 15 else [])]
    if policy not in allowed:
        raise invalid("policy", policy, f"{policy!r} is not one of {allowed}")
    if body.get("rules") and policy != "anti-affinity":
        raise Refusal(400, "Only anti-affinity policy supports rules.")
    if QUOTAS.shortfall(cloud, caller.project_id, server_groups=1):
        raise Refusal(403, "Quota exceeded, too many server groups.")
    QUOTAS.used(cloud, caller.project_id).update(server_groups=1)
    row = {"id": new_id(), "name": body["name"], "policy": policy, "rules": body.get("rules", {}), "members": {}}
    row |= {"project_id": caller.project_id, "user_id": caller.user_id}
    return Reply(200, {"server_group": _view(request, cloud[GROUPS].add(row))})


@nova.route("GET", "/os-server-groups")
def search(request: Request) -> Reply:
    """Nova pages this list by offset, and gives no link."""
    longest, start = request.cloud.settings.page_size, int(request.param("offset", "0"))
    size = min(int(request.param("limit", "0")) or longest, longest)
    rows = request.cloud[GROUPS].find("project_id", request.caller.project_id)[start : start + size]
    return Reply(200, {"server_groups": [_view(request, row) for row in rows]})


@nova.route("GET DELETE", "/os-server-groups/{}")
def show_or_delete(request: Request, key: str) -> Reply:
    row = request.cloud[GROUPS].get(key)
    if not row or not request.caller.owns(row):
        raise Refusal(404, f"Instance group {key} could not be found.")
    if request.method == "GET":
        return Reply(200, {"server_group": _view(request, row)})
    for member in row["members"].values():
        member["group"] = None
    request.cloud[GROUPS].remove(row)
    QUOTAS.used(request.cloud, row["project_id"]).update(server_groups=-1)
    return Reply(204)
