"""A write whose reply may get lost. It is sent again only if the cloud does not show its effect."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from .call_errors import CloudError, Conflict, OutcomeUnknown, OverQuota
from .waiting import Waiter

T = TypeVar("T")


@dataclass
class Write(Generic[T]):
    waiter: Waiter
    send: Callable[[], T]
    effect: Callable[[], T | None]
    """Reads the cloud, and returns something true if the write was carried out."""
    patience: float = 0
    """How long the effect may take to show, in seconds."""
    may_be_done: bool = False
    """The write may have been carried out, so a refusal counts only if its effect does not show. Give True where the
    transport repeats the call by itself."""
    collides: bool = False
    """A repeat may be refused for the address or the quota that the first one took, long before that one shows."""
    on_loss: Callable[[], None] = lambda: None

    def carry_out(self) -> T:
        for _ in self.waiter.rounds("a reply", self.waiter.pace.outage):
            try:
                return self.send()
            except OutcomeUnknown as error:
                self.may_be_done, lost = True, error
                if found := self._look(self.patience):
                    return found
                self.on_loss()
            except CloudError as error:
                collided = self.collides and isinstance(error, Conflict | OverQuota)
                if self.may_be_done and (found := self._look(self.waiter.pace.outage if collided else 0)):
                    return found
                raise
        raise lost

    def _look(self, seconds: float) -> T | None:
        return next(filter(None, (self.effect() for _ in self.waiter.rounds("a lost reply", seconds))), None)


def ensure(waiter: Waiter, send: Callable[[], object], is_done: Callable[[], bool]) -> None:
    """For a call that the transport repeats, and that the cloud refuses the second time."""
    Write(waiter, send, is_done, may_be_done=True).carry_out()
