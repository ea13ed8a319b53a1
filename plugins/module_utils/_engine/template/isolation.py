"""Asks `worker` for what a template could make endless: a yaql expression, or the match of a pattern."""

from __future__ import annotations

import atexit
import contextlib
import hashlib
import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import IO, Any, cast

from ..errors import HearthError
from ..values import UNKNOWN, Unknown
from . import limits, worker
from .limits import TooMuch

_MOST_KEPT = 64 * limits.MIB


class Failed(Exception):
    """The library's own words, which may quote the data."""


def matches(pattern: str, text: str) -> bool:
    """As Heat has it: the first match at the start must reach the end."""
    return bool(_ask({"pattern": pattern, "text": text})["result"])


def parse_yaql(expression: str) -> None:
    _ask({"expression": expression, "data": None, "limits": [limits.YAQL_ITEMS, limits.YAQL_BYTES]})


def yaql(expression: str, data: Any) -> Any:
    """The result is unknown only as far as the expression needs what is unknown in the data."""
    gaps: list[Unknown] = []

    def gap(unknown: Unknown) -> dict[str, int]:
        gaps.append(unknown)
        return {worker.GAP: len(gaps) - 1}

    def fill(part: dict[str, Any]) -> Any:
        if worker.GAP not in part:
            return part
        return next((each for number, each in enumerate(gaps) if part[worker.GAP] == number), UNKNOWN)

    request = {"expression": expression, "data": json.dumps(_with_sure_keys(data), default=gap), "has_gaps": bool(gaps)}
    reply = _ask(request | {"limits": [limits.YAQL_ITEMS, limits.YAQL_BYTES]}, fill if gaps else None)
    return Unknown(late=gaps[reply["needs"]].late) if "needs" in reply else reply["result"]


def _with_sure_keys(value: Any) -> Any:
    """A map that may lack one of its keys is unknown as a whole."""
    if isinstance(value, list):
        return [_with_sure_keys(item) for item in value]
    if not isinstance(value, dict):
        return value
    if any(isinstance(item, Unknown) and item.may_be_absent for item in value.values()):
        return UNKNOWN
    return {key: _with_sure_keys(item) for key, item in value.items()}


def _ask(request: dict[str, Any], fill: Callable[[dict[str, Any]], Any] | None = None) -> dict[str, Any]:
    text = _ANSWERS.to(json.dumps(request))
    reply: dict[str, Any] = json.loads(text, object_hook=fill)
    if "missing" in reply:
        raise HearthError("The template uses yaql, but that Python package is missing: `pip install yaql`.")
    if "error" in reply:
        raise Failed(reply["error"])
    return reply


class _Answers:
    """A deploy asks the same in each of its passes. The worker's time is spent once, as it is in `template_info`."""

    def __init__(self) -> None:
        self._known: dict[bytes, str] = {}
        self._size = 0

    def to(self, line: str) -> str:
        key = hashlib.sha256(line.encode()).digest()
        if (reply := self._known.get(key)) is None:
            reply = _WORKER.ask(line)
            if self._size > _MOST_KEPT:
                self._known, self._size = {}, 0
            self._known[key] = reply
            self._size += len(reply) + sys.getsizeof(key)
        return reply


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


_WORKER, _ANSWERS = _Worker(), _Answers()
atexit.register(_WORKER.stop)
os.register_at_fork(after_in_child=_WORKER.forget)
