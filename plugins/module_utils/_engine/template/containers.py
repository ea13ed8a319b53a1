"""The types that hold other resources, and the attributes through which a template sees into them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..values import UNKNOWN, Unknown
from .calls import Misuse, follow
from .document import Definition
from .evaluation import Evaluator, placed
from .problems import LimitError, TemplateError, hint
from .scope import Node, Reading, Scope

GROUP = "OS::Heat::ResourceGroup"
AUTOSCALING_GROUP = "OS::Heat::AutoScalingGroup"
CHAIN = "OS::Heat::ResourceChain"
STACK = "OS::Heat::Stack"
CFN_STACK = "AWS::CloudFormation::Stack"
DEPLOYMENT_GROUPS = {
    f"OS::Heat::{kind}Deployment{ending}": f"OS::Heat::{kind}Deployment"
    for kind in ("Software", "Structured")
    for ending in ("Group", "s")
}
"""Each with the type of its members."""
_DEPLOYING = ("servers", "config", "input_values", "actions", "name", "signal_transport")

CONTAINER_TYPES: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    GROUP: (
        ("count", "index_var", "resource_def", "removal_policies", "removal_policies_mode"),
        ("refs", "refs_map", "attributes", "removed_rsrc_list"),
    ),
    AUTOSCALING_GROUP: (
        ("resource", "max_size", "min_size", "cooldown", "desired_capacity", "rolling_updates"),
        ("outputs", "outputs_list", "current_size", "refs", "refs_map"),
    ),
    CHAIN: (("resources", "concurrent", "resource_properties"), ("refs", "attributes")),
    STACK: (("context", "template", "timeout", "parameters"), ("stack_name", "outputs")),
    CFN_STACK: (("TemplateURL", "TimeoutInMinutes", "Parameters"), ("Outputs.NAME",)),
    **{
        name: (
            (*_DEPLOYING, *(("input_key", "input_values_validate") if "Structured" in name else ())),
            ("deploy_stdouts", "deploy_stderrs", "deploy_status_codes", "OUTPUT"),
        )
        for name in DEPLOYMENT_GROUPS
    },
}
"""Each type's properties and attributes."""


def output_value(scope: Scope, output: Definition, reading: Reading) -> Any:
    def compute() -> Any:
        address = f"output {scope.address_of(output.name)}"
        evaluator = Evaluator(scope, reading, address)
        with placed(output.place, address):
            holds = UNKNOWN if output.broken else evaluator.condition(output.parts.get("condition"))
            if isinstance(holds, Unknown):
                return UNKNOWN
            value = evaluator.value(output.parts["value"]) if holds else None
            reading.budget.measure(value)
        return value

    return reading.once((scope, output), compute)


def _inner(nodes: Mapping[str, Node], reading: Reading, name: str, path: Sequence[Any]) -> Any:
    """`resource.NAME` and `resource.NAME.ATTRIBUTE`."""
    _, inner, *attribute = name.split(".", 2)
    if inner not in nodes:
        raise Misuse(f"'{name}': there is no member or resource '{inner}' inside.{hint(inner, nodes)}")
    return nodes[inner].ask(reading, [*attribute, *path])


@dataclass(eq=False)
class TemplateNode(Node):
    scope: Scope

    def reference(self, reading: Reading) -> Any:
        stands_for = "OS::stack_id"
        if stands_for not in self.scope.document.outputs:
            return self.scope.arn
        return self.output_or(reading, stands_for, self.scope.arn)

    def attribute(self, reading: Reading, name: str, path: Sequence[Any]) -> Any:
        if name.startswith("resource."):
            return _inner(self.scope.nodes, reading, name, path)
        return follow(self.output(reading, name), path)

    def attribute_names(self, reading: Reading) -> Sequence[str]:
        return list(self.scope.document.outputs)

    def output(self, reading: Reading, name: str) -> Any:
        document = self.scope.document
        if name not in document.outputs:
            raise Misuse(f"{document.file} has no output '{name}'.{hint(name, document.outputs)}")
        return output_value(self.scope, document.outputs[name], reading)

    def output_or(self, reading: Reading, name: str, instead: str | None) -> Any:
        """For the places where Heat passes over an output that cannot be computed."""
        try:
            return self.output(reading, name)
        except LimitError:
            raise
        except TemplateError as error:
            meaning = "the stack's ARN" if instead else "null"
            self.scope.library.warn(f"The output '{name}' cannot be computed, and is {meaning}: {error}")
            return instead


