"""What Nova keeps in its cells, one of which may be down. What is there is then neither known nor gone."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..errors import HearthError
from .call_errors import Unavailable
from .client import Cloud
from .endpoint import Body, Endpoint

_TELLS_OF_CELLS = "2.69"


class OutOfReach(HearthError):
    def __init__(self, what: str, why: str) -> None:
        super().__init__(f"Nova cannot tell the state of {what}: {why}. Run the task again when the cell is back.")
        self.why = why


@contextmanager
def _suspecting_a_cell(what: str) -> Iterator[None]:
    try:
        yield
    except Unavailable as error:
        if error.status != 500:
            raise
        raise OutOfReach(what, f"a cell may be down ({str(error).rstrip('.')})") from error


def _is_stub(server: Body) -> bool:
    return server.get("status") == "UNKNOWN" and "name" not in server


class Servers(Endpoint):
    """A filtered list leaves out a cell that is down. A GET gives a stub, or 500 before microversion 2.69."""

    def search(self, cloud: Cloud, **filters: Any) -> list[Body]:
        return [server for server in super().search(cloud, **filters) if not _is_stub(server)]

    def read_one(self, cloud: Cloud, id: str) -> Body | None:
        if not cloud.compute.supports(_TELLS_OF_CELLS):
            with _suspecting_a_cell(f"server {id}"):
                return super().read_one(cloud, id)
        server = super().read_one(cloud, id)
        if server is not None and _is_stub(server):
            raise OutOfReach(f"server {id}", "its cell is down, and its status UNKNOWN")
        return server

    def stubs(self, cloud: Cloud) -> list[str]:
        """The ids of the project's servers in cells that are down, as far as Nova tells."""
        listed = cloud.compute.list(self.path, self.plural) if cloud.compute.supports(_TELLS_OF_CELLS) else []
        return [server["id"] for server in listed if _is_stub(server)]


class ServerGroups(Endpoint):
    """Nova asks each member's cell whether it still exists, and answers 500 if one is down."""

    def search(self, cloud: Cloud, **filters: Any) -> list[Body]:
        with _suspecting_a_cell("the project's server groups"):
            return super().search(cloud, **filters)

    def read_one(self, cloud: Cloud, id: str) -> Body | None:
        with _suspecting_a_cell(f"server group {id}"):
            return super().read_one(cloud, id)
