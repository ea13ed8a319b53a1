"""State in a Swift container."""

from __future__ import annotations

import hashlib
import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from urllib.parse import quote

from ..cloud.call_errors import CloudError, Conflict, NotFound, Unavailable, is_refusal
from ..cloud.client import Cloud
from ..cloud.control import backoff
from ..cloud.swift_listing import PAGE, list_entries, list_names
from .lease import Lease
from .store import HEAD, Lock, Store, label_in
from .store_errors import StoreError

OTHER_STORES = "postgresql://USER@HOST/DATABASE or to a directory"
NEWEST = {"X-Newest": "true"}
"""Without it, any replica may answer, however old its copy."""
_LABELLED = ";summary="
_GUARD: ContextVar[Callable[[], None]] = ContextVar("guard", default=lambda: None)


def container_path(container: str) -> str:
    return f"/{quote(container, safe='')}"


class SwiftStore(Store):
    def __init__(self, container: str, cloud: Cloud) -> None:
        super().__init__(f"swift://{container}", cloud.project_id, cloud.region)
        self._cloud = cloud
        self._swift = cloud.unguarded.object_store
        self._container = container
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

    def read(self, stack: str, item: str) -> bytes | None:
        with self._explained("read"), suppress(NotFound):
            return self._swift.request("GET", self._path(stack, item), headers=NEWEST).content
        return None

    def write(self, stack: str, item: str, data: bytes) -> None:
        # Of all that can be stored with an object, a listing returns only its type.
        label = label_in(data) if item == HEAD else ""
        headers = {
            "Content-Type": "application/octet-stream" + (f"{_LABELLED}{label}" if label else ""),
            "ETag": hashlib.md5(data, usedforsecurity=False).hexdigest(),
        }

        def put() -> bool:
            status = self._swift.request("PUT", self._path(stack, item), data=data, headers=headers).status_code
            return status != 202 or self.read(stack, item) == data

        with self._explained("write to"):
            try:
                self._until_newest(put)
            except NotFound:
                self._swift.request("PUT", container_path(self._container_of(stack)))
                self._until_newest(put)

    def delete(self, stack: str, item: str) -> None:
        def delete() -> bool:
            with suppress(Conflict):
                self._swift.delete(self._path(stack, item))
                return True
            return False

        with self._explained("write to"):
            self._until_newest(delete)

    def items(self, stack: str) -> list[str]:
        with self._explained("read"):
            return self._list(self._container_of(stack), f"{self._prefix}{stack}/")

    def stacks(self) -> list[str]:
        with self._explained("read"):
            return self._stacks_in(self._container)

    def _labels(self) -> dict[str, str]:
        with self._explained("read"):
            return self._labels_in(self._container)

    def _labels_in(self, container: str) -> dict[str, str]:
        found: dict[str, str] = {}
        with suppress(NotFound):
            for entry in list_entries(self._swift, container_path(container), self._prefix, PAGE):
                stack, _, item = entry["name"].removeprefix(self._prefix).partition("/")
                if item == HEAD:
                    found[stack] = entry.get("content_type", "").partition(_LABELLED)[2]
                elif item:
                    found.setdefault(stack, "")
        return found

    def lock(self, stack: str) -> Lock:
        return Lease(self._cloud, stack)

    def place(self, stack: str, item: str) -> str:
        return f"swift://{self._container_of(stack)}/{self._prefix}{stack}/{item}"

    def copy_command(self, stack: str, source: str, target: str) -> str:
        container, folder = self._container_of(stack), f"{self._prefix}{stack}"
        save = ["openstack", "object", "save", "--file", source, container, f"{folder}/{source}"]
        create = ["openstack", "object", "create", "--name", f"{folder}/{target}", container, source]
        return f"{shlex.join(save)} && {shlex.join(create)}"

    def _container_of(self, stack: str) -> str:
        return self._container

    def _path(self, stack: str, item: str, container: str | None = None) -> str:
        return f"{container_path(container or self._container_of(stack))}/{quote(f'{self._prefix}{stack}/{item}')}"

    def _until_newest(self, attempt: Callable[[], bool]) -> None:
        """A proxy stamps each write by its own clock, and Swift drops one that seems older than what it has.

        It then answers 202 to a PUT and 409 to a DELETE.
        """
        pace = self._cloud.pace
        pauses, deadline = backoff(pace), time.monotonic() + pace.outage
        while not attempt():
            if time.monotonic() >= deadline:
                raise Unavailable(
                    f"for {pace.outage:g} seconds, Swift dropped the write in favour of a copy with a later "
                    "timestamp. Ask the operator to check the clocks of its proxies."
                )
            time.sleep(next(pauses))

    def _stacks_in(self, container: str) -> list[str]:
        return sorted({name.partition("/")[0] for name in self._list(container, self._prefix) if "/" in name})

    def _list(self, container: str, prefix: str) -> list[str]:
        return [name.removeprefix(prefix) for name in list_names(self._swift, container_path(container), prefix, PAGE)]

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except CloudError as error:
            advice = (
                ". The user lacks the right, or another project has a container of that name. "
                f"Set state_store to another swift://CONTAINER, to {OTHER_STORES}."
            )
            words = str(error).rstrip(".") + advice if is_refusal(error) or isinstance(error, Conflict) else error
            raise StoreError(f"Cannot {verb} the state store {self.location}: {words}") from error
