"""The Swift store's lock: a lease, held as a Neutron subnet pool.

Neither Swift's If-None-Match nor Neutron's If-Match keeps racing writers apart. So each contender creates its own
pool under the lock's name, lists that name, and withdraws unless it is alone: of two that overlap, the later list
sees both. A pool costs no address and, by default, no quota.

If all who overlap withdrew, many waiters on a slow Neutron would collide for ever. So the one that has waited longest
leaves its pool for a few more lists. It too has the lock only once a list shows it alone.
"""

from __future__ import annotations

import re
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from ..cloud.call_errors import CloudError, NotFound, OutcomeUnknown, OverQuota
from ..cloud.client import Cloud
from ..cloud.control import backoff
from ..errors import HearthError
from ..threads import try_to_start
from .store import Lock
from .store_errors import NoLock, StoreError

if TYPE_CHECKING:
    from requests import Response


_POOLS = "/subnetpools"
_RENEWALS_PER_LEASE = 8
_MOST_UNANSWERED = 8
_MOST_SLOW_TRIES = 3
_MOST_UNEXPLAINED = 4
_LISTS_AFTER_COLLISION = 4
_PAUSE_PER_LIST = 4
"""A waiter rests this many times as long as its last list took, so a slow Neutron is asked less."""
_PREFIX = "hearth-lock-"
_STOP = {"max_prefixlen": 31}
"""Set on a pool, it asks the holder to stop. The holder sees it in the reply to its next renewal, at no cost."""
_WAYS_OUT = (
    "Nothing was changed. Set state_store (or HEARTH_STATE_STORE) to postgresql://USER@HOST/DATABASE or to a "
    "directory, which have locks of their own, or ask the operator for subnet pools: one for each run at a time. "
    "For a stack that is in Swift already, see 'Locks' in docs/state.md."
)


def now() -> float:
    """Seconds that go on counting while the machine sleeps, which time.monotonic does not."""
    # Where there is no CLOCK_BOOTTIME, as on macOS, CLOCK_MONOTONIC counts sleep.
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


@dataclass(frozen=True)
class _Pool:
    """Two readings are equal if its holder has not renewed it between them."""

    id: str
    name: str
    description: str
    """`TOKEN.RENEWALS HOLDER`."""
    renewed_at: float | None = field(compare=False)
    asked_to_stop: bool = field(compare=False)

    @classmethod
    def of(cls, body: dict[str, Any]) -> _Pool:
        stamp = body.get("updated_at") or body.get("created_at")
        renewed_at = datetime.fromisoformat(stamp).replace(tzinfo=UTC).timestamp() if stamp else None
        asked = all(str(body.get(name)) == str(value) for name, value in _STOP.items())
        return cls(body["id"], body["name"], body.get("description") or "", renewed_at, asked)

    @property
    def holder(self) -> str:
        return self.description.partition(" ")[2] or "another run"

    def gives_way_to(self, token: str) -> bool:
        """Whether its run came later, and may not have the lock: one that has renewed does have it."""
        theirs, _, renewals = self.description.partition(" ")[0].partition(".")
        return renewals == "0" and theirs > token

    @property
    def is_lock(self) -> bool:
        return self.name.startswith(_PREFIX) and bool(re.match(r"\w+\.\d+( |$)", self.description))


@dataclass
class _Bid:
    """Our pool, while it waits for those that it collided with to go."""

    pool_id: str
    began: float
    lists_left: int = _LISTS_AFTER_COLLISION


