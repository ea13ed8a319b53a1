"""The types that hold a value in the state, and nothing in the cloud."""

from __future__ import annotations

import secrets
import string
import uuid
from typing import Any

from ..template.coercion import to_boolean, to_number, to_string
from ..values import UNKNOWN, Secret, Unknown, conceal, is_known, reveal
from .base import ResourceType
from .collections import Body
from .schema import Invalid, Prop, Properties
from .subject import Subject
from .world import World

_ALPHABETS = {
    "lettersdigits": string.ascii_letters + string.digits,
    "letters": string.ascii_letters,
    "lowercase": string.ascii_lowercase,
    "uppercase": string.ascii_uppercase,
    "digits": string.digits,
    "hexdigits": string.digits + "ABCDEF",
    "octdigits": string.octdigits,
}
_AT_LEAST = Prop("integer", default=1, minimum=1, maximum=512)


class StateOnly(ResourceType):
    """Its id looks like the cloud's own, since templates pass it where those go."""

    def create(self, subject: Subject) -> Body:
        return {"id": str(uuid.uuid5(uuid.NAMESPACE_OID, subject.record.key))}

    def attribute(self, subject: Subject, name: str) -> Any:
        return subject.data.get(name)


class RandomString(StateOnly):
    name = "OS::Heat::RandomString"
    properties = {
        "length": Prop("integer", default=32, minimum=1, maximum=512),
        "sequence": Prop(choices=tuple(_ALPHABETS)),
        "character_classes": Prop(
            "list",
            item=Prop(
                "map", fields={"class": Prop(default="lettersdigits", choices=tuple(_ALPHABETS)), "min": _AT_LEAST}
            ),
        ),
        "character_sequences": Prop(
            "list", item=Prop("map", fields={"sequence": Prop(required=True), "min": _AT_LEAST})
        ),
        "salt": Prop(),
    }
    attributes = ("value",)

    def prepare(self, properties: Properties, world: World) -> Properties:
        classes, sequence = properties["character_classes"], properties["sequence"]
        if sequence is not None and not isinstance(classes, Unknown):
            classes = [*(reveal(classes) or []), {"class": sequence, "min": 1}]
        if classes is None:
            classes = [{"class": "lettersdigits", "min": 1}]
        properties = properties | {"character_classes": classes, "sequence": None}
        if is_known(properties):
            plain = reveal(properties)
            alphabets = self._alphabets(plain)
            if not alphabets or not all(alphabet for alphabet, _ in alphabets):
                raise Invalid("there are no characters to choose from", "character_classes")
            if sum(least for _, least in alphabets) > plain["length"]:
                raise Invalid("length is smaller than the minimums of the character classes and sequences", "length")
        return properties

    def _alphabets(self, properties: Properties) -> list[tuple[str, int]]:
        classes = [(_ALPHABETS[each["class"]], each["min"]) for each in properties["character_classes"]]
        return classes + [(each["sequence"], each["min"]) for each in properties["character_sequences"] or []]

    def reserve(self, subject: Subject) -> None:
        alphabets = self._alphabets(subject.properties)
        chosen = [secrets.choice(alphabet) for alphabet, least in alphabets for _ in range(least)]
        everything = sorted({character for alphabet, _ in alphabets for character in alphabet})
        chosen += [secrets.choice(everything) for _ in range(subject.properties["length"] - len(chosen))]
        secrets.SystemRandom().shuffle(chosen)
        subject.data["value"] = Secret("".join(chosen))

    def reference(self, subject: Subject) -> Any:
        return subject.data.get("value", UNKNOWN)


def _to_list(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise ValueError("it is not a list")
    return value


def _to_map(value: Any) -> Any:
    if not isinstance(value, dict):
        raise ValueError("it is not a map")
    return value


class Value(StateOnly):
    name = "OS::Heat::Value"
    _CONVERSIONS = {
        "string": to_string,
        "number": to_number,
        "comma_delimited_list": _to_list,
        "json": _to_map,
        "boolean": to_boolean,
    }
    properties = {
        "value": Prop("any", "update", required=True),
        "type": Prop(change="update", choices=tuple(_CONVERSIONS)),
    }
    attributes = ("value",)

    def prepare(self, properties: Properties, world: World) -> Properties:
        value, kind = properties["value"], reveal(properties["type"])
        if kind is None or value is None or isinstance(value, Unknown):
            return properties
        if isinstance(kind, Unknown):
            return properties | {"value": UNKNOWN}
        try:
            converted = self._CONVERSIONS[kind](value.value if isinstance(value, Secret) else value)
        except ValueError as error:
            raise Invalid(f"value is not of type {kind}: {error}", "value") from None
        return properties | {"value": conceal(converted) if isinstance(value, Secret) else converted}

    def predict(self, subject: Subject, name: str | None) -> Any:
        return UNKNOWN if name is None else self.attribute(subject, name)

    def attribute(self, subject: Subject, name: str) -> Any:
        return subject.declared["value"] if name == "value" else None


class Nothing(StateOnly):
    """Stands in for a resource that an environment switches off: it takes any property and has any attribute."""

    name = "OS::Heat::None"
    takes_anything = True

    def predict(self, subject: Subject, name: str | None) -> Any:
        return UNKNOWN if name is None else None


class ScalingPolicy(StateOnly):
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
    }
    attributes = ("alarm_url", "signal_url")

    def prepare(self, properties: Properties, world: World) -> Properties:
        kind = reveal(properties["adjustment_type"])
        if properties["min_adjustment_step"] is not None and kind in ("change_in_capacity", "exact_capacity"):
            raise Invalid("min_adjustment_step needs adjustment_type percent_change_in_capacity", "min_adjustment_step")
        return properties

    @staticmethod
    def adjusted(policy: Properties, size: int) -> int:
        """The size that the policy asks for, before the group's limits."""
        amount = policy["scaling_adjustment"]
        if policy["adjustment_type"] == "exact_capacity":
            return int(amount)
        if policy["adjustment_type"] == "percent_change_in_capacity":
            share = size * amount / 100
            # A fraction is dropped, but never down to nothing.
            step = max(int(abs(share)), int(share != 0), policy["min_adjustment_step"] or 0)
            amount = step if amount > 0 else -step
        return size + int(amount)

    def predict(self, subject: Subject, name: str | None) -> Any:
        return UNKNOWN if name is None else self.attribute(subject, name)

    def attribute(self, subject: Subject, name: str) -> Any:
        if name == "show":
            return None
        address = subject.record.address
        subject.world.warn(
            f"{address}: no service stands behind {name}. Apply the policy with stack_scale and policy: {address}."
        )
        # The .invalid domain never resolves, so a guest that calls the URL reaches nobody.
        return f"https://stack-scale.invalid/{subject.world.label}/{address}"


TYPES = (RandomString(), Value(), Nothing(), ScalingPolicy())
