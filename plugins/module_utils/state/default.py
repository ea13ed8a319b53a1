"""The store of a project that names none, where the cloud has an object store.

On Ceph the name `hearth` may be another project's, and may become free or taken at any time. So a stack is looked for
in every place where a run may have put it, and stays there.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from ..cloud.containers import own_containers
from ..cloud.errors import CloudError, Conflict, NotFound, is_refusal
from ..text import printable
from .base import BACKUP, HEAD, Store
from .errors import StoreError
from .names import segment
from .swift import NEWEST, SwiftStore, container_path

if TYPE_CHECKING:
    from ..cloud.client import Cloud

COMMON = "hearth"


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
            if not self._is_refused(COMMON):
                return True
            self._containers, self.location = [self._own], f"swift://{self._own}"
            return not self._is_refused(self._own)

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
        with self._explained("read"):
            open_to_us = [container for container in self._containers if not self._is_refused(container)]
            return sorted({stack for container in open_to_us for stack in self._stacks_in(container)})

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
            self._homes[stack] = self._own
        self._common_was_free = False

    def _container_of(self, stack: str) -> str:
        """Settled at the first read, which a run makes under the lock. That is the same for all containers."""
        if stack not in self._homes:
            self._homes[stack] = self._find(stack) or self._choose()
        self.location = f"swift://{self._homes[stack]}"
        return self._homes[stack]

    def _find(self, stack: str) -> str | None:
        places = ((container, item) for item in (HEAD, BACKUP) for container in self._containers)
        return next((container for container, item in places if self._holds(container, stack, item)), None)

    def _holds(self, container: str, stack: str, item: str) -> bool:
        try:
            self._swift.request("HEAD", self._path(stack, item, container), headers=NEWEST)
        except CloudError as error:
            if isinstance(error, NotFound) or (error.status == 403 and self._is_refused(container)):
                return False
            raise
        return True

    def _choose(self) -> str:
        """For a new stack. A project that has needed a container of its own stays with it."""
        if COMMON not in self._containers or (own := self._probe(self._own)) == "present":
            return self._own
        common = self._probe(COMMON)
        self._common_was_free = common == "absent"
        # State holds secrets, so it never starts out in a container that a stranger has opened to all.
        usable = common == "absent" or own == "refused" or (common == "present" and self._owns_common())
        return COMMON if usable else self._own

    def _owns_common(self) -> bool:
        try:
            return COMMON in own_containers(self._swift, COMMON)
        except CloudError as error:
            # Swift shows the account to fewer users than it lets into a container.
            if is_refusal(error):
                return True
            raise

    def _is_refused(self, container: str) -> bool:
        return self._swift.probe(container_path(container)) == "refused"

    def _probe(self, container: str) -> str:
        """For a user who has been let in, whose 401 is therefore a passing fault."""
        try:
            self._swift.request("HEAD", container_path(container))
        except CloudError as error:
            if error.status not in (403, 404):
                raise
            return "absent" if isinstance(error, NotFound) else "refused"
        return "present"

    def _local_names(self) -> list[str]:
        # A job's home folder may be closed to it, and then holds nothing of its own.
        with suppress(StoreError):
            return self._local.stack_names()
        return []