class Lease(Lock):
    def __init__(self, cloud: Cloud, stack: str) -> None:
        self._network = cloud.unguarded.network
        self._project_id = cloud.project_id
        self._pace = cloud.pace
        self._seconds = cloud.pace.lease
        self._name = f"{_PREFIX}{stack}"
        self._token = f"{time.time_ns() // 1000:014x}{secrets.token_hex(8)}"
        """Tokens sort by arrival. A wrong clock changes only who wins a collision."""
        self._holder = ""
        self._rivals: list[_Pool] = []
        self._hindrance: str | None = None
        """What was in the way of the last attempt, other than a rival."""
        self._bid: _Bid | None = None
        self._full_quota: tuple[int, float] | None = None
        """The number of pools at which Neutron refused ours, and until when that is taken to hold."""
        self._neutron_ahead: float | None = None
        """At least this much is Neutron's clock ahead of `now`."""
        self._first_seen: dict[_Pool, float] = {}
        """Of the latest list's pools. A reading that comes back, as when a gateway repeats a renewal, starts anew."""
        self._listed_at = 0.0
        """When that list was asked for. A pool may have been renewed at any time since."""
        self._list_took = 0.0
        self._touched: set[_Pool] = set()
        self._ours: set[str] = set()
        self._unanswered = 0
        """Creates whose outcome is unknown: their pools may turn up at any time."""
        self._valid_until = 0.0
        self._extending = threading.Lock()
        self._trouble = ""
        self._asked_to_stop = False
        self._released = threading.Event()

    def acquire(self, holder: str) -> bool:
        # Neutron's columns take 255 characters, and not all of Unicode.
        self._holder = holder.encode("ascii", "backslashreplace").decode()[:210]
        with self._explained():
            if self._bid:
                return self._wins(self._bid)
            if self._is_blocked():
                return False
            self._hindrance = self._full_quota = None
            return self._contend()

    def is_held(self) -> bool:
        return not self._released.is_set() and now() < self._valid_until

    def release(self) -> None:
        self._released.set()
        with suppress(HearthError):
            if self._unanswered:
                self._list(self._name)
            self._withdraw()

    def holder(self) -> str | None:
        # Where there are no subnet pools for this user, there is no lock to show.
        with suppress(NoLock), self._explained():
            self._rivals = self._live(*self._list(self._name))
        return self.rival()

    def ask_to_stop(self) -> bool:
        # Only once, since each write makes the lease of a run that died look younger.
        for pool in (each for each in self._rivals if not each.asked_to_stop):
            with self._explained(), suppress(NotFound):
                self._call("PUT", f"{_POOLS}/{pool.id}", json={"subnetpool": _STOP})
        return bool(self._rivals)

    def is_asked_to_stop(self) -> bool:
        return self._asked_to_stop

    def rival(self) -> str | None:
        return self._rivals[0].holder if self._rivals else self._hindrance

    def pause(self) -> float:
        if self._bid:
            return self._pace.first_retry
        return max(self._pace.slowest_poll, min(_PAUSE_PER_LIST * self._list_took, self._seconds / 4))

    def trouble(self) -> str:
        return self._trouble

    def _is_blocked(self) -> bool:
        """While it waits, a run only looks, so that it is in nobody's way."""
        if self._rivals:
            others, date = self._list(self._name)
            self._rivals = self._live(others, date if self._neutron_ahead is None else now() + self._neutron_ahead)
            self._withdraw()
            return bool(self._rivals)
        if self._full_quota:
            limit, until = self._full_quota
            return now() < until and (pools := self._make_room()) is not None and 0 <= limit <= len(pools)
        return False

    def _wins(self, bid: _Bid) -> bool:
        self._rivals, _ = self._list(self._name)
        bid.lists_left -= 1
        in_time = now() < bid.began + self._seconds / 4
        if in_time and bid.lists_left and self._rivals and self._goes_first():
            return False
        self._bid = None
        if in_time and not self._rivals:
            self._hold(bid.pool_id, bid.began)
            return True
        self._withdraw()
        return False

    def _goes_first(self) -> bool:
        return all(pool.gives_way_to(self._token) for pool in self._rivals)

    def _contend(self) -> bool:
        for tries_left in reversed(range(_MOST_SLOW_TRIES)):
            if not (entry := self._enter()):
                return False
            began, ours, others = entry
            # Only Neutron's own clock may end a lease. The Date header can be a proxy's.
            self._rivals = self._live(others, ours.renewed_at if ours else None)
            for pool in others:
                if pool not in self._rivals:
                    self._delete(pool.id)
            # A slow reply uses up the time that the first renewals need, so it is better to begin again.
            if not self._rivals and now() < began + self._seconds / (4 if tries_left else 2):
                self._hold(ours.id if ours else min(self._ours), began)
                return True
            if ours and self._rivals and self._goes_first():
                self._bid = _Bid(ours.id, began)
                return False
            self._withdraw()
            if self._rivals:
                return False
        self._hindrance = "nobody, but Neutron answers too slowly for a lease"
        return False

    def _enter(self) -> tuple[float, _Pool | None, list[_Pool]] | None:
        """When it began, our pool if its reply came, and the others of its name. None if the quota is full for now."""
        began, pauses, unexplained = now(), backoff(self._pace), 0
        while True:
            try:
                ours = self._create()
            except OverQuota:
                locks = self._make_room()
                if locks is not None:
                    if self._may_wait(locks):
                        return None
                    # A lock may have gone between the refusal and the list.
                    if (unexplained := unexplained + 1) == _MOST_UNEXPLAINED:
                        raise
                    time.sleep(next(pauses))
                began = now()
                continue
            others, _ = self._list(self._name)
            if self._ours:
                return began, ours, others
            time.sleep(next(pauses))

    def _make_room(self) -> list[_Pool] | None:
        """Ends the expired leases of all stacks. None if that freed some quota, else the project's pools."""
        pools, date = self._list(None)
        locks = [pool for pool in pools if pool.is_lock]
        expired = [pool for pool in locks if self._has_expired(pool, date)]
        freed = bool(expired or self._ours)
        self._withdraw()
        for pool in expired:
            self._delete(pool.id)
        return None if freed else pools

    def _has_expired(self, pool: _Pool, date: float | None) -> bool:
        """With no pool of ours to show Neutron's clock, a change to a suspect one shows it."""
        if not self._live([pool], None):
            return True
        if self._live([pool], date) or pool in self._touched:
            return False
        self._touched.add(pool)
        body = {"subnetpool": {"default_quota": 1 + secrets.randbelow(1 << 30)}}
        try:
            touched = _Pool.of(self._call("PUT", f"{_POOLS}/{pool.id}", json=body).json()["subnetpool"])
        except NotFound:
            return True
        return touched == pool and not self._live([pool], touched.renewed_at)

    def _may_wait(self, pools: list[_Pool]) -> bool:
        """Whether the quota will have room once other runs have ended."""
        locks = [pool for pool in pools if pool.is_lock]
        limit = self._quota()
        if limit is not None and 0 <= limit <= len(pools) - len(locks):
            raise self._refusal(f"the project's quota of {limit} subnet pools leaves no room for it")
        self._rivals = [pool for pool in locks if pool.name == self._name]
        self._hindrance = "the quota of subnet pools, which the locks of other stacks fill"
        # Only a create shows that the quota has been raised.
        self._full_quota = (len(pools) if limit is None else limit, now() + self._seconds / 2)
        return bool(locks) or limit is not None

    def _quota(self) -> int | None:
        with suppress(CloudError, KeyError, TypeError, ValueError):
            return int(self._call("GET", f"/quotas/{self._project_id}", retries=False).json()["quota"]["subnetpool"])
        return None

    def _create(self) -> _Pool | None:
        body = {"name": self._name, "description": self._description(0), "prefixes": ["192.0.2.0/24"]}
        try:
            pool = _Pool.of(self._call("POST", _POOLS, json={"subnetpool": body}).json()["subnetpool"])
        except OutcomeUnknown:
            self._unanswered += 1
            if self._unanswered > _MOST_UNANSWERED:
                raise
            return None
        self._ours.add(pool.id)
        self._neutron_ahead = pool.renewed_at - now() if pool.renewed_at else None
        return pool

    def _list(self, name: str | None) -> tuple[list[_Pool], float | None]:
        """The project's pools that are not this run's, and the time of the answer. Ours are noted."""
        asked_at = now()
        response = self._call("GET", _POOLS, params={"name": name, "project_id": self._project_id})
        others = []
        for body in response.json()["subnetpools"]:
            # Another project can share a pool of any name.
            if name in (None, body["name"]) and body.get("project_id", body.get("tenant_id")) == self._project_id:
                pool = _Pool.of(body)
                if pool.description.startswith(self._token):
                    self._ours.add(pool.id)
                else:
                    others.append(pool)
        self._first_seen = {pool: self._first_seen.get(pool, now()) for pool in others}
        self._listed_at, self._list_took = asked_at, now() - asked_at
        try:
            return others, parsedate_to_datetime(response.headers["Date"]).timestamp()
        except (KeyError, ValueError):
            return others, None

    def _live(self, pools: list[_Pool], server_time: float | None) -> list[_Pool]:
        def is_live(pool: _Pool) -> bool:
            unchanged_for = self._listed_at - self._first_seen[pool]
            # Neutron's times are whole seconds.
            age = server_time - pool.renewed_at - 1 if server_time and pool.renewed_at else 0
            return max(unchanged_for, age) < self._seconds

        return sorted(filter(is_live, pools), key=lambda pool: pool.renewed_at or 0)

    def _hold(self, pool_id: str, began: float) -> None:
        self._valid_until = began + self._seconds / 2
        if not try_to_start(partial(self._keep, pool_id, began), "hearth-lock"):
            self._withdraw()
            raise HearthError(
                "This machine starts no thread to renew the stack's lock, and nothing was changed. "
                "Raise its limit of processes."
            )

    def _keep(self, pool_id: str, last: float) -> None:
        """Each renewal has a thread, so that one which hangs does not hold up the next."""
        interval, renewals = self._seconds / _RENEWALS_PER_LEASE, 0
        while not self._released.wait(max(0, last + interval - now())) and self.is_held():
            last, renewals = now(), renewals + 1
            renew = partial(self._renew, pool_id, renewals)
            if not try_to_start(renew, "hearth-lock"):
                renew()

    def _renew(self, pool_id: str, renewals: int) -> None:
        began = now()
        body = {"subnetpool": {"description": self._description(renewals)}}
        try:
            reply = self._network.request(
                "PUT", f"{_POOLS}/{pool_id}", json=body, retries=False, timeout=self._seconds / 2
            )
        except HearthError as error:
            self._trouble = f"A renewal of the lock failed: {error}"
            if isinstance(error, NotFound):
                with self._extending:
                    self._valid_until = 0
            return
        with self._extending:
            # A lease that lapsed stays so: another run may have ended it just before this renewal arrived.
            if self.is_held():
                self._valid_until, self._trouble = max(self._valid_until, began + self._seconds / 2), ""
        with suppress(KeyError, TypeError, ValueError):
            self._asked_to_stop |= _Pool.of(reply.json()["subnetpool"]).asked_to_stop

    def _withdraw(self) -> None:
        for pool_id in sorted(self._ours):
            self._delete(pool_id)
            self._ours.remove(pool_id)

    def _delete(self, pool_id: str) -> None:
        with suppress(NotFound):
            self._call("DELETE", f"{_POOLS}/{pool_id}")

    def _call(self, method: str, path: str, **options: Any) -> Response:
        """A call that hangs is given up and sent again, long before the connection's own timeout."""
        return self._network.request(method, path, timeout=self._seconds / 4, **options)

    def _description(self, renewals: int) -> str:
        return f"{self._token}.{renewals} {self._holder}"

    def _refusal(self, reason: str) -> NoLock:
        return NoLock(f"The stack's lock is a Neutron subnet pool, and {reason.rstrip('.')}. {_WAYS_OUT}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OverQuota as error:
            raise self._refusal(f"the project's quota leaves no room for it: {error}") from error
        except CloudError as error:
            if error.status == 403:
                raise self._refusal(f"the cloud's policy forbids it: {error}") from error
            if error.status in (404, 405, 501):
                raise self._refusal(f"this Neutron has none: {error}") from error
            raise StoreError(f"Cannot use the stack's lock, the Neutron subnet pool {self._name}: {error}") from error
