"""Flavors and availability zones."""

from ...cloud import Cloud, Kind, Row, new_id
from ...web import Caller, Refusal, Reply, Request, call, fixture
from .api import nova

FLAVORS = Kind("name")
PUBLIC = "os-flavor-access:is_public"


def visible_flavor(request: Request, key: object) -> Row | None:
    flavor = request.cloud[FLAVORS].get(str(key))
    return flavor if flavor and (flavor[PUBLIC] or request.caller.admin) else None


def _get(request: Request, key: str) -> Row:
    if not (flavor := visible_flavor(request, key)):
        raise Refusal(404, f"Flavor {key} could not be found.")
    return flavor


@nova.route("GET", "/flavors(/detail)?")
def search(request: Request, detail: str | None) -> Reply:
    private_too = request.caller.admin and request.param("is_public").lower() == "none"
    rows = sorted((row for row in request.cloud[FLAVORS] if row[PUBLIC] or private_too), key=lambda row: row["id"])
    return request.listing("flavors", rows, dict if detail else lambda row: {"id": row["id"], "name": row["name"]})


@nova.route("GET", "/flavors/{}")
def show(request: Request, key: str) -> Reply:
    return Reply(200, {"flavor": _get(request, key)})


@nova.route("POST", "/flavors")
def create(request: Request) -> Reply:
    request.require_admin("os_compute_api:os-flavor-manage:create")
    body = request.body("flavor")
    if request.cloud[FLAVORS].first("name", body["name"]):
        raise Refusal(409, f"Flavor with name {body['name']} already exists.")
    row = {
        "swap": 0,
        "OS-FLV-EXT-DATA:ephemeral": 0,
        "OS-FLV-DISABLED:disabled": False,
        PUBLIC: True,
        "rxtx_factor": 1.0,
    }
    flavor: Row = (
        row | {"description": None, "extra_specs": {}, "links": []} | body | {"id": str(body.get("id") or new_id())}
    )
    return Reply(200, {"flavor": request.cloud[FLAVORS].add(flavor)})


@nova.route("DELETE", "/flavors/{}")
def delete(request: Request, key: str) -> Reply:
    request.require_admin("os_compute_api:os-flavor-manage:delete")
    request.cloud[FLAVORS].remove(_get(request, key))
    return Reply(202)


@nova.route("GET POST", "/flavors/{}/os-extra_specs")
def extra_specs(request: Request, key: str) -> Reply:
    flavor = _get(request, key)
    if request.method == "POST":
        request.require_admin("os_compute_api:os-flavor-extra-specs:create")
        flavor["extra_specs"] = flavor["extra_specs"] | request.body("extra_specs")
    return Reply(200, {"extra_specs": flavor["extra_specs"]})


@nova.route("GET", "/os-availability-zone")
def zones(request: Request) -> Reply:
    return Reply(200, {"availabilityZoneInfo": [{"zoneName": "nova", "zoneState": {"available": True}, "hosts": None}]})


@fixture
def flavors(cloud: Cloud, admin: Caller) -> None:
    for name, ram, vcpus, disk in (("tiny", 512, 1, 1), ("small", 2048, 1, 1), ("medium", 4096, 2, 40)):
        flavor = {"name": f"m1.{name}", "ram": ram, "vcpus": vcpus, "disk": disk}
        call(cloud, admin, "nova", "POST", "/v2.1/flavors", {"flavor": flavor})
