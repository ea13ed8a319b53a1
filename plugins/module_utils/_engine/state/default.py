"""The store of a project that names none, where the cloud has an object store.

On Ceph the name `hearth` may be another project's, and may become free or taken at any time. So a stack is looked for
in every place where a run may have put it, and stays there.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import product
from typing import NamedTuple

from ..cloud.call_errors import CloudError, Conflict, NotFound
from ..cloud.client import Cloud
from ..cloud.swift_listing import list_names
from ..text import printable
from .names import segment
from .store import BACKUP, HEAD, Store
from .store_errors import StoreError
from .summary import Summary
from .swift import NEWEST, OTHER_STORES, SwiftStore, container_path

COMMON = "hearth"


class _Found(NamedTuple):
    container: str
    item: str
    data: bytes


class DefaultStore(SwiftStore):
    """`location` is that of the stack that was last used."""

    def __init__(self, cloud: Cloud, local: Store, warn: Callable[[str], None]) -> None:
        """`local` has the stacks that were made while the object store refused the user, or the name."""
        super().__init__(COMMON, cloud)
        self._own = f"{COMMON}-{self._project}"
        self._containers = [self._own, COMMON]
        self._local, self._warn = local, warn
        self._homes: dict[str, str] = {}
        self._common_was_free = False

    def admits_user(self) -> bool:
        """An outage is an error, not a no: state must not end up elsewhere because of one."""
        with self._explained("read"):
            own = self._probe(self._own)
            # Only the order of the search follows from this, since it is not seen under the lock.
            self._containers = [self._own, COMMON] if own == "present" else [COMMON, self._own]
            return own != "refused" or self._probe(COMMON) != "refused"

    def of(self, name: str) -> Store:
        if name not in self._local_names():
            return self
        with self._explained("read"):
            if self._find(segment(name)):
                return self
            target = self._choose()
        self._warn(
            f"The state of stack '{printable(name)}' is in {self._local.location}, where other machines cannot see "
            f"it. To move it to swift://{target}, see 'Moving a stack to another store' in docs/state.md."
        )
        return self._local

    def stack_names(self) -> list[str]:
        return sorted({*super().stack_names(), *self._local_names()})

    def stacks(self) -> list[str]:
        found: set[str] = set()
        for container in self._containers:
            with self._explained("read"), self._unless_closed(container):
                found.update(self._stacks_in(container))
        return sorted(found)

    def summaries(self) -> dict[str, Summary | None]:
        return dict.fromkeys(self._local_names()) | super().summaries()

    def _labels(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for container in self._containers:
            with self._explained("read"), self._unless_closed(container):
                found = self._labels_in(container) | found
        return found

    def read(self, stack: str, item: str) -> bytes | None:
        if item == HEAD and stack not in self._homes:
            with self._explained("read"):
                return self._settle(stack)
        return super().read(stack, item)

    def write(self, stack: str, item: str, data: bytes) -> None:
        with self._explained("write to"):
            if self._container_of(stack) == COMMON and self._common_was_free:
                self._claim_common(stack)
        super().write(stack, item, data)

    def _claim_common(self, stack: str) -> None:
        try:
            self._swift.request("PUT", container_path(COMMON))
        except CloudError as error:
            if error.status != 403 and not isinstance(error, Conflict):
                raise
            # Another project was quicker.
            self._homes[stack] = self._choose()
        self._common_was_free = False

    def _container_of(self, stack: str) -> str:
        if stack not in self._homes:
            with self._explained("read"):
                self._settle(stack)
        self.location = f"swift://{self._homes[stack]}"
        return self._homes[stack]

    def _settle(self, stack: str) -> bytes | None:
        """Returns the head. It is a run's first read, under the lock, which is the same for all containers."""
        found = self._find(stack)
        self._homes[stack] = found.container if found else self._choose()
        self.location = f"swift://{self._homes[stack]}"
        return found.data if found and found.item == HEAD else None

    def _find(self, stack: str) -> _Found | None:
        for item, container in product((HEAD, BACKUP), self._containers):
            with self._unless_closed(container), suppress(NotFound):
                reply = self._swift.request("GET", self._path(stack, item, container), headers=NEWEST)
                return _Found(container, item, reply.content)
        return None

    @contextmanager
    def _unless_closed(self, container: str) -> Iterator[None]:
        """A container that is closed to the user as a whole holds nothing of the user's."""
        try:
            yield
        except CloudError as error:
            if error.status != 403 or self._probe(container) != "refused":
                raise

    def _choose(self) -> str:
        """For a new stack. State holds secrets, so it never starts out in a container that a stranger has opened."""
        # A project that has needed a container of its own stays with it.
        if (own := self._probe(self._own)) == "present" and self._owns(self._own):
            return self._own
        common = self._probe(COMMON)
        self._common_was_free = common == "absent"
        if common == "absent" or (common == "present" and self._owns(COMMON)):
            return COMMON
        if own != "absent":
            raise StoreError(
                f"There is no place for the state of a new stack: other projects have the containers {COMMON} and "
                f"{self._own}. Set state_store to another swift://CONTAINER, to {OTHER_STORES}."
            )
        return self._own

    def _owns(self, container: str) -> bool:
        try:
            return container in list_names(self._swift, "", container)
        except CloudError as error:
            # Swift shows the account to fewer users than it lets into a container.
            if error.status == 403:
                return True
            raise

    def _probe(self, container: str) -> str:
        return self._swift.probe(container_path(container))

    def _local_names(self) -> list[str]:
        # A job's home folder may be closed to it, and then holds nothing of its own.
        with suppress(StoreError):
            return self._local.stack_names()
        return []
