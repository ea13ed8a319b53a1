"""Property tables, and the checking of a template's values against them."""

from __future__ import annotations

import ipaddress
import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from ..errors import HearthError, did_you_mean
from ..template.coercion import to_boolean, to_integer, to_number, to_string
from ..values import MASK, UNKNOWN, Secret, Unknown, conceal, copied, has_secret
from .markers import METADATA_KEY, STACK_KEY

Properties = dict[str, Any]
ValueType = Literal["string", "integer", "number", "boolean", "list", "map", "any"]
LookUp = Callable[[str, str], Any]
"""From a kind of object and its name or id to its id."""

KEEP: Any = object()


class Invalid(HearthError):
    """A mistake in a resource's properties. The plan adds the file, the line and the address."""

    def __init__(self, message: str, name: str = "") -> None:
        super().__init__(message)
        self.name = name


@dataclass(frozen=True)
class Prop:
    type: ValueType = "string"
    change: Literal["replace", "update", "nothing"] = "replace"
    """What a new value does to the object. `nothing` is for switches that only steer the engine."""
    required: bool = False
    default: Any = None
    choices: tuple[Any, ...] = ()
    minimum: float | None = None
    maximum: float | None = None
    format: Literal["ip", "cidr", "ip_or_cidr", "mac"] | None = None
    fields: Mapping[str, Prop] | None = None
    needs_a_field: bool = False
    item: Prop | None = None
    lookup: str | None = None
    """The kind of object, in `cloud.lookup`, whose name or id this is."""
    literals: tuple[str, ...] = ()
    """The values that name no object, and are not looked up."""
    url_of: tuple[str, ...] = ()
    """The kinds of object whose URLs it may hold. Those are sent as they are."""
    old_names: tuple[str, ...] = ()
    api: str | None = None
    """The API's name for it, where that differs. Empty: the type sends and reads it by itself."""
    reset: Any = KEEP
    """What to send when a template stops giving it."""
    unordered: bool = False
    additive: bool = False
    """Others may add items or keys: those are reported, and removed only under strict drift."""
    canonical: Callable[[Any], Any] | None = None
    """Maps the spellings of one known value to the same thing, for comparing."""
    reserved: tuple[str, ...] = ()
    """The keys of a free map that hold the marker."""
    detaches: bool = False
    """A new value may take an address or a link away, which needs a permit."""
    origin: bool = False
    """It names what the object was made from, and has no more need of."""
    secret: bool = False
    refused: str | None = None
    """Why it is not supported. Its default, or an empty value, is still accepted."""
    internal: bool = False
    """Filled in by the engine; no template may give it."""


Table = Mapping[str, Prop]

_SCALARS: dict[str, Callable[[Any], Any]] = {
    "string": to_string,
    "integer": to_integer,
    "number": to_number,
    "boolean": to_boolean,
}


def _mac(text: str) -> str:
    digits = re.sub(r"[-:.]", "", text).lower()
    if not re.fullmatch(r"[0-9a-f]{12}", digits):
        raise ValueError(text)
    return ":".join(digits[start : start + 2] for start in range(0, 12, 2))


def _cidr(text: str) -> str:
    if "/" not in text:
        raise ValueError(text)
    return str(ipaddress.ip_interface(text))


def _ip(text: str) -> str:
    return str(ipaddress.ip_address(text))


_FORMATS: dict[str, tuple[Callable[[str], str], str]] = {
    "ip": (_ip, "an IP address"),
    "cidr": (_cidr, "a CIDR"),
    "ip_or_cidr": (lambda text: _cidr(text) if "/" in text else _ip(text), "an IP address or a CIDR"),
    "mac": (_mac, "a MAC address"),
}


