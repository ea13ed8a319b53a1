"""One template file, checked as far as that needs no parameter's value."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..values import Secret, reveal
from .coercion import type_name
from .constraints import CONSTRAINT_NAMES, read_constraint, violations
from .limits import TooMuch
from .loader import VERSION_KEYS, Marked, load, place_in, plain
from .parameters import PARAMETER_TYPES, Constraint, ParameterSchema, convert
from .problems import LimitError, Place, Problem, TemplateError, hint
from .versions import DIALECTS, Dialect

_HOT_PARAMETER_KEYS = ("type", "description", "default", "schema", "constraints", "hidden", "label", "immutable")
_CFN_BOUNDS = {"range": ("MinValue", "MaxValue"), "length": ("MinLength", "MaxLength")}
_CFN_RULES = {"allowed_values": "AllowedValues", "allowed_pattern": "AllowedPattern"}
_CFN_PARAMETER_KEYS = (
    *("Type", "Default", "NoEcho", "Description", "ConstraintDescription", "Label"),
    *_CFN_BOUNDS["range"],
    *_CFN_BOUNDS["length"],
    *_CFN_RULES.values(),
)


@dataclass(frozen=True, eq=False)
class Definition:
    """A resource or an output as it is written, under HOT's keys whatever the dialect."""

    name: str
    place: Place
    parts: Marked
    broken: bool = False
    """Its mistake is reported; it stays, so that references to it draw no further ones."""


@dataclass(eq=False)
class Document:
    file: str
    dialect: Dialect
    links: Mapping[str, str]
    description: str = "No description"
    parameters: dict[str, ParameterSchema] = field(default_factory=dict)
    broken_parameters: set[str] = field(default_factory=set)
    parameter_groups: list[dict[str, Any]] = field(default_factory=list)
    conditions: Mapping[str, Any] = field(default_factory=dict)
    mappings: Mapping[str, Any] = field(default_factory=dict)
    resources: dict[str, Definition] = field(default_factory=dict)
    outputs: dict[str, Definition] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def read_document(content: str | bytes, file: str, links: Mapping[str, str]) -> Document:
    """Raises TemplateError only if nothing can be made of the file; other mistakes are in `problems`."""
    loaded = load(content, file, strip=True)
    document = Document(file, _dialect(loaded.data, file), links, warnings=loaded.warnings)
    _Reader(document).read(loaded.data)
    return document


def _dialect(data: Any, file: str) -> Dialect:
    keys = [key for key in VERSION_KEYS if key in data] if isinstance(data, dict) else []
    if len(keys) == 1:
        version, known = data[keys[0]], DIALECTS[keys[0]]
        if isinstance(version, str) and version in known:
            return known[version]
        message = f"{keys[0]} '{version}' is not a known version. These are: {', '.join(known)}"
    elif keys:
        message = f"has more than one version: {' and '.join(keys)}"
    elif isinstance(data, dict):
        message = "has no template format version: add a line such as `heat_template_version: 2021-04-16`"
    else:
        found = "is empty" if data is None else f"holds {type_name(data)}"
        message = f"{found}, but a template is a YAML or JSON map that has a format version"
    raise TemplateError([Problem(message, place_in(file, data, keys[0] if keys else None))])


def _text(value: Any) -> str | None:
    return None if value is None else str(value)


