"""Nova's versions, quotas and request validation."""

from ...cloud import Row
from ...quotas import Quotas
from ...web import Refusal, Reply, Request, Service, fault

QUOTAS = Quotas(
    "nova",
    instances=10,
    cores=20,
    ram=51200,
    key_pairs=100,
    metadata_items=128,
    injected_files=5,
    injected_file_content_bytes=10240,
    injected_file_path_bytes=255,
    server_groups=10,
    server_group_members=10,
)
LIMIT_NAMES = {
    "instances": ("maxTotalInstances", "totalInstancesUsed"),
    "cores": ("maxTotalCores", "totalCoresUsed"),
    "ram": ("maxTotalRAMSize", "totalRAMUsed"),
    "server_groups": ("maxServerGroups", "totalServerGroupsUsed"),
    "server_group_members": ("maxServerGroupMembers", None),
    "key_pairs": ("maxTotalKeypairs", None),
    "metadata_items": ("maxServerMeta", None),
}

nova = Service(
    "nova",
    "compute",
    fault,
    endpoint="/v2.1",
    prefix=r"/v2\.1(?:/[0-9a-f]{32})?",
    microversions=lambda cloud: (2, 1, cloud.settings.compute_microversion),
)


@nova.route("GET", r"(/v2\.1)?", public=True)
def versions(request: Request, versioned: str | None) -> Reply:
    links = [{"rel": "self", "href": f"{request.cloud.urls['nova']}/v2.1/"}]
    newest = f"2.{request.cloud.settings.compute_microversion}"
    version = {"id": "v2.1", "status": "CURRENT", "version": newest, "min_version": "2.1", "links": links}
    return Reply(200, {"version": version} if versioned else {"versions": [version]})


@nova.route("PUT", "/os-quota-sets/{}")
def set_quota(request: Request, project_id: str) -> Reply:
    request.require_admin("os_compute_api:os-quota-sets:update")
    QUOTAS.check_use(request.body("quota_set"), QUOTAS.used(request.cloud, project_id))
    return Reply(200, {"quota_set": QUOTAS.set(request.cloud, project_id, request.body("quota_set"))})


def invalid(field: str, value: object, reason: str) -> Refusal:
    return Refusal(400, f"Invalid input for field/attribute {field}. Value: {value}. {reason}")


def check_fields(request: Request, name: str, body: Row, since: dict[str, int], *required: str) -> None:
    """`since` gives each allowed field the microversion that brought it."""
    for field in required:
        if field not in body:
            raise invalid(name, body, f"'{field}' is a required property")
    for field in body:
        if field not in since or request.version < since[field]:
            raise invalid(name, body, f"Additional properties are not allowed ('{field}' was unexpected)")


def with_files(request: Request, since: dict[str, int], body: Row) -> dict[str, int]:
    """The fields of a boot or a rebuild, which had `personality` until 2.57."""
    if request.version >= 57:
        return since
    files, project = body.get("personality", []), request.caller.project_id
    if files and QUOTAS.exceeded(request.cloud, project, injected_files=len(files)):
        raise Refusal(403, "Personality file limit exceeded")
    if any(
        QUOTAS.exceeded(request.cloud, project, injected_file_content_bytes=len(each["contents"])) for each in files
    ):
        raise Refusal(403, "Personality file content exceeds maximum")
    return since | {"personality": 1}


def check_text(field: str, value: object, shortest: int = 0, longest: int = 255) -> None:
    if not isinstance(value, str):
        raise invalid(field, value, f"{value!r} is not of type 'string'")
    if not shortest <= len(value) <= longest:
        raise invalid(field, value, f"{value!r} is too {'short' if len(value) < shortest else 'long'}")


@nova.route("GET", "/os-quota-sets/{}(/detail)?")
def show_quota(request: Request, project_id: str, detail: str | None) -> Reply:
    """As in Nova, `key_pairs` and `server_group_members` always show no use."""
    if not request.caller.owns({"project_id": project_id}):
        request.require_admin("os_compute_api:os-quota-sets:show")
    read = QUOTAS.details if detail else QUOTAS.limits
    return Reply(200, {"quota_set": {"id": project_id, **read(request.cloud, project_id)}})


@nova.route("GET", "/limits")
def limits(request: Request) -> Reply:
    details = QUOTAS.details(request.cloud, request.caller.project_id)
    absolute: dict[str, int] = {}
    for key, (limit, use) in LIMIT_NAMES.items():
        absolute |= {limit: details[key]["limit"]} | ({use: details[key]["in_use"]} if use else {})
    if request.version < 57:
        absolute["maxPersonality"] = details["injected_files"]["limit"]
        absolute["maxPersonalitySize"] = details["injected_file_content_bytes"]["limit"]
    return Reply(200, {"limits": {"rate": [], "absolute": absolute}})
