"""Progress lines from a module on the same machine, shown while it runs."""

from __future__ import annotations

import contextlib
import os
import tempfile
import threading
from collections.abc import Callable, Iterator

_READ_EVERY = 0.1


@contextlib.contextmanager
def relayed(folder: str, show: Callable[[str], None]) -> Iterator[str]:
    """Yields a file for the module to append to. The module takes the file's removal as the order to stop.

    A task's `timeout` ends this context, and a cancelled job kills Ansible's main process; neither signals the module.
    """
    descriptor, path = tempfile.mkstemp(prefix="hearth-progress-", dir=folder)
    ended, parent = threading.Event(), os.getppid()

    def follow() -> None:
        with open(descriptor, "rb") as file:
            partial, last_round = b"", False
            while not last_round:
                last_round = ended.wait(_READ_EVERY)
                if os.getppid() != parent:
                    break
                lines, _, partial = (partial + file.read()).rpartition(b"\n")
                if lines:
                    show(lines.decode(errors="replace"))
        with contextlib.suppress(FileNotFoundError):
            os.remove(path)

    follower = threading.Thread(target=follow, daemon=True)
    follower.start()
    try:
        yield path
    finally:
        ended.set()
        follower.join()
