"""Works out what part of a template is worth."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ..values import UNKNOWN, Secret, Unknown, conceal, has_secret, is_known, is_late, reveal
from .calls import Function, Misuse, follow, traced
from .coercion import type_name
from .limits import TooMuch
from .loader import place_in, plain
from .problems import LimitError, Place, Problem, TemplateError, collecting, hint
from .scope import Node, Reading, Scope
from .versions import Functions, Special

OMITTED = object()
"""What a two-argument `if` gives when its condition is false."""
_MAY_BE_OMITTED = object()
_FACADES = ("metadata", "deletion_policy", "update_policy")


@contextmanager
def placed(place: Place, address: str = "") -> Iterator[None]:
    """Turns what goes wrong inside into the user's error."""
    try:
        yield
    except Misuse as misuse:
        raise TemplateError([Problem(str(misuse), place, address)]) from None
    except TooMuch as excess:
        raise LimitError([Problem(str(excess), place, address)]) from None
    except RecursionError:
        message = "a value passes the limit of steps: it comes through too long a chain of references"
        raise LimitError([Problem(message, place, address)]) from None


def as_map(value: Any, what: str) -> dict[str, Any]:
    if isinstance(value, Secret) and isinstance(value.value, dict):
        return {key: Secret(item) for key, item in value.value.items()}
    if isinstance(value, Unknown):
        raise NotKnown(f"the keys of {what}", value)
    if value is None or value == Secret(None):
        return {}
    if not isinstance(value, dict):
        raise Misuse(f"{what} must be a map, not {type_name(value)}")
    return value


class NotKnown(Exception):
    """Something that shapes the stack depends on what only the run will learn. Its text names that."""

    def __init__(self, what: str, value: Any) -> None:
        super().__init__(what)
        self.is_late = is_late(value)


