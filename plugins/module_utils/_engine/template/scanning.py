"""Reads one stack's definitions before anything in it is expanded: which exist, and what each refers to."""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..values import Unknown
from .calls import Misuse, NoAttribute, is_call
from .coercion import type_name
from .containers import ChainNode
from .document import Definition
from .evaluation import Evaluator, placed
from .limits import TooMuch
from .loader import place_in
from .problems import LimitError, Problem, TemplateError, collecting, hint, stop_if_many
from .scope import LeafNode, Mode, Reading, Scope
from .versions import FIRST_VERSION, Functions, Special

_PARTS_WITH_FUNCTIONS = ("properties", "metadata", "update_policy", "deletion_policy", "external_id")


@dataclass
class Scan:
    scope: Scope
    reading: Reading
    mode: Mode
    problems: list[Problem] = field(default_factory=list)
    needs: dict[str, list[str]] = field(default_factory=dict)
    """For each resource that exists, its siblings that must come first."""
    undecided: dict[str, Unknown] = field(default_factory=dict)
    """The resources whose conditions are not known."""
    faulty: set[str] = field(default_factory=set)
    attributes_in_outputs: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    """Each resource that an output reads, with the call."""

    def order(self) -> list[str]:
        """The resources that exist, each after those that it needs and otherwise as they are written."""
        document = self.scope.document
        self.problems += document.problems
        self._conditions()
        for definition in document.resources.values():
            self._decide(definition)
        for name, definition in document.resources.items():
            if name not in self.scope.switched_off:
                self._resource(definition)
        for definition in document.outputs.values():
            self._output(definition)
        ordered = _sorted(self.needs)
        if len(ordered) < len(self.needs):
            for circle in _circles(self.needs):
                message = f"circular dependency among the resources {', '.join(circle)}"
                self.problems.append(Problem(message, document.resources[circle[0]].place, self.scope.address))
            ordered += sorted(self.needs.keys() - ordered)
        return ordered

    def wrong_attributes(self, checked: set[tuple[int, str]]) -> list[Problem]:
        """For when the resources are expanded. An output that fails is null, but Heat refuses these."""
        problems = []
        for name, call in self.attributes_in_outputs:
            node, [arguments] = self.scope.nodes.get(name), call.values()
            path = list(itertools.takewhile(lambda step: isinstance(step, str), arguments[1:]))
            if not isinstance(node, LeafNode | ChainNode) or not path:
                continue
            key = (id(call), node.type if isinstance(node, LeafNode) else "")
            if key not in checked:
                checked.add(key)
                try:
                    node.ask(self.reading, path)
                except NoAttribute as error:
                    problems.append(
                        Evaluator(self.scope, self.reading, self.scope.address_of(name)).problem(call, str(error))
                    )
                except (Misuse, TemplateError, TooMuch, RecursionError):
                    continue
        return problems

    def _scanner(self, address: str) -> _Scanner:
        stop_if_many(self.problems)
        return _Scanner(Evaluator(self.scope, self.reading, address), self.problems, self.mode)

    def _conditions(self) -> None:
        document = self.scope.document
        table = document.dialect.condition_functions
        for name, written in document.conditions.items():
            if is_call(written) and next(iter(written)) in table:
                self._scanner(self.scope.address).scan(written, table)
            elif not isinstance(written, bool):
                found = f"'{next(iter(written))}'" if is_call(written) else type_name(written)
                message = (
                    f"the condition '{name}' must be a boolean or a function that conditions have "
                    f"in version {document.dialect.version}, not {found}"
                )
                self.problems.append(Problem(message, place_in(document.file, document.conditions, name)))

    def _holds(self, definition: Definition, address: str) -> bool | Unknown | None:
        """None if the condition has a mistake."""
        if "condition" not in definition.parts:
            return True
        with collecting(self.problems), placed(place_in(definition.place.file, definition.parts, "condition"), address):
            return Evaluator(self.scope, self.reading, address).condition(definition.parts["condition"])
        return None

    def _decide(self, definition: Definition) -> None:
        holds = None if definition.broken else self._holds(definition, self.scope.address_of(definition.name))
        if holds is None:
            self.faulty.add(definition.name)
        elif holds is False:
            self.scope.switched_off.add(definition.name)
        elif isinstance(holds, Unknown):
            self.undecided[definition.name] = holds

    def _resource(self, definition: Definition) -> None:
        name, parts, document = definition.name, definition.parts, self.scope.document
        self.needs[name] = []
        if name in self.faulty or (self.mode is Mode.FIRST_LOOK and name in self.undecided):
            return
        before, address = len(self.problems), self.scope.address_of(name)
        scanner = self._scanner(address)
        for key in _PARTS_WITH_FUNCTIONS:
            if key in parts:
                scanner.scan(parts[key], document.dialect.functions)
        if len(self.problems) > before:
            self.faulty.add(name)
        for other in parts.get("depends_on", ()):
            if not isinstance(other, str) or other not in document.resources:
                message = f"it depends on '{other}', which is no resource.{hint(other, document.resources)}"
                self.problems.append(Problem(message, place_in(document.file, parts, "depends_on"), address))
            elif other not in self.scope.switched_off:
                scanner.resources[other] = None
        self.needs[name] = list(scanner.resources)

    def _output(self, definition: Definition) -> None:
        address = f"output {self.scope.address_of(definition.name)}"
        holds = None if definition.broken else self._holds(definition, address)
        if holds is True or (holds and self.mode is not Mode.FIRST_LOOK):
            scanner = self._scanner(address)
            scanner.in_output = True
            scanner.scan(definition.parts["value"], self.scope.document.dialect.functions)
            self.attributes_in_outputs += scanner.attributes


