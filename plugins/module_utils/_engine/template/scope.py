"""One use of a template: the top-level stack, or one nested stack."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, TypeVar

from ..values import UNKNOWN, Secret, Unknown, conceal
from .calls import Misuse, NoAttribute, follow
from .coercion import type_name
from .document import Document
from .library import Library
from .measure import Budget
from .nodes import Identity, NoSuchAttribute, Values

T = TypeVar("T")


class Mode(Enum):
    FIRST_LOOK = auto()
    """No resource is known. It collects mistakes, passes over what is unknown, and tries one member of each group."""
    SKETCH = auto()
    """Parameters may be unknown: such a count gives one member, and such a condition counts as true.

    What is late is refused, as in a plan."""
    EXACT = auto()


@dataclass
class Memory:
    """What has been computed from one Values object. It must not refer to that object, which is its weak key."""

    results: dict[Hashable, Any] = field(default_factory=dict)
    budget: Budget = field(default_factory=Budget)


class Reading:
    def __init__(self, values: Values, memory: Memory) -> None:
        self.values = values
        self.budget = memory.budget
        self._results = memory.results

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Two threads may both compute it; they get the same answer."""
        if key not in self._results:
            self._results[key] = compute()
        result: T = self._results[key]
        return result


class Node:
    """What a template can ask of a resource. Of this base nothing is known: it stands for what was not expanded."""

    companions: tuple[str, ...] = ()
    """The addresses of further leaves that it stands for. What depends on it waits for them too."""

    def reference(self, reading: Reading) -> Any:
        return UNKNOWN

    def attribute(self, reading: Reading, name: str, path: Sequence[Any]) -> Any:
        """Raises Misuse."""
        return UNKNOWN

    def attribute_names(self, reading: Reading) -> Sequence[str] | None:
        return None

    def ask(self, reading: Reading, path: Sequence[Any]) -> Any:
        """The attribute that the path starts with, or the reference if it is empty."""
        if not path:
            return self.reference(reading)
        name = path[0]
        if isinstance(name, Unknown):
            return UNKNOWN
        if isinstance(name, Secret):
            try:
                return conceal(self.ask(reading, [name.value, *path[1:]]))
            except Misuse:
                raise Misuse("the resource has no attribute with that hidden name") from None
        if not isinstance(name, str):
            raise Misuse(f"an attribute's name must be a string, not {type_name(name)}")
        return self.attribute(reading, name, path[1:])


@dataclass(eq=False)
class LeafNode(Node):
    address: str
    type: str

    def reference(self, reading: Reading) -> Any:
        return reading.values.reference(self.address)

    def attribute(self, reading: Reading, name: str, path: Sequence[Any]) -> Any:
        try:
            return follow(reading.values.attribute(self.address, name), path)
        except NoSuchAttribute as error:
            raise NoAttribute(str(error)) from None

    def attribute_names(self, reading: Reading) -> Sequence[str]:
        return reading.values.attribute_names(self.address)


@dataclass(frozen=True)
class Written:
    """Part of a template before it is evaluated, and the stack in which it stands."""

    scope: Scope
    data: Any

    def part(self, key: str) -> Written:
        """Behind a function, every part is taken to come from the whole call."""
        if not isinstance(self.data, dict):
            return Written(self.scope, None)
        if len(self.data) == 1 and next(iter(self.data)) in self.scope.document.dialect.functions:
            return self
        return Written(self.scope, self.data.get(key))


@dataclass(eq=False)
class Scope:
    library: Library
    document: Document
    identity: Identity
    address: str
    bind: Callable[[Reading], Mapping[str, Any]]
    """Gives the values of all declared parameters."""
    facade: Callable[[Reading, str], Any] | None = None
    arguments: Written | None = None
    """The parent's map that the parameters come from."""
    nodes: dict[str, Node] = field(default_factory=dict)
    switched_off: set[str] = field(default_factory=set)

    def parameters(self, reading: Reading) -> Mapping[str, Any]:
        return reading.once(self, lambda: {**self.pseudo_parameters, **self.bind(reading)})

    def address_of(self, name: str) -> str:
        return f"{self.address}/{name}" if self.address else name

    @property
    def arn(self) -> str:
        return f"arn:openstack:heat::{self.identity.project_id}:stacks/{self.identity.name}/{self.identity.id}"

    @property
    def pseudo_parameters(self) -> dict[str, str]:
        stack = self.identity
        if self.document.dialect.hot:
            return {"OS::stack_id": stack.id, "OS::project_id": stack.project_id, "OS::stack_name": stack.name}
        # Heat's AWS::Region is this constant in every cloud, and templates key their mappings by it.
        return {"AWS::StackId": self.arn, "AWS::StackName": stack.name, "AWS::Region": "ap-southeast-1"}
