"""The stack's records, by the ids of their objects."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..state.records import Record
from ..values import reveal

if TYPE_CHECKING:
    from .type_registry import TypeRegistry

ObjectId = tuple[str, Any]
"""A kind and an id. An id alone is not enough: a keypair's or a container's is a name that its user chose."""


class RecordIndex:
    def __init__(self, types: TypeRegistry) -> None:
        self._types = types
        self._by_id: dict[ObjectId, Record] = {}
        self._links: set[tuple[Any, ...]] = set()

    def add(self, record: Record) -> None:
        type = self._types.of_records.get(record.type)
        if record.id:
            id = (type.object_kind if type else record.type, record.id)
            known = self._by_id.get(id)
            # Of two records for one object, the one that stays speaks for it.
            if known is None or known.key == record.key or known.retired or not record.retired:
                self._by_id[id] = record
        if type and type.ends:
            self._links.add((type.name, *(reveal(record.properties.get(name)) for name in type.ends)))

    def has_link(self, type: str, *ends: str) -> bool:
        return (type, *ends) in self._links

    def find(self, kind: str, id: object) -> Record | None:
        return self._by_id.get((kind, id)) if isinstance(id, str) else None

    def records(self) -> list[Record]:
        return list(self._by_id.values())
