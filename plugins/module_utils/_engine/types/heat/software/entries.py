"""A deployment and its config as one entry of an agent's document."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ....cloud.endpoint import Body
from ....model.resource import Resource, resource_of
from ....model.schema import Invalid
from ....template.coercion import to_boolean, to_number
from ....values import Unknown, reveal, secret_texts
from .answers import STANDARD_OUTPUTS

UNGROUPED, COMPONENT = "Heat::Ungrouped", "component"
_STANDARD_INPUTS = ("server_id", "action", "stack_id", "resource_name", "signal_transport")
_DEFAULTS: dict[str, Callable[[str], Any]] = {
    "Number": to_number,
    "Boolean": to_boolean,
    "Json": json.loads,
    "CommaDelimitedList": lambda text: text.split(",") if text else [],
}


def _maps(value: Any) -> list[Body]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


@dataclass(frozen=True)
class Software:
    """A config resource in plain values. In a plan, any of them may hold Unknown."""

    name: str
    group: Any
    config: Any
    options: Any
    inputs: Any
    outputs: Any
    secrets: frozenset[str] = frozenset()

    def output_names(self) -> list[Any] | None:
        """None if they are not known."""
        names = [each["name"] if isinstance(each, dict) else each for each in self.outputs or ()] if self._lists else []
        return [*STANDARD_OUTPUTS, *names] if self._lists and all(isinstance(name, str) for name in names) else None

    @property
    def _lists(self) -> bool:
        return not isinstance(self.outputs, Unknown)

    def parts(self) -> list[Body]:
        """Of a component."""
        return _maps(self.config.get("configs")) if isinstance(self.config, dict) else []

    def tools(self, action: str) -> list[tuple[Any, Any]]:
        """The hook and the config that an action runs."""
        if self.group != COMPONENT:
            return [(self.group, self.config)]
        return [(each.get("tool"), each.get("config")) for each in self.parts() if _has(each.get("actions"), action)]


def _has(actions: Any, action: str) -> bool:
    if isinstance(actions, list):
        return any(each == action or isinstance(each, Unknown) for each in actions)
    return isinstance(actions, Unknown)


def software_of(resource: Resource, reference: Any) -> Software | None:
    """None if the plan cannot know it, or if it is no config of this stack."""
    if reference in (None, ""):
        return Software(resource.name, UNGROUPED, None, None, [], [])
    record = resource.index.find("config", reference)
    config = resource_of(resource.context, record) if record else resource.outlook.planned.get(("config", reference))
    if config is None:
        return None
    given = config.properties
    if "configs" in given:
        group, text = COMPONENT, {"configs": given["configs"]}
    else:
        group = given.get("group") or UNGROUPED
        text = config.type.attribute(config, "config") if record else config.type.predict(config, "config")
    ports = given.get("inputs") or [], given.get("outputs") or []
    secrets = frozenset(secret_texts(config.declared))
    return Software(config.name, group, reveal(text), given.get("options"), *ports, secrets)


def takes_action(resource: Resource, software: Software | None, action: str) -> bool:
    """In a plan, whether it may."""
    if software is None or isinstance(software.group, Unknown):
        return True
    if software.group == COMPONENT:
        return bool(software.tools(action)) or isinstance(software.config["configs"], Unknown)
    return _has(resource.properties["actions"], action)


def _default(declared: Body) -> Any:
    value = declared.get("default")
    with suppress(ValueError, RecursionError):
        return _DEFAULTS[declared["type"]](value) if isinstance(value, str) and declared["type"] in _DEFAULTS else value
    return value


def own_inputs(software: Software, values: Any) -> list[Body]:
    """The declared ones, and then the others."""
    given = {str(name): value for name, value in (values or {}).items()}
    declared = [
        {"name": each["name"], "type": each["type"], "value": given.pop(each["name"], _default(each))}
        for each in _maps(software.inputs)
    ]
    return declared + [{"name": name, "type": "String", "value": value} for name, value in given.items()]


def replacing_inputs(software: Software) -> list[str]:
    return [each["name"] for each in _maps(software.inputs) if each.get("replace_on_change")]


def _asked_inputs(config: Any, key: str) -> Iterator[str]:
    if isinstance(config, dict) and len(config) == 1 and isinstance(config.get(key), str):
        yield config[key]
    elif isinstance(config, dict | list):
        for item in config.values() if isinstance(config, dict) else config:
            yield from _asked_inputs(item, key)


def check_inputs_are_given(resource: Resource, software: Software) -> None:
    given = resource.properties
    values = given["input_values"]
    if given.get("input_values_validate") == "STRICT" and Unknown not in (type(values), type(software.inputs)):
        known = {each["name"] for each in own_inputs(software, values)}
        known |= {f"deploy_{name}" for name in (*_STANDARD_INPUTS, "signal_id", "signal_verb")}
        if lacking := sorted(set(_asked_inputs(software.config, given["input_key"])) - known):
            raise Invalid(f"its config asks for the input {', '.join(lacking)}, which has no value", "input_values")


def _filled(config: Any, key: str, values: Body) -> Any:
    if isinstance(config, dict):
        if len(config) == 1 and isinstance(config.get(key), str):
            return values.get(config[key])
        return {name: _filled(item, key, values) for name, item in config.items()}
    return [_filled(item, key, values) for item in config] if isinstance(config, list) else config


def _for_a_script(given: Body) -> Body:
    """Heat's hook puts values into the environment as they are, and dies on a number, a boolean or null."""
    value = given["value"]
    if given["type"] == "String" or isinstance(value, str | list | dict):
        return given
    return given | {"value": "" if value is None else str(value)}


def entry_of_run(resource: Resource, software: Software, id: str, action: str, reply_url: str | None) -> Body:
    given = resource.properties
    standard = (given["server"], action, resource.context.stack_path, resource.record.address.rpartition("/")[2])
    values = dict(zip(_STANDARD_INPUTS, (*standard, given["signal_transport"]), strict=True))
    values |= {"signal_id": reply_url, "signal_verb": "PUT"} if reply_url else {}
    inputs = own_inputs(software, given["input_values"])
    inputs += [{"name": f"deploy_{name}", "type": "String", "value": value} for name, value in values.items()]
    config = software.config or ""
    if "input_key" in given:
        check_inputs_are_given(resource, software)
        config = _filled(config, given["input_key"], {each["name"]: each["value"] for each in inputs}) or {}
    is_script = any(tool == "script" for tool, _ in software.tools(action))
    return {
        "id": id,
        "name": given["name"] or software.name,
        "group": software.group,
        "config": config,
        "options": software.options or {},
        "inputs": list(map(_for_a_script, inputs)) if is_script else inputs,
        "outputs": [{key: each[key] for key in ("name", "type", "error_output")} for each in software.outputs],
    }
