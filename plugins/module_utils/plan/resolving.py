"""From a resource's properties as written to their checked form, with ids for names."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ..cloud.errors import Unsupported
from ..cloud.lookup import Ambiguous, NoSuchObject
from ..resources.base import ResourceType
from ..resources.schema import Checker, Invalid, LookUp, Properties
from ..resources.world import World
from ..template.nodes import Leaf, Values
from ..template.problems import Problem, TemplateError
from ..values import Unknown, scrub, secret_texts

ONLY_NETWORK = "only network"
"""A kind of look-up: the network of a server that names none."""


def kind_of(lookup: str) -> str:
    return "network" if lookup == ONLY_NETWORK else lookup


class Resolver:
    """Looks up one resource's names. A name keeps the id that it had, unless `doubts` its kind."""

    def __init__(
        self,
        world: World,
        pins: Mapping[str, Any],
        promised: Mapping[tuple[str, str], Any] | None = None,
        doubts: Callable[[str], bool] = lambda kind: False,
    ) -> None:
        self._world, self._pins, self._doubts = world, pins, doubts
        self._promised = promised or {}
        self.found: dict[str, Any] = {}
        self.missed: set[tuple[str, str]] = set()

    def __call__(self, kind: str, name: str) -> Any:
        key = f"{kind}:{name}"
        if self._is_own_id(kind, name):
            return name
        if key not in self.found:
            self.found[key] = self._look_up(kind, name, self._pinned(kind, name))
        return self.found[key]

    def _is_own_id(self, kind: str, name: str) -> bool:
        return self._world.record_with_id(kind, name) is not None or (kind, name) in self._world.outlook.planned

    def _pinned(self, kind: str, name: str) -> Any:
        ids = [id for key, id in self._pins.items() if key.startswith(f"{kind}:")]
        return self._pins.get(f"{kind}:{name}") or (name if name in ids else None)

    def _look_up(self, kind: str, name: str, pinned: Any) -> Any:
        world, promised = self._world, self._promised.get((kind, name))
        if world.offline:
            return name or "the project's network"
        if world.record_with_id(kind_of(kind), pinned) is not None:
            return promised or pinned
        if isinstance(pinned, Unknown) or (
            pinned and not (self._doubts(kind) and has_gone(world, kind_of(kind), pinned))
        ):
            return pinned
        try:
            found = world.lookups.only_network() if kind == ONLY_NETWORK else world.lookups.find(kind, name)
        except (NoSuchObject, Ambiguous, Unsupported) as error:
            if promised is not None:
                return promised
            self.missed.add((kind, name))
            raise Invalid(str(error), "networks" if kind == ONLY_NETWORK else "") from None
        id = found["name" if kind == "keypair" else "id"]
        return promised if promised and world.record_with_id(kind, id) else id


def has_gone(world: World, kind: str, id: str) -> bool:
    found = world.lookups.get(kind, id)
    return found is None or found.get("status") == "deactivated"


def located(leaf: Leaf, mistakes: list[Invalid], properties: Any) -> TemplateError:
    secrets = secret_texts(properties)
    return TemplateError(
        Problem(scrub(str(each), secrets), leaf.place_of(each.name), leaf.address) for each in mistakes
    )


def _check(type: ResourceType, given: Properties, look_up: LookUp, world: World, leaf: Leaf) -> Properties:
    nulls = {name: value for name, value in type.null_means.items() if name in given and given[name] is None}
    checker = Checker(look_up)
    properties = checker.table(type.properties, given | nulls)
    if checker.problems:
        raise located(leaf, checker.problems, given)
    try:
        return type.prepare(properties, world)
    except Invalid as mistake:
        raise located(leaf, [mistake], given) from None


def resolve(type: ResourceType, leaf: Leaf, values: Values, look_up: LookUp, world: World) -> Properties:
    if type.takes_anything:
        return {}
    given = leaf.properties(values)
    description = type.properties.get("description")
    if leaf.description and description and description.change == "update":
        given = {"description": leaf.description} | given
    return _check(type, given, look_up, world, leaf)
