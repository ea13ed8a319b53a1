"""What an admin manages in Keystone. What is added to the catalog here shows in no token."""

import uuid

from ..cloud import Cloud, Kind, Row, shown
from ..web import Refusal, Reply, Request
from .keystone import DOMAINS, GROUPS, PROJECTS, REGIONS, ROLES, USERS, key_of, keystone

SERVICE_ENTRIES, ENDPOINTS = Kind(), Kind()
TABLES = {"project": PROJECTS, "user": USERS, "group": GROUPS, "role": ROLES, "domain": DOMAINS}
UNIQUE = tuple(TABLES)
TABLES |= {"region": REGIONS, "service": SERVICE_ENTRIES, "endpoint": ENDPOINTS}
NOUNS = f"/({'|'.join(TABLES)})s"
DEFAULTS: dict[str, Row] = {
    "project": {"domain_id": "default", "enabled": True, "description": "", "tags": [], "is_domain": False},
    "user": {"domain_id": "default", "enabled": True, "password_expires_at": None},
    "group": {"domain_id": "default", "description": ""},
    "role": {"domain_id": None, "description": None},
    "domain": {"enabled": True, "description": ""},
    "region": {"parent_region_id": None, "description": ""},
    "service": {"enabled": True},
    "endpoint": {"enabled": True, "region_id": None},
}
POINTS_AT = {"domain_id": "domain", "parent_region_id": "region", "region_id": "region", "service_id": "service"}
FILTERS = ("name", "type", "parent_id", *POINTS_AT)


def _get(cloud: Cloud, noun: str, key: str) -> Row:
    if not (row := cloud[TABLES[noun]].get(key)):
        raise Refusal(404, f"Could not find {noun}: {key}.")
    return row


def _having(cloud: Cloud, noun: str, field: str, value: str) -> list[Row]:
    return [row for row in cloud[TABLES[noun]] if row.get(field) == value]


def _check(cloud: Cloud, noun: str, row: Row) -> None:
    for field in POINTS_AT.keys() & row.keys():
        if row[field] and not cloud[TABLES[POINTS_AT[field]]].get(row[field]):
            raise Refusal(400 if noun == "endpoint" else 404, f"Could not find {POINTS_AT[field]}: {row[field]}.")
    for other in cloud[TABLES[noun]] if noun in UNIQUE else ():
        is_namesake = other["name"].lower() == row["name"].lower() and other.get("domain_id") == row.get("domain_id")
        if is_namesake and other["id"] != row["id"]:
            raise Refusal(409, f"Conflict occurred attempting to store {noun} - Duplicate entry.")


def _given(request: Request, noun: str) -> Row:
    given = dict(request.body(noun))
    if "password" in given:
        given["_password"] = given.pop("password")
    return given | ({"name": given["name"].strip()} if noun in UNIQUE and "name" in given else {})


def _reply(status: int, noun: str, row: Row) -> Reply:
    return Reply(status, {noun: _view(row)})


def _view(row: Row) -> Row:
    return {key: value for key, value in shown(row).items() if (key, value) != ("default_project_id", None)}


@keystone.route("POST", NOUNS)
def create(request: Request, noun: str) -> Reply:
    request.require_admin(f"identity:create_{noun}")
    cloud, id = request.cloud, uuid.uuid4().hex
    row: Row = {"id": id, "_key": id, "_roles": {}, "_password": None} | DEFAULTS[noun] | _given(request, noun)
    if cloud[TABLES[noun]].get(row["id"]):
        raise Refusal(409, f"Conflict occurred attempting to store {noun} - Duplicate ID, {row['id']}.")
    parent = row.setdefault("parent_id", row["domain_id"]) if noun == "project" else None
    if parent and parent != row["domain_id"] and _get(cloud, "project", parent)["domain_id"] != row["domain_id"]:
        raise Refusal(400, "Cannot create project, since it specifies a parent in a different domain.")
    _check(cloud, noun, row)
    return _reply(201, noun, cloud[TABLES[noun]].add(row))


@keystone.route("GET", NOUNS)
def search(request: Request, noun: str) -> Reply:
    if noun != "region":
        request.require_admin(f"identity:list_{noun}s")
    rows = list(request.cloud[TABLES[noun]])
    if noun == "role" and "domain_id" not in request.query:
        rows = [row for row in rows if "_key" not in row or row["domain_id"] is None]
    for name in request.query.keys() & set(FILTERS):
        rows = [row for row in rows if str(row.get(name)).lower() == request.param(name).lower()]
    rows, following = request.page(rows)
    return Reply(200, {f"{noun}s": [_view(row) for row in rows], "links": {"next": following}})


