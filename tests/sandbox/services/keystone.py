"""Keystone v3: logins and tokens. The rest is in `keystone_admin.py`."""

import secrets
import time
import uuid
from http import HTTPStatus

from ..cloud import Cloud, Kind, Row
from ..web import SERVICES, Caller, Refusal, Reply, Request, Service

PASSWORD, REGION = "lab", "RegionOne"
DOMAIN = {"id": "default", "name": "Default"}
IMPLIED_ROLES = {"admin": {"member", "reader"}, "member": {"reader"}}
PROJECTS, USERS, ROLES = Kind("name"), Kind("name"), Kind("name")
TOKENS, APPLICATION_CREDENTIALS = Kind("project_id"), Kind("name")
DOMAINS, GROUPS, REGIONS = Kind(), Kind(), Kind()


def _error(refusal: Refusal) -> Reply:
    title = HTTPStatus(refusal.status).phrase
    return Reply(refusal.status, {"error": {"code": refusal.status, "message": refusal.message, "title": title}})


keystone = Service("keystone", "identity", _error, endpoint="/v3", prefix="/v3")


def bootstrap(cloud: Cloud) -> Caller:
    """Makes the roles, and the users `demo` and `admin` with their projects. Returns the administrator."""
    for role in ("admin", "member", "reader"):
        _add(cloud, ROLES, role)
    cloud[DOMAINS].add(DOMAIN | {"enabled": True})
    cloud[REGIONS].add({"id": REGION, "parent_region_id": None, "description": ""})
    for name, role in (("demo", "member"), ("admin", "admin")):
        project, user = _add(cloud, PROJECTS, name), _add(cloud, USERS, name)
        user.update(_password=PASSWORD, _roles={project["id"]: {role}})
    return Caller(user["id"], project["id"], "admin", ("admin", "member", "reader"))


def caller_of(cloud: Cloud, token: str) -> Caller:
    found = _live_token(cloud, token)
    return found["caller"] if found else Caller()


def _live_token(cloud: Cloud, token: object) -> Row | None:
    found = cloud[TOKENS].get(token)
    return found if found and found["expires"] > time.time() else None


def _add(cloud: Cloud, kind: Kind, name: str) -> Row:
    return cloud[kind].add(
        {"id": uuid.uuid4().hex, "name": name, "domain_id": "default", "enabled": True, "_roles": {}}
    )


def key_of(role: Row) -> str:
    """What stands for it in `_roles`. Only the three that every cloud has go by their names."""
    return str(role.get("_key", role["name"]))


def _named(cloud: Cloud, kind: Kind, reference: Row) -> Row:
    for row in filter(None, [cloud[kind].get(reference.get("id")), *cloud[kind].find("name", reference.get("name"))]):
        domain = cloud[DOMAINS][row.get("domain_id", "default")]
        if reference.get("domain", {}).items() <= domain.items() and row.get("enabled", True) and domain["enabled"]:
            return row
    raise Refusal(401, "")


@keystone.route("GET", "(/v3)?", public=True)
def versions(request: Request, versioned: str | None) -> Reply:
    links = [{"rel": "self", "href": f"{request.cloud.urls['keystone']}/v3/"}]
    version = {"id": "v3.14", "status": "stable", "links": links}
    return Reply(200, {"version": version}) if versioned else Reply(300, {"versions": {"values": [version]}})


