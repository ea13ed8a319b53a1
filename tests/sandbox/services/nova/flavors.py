"""Flavors and availability zones."""

from ...cloud import Cloud, Kind, Row, new_id
from ...web import Caller, Refusal, Reply, Request, call, fixture
from .api import invalid, nova

FLAVORS, ACCESS = Kind("name"), Kind("flavor_id")
PUBLIC = "os-flavor-access:is_public"


def visible_flavor(request: Request, key: object) -> Row | None:
    flavor = request.cloud[FLAVORS].get(str(key))
    return flavor if flavor and (request.caller.admin or _is_offered(request, flavor)) else None


def _is_offered(request: Request, flavor: Row) -> bool:
    return bool(flavor[PUBLIC] or request.cloud[ACCESS].get(f"{flavor['id']} {request.caller.project_id}"))


def _get(request: Request, key: str) -> Row:
    if not (flavor := visible_flavor(request, key)):
        raise Refusal(404, f"Flavor {key} could not be found.")
    return flavor


def _view(request: Request, flavor: Row) -> Row:
    since = {"description": 55, "extra_specs": 61}
    shown = {name: value for name, value in flavor.items() if request.version >= since.get(name, 1)}
    return shown | ({"swap": ""} if not flavor["swap"] and request.version < 75 else {})


@nova.route("GET", "/flavors(/detail)?")
def search(request: Request, detail: str | None) -> Reply:
    private_too = request.caller.admin and request.param("is_public").lower() == "none"
    rows = [row for row in request.cloud[FLAVORS] if private_too or _is_offered(request, row)]
    rows.sort(key=lambda row: row["id"])
    if detail:
        return request.listing("flavors", rows, lambda row: _view(request, row))
    return request.listing("flavors", rows, lambda row: {"id": row["id"], "name": row["name"]})


@nova.route("GET", "/flavors/{}")
def show(request: Request, key: str) -> Reply:
    return Reply(200, {"flavor": _view(request, _get(request, key))})


@nova.route("POST", "/flavors")
def create(request: Request) -> Reply:
    request.require_admin("os_compute_api:os-flavor-manage:create")
    body = request.body("flavor")
    if "description" in body and request.version < 55:
        raise invalid("flavor", body, "Additional properties are not allowed ('description' was unexpected)")
    if request.cloud[FLAVORS].first("name", body["name"]):
        raise Refusal(409, f"Flavor with name {body['name']} already exists.")
    if request.cloud[FLAVORS].get(body.get("id")):
        raise Refusal(409, f"Flavor with ID {body['id']} already exists.")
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
    return Reply(200, {"flavor": _view(request, request.cloud[FLAVORS].add(flavor))})


@nova.route("DELETE", "/flavors/{}")
def delete(request: Request, key: str) -> Reply:
    request.require_admin("os_compute_api:os-flavor-manage:delete")
    request.cloud[FLAVORS].remove(_get(request, key))
    for grant in request.cloud[ACCESS].find("flavor_id", key):
        request.cloud[ACCESS].remove(grant)
    return Reply(202)


@nova.route("GET POST", "/flavors/{}/os-extra_specs")
def extra_specs(request: Request, key: str) -> Reply:
    flavor = _get(request, key)
    if request.method == "POST":
        request.require_admin("os_compute_api:os-flavor-extra-specs:create")
        flavor["extra_specs"] = flavor["extra_specs"] | request.body("extra_specs")
    return Reply(200, {"extra_specs": flavor["extra_specs"]})


@nova.route("DELETE", "/flavors/{}/os-extra_specs/{}")
def delete_extra_spec(request: Request, key: str, name: str) -> Reply:
    request.require_admin("os_compute_api:os-flavor-extra-specs:delete")
    if _get(request, key)["extra_specs"].pop(name, None) is None:
        raise Refusal(404, f"Flavor {key} has no extra specs with key {name}.")
    return Reply(200)


@nova.route("GET", "/flavors/{}/os-flavor-access")
def access(request: Request, key: str) -> Reply:
    request.require_admin("os_compute_api:os-flavor-access")
    if _get(request, key)[PUBLIC]:
        raise Refusal(404, "Access list not available for public flavors.")
    grants = request.cloud[ACCESS].find("flavor_id", key)
    return Reply(200, {"flavor_access": [{"flavor_id": key, "tenant_id": each["tenant_id"]} for each in grants]})


@nova.route("POST", "/flavors/{}/action")
def change_access(request: Request, key: str) -> Reply:
    request.require_admin("os_compute_api:os-flavor-access:add_tenant_access")
    adds, table = "addTenantAccess" in request.json, request.cloud[ACCESS]
    project = request.body("addTenantAccess" if adds else "removeTenantAccess")["tenant"]
    grant = table.get(f"{key} {project}")
    if adds and _get(request, key)[PUBLIC]:
        raise Refusal(409, "Can not add access to a public flavor.")
    if adds and grant:
        raise Refusal(409, f"Flavor access already exists for flavor {key} and project {project} combination.")
    if adds:
        table.add({"id": f"{key} {project}", "flavor_id": key, "tenant_id": project})
    elif grant:
        table.remove(grant)
    else:
        raise Refusal(404, f"Flavor access not found for {key} / {project} combination.")
    return access(request, key)


@nova.route("GET", "/os-availability-zone")
def zones(request: Request) -> Reply:
    return Reply(200, {"availabilityZoneInfo": [{"zoneName": "nova", "zoneState": {"available": True}, "hosts": None}]})


@fixture
def flavors(cloud: Cloud, admin: Caller) -> None:
    for name, ram, vcpus, disk in (("tiny", 512, 1, 1), ("small", 2048, 1, 1), ("medium", 4096, 2, 40)):
        flavor = {"name": f"m1.{name}", "ram": ram, "vcpus": vcpus, "disk": disk}
        call(cloud, admin, "nova", "POST", "/v2.1/flavors", {"flavor": flavor})
