"""A bundle's files and parameters without the values of hidden parameters."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from ..quoting import UNMISTAKABLE
from ..values import MASK
from .loader import VERSION_KEYS, Loaded, Marked, dump_yaml, load, template_in
from .resource_registry import TEMPLATE_SUFFIXES

if TYPE_CHECKING:
    from .bundle import Bundle

_HOLDS_VALUES = ("properties", "Properties", "resource_properties", "parameters", "Parameters", "parameter_defaults")
_FETCHES = ("get_param", "get_attr", "get_resource", "get_file", "Ref", "Fn::GetAtt")
_GIVES_AWAY = ("default", "Default", "allowed_values", "AllowedValues")


def masked_inputs(bundle: Bundle) -> tuple[dict[str, str], dict[str, Any]]:
    """The files as text, and the parameters. A name that one file hides is hidden in all."""
    files, given = bundle.files, {**bundle.parameters, **bundle.secret_parameters}
    templates = {name: load(text, name, strip=True) for name, text in files.items() if template_in(text, name)}
    documents = templates | {name: load(files[name], name) for name in bundle.environments}
    names = set(bundle.secret_parameters) | {
        name for each in templates.values() for name, schema in _schemas(each.data).items() if _is_hidden(schema)
    }
    hidden = _Hidden()
    for name in names & given.keys():
        hidden.add(given, name, "", Loaded())
    for file, document in documents.items():
        places = _values if file in bundle.environments else _values_in_template
        for holder, key in places(document.data, names):
            hidden.add(holder, key, file, document)

    shown = {
        name: content if isinstance(content, str) else f"({len(content)} bytes that are not UTF-8 text)"
        for name, content in files.items()
    }
    for name, text in shown.items():
        # Nothing tells which values a template hides if it cannot be read.
        if name not in documents and name.endswith(TEMPLATE_SUFFIXES) and any(key in text for key in VERSION_KEYS):
            shown[name] = f"({len(text)} characters that are not a valid template)"
    for file, document in documents.items():
        masked = hidden.masked(document.data, file)
        if masked != document.data or isinstance(files[file], bytes):
            shown[file] = dump_yaml(masked, sort_keys=False)
    for file, reference in hidden.files:
        if (name := bundle.links.get(file, {}).get(reference, "")) in shown:
            shown[name] = MASK
    return shown, hidden.masked(given, "")


class _Hidden:
    """The hidden values, wherever else they stand: an alias is the same object, and a merged entry keeps its line."""

    def __init__(self) -> None:
        self.files: set[tuple[str, str]] = set()
        """The `get_file` references that give one, each after the file that holds it."""
        self._entries: set[tuple[str, str, int, int]] = set()
        self._objects: set[tuple[str, int]] = set()
        self._texts: set[str] = set()

    def add(self, holder: Mapping[str, Any], key: str, file: str, document: Loaded) -> None:
        aliased = set(map(id, document.aliased))

        def note(value: Any) -> None:
            if _only_fetches(value):
                if isinstance(value.get("get_file"), str):
                    self.files.add((file, value["get_file"]))
                return
            # Python shares small numbers and single letters, so being the same object proves nothing without an alias.
            if value is not None and (id(value) in aliased or (isinstance(value, str) and len(value) > 1)):
                self._objects.add((file, id(value)))
            if isinstance(value, dict):
                for name, item in value.items():
                    self._entries.add(_entry(value, name, file))
                    note(item)
            elif isinstance(value, list):
                for item in value:
                    note(item)
            elif len(str(value)) >= UNMISTAKABLE:
                self._texts.add(str(value))

        note(holder[key])
        if not (file and _only_fetches(holder[key])):
            self._entries.add(_entry(holder, key, file))

    def masked(self, data: Any, file: str) -> Any:
        if (file, id(data)) in self._objects:
            return MASK
        if isinstance(data, list):
            return [self.masked(item, file) for item in data]
        if not isinstance(data, dict):
            return MASK if str(data) in self._texts else data
        return {
            MASK if (file, id(key)) in self._objects else key: (
                MASK if _entry(data, key, file) in self._entries else self.masked(value, file)
            )
            for key, value in data.items()
        }


def _entry(holder: Mapping[str, Any], key: str, file: str) -> tuple[str, str, int, int]:
    return file, key, holder.lines[key] if isinstance(holder, Marked) else id(holder), id(holder[key])


def _schemas(template: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    section = template.get("parameters") or template.get("Parameters")
    schemas = section.items() if isinstance(section, dict) else ()
    return {name: schema for name, schema in schemas if isinstance(schema, dict)}


def _is_hidden(schema: Mapping[str, Any]) -> bool:
    return bool(schema.get("hidden")) or str(schema.get("NoEcho")).lower() == "true"


def _values_in_template(template: Mapping[str, Any], names: set[str]) -> Iterator[tuple[dict[str, Any], str]]:
    for name, schema in _schemas(template).items():
        rules = schema.get("constraints")
        for holder in (schema, *(rules if isinstance(rules, list) else ())) if name in names else ():
            yield from ((holder, key) for key in _GIVES_AWAY if isinstance(holder, dict) and key in holder)
    for key, section in template.items():
        if key.lower() != "parameters":
            yield from _values(section, names)


def _values(data: Any, names: set[str], holds_values: bool = False) -> Iterator[tuple[dict[str, Any], str]]:
    """Each map that gives a value to one of the names, with the name."""
    for item in data if isinstance(data, list) else ():
        yield from _values(item, names)
    for key, value in data.items() if isinstance(data, dict) else ():
        if holds_values and key in names:
            yield data, key
        else:
            yield from _values(value, names, key in _HOLDS_VALUES)


def _only_fetches(value: Any) -> bool:
    return isinstance(value, dict) and len(value) == 1 and next(iter(value)) in _FETCHES
