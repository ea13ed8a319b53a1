"""Runs yaql and regular expressions in a process of its own, since neither can be interrupted in a thread.

`isolation` hands this file's text to a bare interpreter, so it imports nothing of the collection.
"""

from __future__ import annotations

import contextlib
import datetime
import functools
import json
import re
import resource
import signal
import sys
from typing import Any

_SECONDS_EARNED_PER_REQUEST = 0.05


@functools.cache
def _engine(items: int, memory: int) -> tuple[Any, Any]:
    import yaql

    options = {"yaql.limitIterators": items, "yaql.memoryQuota": memory}
    return yaql.YaqlFactory().create(options), yaql.create_context()


def _plain(value: Any) -> Any:
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, datetime.datetime):
        return value.isoformat()
    raise TypeError(f"its result is a {type(value).__name__}, which is not JSON")


def _answer(request: dict[str, Any]) -> Any:
    if "pattern" in request:
        found = re.match(request["pattern"], request["text"])
        return found is not None and found.end() == len(request["text"])
    parse, context = _engine(*request["limits"])
    statement = parse(request["expression"])
    if request["data"] is None:
        return None
    return statement.evaluate({"data": json.loads(request["data"])}, context.create_child_context())


def serve(seconds: float, memory: int) -> None:
    """The timer counts processor time, so a busy machine does not trip it; its signal ends the process."""
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    allowance = seconds
    for line in sys.stdin:
        request = json.loads(line)
        try:
            if "limits" in request:
                _engine(*request["limits"])
        except ImportError:
            print(json.dumps({"missing": True}), flush=True)
            continue
        # One allowance for all requests: many slow ones end the process as surely as one endless one.
        signal.setitimer(signal.ITIMER_PROF, min(seconds, allowance + _SECONDS_EARNED_PER_REQUEST))
        try:
            reply = json.dumps({"result": _answer(request)}, default=_plain, allow_nan=False, ensure_ascii=False)
            reply = json.dumps(json.loads(reply.encode()))
        except MemoryError:
            return
        except Exception as error:
            reply = json.dumps({"error": (str(error) or type(error).__name__)[:300]})
        allowance, _ = signal.setitimer(signal.ITIMER_PROF, 0)
        print(reply, flush=True)


if __name__ == "__main__":
    sys.path[:], *_limits = json.loads(sys.argv[1])
    serve(*_limits)
