"""Walks a graph in threads: each node starts as soon as those before it have ended."""

from __future__ import annotations

import queue
import threading
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from ..plan.ordering import Graph
from ..threads import try_to_start

# Calls are bounded for each service; a thread that waits for a server to boot costs only its stack.
MOST_THREADS = 2000


def run_in_order(
    graph: Graph,
    task_of: Callable[[Any], Callable[[], None] | None],
    cancelled: threading.Event,
    failing: threading.Event | None = None,
    goes_on: Callable[[Any], bool] = lambda node: False,
) -> list[tuple[Any, Exception]]:
    """Returns the failures in the order in which they came. A node with no task is passed at once.

    With `failing`, the first failure sets it and nothing new starts. Without, it stops only what comes after it,
    and of that not the nodes for which `goes_on` holds.
    """
    waiting = dict(graph.in_degree())
    ready = deque(node for node, count in waiting.items() if count == 0)
    ended: queue.SimpleQueue[tuple[Any, Exception | None]] = queue.SimpleQueue()
    failures: list[tuple[Any, Exception]] = []
    after_failure: set[Any] = set()
    running = 0

    def work(node: Any, task: Callable[[], None]) -> None:
        try:
            task()
        except Exception as error:
            ended.put((node, error))
            if failing is not None:
                failing.set()
        else:
            ended.put((node, None))

    def pass_on(node: Any) -> None:
        for later in graph.successors(node):
            waiting[later] -= 1
            if node in after_failure:
                after_failure.add(later)
            if waiting[later] == 0:
                ready.append(later)

    while True:
        while ready and running < MOST_THREADS and not cancelled.is_set() and not (failing and failing.is_set()):
            node = ready.popleft()
            task = task_of(node) if node not in after_failure or goes_on(node) else None
            if task is None:
                pass_on(node)
                continue
            if not try_to_start(partial(work, node, task), "hearth-step"):
                if running:
                    ready.appendleft(node)
                    break
                work(node, task)
            running += 1
        if not running:
            return failures
        node, error = ended.get()
        running -= 1
        if error is not None:
            failures.append((node, error))
            after_failure.add(node)
        pass_on(node)
