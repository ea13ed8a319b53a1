"""Keypairs, which belong to a user and not to a project."""

import base64
import hashlib
import re

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from ...cloud import Kind, Row
from ...web import Refusal, Reply, Request
from .api import QUOTAS, check_fields, check_text, invalid, nova

KEYPAIRS = Kind("user_id")


def find_keypair(request: Request, name: str) -> Row | None:
    return request.cloud[KEYPAIRS].get(f"{_user(request)}/{name}")


def _user(request: Request, body: Row | None = None) -> str:
    user_id: str = (body or {}).get("user_id") or request.param("user_id") or request.caller.user_id
    if user_id != request.caller.user_id:
        request.require_admin("os_compute_api:os-keypairs")
    return user_id


def _generate() -> tuple[str, str]:
    key, encoding = rsa.generate_private_key(65537, 2048), serialization.Encoding
    private = key.private_bytes(
        encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    )
    public = key.public_key().public_bytes(encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
    return f"{public.decode()} Generated-by-Nova", private.decode()


def _fingerprint(public_key: str) -> str:
    try:
        serialization.load_ssh_public_key(public_key.encode())
    except (ValueError, UnsupportedAlgorithm):
        raise Refusal(400, "Keypair data is invalid: failed to generate fingerprint") from None
    return hashlib.md5(base64.b64decode(public_key.split()[1]), usedforsecurity=False).digest().hex(":")


def _brief(row: Row) -> Row:
    return {name: row[name] for name in ("name", "public_key", "fingerprint", "type")}


@nova.route("POST", "/os-keypairs")
def create(request: Request) -> Reply:
    cloud, body, modern = request.cloud, request.body("keypair"), request.version >= 92
    fields = {"name": 1, "public_key": 1, "type": 2, "user_id": 10}
    check_fields(request, "keypair", body, fields, "name", *(["public_key"] if modern else []))
    name, user_id = body["name"], _user(request, body)
    check_text("name", name, 1)
    if not re.fullmatch(r"[\w @.-]+" if modern else r"[\w -]+", name, re.ASCII):
        raise invalid("name", name, "Keypair name contains unsafe characters")
    if QUOTAS.exceeded(cloud, request.caller.project_id, key_pairs=cloud[KEYPAIRS].count("user_id", user_id) + 1):
        raise Refusal(403, "Quota exceeded, too many key pairs.")
    public, private = (body["public_key"], None) if "public_key" in body else _generate()
    row = {"id": f"{user_id}/{name}", "user_id": user_id, "name": name, "type": body.get("type", "ssh")}
    row |= {"public_key": public, "fingerprint": _fingerprint(public), "created_at": cloud.fine_stamp()}
    if cloud[KEYPAIRS].get(row["id"]):
        raise Refusal(409, f"Key pair '{name}' already exists.")
    view = _brief(cloud[KEYPAIRS].add(row)) | {"user_id": user_id} | ({"private_key": private} if private else {})
    return Reply(201 if request.version >= 2 else 200, {"keypair": view})


@nova.route("GET", "/os-keypairs")
def search(request: Request) -> Reply:
    rows = sorted(request.cloud[KEYPAIRS].find("user_id", _user(request)), key=lambda row: row["name"])
    if request.version < 35:
        return Reply(200, {"keypairs": [{"keypair": _brief(row)} for row in rows]})
    return request.listing(
        "keypairs", [row | {"id": row["name"]} for row in rows], lambda row: {"keypair": _brief(row)}
    )


@nova.route("GET DELETE", "/os-keypairs/{}")
def show_or_delete(request: Request, name: str) -> Reply:
    if not (row := find_keypair(request, name)):
        raise Refusal(404, f"Keypair {name} not found for user {_user(request)}")
    if request.method == "GET":
        return Reply(200, {"keypair": row | {"id": 1, "deleted": False, "deleted_at": None, "updated_at": None}})
    request.cloud[KEYPAIRS].remove(row)
    return Reply(204 if request.version >= 2 else 202)
