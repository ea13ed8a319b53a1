"""The edits by which Heat's update gives resources `deletion_policy: Retain`, and does nothing else."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from ...cloud.endpoint import Body
from ...template.calls import follow
from ...template.loader import plain, template_in
from ...template.resource_registry import TEMPLATE_SUFFIXES

_DEEPEST = 8


def _spelling(template: Body) -> tuple[str, str]:
    return ("resources", "deletion_policy") if "heat_template_version" in template else ("Resources", "DeletionPolicy")


def unretained(template: Body, names: Iterable[str]) -> list[str]:
    section, key = _spelling(template)
    return [name for name in names if template[section].get(name, {}).get(key) not in ("Retain", "retain")]


def retaining(template: Body, names: Collection[str]) -> Body:
    section, key = _spelling(template)
    resources = {name: body | {key: "Retain"} if name in names else body for name, body in template[section].items()}
    return template | {section: resources}


def with_properties(template: Body, by_name: Mapping[str, Body]) -> Body:
    section, _ = _spelling(template)
    key = "properties" if section == "resources" else "Properties"
    edited = {name: template[section][name] | {key: template[section][name][key] | by_name[name]} for name in by_name}
    return template | {section: template[section] | edited}


def description_key(template: Body) -> str:
    return "description" if "heat_template_version" in template else "Description"


def frozen(template: Body, resource: str, attribute: str, value: Any) -> Body | None:
    """With `value` wherever a resource reads the attribute. None unless each of them takes plain text from it."""
    texts = []

    def edit(data: Any) -> Any:
        if isinstance(data, list):
            return [edit(item) for item in data]
        if not isinstance(data, dict):
            return data
        path = data.get("get_attr") or data.get("Fn::GetAtt") if len(data) == 1 else None
        if not isinstance(path, list) or (isinstance(path[0], str) and path[0] != resource):
            return {key: edit(item) for key, item in data.items()}
        is_literal = len(path) > 1 and all(isinstance(step, str | int) for step in path)
        if is_literal and path[1] != attribute:
            return data
        texts.append(follow(value, path[2:]) if is_literal else None)
        return texts[-1]

    section, _ = _spelling(template)
    resources = edit(template[section])
    return template | {section: resources} if all(isinstance(text, str) for text in texts) else None


def calmed(data: Any, resized: bool) -> Any:
    """Without what makes any update act: a port that is always replaced, and the size that a group has left."""
    if isinstance(data, list):
        return [calmed(item, resized) for item in data]
    if not isinstance(data, dict):
        return data
    result = {key: calmed(item, resized) for key, item in data.items()}
    properties = result.get("properties")
    if "type" in result and isinstance(properties, dict):
        if properties.get("replacement_policy") == "REPLACE_ALWAYS":
            properties["replacement_policy"] = "AUTO"
        # By its properties, since an environment may give the type another name.
        is_group = {"resource", "max_size"} <= properties.keys() and not str(result["type"]).endswith(TEMPLATE_SUFFIXES)
        if resized and is_group:
            properties.pop("desired_capacity", None)
    return result


def calmed_files(files: Mapping[str, str], resized: bool) -> dict[str, str]:
    """Only those that change."""
    templates = {name: plain(data) for name, text in files.items() if (data := template_in(text, name))}
    return {name: json.dumps(calm) for name, data in templates.items() if (calm := calmed(data, resized)) != data}


def has_hooks(environment: Body) -> bool:
    def search(rules: Any) -> bool:
        return isinstance(rules, dict) and (bool(rules.get("hooks")) or any(map(search, rules.values())))

    return search(environment.get("resource_registry"))


def guarding(environment: Body) -> Body:
    """An environment in which Heat fails rather than replaces, and stops at no hook."""
    guard: Body = {}
    for _ in range(_DEEPEST):
        guard = {"*": {"restricted_actions": "replace", **guard}}
    held = (environment.get("resource_registry") or {}).get("resources") or {}
    return {"resource_registry": {"resources": _merged(_lifted(held), guard)}}


def _lifted(rules: Body) -> Body:
    lifted: Body = {name: _lifted(rule) for name, rule in rules.items() if isinstance(rule, dict)}
    hooks: Body = {"hooks": []} if rules.get("hooks") else {}
    return lifted | hooks | ({"restricted_actions": "replace"} if rules.get("restricted_actions") else {})


def _merged(one: Body, other: Body) -> Body:
    both = {key: _merged(one[key], item) for key, item in other.items() if key in one and isinstance(item, dict)}
    return one | other | both
