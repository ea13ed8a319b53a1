"""Designate's zones and record sets. A zone's `_unreachable` puts each change in ERROR, as dead name servers do."""

import ipaddress
import re
from collections.abc import Callable

from ..cloud import Cloud, Kind, Row, new_id, shown
from ..web import Refusal, Reply, Request, Service

ZONES, RECORD_SETS = Kind("project_id"), Kind("project_id", "zone_id")


def _error(refusal: Refusal) -> Reply:
    return Reply(refusal.status, {"code": refusal.status, "type": refusal.kind, "message": refusal.message})


designate = Service("designate", "dns", _error, prefix="/v2")


@designate.route("GET", "", public=True)
def versions(request: Request) -> Reply:
    links = [{"rel": "self", "href": f"{request.cloud.urls['designate']}/v2"}]
    return Reply(200, {"versions": [{"id": "v2.0", "status": "CURRENT", "links": links}]})


def _invalid(words: str) -> Refusal:
    return Refusal(400, f"Provided object is not valid. Got a ValueError error with message {words}", "invalid_object")


def _listing(request: Request, key: str, rows: list[Row]) -> Reply:
    for name in request.query.keys() & {"name", "type", "description"}:
        pattern = re.escape(request.param(name)).replace(r"\*", ".*")
        rows = [row for row in rows if re.fullmatch(pattern, row[name] or "", re.IGNORECASE | re.DOTALL)]
    request.query["limit"] = [request.param("limit", "20").replace("max", "1000")]
    rows, following = request.page(rows)
    return Reply(200, {key: [shown(row) for row in rows], "links": {"next": following} if following else {}})


def _row(request: Request, kind: Kind, id: str, title: str) -> Row:
    if not re.fullmatch(r"[0-9a-f-]{36}", id):
        raise Refusal(400, f"Invalid UUID {title.lower()}_id: {id}", "invalid_uuid")
    row = request.cloud[kind].get(id)
    if row is None or row["project_id"] != request.caller.project_id:
        raise Refusal(404, f"Could not find {title}", f"{title.lower()}_not_found")
    return row


def _zone(request: Request, id: str) -> Row:
    zone = _row(request, ZONES, id, "Zone")
    if request.method in ("POST", "PUT", "PATCH") and zone["action"] == "DELETE":
        raise Refusal(400, "Can not update a deleting zone", "bad_request")
    return zone


def _record_set(request: Request, zone: str, id: str) -> Row:
    row = _row(request, RECORD_SETS, id, "RecordSet")
    if row["zone_id"] != _zone(request, zone)["id"]:
        raise Refusal(404, "Could not find RecordSet", "recordset_not_found")
    if request.method != "GET" and row["_managed"]:
        raise Refusal(400, "Managed records may not be updated", "bad_request")
    return row


def _pending(cloud: Cloud, zone: Row, row: Row, action: str, then: Callable[[], None] = lambda: None) -> Reply:
    def confirm() -> None:
        if row["version"] == version and zone["_unreachable"]:
            row["status"] = "ERROR"
        elif row["version"] == version:
            row.update(status="ACTIVE", action="NONE")
            then()

    version = row.get("version", 0) + 1
    row.update(status="PENDING", action=action, version=version)
    zone["serial"] += 1
    cloud.later(confirm)
    return Reply(202, shown(row))


def _checked(given: Row, *allowed: str) -> Row:
    if given.keys() - {"description", "ttl", *allowed}:
        raise Refusal(400, "Provided object does not match schema", "invalid_object")
    if len(given.get("description") or "") > 160:
        raise _invalid("Value too long for description")
    if not given.get("name", ".").endswith("."):
        raise _invalid(f"Domain {given['name']} does not end with a dot")
    return given


def _new(request: Request, **fields: object) -> Row:
    made = {"id": new_id(), "project_id": request.caller.project_id, "created_at": request.cloud.fine_stamp()}
    return made | {"description": None, "ttl": None, "status": "ACTIVE", "action": "NONE"} | fields


def _masters(given: Row) -> Row:
    return (
        {"masters": [each if ":" in each else f"{each}:53" for each in given["masters"]]} if "masters" in given else {}
    )


@designate.route("GET", "/zones")
def zones(request: Request) -> Reply:
    return _listing(request, "zones", request.cloud[ZONES].find("project_id", request.caller.project_id))


