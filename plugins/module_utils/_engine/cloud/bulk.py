"""Joins Neutron creates that are asked for at the same moment into one call."""

from __future__ import annotations

import threading
import time
from concurrent.futures import Future

from .call_errors import CloudError, NotAuthenticated, OutcomeUnknown, Unavailable
from .client import Cloud
from .endpoint import Body, Endpoint

_LARGEST = 50
_HEAD_START = 8


class BulkCreator:
    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud
        self._lock = threading.Lock()
        self._open: dict[Endpoint, list[tuple[Body, Future[Body | None]]]] = {}
        self._unanswered: set[str] = set()

    def create(self, endpoint: Endpoint, body: Body) -> Body:
        """The body needs a description of its own, by which its reply is told from the others."""
        # A batch that outlasted a gateway would do so again, so its members go alone the second time.
        made = None if body["description"] in self._unanswered else self._join(endpoint, body)
        if made is None:
            made = endpoint.create(self._cloud, body)
        return made

    def _join(self, endpoint: Endpoint, body: Body) -> Body | None:
        reply: Future[Body | None] = Future()
        with self._lock:
            batch = self._open.setdefault(endpoint, [])
            batch.append((body, reply))
            leads = len(batch) == 1
            if len(batch) == _LARGEST:
                del self._open[endpoint]
        if leads:
            self._gather(endpoint, batch)
            # What waits for the first few can begin while Neutron makes the rest.
            cut = _HEAD_START if 2 * _HEAD_START < len(batch) < _LARGEST else 0
            self._send(endpoint, batch[:cut])
            self._send(endpoint, batch[cut:])
        return reply.result()

    def _gather(self, endpoint: Endpoint, batch: list[tuple[Body, Future[Body | None]]]) -> None:
        size = 0
        while size < len(batch) < _LARGEST:
            size = len(batch)
            time.sleep(self._cloud.pace.first_poll / 3)
        with self._lock:
            if self._open.get(endpoint) is batch:
                del self._open[endpoint]

    def _send(self, endpoint: Endpoint, batch: list[tuple[Body, Future[Body | None]]]) -> None:
        made: dict[str, Body] = {}
        try:
            if len(batch) > 1:
                request = {endpoint.plural: [body for body, _ in batch]}
                replies = endpoint.service(self._cloud).post(endpoint.path, request)[endpoint.plural]
                made = {body["description"]: body for body in replies}
        except Exception as error:
            # A bulk create is all or nothing. After a refusal each is sent alone, so that the right one is blamed.
            if isinstance(error, OutcomeUnknown | Unavailable | NotAuthenticated) or not isinstance(error, CloudError):
                for body, reply in batch:
                    self._unanswered.add(body["description"])
                    reply.set_exception(error)
                return
        for body, reply in batch:
            reply.set_result(made.get(body["description"]))