class _Scanner:
    def __init__(self, evaluator: Evaluator, problems: list[Problem], mode: Mode) -> None:
        self.evaluator = evaluator
        self.problems = problems
        self.mode = mode
        self.in_output = False
        """There, Heat checks the resource of a `get_attr` only. With another that is missing, the output is null."""
        self.resources: dict[str, None] = {}
        self.attributes: list[tuple[str, dict[str, Any]]] = []

    def scan(self, data: Any, table: Functions) -> None:
        if not isinstance(data, dict | list):
            return
        self.evaluator.reading.budget.items += len(data)
        if isinstance(data, dict) and len(data) == 1:
            [(name, written)] = data.items()
            if name in table:
                self._call(data, name, written, table)
                return
            if name in FIRST_VERSION and self.evaluator.dialect.hot and table is self.evaluator.dialect.functions:
                message = f"this is a function only from version {FIRST_VERSION[name]}; here it is plain data"
                self.evaluator.scope.library.warn(
                    str(Problem(f"{name}: {message}", self.evaluator.problem(data, "").place))
                )
        for item in data.values() if isinstance(data, dict) else data:
            if isinstance(item, dict | list):
                self.scan(item, table)

    def _call(self, call: dict[str, Any], name: str, written: Any, table: Functions) -> None:
        evaluator, function = self.evaluator, table[name]
        try:
            evaluator.reading.budget.spend()
            evaluator.check(name, function, written)
            if function is Special.IF:
                written = self._branches(written)
            elif function is Special.ATTRIBUTE:
                self.attributes.append((self._refer(written[0]), call))
            elif function is Special.RESOURCE or (function is Special.REF and evaluator.names_resource(written)):
                if not self.in_output:
                    self._refer(written)
            elif (
                function is Special.ZONES
                and self.mode is Mode.EXACT
                and not evaluator.scope.identity.availability_zones
            ):
                raise Misuse("the cloud's availability zones are not known here: pass them as a parameter")
        except Misuse as misuse:
            self.problems.append(evaluator.problem(call, misuse.with_detail))
        except TooMuch as excess:
            raise LimitError([evaluator.problem(call, str(excess))]) from None
        except LimitError:
            raise
        except TemplateError as error:
            self.problems += error.problems
        else:
            self.scan(written, table)

    def _branches(self, written: list[Any]) -> list[Any]:
        """As in Heat, the branch that is not taken may hold anything."""
        holds = self.evaluator.condition(written[0])
        if isinstance(holds, Unknown):
            return [] if self.mode is Mode.FIRST_LOOK else written[1:]
        return written[1:2] if holds else written[2:]

    def _refer(self, written: Any) -> str:
        name = self.evaluator.resource_name(written)
        if isinstance(name, str):
            self.resources[name] = None
            return name
        if self.mode is Mode.FIRST_LOOK:
            return ""
        raise Misuse("the resource's name is known only after the run; it must come from parameters")


def _sorted(needs: Mapping[str, Sequence[str]]) -> list[str]:
    """Leaves out what is in or behind a circle."""
    names = list(needs)
    waiting = [len(needs[name]) for name in names]
    followers: dict[str, list[int]] = {name: [] for name in names}
    for position, name in enumerate(names):
        for other in needs[name]:
            followers[other].append(position)
    ready, ordered = [position for position, count in enumerate(waiting) if not count], []
    while ready:
        ordered.append(names[heapq.heappop(ready)])
        for position in followers[ordered[-1]]:
            waiting[position] -= 1
            if not waiting[position]:
                heapq.heappush(ready, position)
    return ordered


def _circles(needs: Mapping[str, Sequence[str]]) -> list[list[str]]:
    import networkx

    position = {name: number for number, name in enumerate(needs)}
    graph: Any = networkx.DiGraph([(name, other) for name, others in needs.items() for other in others])
    groups = [sorted(group, key=position.__getitem__) for group in networkx.strongly_connected_components(graph)]
    return sorted(group for group in groups if len(group) > 1 or group[0] in needs[group[0]])
