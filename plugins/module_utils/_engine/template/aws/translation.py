"""A type of CloudFormation's has no behaviour of its own: it stands for one or more resources of OpenStack's types."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..calls import NoAttribute, follow, is_call
from ..declaration import Declaration
from ..evaluation import Evaluator
from ..groups import properties_of
from ..nodes import Identity
from ..problems import Problem, TemplateError, hint
from ..resource_registry import Registry, RegistryLoop
from ..scope import LeafNode, Node, Reading, Scope, Written
from .keys_given import GivenKeys, Shape


@dataclass(frozen=True)
class Piece:
    """One resource of those that a translation makes. See `Leaf` for the fields that both have."""

    type: str
    properties: Callable[[GivenKeys, Reading], dict[str, Any]] = lambda given, reading: {}
    name: str = ""
    """Empty for the first, which takes the address. The others are its companions, at `address/@name`."""
    spelling: Mapping[str, str] = field(default_factory=dict)
    """Beside what the type's shape says."""
    internal: Callable[[Reading], dict[str, Any]] | None = None
    as_launched: tuple[str, ...] = ()
    immutable: tuple[str, ...] = ()


class Translation:
    name: str
    makes: tuple[str, ...] = ()
    """The types of its pieces. With none, its one piece is of a type that has its own name and no object."""
    shape: Shape
    attributes: Mapping[str, str] = {}
    """For each, the first piece's attribute that it stands for; empty if `attribute` works it out."""
    reads_metadata = False

    def pieces(self, use: Use, given: GivenKeys) -> Iterator[Piece]:
        """`given` is what the plan knows. A piece gets the properties anew, with what the run has learnt."""
        yield Piece(self.makes[0], lambda given, reading: self.translated(given))

    def translated(self, given: GivenKeys) -> dict[str, Any]:
        raise NotImplementedError

    def reference(self, use: Use, reading: Reading) -> Any:
        return reading.values.reference(use.address)

    def attribute(self, use: Use, reading: Reading, name: str) -> Any:
        return reading.values.attribute(use.address, self.attributes[name])


@dataclass(eq=False, kw_only=True)
class Use(LeafNode):
    """One resource of such a type, and what it can see of the template around it."""

    translation: Translation
    resource: Declaration
    registry: Registry
    identity: Identity
    """A name and an id that derive from the stack's and from the address."""
    now: Reading
    earlier: Mapping[str, Sequence[Use]]
    """By type, those that were expanded before it, in any nested stack."""
    as_launched: bool = False
    """It is in a group whose members do not follow their launch configuration."""

    @property
    def scope(self) -> Scope:
        return self.resource.written.scope

    def given(self, reading: Reading) -> GivenKeys:
        return GivenKeys(self.resource, properties_of(self.resource, reading), self.translation.shape)

    def warn(self, message: str, key: str = "") -> None:
        self.scope.library.warn(str(Problem(message, self.resource.place_of(key))))

    def reference(self, reading: Reading) -> Any:
        return self.translation.reference(self, reading)

    def attribute(self, reading: Reading, name: str, path: Sequence[Any]) -> Any:
        if name == "show":
            return super().attribute(reading, name, path)
        if name not in self.translation.attributes:
            raise NoAttribute(f"{self.type} has no attribute '{name}'.{hint(name, self.translation.attributes)}")
        return follow(self.translation.attribute(self, reading, name), path)

    def attribute_names(self, reading: Reading) -> Sequence[str]:
        return list(self.translation.attributes)

    def siblings(self, type: str) -> dict[str, Written]:
        """The properties of the template's resources of a type, by name, also of those that come later."""
        scope = self.scope

        def by_type() -> dict[str, dict[str, Written]]:
            found: dict[str, dict[str, Written]] = {}
            for name, definition in scope.document.resources.items():
                if not definition.broken and name not in scope.switched_off:
                    try:
                        meaning = self.registry.resolve(definition.parts["type"], name).name
                    except RegistryLoop:
                        continue
                    found.setdefault(meaning, {})[name] = Written(scope, definition.parts.get("properties"))
            return found

        return self.now.once((scope, Use), by_type).get(type, {})

    def names_me(self, written: Written) -> bool:
        return self.scope.address_of(referred(written, self.now) or "") == self.address


def plain_call(written: Written, now: Reading) -> Any:
    """What is written, or the branch that an `if` around it takes."""
    data = written.data
    while is_call(data) and next(iter(data)) in ("if", "Fn::If"):
        [arguments] = data.values()
        try:
            holds = Evaluator(written.scope, now, "").condition(arguments[0])
            data = arguments[1 if holds is True else 2] if isinstance(holds, bool) else None
        except (TemplateError, LookupError, TypeError):
            # The resource that it stands in reports the mistake.
            return None
    return data


def referred(written: Written, now: Reading) -> str | None:
    """The name of the resource that the value is a reference to."""
    data = plain_call(written, now)
    if is_call(data) and next(iter(data)) in ("Ref", "get_resource"):
        [name] = data.values()
        return name if isinstance(name, str) and name in written.scope.document.resources else None
    return None


def node_referred(written: Written, now: Reading) -> Node | None:
    return written.scope.nodes.get(referred(written, now) or "")
