"""Signals by the guest's console, for clouds without an object store."""

from __future__ import annotations

import base64
import binascii
import re
from collections.abc import Callable, Iterable
from contextlib import suppress

from ....cloud.call_errors import CloudError, Conflict, NotFound
from ....cloud.client import Cloud
from ....errors import HearthError
from .tally import MOST_BYTES, MOST_BYTES_IN_ALL, MOST_SIGNALS, Signal

# It takes curl's arguments. The stamp tells a second signal from the same line shown twice, and base64 keeps the
# body on one line; the echo before the body tells an empty one, which is a success, from a guest that has no base64.
# There is no double quote, so that it can stand between them wherever Heat's command could.
_SCRIPT = (
    "set -f; IFS=; d=; p=; "
    "for a do case $a in -d?*) d=${{a#-d}};; esac; case $p in -d|--data*|--json) d=$a;; esac; p=$a; done; "
    "b=$({{ echo; case $d in @*) cat ${{d#@}};; *) printf %s $d;; esac; }} | base64 | tr -dc A-Za-z0-9+/=); "
    "l={handle}:$(date +%s).$$:$b:end; echo $l; {{ echo $l >/dev/console; }} 2>/dev/null; true"
)


def command(handle: str) -> str:
    return f"sh -c '{_SCRIPT.format(handle=handle)}' curl"


class Consoles:
    def __init__(self, cloud: Cloud, handle: str, servers: Callable[[], Iterable[str]]) -> None:
        self._cloud = cloud
        self._line = re.compile(rf"{re.escape(handle)}:([0-9]{{1,20}}\.[0-9]{{1,10}}):([A-Za-z0-9+/=]+):end")
        self._servers = servers
        self._heard: dict[str, Signal] = {}
        """Kept from round to round, since Nova shows only the end of a long log."""

    def read(self) -> list[Signal]:
        for server in self._servers():
            for stamp, text in self._line.findall(self._log(server)):
                mark = f"{server}:{stamp}"
                with suppress(binascii.Error):
                    body = base64.b64decode(text)[1:]
                    self._heard.setdefault(mark, Signal(mark, body if len(body) <= MOST_BYTES else None))
        signals = list(self._heard.values())
        if len(signals) > MOST_SIGNALS or sum(len(signal.body or b"") for signal in signals) > MOST_BYTES_IN_ALL:
            raise HearthError(
                f"its servers' consoles hold more than {MOST_SIGNALS} signals, or {MOST_BYTES_IN_ALL >> 20} MiB of them"
            )
        return signals

    def _log(self, server: str) -> str:
        # Nova answers 409 until the server has a host, and 404 while it has no console.
        action: dict[str, object] = {"os-getConsoleOutput": {}}
        try:
            return str(self._cloud.compute.post(f"/servers/{server}/action", action, repeatable=True)["output"] or "")
        except (Conflict, NotFound):
            return ""
        except CloudError as error:
            if error.status not in (403, 501):
                raise
            raise HearthError(
                f"with no temporary URLs, signals are read from console logs, and this cloud shows none: {error} "
                "Ask the operator for either, or give the handle signal_transport: NO_SIGNAL, which waits for nothing"
            ) from error
