"""The resource types as the engine sees them: by name, and never by import."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from ..errors import HearthError
from .resource_type import ResourceType


@dataclass
class Family:
    """Types that most stacks lack. Their code is loaded, and their service is asked, only when one is named."""

    prefixes: tuple[str, ...]
    """What each of their names begins with."""
    load: Callable[[], Iterable[type[ResourceType]]]

    @cached_property
    def types(self) -> tuple[ResourceType, ...]:
        return tuple(each() for each in self.load())


class _ByName(Mapping[str, ResourceType]):
    def __init__(self, common: Iterable[ResourceType], families: Iterable[Family], *, internal: bool) -> None:
        self._families, self._internal = tuple(families), internal
        self.known = self._named(common)
        self._loading = threading.Lock()

    def _named(self, types: Iterable[ResourceType]) -> dict[str, ResourceType]:
        wanted = (type for type in types if self._internal or not type.internal)
        return {name: type for type in wanted for name in (type.name, *type.aliases)}

    def _load(self, families: Iterable[Family]) -> None:
        # The map is replaced, never changed: another thread may be reading it.
        self.known = self.known | self._named(type for family in families for type in family.types)

    def __getitem__(self, name: str) -> ResourceType:
        if name not in self.known:
            with self._loading:
                self._load(each for each in self._families if name.startswith(each.prefixes))
        return self.known[name]

    def __iter__(self) -> Iterator[str]:
        with self._loading:
            self._load(self._families)
        return iter(self.known)

    def __len__(self) -> int:
        return sum(1 for _ in self)


class TypeRegistry:
    def __init__(
        self, types: Iterable[ResourceType], advice_for: Callable[[str], str], families: Iterable[Family] = ()
    ) -> None:
        self.common = tuple(types)
        """Those of no family."""
        self.families = tuple(families)
        self.of_records: Mapping[str, ResourceType] = _ByName(self.common, self.families, internal=True)
        self.by_name = _ByName(self.common, self.families, internal=False)
        """Those that a template can name."""
        self.machines = {name: type.machine for name, type in self.by_name.known.items() if type.machine}
        self.advice_for = advice_for
        """What to use instead of a type that is not supported."""

    @property
    def all(self) -> Iterator[ResourceType]:
        """The common ones first. Each family is loaded when it is reached."""
        return chain(self.common, chain.from_iterable(family.types for family in self.families))

    def named(self, name: str) -> ResourceType:
        """For the type of a stored record."""
        try:
            return self.of_records[name]
        except KeyError:
            raise HearthError(
                f"The state holds a {name}, which this release does not know. Upgrade the collection."
            ) from None
