"""The facet of a type that runs a guest. A replacement hands its ports and volumes on, and a roll counts it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from ..errors import HearthError
from ..state.records import Record
from ..template.nodes import Values
from .schema import LookUp, Properties

if TYPE_CHECKING:
    from .context import Context
    from .facets import Claim
    from .resource import Resource
    from .resource_type import ResourceType


class NoHost(HearthError):
    """The scheduler found none."""


class HostsDeclined(NoHost):
    """Each host that the scheduler chose handed the machine back: it was not free after all, or the boot failed."""


@dataclass(frozen=True)
class Part:
    """A resource that the engine makes for a machine, such as the port of an entry in `networks`."""

    address: str
    type: ResourceType
    derive: Callable[[Properties, Values, LookUp], Properties]
    """Its properties, from the machine's."""
    after: Sequence[str] = ()


class Machine(ABC):
    @abstractmethod
    def parts(
        self, address: str, given: Properties, held: list[Resource], look_up: LookUp, context: Context
    ) -> list[Part]:
        """In order, and last the machine itself. `held` are the objects at its address, and their parts."""

    @abstractmethod
    def ports(self, properties: Properties) -> list[Any]:
        """Their ids. Each is a resource with the property `network`."""

    @abstractmethod
    def outlives(self, resource: Resource, successor: Resource) -> set[str]:
        """The attributes that a replacement leaves as they are."""

    @abstractmethod
    def keeps(self, resource: Resource, successor: Resource) -> list[str]:
        """In words, what a replacement hands on."""

    @abstractmethod
    def hands_on_data(self, resource: Resource, successor: Resource) -> bool: ...

    @abstractmethod
    def goes_first(self, resource: Resource, successor: Resource, strategy: str) -> str | None:
        """Why it must be deleted before its successor is made, if it must."""

    @abstractmethod
    def make_way(self, resource: Resource) -> set[Claim]:
        """Stops it, and frees the ports and volumes that it returns for a successor. `update` can undo that."""

    @abstractmethod
    def stops_for(self, resource: Resource, write: Literal["update", "unmark"]) -> bool:
        """Whether that write stops it, whatever the template says."""

    @abstractmethod
    def additions(self, resource: Resource) -> Properties:
        """What others attached, by property."""

    @abstractmethod
    def shortfall(self, resource: Resource) -> str | None:
        """Asked before the commit, of one that the run wrote: what it still lacks."""

    @abstractmethod
    def traces_of_host(self, resource: Resource) -> object:
        """A value that changes once a host has begun to boot it."""

    @abstractmethod
    def needs_whole_host(self, resource: Resource) -> bool: ...

    @abstractmethod
    def frees_host(self, deleted: Record, resource: Resource | None = None) -> bool:
        """Whether the deleted machine had a host; with `resource`, one that is sure to fit that."""

    @abstractmethod
    def check_none_hidden(self, context: Context, unanswered: list[Record]) -> None:
        """Raises if one of these creates, which seem to have left no trace, may have made a machine out of sight."""

    @abstractmethod
    def read_ahead(self, context: Context, records: list[Record]) -> None:
        """Reads what the machines' attributes need, with one list for each kind."""

    @abstractmethod
    def describe(self, context: Context, records: list[Record], network: str | None) -> list[dict[str, Any]]:
        """For the result `servers`: the `address`, `id`, `name` and `addresses` of each among the stack's records."""
