"""A bundle as the resources that it stands for."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ..values import UNKNOWN, Secret, Unknown, conceal, is_known, reveal
from .binding import bind
from .bundle import Bundle
from .environment import Given
from .expander import CustomConstraint, Expander
from .library import Library
from .nodes import Container, Group, Identity, Leaf, Members, Output, Values
from .parameters import ParameterSchema
from .placeholders import with_unknowns
from .problems import LimitError, Place, Problem, TemplateError
from .resource_registry import Registry
from .scope import Mode, Scope


class Expansion:
    """Making one raises a TemplateError with every mistake that shows before any resource is known."""

    def __init__(
        self, bundle: Bundle, identity: Identity, *, unknown_parameters: bool = False, previews: bool = False
    ) -> None:
        """Where it only `previews`, a parameter may be another stack's output that is not known yet."""
        self._library = library = Library(bundle)
        self._identity = identity
        is_open = previews and library.is_open
        self._mode = Mode.SKETCH if unknown_parameters or is_open else Mode.EXACT
        self.parameter_values, problems = _first_look(library, identity, unknown_parameters, is_open)
        """As `get_param` gives them."""
        if problems:
            raise TemplateError(sorted(problems, key=lambda problem: _position(problem, bundle.template)))
        self.description = library.top.description
        self.parameter_schemas: dict[str, ParameterSchema] = library.top.parameters
        self.parameter_groups: list[dict[str, Any]] = library.top.parameter_groups
        self.parameters: dict[str, Any] = self._scope().pseudo_parameters | {
            name: _as_text(self.parameter_schemas[name].type, value) for name, value in self.parameter_values.items()
        }
        """As Heat shows them: text, with the pseudo parameters."""
        self.warnings: list[str] = library.warnings
        self.outputs: list[Output] = []
        self.custom_constraints: list[CustomConstraint] = []
        """(constraint, value, parameter, place), each value of a list by itself. A hidden one is a Secret."""
        self._immutable: list[tuple[str, str, Any, Place]] = []

    @property
    def has_secrets(self) -> bool:
        schemas = (schema for each in self._library.documents.values() for schema in each.parameters.values())
        return bool(self._library.bundle.secret_parameters) or any(schema.hidden for schema in schemas)

    def hooks(self, address: str) -> frozenset[str]:
        return Registry(self._library.environment.rules).hooks(address)

    def nodes(self, values: Values, members: Callable[[Group], Members]) -> Iterator[Leaf | Container]:
        expander, scope = Expander(self._library, self._identity, self._mode, values, members), self._scope()
        yield from expander.top(scope)
        self.outputs = expander.outputs(scope)
        self.custom_constraints = list(expander.constraints.values())
        self._immutable = [
            (address, name, each.parameters(expander.now)[name], schema.place)
            for address, each in expander.scopes.items()
            for name, schema in each.document.parameters.items()
            if schema.immutable
        ]

    def check_immutable(self, earlier: Bundle, members: Mapping[str, Sequence[str]]) -> None:
        """After `nodes`: refuses a new value for an immutable parameter, at any depth. `members` are by group."""
        if not self._immutable:
            return
        before = Expansion(earlier, self._identity)
        expander = before._sketcher(_NothingKnown(), members)
        for _ in expander.top(before._scope()):
            pass
        problems = []
        for address, name, value, place in self._immutable:
            scope = expander.scopes.get(address)
            old = scope.parameters(expander.now).get(name, UNKNOWN) if scope else UNKNOWN
            if is_known(old) and is_known(value) and reveal(old) != reveal(value):
                problems.append(Problem(f"parameter '{name}' is immutable, and cannot be changed", place, address))
        if problems:
            raise TemplateError(problems)

    def containers(self, values: Values, members: Mapping[str, Sequence[str]]) -> list[Container]:
        """The groups and nested stacks, as far as `values` tell. `members` are by group."""
        return [node for node in self._sketcher(values, members).top(self._scope()) if isinstance(node, Container)]

    def _sketcher(self, values: Values, members: Mapping[str, Sequence[str]]) -> Expander:
        def stored(group: Group) -> Members:
            return Members(tuple(members.get(group.address, ())))

        return Expander(self._library, self._identity, Mode.SKETCH, values, stored)

    def _scope(self) -> Scope:
        return Scope(self._library, self._library.top, self._identity, "", lambda _: self.parameter_values)


def missing_templates(bundle: Bundle) -> list[tuple[str, str, Place]]:
    """The computed references that the bundle has no file for, each with the file that holds it."""
    library = Library(bundle)
    _first_look(library, Identity("stack", "id"), unknown_parameters=True)
    return [(*key, place) for key, place in library.missing.items()]


def _first_look(
    library: Library, identity: Identity, unknown_parameters: bool, is_open: bool = False
) -> tuple[dict[str, Any], list[Problem]]:
    """The top-level parameters' values, and the mistakes."""
    plain, secret = library.bundle.parameters, library.bundle.secret_parameters
    if unknown_parameters or is_open:
        plain, secret = with_unknowns(plain), with_unknowns(secret)
    given = {
        **library.environment.parameters,
        **{name: Given(value) for name, value in plain.items() if value is not None},
        **{name: Given(conceal(value)) for name, value in secret.items() if value is not None},
    }
    values, problems = bind(library, library.top, given, may_lack=unknown_parameters)
    problems += library.environment.problems
    expander = Expander(library, identity, Mode.FIRST_LOOK, _NothingKnown(), lambda group: Members(()), problems)
    try:
        for _ in expander.top(Scope(library, library.top, identity, "", lambda _: values)):
            pass
    except LimitError as error:
        raise LimitError([*error.problems, *problems]) from None
    return values, problems


class _NothingKnown:
    def reference(self, address: str) -> Any:
        """Not every type's reference is an id, so not even that is taken for granted."""
        return UNKNOWN

    def attribute(self, address: str, name: str) -> Any:
        return UNKNOWN

    def attribute_names(self, address: str) -> Any:
        """None: not known, rather than none."""


def _position(problem: Problem, top: str) -> tuple[str, int]:
    place = problem.place
    return ("" if place.file == top else place.file, place.line or 0) if place else ("", 0)


def _as_text(type: str, value: Any) -> Any:
    if isinstance(value, Secret):
        return Secret(_as_text(type, value.value))
    if not is_known(value):
        return value if isinstance(value, Unknown) else UNKNOWN
    if type == "json":
        return json.dumps(value)
    return ",".join(value) if type == "comma_delimited_list" else str(value)
