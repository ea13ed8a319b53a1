"""Barbican with simple_crypto, at microversion 1.0. An order is filled one transition after its POST."""

import base64
import json
import re
import secrets
from datetime import UTC, datetime
from http import HTTPStatus

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from ..cloud import Cloud, Kind, Row, new_id, shown
from ..web import Caller, Refusal, Reply, Request, Service

SECRETS, SECRET_CONTAINERS, ORDERS = Kind("_project"), Kind("_project"), Kind("_project")
TABLES = {"secret": SECRETS, "container": SECRET_CONTAINERS, "order": ORDERS}
FACTS = ("name", "algorithm", "bit_length", "mode", "expiration")
NEEDED = {"generic": set(), "certificate": {"certificate"}, "rsa": {"public_key", "private_key"}}
BINARY = "application/octet-stream"


def _error(refusal: Refusal) -> Reply:
    title = HTTPStatus(refusal.status).phrase
    return Reply(refusal.status, {"code": refusal.status, "title": title, "description": refusal.message})


barbican = Service("barbican", "key-manager", _error, prefix="/v1")


@barbican.route("GET", "", public=True)
def versions(request: Request) -> Reply:
    links = [{"rel": "self", "href": f"{request.cloud.urls['barbican']}/v1/"}]
    return Reply(300, {"versions": {"values": [{"id": "v1", "status": "stable", "links": links}]}})


def _has_expired(cloud: Cloud, row: Row) -> bool:
    return bool(row.get("expiration")) and row["expiration"] < cloud.fine_stamp()


def get(cloud: Cloud, caller: Caller, noun: str, key: str) -> Row:
    row = cloud[TABLES[noun]].get(key)
    if not row or _has_expired(cloud, row):
        raise Refusal(404, f"{noun.title()} not found.")
    if row["_project"] != caller.project_id:
        raise Refusal(403, f"{noun.title()} retrieval attempt not allowed - please review your user/project privileges")
    return row


def _add(cloud: Cloud, caller: Caller, noun: str, row: Row) -> Row:
    id = new_id()
    own = {"id": id, "_project": caller.project_id, "creator_id": caller.user_id, "created": cloud.stamp()[:-1]}
    ref = {f"{noun}_ref": f"{cloud.urls['barbican']}/v1/{noun}s/{id}", "status": "ACTIVE"}
    return cloud[TABLES[noun]].add(own | ref | row)


def _view(row: Row) -> Row:
    return {key: value for key, value in shown(row).items() if key != "id"}


def _facts(cloud: Cloud, given: Row) -> Row:
    facts = {name: given.get(name) for name in FACTS}
    facts["name"] = facts["name"] and facts["name"].strip()
    if facts["expiration"]:
        moment = datetime.fromisoformat(facts["expiration"])
        moment = moment.astimezone(UTC) if moment.tzinfo else moment
        facts["expiration"] = moment.replace(tzinfo=None, microsecond=0).isoformat()
    if _has_expired(cloud, facts):
        raise Refusal(400, "Provided object does not match schema 'Secret': 'expiration' is before current time.")
    return facts


def _add_secret(cloud: Cloud, caller: Caller, facts: Row, sort: str, payload: bytes = b"", type: str = BINARY) -> Row:
    filled = {"content_types": {"default": type}} if payload else {}
    inner = {"_payload": payload, "_metadata": {}, "_consumers": []}
    return _add(cloud, caller, "secret", facts | {"secret_type": sort} | inner | filled)


@barbican.route("POST", "/secrets")
def create_secret(request: Request) -> Reply:
    given = request.json
    text = given.get("payload", "").strip()
    payload = base64.b64decode(text) if given.get("payload_content_encoding") else text.encode()
    facts, sort = _facts(request.cloud, given), given.get("secret_type", "opaque")
    row = _add_secret(request.cloud, request.caller, facts, sort, payload, given.get("payload_content_type", ""))
    return Reply(201, {"secret_ref": row["secret_ref"]})


@barbican.route("PUT", "/secrets/{}")
def fill(request: Request, key: str) -> Reply:
    row = get(request.cloud, request.caller, "secret", key)
    if len(request.data) > 20_000:
        raise Refusal(413, "Provided information too large to process")
    if row["_payload"]:
        raise Refusal(409, "Secret already has data, cannot modify it.")
    row |= {"_payload": request.data, "content_types": {"default": request.headers["content-type"]}}
    return Reply(204)


@barbican.route("GET", "/secrets/{}/payload")
def payload(request: Request, key: str) -> Reply:
    row = get(request.cloud, request.caller, "secret", key)
    if not row["_payload"]:
        raise Refusal(404, "Not Found. Sorry but your secret has no payload.")
    if request.headers.get("accept") not in ("text/plain", BINARY):
        raise Refusal(406, "Wrong payload content-type")
    return Reply(200, row["_payload"], {"Content-Type": request.headers["accept"]})


@barbican.route("GET POST", "/secrets/{}/metadata")
def metadata(request: Request, key: str) -> Reply:
    held = get(request.cloud, request.caller, "secret", key)["_metadata"]
    if request.method == "GET":
        return Reply(200, {"metadata": held})
    if request.json["key"] in held:
        raise Refusal(409, "Conflict. Key in request is already in the secret metadata")
    held[request.json["key"]] = request.json["value"]
    return Reply(201, request.json)


