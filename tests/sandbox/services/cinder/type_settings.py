"""QoS specs and encryption: what an operator adds to a volume type."""

from ...cloud import Kind, Row, new_id
from ...web import Refusal, Reply, Request
from .api import cinder
from .types import TYPES, get_type
from .volumes import VOLUMES

QOS_SPECS = Kind("name")


def _specs(request: Request, key: str) -> Row:
    request.require_admin("volume_extension:qos_specs_manage:get")
    if not (row := request.cloud[QOS_SPECS].get(key)):
        raise Refusal(404, f"No such QoS spec {key}.")
    return row


def _set(row: Row, given: Row) -> Row:
    row["consumer"] = given.get("consumer", row["consumer"])
    row["specs"] |= {key: text for key, text in given.items() if key != "consumer"}
    return row


@cinder.route("GET POST", "/qos-specs")
def all_specs(request: Request) -> Reply:
    request.require_admin("volume_extension:qos_specs_manage:get_all")
    if request.method == "GET":
        return request.listing("qos_specs", list(request.cloud[QOS_SPECS]), dict)
    given = dict(request.body("qos_specs"))
    if request.cloud[QOS_SPECS].first("name", name := given.pop("name")):
        raise Refusal(409, f"QoS Specs {name} already exists.")
    row = _set({"id": new_id(), "name": name, "consumer": "back-end", "specs": {}}, given)
    return Reply(200, {"qos_specs": request.cloud[QOS_SPECS].add(row)})


@cinder.route("GET PUT DELETE", "/qos-specs/{}")
def one_specs(request: Request, key: str) -> Reply:
    row = _specs(request, key)
    if request.method == "GET":
        return Reply(200, {"qos_specs": row})
    if request.method == "PUT":
        _set(row, request.body("qos_specs"))
        return Reply(200, request.json)
    if any(each.get("qos_specs_id") == key for each in request.cloud[TYPES]):
        raise Refusal(400, "Qos specs still in use.")
    request.cloud[QOS_SPECS].remove(row)
    return Reply(202)


@cinder.route("PUT", "/qos-specs/{}/delete_keys")
def delete_keys(request: Request, key: str) -> Reply:
    for name in request.json["keys"]:
        if _specs(request, key)["specs"].pop(name, None) is None:
            raise Refusal(400, f"QoS spec {key} has no spec with key {name}.")
    return Reply(202)


@cinder.route("GET", "/qos-specs/{}/(associate|disassociate)")
def associate(request: Request, key: str, verb: str) -> Reply:
    _specs(request, key)
    row = get_type(request, request.param("vol_type_id"))
    if row.get("qos_specs_id") in (None, key):
        row["qos_specs_id"] = key if verb == "associate" else None
    elif verb == "associate":
        raise Refusal(400, f"Type {row['id']} is already associated with another qos specs: {row['qos_specs_id']}")
    return Reply(202)


@cinder.route("GET POST PUT DELETE", "/types/{}/encryption(?:/provider)?")
def encryption(request: Request, key: str) -> Reply:
    request.require_admin("volume_extension:volume_type_encryption:get")
    row, verb = get_type(request, key), {"POST": "create", "PUT": "update", "DELETE": "delete"}.get(request.method)
    held = row.get("_encryption", {})
    if verb is None:
        return Reply(200, held)
    if request.cloud[VOLUMES].first("volume_type", row["name"]):
        raise Refusal(400, f"Cannot {verb} encryption specs. Volume type in use.")
    if held and verb == "create":
        raise Refusal(400, f"Volume type encryption for type {key} already exists.")
    if not held and verb != "create":
        raise Refusal(404, f"Volume type encryption for type {key} does not exist.")
    if verb == "delete":
        del row["_encryption"]
        return Reply(202)
    held = held or {"volume_type_id": key, "encryption_id": new_id(), "cipher": None, "key_size": None}
    row["_encryption"] = held | request.body("encryption")
    return Reply(200, request.json)
