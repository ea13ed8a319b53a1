"""Questions to services that a run may not need, and so must not wait for."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from functools import partial
from typing import TypeVar

from ..cloud.call_errors import CloudError, Unavailable
from ..cloud.client import Cloud
from ..threads import try_to_start

K = TypeVar("K")
T = TypeVar("T")

PATIENCE = 10.0
"""In seconds, for a service that takes the call and says nothing."""
_TICK = 0.2


def ask_briefly(cloud: Cloud, questions: Mapping[K, Callable[[Cloud], T]]) -> dict[K, T | CloudError]:
    """Asks all at once, and gives each one's answer, or why it has none. The questions may only read."""
    over = threading.Event()
    hasty = cloud.hasty(over)
    answers: dict[K, Future[T | CloudError]] = {key: Future() for key in questions}

    def ask(key: K) -> None:
        try:
            answers[key].set_result(questions[key](hasty))
        except CloudError as error:
            answers[key].set_result(error)
        except Exception as error:
            answers[key].set_exception(error)

    try:
        for key in questions:
            if not try_to_start(partial(ask, key), "hearth-call"):
                ask(key)
        end = time.monotonic() + PATIENCE
        while wait(answers.values(), _TICK).not_done and time.monotonic() < end:
            cloud.check()
        silence = Unavailable(f"It gave no answer in {PATIENCE:g} seconds.")
        return {key: answer.result() if answer.done() else silence for key, answer in answers.items()}
    finally:
        over.set()
