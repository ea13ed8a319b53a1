"""QoS policies and their rules."""

from ...cloud import Row, new_id
from ...web import Refusal, Reply, Request
from .api import Collection, forbidden, neutron
from .networks import NETWORKS
from .ports import PORTS

RULE_DEFAULTS: dict[str, Row] = {
    "bandwidth_limit": {"max_burst_kbps": 0, "direction": "egress"},
    "dscp_marking": {},
    "minimum_bandwidth": {"direction": "egress"},
    "minimum_packet_rate": {"direction": "egress"},
}


class Policies(Collection):
    singular = "policy"
    defaults = {"name": "", "shared": False, "is_default": False}
    computed = {"rules": []}
    extensions = ("qos", "qos-bw-limit-direction", "qos-pps-minimum")
    first_revision = 0
    missing = "QoS policy {id} could not be found."

    def __init__(self) -> None:
        super().__init__()
        self.title = "QosPolicy"

    def path(self) -> str:
        return "qos/policies"

    def build(self, request: Request, row: Row, given: Row) -> None:
        if not request.caller.admin:
            raise forbidden("create_policy")

    def release(self, request: Request, row: Row) -> None:
        for kind in (NETWORKS, PORTS):
            for user in request.cloud[kind]:
                if user["qos_policy_id"] == row["id"]:
                    reason = f"QoS Policy {row['id']} is used by {kind.singular} {user['id']}."
                    raise Refusal(409, reason, "QosPolicyInUse")


@neutron.route("GET POST PUT DELETE", f"/qos/policies/{{}}/({'|'.join(RULE_DEFAULTS)})_rules(?:/{{}})?")
def rules(request: Request, policy_id: str, kind: str, key: str | None) -> Reply:
    policy, noun = POLICIES.get(request, policy_id), f"{kind}_rule"
    alike = [rule for rule in policy["rules"] if rule["type"] == kind]
    rule = next((rule for rule in alike if rule["id"] == key), None)
    if key and rule is None:
        raise Refusal(404, f"QoS rule {key} for policy {policy_id} could not be found.", "QosRuleNotFound")
    if request.method == "GET":
        return Reply(200, {noun: _view(rule)} if rule else {f"{noun}s": [_view(each) for each in alike]})
    if not request.caller.admin:
        raise forbidden(f"create_policy_{noun}")
    others = [each for each in policy["rules"] if each is not rule]
    if request.method == "DELETE":
        POLICIES.save(request.cloud, policy, {"rules": others})
        return Reply(204)
    new = (rule or {"id": new_id(), "type": kind, "qos_policy_id": policy_id, **RULE_DEFAULTS[kind]}) | request.body(
        noun
    )
    if any(each is not rule and each.get("direction") == new.get("direction") for each in alike):
        reason = f"Rule {kind} conflicts with rule which already exists in QoS Policy {policy_id}."
        raise Refusal(409, reason, "QoSRulesConflict")
    POLICIES.save(request.cloud, policy, {"rules": [*others, new]})
    return Reply(200 if rule else 201, {noun: _view(new)})


def _view(rule: Row) -> Row:
    return {name: value for name, value in rule.items() if name not in ("type", "qos_policy_id")}


POLICIES = Policies()
