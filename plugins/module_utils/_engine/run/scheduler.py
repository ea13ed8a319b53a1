"""Walks a graph in threads: each node starts as soon as those before it have ended."""

from __future__ import annotations

import heapq
import itertools
import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..plan.ordering import Graph
from ..tasks import Awaited, Nap, Task, Waiting, working_on
from ..threads import try_to_start

MOST_AT_WORK = 200
"""Calls are bounded for each service. A task that has yielded a wait is not counted."""
_TICK = 0.05
"""How often a cancellation is looked for while tasks nap."""
_LOOK_OUT = 1.0
"""How often the tasks that wait for a poll look out for it themselves."""

NodeWork = Callable[[], Waiting[None] | None]


@dataclass(eq=False)
class _NodeTask(Task):
    node: Any
    work: NodeWork
    rest: Waiting[None] | None = None
    """What is left of the work, once it has begun."""


def run_in_order(
    graph: Graph,
    task_of: Callable[[Any], NodeWork | None],
    cancelled: threading.Event,
    failing: threading.Event | None = None,
    goes_on: Callable[[Any], bool] = lambda node: False,
) -> list[tuple[Any, Exception]]:
    """Returns the failures in the order in which they came. A node with no task is passed at once.

    With `failing`, the first failure sets it and nothing new starts. Without, it stops only what comes after it,
    and of that not the nodes for which `goes_on` holds.
    """
    return _Scheduler(graph, task_of, cancelled, failing, goes_on).run()


class _Scheduler:
    """Only the caller's thread changes its fields. The others send it what to do, through `_news`."""

    def __init__(
        self,
        graph: Graph,
        task_of: Callable[[Any], NodeWork | None],
        cancelled: threading.Event,
        failing: threading.Event | None,
        goes_on: Callable[[Any], bool],
    ) -> None:
        self._graph, self._task_of, self._goes_on = graph, task_of, goes_on
        self._cancelled, self._failing = cancelled, failing
        self._before = dict(graph.in_degree())
        self._ready = deque(node for node, count in self._before.items() if count == 0)
        self._woken: deque[_NodeTask] = deque()
        self._naps: list[tuple[float, int, _NodeTask]] = []
        self._waits: dict[_NodeTask, Awaited] = {}
        self._looked_out = time.monotonic()
        self._numbers = itertools.count()
        self._news: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._failures: list[tuple[Any, Exception]] = []
        self._after_failure: set[Any] = set()
        self._begun = self._at_work = 0
        self._most, self._is_turn_of_new = MOST_AT_WORK, False

    def run(self) -> list[tuple[Any, Exception]]:
        while True:
            self._go_on_with_woken()
            while self._at_work < self._most and self._begin_one():
                pass
            if not self._begun:
                return self._failures
            seconds = min(_TICK, max(0, self._naps[0][0] - time.monotonic())) if self._naps else _LOOK_OUT
            with suppress(queue.Empty):
                self._news.get(timeout=seconds)()
            if time.monotonic() >= self._looked_out + _LOOK_OUT:
                self._looked_out = time.monotonic()
                for awaited in self._waits.values():
                    awaited.look_out()

    def _go_on_with_woken(self) -> None:
        while self._naps and (self._naps[0][0] <= time.monotonic() or self._cancelled.is_set()):
            self._woken.append(heapq.heappop(self._naps)[2])
        # While new tasks wait, they get every other free thread. So a thousand who poll for a signal cannot keep its
        # sender from starting, and a thousand creates cannot keep a server that has booted from its next step.
        while self._woken and self._at_work < self._most:
            self._is_turn_of_new = not self._is_turn_of_new
            if self._is_turn_of_new and self._begin_one():
                continue
            if not self._start(self._woken[0]):
                return
            self._woken.popleft()

    def _begin_one(self) -> bool:
        while self._ready and not self._cancelled.is_set() and not (self._failing and self._failing.is_set()):
            node = self._ready.popleft()
            work = self._task_of(node) if node not in self._after_failure or self._goes_on(node) else None
            if work is None:
                self._pass_on(node)
            elif self._start(_NodeTask(node, work)):
                self._begun += 1
                return True
            else:
                self._ready.appendleft(node)
                break
        return False

    def _start(self, task: _NodeTask) -> bool:
        if not try_to_start(partial(self._work_on, task), "hearth-step"):
            # The polls need threads too.
            self._most = max(1, min(self._most, self._at_work * 3 // 4))
            if self._at_work:
                return False
            self._work_on(task)
        self._at_work += 1
        return True

    def _work_on(self, task: _NodeTask) -> None:
        """Until its end, or until a wait that needs no thread."""
        try:
            with working_on(task):
                task.rest = task.rest or task.work()
                for awaited in task.rest or ():
                    if isinstance(awaited, Nap):
                        return self._news.put(partial(self._nap, task, awaited))
                    if awaited.call_at_end(partial(self._news.put, partial(self._woken.append, task))):
                        return self._news.put(partial(self._wait, task, awaited))
                    awaited.block()
        except Exception as error:
            self._news.put(partial(self._end, task, error))
            if self._failing is not None:
                self._failing.set()
        else:
            self._news.put(partial(self._end, task, None))

    def _wait(self, task: _NodeTask, awaited: Awaited) -> None:
        self._at_work -= 1
        self._waits[task] = awaited

    def _nap(self, task: _NodeTask, nap: Nap) -> None:
        self._at_work -= 1
        heapq.heappush(self._naps, (nap.until, next(self._numbers), task))

    def _end(self, task: _NodeTask, error: Exception | None) -> None:
        self._at_work, self._begun, node = self._at_work - 1, self._begun - 1, task.node
        self._most = min(MOST_AT_WORK, self._most + 1)
        self._waits.pop(task, None)
        if error is not None:
            self._failures.append((node, error))
            self._after_failure.add(node)
        self._pass_on(node)

    def _pass_on(self, node: Any) -> None:
        for later in self._graph.successors(node):
            self._before[later] -= 1
            if node in self._after_failure:
                self._after_failure.add(later)
            if self._before[later] == 0:
                self._ready.append(later)
