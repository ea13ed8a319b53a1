"""From a resource's properties as written to their checked form, with ids for names."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any

from ..cloud.call_errors import Unsupported
from ..cloud.identity import is_project_id
from ..cloud.kinds import kind_of
from ..cloud.lookup import Ambiguous, NoSuchObject
from ..model.context import Context
from ..model.resource_type import ResourceType
from ..model.schema import Checker, Invalid, LookUp, Properties
from ..template.nodes import Leaf, Values
from ..template.problems import Problem, TemplateError
from ..values import UNKNOWN, Unknown, bare_id, scrub, secret_texts


class Resolver:
    """Looks up one resource's names. A name keeps the id that it had, unless `doubts` its kind."""

    def __init__(
        self,
        context: Context,
        pins: Mapping[str, Any],
        promised: Mapping[tuple[str, str], Any] | None = None,
        doubts: Callable[[str], bool] = lambda kind: False,
    ) -> None:
        self._context, self._pins, self._doubts = context, pins, doubts
        self._promised = promised or {}
        self.found: dict[str, Any] = {}
        self.missed: set[tuple[str, str]] = set()

    def __call__(self, kind: str, name: str) -> Any:
        name = bare_id(name)
        key = f"{kind}:{name}"
        if is_project_id(kind, name) or self._is_own_id(kind, name):
            return name
        if key not in self.found:
            id = self._look_up(kind, name, self._pinned(kind, name))
            self.found[key] = bare_id(id) if isinstance(id, str) else id
        return self.found[key]

    def _is_own_id(self, kind: str, name: str) -> bool:
        return self._context.index.find(kind, name) is not None or (kind, name) in self._context.outlook.planned

    def _pinned(self, kind: str, name: str) -> Any:
        ids = [id for key, id in self._pins.items() if key.startswith(f"{kind}:")]
        return self._pins.get(f"{kind}:{name}") or (name if name in ids else None)

    def _look_up(self, kind: str, name: str, pinned: Any) -> Any:
        context, promised = self._context, self._promised.get((kind, name))
        if context.offline:
            return name or "the project's network"
        if context.index.find(kind_of(kind), pinned) is not None:
            return promised or pinned
        if isinstance(pinned, Unknown) or (
            pinned and not (self._doubts(kind) and has_gone(context, kind_of(kind), pinned))
        ):
            return pinned
        if promised is None and context.foresight.awaits(kind, name):
            return UNKNOWN
        try:
            id = context.lookups.id_of(kind, name)
        except (NoSuchObject, Ambiguous, Unsupported) as error:
            if promised is not None:
                return promised
            self.missed.add((kind, name))
            raise Invalid(str(error)) from None
        return promised if promised and context.index.find(kind, id) else id


def has_gone(context: Context, kind: str, id: str) -> bool:
    found = context.lookups.get(kind, id)
    return found is None or found.get("status") == "deactivated"


def _as_written(leaf: Leaf, mistake: Invalid) -> str:
    """In the words of the type that the template names."""
    if not (written := leaf.spelling.get(mistake.name)):
        return str(mistake)
    message, found = re.subn(rf"^property {re.escape(mistake.name)}\S*", f"property {written}", str(mistake))
    return message if found else f"{message.rstrip('.')} ({written} stands for {mistake.name})"


def located(leaf: Leaf, mistakes: list[Invalid], properties: Any) -> TemplateError:
    secrets = secret_texts(properties)
    return TemplateError(
        Problem(scrub(_as_written(leaf, one), secrets), leaf.place_of(one.name), leaf.address) for one in mistakes
    )


def _check(
    type: ResourceType, given: Properties, look_up: LookUp, context: Context, leaf: Leaf, internal: Properties
) -> Properties:
    nulls = {name: value for name, value in type.null_means.items() if name in given and given[name] is None}
    checker = Checker(look_up)
    table = {name: prop for name, prop in type.properties.items() if name not in internal}
    properties = checker.table(table, given | nulls) | internal
    if checker.problems:
        raise located(leaf, checker.problems, given)
    try:
        return type.prepare(properties, context)
    except Invalid as mistake:
        raise located(leaf, [mistake], given) from None


def resolve(type: ResourceType, leaf: Leaf, values: Values, look_up: LookUp, context: Context) -> Properties:
    if type.takes_anything:
        return {}
    given = leaf.properties(values)
    description = type.properties.get("description")
    if leaf.description and description and description.change == "update":
        given = {"description": leaf.description} | given
    return _check(type, given, look_up, context, leaf, leaf.internal(values) if leaf.internal else {})
