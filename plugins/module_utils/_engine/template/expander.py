"""Expands a stack, with all that is nested in it, in the order of its dependencies."""

from __future__ import annotations

import functools
import uuid
from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary

from ..values import UNKNOWN, bare_id, is_known, reveal
from . import limits
from .aws.expanding import TRANSLATIONS, leaves_of
from .aws.instances import SERVER, boots_for_cfn_init
from .aws.scaling import GROUP_SHAPES, InstanceGroupNode, read_instance_group, read_instances
from .aws.translation import Use
from .binding import bind
from .containers import (
    CFN_STACK,
    CHAIN,
    CONTAINER_TYPES,
    DEPLOYMENT_GROUPS,
    GROUP,
    STACK,
    AutoScalingNode,
    CfnStackNode,
    ChainNode,
    GroupNode,
    StackNode,
    TemplateNode,
    output_value,
)
from .custom_constraints import NEED_A_CLOUD
from .declaration import Declaration, declaration_of
from .deployment_groups import DeploymentGroupNode, batches_of, read_deployments
from .environment import Given
from .evaluation import NotKnown, as_map, placed
from .groups import Pattern, document_of_stack, properties_of, read_chain, read_group, read_pattern
from .library import Library
from .loader import plain
from .nodes import Container, Group, Identity, Leaf, Members, Output, Values
from .problems import LimitError, Place, Problem, TemplateError, collecting, stop_if_many
from .resource_registry import TEMPLATE_SUFFIXES, Registry, RegistryLoop, Target
from .scanning import Scan
from .scope import LeafNode, Memory, Mode, Node, Reading, Scope
from .seed_section import section_for_seed

Expanding = Generator[Leaf | Container, None, Node]
CustomConstraint = tuple[str, Any, str, Place]

_NONE = "OS::Heat::None"


@dataclass(frozen=True)
class Inherited:
    registry: Registry
    identity: Identity
    files: tuple[str, ...]
    depth: int = 0
    retained: bool = False
    restricted: frozenset[str] = frozenset()
    copies: int = 1
    """How many resources one stands for, at a first look."""
    as_launched: bool = False
    """Inside a group of instances that has no UpdatePolicy."""


