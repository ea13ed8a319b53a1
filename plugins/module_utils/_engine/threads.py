"""Threads: few of them, on a machine that may refuse to start one, as a pod at its limit of processes does."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

MOST_THREADS = 280
_KEPT_FREE = 40
"""Calls that can as well be made one after another leave so many threads to the polls and the lock."""


class _Count:
    def __init__(self) -> None:
        self._lock, self._running = threading.Lock(), 0

    def take(self, most: int) -> bool:
        with self._lock:
            has_room = self._running < most
            self._running += has_room
            return has_room

    def give_back(self) -> None:
        with self._lock:
            self._running -= 1


_COUNT = _Count()


def try_to_start(work: Callable[[], None], name: str, most: int = MOST_THREADS) -> threading.Thread | None:
    """None if `most` threads run in this process already, or the machine refuses."""

    def counted() -> None:
        try:
            work()
        finally:
            _COUNT.give_back()

    if not _COUNT.take(most):
        return None
    thread = threading.Thread(target=counted, name=name, daemon=True)
    try:
        thread.start()
    except RuntimeError:
        _COUNT.give_back()
        return None
    return thread


def side_by_side(function: Callable[[T], R], items: Iterable[T], most: int | None = None) -> list[R]:
    """As `map`. The caller's thread takes part, so it ends even if no other starts, which an executor would not.

    Without `most` all run at once. That is for a few questions of different kinds.
    """
    waiting = deque(enumerate(items))
    results: dict[int, R] = {}
    errors: dict[int, Exception] = {}

    def work() -> None:
        while not errors:
            try:
                index, item = waiting.popleft()
            except IndexError:
                return
            try:
                results[index] = function(item)
            except Exception as error:
                errors[index] = error

    wanted = min(most or len(waiting), len(waiting))
    others = [try_to_start(work, "hearth-call", MOST_THREADS - _KEPT_FREE) for _ in range(wanted - 1)]
    work()
    for thread in filter(None, others):
        thread.join()
    if errors:
        raise errors[min(errors)]
    return [results[index] for index in sorted(results)]
