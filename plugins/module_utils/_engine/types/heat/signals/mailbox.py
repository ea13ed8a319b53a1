"""Signals by Swift temporary URL: each handle has a container."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple
from urllib.parse import quote

from ....cloud.call_errors import CloudError, Conflict, NotFound
from ....cloud.client import Cloud
from ....cloud.swift_listing import PAGE, list_entries
from ....errors import HearthError
from ....threads import side_by_side
from .tally import MOST_BYTES, MOST_BYTES_IN_ALL, MOST_SIGNALS, Signal

OBJECT = "signal"
TRIAL = "trial"
"""What a run sends to see that a signature works. No guest's URL can write that name."""
_KEY = "X-Container-Meta-Temp-URL-Key"
_VERSION = re.compile(rf"[0-9a-f]{{3}}((?:{OBJECT}|{TRIAL}).*)/(\d+\.\d+)(?:_[0-9a-f]+)?", re.DOTALL)
_SAME_MOMENT = 2e-5
"""Swift's timestamps have five decimals."""


class _Stored(NamedTuple):
    sent_at: float
    sent_as: str
    name: str
    hash: str
    size: int

    @classmethod
    def of(cls, entry: dict[str, Any]) -> _Stored:
        if version := _VERSION.fullmatch(entry["name"]):
            sent_as, sent_at = version[1], float(version[2])
        else:
            sent_as = entry["name"]
            sent_at = datetime.fromisoformat(entry["last_modified"]).replace(tzinfo=UTC).timestamp()
        return cls(sent_at, sent_as, entry["name"], entry["hash"], entry["bytes"])


class Mailbox:
    def __init__(self, cloud: Cloud, container: str, versioned: bool = True) -> None:
        self._cloud = cloud
        self._container = container
        self._path = f"/{container}"
        self._bodies: dict[str, bytes] = {}
        self._versioned = versioned
        self._heard: dict[str, Signal] = {}
        """Without versions: kept from round to round, since a signal overwrites the one before."""

    def open(self, key: str) -> bool:
        """Whether it keeps the versions of an object."""
        headers = {_KEY: key}
        try:
            self._cloud.object_store.request(
                "PUT", self._path, headers={**headers, "X-Versions-Location": self._container}
            )
        except CloudError as error:
            # Versions are off, as on Ceph by default. Guests that name their own objects do without.
            if error.status != 412:
                raise
            self._cloud.object_store.request("PUT", self._path, headers=headers)
            return False
        return True

    def key(self) -> str | None:
        """None if the container is gone, and empty if it shows no key."""
        with suppress(NotFound):
            return self._cloud.object_store.request("HEAD", self._path).headers.get(_KEY, "")
        return None

    def exists(self) -> bool:
        return self.key() is not None

    def remove(self) -> bool:
        """False if it must be tried again, since a listing lags or a signal was on its way."""
        swift = self._cloud.object_store
        # While it is versioned, deleting an object brings back the one before.
        closing = {"X-Remove-Versions-Location": "x", "X-Remove-Container-Meta-Temp-URL-Key": "x"}
        try:
            swift.request("POST", self._path, headers=closing, repeatable=True)
            paths = [self._path_of(entry["name"]) for entry in self._listing()]
            side_by_side(swift.delete, paths, self._cloud.concurrency)
            swift.delete(self._path)
        except Conflict:
            return False
        except NotFound:
            pass
        return True

    def read(self) -> list[Signal] | None:
        """In the order of arrival. None if a signal was overwritten while it was being read."""
        stored = self._stored()
        if (
            len(stored) > MOST_SIGNALS
            or sum(each.size for each in stored if each.size <= MOST_BYTES) > MOST_BYTES_IN_ALL
        ):
            raise HearthError(
                f"its handle has got more than {MOST_SIGNALS} signals, or {MOST_BYTES_IN_ALL >> 20} MiB of them. "
                f"Stop the guest that sends them, and empty the container {self._container}"
            )
        repeats: Counter[tuple[str, str]] = Counter()
        signals = []
        for each in stored:
            if each.size <= MOST_BYTES and each.hash not in self._bodies and not self._fetch(each):
                return None
            repeats[each.sent_as, each.hash] += 1
            which = repeats[each.sent_as, each.hash] if self._versioned else each.sent_at
            signals.append(Signal(f"{each.sent_as}:{each.hash[:12]}:{which}", self._bodies.get(each.hash)))
        if self._versioned:
            return signals
        self._heard |= {signal.mark: signal for signal in signals}
        return list(self._heard.values())

    def _listing(self) -> list[dict[str, Any]]:
        """It ends soon after there are too many."""
        return list(
            itertools.islice(list_entries(self._cloud.object_store, self._path, limit=PAGE), MOST_SIGNALS + PAGE)
        )

    def _stored(self) -> list[_Stored]:
        found = sorted(each for each in map(_Stored.of, self._listing()) if each.sent_as != TRIAL)
        # Swift copies an object away before it overwrites it, so for a moment a signal is there twice.
        current = {each.name: each.sent_at for each in found}
        return [
            each
            for each in found
            if each.name == each.sent_as or abs(current.get(each.sent_as, 0) - each.sent_at) > _SAME_MOMENT
        ]

    def _fetch(self, stored: _Stored) -> bool:
        body = b""
        if stored.size:
            headers = {"X-Newest": "true", "Range": f"bytes=0-{MOST_BYTES - 1}"}
            try:
                reply = self._cloud.object_store.request("GET", self._path_of(stored.name), headers=headers)
            except CloudError as error:
                if error.status in (404, 416):
                    return False
                raise
            if reply.headers.get("ETag", "").removeprefix("W/").strip('"') != stored.hash:
                return False
            # Some releases of curl put an & between the command's own empty data and the guest's.
            body = reply.content.removeprefix(b"&")
        self._bodies[stored.hash] = body
        return True

    def _path_of(self, name: str) -> str:
        # A guest chooses the name, and a `..` in it must not lead to another container.
        safe = "/" if {".", ".."}.isdisjoint(name.split("/")) else ""
        return f"{self._path}/{quote(name, safe=safe)}"
