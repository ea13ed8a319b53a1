"""Gives each parameter of one template its value."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ..values import UNKNOWN, Secret, Unknown, conceal
from .calls import traced
from .constraints import violations
from .document import Document
from .environment import Given
from .library import Library
from .limits import TooMuch
from .parameters import ParameterSchema, convert, from_property
from .problems import LimitError, Place, Problem, hint


def bind(
    library: Library,
    document: Document,
    given: Mapping[str, Given],
    *,
    as_properties: bool = False,
    may_lack: bool = False,
    place: Place | None = None,
    address: str = "",
) -> tuple[dict[str, Any], list[Problem]]:
    """A parameter that has a problem is UNKNOWN, so that the search for others can go on."""
    values: dict[str, Any] = dict.fromkeys(document.broken_parameters, UNKNOWN)
    noun = "property" if as_properties else "parameter"
    problems = [
        Problem(
            f"{noun} '{name}' is not declared in {document.file}.{hint(name, document.parameters)}",
            each.place,
            address,
        )
        for name, each in given.items()
        if name not in document.parameters and name not in values
    ]
    for name, schema in document.parameters.items():
        source, default = given.get(name), library.environment.defaults.get(name)
        # A property that is null is the empty value of its type; elsewhere null stands for no value.
        if source and (as_properties or source.value not in (None, Secret(None))):
            value, faults = _checked(name, schema, source, from_property if as_properties else convert)
        else:
            source = default if default and default.value is not None else Given(schema.default, schema.place)
            if source.value is None:
                source = Given(None, place or schema.place)
                value, faults = UNKNOWN, [] if may_lack else ["has no value and no default"]
            elif (document, name) in library.fallbacks:
                value, faults = library.fallbacks[document, name]
            else:
                value, faults = library.fallbacks[document, name] = _checked(name, schema, source, convert)
        values[name] = UNKNOWN if faults else value
        for fault in faults:
            problems.append(Problem(f"{noun} '{name}' {fault}", source.place or schema.place, address))
    return values, problems


def _checked(
    name: str, schema: ParameterSchema, source: Given, conversion: Callable[[str, Any], Any]
) -> tuple[Any, list[str]]:
    try:
        value = conversion(schema.type, source.value)
        faults = list(violations(schema, value))
    except ValueError as error:
        return UNKNOWN, [str(error)]
    except TooMuch as error:
        raise LimitError([Problem(f"checking parameter '{name}': {error}", source.place or schema.place)]) from None
    if schema.hidden and not isinstance(value, Unknown):
        value = conceal(value)
    return traced(value, schema.type, source.value) if isinstance(value, Unknown) else value, faults
