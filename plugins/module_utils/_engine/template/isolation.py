"""Asks `worker` for what a template could make endless: a yaql expression, or the match of a pattern."""

from __future__ import annotations

import atexit
import contextlib
import functools
import json
import os
import subprocess
import sys
import threading
from typing import IO, Any, cast

from ..errors import HearthError
from . import limits, worker
from .limits import TooMuch

_LONGEST_CACHED = 10_000


class Failed(Exception):
    """The library's own words, which may quote the data."""


def matches(pattern: str, text: str) -> bool:
    """As Heat has it: the first match at the start must reach the end."""
    return bool(_ask({"pattern": pattern, "text": text}))


def yaql(expression: str, data: str | None) -> Any:
    """`data` is JSON. Without it, the expression is only parsed."""
    return _ask({"expression": expression, "data": data, "limits": [limits.YAQL_ITEMS, limits.YAQL_BYTES]})


def _ask(request: dict[str, Any]) -> Any:
    line = json.dumps(request)
    reply = json.loads(_cached(line) if len(line) < _LONGEST_CACHED else _WORKER.ask(line))
    if "missing" in reply:
        raise HearthError("The template uses yaql, but that Python package is missing: `pip install yaql`.")
    if "error" in reply:
        raise Failed(reply["error"])
    return reply["result"]


@functools.lru_cache(maxsize=4096)
def _cached(line: str) -> str:
    return _WORKER.ask(line)


class _Worker:
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self.lock = threading.Lock()
        self.process: subprocess.Popen[str] | None = None

    def ask(self, line: str) -> str:
        with self.lock:
            process = self.process = self.process or self._start()
            reply = ""
            try:
                with contextlib.suppress(BrokenPipeError):
                    print(line, file=process.stdin, flush=True)
                    reply = cast("IO[str]", process.stdout).readline(limits.VALUE_CHARACTERS)
            finally:
                if not reply.endswith("\n"):
                    self.stop()
        if not reply.endswith("\n"):
            limit = f"{limits.EXPRESSION_SECONDS} seconds or {limits.EXPRESSION_BYTES // limits.MIB} MiB"
            raise TooMuch(f"it needs more than the limit of {limit}")
        return reply

    def stop(self) -> None:
        process, self.process = self.process, None
        if process:
            with contextlib.suppress(BrokenPipeError), process:
                process.kill()

    @staticmethod
    def _start() -> subprocess.Popen[str]:
        import inspect

        settings = json.dumps([list(map(str, sys.path)), limits.EXPRESSION_SECONDS, limits.EXPRESSION_BYTES])
        command = [sys.executable, "-I", "-S", "-c", inspect.getsource(worker), settings]
        pipe = subprocess.PIPE
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True)


_WORKER = _Worker()
atexit.register(_WORKER.stop)
os.register_at_fork(after_in_child=_WORKER.forget)