@dataclass(eq=False)
class Expander:
    library: Library
    identity: Identity
    mode: Mode
    values: Values
    members: Callable[[Group], Members]
    problems: list[Problem] = field(default_factory=list)
    constraints: dict[tuple[str, str, str], CustomConstraint] = field(default_factory=dict)
    scopes: dict[str, Scope] = field(default_factory=dict)
    """Of the stacks that were entered, by address."""
    _memories: WeakKeyDictionary[Values, Memory] = field(default_factory=WeakKeyDictionary)
    _checked_calls: set[tuple[int, str]] = field(default_factory=set)
    _translated: dict[str, list[Use]] = field(default_factory=dict)
    _count: int = 0

    def reading(self, values: Values) -> Reading:
        return Reading(values, self._memories.get(values) or self._memories.setdefault(values, Memory()))

    @functools.cached_property
    def now(self) -> Reading:
        return self.reading(self.values)

    def outputs(self, scope: Scope) -> list[Output]:
        def value(name: str, values: Values) -> Any:
            return plain(output_value(scope, scope.document.outputs[name], self.reading(values)))

        return [
            Output(name, text if text is None else str(text), output.place, functools.partial(value, name))
            for name, output in scope.document.outputs.items()
            for text in [output.parts.get("description")]
        ]

    def top(self, scope: Scope) -> Iterator[Leaf | Container]:
        registry = Registry(self.library.environment.rules)
        return self._stack(scope, Inherited(registry, self.identity, (scope.document.file,)))

    def _report(self, problems: list[Problem]) -> None:
        if problems and self.mode is not Mode.FIRST_LOOK:
            raise TemplateError(problems)
        self.problems += problems
        stop_if_many(self.problems)

    def _stack(self, scope: Scope, around: Inherited) -> Iterator[Leaf | Container]:
        document = scope.document
        self.library.warn(*document.warnings)
        self.scopes[scope.address] = scope
        self._note_constraints(scope)
        survey = Scan(scope, self.now, self.mode)
        order = survey.order()
        self._report(survey.problems)
        for name in order:
            definition, problems = document.resources[name], list[Problem]()
            scope.nodes[name] = Node()
            with collecting(problems):
                try:
                    if (holds := survey.undecided.get(name)) and (self.mode is not Mode.SKETCH or holds.late):
                        raise NotKnown("its condition", holds)
                    if name not in survey.faulty:
                        resource = declaration_of(definition, scope, survey.needs[name], self.now)
                        needed = (scope.nodes.get(other, Node()) for other in survey.needs[name])
                        resource.depends_on += tuple(address for node in needed for address in node.companions)
                        scope.nodes[name] = yield from self._expand(resource, around)
                except NotKnown as what:
                    self._not_known(what, definition.place, scope.address_of(name))
            self._report(problems)
        self._report(survey.wrong_attributes(self._checked_calls))

    def _not_known(self, what: NotKnown, place: Place, address: str) -> None:
        if self.mode is Mode.EXACT or what.is_late:
            raise _too_late(what, place, address)
        if self.mode is Mode.SKETCH:
            self.library.warn(str(Problem(f"it is left out, since nothing is known of {what}", place, address)))

    def _note_constraints(self, scope: Scope) -> None:
        for name, schema in scope.document.parameters.items():
            for constraint in schema.constraints:
                if constraint.name == "custom_constraint" and constraint.rule in NEED_A_CLOUD:
                    value = scope.parameters(self.now)[name]
                    for item in value if isinstance(value, list) else [value]:
                        # In Heat no key is a valid key, but no image is not a valid image.
                        if is_known(item) and (item or constraint.rule != "nova.keypair"):
                            entry = (constraint.rule, item, name, schema.place)
                            self.constraints.setdefault((constraint.rule, name, repr(reveal(item))), entry)

    def _expand(self, resource: Declaration, around: Inherited) -> Expanding:
        self._count += around.copies
        if self._count > limits.RESOURCES:
            message = f"the stack passes the limit of {limits.RESOURCES} resources, groups and nested stacks"
            raise LimitError([Problem(message, resource.place, resource.address)])
        target = _target(resource, around.registry)
        restricted = around.restricted | around.registry.restricted_actions(resource.name)
        if resource.update_policy and target.name not in (GROUP, _NONE, *GROUP_SHAPES, *DEPLOYMENT_GROUPS):
            raise _error(
                resource, f"{resource.type} takes no update_policy; it has {', '.join(resource.update_policy)}"
            )
        if not target.is_file and target.name in TRANSLATIONS:
            return (yield from self._translate(resource, target.name, around, restricted))
        if not target.is_file and target.name not in CONTAINER_TYPES and target.name not in GROUP_SHAPES:
            yield self._leaf(resource, target.name, around.retained, restricted)
            return LeafNode(resource.address, target.name)
        if resource.external_id or resource.deletion_policy == "Snapshot":
            raise _error(resource, "a group or a nested stack takes no external_id and no deletion_policy Snapshot")
        inside = Inherited(
            registry=around.registry.inside(resource.name, target),
            identity=self._nested_identity(resource, around.identity),
            files=around.files,
            depth=around.depth + 1,
            retained=around.retained or resource.deletion_policy == "Retain",
            restricted=restricted,
            copies=around.copies,
            as_launched=around.as_launched,
        )
        if inside.depth > limits.NESTING_DEPTH:
            raise _too_deep(resource, around.files)
        type = resource.type if target.is_file else target.name
        container = Container(resource.address, type, resource.place, resource.depends_on, inside.identity.id)
        if target.is_file or type in (STACK, CFN_STACK):
            return (yield from self._nested_stack(resource, target, container, inside))
        if type == CHAIN:
            steps, chain = read_chain(resource, self.now), ChainNode(container.id)
            yield container
            for step in steps:
                chain.members[step.name] = yield from self._expand(step, inside)
            return chain
        if type in DEPLOYMENT_GROUPS:
            return (yield from self._deployments(resource, container, inside))
        return (yield from self._group(resource, container, inside))

    def _translate(self, resource: Declaration, type: str, around: Inherited, restricted: frozenset[str]) -> Expanding:
        use = Use(
            resource.address,
            type,
            translation=TRANSLATIONS[type],
            resource=resource,
            registry=around.registry,
            identity=self._nested_identity(resource, around.identity),
            now=self.now,
            earlier=self._translated,
            as_launched=around.as_launched,
        )
        yield from leaves_of(use, lambda each, type: self._leaf(each, type, around.retained, restricted), self.reading)
        self._translated.setdefault(type, []).append(use)
        return use

    def _nested_identity(self, resource: Declaration, parent: Identity) -> Identity:
        derived = uuid.uuid5(uuid.NAMESPACE_URL, f"{self.identity.id}/{resource.address}")
        default = f"{parent.name}-{resource.name}-{derived.hex[:12]}", str(derived)
        name, key = self.identity.nested.get(resource.address, default)
        return replace(parent, name=name, id=key)

    def _leaf(self, resource: Declaration, type: str, retained: bool, restricted: frozenset[str]) -> Leaf:
        def properties(values: Values) -> dict[str, Any]:
            if type == _NONE:
                return {}
            reading = self.reading(values)
            try:
                with placed(resource.place, resource.address):
                    given = resource.properties(reading)
                    reading.budget.measure(given)
                    return dict(plain(given))
            except NotKnown as what:
                if self.mode is Mode.FIRST_LOOK:
                    return {}
                raise _too_late(what, resource.place, resource.address) from None

        section = None
        if type == SERVER:
            section = boots_for_cfn_init(resource, self.now) or section_for_seed(resource, self.now)
        if resource.metadata and type != _NONE and not section:
            message = "a resource's `metadata` section is served by Heat's API alone, so here it has no effect"
            self.library.warn(str(Problem(message, resource.place)))
        if self.mode is Mode.FIRST_LOOK:
            properties(self.values)
        return Leaf(
            address=resource.address,
            type=type,
            place=resource.place,
            depends_on=resource.depends_on,
            properties=properties,
            place_of=resource.place_of,
            deletion_policy="Retain" if retained else resource.deletion_policy,
            external_id=bare_id(resource.external_id) if resource.external_id else None,
            restricted_actions=restricted,
            description=resource.description,
            internal=(lambda values: section(self.reading(values))) if section else None,
        )

    def _nested_stack(
        self, resource: Declaration, target: Target, container: Container, inside: Inherited
    ) -> Expanding:
        key = None if target.is_file else "parameters" if target.name == STACK else "Parameters"
        if key:
            document = document_of_stack(resource, target.name, self.now, self.identity.region)
        else:
            document = self.library.document(target.name)

        def parameters(reading: Reading) -> Mapping[str, Any]:
            problems: list[Problem] = []
            values: Mapping[str, Any] = dict.fromkeys([*document.parameters, *document.broken_parameters], UNKNOWN)
            with collecting(problems), placed(resource.place, resource.address):
                given = properties_of(resource, reading)
                arguments = {
                    name: Given(value, resource.place_of(key or name))
                    for name, value in (as_map(given.get(key), key) if key else given).items()
                }
                reading.budget.spend(
                    len(document.parameters) + sum(len(each) for each in given.values() if isinstance(each, list)) // 4
                )
                values, faults = bind(
                    self.library,
                    document,
                    arguments,
                    as_properties=not key,
                    place=resource.place,
                    address=resource.address,
                )
                problems += faults
            self._report(problems)
            return values

        def facade(reading: Reading, part: str) -> Any:
            if part == "metadata":
                try:
                    return (resource.metadata and resource.metadata(reading)) or {}
                except NotKnown:
                    return UNKNOWN
            return resource.deletion_policy if part == "deletion_policy" else {}

        written = resource.written.part(key) if key else resource.written
        scope = Scope(self.library, document, inside.identity, resource.address, parameters, facade, written)
        scope.parameters(self.now)
        yield container
        yield from self._stack(scope, replace(inside, files=(*inside.files, document.file)))
        return TemplateNode(scope) if not key else StackNode(scope) if target.name == STACK else CfnStackNode(scope)

    def _group(self, resource: Declaration, container: Container, inside: Inherited) -> Expanding:
        type = container.type
        of_instances = type in GROUP_SHAPES
        if of_instances:
            pattern = read_instances(resource, type, container.id, self.now)
        else:
            pattern = read_pattern(resource, type, self.now)
        try:
            group = (read_instance_group if of_instances else read_group)(resource, type, self.now)
        except NotKnown as what:
            if self.mode is Mode.EXACT or what.is_late:
                raise
            if self.library.is_open:
                message = "its size is not known yet, so the plan shows one member"
                self.library.warn(str(Problem(message, resource.place, resource.address)))
            group = Group(resource.address, resource.place, type != GROUP, size=1)
        if of_instances:
            inside = replace(inside, as_launched=group.rolling_update is None)
        if self.mode is Mode.FIRST_LOOK:
            self._try_member(pattern, group, inside)
            return Node()
        members = self.members(group)
        yield replace(container, group=group, members=members)
        removed = group.removals if members.removed is None else members.removed
        node: ChainNode = (
            AutoScalingNode(container.id) if group.autoscaling else GroupNode(container.id, removed=removed)
        )
        node = InstanceGroupNode(container.id) if of_instances else node
        for name in members.names:
            node.members[name] = yield from self._expand(pattern.member(name, name), inside)
        for name in members.temporary:
            yield from self._expand(pattern.member(name, name), inside)
        return node

    def _deployments(self, resource: Declaration, container: Container, inside: Inherited) -> Expanding:
        members = read_deployments(resource, container.type, self.now, self.mode is Mode.EXACT)
        names, node = Members(tuple(each.name for each in members)), DeploymentGroupNode(container.id)
        yield replace(container, group=batches_of(resource, len(members)), members=names)
        for member in members:
            node.members[member.name] = yield from self._expand(member, inside)
        return Node() if self.mode is Mode.FIRST_LOOK else node

    def _try_member(self, pattern: Pattern, group: Group, inside: Inherited) -> None:
        """Heat deploys an empty group whatever is wrong with its member, so there a mistake is a warning."""
        if not group.size and len(set(inside.files)) < len(inside.files):
            return
        before = len(self.problems)
        with collecting(self.problems):
            member = pattern.member("0", UNKNOWN)
            for _ in self._expand(member, replace(inside, copies=inside.copies * group.size or 1)):
                pass
        if not group.size:
            self.library.warn(
                *(f"{each} (the group is empty, and cannot grow like this)" for each in self.problems[before:])
            )
            del self.problems[before:]


