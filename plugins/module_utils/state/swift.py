"""State in a Swift container."""

from __future__ import annotations

import hashlib
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TYPE_CHECKING
from urllib.parse import quote

from ..cloud.errors import CloudError, NotFound
from .base import Lock, Store
from .errors import StoreError
from .lease import Lease

if TYPE_CHECKING:
    from ..cloud.client import Cloud

_PAGE = 1000
_GUARD: ContextVar[Callable[[], None]] = ContextVar("guard", default=lambda: None)


class SwiftStore(Store):
    def __init__(self, container: str, cloud: Cloud) -> None:
        super().__init__(f"swift://{container}", cloud.project_id, cloud.region)
        self._cloud = cloud
        self._swift = cloud.unguarded.object_store
        self._container = container
        self._container_path = f"/{quote(container, safe='')}"
        self._prefix = f"{self._project}/{self._region}/"
        cloud.unguarded.guard = lambda: _GUARD.get()()

    @contextmanager
    def guarded(self, guard: Callable[[], None]) -> Iterator[None]:
        """Retries can last longer than a lease. The guard holds in this thread only, as the lock's calls have none."""
        token = _GUARD.set(guard)
        try:
            yield
        finally:
            _GUARD.reset(token)

    def admits_user(self) -> bool:
        """An outage is an error, not a no: state must not end up elsewhere because of one."""
        with self._explained("read"), suppress(NotFound):
            try:
                self._swift.request("HEAD", self._container_path)
            except CloudError as error:
                if error.status in (401, 403):
                    return False
                raise
        return True

    def read(self, stack: str, item: str) -> bytes | None:
        with self._explained("read"), suppress(NotFound):
            # Without X-Newest, any replica may answer, however old its copy.
            return self._swift.request("GET", self._path(stack, item), headers={"X-Newest": "true"}).content
        return None

    def write(self, stack: str, item: str, data: bytes) -> None:
        path = self._path(stack, item)
        headers = {
            "Content-Type": "application/octet-stream",
            "ETag": hashlib.md5(data, usedforsecurity=False).hexdigest(),
        }
        with self._explained("write to"):
            try:
                self._swift.request("PUT", path, data=data, headers=headers)
            except NotFound:
                self._swift.request("PUT", self._container_path)
                self._swift.request("PUT", path, data=data, headers=headers)

    def delete(self, stack: str, item: str) -> None:
        with self._explained("write to"), suppress(NotFound):
            self._swift.request("DELETE", self._path(stack, item))

    def items(self, stack: str) -> list[str]:
        return self._list(f"{self._prefix}{stack}/")

    def stacks(self) -> list[str]:
        return sorted({name.partition("/")[0] for name in self._list(self._prefix) if "/" in name})

    def lock(self, stack: str) -> Lock:
        return Lease(self._cloud, stack)

    def place(self, stack: str, item: str) -> str:
        return f"{self.location}/{self._prefix}{stack}/{item}"

    def copy_command(self, stack: str, source: str, target: str) -> str:
        folder = f"{self._prefix}{stack}"
        save = ["openstack", "object", "save", "--file", source, self._container, f"{folder}/{source}"]
        create = ["openstack", "object", "create", "--name", f"{folder}/{target}", self._container, source]
        return f"{shlex.join(save)} && {shlex.join(create)}"

    def _path(self, stack: str, item: str) -> str:
        return f"{self._container_path}/{quote(f'{self._prefix}{stack}/{item}')}"

    def _list(self, prefix: str) -> list[str]:
        names: list[str] = []
        with self._explained("read"), suppress(NotFound):
            while True:
                params = {"format": "json", "prefix": prefix, "limit": _PAGE, "marker": names[-1] if names else ""}
                response = self._swift.request("GET", self._container_path, params=params)
                page = response.json() if response.content else []
                names += [entry["name"] for entry in page]
                if len(page) < _PAGE:
                    break
        return [name.removeprefix(prefix) for name in names]

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except CloudError as error:
            raise StoreError(f"Cannot {verb} the state store {self.location}: {error}") from error
