"""The Swift store's lock: a lease, held as a Neutron subnet pool.

Neither Swift's If-None-Match nor Neutron's If-Match keeps racing writers apart. So each contender creates its own
pool under the lock's name, lists that name, and withdraws unless it is alone: of two that overlap, the later list
sees both. A pool costs no address and, by default, no quota.
"""

from __future__ import annotations

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from ..cloud.control import backoff
from ..cloud.errors import CloudError, NotFound, OutcomeUnknown
from ..errors import HearthError
from ..threads import try_to_start
from .base import Lock
from .errors import StoreError

if TYPE_CHECKING:
    from ..cloud.client import Cloud

_POOLS = "/subnetpools"
_RENEWALS_PER_LEASE = 8
_MOST_UNANSWERED = 8


def now() -> float:
    """Seconds that go on counting while the machine sleeps, which time.monotonic does not."""
    # Where there is no CLOCK_BOOTTIME, as on macOS, CLOCK_MONOTONIC counts sleep.
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


@dataclass(frozen=True)
class _Pool:
    id: str
    description: str
    """`TOKEN.RENEWALS HOLDER`."""
    renewed_at: float | None

    @classmethod
    def of(cls, body: dict[str, Any]) -> _Pool:
        stamp = body.get("updated_at") or body.get("created_at")
        renewed_at = datetime.fromisoformat(stamp).replace(tzinfo=UTC).timestamp() if stamp else None
        return cls(body["id"], body.get("description") or "", renewed_at)

    @property
    def holder(self) -> str:
        return self.description.partition(" ")[2] or "another run"


class Lease(Lock):
    def __init__(self, cloud: Cloud, stack: str) -> None:
        self._network = cloud.unguarded.network
        self._project_id = cloud.project_id
        self._pace = cloud.pace
        self._seconds = cloud.pace.lease
        self._name = f"hearth-lock-{stack}"
        self._token = secrets.token_hex(8)
        self._holder = ""
        self._rivals: list[_Pool] = []
        self._first_seen: dict[_Pool, float] = {}
        self._ours: set[str] = set()
        self._unanswered = 0
        """Creates whose outcome is unknown: their pools may turn up at any time."""
        self._valid_until = 0.0
        self._released = threading.Event()

    def acquire(self, holder: str) -> bool:
        # Neutron's columns take 255 characters, and not all of Unicode.
        self._holder = holder.encode("ascii", "backslashreplace").decode()[:220]
        with self._explained():
            if self._rivals:
                # While it waits, a run only looks, so that it is in nobody's way.
                self._rivals = self._live(*self._list())
                self._withdraw()
            return not self._rivals and self._contend()

    def is_held(self) -> bool:
        return not self._released.is_set() and now() < self._valid_until

    def release(self) -> None:
        self._released.set()
        with suppress(HearthError):
            if self._unanswered:
                self._list()
            self._withdraw()

    def holder(self) -> str | None:
        with self._explained():
            self._rivals = self._live(*self._list())
        return self.rival()

    def rival(self) -> str | None:
        return self._rivals[0].holder if self._rivals else None

    def _contend(self) -> bool:
        began = now()
        pauses = backoff(self._pace)
        while True:
            ours = self._create()
            others, _ = self._list()
            if self._ours:
                break
            time.sleep(next(pauses))
        # Only Neutron's own clock may end a lease. The Date header can be a proxy's.
        self._rivals = self._live(others, ours.renewed_at if ours else None)
        for pool in others:
            if pool not in self._rivals:
                self._delete(pool.id)
        if self._rivals or now() >= began + self._seconds / 2:
            self._withdraw()
            return False
        self._valid_until = began + self._seconds / 2
        if not try_to_start(partial(self._renew, ours.id if ours else min(self._ours)), "hearth-lock"):
            self._withdraw()
            raise HearthError(
                "This machine starts no thread to renew the stack's lock, and nothing was changed. "
                "Raise its limit of processes."
            )
        return True

    def _create(self) -> _Pool | None:
        body = {"name": self._name, "description": self._description(0), "prefixes": ["192.0.2.0/24"]}
        try:
            pool = _Pool.of(self._network.request("POST", _POOLS, json={"subnetpool": body}).json()["subnetpool"])
        except OutcomeUnknown:
            self._unanswered += 1
            if self._unanswered > _MOST_UNANSWERED:
                raise
            return None
        self._ours.add(pool.id)
        return pool

    def _list(self) -> tuple[list[_Pool], float | None]:
        """The pools of other runs, and the time of the answer. Ours are noted."""
        response = self._network.request("GET", _POOLS, params={"name": self._name, "project_id": self._project_id})
        others = []
        for body in response.json()["subnetpools"]:
            # Another project can share a pool of any name.
            if body["name"] == self._name and body.get("project_id", body.get("tenant_id")) == self._project_id:
                pool = _Pool.of(body)
                if pool.description.startswith(self._token):
                    self._ours.add(pool.id)
                else:
                    others.append(pool)
        try:
            return others, parsedate_to_datetime(response.headers["Date"]).timestamp()
        except (KeyError, ValueError):
            return others, None

    def _live(self, pools: list[_Pool], server_time: float | None) -> list[_Pool]:
        def is_live(pool: _Pool) -> bool:
            unchanged_for = now() - self._first_seen.setdefault(pool, now())
            # Neutron's times are whole seconds.
            age = server_time - pool.renewed_at - 1 if server_time and pool.renewed_at else 0
            return max(unchanged_for, age) < self._seconds

        return sorted(filter(is_live, pools), key=lambda pool: pool.renewed_at or 0)

    def _renew(self, pool_id: str) -> None:
        renewals = 0
        while not self._released.wait(self._seconds / _RENEWALS_PER_LEASE) and self.is_held():
            renewals += 1
            began = now()
            body = {"subnetpool": {"description": self._description(renewals)}}
            try:
                self._network.request("PUT", f"{_POOLS}/{pool_id}", json=body, retries=False)
            except NotFound:
                self._valid_until = 0
            except HearthError:
                continue
            # A lease that lapsed stays so: another run may have ended it just before this renewal arrived.
            if self.is_held():
                self._valid_until = began + self._seconds / 2

    def _withdraw(self) -> None:
        for pool_id in sorted(self._ours):
            self._delete(pool_id)
            self._ours.remove(pool_id)

    def _delete(self, pool_id: str) -> None:
        with suppress(NotFound):
            self._network.request("DELETE", f"{_POOLS}/{pool_id}")

    def _description(self, renewals: int) -> str:
        return f"{self._token}.{renewals} {self._holder}"

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except CloudError as error:
            raise StoreError(
                f"Cannot use the stack's lock, a Neutron subnet pool named {self._name}: {error} "
                "On a cloud that allows no subnet pools, set state_store to a PostgreSQL URL or a directory."
            ) from error
