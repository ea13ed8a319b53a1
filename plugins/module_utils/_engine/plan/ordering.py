"""The order of a run, and of its clean-up, as graphs whose edges point from what comes first."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeAlias

from ..model.facets import OWN_QUOTA
from ..model.resource import Resource
from ..values import Unknown
from .addresses import lineage, parent_of
from .steps import Plan, Roll, Step

if TYPE_CHECKING:
    import networkx

Graph: TypeAlias = "networkx.DiGraph[Any]"
Edge = tuple[Any, Any]


@dataclass(frozen=True, eq=False)
class BatchEnd:
    group: str
    members: tuple[str, ...]
    pause: float
    sweeps: bool


def start_of(address: str) -> Any:
    return ("start", address)


def end_of(plan: Plan, address: str) -> Any:
    return plan.steps.get(address) or ("end", address)


def _implied_edges(node: Any, resource: Resource, lookups: Iterable[Any], reference: Any) -> Iterator[Edge]:
    """Each goes through a node of its own, so that many who provide and many who need make no square."""
    provided: list[Hashable] = [*resource.type.order.provides(resource), ("id", reference)]
    yield from ((node, ("ready", key)) for key in provided)
    needed: list[Hashable] = [*resource.type.order.needs(resource), *(("id", id) for id in lookups)]
    needed += [OWN_QUOTA] if resource.type.service and OWN_QUOTA not in provided else []
    yield from ((("ready", key), node) for key in needed)


def _add_unless_circular(graph: Graph, edges: Iterable[Edge]) -> None:
    import networkx

    added = [edge for edge in dict.fromkeys(edges) if not graph.has_edge(*edge)]
    graph.add_edges_from(added)
    if networkx.is_directed_acyclic_graph(graph):
        return
    knot = {node: index for index, nodes in enumerate(networkx.strongly_connected_components(graph)) for node in nodes}
    doubtful = [(first, second) for first, second in added if knot[first] == knot[second]]
    graph.remove_edges_from(doubtful)
    # A shared node is taken apart here: one provider that closes a cycle must not cost the edges of the others.
    shared = {node for edge in doubtful for node in edge if isinstance(node, tuple)}
    direct = [edge for edge in doubtful if not shared.intersection(edge)]
    for node in sorted(shared, key=repr):
        firsts = [first for first, second in doubtful if second == node]
        seconds = [second for first, second in added if first == node]
        direct += [(first, second) for first in firsts for second in seconds]
        earlier = list(graph.predecessors(node))
        direct += [(first, second) for first in earlier for second in seconds if not graph.has_edge(node, second)]
    for first, second in direct:
        if not networkx.has_path(graph, second, first):
            graph.add_edge(first, second)


class _Builder:
    def __init__(self, plan: Plan) -> None:
        import networkx

        self.plan = plan
        self.graph: Graph = networkx.DiGraph()

    def end(self, address: str) -> Any:
        return end_of(self.plan, address)

    def nest(self) -> None:
        graph = self.graph
        for address, container in self.plan.containers.items():
            graph.add_edge(start_of(address), self.end(address))
            self._place(address, start_of(address), container.depends_on)
        for address, step in self.plan.steps.items():
            graph.add_edge(start_of(step.owner or address), step)
            parts = [other for other in step.depends_on if parent_of(other) == (step.owner or address)]
            graph.add_edges_from((self.end(part), step) for part in parts)
            if step.owner is None:
                self._place(address, start_of(address), step.leaf.depends_on)

    def _place(self, address: str, start: Any, depends_on: Iterable[str]) -> None:
        self.graph.add_edges_from((self.end(other), start) for other in depends_on)
        parent = parent_of(address)
        # A companion is not inside the leaf that it belongs to, but beside it.
        if parent := parent_of(parent) if parent in self.plan.steps else parent:
            self.graph.add_edges_from([(start_of(parent), start), (self.end(address), self.end(parent))])

    def roll(self, roll: Roll) -> None:
        before = [self.end(member) for member in roll.after]
        for index, batch in enumerate(roll.batches):
            gate = ("gate", id(roll), index)
            self.graph.add_edges_from((node, gate) for node in before)
            self.graph.add_edges_from((gate, start_of(member)) for member in batch)
            last = index == len(roll.batches) - 1
            before = [BatchEnd(roll.group, tuple(batch), 0 if last else roll.pause, roll.sweeps and not last)]
            self.graph.add_edges_from((self.end(member), before[0]) for member in batch)

    def imply(self) -> None:
        edges: list[Edge] = [(server, step) for step in self.plan.steps.values() for server in step.followed]
        for address, step in self.plan.steps.items():
            reference = step.resource.record.id or Unknown(address)
            edges += _implied_edges(step, step.resource, step.lookups.values(), reference)
        _add_unless_circular(self.graph, edges)
        if self.plan.waits:
            _add_unless_circular(self.graph, self.plan.waits)

    def undo_in_order(self) -> None:
        edges: list[Edge] = []
        for index, (first, second) in enumerate(pairwise(self.plan.undo_order)):
            edges += [(step, ("undone", index)) for server in first for step in (server, *server.followers)]
            edges += [(("undone", index), start_of(server.address)) for server in second]
        _add_unless_circular(self.graph, edges)

    def defer(self) -> None:
        """A step with no inverse waits for all that does not wait for such a step."""
        late = {step for step in self.plan.acting() if not is_reversible(self.plan, step)}
        behind, frontier = set(late), list(late)
        while frontier:
            fresh = [node for node in self.graph.successors(frontier.pop()) if node not in behind]
            behind.update(fresh)
            frontier += fresh
        if late:
            self.graph.add_edges_from((step, "the rest") for step in self.plan.acting() if step not in behind)
            self.graph.add_edges_from(("the rest", step) for step in late)


def is_reversible(plan: Plan, step: Step) -> bool:
    if step.one_way or (step.action in ("update", "rebuild") and not step.difference.effect.reversible):
        return False
    lost = [each for each in step.displaced if each.record.key in plan.early and each.record.committed]
    return not lost or bool(step.type.moves) or step.type.links.is_link


def build_graph(plan: Plan, defers: bool = True) -> Graph:
    builder = _Builder(plan)
    builder.nest()
    for roll in plan.rolls:
        if roll.group:
            builder.roll(roll)
    builder.imply()
    if plan.undo_order:
        builder.undo_in_order()
    if defers:
        builder.defer()
    return builder.graph


def unordered(nodes: Iterable[Any]) -> Graph:
    import networkx

    graph: Graph = networkx.DiGraph()
    graph.add_nodes_from(nodes)
    return graph


def _order_of_kinds(resource: Resource) -> list[Edge]:
    key, type = resource.record.key, resource.type
    return [(key, ("every", type.object_kind)), *((("every", kind), key) for kind in type.order.deleted_before)]


def cleanup_graph(resources: list[Resource]) -> Graph:
    """Of record keys: the reverse of the dependencies that each record had."""
    graph = unordered(resource.record.key for resource in resources)
    declared: list[Edge] = []
    implied: list[Edge] = []
    for resource in resources:
        record = resource.record
        around = [record.address] if record.owner else lineage(record.address)
        # A record that was made from a marker alone depends on types, as it knows no addresses.
        declared += [(record.key, ("at", address)) for address in (*around, record.type)]
        declared += [(("at", address), record.key) for address in record.depends_on]
        # Ceph deletes no snapshot while something that was made from it exists.
        needed = [*record.lookups.values(), *record.data.get("restored_from", ())]
        implied += _implied_edges(record.key, resource, needed, record.id)
        implied += _order_of_kinds(resource)
        # One that is given back takes its ports and volumes from its successor.
        rivals = ("successors at", record.address)
        declared.append((record.key, rivals) if record.incoming else (rivals, record.key))
    # Records of different revisions may have depended on each other in opposite ways.
    _add_unless_circular(graph, declared)
    _add_unless_circular(graph, implied)
    return graph.reverse(copy=False)
