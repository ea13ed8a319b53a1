"""A cloud whose operator keeps from members all that a stack can do without, and subnet pools too.

Each rule is one that the service's own policy file lets an operator change: see `policies` in Nova and Cinder, and
`conf/policies` in Neutron.
"""

from functools import partial

from ...web import Proceed, Reply, Request, intercept

RULES = {
    r"^neutron POST /v2\.0/subnetpools": "create_subnetpool",
    r"^neutron GET /v2\.0/quotas": "get_quota",
    r"^nova GET .*/os-quota-sets/": "os_compute_api:os-quota-sets:detail",
    r"^nova GET .*/os-instance-actions": "os_compute_api:os-instance-actions:list",
    r"^nova GET .*/os-extra_specs": "os_compute_api:os-flavor-extra-specs:index",
    r"^cinder GET .*/os-quota-sets/": "volume_extension:quotas:show",
    r"^cinder \w+ .*/backups": "backup:get_all",
    r"^cinder GET .*/messages": "message:get_all",
}


def _for_admins(rule: str, request: Request, proceed: Proceed) -> Reply:
    if request.caller.user_id:
        request.require_admin(rule)
    return proceed(request)


for _calls, _rule in RULES.items():
    intercept("strict_policy", _calls)(partial(_for_admins, _rule))


@intercept("strict_policy", r"^nova GET .*/(flavors|servers)(/detail|/[^/]+)?$")
def hide_extra_specs(request: Request, proceed: Proceed) -> Reply:
    reply = proceed(request)
    shown = [each for key in ("flavors", "servers") for each in reply.body.get(key, ())]
    shown += [reply.body[key] for key in ("flavor", "server") if key in reply.body]
    for each in () if request.caller.admin else shown:
        each.pop("extra_specs", None)
        if "flavor" in each:
            each["flavor"] = {name: value for name, value in each["flavor"].items() if name != "extra_specs"}
    return reply
