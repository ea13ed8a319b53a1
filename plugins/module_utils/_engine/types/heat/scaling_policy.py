"""A change of size that `stack_scale` applies to a group."""

from __future__ import annotations

import re
from typing import Any
from urllib.parse import quote

from ...model.context import Context
from ...model.facets import ScalesGroup
from ...model.resource import Resource
from ...model.resource_type import Effect
from ...model.schema import Invalid, Prop, Properties
from ...values import reveal
from .state_only import Predictable

# The .invalid domain never resolves, so a guest that calls the URL reaches nobody.
NO_RECEIVER = "https://stack-scale.invalid/"


def is_policy_url(url: str) -> bool:
    return url.startswith(NO_RECEIVER) or bool(re.fullmatch(r"https?://[^?@]+\?hearth_policy=[^&]+", url))


class ScalingPolicy(Predictable, ScalesGroup):
    name = "OS::Heat::ScalingPolicy"
    properties = {
        "auto_scaling_group_id": Prop(required=True),
        "scaling_adjustment": Prop("number", "update", required=True),
        "adjustment_type": Prop(
            change="update",
            required=True,
            choices=("change_in_capacity", "exact_capacity", "percent_change_in_capacity"),
        ),
        "cooldown": Prop("number", "update"),
        "min_adjustment_step": Prop("integer", "update", minimum=0),
        "alarm_receiver": Prop(change="update", internal=True),
    }
    attributes = ("alarm_url", "signal_url")

    def prepare(self, properties: Properties, context: Context) -> Properties:
        adjustment = reveal(properties["adjustment_type"])
        if properties["min_adjustment_step"] is not None and adjustment in ("change_in_capacity", "exact_capacity"):
            raise Invalid("min_adjustment_step needs adjustment_type percent_change_in_capacity", "min_adjustment_step")
        return properties | ({"alarm_receiver": context.alarm_receiver} if context.alarm_receiver else {})

    def effect(self, resource: Resource) -> Effect:
        effect = super().effect(resource)
        if "alarm_receiver" in resource.changed:
            effect.reason = f"its URL becomes {self.alarm_url(resource)}"
        return effect

    def alarm_url(self, resource: Resource) -> str:
        context, address = resource.context, resource.record.address
        if receiver := resource.properties["alarm_receiver"]:
            return f"{receiver}/{quote(context.stack_name, safe='')}?hearth_policy={quote(address)}"
        return f"{NO_RECEIVER}{context.label}/{address}"

    def adjusted(self, policy: Properties, size: int) -> int:
        amount = policy["scaling_adjustment"]
        if policy["adjustment_type"] == "exact_capacity":
            return int(amount)
        if policy["adjustment_type"] == "percent_change_in_capacity":
            share = size * amount / 100
            # A fraction is dropped, but never down to nothing.
            step = max(int(abs(share)), int(share != 0), policy["min_adjustment_step"] or 0)
            amount = step if amount > 0 else -step
        return size + int(amount)

    def attribute(self, resource: Resource, name: str) -> Any:
        if name == "show":
            return None
        address = resource.record.address
        if not resource.properties["alarm_receiver"]:
            resource.context.warn(
                f"{address}: no service stands behind {name}. Apply the policy with stack_scale and policy: {address}. "
                f"For an alarm that names it, run the role autoscale on a schedule, or give alarm_receiver."
            )
        return self.alarm_url(resource)