@barbican.route("PUT DELETE", "/secrets/{}/metadata/{}")
def metadatum(request: Request, key: str, name: str) -> Reply:
    held = get(request.cloud, request.caller, "secret", key)["_metadata"]
    if request.method == "DELETE":
        held.pop(name, None)
        return Reply(204)
    if name not in held:
        raise Refusal(404, "Secret metadata not found.")
    held[name] = request.json["value"]
    return Reply(200, request.json)


@barbican.route("GET POST DELETE", "/secrets/{}/consumers")
def consumers(request: Request, key: str) -> Reply:
    held = get(request.cloud, request.caller, "secret", key)["_consumers"]
    if request.method != "GET":
        held[:] = [each for each in held if each != request.json] + [request.json] * (request.method == "POST")
    return Reply(200, {"consumers": held, "total": len(held)})


def _add_container(cloud: Cloud, caller: Caller, name: str | None, type: str, refs: list[Row]) -> Row:
    return _add(cloud, caller, "container", {"name": name, "type": type, "secret_refs": refs, "consumers": []})


@barbican.route("POST", "/containers")
def create_container(request: Request) -> Reply:
    cloud, given = request.cloud, request.json
    refs = given.get("secret_refs") or []
    if refs and not NEEDED[given["type"]] <= {each["name"] for each in refs}:
        raise Refusal(400, "Provided object does not match schema 'Container': The minimum required reference name")
    for each in refs:
        if not each["secret_ref"].startswith(cloud.urls["barbican"]):
            raise Refusal(400, "Secret_ref does not match the configured hostname, please try again")
        get(cloud, request.caller, "secret", each["secret_ref"].rpartition("/")[2])
    row = _add_container(cloud, request.caller, given.get("name"), given["type"], refs)
    return Reply(201, {"container_ref": row["container_ref"]})


def _key_pair(bits: int, passphrase: str | None) -> dict[str, bytes]:
    key, pem = rsa.generate_private_key(65537, bits), serialization.Encoding.PEM
    lock = serialization.BestAvailableEncryption(passphrase.encode()) if passphrase else serialization.NoEncryption()
    return {
        "private_key": key.private_bytes(pem, serialization.PrivateFormat.PKCS8, lock),
        "public_key": key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo),
        **({"private_key_passphrase": passphrase.encode()} if passphrase else {}),
    }


@barbican.route("POST", "/orders")
def create_order(request: Request) -> Reply:
    cloud, caller, meta = request.cloud, request.caller, request.json["meta"]
    facts, type = _facts(cloud, meta), request.json["type"]
    meta |= {"name": facts["name"], "expiration": facts["expiration"]}
    order = _add(cloud, caller, "order", {"type": type, "meta": meta, "status": "PENDING"})

    def finish() -> None:
        order["status"] = "ACTIVE"
        if meta["algorithm"].lower() != {"key": "aes", "asymmetric": "rsa"}[type]:
            reason = "Process TypeOrder issue seen - No plugin was found that could support your request."
            order.update(status="ERROR", error_status_code="400", error_reason=reason)
        elif type == "key":
            key = secrets.token_bytes(meta["bit_length"] // 8)
            order["secret_ref"] = _add_secret(cloud, caller, facts, "symmetric", key)["secret_ref"]
        else:
            refs = [
                {"name": name, "secret_ref": _add_secret(cloud, caller, facts, "opaque", part)["secret_ref"]}
                for name, part in _key_pair(meta["bit_length"], meta.get("passphrase")).items()
            ]
            order["container_ref"] = _add_container(cloud, caller, facts["name"], "rsa", refs)["container_ref"]

    cloud.later(finish)
    return Reply(202, {"order_ref": order["order_ref"]})


@barbican.route("GET", "/(secret|container|order)s")
def search(request: Request, noun: str) -> Reply:
    cloud = request.cloud
    rows = [
        row for row in cloud[TABLES[noun]].find("_project", request.caller.project_id) if not _has_expired(cloud, row)
    ]
    if name := request.param("name"):
        pattern = re.escape(name.replace("+", " ")).replace("_", ".").replace("%", ".*")
        rows = [row for row in rows if re.fullmatch(pattern, row["name"] or "", re.I)]
    rows = [row for row in rows if request.param("meta") in json.dumps(row.get("meta"))]
    start, size = (
        int(request.param("offset", "0")),
        min(int(request.param("limit", "10")), 100, cloud.settings.page_size),
    )
    following = f"{cloud.urls['barbican']}{request.path}?limit={size}&offset={start + size}"
    page = {f"{noun}s": [_view(row) for row in rows[start : start + size]], "total": len(rows)}
    return Reply(200, page | ({"next": following} if start + size < len(rows) else {}))


@barbican.route("GET DELETE", "/(secret|container|order)s/{}")
def show_or_delete(request: Request, noun: str, key: str) -> Reply:
    cloud = request.cloud
    row = get(cloud, request.caller, noun, key)
    if request.method == "GET":
        return Reply(200, _view(row))
    cloud[TABLES[noun]].remove(row)
    for container in cloud[SECRET_CONTAINERS].find("_project", row["_project"]) if noun == "secret" else ():
        container["secret_refs"] = [
            each for each in container["secret_refs"] if each["secret_ref"] != row["secret_ref"]
        ]
    return Reply(204)
