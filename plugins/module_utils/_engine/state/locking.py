"""Taking turns."""

from __future__ import annotations

import random
import threading
import time
from collections.abc import Callable

from ..cloud.call_errors import Interrupted
from ..text import printable
from .store import Lock
from .store_errors import LockTimeout

_FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 3.0


def take_turn(
    lock: Lock, name: str, timeout: float, holder: str, waiting: Callable[[str], None], cancelled: threading.Event
) -> None:
    deadline = time.monotonic() + timeout
    pause = _FIRST_PAUSE
    told = None
    while not cancelled.is_set():
        if lock.acquire(holder):
            return
        rival = printable(lock.rival() or "")
        if rival and rival != told:
            waiting(told := rival)
        left = deadline - time.monotonic()
        if left <= 0:
            raise LockTimeout(
                f"Stack '{printable(name)}' is locked by {told or 'another run'}, and was not freed within "
                f"{timeout:g} s. Try again later, or raise lock_timeout. The lock of a run that died frees itself."
            )
        # Runs that collide all withdraw, so they must not come back together.
        cancelled.wait(min(left, random.uniform(pause / 4, pause)))
        pause = min(pause * 1.6, _LONGEST_PAUSE)
    raise Interrupted(f"The run was cancelled before it had the lock of stack '{printable(name)}'.")
