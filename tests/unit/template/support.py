"""Expands a template against resources that exist only as values."""

import json
import textwrap

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.template.expansion import Expansion
from ansible_collections.hearth.openstack.plugins.module_utils._engine.template.gather import bundle_of
from ansible_collections.hearth.openstack.plugins.module_utils._engine.template.loader import load, plain
from ansible_collections.hearth.openstack.plugins.module_utils._engine.template.nodes import (
    Identity,
    Leaf,
    Members,
    NoSuchAttribute,
)
from ansible_collections.hearth.openstack.plugins.module_utils._engine.template.problems import TemplateError
from ansible_collections.hearth.openstack.plugins.module_utils._engine.values import UNKNOWN, Unknown

IDENTITY = Identity("shop", "3f2b8c1e-0000-4000-8000-000000000001", "ab" * 16, "RegionOne")


def first_members(group) -> Members:
    """Those of a new stack, numbered."""
    removed = set(group.removals)
    names = [name for name in map(str, range(group.size + len(removed))) if name not in removed]
    return Members(tuple(names[: group.size]))


def parse_yaml(text):
    return plain(load(text, "text").data)


class Resources:
    """A Value's attribute is its property. Any other type is built (`known`), or not yet."""

    def __init__(self, known=True):
        self.known = known
        self.leaves = {}
        self.properties = {}

    def add(self, leaf):
        self.leaves[leaf.address] = leaf
        self.properties[leaf.address] = leaf.properties(self)

    def reference(self, address):
        return f"id-{address}" if self.known else Unknown(address)

    def attribute(self, address, name):
        kind = self.leaves[address].type
        if kind == "OS::Heat::Value":
            if name != "value":
                raise NoSuchAttribute(f"{kind} has no attribute '{name}'")
            return self.properties[address].get("value")
        if kind == "OS::Heat::None":
            return None
        return f"{name}-of-{address}" if self.known else UNKNOWN

    def attribute_names(self, address):
        return ["value"]


class Stack:
    def __init__(self, bundle, known=True, members=first_members, **options):
        self.expansion = Expansion(bundle, IDENTITY, **options)
        self.resources = Resources(known)
        self.nodes = {}
        for node in self.expansion.nodes(self.resources, members):
            self.nodes[node.address] = node
            if isinstance(node, Leaf):
                self.resources.add(node)
        self.properties = self.resources.properties
        self.warnings = "\n".join(self.expansion.warnings)

    @property
    def outputs(self):
        return {output.name: output.value(self.resources) for output in self.expansion.outputs}


def hot(body="", version="2021-04-16"):
    if isinstance(body, dict):
        return json.dumps({"heat_template_version": version, **body})
    return f"heat_template_version: {version}\n{textwrap.dedent(body).lstrip()}"


def expand(template, *environments, files=None, parameters=None, secrets=None, **options):
    return Stack(
        bundle_of(template, [textwrap.dedent(each) for each in environments], files, parameters, secrets), **options
    )


def value_of(expression, version="2021-04-16", declared=None, **options):
    """`expression` is YAML. It is a resource's property, beside a port `port` and the `declared` parameters."""
    resources = {"port": {"type": "OS::Neutron::Port"}, "it": value(parse_yaml(expression))}
    stack = expand(hot({"parameters": declared or {}, "resources": resources}, version), **options)
    return stack.properties["it"].get("value")


def value(content, **keys):
    return {"type": "OS::Heat::Value", "properties": {"value": content}, **keys}


def group(count, member, **properties):
    return {"type": "OS::Heat::ResourceGroup", "properties": {"count": count, "resource_def": member, **properties}}


def refusal(action, *arguments, **options):
    with pytest.raises(TemplateError) as caught:
        action(*arguments, **options)
    return str(caught.value)
