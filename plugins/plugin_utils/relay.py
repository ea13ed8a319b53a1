"""The action plugin's watch over a running module.

A task's `timeout` only interrupts the worker, and a cancelled job kills only Ansible's main process. Neither
signals the module.
"""

from __future__ import annotations

import contextlib
import os
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator

_LOOK_EVERY = 0.1


@contextlib.contextmanager
def relayed(folder: str, show: Callable[[str], None]) -> Iterator[str]:
    """Yields a file in which a module on this machine writes its progress. It stops when the file is gone."""
    descriptor, path = tempfile.mkstemp(prefix="hearth-progress-", dir=folder)
    partial = b""

    def relay() -> None:
        nonlocal partial
        lines, _, partial = (partial + file.read()).rpartition(b"\n")
        if lines:
            show(lines.decode(errors="replace"))

    def remove() -> None:
        with contextlib.suppress(FileNotFoundError):
            os.remove(path)

    with open(descriptor, "rb") as file:
        try:
            with _watching(relay, if_orphaned=remove):
                yield path
        finally:
            remove()


def tied_to_ansible() -> contextlib.AbstractContextManager[None]:
    """For a module elsewhere, which stops when its connection ends: a terminated worker takes that with it."""
    return _watching(lambda: None, if_orphaned=lambda: os.kill(os.getpid(), signal.SIGTERM))


@contextlib.contextmanager
def _watching(look: Callable[[], None], if_orphaned: Callable[[], None]) -> Iterator[None]:
    ended, parent = threading.Event(), os.getppid()

    def watch() -> None:
        # Python runs handlers in the main thread alone, and a signal that this thread took would not wake that one.
        signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGALRM))
        last_round = False
        while not last_round:
            last_round = ended.wait(_LOOK_EVERY)
            if os.getppid() != parent:
                if_orphaned()
                return
            look()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()