class _Reader:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.dialect = document.dialect

    def read(self, data: Marked) -> None:
        document, word = self.document, self.dialect.word
        self._check_keys(data, [*VERSION_KEYS, *self.dialect.sections], "section")
        document.description = str(data.get(word("description")) or document.description)
        document.conditions = self._section(data, "conditions")
        document.mappings = self._section(data, "mappings")
        for name, written, place in self._entries(data, "parameters"):
            if schema := self._parameter(name, written, place):
                document.parameters[name] = schema
            else:
                document.broken_parameters.add(name)
        for name, written, place in self._entries(data, "resources"):
            document.resources[name] = self._resource(name, written, place)
        for name, written, place in self._entries(data, "outputs"):
            document.outputs[name] = self._definition("output", name, written, place, self.dialect.output_keys, "value")
        if self.dialect.hot and data.get("parameter_groups"):
            self._groups(data["parameter_groups"], self._place(data, "parameter_groups"))

    def _place(self, data: Any, key: str | None = None) -> Place:
        return place_in(self.document.file, data, key)

    def _report(self, message: str, place: Place) -> None:
        self.document.problems.append(Problem(message, place))

    def _check_keys(self, data: Marked, allowed: Collection[str], what: str, *, warn: bool = False) -> None:
        for key in data:
            if key not in allowed:
                message = f"'{key}' is not a valid {what} in version {self.dialect.version}."
                if warn:
                    self.document.warnings.append(f"{self._place(data, key)}: {message} As in Heat, it has no effect.")
                else:
                    self._report(message + hint(key, allowed), self._place(data, key))

    def _section(self, data: Marked, name: str) -> Mapping[str, Any]:
        key = self.dialect.word(name)
        section = data.get(key) if key in self.dialect.sections else None
        # Of all the sections, Heat lets only this one not be null.
        if (section or (name == "conditions" and key in data and key in self.dialect.sections)) and not isinstance(
            section, dict
        ):
            self._report(f"{key} must be a map, not {type_name(section)}", self._place(data, key))
        return section if isinstance(section, dict) else {}

    def _entries(self, data: Marked, name: str) -> Iterator[tuple[str, Any, Place]]:
        section = self._section(data, name)
        return ((key, value, self._place(section, key)) for key, value in section.items())

    def _definition(self, what: str, name: str, written: Any, place: Place, keys: list[str], needed: str) -> Definition:
        parts = Marked(place.line or 1)
        if isinstance(written, Marked):
            self._check_keys(written, keys, f"key of {what} '{name}'", warn=not self.dialect.hot)
            for key in written.keys() & keys:
                hot = "".join(f"_{letter}" if letter.isupper() else letter for letter in key).lstrip("_").lower()
                parts[hot], parts.lines[hot] = written[key], written.lines[key]
        if needed not in parts:
            self._report(f"{what} '{name}' must be a map with the key '{self.dialect.word(needed)}'", place)
        return Definition(name, place, parts, broken=needed not in parts)

    def _resource(self, name: str, written: Any, place: Place) -> Definition:
        before = len(self.document.problems)
        parts = self._definition("resource", name, written, place, self.dialect.resource_keys, "type").parts
        if "/" in name or not name:
            self._report(f"the resource name '{name}' must not be empty or hold a slash", place)
        if isinstance(parts.get("depends_on"), str):
            parts["depends_on"] = [parts["depends_on"]]
        for key, classes, expected in (
            ("type", str, "a string"),
            ("description", str, "a string"),
            ("properties", dict, "a map"),
            ("metadata", dict, "a map"),
            ("update_policy", dict, "a map"),
            ("depends_on", list, "a name or a list of names"),
            ("deletion_policy", (str, dict), "a string"),
            ("external_id", (str, dict), "a string"),
            ("condition", (str, bool, dict), "a condition's name, a boolean or a function"),
        ):
            if key in parts and not isinstance(parts[key], classes):
                message = (
                    f"{self.dialect.word(key)} of resource '{name}' must be {expected}, not {type_name(parts[key])}"
                )
                self._report(message, self._place(parts, key))
        return Definition(name, place, parts, broken=len(self.document.problems) > before)

    def _parameter(self, name: str, written: Any, place: Place) -> ParameterSchema | None:
        hot, word = self.dialect.hot, self.dialect.word
        types = {word(type): type for type in PARAMETER_TYPES}
        if not isinstance(written, Marked) or word("type") not in written:
            self._report(f"parameter '{name}' must be a map with the key '{word('type')}'", place)
            return None
        tagged = ("tags",) if self.dialect.since("2018-03-02") else ()
        keys = (*_HOT_PARAMETER_KEYS, *tagged) if hot else _CFN_PARAMETER_KEYS
        self._check_keys(written, keys, f"key of parameter '{name}'")
        if (type := types.get(str(written[word("type")]))) is None:
            self._report(f"parameter '{name}' has the type '{written[word('type')]}': use {', '.join(types)}", place)
            return None
        hidden = bool(written.get("hidden")) if hot else str(written.get("NoEcho")).lower() == "true"
        default, tags = plain(written.get(word("default"))), written.get("tags") or []
        if not isinstance(tags, list):
            self._report(f"the tags of parameter '{name}' must be a list", self._place(written, "tags"))
        schema = ParameterSchema(
            type=type,
            place=place,
            label=_text(written.get(word("label"))),
            description=_text(written.get(word("description"))),
            default=Secret(default) if hidden and default is not None else default,
            hidden=hidden,
            immutable=bool(written.get("immutable")),
            constraints=tuple(self._constraints(name, written, type)),
        )
        return schema if self._default_holds(name, schema, self._place(written, word("default"))) else None

    def _default_holds(self, name: str, schema: ParameterSchema, place: Place) -> bool:
        """Heat holds a default against the constraints even where a value is given."""
        if schema.default is None or all(each.name == "custom_constraint" for each in schema.constraints):
            return True
        on_text = schema.type == "string" and any(
            each.name in ("length", "allowed_pattern") for each in schema.constraints
        )
        try:
            if on_text and isinstance(reveal(schema.default), int | float):
                raise ValueError("must be a string, since it has a length or a pattern to meet: quote it")
            faults = list(violations(schema, convert(schema.type, reveal(schema.default)), custom=False))
        except ValueError as error:
            faults = [str(error)]
        except TooMuch as error:
            raise LimitError([Problem(f"checking the default of parameter '{name}': {error}", place)]) from None
        for fault in faults:
            self._report(f"the default of parameter '{name}' {fault}", place)
        return not faults

    def _constraints(self, name: str, written: Marked, parameter_type: str) -> Iterator[Constraint]:
        entries = self._hot_rules(name, written) if self.dialect.hot else self._cfn_rules(written)
        for check, rule, description, place in entries:
            try:
                yield read_constraint(check, rule, description, parameter_type)
            except ValueError as error:
                self._report(f"parameter '{name}': {error}", place)

    def _hot_rules(self, name: str, written: Marked) -> Iterator[tuple[str, Any, Any, Place]]:
        entries = [] if written.get("constraints") is None else written["constraints"]
        if not isinstance(entries, list) or not all(isinstance(entry, Marked) for entry in entries):
            message = f"the constraints of parameter '{name}' must be a list of maps"
            self._report(message, self._place(written, "constraints"))
            return
        usable = [check for check in CONSTRAINT_NAMES if check != "modulo" or self.dialect.since("2017-02-24")]
        for entry in entries:
            self._check_keys(entry, [*usable, "description"], f"constraint of parameter '{name}'")
            checks, place = [check for check in usable if check in entry], self._place(entry)
            if len(checks) > 1:
                self.document.warnings.append(
                    f"{place}: as in Heat, only {checks[0]} counts here: give each constraint its own list item"
                )
            if checks:
                yield checks[0], entry[checks[0]], entry.get("description"), place
            elif entry.keys() <= {"description"}:
                self._report(f"parameter '{name}' has a constraint with no rule", place)

    def _cfn_rules(self, written: Marked) -> Iterator[tuple[str, Any, Any, Place]]:
        description = written.get("ConstraintDescription")
        for check, (low, high) in _CFN_BOUNDS.items():
            if low in written or high in written:
                yield check, {"min": written.get(low), "max": written.get(high)}, description, self._place(written, low)
        for check, key in _CFN_RULES.items():
            if key in written:
                yield check, written[key], description, self._place(written, key)

    def _groups(self, groups: Any, place: Place) -> None:
        if not isinstance(groups, list):
            self._report("parameter_groups must be a list", place)
            return
        declared = {*self.document.parameters, *self.document.broken_parameters}
        grouped: set[str] = set()
        for group in groups:
            here = self._place(group) if isinstance(group, dict) else place
            if not isinstance(group, dict) or not isinstance(group.get("parameters"), list):
                self._report("each of parameter_groups must be a map with a list of parameters", here)
                continue
            for name in map(str, group["parameters"]):
                if name in grouped:
                    self._report(f"parameter '{name}' stands in parameter_groups more than once", here)
                elif name not in declared:
                    self._report(f"the grouped parameter '{name}' is not declared.{hint(name, declared)}", here)
                grouped.add(name)
            self.document.parameter_groups.append({"label": None, "description": None} | plain(group))
