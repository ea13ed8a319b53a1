"""A module as Ansible starts it: a process of its own, which stops in good order when nobody waits for it any more."""

from __future__ import annotations

import contextlib
import gc
import os
import select
import signal
import sys
import threading

from ansible.module_utils.basic import AnsibleModule

from ..run.request import Console
from ..values import MASK
from .execution import Handler, execute
from .inputs import SEALED, SENSITIVE, Parcel
from .job import Job
from .specs import SPECS

_WATCH_EVERY_MS = 100


def serve(name: str, handler: Handler) -> None:
    # Importing openstacksdk makes a few hundred thousand objects and no garbage; at the usual threshold, the
    # collector walks them again and again.
    gc.set_threshold(200_000, 20, 20)
    module = AnsibleModule(SPECS[name] | {SEALED: {"type": "str", "no_log": True}}, supports_check_mode=True)
    parcel = Parcel.unseal(module.params[SEALED]) if module.params[SEALED] else Parcel()
    options = {option: module.params[option] for option in SPECS[name]} | parcel.options
    console = _console(parcel.progress_file)
    result = execute(handler, Job(options, parcel.bundles, module.check_mode, module._diff, parcel.palette, console))

    for warning in result.pop("warnings"):
        module.warn(warning)
    shown = {option: MASK if option in SENSITIVE and value else value for option, value in options.items()}
    result["invocation"] = {"module_args": shown}
    gc.freeze()  # spares the interpreter's last collection
    if result.pop("failed", False):
        module.fail_json(**result)
    module.exit_json(**result)


def _console(progress_file: str | None) -> Console:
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

    # A handler that set the event itself could interrupt the main thread while that holds the event's lock.
    signalled, tell = os.pipe()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: os.write(tell, b"!"))
    threading.Thread(target=_watch, args=(console.cancelled, signalled, progress_file), daemon=True).start()
    return console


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
