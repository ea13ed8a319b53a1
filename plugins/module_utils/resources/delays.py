"""The types that only take time, or fail on request: for pacing a template, and for rehearsing failures."""

from __future__ import annotations

import random
from typing import Any

from ..errors import HearthError
from ..values import UNKNOWN
from .base import Effect
from .schema import Prop, Properties
from .subject import Subject
from .values import StateOnly
from .world import World

_SECONDS = Prop("number", "update", default=0, minimum=0)
_ENGINE_LOAD = {
    **dict.fromkeys(("attr_wait_secs", "constraint_prop_secs"), Prop("number", "nothing")),
    **dict.fromkeys(("client_name", "entity_name"), Prop(change="nothing")),
}


def _wait(subject: Subject, seconds: float) -> None:
    """A negative time is for ever, which is until the run's deadline."""
    if seconds > 0:
        subject.cloud.sleep(seconds)
    elif seconds < 0:
        for _ in subject.world.rounds("a wait without end"):
            pass


class Delay(StateOnly):
    name = "OS::Heat::Delay"
    properties = {
        "min_wait": _SECONDS,
        "max_jitter": _SECONDS,
        "jitter_multiplier": Prop("number", "update", default=1.0, minimum=0),
        "actions": Prop(
            "list", "update", default=["CREATE"], item=Prop(choices=("CREATE", "DELETE", "SUSPEND", "RESUME"))
        ),
    }

    def _delay(self, subject: Subject, action: str) -> None:
        given = subject.properties
        if action in given["actions"]:
            _wait(subject, given["min_wait"] + given["max_jitter"] * given["jitter_multiplier"] * random.random())

    def settle(self, subject: Subject) -> None:
        self._delay(subject, "CREATE")

    def delete(self, subject: Subject) -> None:
        self._delay(subject, "DELETE")


class TestResource(StateOnly):
    name = "OS::Heat::TestResource"
    properties = {
        "value": Prop(change="update", default="test_string"),
        "update_replace_value": Prop(),
        "update_replace": Prop("boolean", "update", default=False),
        "fail": Prop("boolean", "update", default=False),
        "wait_secs": Prop("number", "update", default=0),
        "action_wait_secs": Prop("map", "update", fields=dict.fromkeys(("create", "update", "delete"), Prop("number"))),
        **_ENGINE_LOAD,
    }
    attributes = ("output",)

    def prepare(self, properties: Properties, world: World) -> Properties:
        for name in _ENGINE_LOAD:
            if properties[name]:
                world.warn(f"{name} of {self.name} has no effect: it only puts load on Heat's own engine.")
        return properties

    def effect(self, subject: Subject) -> Effect:
        if "value" in subject.changed and subject.properties["update_replace"]:
            return Effect("replace", super().effect(subject).forcing | {"value"})
        return super().effect(subject)

    def predict(self, subject: Subject, name: str | None) -> Any:
        return UNKNOWN if name is None else self.attribute(subject, name)

    def attribute(self, subject: Subject, name: str) -> Any:
        return subject.declared["value"] if name == "output" else None

    def ailment(self, subject: Subject) -> str | None:
        return "it was told to fail" if subject.record.phase == "creating" and subject.before["fail"] else None

    def _act(self, subject: Subject, action: str) -> None:
        given = subject.properties
        seconds = (given["action_wait_secs"] or {}).get(action)
        _wait(subject, given["wait_secs"] if seconds is None else seconds)
        if given["fail"] and action != "delete" and not subject.restoring:
            raise HearthError("Test Resource failed, as its property fail asks")

    def settle(self, subject: Subject) -> None:
        self._act(subject, "create")

    def update(self, subject: Subject) -> None:
        if "value" in subject.changed:
            self._act(subject, "update")

    def delete(self, subject: Subject) -> None:
        self._act(subject, "delete")


TYPES = (Delay(), TestResource())
