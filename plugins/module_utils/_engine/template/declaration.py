"""A resource on its way through the expansion, whether a template names it or a group stamps it out."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from ..values import Secret, Unknown, is_known, reveal
from .calls import Misuse
from .coercion import to_number, type_name
from .document import Definition
from .evaluation import Evaluator, NotKnown, as_map, placed
from .loader import Marked, place_in
from .problems import Place, Problem, TemplateError, hint
from .scope import Reading, Scope, Written

T = TypeVar("T")
DeletionPolicy = Literal["Delete", "Retain", "Snapshot"]
_POLICIES: Mapping[str, DeletionPolicy] = {"Delete": "Delete", "Retain": "Retain", "Snapshot": "Snapshot"}


@dataclass(eq=False)
class Declaration:
    name: str
    address: str
    type: str
    """As it is written."""
    place: Place
    written: Written
    """Its properties."""
    properties: Callable[[Reading], dict[str, Any]]
    """Raises TemplateError and NotKnown."""
    metadata: Callable[[Reading], Any] | None = None
    update_policy: Mapping[str, Any] = field(default_factory=dict)
    depends_on: tuple[str, ...] = ()
    deletion_policy: DeletionPolicy = "Delete"
    external_id: str | None = None
    description: str | None = None

    def place_of(self, key: str) -> Place:
        data = self.written.data
        return place_in(self.place.file, data, key) if isinstance(data, Marked) and key in data else self.place


def declaration_of(definition: Definition, scope: Scope, needs: Collection[str], now: Reading) -> Declaration:
    parts, address = definition.parts, scope.address_of(definition.name)

    def part(reading: Reading, key: str) -> dict[str, Any]:
        with placed(place_in(definition.place.file, parts, key), address):
            value = Evaluator(scope, reading, address).properties(parts.get(key))
            reading.budget.measure(value)
            return as_map(value, key)

    resource = Declaration(
        name=definition.name,
        address=address,
        type=parts["type"],
        place=definition.place,
        written=Written(scope, parts.get("properties")),
        properties=lambda reading: part(reading, "properties"),
        metadata=(lambda reading: part(reading, "metadata")) if parts.get("metadata") else None,
        depends_on=tuple(map(scope.address_of, needs)),
        description=parts.get("description"),
    )
    if "update_policy" in parts:
        resource.update_policy = part(now, "update_policy")
    if "deletion_policy" in parts:
        with placed(place_in(definition.place.file, parts, "deletion_policy"), address):
            written = Evaluator(scope, now, address).value(parts["deletion_policy"])
            resource.deletion_policy = deletion_policy(written, scope.document.dialect.since("2016-10-14"))
    if "external_id" in parts:
        with placed(place_in(definition.place.file, parts, "external_id"), address):
            resource.external_id = known_text(Evaluator(scope, now, address).value(parts["external_id"]), "external_id")
            if resource.external_id and needs:
                raise Misuse("a resource with an external_id cannot depend on others")
    return resource


def known_text(value: Any, what: str) -> str | None:
    if isinstance(value, Unknown):
        raise NotKnown(what, value)
    if isinstance(value, Secret):
        raise Misuse(f"{what} cannot come from a hidden value, since every plan shows it")
    if not isinstance(value, str | None):
        raise Misuse(f"{what} must be a string, not {type_name(value)}")
    return value


def deletion_policy(value: Any, small_letters: bool) -> DeletionPolicy:
    text = known_text(value, "deletion_policy")
    if text is None:
        return "Delete"
    policy = _POLICIES.get(text.title() if small_letters and text.islower() else text)
    if policy is None:
        raise Misuse(f"'{text}' is not a valid deletion policy: use {', '.join(_POLICIES)}")
    return policy


class Fields:
    """The properties of a group or a stack, or a map among them. What shapes the stack must be known now."""

    def __init__(self, resource: Declaration, data: Any, allowed: Collection[str], path: tuple[str, ...] = ()) -> None:
        self.resource = resource
        self.path = path
        with placed(self.place(""), resource.address):
            self.data = as_map(data, ".".join(path))
        problems = [
            Problem(f"unknown property '{self.label(key)}'.{hint(key, allowed)}", self.place(key), resource.address)
            for key in self.data
            if key not in allowed
        ]
        if problems:
            raise TemplateError(problems)

    def label(self, key: str) -> str:
        return ".".join((*self.path, key))

    def place(self, key: str) -> Place:
        return self.resource.place_of(self.path[0] if self.path else key)

    def error(self, key: str, fault: str) -> TemplateError:
        return TemplateError([Problem(f"{self.label(key)} {fault}", self.place(key), self.resource.address)])

    def require(self, *keys: str) -> None:
        for key in keys:
            if self.data.get(key) is None:
                raise self.error(key, "is required")

    def get(self, key: str, conversion: Callable[[Any], T], default: T) -> T:
        value = self.data.get(key)
        if not is_known(value):
            raise NotKnown(self.label(key), value)
        try:
            return default if reveal(value) is None else conversion(reveal(value))
        except ValueError as error:
            raise self.error(key, str(error)) from None

    def text(self, key: str) -> str:
        self.require(key)
        with placed(self.place(key), self.resource.address):
            return known_text(self.data[key], self.label(key)) or ""

    def number(self, key: str, default: float, least: float = 0) -> float:
        number = self.get(key, to_number, default)
        if number < least:
            raise self.error(key, f"must be at least {least}" if least else "must not be negative")
        if number > 2**53:
            raise self.error(key, "is too large")
        return number

    def whole(self, key: str, default: int, least: int = 0) -> int:
        number = self.number(key, default, least)
        if number % 1 or isinstance(number, bool):
            raise self.error(key, "must be a whole number (an integer)")
        return int(number)

    def items(self, key: str) -> list[Any]:
        value = self.data.get(key)
        if isinstance(value, Unknown):
            raise NotKnown(self.label(key), value)
        if isinstance(value, Secret):
            raise self.error(key, "cannot come from a hidden value, since every plan shows it")
        if not isinstance(value, list | None):
            raise self.error(key, f"must be a list, not {type_name(value)}")
        return value or []

    def map(self, key: str, allowed: Collection[str]) -> Fields:
        return Fields(self.resource, self.data.get(key), allowed, (*self.path, key))
