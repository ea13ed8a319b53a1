"""Cheap ways to wait for many servers. A detailed list makes Nova ask Neutron about each; a plain one does not."""

from __future__ import annotations

import itertools
from collections.abc import Iterable

from ....cloud.client import Cloud
from ....cloud.endpoint import Body, Endpoint

_ROUNDS_PER_ERROR_CHECK = 4


def is_sketch(server: Body) -> bool:
    """It tells the status and nothing else."""
    return "id" not in server


class _Poll:
    """A server that `read_many` leaves out is read in full."""

    def __init__(self, servers: Endpoint) -> None:
        self._servers = servers

    def read_one(self, cloud: Cloud, id: str) -> Body | None:
        return self._servers.read_one(cloud, id)

    def _ids(self, cloud: Cloud, **filters: str) -> set[str]:
        listed = cloud.compute.list(self._servers.path, "servers", params=dict(self._servers.filters) | filters)
        return {server["id"] for server in listed}


class Booting(_Poll):
    def read_many(self, cloud: Cloud, ids: Iterable[str]) -> dict[str, Body]:
        wanted = set(ids)
        building = wanted & self._ids(cloud, status="BUILD")
        active = wanted & self._ids(cloud, status="ACTIVE") if building != wanted else set()
        return {id: {"status": "BUILD"} for id in building} | {id: {"status": "ACTIVE"} for id in active}


class Leaving(_Poll):
    def __init__(self, servers: Endpoint) -> None:
        super().__init__(servers)
        self._rounds = itertools.count(1)

    def read_many(self, cloud: Cloud, ids: Iterable[str]) -> dict[str, Body]:
        present = set(ids) & self._ids(cloud)
        if present and next(self._rounds) % _ROUNDS_PER_ERROR_CHECK == 0:
            present -= self._ids(cloud, status="ERROR")
        return {id: {"status": "present"} for id in present}
