"""What all the resources of one run share."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar, cast

from ..cloud.bulk import BulkCreator
from ..cloud.cells import Servers
from ..cloud.client import Cloud
from ..cloud.endpoint import Endpoint
from ..cloud.kinds import KINDS
from ..cloud.lookup import Lookups
from ..cloud.waiting import Waiter
from ..errors import HearthError
from ..state.records import Record
from ..state.schedule import Chore
from ..tasks import TaskLock
from .cache import CloudCache
from .foresight import Foresight
from .index import ObjectId, RecordIndex
from .link_index import LinkIndex
from .markers import STACK_KEY, stack_label, stack_tag
from .restoring import Restore

if TYPE_CHECKING:
    from .resource import Resource
    from .type_registry import TypeRegistry

T = TypeVar("T")


@dataclass
class Outlook:
    """What the plan means to do, for the types whose fate hangs on a neighbour's."""

    doomed: set[ObjectId] = field(default_factory=set)
    """The objects that will be deleted."""
    changing: dict[ObjectId, set[str]] = field(default_factory=dict)
    """The properties that will change in place."""
    ending: bool = False
    """The whole stack is being deleted."""
    has_begun: bool = False
    """The run is under way, so the records tell what has really changed."""
    planned: dict[ObjectId, Resource] = field(default_factory=dict)
    """What is planned so far. An Unknown stands for the id of what is yet to be made."""
    restores: Mapping[str, Restore] = field(default_factory=dict)
    """By address."""
    links: LinkIndex = field(default_factory=LinkIndex)
    remade: dict[str, str] = field(default_factory=dict)
    """The records whose objects must go for a while, and are made again, by key, with the reason."""


def _read_only(record: Record | Chore) -> None:
    raise HearthError(f"{record.address}: state cannot be saved outside a run")


class Context:
    def __init__(self, stack_name: str, cloud: Cloud | None, warn: Callable[[str], None], types: TypeRegistry) -> None:
        """With no cloud, files are compared with each other."""
        self.stack_name, self.warn, self.types = stack_name, warn, types
        self.label, self.tag = stack_label(stack_name), stack_tag(stack_name)
        # Nova and Cinder cannot list by ids, so the stack's own objects are listed by their marker.
        self.servers = Servers.like(KINDS["server"], filters=(("tags", self.tag),))
        self.volumes = Endpoint.like(KINDS["volume"], filters=(("metadata", json.dumps({STACK_KEY: self.label})),))
        self.cache, self.index, self.outlook = CloudCache(self), RecordIndex(types), Outlook()
        self.foresight = Foresight()
        self.pinned: dict[str, list[str]] = {}
        """By id, the objects that cannot be deleted before some snapshots of the stack, with the names of those."""
        self.save: Callable[[Record], None] = _read_only
        """Returns once the record is durable."""
        self.deployments = "agent"
        """How configs reach the servers: `agent` or `ssh`."""
        self.owe: Callable[[Chore], None] = _read_only
        """An undo cannot pause: this keeps a chore for the caller, and returns once that is durable."""
        self.alarm_receiver = ""
        """That of the goal's bundle."""
        self.suspended: Collection[str] = ()
        """The keys of the records whose objects a suspend has switched off."""
        self.stack_path = stack_name
        """`NAME/ID`."""
        self.offline = cloud is None
        self._cloud = cloud
        self._shared: dict[Hashable, Any] = {}
        self._lock = threading.Lock()
        if cloud is not None:
            self.lookups, self.bulk, self.waiter = Lookups(cloud), BulkCreator(cloud), Waiter(cloud)

    @property
    def cloud(self) -> Cloud:
        if self._cloud is None:
            raise HearthError("this needs a cloud, and files are being compared without one")
        return self._cloud

    def shared(self, key: Hashable, make: Callable[[], T]) -> T:
        """The run's one value under the key."""
        with self._lock:
            if key not in self._shared:
                self._shared[key] = make()
            return cast(T, self._shared[key])

    def lock(self, key: Hashable) -> TaskLock:
        """For calls that the cloud takes one at a time, and for a record that one task at a time may change."""
        return self.shared(("lock", key), TaskLock)