def _error(resource: Declaration, message: str) -> TemplateError:
    return TemplateError([Problem(message, resource.place, resource.address)])


def _too_late(what: NotKnown, place: Place, address: str) -> TemplateError:
    message = f"only the run would learn {what}, but the plan must know that: take it from a parameter"
    return TemplateError([Problem(message, place, address)])


def _too_deep(resource: Declaration, files: tuple[str, ...]) -> LimitError:
    message = f"stacks and groups are nested deeper than the limit of {limits.NESTING_DEPTH} levels"
    if again := next((file for position, file in enumerate(files) if file in files[:position]), None):
        first = files.index(again)
        message = (
            f"{again} includes itself ({' -> '.join(files[first : files.index(again, first + 1) + 1])}): {message}"
        )
    return LimitError([Problem(message, resource.place)])


def _target(resource: Declaration, registry: Registry) -> Target:
    try:
        target = registry.resolve(resource.type, resource.name)
    except RegistryLoop:
        raise _error(resource, f"resource_registry maps the type '{resource.type}' in a circle") from None
    scope = resource.written.scope
    if not target.is_file and target.name.endswith(TEMPLATE_SUFFIXES):
        target = Target(scope.document.links.get(target.name, target.name), is_file=True)
    if target.is_file and target.name not in scope.library.bundle.files:
        raise _error(resource, scope.library.lacks(scope.document, target.name, resource.place))
    if not target.is_file and target.name.endswith((".yml", ".json")):
        raise _error(resource, f"'{target.name}' is no type: a nested template's name must end in .yaml or .template")
    return target
