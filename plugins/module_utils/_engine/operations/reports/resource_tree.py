"""A stack's resources as a tree, in which the members of a group that are alike share their lines."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass

from ...plan.addresses import lineage, natural_order, parent_of
from ...preview.short_names import bracketed
from .tables import table

_UNFOLDED = 2


@dataclass
class ResourceRow:
    """One resource, with its secrets masked."""

    type: str
    status: str
    name: str
    ips: list[str]
    id: str


class ResourceTree:
    def __init__(self, resources: Mapping[str, ResourceRow], groups: Collection[str], focus: str = "") -> None:
        """With `focus`, only what is inside that address. If it is a group, each member has its own lines."""
        self._resources, self._groups, self._focus = resources, groups, focus
        self._children: defaultdict[str, list[str]] = defaultdict(list)
        self.addresses = {outer for address in (*resources, *groups) for outer in lineage(address)}
        for address in sorted(self.addresses, key=natural_order):
            self._children[parent_of(address)].append(address)

    def lines(self) -> list[str]:
        roots = [self._focus] if self._focus else self._children[""]
        rows = [row for root in roots for row in self._rows([root], root)]
        titles = ("RESOURCE", "TYPE", "STATUS", "NAME", "IP ADDRESSES", "ID")
        return table(titles, rows, [] if self._focus else ["NAME"]) or ["It has no resources."]

    def _rows(self, alike: list[str], label: str, indent: str = "") -> Iterator[tuple[str, ...]]:
        first, inner = alike[0], f"{indent}  "
        if first in self._resources:
            yield (indent + label, *self._cells([self._resources[each] for each in alike]))
        elif first not in self._groups:
            yield indent + label, "nested stack", "", "", "", ""
        else:
            yield indent + label, f"group of {len(self._children[first])}", "", "", "", ""
            for members in self._folds(alike):
                names = [_last(member) for member in members]
                short = names[0] if len(set(names)) == 1 else bracketed(names) or f"* ({len(members)})"
                yield from self._rows(members, short, inner)
            return
        for name in map(_last, self._children[first]):
            yield from self._rows([f"{each}/{name}" for each in alike], name, inner)

    def _folds(self, groups: list[str]) -> Iterator[list[str]]:
        by_shape: defaultdict[Hashable, list[str]] = defaultdict(list)
        members = [member for group in groups for member in self._children[group]]
        if groups == [self._focus] or (len(groups) == 1 and len(members) <= _UNFOLDED):
            yield from ([member] for member in members)
            return
        for member in members:
            by_shape[self._shape(member)].append(member)
        yield from by_shape.values()

    def _shape(self, address: str) -> Hashable:
        """A member in trouble differs from the others, and so keeps its own lines."""
        resource, children = self._resources.get(address), self._children[address]
        if address in self._groups:
            return len(children), frozenset(map(self._shape, children))
        return resource and (resource.type, resource.status), *(
            (_last(child), self._shape(child)) for child in children
        )

    def _cells(self, resources: list[ResourceRow]) -> tuple[str, ...]:
        first, names = resources[0], list(dict.fromkeys(resource.name for resource in resources if resource.name))
        ips = [ip for resource in resources for ip in resource.ips]
        shown = first.ips[:2] or ips[:1]
        more = f" +{len(ips) - len(shown)}" if len(ips) > len(shown) else ""
        if self._focus and len(resources) == 1:
            return first.type, first.status, first.name, ", ".join(ips), first.id
        name = f"{names[0]} +{len(names) - 1}" if len(names) > 1 else "".join(names)
        return first.type, first.status, name, ", ".join(shown) + more, ""


def _last(address: str) -> str:
    return address.rpartition("/")[2]
