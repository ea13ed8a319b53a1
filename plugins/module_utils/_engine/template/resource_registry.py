"""The environment's `resource_registry`: what a type's name stands for, at one level of nesting."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from .heat_types import ALIASES, HEAT_TYPES
from .loader import place_in
from .problems import Place, Problem

TEMPLATE_SUFFIXES = (".yaml", ".template")
HOOKS_NEED_PAUSE = "a run stops at hooks only with `pause: [hooks]`, or with hearth_on_hook in the roles"

_CHOICES = {
    "hooks": ("pre-create", "pre-update", "pre-delete", "post-create", "post-update", "post-delete"),
    "restricted_actions": ("update", "replace"),
}
_LONGEST_CHAIN = 20
_MOST_STEPS = 1000


class RegistryLoop(Exception):
    pass


@dataclass(frozen=True, eq=False)
class Target:
    """A type's name, or the name of a file in the bundle."""

    name: str
    is_file: bool = False


@dataclass(frozen=True)
class Rules:
    types: Mapping[str, Target] = field(default_factory=dict)
    resources: Mapping[str, Rules] = field(default_factory=dict)
    """By a resource's name or pattern; their own `resources` are for what is inside that resource."""
    restricted: frozenset[str] = frozenset()
    hooks: frozenset[str] = frozenset()


def _reference(text: str, base: Any) -> str:
    return f"{base.rstrip('/')}/{text}" if isinstance(base, str) and "://" not in text else text


def _is_file(key: str, value: Any) -> bool:
    return key != "base_url" and isinstance(value, str) and value.endswith(TEMPLATE_SUFFIXES)


def registered_files(section: Any, file: str, base: Any = None) -> Iterator[tuple[str, Place]]:
    if isinstance(section, dict):
        base = section.get("base_url", base)
        for key, value in section.items():
            if _is_file(key, value):
                yield _reference(value, base), place_in(file, section, key)
            yield from registered_files(value, file, base)


@dataclass
class RulesReader:
    file: str
    links: Mapping[str, str]
    problems: list[Problem]
    warnings: list[str]

    def registry(self, section: Mapping[str, Any]) -> Rules:
        rules = self._read(section, None)
        for key in rules.resources.keys() - {"resources"} | section.keys() & _CHOICES.keys():
            message = f"'{key}' in resource_registry must be a type, or stand under `resources`"
            self.problems.append(Problem(message, place_in(self.file, section, key)))
        return Rules(rules.types, rules.resources.get("resources", Rules()).resources)

    def _read(self, section: Mapping[str, Any], base: Any) -> Rules:
        base = section.get("base_url", base)
        types, resources, restricted, hooks = {}, {}, frozenset[str](), frozenset[str]()
        for key, value in section.items():
            place = place_in(self.file, section, key)
            if value is None or key == "base_url":
                continue
            if key in _CHOICES:
                chosen = value if isinstance(value, list) else [value]
                if wrong := [each for each in chosen if each not in _CHOICES[key]]:
                    self.problems.append(Problem(f"{key} takes {', '.join(_CHOICES[key])}, not '{wrong[0]}'", place))
                elif key == "restricted_actions":
                    restricted = frozenset(chosen)
                elif chosen:
                    hooks = frozenset(chosen)
                    self.warnings.append(f"{place}: {HOOKS_NEED_PAUSE}")
            elif isinstance(value, dict):
                resources[key] = self._read(value, base)
            elif _is_file(key, value) and key.endswith("*"):
                self.warnings.append(f"{place}: '{key}' matches nothing: a wildcard can stand for types, not a file")
            elif _is_file(key, value):
                reference = _reference(value, base)
                types[key] = Target(self.links.get(reference, reference), is_file=True)
            elif isinstance(value, str) and key != "resources":
                types[key] = Target(value)
            else:
                expected = "a map" if key == "resources" else "a type's name or a template"
                self.problems.append(Problem(f"'{key}' in resource_registry must be {expected}", place))
        return Rules(types, resources, restricted, hooks)


@dataclass(frozen=True)
class Registry:
    rules: Rules = field(default_factory=Rules)
    spent: frozenset[Target] = frozenset()
    """Entries that led to a template around this one: a template may wrap the type that it stands for."""

    def resolve(self, type_name: str, resource: str) -> Target:
        """The first meaning that exists, else the first one at all."""
        first = None
        for step, target in enumerate(self._meanings(type_name, resource, 0)):
            if target.is_file or target.name in HEAT_TYPES or target.name.endswith(TEMPLATE_SUFFIXES):
                return target
            if step > _MOST_STEPS:
                raise RegistryLoop
            first = first or target
        return first or Target(type_name)

    def restricted_actions(self, resource: str) -> frozenset[str]:
        return frozenset(action for rules in self._matching(resource) for action in rules.restricted)

    def hooks(self, address: str) -> frozenset[str]:
        """By the address alone, since the resource may have left the template."""
        name, _, rest = address.partition("/")
        if rest:
            return self.inside(name, Target(name)).hooks(rest)
        return frozenset(hook for rules in self._matching(name) for hook in rules.hooks)

    def inside(self, resource: str, used: Target) -> Registry:
        spent = self.spent | {used} if used.is_file else self.spent
        resources = {name: inner for rules in self._matching(resource) for name, inner in rules.resources.items()}
        return Registry(Rules(self.rules.types, resources), spent)

    def _matching(self, resource: str) -> list[Rules]:
        """The rules under the exact name come last, and so win."""
        by_name = self.rules.resources
        found = [rules for pattern, rules in by_name.items() if fnmatchcase(resource, pattern)]
        return [*found, by_name[resource]] if resource in by_name else found

    def _meanings(self, name: str, resource: str, depth: int) -> Iterator[Target]:
        """In Heat's order: the resource's own entry, then the others by their keys, so `A::*` before `A::B`."""
        if depth > _LONGEST_CHAIN:
            raise RegistryLoop
        if not name.endswith(TEMPLATE_SUFFIXES):
            own = self.rules.resources[resource].types.get(name) if resource in self.rules.resources else None
            for target in ([own] if own else []) + _entries(self.rules.types, name) + _entries(_DEFAULTS, name):
                if not target.is_file:
                    yield from self._meanings(target.name, resource, depth + 1) if target.name != name else ()
                elif target not in self.spent:
                    yield target
        yield Target(name)


def _entries(types: Mapping[str, Target], name: str) -> list[Target]:
    found = []
    for key in sorted(key for key in types if key == name or (key.endswith("*") and name.startswith(key[:-1]))):
        target = types[key]
        if key.endswith("*") and target.name.endswith("*"):
            target = Target(target.name[:-1] + name[len(key) - 1 :])
        found.append(target)
    return found


_DEFAULTS = {name: Target(meaning) for name, meaning in ALIASES.items()}
