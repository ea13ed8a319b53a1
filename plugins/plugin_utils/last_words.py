"""After Ctrl-C, says what state a stack was left in.

Ansible ends the worker at once, so the module's result has no reader. The module writes its last words to a file
instead, which it keeps locked while it lives. Ansible's main process shows them as it exits.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from ..module_utils._engine.text import printable

_PREFIX = "hearth-last-words-"
_PATIENCE = 60.0
_LOOK_EVERY = 0.1


@contextlib.contextmanager
def awaited(folder: str, stack: str) -> Iterator[str]:
    """In the worker. The file stays only if the worker is ended; its first line is the stack's name."""
    descriptor, path = tempfile.mkstemp(prefix=_PREFIX, dir=folder)
    with open(descriptor, "w") as file:
        print(printable(stack), file=file)
    try:
        yield path
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException:
        os.remove(path)
        raise
    os.remove(path)


def tell(folder: str, show: Callable[[str], None]) -> None:
    """In the main process."""
    for path in sorted(Path(folder).glob(f"{_PREFIX}*")):
        with contextlib.suppress(OSError), path.open(errors="replace") as file:
            stack = file.readline().strip()
            with contextlib.suppress(KeyboardInterrupt):
                _wait(file.fileno(), stack, show)
            show(
                file.read().strip()
                or f"{stack}: the run was interrupted, and nothing was rolled back. The playbook hearth.openstack.show "
                f"tells how far it got. Run the task again to go on, or stack_rollback to undo it."
            )


def _wait(descriptor: int, stack: str, show: Callable[[str], None]) -> None:
    for look in range(int(_PATIENCE / _LOOK_EVERY)):
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
            return
        if not look:
            show(f"{stack}: stopping, and saving the state.")
        time.sleep(_LOOK_EVERY)