@keystone.route("POST", "/v3/auth/tokens", public=True)
def log_in(request: Request) -> Reply:
    cloud, auth = request.cloud, request.body("auth")
    identity, scope = auth["identity"], auth.get("scope")
    wanted = scope.get("project") if isinstance(scope, dict) else None
    expires, credential = cloud.now + cloud.settings.token_lifetime, None
    if "password" in identity:
        user = _named(cloud, USERS, identity["password"]["user"])
        if user["_password"] != identity["password"]["user"].get("password"):
            raise Refusal(401, "")
    elif "token" in identity:
        if not (parent := _live_token(cloud, identity["token"]["id"])):
            raise Refusal(404, "Failed to validate token")
        user, expires = cloud[USERS][parent["caller"].user_id], parent["expires"]
    elif "application_credential" in identity:
        credential = _named(cloud, APPLICATION_CREDENTIALS, identity["application_credential"])
        if credential["secret"] != identity["application_credential"].get("secret"):
            raise Refusal(401, "")
        if wanted:
            reason = "Error authenticating with application credential: Application credentials cannot request a scope."
            raise Refusal(401, reason, "scope")
        user, wanted = cloud[USERS][credential["user_id"]], {"id": credential["project_id"]}
    else:
        raise Refusal(401, "")
    reply = _issue(cloud, user, _named(cloud, PROJECTS, wanted) if wanted else None, identity["methods"], expires)
    if credential:
        restricted = not credential["unrestricted"]
        facts = {"id": credential["id"], "name": credential["name"], "restricted": restricted}
        reply.body["token"]["application_credential"] = facts
    return reply


def _issue(cloud: Cloud, user: Row, project: Row | None, methods: list[str], expires: float) -> Reply:
    caller = Caller(user["id"])
    body: Row = {
        "methods": methods,
        "user": {"id": user["id"], "name": user["name"], "domain": DOMAIN},
        "audit_ids": [secrets.token_urlsafe(16)],
        "issued_at": cloud.stamp(),
        "expires_at": cloud.stamp(expires - cloud.now),
    }
    if project:
        actors = [user, *(cloud[GROUPS][id] for id in user.get("_groups", ()))]
        keys = {key for actor in actors for key in actor["_roles"].get(project["id"], ())}
        if not (granted := {role["name"] for role in cloud[ROLES] if key_of(role) in keys}):
            raise Refusal(401, "")
        roles = sorted(granted.union(*(IMPLIED_ROLES.get(role, ()) for role in granted)))
        caller = Caller(user["id"], project["id"], project["name"], tuple(roles))
        body |= {
            "project": {"id": project["id"], "name": project["name"], "domain": DOMAIN},
            "roles": [{"id": role["id"], "name": role["name"]} for role in cloud[ROLES] if role["name"] in roles],
            "catalog": [_catalog_entry(SERVICES[name], url, project["id"]) for name, url in cloud.urls.items()],
        }
    token = f"gAAAAA{secrets.token_urlsafe(32)}"
    cloud[TOKENS].add(
        {"id": token, "project_id": caller.project_id, "caller": caller, "expires": expires, "body": body}
    )
    return Reply(201, {"token": body}, {"X-Subject-Token": token})


def _catalog_entry(service: Service, url: str, project_id: str) -> Row:
    place = {"region": REGION, "region_id": REGION, "url": url + service.endpoint.format(project_id)}
    endpoints = [{"id": f"{service.name}-{side}", "interface": side, **place} for side in ("public", "internal")]
    return {"id": service.name, "name": service.name, "type": service.type, "endpoints": endpoints}


@keystone.route("GET HEAD DELETE", "/auth/tokens")
def check_or_revoke(request: Request) -> Reply:
    if not (token := _live_token(request.cloud, request.headers.get("x-subject-token"))):
        raise Refusal(404, "Failed to validate token")
    if request.method == "DELETE":
        request.cloud[TOKENS].remove(token)
        return Reply(204)
    return Reply(200, {"token": token["body"]}, {"X-Subject-Token": token["id"]})


@keystone.route("POST", "/users/{}/application_credentials")
def create_application_credential(request: Request, user_id: str) -> Reply:
    if user_id != request.caller.user_id:
        raise Refusal(403, "Cannot create an application credential for another user.")
    if (
        request.cloud[TOKENS][request.headers["x-auth-token"]]["body"]
        .get("application_credential", {})
        .get("restricted")
    ):
        raise Refusal(403, "Using method 'application_credential' is not allowed for managing additional credentials.")
    row = {"id": uuid.uuid4().hex, "secret": secrets.token_urlsafe(32), "unrestricted": False}
    row |= request.body("application_credential")
    row |= {"user_id": user_id, "project_id": request.caller.project_id}
    return Reply(201, {"application_credential": request.cloud[APPLICATION_CREDENTIALS].add(row)})
