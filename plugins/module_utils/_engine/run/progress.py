"""Tells of each resource as it starts and ends: on the console, and in the stack's events."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ..cloud.call_errors import Interrupted, NotAuthenticated
from ..errors import HearthError
from ..plan.steps import Plan
from ..state.store_errors import StoreError
from ..text import printable
from ..values import scrub, secret_texts
from .recorder import Recorder
from .request import Console
from .ticker import Ticker


@dataclass
class Failure(Exception):
    message: str
    cause: Exception | None = None

    @property
    def is_fatal(self) -> bool:
        """Nothing more can be written, so there is no rollback either."""
        return isinstance(self.cause, Interrupted | NotAuthenticated | StoreError)


class Progress:
    def __init__(self, console: Console, recorder: Recorder, secrets: set[str], plan: Plan) -> None:
        self.ticker = Ticker(console.progress, recorder.stack.name, plan.shown_groups(), plan.rolls)
        self._recorder = recorder
        self.secrets = secrets

    @contextmanager
    def of(self, address: str, type: str, action: str, doing: str, done: str) -> Iterator[list[Any]]:
        """Yields a list for the values whose secrets an error must not quote."""
        values: list[Any] = []
        self.ticker.began(address, type, doing)
        self._recorder.event(address, f"{action.upper()}_IN_PROGRESS")
        try:
            yield values
        except Exception as error:
            words = str(error) if isinstance(error, HearthError) else f"unexpected {error!r}"
            failure = self.failed(address, type, words, values, action)
            failure.cause = error
            raise failure from error
        self.ticker.ended(address, type, doing, done)
        self._recorder.event(address, f"{action.upper()}_COMPLETE", done if " " in done else "")

    def waiting(self, address: str, type: str, words: str) -> None:
        self.ticker.remark(address, type, words)
        self._recorder.event(address, "CREATE_IN_PROGRESS", words)

    def failed(self, address: str, type: str, words: str, values: Any, action: str = "check") -> Failure:
        words = scrub(words, self.secrets | secret_texts(values)).rstrip(".")
        self.ticker.remark(address, type, f"failed: {words}", is_failure=True)
        self._recorder.event(address, f"{action.upper()}_FAILED", words)
        return Failure(f"{printable(address)} ({type}): {words}.")

    def failure_of(self, error: Exception) -> Failure:
        return (
            error if isinstance(error, Failure) else Failure(scrub(str(error), self.secrets).rstrip(".") + ".", error)
        )
