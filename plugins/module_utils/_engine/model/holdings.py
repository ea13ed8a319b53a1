"""Which stack holds an object. Its state tells; where that cannot be read, the object's marker does."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..cloud.endpoint import Body
from ..state.records import Stack
from ..values import reveal
from .index import ObjectId
from .markers import marker_of, stack_label

if TYPE_CHECKING:
    from .type_registry import TypeRegistry


@dataclass(frozen=True)
class Holder:
    stack: str
    address: str | None = None
    is_heats: bool = False

    def __str__(self) -> str:
        stack = f"{'Heat' if self.is_heats else 'the'} stack '{self.stack}'"
        return f"{self.address} of {stack}" if self.address else stack


class Holdings:
    def __init__(self, types: TypeRegistry) -> None:
        self._types = types
        self._by_id: dict[ObjectId, Holder] = {}
        self._heats: dict[str, Holder] = {}
        self._names: dict[str, str] = {}
        self._links: dict[str, list[Body]] = {}
        self._routes: dict[str, list[Body]] = {}
        self.unreadable: dict[str, str] = {}
        """By a stack's name, why its state cannot be read."""

    def add(self, stack: Stack) -> None:
        self._names[stack_label(stack.name)] = stack.name
        for record in stack.records.values():
            if record.id and not record.external and record.phase != "gone":
                type = self._types.by_name.get(record.type)
                holder = Holder(stack.name, record.owner or record.address)
                self._by_id[type.object_kind if type else record.type, record.id] = holder
                self._by_id |= {("volume", id): holder for id in record.data.get("made_volumes", ())}
                properties = reveal(record.properties)
                if type and not type.kind:
                    self._links.setdefault(type.name, []).append(properties)
                if routes := record.data.get("routes"):
                    router = properties.get("router") or properties.get("router_id")
                    self._routes.setdefault(router, []).extend(reveal(routes))

    def add_unreadable(self, name: str, reason: str) -> None:
        self._names[stack_label(name)], self.unreadable[name] = name, reason

    def add_heats(self, stack: str, address: str, id: str) -> None:
        self._heats[id] = Holder(stack, address, is_heats=True)

    @property
    def unreadable_labels(self) -> set[str]:
        return set(map(stack_label, self.unreadable))

    def declares(self, type: str, **ends: str) -> bool:
        """Whether a stack has a link of this type, with these properties."""
        return any(ends.items() <= properties.items() for properties in self._links.get(type, ()))

    def has_route(self, router: str, route: Body) -> bool:
        return route in self._routes.get(router, ())

    def holder(self, kind: str, id: str, body: Body | None = None) -> Holder | None:
        if found := self._by_id.get((kind, id)):
            return found
        if body and (marker := marker_of(body)):
            return Holder(self._names.get(marker.label, marker.label))
        return self._heats.get(id)
