"""What the quota APIs have beyond reading and setting: the defaults, a reset, and Octavia's."""

from functools import partial

from ..quotas import Quotas
from ..web import Reply, Request
from .cinder import api as cinder
from .neutron import api as neutron
from .nova import api as nova
from .octavia.api import octavia

OCTAVIA = Quotas(
    "octavia", load_balancer=-1, listener=-1, pool=-1, member=-1, health_monitor=-1, l7policy=-1, l7rule=-1
)
SPELLINGS = {"loadbalancer": "load_balancer", "healthmonitor": "health_monitor"}


def _defaults(quotas: Quotas, key: str, request: Request, project_id: str) -> Reply:
    return Reply(200, {key: quotas.limits(request.cloud, "")})


def _reset(quotas: Quotas, status: int, request: Request, project_id: str) -> Reply:
    request.require_admin("delete_quota")
    quotas.reset(request.cloud, project_id)
    return Reply(status)


for _service, _quotas, _path, _word, _key, _status in (
    (nova.nova, nova.QUOTAS, "/os-quota-sets/{}", "defaults", "quota_set", 202),
    (cinder.cinder, cinder.QUOTAS, "/os-quota-sets/{}", "defaults", "quota_set", 200),
    (neutron.neutron, neutron.QUOTAS, "/quotas/{}", "default", "quota", 204),
    (octavia, OCTAVIA, "/quotas/{}", "default", "quota", 202),
):
    _service.route("GET", f"{_path}/{_word}")(partial(_defaults, _quotas, _key))
    _service.route("DELETE", _path)(partial(_reset, _quotas, _status))


@octavia.route("GET PUT", "/quotas/{}")
def of_octavia(request: Request, project_id: str) -> Reply:
    if request.method == "PUT" or not request.caller.owns({"project_id": project_id}):
        request.require_admin("os_load-balancer_api:quota:put")
    if request.method == "PUT":
        given = {SPELLINGS.get(name, name): limit for name, limit in request.body("quota").items()}
        OCTAVIA.set(request.cloud, project_id, given)
    limits = OCTAVIA.limits(request.cloud, project_id)
    more = {new: limits[old] for new, old in SPELLINGS.items()} | dict.fromkeys(("project_id", "tenant_id"), project_id)
    return Reply(202 if request.method == "PUT" else 200, {"quota": limits | more})
