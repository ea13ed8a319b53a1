"""A type that only takes time, for pacing a template."""

from __future__ import annotations

import random

from ...model.facets import Suspendable
from ...model.resource import Resource
from ...model.schema import Prop
from ...tasks import Waiting, wait_out
from .state_only import StateOnly

_SECONDS = Prop("number", "update", default=0, minimum=0)


class Delay(StateOnly, Suspendable):
    name = "OS::Heat::Delay"
    properties = {
        "min_wait": _SECONDS,
        "max_jitter": _SECONDS,
        "jitter_multiplier": Prop("number", "update", default=1.0, minimum=0),
        "actions": Prop(
            "list", "update", default=["CREATE"], item=Prop(choices=("CREATE", "DELETE", "SUSPEND", "RESUME"))
        ),
    }

    def _delay(self, resource: Resource, action: str) -> Waiting[None]:
        given = resource.properties
        if action in given["actions"]:
            yield from resource.cloud.nap(
                given["min_wait"] + given["max_jitter"] * given["jitter_multiplier"] * random.random()
            )

    def finish_create(self, resource: Resource) -> Waiting[None]:
        return self._delay(resource, "CREATE")

    def delete(self, resource: Resource) -> None:
        wait_out(self._delay(resource, "DELETE"))

    def can_suspend(self, resource: Resource) -> bool:
        return "SUSPEND" in resource.properties["actions"]

    def can_resume(self, resource: Resource) -> bool:
        return "RESUME" in resource.properties["actions"]

    def suspend(self, resource: Resource) -> None:
        wait_out(self._delay(resource, "SUSPEND"))

    def resume(self, resource: Resource) -> None:
        wait_out(self._delay(resource, "RESUME"))
