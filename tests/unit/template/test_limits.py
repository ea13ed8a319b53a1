"""Each of these would take minutes or gigabytes without its limit."""

import re
from pathlib import Path

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.template import isolation, limits

from tests.unit.template.support import expand, group, hot, refusal, value

NET = {"type": "OS::Neutron::Net"}


def doubling(step, first, times=60):
    resources = {"v0": value(first)}
    for number in range(1, times):
        resources[f"v{number}"] = value(step({"get_attr": [f"v{number - 1}", "value"]}))
    return hot({"resources": resources})


def one(expression):
    return hot({"resources": {"v": value(expression)}})


def laughs():
    levels = [f"  - &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)]
    return hot("description:\n  - &a0 ha\n" + "\n".join(levels))


def self_replacing(depth):
    inner = self_replacing(depth - 1) if depth else "x"
    return {"str_replace": {"template": "x" * 100, "params": {"x": inner}}}


BOMBS = {
    "file": lambda: hot("#" * limits.FILE_BYTES),
    "aliases": laughs,
    "long aliases": lambda: hot(f"description: [&a {'x' * 100_000}{', *a' * 1000}]"),
    "deep yaml": lambda: hot("description: " + "[" * 900),
    "deep json": lambda: '{"a":' * 100_000,
    "groups in groups": lambda: hot({"resources": {"g": group(1000, group(1000, NET))}}),
    "repeat": lambda: one({"repeat": {"for_each": {key: list("0123456789") for key in "ABCDEFGHI"}, "template": "A"}}),
    "repeat of repeats": lambda: one(
        {"repeat": {"for_each": {"x" * n: ["x" * 99] for n in range(9, 0, -1)}, "template": "x" * 99}}
    ),
    "str_replace": lambda: one(self_replacing(8)),
    "list_join": lambda: one({"list_join": ["x" * 1_000_000, [""] * 5000]}),
    "doubling text": lambda: doubling(lambda last: {"list_join": ["", [last, last]]}, "xx"),
    "doubling list": lambda: doubling(lambda last: [last, last], "x"),
    "deepening list": lambda: doubling(lambda last: [last], "x", 1000),
    "large members": lambda: hot({"resources": {"g": group(5000, value("%index%" + "x" * 1_000_000))}}),
    "yaql": lambda: one({"yaql": {"expression": "pow(7, pow(9, 9)) > 0"}}),
    "pattern": lambda: hot(
        {"parameters": {"p": {"type": "string", "default": "a" * 60, "constraints": [{"allowed_pattern": "(a+)+b"}]}}}
    ),
}


@pytest.fixture
def impatient(monkeypatch):
    """The worker reads its limit when it starts."""
    monkeypatch.setattr(limits, "EXPRESSION_SECONDS", 0.2)
    isolation._WORKER.stop()
    yield
    isolation._WORKER.stop()


@pytest.mark.parametrize("name", BOMBS)
def test_a_bomb_is_refused_by_its_limit(name, impatient):
    assert re.match(r"template.yaml.*the limit", refusal(expand, BOMBS[name]()))


def test_a_template_that_includes_itself_is_named():
    def twice(file):
        return hot({"resources": {"x": {"type": file}, "y": {"type": file}}})

    message = refusal(expand, twice("a.yaml"), files={"a.yaml": twice("b.yaml"), "b.yaml": twice("a.yaml")})
    assert "a.yaml includes itself (a.yaml -> b.yaml -> a.yaml)" in message


def test_a_recursion_that_ends_is_fine():
    template = hot("""
        parameters: {rest: {type: json, default: [[[]]]}}
        resources:
          next:
            type: template.yaml
            condition: {not: {equals: [{get_param: rest}, []]}}
            properties: {rest: {get_param: [rest, 0]}}
    """)
    assert list(expand(template).nodes) == ["next", "next/next"]


def test_a_wide_tree_of_templates_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "RESOURCES", 500)
    files = {
        f"{n}.yaml": hot({"resources": {name: {"type": f"{n + 1}.yaml"} for name in "abcdefgh"}}) for n in range(12)
    }
    assert "limit of 500 resources" in refusal(expand, files["0.yaml"], files=files | {"12.yaml": hot()})


def test_the_docs_state_the_limits():
    page = (Path(__file__).parents[3] / "docs/templates.md").read_text().partition("## Limits")[2]
    for name, limit in vars(limits).items():
        if name.isupper() and name != "MIB":
            assert (f"{limit // limits.MIB} MiB" if limit % limits.MIB == 0 else f"{limit:,}") in page, name