class Checker:
    """Coerces values, fills in defaults and turns names into ids. Mistakes collect in `problems`."""

    def __init__(self, look_up: LookUp) -> None:
        self._look_up = look_up
        self.problems: list[Invalid] = []

    def table(self, table: Table, given: Mapping[str, Any], path: str = "") -> Properties:
        given = dict(given)
        checked: Properties = {}
        for name, prop in table.items():
            if prop.internal:
                continue
            if prop.type == "any" and prop.required:
                checked[name] = given.pop(name) if name in given else self._complain(path + name, "is required")
                continue
            if not prop.old_names:
                value = given.pop(name, None)
                is_unset = value is None and prop.default is None and not prop.required
                checked[name] = None if is_unset else self._value(prop, value, path + name)
                continue
            spellings = {key: value for key in (name, *prop.old_names) if (value := given.pop(key, None)) is not None}
            meant = {key: value for key, value in spellings.items() if value != ""} or spellings
            if len(meant) > 1:
                self._complain(path + name, f"is given twice, as {' and '.join(meant)}")
            checked[name] = self._value(prop, next(iter(meant.values()), None), path + name)
        for name in given:
            known = [key for key, prop in table.items() if not prop.internal]
            self.problems.append(
                Invalid(f"unknown property '{path}{name}'.{did_you_mean(name, known)}", _top(f"{path}{name}"))
            )
        return checked

    def _complain(self, path: str, words: str) -> Unknown:
        self.problems.append(Invalid(f"property {path} {words}", _top(path)))
        return UNKNOWN

    def _value(self, prop: Prop, value: Any, path: str, hidden: bool = False) -> Any:
        if isinstance(value, Secret):
            checked = self._value(prop, value.value, path, hidden=True)
            return checked if checked is None or isinstance(checked, Unknown) else conceal(checked)
        if value in prop.literals:
            return value
        if value is None or (value == "" and (prop.lookup or prop.format)):
            return self._complain(path, "is required") if prop.required else self._default(prop, path)
        if prop.refused:
            if value in (prop.default, "", [], {}):
                return None
            return self._complain(path, f"is not supported: {prop.refused}")
        if isinstance(value, Unknown) or prop.type == "any":
            return value
        if prop.type == "list":
            return self._list(prop, value, path, hidden)
        if prop.type == "map":
            return self._map(prop, value, path, hidden)
        checked = self._scalar(prop, value, path, hidden or has_secret(value))
        return conceal(checked) if prop.secret and checked else checked

    def _default(self, prop: Prop, path: str) -> Any:
        if prop.refused or prop.default is None:
            return None
        return self._value(prop, copied(prop.default), path)

    def _list(self, prop: Prop, value: Any, path: str, hidden: bool) -> Any:
        if not isinstance(value, list):
            return self._complain(path, "must be a list")
        if prop.item is None:
            return value
        items = (
            self._value(prop.item, Secret(item) if hidden else item, f"{path}[{index}]")
            for index, item in enumerate(value)
        )
        return [item for item in items if item is not None]

    def _map(self, prop: Prop, value: Any, path: str, hidden: bool) -> Any:
        if not isinstance(value, dict):
            return self._complain(path, "must be a map")
        if taken := [key for key in prop.reserved if key in value]:
            return self._complain(path, f"cannot have the key '{taken[0]}', which holds the stack's marker")
        if prop.fields is None:
            return value
        if hidden:
            value = {key: Secret(item) for key, item in value.items()}
        checked = self.table(prop.fields, value, f"{path}.")
        if prop.needs_a_field and all(item is None for item in checked.values()):
            return self._complain(path, f"needs {' or '.join(prop.fields)}")
        return checked

    def _scalar(self, prop: Prop, value: Any, path: str, hidden: bool) -> Any:
        try:
            value = _SCALARS[prop.type](value)
        except ValueError as error:
            return self._complain(path, f"must be of type {prop.type}: {error}")
        quoted = MASK if hidden or prop.secret else repr(value)
        if prop.choices and value not in prop.choices:
            hint = "" if hidden else did_you_mean(value, prop.choices)
            return self._complain(path, f"is {quoted}, not one of {', '.join(map(str, prop.choices[:24]))}.{hint}")
        size, noun = (len(value), "characters") if isinstance(value, str) else (value, "")
        if prop.minimum is not None and size < prop.minimum:
            return self._complain(path, f"must be at least {prop.minimum} {noun}".strip())
        if prop.maximum is not None and size > prop.maximum:
            return self._complain(path, f"must be at most {prop.maximum} {noun}".strip())
        if prop.format:
            parse, expected = _FORMATS[prop.format]
            try:
                return parse(value)
            except ValueError:
                return self._complain(path, f"is {quoted}, which is not {expected}")
        return self._resolve(prop.lookup, value, path, hidden) if prop.lookup else value

    def _resolve(self, kind: str, name: str, path: str, hidden: bool) -> Any:
        try:
            return self._look_up(kind, name)
        except Invalid as error:
            return self._complain(path, f"names no single {kind}" if hidden else f"is wrong: {error}")


def references(table: Table, properties: Properties) -> Iterator[tuple[str, Prop, str]]:
    """Each id among the plain properties, with the name of its property and the Prop that says its kind."""

    def inside(prop: Prop, value: Any) -> Iterator[tuple[Prop, str]]:
        if prop.lookup and isinstance(value, str):
            yield prop, value
        elif prop.item and isinstance(value, list):
            yield from (found for item in value for found in inside(prop.item, item))
        elif prop.fields and isinstance(value, dict):
            yield from (found for name, field in prop.fields.items() for found in inside(field, value.get(name)))

    return ((name, *found) for name, prop in table.items() for found in inside(prop, properties.get(name)))


def _top(path: str) -> str:
    return re.split(r"[.\[]", path)[0]


def network_of_cidr(cidr: str) -> str:
    return str(ipaddress.ip_network(cidr, strict=False))


def text_map(values: Any) -> Any:
    """Metadata as Nova and Cinder hold it: JSON for what is not a string."""
    return {str(key): item if isinstance(item, str) else json.dumps(item) for key, item in values.items()}


NAME = Prop(change="update", reset=None)
TAGS = Prop("list", "update", default=[], item=Prop(), api="", unordered=True, additive=True)
METADATA = Prop("map", "update", default={}, additive=True, canonical=text_map, reserved=(METADATA_KEY, STACK_KEY))
ADMIN_STATE_UP = Prop("boolean", "update", default=True)
