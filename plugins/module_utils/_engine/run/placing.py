"""Boots a server for which Nova may have no host yet.

A server is gone as soon as its bare-metal node begins cleaning. The node is offered again minutes or hours later,
and only a boot tells when.
"""

from __future__ import annotations

import itertools
import math
import time
from collections.abc import Iterator

from ..cloud.call_errors import Interrupted, TimedOut
from ..errors import HearthError
from ..model.machine import HostsDeclined, Machine, NoHost
from ..model.resource import Resource
from ..plan.observing import exists
from ..plan.steps import Plan, Step
from ..state.records import Record
from ..tasks import Waiting
from .progress import Progress
from .writing import Writer

_TRIES_PER_LINE = 10
_FREED_HOST = "the one that this run freed, which may need cleaning first"


class Placer:
    def __init__(self, plan: Plan, writer: Writer, progress: Progress, machine: Machine) -> None:
        self._machine = machine
        self._plan, self._writer, self._progress = plan, writer, progress
        self._context, self._pace = writer.context, writer.context.cloud.pace

    def boot(self, step: Step, resource: Resource) -> Waiting[None]:
        began, declined = time.monotonic(), False
        for tries in itertools.count():
            traces = self._machine.traces_of_host(resource)
            try:
                return (yield from self._writer.create(resource))
            except NoHost as refusal:
                resource.refresh()
                if self._machine.traces_of_host(resource) != traces:
                    raise  # A host took it, so it is the boot itself that failed.
                waited, freed = time.monotonic() - began, list(self._freed(resource))
                declined |= isinstance(refusal, HostsDeclined) and self._machine.needs_whole_host(resource)
                if waited >= self._patience(resource, refusal, freed, declined):
                    raise HearthError(" ".join([f"{str(refusal).rstrip('. ')}.", *self._advice(step)])) from None
                if tries % _TRIES_PER_LINE == 0:
                    awaited = _FREED_HOST if freed else "Nova to learn which nodes are free"
                    self._progress.waiting(step.address, step.type.name, f"no valid host yet: waiting for {awaited}")
                self._withdraw(resource)
                yield from self._pause(waited, refusal)

    def _freed(self, resource: Resource) -> Iterator[Record]:
        """The servers that had a host, and that this run or the one that it takes over has deleted."""
        for record in self._writer.recorder.records():
            if record.type == resource.record.type and record.saved is not None:
                seen = self._plan.observed.get(record.key)
                is_gone = record.phase == "gone" or (seen is not None and not exists(seen))
                if is_gone and self._machine.frees_host(record):
                    yield record

    def _patience(self, resource: Resource, refusal: NoHost, freed: list[Record], declined: bool) -> float:
        fits = any(self._machine.frees_host(each, resource) for each in freed)
        # A hypervisor gives room back at once, and it may be too little for another flavor. A node that is not
        # free declines a server only until Nova's next look at its nodes, a minute later by default.
        if fits and not isinstance(refusal, HostsDeclined):
            return math.inf
        return self._pace.outage if freed or declined else 0

    def _withdraw(self, resource: Resource) -> None:
        resource.type.delete(resource)
        self._writer.recorder.drop(resource.record.key)
        resource.record.id, resource.live = None, None

    def _pause(self, waited: float, refusal: NoHost) -> Waiting[None]:
        seconds = min(max(waited / 4, self._pace.slowest_poll), 4 * self._pace.slowest_retry)
        try:
            for nap in self._context.waiter.naps("a host", seconds):
                yield from nap
                if self._context.waiter.failing.is_set():
                    raise Interrupted("stopped waiting for a host")
        except TimedOut:
            raise TimedOut(
                f"timed out waiting for a host ({str(refusal).rstrip('. ')}). "
                f"A bare-metal node is cleaned before it is used again: give a timeout that covers that"
            ) from None

    def _advice(self, step: Step) -> Iterator[str]:
        kept = [each for each in step.displaced if each.type is step.type and each.record.key not in self._plan.early]
        if kept and not self._plan.goal.undoing:
            yield "The old server keeps its host until the new one works."
            yield "With no spare host, replace_strategy: delete_old deletes the old one first"
