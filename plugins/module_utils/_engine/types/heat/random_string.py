"""A secret string that is drawn once."""

from __future__ import annotations

import secrets
import string
from typing import Any

from ...errors import HearthError
from ...model.context import Context
from ...model.importer import Importer, Origin
from ...model.resource import Resource
from ...model.schema import Invalid, Prop, Properties
from ...values import UNKNOWN, Secret, Unknown, is_known, reveal
from .state_only import StateOnly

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


class RandomString(StateOnly, Importer):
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

    def prepare(self, properties: Properties, context: Context) -> Properties:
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

    def reserve(self, resource: Resource) -> None:
        alphabets = self._alphabets(resource.properties)
        chosen = [secrets.choice(alphabet) for alphabet, least in alphabets for _ in range(least)]
        everything = sorted({character for alphabet, _ in alphabets for character in alphabet})
        chosen += [secrets.choice(everything) for _ in range(resource.properties["length"] - len(chosen))]
        secrets.SystemRandom().shuffle(chosen)
        resource.data["value"] = Secret("".join(chosen))

    def reference(self, resource: Resource) -> Any:
        return resource.data.get("value", UNKNOWN)

    def adopt(self, resource: Resource, origin: Origin) -> None:
        if not (value := origin.attribute("value")):
            raise HearthError(f"Heat does not tell the value of {resource.record.address}, so it cannot be adopted.")
        resource.data["value"] = Secret(value)