class Evaluator:
    def __init__(self, scope: Scope, reading: Reading, address: str) -> None:
        self.scope = scope
        self.reading = reading
        self.address = address
        self.dialect = scope.document.dialect
        self._open_conditions: list[str] = []

    def value(self, data: Any, table: Functions | None = None) -> Any:
        result = self._evaluate(data, self.dialect.functions if table is None else table)
        return None if result is OMITTED else UNKNOWN if result is _MAY_BE_OMITTED else result

    def properties(self, data: Any) -> Any:
        """Like `value`, but it finds the mistakes of all the keys."""
        if not isinstance(data, dict) or (len(data) == 1 and next(iter(data)) in self.dialect.functions):
            return self.value(data)
        result, problems = {}, list[Problem]()
        for key, item in data.items():
            with collecting(problems):
                if (value := self._evaluate(item, self.dialect.functions)) is not OMITTED:
                    result[key] = UNKNOWN if value is _MAY_BE_OMITTED else value
        if problems:
            raise TemplateError(problems)
        return result

    def condition(self, data: Any) -> bool | Unknown:
        """Which way a condition went is no secret: the plan shows its effect anyway."""
        return self._truth(self.value(data, self.dialect.condition_functions))

    def problem(self, call: dict[str, Any], message: str) -> Problem:
        name = next(iter(call))
        return Problem(f"{name}: {message}", place_in(self.scope.document.file, call, name), self.address)

    def check(self, name: str, function: Function | Special, written: Any) -> None:
        """The mistakes that show in a call as it is written. Raises Misuse."""
        dialect = self.dialect
        count = len(written) if isinstance(written, list) else 0
        if isinstance(function, Function):
            if function.check:
                function.check(written)
        elif function is Special.ATTRIBUTE:
            if count < (1 if dialect.since("2015-10-15") else 2) or (count > 2 and not dialect.hot):
                raise Misuse(f"takes a list: [resource, attribute{', path...' if dialect.hot else ''}]")
        elif function is Special.IF:
            if count != 3 and not (count == 2 and dialect.since("2021-04-16")):
                raise Misuse("takes a list: [condition, value if true, value if false]")
        elif function is Special.MAPPING and count != 3:
            raise Misuse("takes a list: [mapping, key, key]")
        elif function in (Special.AND, Special.OR) and count < 2:
            raise Misuse("takes a list of at least two conditions")
        elif function is Special.NOT and (written is None if dialect.hot else count != 1):
            raise Misuse("takes one condition" if dialect.hot else "takes a list of one condition")
        elif function is Special.FACADE and written not in (parts := self._facade_words(name)):
            raise Misuse(f"takes one of {', '.join(parts)}")
        elif function is Special.REMOVED:
            raise Misuse(f"this function is not supported in version {dialect.version}")
        elif function is Special.NOT_IN_CONDITIONS:
            raise Misuse(f"this function cannot be used in a condition in version {dialect.version}")

    def names_resource(self, written: Any) -> bool:
        """Whether a `Ref` is to a resource rather than a parameter."""
        document = self.scope.document
        if not isinstance(written, str) or written not in document.resources:
            return False
        return written not in self.scope.switched_off or written not in document.parameters

    def resource_name(self, written: Any) -> str | Unknown:
        name, resources = self.value(written), self.scope.document.resources
        if isinstance(name, Unknown):
            return name
        if not isinstance(name, str):
            raise Misuse(f"a resource's name must be a string that is not hidden, not {type_name(name)}")
        if name not in resources:
            raise Misuse(f"there is no resource '{name}'.{hint(name, resources)}")
        if name in self.scope.switched_off:
            raise Misuse(f"the resource '{name}' does not exist, since its condition is false")
        return name

    def _evaluate(self, data: Any, table: Functions) -> Any:
        if isinstance(data, dict):
            if len(data) == 1:
                [(name, written)] = data.items()
                if name in table:
                    return self._call(data, name, written, table)
            result = {}
            for key, item in data.items():
                if (value := self._evaluate(item, table)) is not OMITTED:
                    result[key] = Unknown(may_be_absent=True) if value is _MAY_BE_OMITTED else value
            return result
        if isinstance(data, list):
            items = [value for item in data if (value := self._evaluate(item, table)) is not OMITTED]
            return UNKNOWN if any(item is _MAY_BE_OMITTED for item in items) else items
        return data

    def _call(self, call: dict[str, Any], name: str, written: Any, table: Functions) -> Any:
        function = table[name]
        try:
            self.check(name, function, written)
            if isinstance(function, Function):
                return self._apply(name, function, written, table)
            return _SPECIAL[function](self, name, written, table)
        except Misuse as misuse:
            raise TemplateError([self.problem(call, misuse.with_detail)]) from None
        except TooMuch as excess:
            raise LimitError([self.problem(call, str(excess))]) from None

    def _apply(self, name: str, function: Function, written: Any, table: Functions) -> Any:
        arguments: Any
        if not function.check or function.drops:
            arguments = self.value(written, table)
        elif isinstance(written, list):
            arguments = [self.value(each, table) for each in written]
        else:
            arguments = {key: self.value(each, table) for key, each in written.items()}
        if isinstance(arguments, Unknown):
            return traced(UNKNOWN, name, arguments)
        found = self.reading.budget.measure(arguments)
        secret = found.secret
        try:
            result = function.apply(reveal(arguments) if secret and not function.carries else arguments)
        except Misuse as misuse:
            raise Misuse(str(misuse), "" if secret else misuse.detail) from None
        self.reading.budget.measure(result, new=True)
        result = conceal(result) if secret and not function.carries else result
        return traced(result, name, arguments) if found.unknown else result

    def _parameter(self, name: str, written: Any, table: Functions) -> Any:
        arguments = self.value(written, table)
        key, *path = arguments if name == "get_param" and arguments and isinstance(arguments, list) else [arguments]
        parameters = self.scope.parameters(self.reading)
        if isinstance(key, Unknown):
            return UNKNOWN
        if not isinstance(text := reveal(key), str):
            raise Misuse(f"a parameter's name must be a string, not {type_name(key)}")
        if text in parameters:
            value = follow(parameters[text], path, "", text_indexes=True)
            return conceal(value) if isinstance(key, Secret) else value
        if isinstance(key, Secret):
            raise Misuse("there is no parameter with that hidden name")
        if name == "Ref":
            choices = [*parameters, *self.scope.document.resources]
            raise Misuse(f"there is no parameter or resource '{key}'.{hint(key, choices)}")
        raise Misuse(f"there is no parameter '{key}'.{hint(key, parameters)}")

    def _node(self, written: Any) -> Node:
        name = self.resource_name(written)
        return self.scope.nodes.get(name, Node()) if isinstance(name, str) else Node()

    def _resource(self, name: str, written: Any, table: Functions) -> Any:
        return self._node(written).reference(self.reading)

    def _ref(self, name: str, written: Any, table: Functions) -> Any:
        return (self._resource if self.names_resource(written) else self._parameter)(name, written, table)

    def _attribute(self, name: str, written: list[Any], table: Functions) -> Any:
        node, reading = self._node(written[0]), self.reading
        if len(written) == 1:
            names = node.attribute_names(reading)
            return UNKNOWN if names is None else {each: node.attribute(reading, each, ()) for each in names}
        attribute, path = self.value(written[1]), self.value(written[2:])
        if isinstance(path, Unknown):
            return UNKNOWN
        # The first version applies the path to a group's whole list, the later ones to each member's value.
        if self.dialect.since("2014-10-16"):
            return node.ask(reading, [attribute, *path])
        return follow(node.ask(reading, [attribute]), path)

    def _file(self, name: str, written: Any, table: Functions) -> Any:
        reference, links = self.value(written), self.scope.document.links
        if isinstance(reference, str) and reference in links:
            return self.scope.library.text(links[reference])
        quoted = f"'{reference}'" if isinstance(reference, str) else "it"
        raise Misuse(f"{quoted} is not among the stack's files: write the path out, as it cannot be computed")

    @staticmethod
    def _facade_words(name: str) -> list[str]:
        return [part if name == "resource_facade" else part.title().replace("_", "") for part in _FACADES]

    def _facade(self, name: str, written: Any, table: Functions) -> Any:
        if self.scope.facade is None:
            raise Misuse("only a nested template has a parent resource")
        return self.scope.facade(self.reading, _FACADES[self._facade_words(name).index(written)])

    def _mapping(self, name: str, written: Any, table: Functions) -> Any:
        path = [self.value(each, table) for each in written]
        if not is_known(path):
            return UNKNOWN
        found: Any = self.scope.document.mappings
        for key in reveal(path):
            if not isinstance(found, dict) or not isinstance(key, str) or key not in found:
                raise Misuse("Mappings has no such entry", "" if has_secret(path) else ", ".join(map(str, path)))
            found = found[key]
        self.reading.budget.measure(found)
        return conceal(found) if has_secret(path) else plain(found)

    def _zones(self, name: str, written: Any, table: Functions) -> Any:
        zones = self.scope.identity.availability_zones
        return self.reading.once(Special.ZONES, lambda: list(zones())) if zones else UNKNOWN

    def _if(self, name: str, written: list[Any], table: Functions) -> Any:
        holds = self.condition(written[0])
        if isinstance(holds, Unknown):
            return _MAY_BE_OMITTED if self._may_omit(written) else Unknown(late=holds.late)
        if not holds and len(written) == 2:
            return OMITTED
        return self._evaluate(written[1 if holds else 2], table)

    def _may_omit(self, arguments: Any) -> bool:
        return isinstance(arguments, list) and (
            len(arguments) == 2
            or any(isinstance(each, dict) and self._may_omit(each.get("if")) for each in arguments[1:])
        )

    def _not(self, name: str, written: Any, table: Functions) -> Any:
        holds = self.condition(written if self.dialect.hot else written[0])
        return holds if isinstance(holds, Unknown) else not holds

    def _junction(self, name: str, written: list[Any], table: Functions) -> Any:
        decisive = table[name] is Special.OR
        undecided = []
        for each in self.value(written, table):
            if (holds := self._truth(each)) is decisive:
                return decisive
            undecided += [holds] if isinstance(holds, Unknown) else []
        return Unknown(late=is_late(undecided)) if undecided else not decisive

    def _truth(self, value: Any) -> bool | Unknown:
        name, conditions = reveal(value), self.scope.document.conditions
        if isinstance(name, Unknown):
            return Unknown(late=name.late)
        if name is None or isinstance(name, bool):
            return name is not False
        if isinstance(name, str) and name in conditions:
            return self.reading.once((self.scope, Special.IF, name), lambda: self._named(name))
        if isinstance(value, str):
            raise Misuse(f"there is no condition '{value}'.{hint(value, conditions)}")
        if isinstance(value, dict) and len(value) == 1:
            raise Misuse(f"'{next(iter(value))}' is not a condition's function in version {self.dialect.version}")
        raise Misuse(f"a condition must be a boolean or the name of one, not {type_name(value)}")

    def _named(self, name: str) -> bool | Unknown:
        document = self.scope.document
        with placed(place_in(document.file, document.conditions, name), self.scope.address):
            if name in self._open_conditions:
                circle = self._open_conditions[self._open_conditions.index(name) :]
                raise Misuse(f"circular definition of the conditions {', '.join(circle)}")
            self._open_conditions.append(name)
            try:
                result = reveal(self.value(document.conditions[name], self.dialect.condition_functions))
            finally:
                self._open_conditions.pop()
            if not isinstance(result, bool | Unknown):
                raise Misuse(f"the condition '{name}' must be true or false, not {type_name(result)}")
        return result


_SPECIAL: dict[Special, Callable[[Evaluator, str, Any, Functions], Any]] = {
    Special.PARAMETER: Evaluator._parameter,
    Special.RESOURCE: Evaluator._resource,
    Special.REF: Evaluator._ref,
    Special.ATTRIBUTE: Evaluator._attribute,
    Special.FILE: Evaluator._file,
    Special.FACADE: Evaluator._facade,
    Special.MAPPING: Evaluator._mapping,
    Special.ZONES: Evaluator._zones,
    Special.IF: Evaluator._if,
    Special.NOT: Evaluator._not,
    Special.AND: Evaluator._junction,
    Special.OR: Evaluator._junction,
}