@keystone.route("GET", NOUNS + "/{}")
def show(request: Request, noun: str, key: str) -> Reply:
    if noun != "region" and key not in (request.caller.user_id, request.caller.project_id, "default"):
        request.require_admin(f"identity:get_{noun}")
    return _reply(200, noun, _get(request.cloud, noun, key))


@keystone.route("PATCH", NOUNS + "/{}")
def update(request: Request, noun: str, key: str) -> Reply:
    request.require_admin(f"identity:update_{noun}")
    row, given = _get(request.cloud, noun, key), _given(request, noun)
    if given.get("domain_id", row.get("domain_id")) != row.get("domain_id"):
        raise Refusal(400, "Cannot change Domain ID")
    _check(request.cloud, noun, row | given)
    request.cloud[TABLES[noun]].update(row, given)
    return _reply(200, noun, row)


@keystone.route("DELETE", NOUNS + "/{}")
def delete(request: Request, noun: str, key: str) -> Reply:
    request.require_admin(f"identity:delete_{noun}")
    cloud = request.cloud
    row = _get(cloud, noun, key)
    if noun == "domain" and row["enabled"]:
        raise Refusal(403, "Cannot delete a domain that is enabled, please disable it first.")
    if noun == "project" and _having(cloud, "project", "parent_id", key):
        raise Refusal(403, f"Cannot delete the project {key} since it is not a leaf in the hierarchy.")
    if noun == "region" and _having(cloud, "endpoint", "region_id", key):
        raise Refusal(403, f"Unable to delete region {key} because it or its child regions have associated endpoints.")
    _remove(cloud, noun, row)
    return Reply(204)


def _remove(cloud: Cloud, noun: str, row: Row) -> None:
    cloud[TABLES[noun]].remove(row)
    for field in (field for field, target in POINTS_AT.items() if target == noun):
        for other in TABLES:
            for each in _having(cloud, other, field, row["id"]):
                _remove(cloud, other, each)
    for actor in (*cloud[USERS], *cloud[GROUPS]):
        actor["_roles"].pop(row["id"], None)
        actor.get("_groups", set()).discard(row["id"])
        for held in actor["_roles"].values() if noun == "role" else ():
            held.discard(key_of(row))
        if actor.get("default_project_id") == row["id"]:
            actor["default_project_id"] = None


def _set(request: Request, held: set[str], item: str) -> Reply:
    if request.method == "PUT":
        held.add(item)
    elif item in held:
        held.remove(item)
    else:
        raise Refusal(404, "Could not find that assignment or membership.")
    return Reply(204)


@keystone.route("PUT DELETE", "/(project|domain)s/{}/(user|group)s/{}/roles/{}")
def grant(request: Request, scope: str, target: str, actor: str, actor_id: str, role_id: str) -> Reply:
    request.require_admin("identity:create_grant")
    cloud = request.cloud
    held = _get(cloud, actor, actor_id)["_roles"].setdefault(_get(cloud, scope, target)["id"], set())
    return _set(request, held, key_of(_get(cloud, "role", role_id)))


@keystone.route("GET", "/role_assignments")
def assignments(request: Request) -> Reply:
    request.require_admin("identity:list_role_assignments")
    cloud, actor = request.cloud, "user" if "user.id" in request.query else "group"
    row = cloud[TABLES[actor]].get(request.param(f"{actor}.id"))
    found = [
        {
            "role": {"id": role["id"]},
            "scope": {"domain" if cloud[DOMAINS].get(target) else "project": {"id": target}},
            actor: {"id": request.param(f"{actor}.id")},
        }
        for target, held in (row["_roles"] if row else {}).items()
        for role in cloud[ROLES]
        if key_of(role) in held
    ]
    return Reply(200, {"role_assignments": found, "links": {"next": None}})


@keystone.route("PUT DELETE", "/groups/{}/users/{}")
def membership(request: Request, group_id: str, user_id: str) -> Reply:
    request.require_admin("identity:add_user_to_group")
    groups = _get(request.cloud, "user", user_id).setdefault("_groups", set())
    return _set(request, groups, _get(request.cloud, "group", group_id)["id"])


@keystone.route("GET", "/users/{}/groups")
def groups_of(request: Request, user_id: str) -> Reply:
    request.require_admin("identity:list_groups_for_user")
    ids = _get(request.cloud, "user", user_id).get("_groups", ())
    return Reply(200, {"groups": [_view(request.cloud[GROUPS][id]) for id in ids], "links": {"next": None}})