class StackNode(TemplateNode):
    def reference(self, reading: Reading) -> Any:
        return self.scope.identity.id

    def attribute(self, reading: Reading, name: str, path: Sequence[Any]) -> Any:
        if name == "stack_name":
            return follow(self.scope.identity.name, path)
        if name != "outputs":
            raise Misuse(f"{STACK} has the attributes outputs and stack_name, not '{name}'")
        outputs = self.scope.document.outputs
        wanted = [path[0]] if path and isinstance(path[0], str) and path[0] in outputs else outputs
        return follow({each: self.output_or(reading, each, None) for each in wanted}, path)

    def attribute_names(self, reading: Reading) -> Sequence[str]:
        return CONTAINER_TYPES[STACK][1]


class CfnStackNode(TemplateNode):
    def reference(self, reading: Reading) -> Any:
        return self.scope.arn

    def attribute(self, reading: Reading, name: str, path: Sequence[Any]) -> Any:
        if not name.startswith("Outputs."):
            raise Misuse(f"the attributes of {CFN_STACK} have the form Outputs.NAME, not '{name}'")
        return follow(self.output(reading, name.removeprefix("Outputs.")), path)

    def attribute_names(self, reading: Reading) -> Sequence[str]:
        return ()


@dataclass(eq=False)
class ChainNode(Node):
    id: str
    members: dict[str, Node] = field(default_factory=dict)

    def reference(self, reading: Reading) -> Any:
        return self.id

    def attribute(self, reading: Reading, name: str, path: Sequence[Any]) -> Any:
        if name.startswith("resource."):
            return _inner(self.members, reading, name, path)
        if name == "refs":
            return follow(self.listed(reading, ()), path)
        if name == "attributes":
            return self.by_member(reading, self.needing(name, path))
        return self.listed(reading, [name, *path])

    def attribute_names(self, reading: Reading) -> Sequence[str]:
        return ("refs",)

    def by_member(self, reading: Reading, path: Sequence[Any]) -> dict[str, Any]:
        def compute() -> dict[str, Any]:
            return {name: node.ask(reading, path) for name, node in self.members.items()}

        if all(type(step) in (str, int) for step in path):
            return reading.once((self, *path), compute)
        return compute()

    def listed(self, reading: Reading, path: Sequence[Any]) -> list[Any]:
        reading.budget.spend(len(self.members) // 16)
        return list(self.by_member(reading, path).values())

    @staticmethod
    def needing(name: str, path: Sequence[Any]) -> Sequence[Any]:
        if not path:
            raise Misuse(f"'{name}' must be followed by the name of the members' attribute")
        return path


@dataclass(eq=False)
class GroupNode(ChainNode):
    removed: Sequence[str] = ()

    def attribute(self, reading: Reading, name: str, path: Sequence[Any]) -> Any:
        # Heat applies no path to these two.
        if name == "refs_map":
            return self.by_member(reading, ())
        if name == "removed_rsrc_list":
            return sorted(set(self.removed))
        return super().attribute(reading, name, path)

    def attribute_names(self, reading: Reading) -> Sequence[str]:
        return ("refs", "refs_map", "removed_rsrc_list")


class AutoScalingNode(ChainNode):
    def attribute(self, reading: Reading, name: str, path: Sequence[Any]) -> Any:
        if name.startswith("resource."):
            # Its members' names are random, so they are counted from the oldest.
            return _inner({str(number): node for number, node in enumerate(self.members.values())}, reading, name, path)
        if name == "current_size":
            return len(self.members)
        if name in ("refs", "refs_map"):
            return self.listed(reading, ()) if name == "refs" else self.by_member(reading, ())
        if name in ("outputs", "outputs_list"):
            return (self.by_member if name == "outputs" else self.listed)(reading, self.needing(name, path))
        known = CONTAINER_TYPES[AUTOSCALING_GROUP][1]
        raise Misuse(f"{AUTOSCALING_GROUP} has no attribute '{name}'.{hint(name, known)}")

    def attribute_names(self, reading: Reading) -> Sequence[str]:
        return ("current_size", "refs", "refs_map")
