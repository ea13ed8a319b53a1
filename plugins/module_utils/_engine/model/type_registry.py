"""The resource types as the engine sees them: by name, and never by import."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from ..errors import HearthError
from .resource_type import ResourceType


class TypeRegistry:
    def __init__(self, types: Iterable[ResourceType], advice_for: Callable[[str], str]) -> None:
        self.all = tuple(types)
        self.of_records = {name: type for type in self.all for name in (type.name, *type.aliases)}
        self.by_name = {name: type for name, type in self.of_records.items() if not type.internal}
        """Those that a template can name."""
        self.machines = {name: type.machine for name, type in self.by_name.items() if type.machine}
        self.advice_for = advice_for
        """What to use instead of a type that is not supported."""

    def named(self, name: str) -> ResourceType:
        """For the type of a stored record."""
        if name not in self.of_records:
            raise HearthError(f"The state holds a {name}, which this release does not know. Upgrade the collection.")
        return self.of_records[name]
