"""QoS policies."""

from __future__ import annotations

from ...cloud.kinds import KINDS
from ...model.schema import NAME, Prop
from ..shared.rest import TENANT, RestType


class QoSPolicy(RestType):
    name = "OS::Neutron::QoSPolicy"
    kind = "qos_policy"
    extension = "qos"
    endpoint = KINDS["qos_policy"]
    probed = False
    properties = {
        "name": NAME,
        "description": Prop(change="update", reset=""),
        "shared": Prop("boolean", "update", default=False),
        "tenant_id": TENANT,
    }
    attributes = ("rules",)
