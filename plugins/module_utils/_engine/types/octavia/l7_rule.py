"""The rules of an L7 policy."""

from __future__ import annotations

from ...model.context import Context
from ...model.resource import Resource
from ...model.schema import ADMIN_STATE_UP, Invalid, Prop, Properties
from ...values import reveal
from .octavia_api import LISTENERS, POLICIES, Objects, rules_of
from .octavia_type import OctaviaType, balancer_above, parent_id


class L7Rule(OctaviaType):
    name = "OS::Octavia::L7Rule"
    kind = "rule"
    aliases = ("OS::Neutron::LBaaS::L7Rule",)
    named = False
    properties = {
        "l7policy": Prop(required=True, lookup="l7policy", api=""),
        "type": Prop(change="update", required=True, choices=("HOST_NAME", "PATH", "FILE_TYPE", "HEADER", "COOKIE")),
        "compare_type": Prop(
            change="update", required=True, choices=("REGEX", "STARTS_WITH", "ENDS_WITH", "CONTAINS", "EQUAL_TO")
        ),
        "key": Prop(change="update", reset=None),
        "value": Prop(change="update", required=True, minimum=1),
        "invert": Prop("boolean", "update", default=False),
        "admin_state_up": ADMIN_STATE_UP,
    }

    def source(self, resource: Resource) -> Objects:
        return rules_of(parent_id(resource, "l7policy"))

    def balancer(self, resource: Resource) -> str | None:
        policy = resource.cache.get(POLICIES, parent_id(resource, "l7policy"))
        return balancer_above(resource.context, LISTENERS, policy["listener_id"]) if policy else None

    def prepare(self, properties: Properties, context: Context) -> Properties:
        given = reveal(properties)
        if given["type"] in ("HEADER", "COOKIE") and not given["key"]:
            raise Invalid(f"type {given['type']} needs key", "type")
        if given["type"] == "FILE_TYPE" and given["compare_type"] in ("STARTS_WITH", "ENDS_WITH", "CONTAINS"):
            raise Invalid("type FILE_TYPE goes only with compare_type EQUAL_TO or REGEX", "compare_type")
        return properties
