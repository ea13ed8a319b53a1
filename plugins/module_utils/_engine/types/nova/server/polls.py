"""Cheap ways to wait for many servers.

A detailed list makes Nova ask Neutron about each; a plain one does not. And in a large stack, few have changed lately.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from ....cloud.client import Cloud
from ....cloud.endpoint import Body, Endpoint

_ROUNDS_PER_ERROR_CHECK = 4
_LATELY = timedelta(seconds=10)


def is_sketch(server: Body) -> bool:
    """It tells the status and nothing else."""
    return "id" not in server


class _Poll:
    """A server that `read_many` leaves out is read in full."""

    def __init__(self, servers: Endpoint) -> None:
        self._servers = servers
        self._updated: dict[str, str] = {}

    def read_one(self, cloud: Cloud, id: str) -> Body | None:
        if (server := self._servers.read_one(cloud, id)) is not None:
            self._note(server)
        return server

    def _note(self, server: Body) -> None:
        if server.get("updated"):
            self._updated[server["id"]] = server["updated"]

    def _recent(self, ids: Iterable[str]) -> dict[str, str]:
        """A filter that these servers pass. Where our clock misleads, one read in full gives the cloud's time."""
        guess = (datetime.now(UTC) - _LATELY).strftime("%Y-%m-%dT%H:%M:%SZ")
        return {"changes-since": min(self._updated.setdefault(id, guess) for id in ids)}

    def _ids(self, cloud: Cloud, **filters: str) -> set[str]:
        listed = cloud.compute.list(self._servers.path, "servers", params=dict(self._servers.filters) | filters)
        return {server["id"] for server in listed}


class Booting(_Poll):
    def read_many(self, cloud: Cloud, ids: Iterable[str]) -> dict[str, Body]:
        wanted = set(ids)
        recent = self._recent(wanted)
        building = wanted & self._ids(cloud, status="BUILD")
        active = wanted & self._ids(cloud, status="ACTIVE", **recent) if building != wanted else set()
        return {id: {"status": "BUILD"} for id in building} | {id: {"status": "ACTIVE"} for id in active}


class Changing(_Poll):
    def read_many(self, cloud: Cloud, ids: Iterable[str]) -> dict[str, Body]:
        wanted = set(ids)
        listed = self._servers.search(cloud, **self._recent(wanted))
        # With this filter Nova lists deleted servers too.
        found = {each["id"]: each for each in listed if each["id"] in wanted and each["status"] != "DELETED"}
        for server in found.values():
            self._note(server)
        return found


class Leaving(_Poll):
    def __init__(self, servers: Endpoint) -> None:
        super().__init__(servers)
        self._rounds = itertools.count(1)

    def read_many(self, cloud: Cloud, ids: Iterable[str]) -> dict[str, Body]:
        present = set(ids) & self._ids(cloud)
        if present and next(self._rounds) % _ROUNDS_PER_ERROR_CHECK == 0:
            present -= self._ids(cloud, status="ERROR")
        return {id: {"status": "present"} for id in present}
