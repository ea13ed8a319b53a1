"""A cache whose values are computed by one thread while the others wait for it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Generic, TypeVar

T = TypeVar("T")


class Once(Generic[T]):
    """A failure reaches all who were waiting, and is not remembered."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._results: dict[Hashable, Future[T]] = {}

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        mine: Future[T] = Future()
        with self._lock:
            result = self._results.setdefault(key, mine)
        if result is mine:
            try:
                mine.set_result(compute())
            except BaseException as error:
                with self._lock:
                    self._results.pop(key, None)
                mine.set_exception(error)
        return result.result()

    def clear(self) -> None:
        with self._lock:
            self._results.clear()
