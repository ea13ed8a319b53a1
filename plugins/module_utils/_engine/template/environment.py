"""A bundle's environments, merged as Heat merges the files that it is given one by one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from .bundle import Bundle
from .coercion import type_name
from .limits import TooMuch
from .loader import load, place_in, plain
from .parameters import convert
from .problems import Place, Problem, TemplateError, collecting, hint
from .resource_registry import Rules, RulesReader

_SECTIONS = {
    "parameters": dict,
    "parameter_defaults": dict,
    "parameter_merge_strategies": dict,
    "resource_registry": dict,
    "encrypted_param_names": list,
    "event_sinks": list,
}
_STRATEGIES = ("overwrite", "merge", "deep_merge")


@dataclass(frozen=True)
class Given:
    value: Any = field(repr=False)
    place: Place | None = None


@dataclass
class Environment:
    parameters: dict[str, Given] = field(default_factory=dict)
    defaults: dict[str, Given] = field(default_factory=dict)
    rules: Rules = field(default_factory=Rules)
    problems: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def read_environment(bundle: Bundle, type_of: Callable[[str], str | None]) -> Environment:
    """`type_of` gives the type of a parameter that any of the bundle's templates declares."""
    merger = _Merger(type_of)
    for file in bundle.environments:
        with collecting(merger.result.problems):
            merger.add(bundle, file)
    return merger.result


class _Merger:
    def __init__(self, type_of: Callable[[str], str | None]) -> None:
        self.type_of = type_of
        self.result = Environment()
        self.strategies: dict[str, str] = {}

    def add(self, bundle: Bundle, file: str) -> None:
        result, sections = self.result, self._sections(bundle.files[file], file)
        strategies = sections.get("parameter_merge_strategies", {})
        for name, strategy in strategies.items():
            if strategy not in _STRATEGIES:
                result.warnings.append(
                    f"{place_in(file, strategies, name)}: the merge strategy of '{name}' has no effect: "
                    f"use one of {', '.join(_STRATEGIES)}"
                )
        for section, merged in (("parameters", result.parameters), ("parameter_defaults", result.defaults)):
            values = sections.get(section, {})
            for name, value in values.items():
                self._set(merged, name, Given(plain(value), place_in(file, values, name)), strategies)
        reader = RulesReader(file, bundle.links.get(file, {}), result.problems, result.warnings)
        old, new = result.rules, reader.registry(sections.get("resource_registry", {}))
        if new.resources and (lost := [name for name in old.resources if name not in new.resources]):
            result.warnings.append(
                f"{file}: as in Heat, its resource_registry.resources replace those of earlier environments, "
                f"so the entries for {', '.join(lost)} have no effect"
            )
        result.rules = Rules({**old.types, **new.types}, new.resources or old.resources)

    def _sections(self, content: str | bytes, file: str) -> dict[str, Any]:
        loaded = load(content, file)
        self.result.warnings += loaded.warnings
        if not isinstance(loaded.data, dict | None):
            raise TemplateError([Problem(f"an environment must be a map, not {type_name(loaded.data)}", Place(file))])
        sections = {}
        for name, section in (loaded.data or {}).items():
            place = place_in(file, loaded.data, name)
            if name not in _SECTIONS:
                self._report(f"'{name}' is not a section of an environment.{hint(name, _SECTIONS)}", place)
            elif section is None:
                self._report(f"the section '{name}' is empty: remove it", place)
            elif section and not isinstance(section, _SECTIONS[name]):
                self._report(f"the section '{name}' must be {type_name(_SECTIONS[name]())}", place)
            elif section and name == "event_sinks":
                self.result.warnings.append(f"{place}: no events are sent to event_sinks: stack_info returns them")
            elif section and name == "encrypted_param_names":
                self.result.warnings.append(f"{place}: encrypted_param_names has no effect: use state_passphrase")
            elif section:
                sections[name] = section
        return sections

    def _report(self, message: str, place: Place | None) -> None:
        self.result.problems.append(Problem(message, place))

    def _set(self, merged: dict[str, Given], name: str, new: Given, strategies: dict[str, Any]) -> None:
        if new.value is None:
            merged.setdefault(name, new)
            return
        choices = (strategies.get(name), self.strategies.get(name), strategies.get("default"), "overwrite")
        strategy = next(each for each in choices if each in _STRATEGIES)
        if (earlier := self.strategies.setdefault(name, str(strategy))) != strategy:
            message = f"the merge strategy {strategy} for parameter '{name}' conflicts with the earlier {earlier}"
            self._report(message, new.place)
        old = merged.get(name, Given(None)).value
        if strategy != "overwrite" and old is not None and (type := self.type_of(name)):
            try:
                new = Given(_merge(type, old, new.value, deep=strategy == "deep_merge"), new.place)
            except (ValueError, TooMuch) as error:
                self._report(f"cannot merge parameter '{name}': {error}", new.place)
        merged[name] = new


def _merge(type: str, old: Any, new: Any, *, deep: bool) -> Any:
    if type in ("number", "boolean"):
        raise ValueError(f"a {type} can only be overwritten")
    old, new = convert(type, old), convert(type, new)
    if type != "json":
        return old + new
    if old and not (isinstance(old, dict) and isinstance(new, dict)):
        raise ValueError("both values must be maps")
    return _merge_maps(old, new, deep) if old else new


def _merge_maps(old: dict[str, Any], new: dict[str, Any], deep: bool) -> dict[str, Any]:
    merged = dict(old)
    for key, value in new.items():
        before: Any = old.get(key)
        if deep and before and isinstance(value, dict | list | str):
            if type_name(before) != type_name(value):
                raise ValueError(f"{type_name(value)} cannot be merged into {type_name(before)}")
            value = _merge_maps(before, value, deep) if isinstance(value, dict) else before + value
        if value is not None:
            merged[key] = value
    return merged
