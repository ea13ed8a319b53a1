"""Threads, on a machine that may refuse to start one, as a pod at its limit of processes does."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def try_to_start(work: Callable[[], None], name: str) -> threading.Thread | None:
    thread = threading.Thread(target=work, name=name, daemon=True)
    try:
        thread.start()
    except RuntimeError:
        return None
    return thread


def side_by_side(function: Callable[[T], R], items: Iterable[T], most: int = 8) -> list[R]:
    """As `map`. The caller's thread takes part, so it ends even if no other starts, which an executor would not."""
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

    others = [try_to_start(work, "hearth-call") for _ in range(min(most, len(waiting)) - 1)]
    work()
    for thread in filter(None, others):
        thread.join()
    if errors:
        raise errors[min(errors)]
    return [results[index] for index in sorted(results)]
