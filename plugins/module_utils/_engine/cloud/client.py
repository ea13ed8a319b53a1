"""One project in one region of a cloud."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from . import catalog as apis
from .call_errors import Unsupported
from .catalog import Api, Catalog, Version
from .cinder import Cinder
from .control import Control
from .gate import Gate
from .login import Login
from .manila import Manila
from .once import Once
from .pace import Pace
from .service import Service
from .slots import Slots
from .transport import Call, Transport

__all__ = ["Cloud", "Service", "Services"]

DEFAULT_CONCURRENCY = 8


class Services(Control):
    """The cloud's services, under one control and with concurrency slots of their own."""

    def __init__(
        self,
        login: Login,
        catalog: Catalog,
        pace: Pace,
        concurrency: int,
        cancelled: threading.Event,
        versions: Once[Version],
    ) -> None:
        super().__init__(cancelled)
        access = login.access()
        self.project_id: str = access.project_id or ""
        self.project_name: str = access.project_name or ""
        self.user_id: str = access.user_id or ""
        self.user_name: str = access.username or ""
        self.is_admin = "admin" in (role.lower() for role in access.role_names or ())
        self.region = catalog.region
        self.pace = pace
        self.concurrency = concurrency
        self.writes = 0
        """Changes whenever a write ends, so that a cache can tell that the cloud may have changed."""
        self._count_write: Callable[[], int] = itertools.count(1).__next__
        self._login = login
        self._versions = versions
        self._services = {api: self._service(api, url) for api, url in catalog.urls.items()}

    def _service(self, api: Api, url: str) -> Service:
        admit = partial(self._admit, api)
        transport = Transport(api.title, self._login, self.pace, self, Slots(self.concurrency), admit, self._wrote)
        return {apis.VOLUME: Cinder, apis.SHARE: Manila}.get(api, Service)(api, url, transport, self._versions)

    def _admit(self, api: Api, call: Call) -> None:
        """The state and the lock are the engine's own, and need no permit."""

    def _wrote(self) -> None:
        self.writes = self._count_write()

    def has(self, service_type: str) -> bool:
        """Takes a catalog's name (`block-storage`) or the attribute's (`volume`, `load_balancer`)."""
        return any(service_type.replace("_", "-") in api.types for api in self._services)

    def service(self, api: Api) -> Service:
        if api not in self._services:
            where = f" in region {self.region}" if self.region else ""
            raise Unsupported(f"The cloud has no {api.types[0]} service ({api.title}){where}.")
        return self._services[api]

    @property
    def compute(self) -> Service:
        return self.service(apis.COMPUTE)

    @property
    def network(self) -> Service:
        return self.service(apis.NETWORK)

    @property
    def volume(self) -> Service:
        return self.service(apis.VOLUME)

    @property
    def image(self) -> Service:
        return self.service(apis.IMAGE)

    @property
    def object_store(self) -> Service:
        return self.service(apis.OBJECT_STORE)

    @property
    def load_balancer(self) -> Service:
        return self.service(apis.LOAD_BALANCER)

    @property
    def orchestration(self) -> Service:
        return self.service(apis.ORCHESTRATION)


class Cloud(Services):
    def __init__(
        self,
        login: Login,
        catalog: Catalog,
        pace: Pace,
        concurrency: int,
        cancelled: threading.Event,
        versions: Once[Version] | None = None,
    ) -> None:
        versions = versions or Once()
        self._catalog = catalog
        super().__init__(login, catalog, pace, concurrency, cancelled, versions)
        self.unguarded = Services(login, catalog, pace, DEFAULT_CONCURRENCY, threading.Event(), versions)
        """For saving state and freeing the lock, which must go on when the run has been stopped."""
        self._extensions: Once[frozenset[str]] = Once()
        self.gate = Gate(self._read)

    def _admit(self, api: Api, call: Call) -> None:
        self.gate.check(api.types[0], call.method, call.path, call.params if call.method == "GET" else call.json)

    def _read(self, service: str, path: str) -> Any:
        return self.service(next(api for api in apis.APIS if service in api.types)).find(path)

    def hasty(self, cancelled: threading.Event) -> Cloud:
        """The same cloud, for reads that ride out a hiccup but no outage."""
        pace = replace(self.pace, outage=min(self.pace.outage, 3 * self.pace.first_retry))
        return Cloud(self._login, self._catalog, pace, self.concurrency, cancelled, self._versions)

    def has_extension(self, alias: str) -> bool:
        """Whether Neutron has it."""

        def read() -> frozenset[str]:
            return frozenset(extension["alias"] for extension in self.network.list("/extensions", "extensions"))

        return alias in self._extensions.get(None, read)

    def close(self) -> None:
        self._login.session.session.close()
