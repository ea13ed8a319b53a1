"""Writes docs/types.md from the types' tables.

PYTHONPATH=.cache python -m tests.tools.types_page
"""

import json
from collections.abc import Iterator
from pathlib import Path

from ansible_collections.hearth.openstack.plugins.module_utils._engine.template.aws.expanding import TRANSLATIONS
from ansible_collections.hearth.openstack.plugins.module_utils._engine.template.aws.scaling import GROUP_SHAPES
from ansible_collections.hearth.openstack.plugins.module_utils._engine.template.containers import CONTAINER_TYPES
from ansible_collections.hearth.openstack.plugins.module_utils._engine.types.registry import TYPES
from ansible_collections.hearth.openstack.plugins.module_utils._engine.types.unsupported import _ADVICE, _OTHERWISE

PAGE = Path(__file__).parents[2] / "docs/types.md"
PROSE = Path(__file__).with_name("types_page.md")
"""What no table says. Under `### TYPE` are the notes on that type."""
CHANGES = {"update": "updates", "replace": "replaces", "nothing": "is only recorded"}
SPECIAL = {
    ("OS::Nova::Server", "flavor"): "resizes",
    ("OS::Nova::Server", "image"): "rebuilds",
    ("OS::Nova::Server", "user_data"): "replaces",
    ("OS::Nova::Server", "networks[].network"): "replaces the port",
    ("OS::Nova::Server", "networks[].port_extra_properties.mac_address"): "replaces the port",
}
"""Where the type's code, and not its table, decides what a change does."""


def code(names) -> str:
    return ", ".join(f"`{name}`" for name in names)


def details(prop) -> str:
    single = prop.item or prop
    facts = [
        "required" if prop.required else "",
        f"default `{json.dumps(prop.default)}`" if prop.default not in (None, "", [], {}) else "",
        f"one of {code(single.choices)}" if single.choices else "",
        "name or id" if single.lookup else "",
        f"also spelled {code(prop.old_names)}" if prop.old_names else "",
        "others may add to it" if prop.additive else "",
    ]
    return "; ".join(filter(None, facts))


def rows(type, table, prefix: str = "", change: str = "") -> Iterator[str]:
    for name, prop in table.items():
        if prop.internal:
            continue
        if prop.refused:
            yield f"| `{prefix}{name}` | | | **refused**: {prop.refused} |"
            continue
        plain = "moves it" if type.moves and prop.change == "replace" else CHANGES[prop.change]
        own = SPECIAL.get((type.name, prefix + name)) or change or plain
        yield f"| `{prefix}{name}` | {prop.type} | {own} | {details(prop)} |"
        if fields := (prop.item or prop).fields:
            yield from rows(type, fields, f"{prefix}{name}{'[]' if prop.item else ''}.", own)


def leaf(type) -> Iterator[str]:
    if type.aliases:
        yield f"Also named {code(type.aliases)}."
    if type.extension:
        yield f"Needs Neutron's extension `{type.extension}`."
    if type.takes_anything:
        yield "Takes any property, and any attribute is null."
        return
    if lines := list(rows(type, type.properties)):
        yield "\n".join(["| Property | Type | A change | Notes |", "|---|---|---|---|", *lines])
    yield f"Attributes: {code([*sorted((*type.attributes, *type.issued_attributes)), 'show'])}."
    yield from (f"The attribute `{name}` is **refused**: {why}." for name, why in type.refused_attributes.items())


def container(properties, attributes) -> Iterator[str]:
    yield f"Properties: {code(properties)}. A change is planned for each resource inside."
    yield f"Attributes: {code(attributes)}; see [Nesting](templates.md#nesting)."


def translated(makes, shape, attributes) -> Iterator[str]:
    links = " and ".join(f"[`{name}`](#{name.replace('::', '').lower()})" for name in makes)
    yield f"[Stands for](cloudformation.md) {links or 'no object of its own'}."
    lines = [
        f"| `{key}` | {code([native]) if native else ''} | {'required' if key in shape.required else ''} |"
        for key, native in sorted(shape.becomes.items())
    ]
    lines += [f"| `{key}` | | **refused**: {why} |" for key, why in shape.refused.items()]
    yield "\n".join(["| Property | Becomes | Notes |", "|---|---|---|", *lines])
    if attributes:
        yield f"Attributes: {code(sorted(attributes))}."


def index(names) -> str:
    families: dict[str, list[str]] = {}
    for name in names:
        family, _, short = name.rpartition("::")
        families.setdefault(family, []).append(f"[{short}](#{name.replace('::', '').lower()})")
    lines = (f"| `{family}` | {', '.join(links)} |" for family, links in families.items())
    return "\n".join(["| Family | Types |", "|---|---|", *lines])


def advice() -> str:
    by_advice: dict[str, list[str]] = {}
    for pattern, words in _ADVICE.items():
        by_advice.setdefault(words, []).append(pattern)
    lines = (f"| {code(patterns)} | {words} |" for words, patterns in by_advice.items())
    return "\n".join(["| Type | Instead |", "|---|---|", *lines, f"| any other | {_OTHERWISE} |"])


def render() -> str:
    head, *parts = PROSE.read_text().split("\n### ")
    notes = {
        name: text.strip() for names, _, text in (part.partition("\n") for part in parts) for name in names.split()
    }
    sections = {type.name: list(leaf(type)) for type in TYPES.all if not type.internal}
    sections |= {name: list(container(*lists)) for name, lists in CONTAINER_TYPES.items()}
    sections |= {name: list(translated(each.makes, each.shape, each.attributes)) for name, each in TRANSLATIONS.items()}
    for name, shape in GROUP_SHAPES.items():
        sections[name] = list(translated(["AWS::EC2::Instance"], shape, ["InstanceList"]))
    for name, text in notes.items():
        sections[name].append(text)
    blocks = [head.strip().format(index=index(sorted(sections)), advice=advice())]
    for name in sorted(sections):
        blocks += [f"### {name}", *sections[name]]
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render())
