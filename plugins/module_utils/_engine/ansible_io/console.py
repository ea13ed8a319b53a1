"""A module's line to its action plugin: progress goes out, and every way of being told to stop comes in."""

from __future__ import annotations

import contextlib
import fcntl
import os
import select
import signal
import sys
import threading
from collections.abc import Callable, Iterator

from ..run.request import Console

_WATCH_EVERY_MS = 100


def watched_console(progress_file: str | None) -> Console:
    console = Console()
    if progress_file:
        try:
            descriptor = os.open(progress_file, os.O_WRONLY | os.O_APPEND)
        except FileNotFoundError:
            console.cancelled.set()
        except OSError:  # under `become`, it is another user's
            progress_file = None
        else:
            console.progress = lambda line: _append(descriptor, line)
            # ansible-runner cancels with SIGKILL to Ansible's process group, which before ansible-core 2.19 holds
            # the module too. Outside it, the module lives to save its state and free its lock.
            with contextlib.suppress(OSError):
                os.setsid()

    # Any thread may take a signal, but a handler runs only once the main thread wakes. The pipe hears of it at once.
    signalled, tell = os.pipe()
    os.set_blocking(tell, False)
    signal.set_wakeup_fd(tell, warn_on_full_buffer=False)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    threading.Thread(target=_watch, args=(console.cancelled, signalled, progress_file), daemon=True).start()
    return console


@contextlib.contextmanager
def last_words(path: str | None) -> Iterator[Callable[[str], None]]:
    """For when Ansible is interrupted, and reads no result. It waits for as long as the file is locked."""
    try:
        descriptor = os.open(path or os.devnull, os.O_WRONLY | os.O_APPEND)
    except OSError:  # under `become`, it is another user's
        descriptor, path = os.open(os.devnull, os.O_WRONLY), None
    with open(descriptor, "wb"):
        if path:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield lambda line: _append(descriptor, line)


def _append(descriptor: int, line: str) -> None:
    with contextlib.suppress(OSError):  # a full disk costs the progress lines, not the run
        os.write(descriptor, f"{line}\n".encode(errors="replace"))


def _watch(cancelled: threading.Event, signalled: int, progress_file: str | None) -> None:
    """Cancels on a signal, when the action plugin removes its file, and when the result would have no reader."""
    watched = select.poll()
    watched.register(signalled, select.POLLIN)
    watched.register(sys.stdout, 0)  # poll always reports an error or a hang-up
    while not watched.poll(_WATCH_EVERY_MS) and (progress_file is None or os.path.exists(progress_file)):
        pass
    cancelled.set()