@designate.route("POST", "/zones")
def create_zone(request: Request) -> Reply:
    cloud, given = request.cloud, _checked(request.json, "name", "email", "type", "masters", "attributes")
    is_primary = given.get("type", "PRIMARY") == "PRIMARY"
    if (is_primary, not is_primary) != ("email" in given, bool(given.get("masters"))):
        raise Refusal(400, "Provided object does not match schema", "invalid_object")
    if any(each["name"].lower() == given["name"].lower() for each in cloud[ZONES]):
        raise Refusal(409, "Duplicate Zone", "duplicate_zone")
    usual = {"type": "PRIMARY", "email": "hostmaster@example.com", "ttl": 3600, "masters": [], "attributes": {}}
    zone = _new(
        request, **usual | given | _masters(given), serial=int(cloud.now), pool_id="default", _unreachable=False
    )
    cloud[ZONES].add(zone)
    for type in ("SOA", "NS"):
        place = {"zone_id": zone["id"], "zone_name": zone["name"], "name": zone["name"]}
        cloud[RECORD_SETS].add(_new(request, **place, type=type, records=["ns.lab.test."], _managed=True))
    return _pending(cloud, zone, zone, "CREATE")


@designate.route("GET", "/zones/{}")
def show_zone(request: Request, id: str) -> Reply:
    return Reply(200, shown(_zone(request, id)))


@designate.route("PATCH", "/zones/{}")
def change_zone(request: Request, id: str) -> Reply:
    zone, given = _zone(request, id), _checked(request.json, "email", "masters")
    if given.get("ttl", 0) is None:
        raise Refusal(500, "", "unknown")
    zone |= given | _masters(given)
    return _pending(request.cloud, zone, zone, "UPDATE")


@designate.route("DELETE", "/zones/{}")
def delete_zone(request: Request, id: str) -> Reply:
    def remove() -> None:
        cloud[ZONES].remove(zone)
        for row in cloud[RECORD_SETS].find("zone_id", id):
            cloud[RECORD_SETS].remove(row)

    cloud, zone = request.cloud, _zone(request, id)
    if any(each["name"].endswith(f".{zone['name']}") for each in cloud[ZONES]):
        raise Refusal(400, "Please delete any subzones before deleting this zone", "zone_has_sub_zone")
    return _pending(cloud, zone, zone, "DELETE", remove)


@designate.route("GET", "(?:/zones/{})?/recordsets")
def record_sets(request: Request, zone: str | None) -> Reply:
    place = ("zone_id", _zone(request, zone)["id"]) if zone else ("project_id", request.caller.project_id)
    return _listing(request, "recordsets", request.cloud[RECORD_SETS].find(*place))


def _records(type: str, given: Row) -> Row:
    for record in given.get("records", ()):
        try:
            {"A": ipaddress.IPv4Address, "AAAA": ipaddress.IPv6Address}.get(type, str)(record)
            if (type == "TXT" and " " in record and record[0] != '"') or (type == "CNAME" and record[-1] != "."):
                raise ValueError(record)
        except ValueError:
            raise Refusal(400, f"'{record}' is not a '{type}' Record", "invalid_object") from None
    return given | ({"records": sorted(set(given["records"]), reverse=True)} if "records" in given else {})


@designate.route("POST", "/zones/{}/recordsets")
def create_record_set(request: Request, id: str) -> Reply:
    zone, given = _zone(request, id), _checked(request.json, "name", "type", "records")
    if not f".{given['name']}".endswith(f".{zone['name']}"):
        raise Refusal(400, "RecordSet is not contained within it's parent zone", "invalid_recordset_location")
    others = request.cloud[RECORD_SETS].find("zone_id", id)
    types = {each["type"] for each in others if each["name"].lower() == given["name"].lower()}
    if types and "CNAME" in {*types, given["type"]}:
        raise Refusal(400, "CNAME recordsets may not share a name with any other records", "invalid_recordset_location")
    if given["type"] in types:
        raise Refusal(409, "Duplicate RecordSet", "duplicate_recordset")
    row = _new(request, **_records(given["type"], given), zone_id=id, zone_name=zone["name"], _managed=False)
    request.cloud[RECORD_SETS].add(row)
    return _pending(request.cloud, zone, row, "CREATE") if row["records"] else Reply(201, shown(row))


@designate.route("GET", "/zones/{}/recordsets/{}")
def show_record_set(request: Request, zone: str, id: str) -> Reply:
    return Reply(200, shown(_record_set(request, zone, id)))


@designate.route("PUT", "/zones/{}/recordsets/{}")
def change_record_set(request: Request, zone: str, id: str) -> Reply:
    row = _record_set(request, zone, id)
    row |= _records(row["type"], _checked(request.json, "records"))
    return _pending(request.cloud, _zone(request, zone), row, "UPDATE") if row["records"] else Reply(200, shown(row))


@designate.route("DELETE", "/zones/{}/recordsets/{}")
def delete_record_set(request: Request, zone: str, id: str) -> Reply:
    row = _record_set(request, zone, id)
    request.cloud[RECORD_SETS].remove(row)
    return Reply(202, shown(row))
