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
from typing import Any, NoReturn

_SECONDS_EARNED_PER_REQUEST = 0.05
GAP = "\0gap"
"""The one key of a map that stands for a value which is not known. It holds the number of that value."""


class _Needed(BaseException):
    """Not an Exception, so that yaql does not take it for a function that does not fit."""


class _Gap:
    """An expression can count it and pass it on. Any look at it, even at its class, ends the evaluation."""

    def __init__(self, number: int) -> None:
        self.number = number

    def _look(self, *_: Any) -> NoReturn:
        raise _Needed(self.number)

    __class__ = property(_look)
    __bool__ = __eq__ = __ne__ = __hash__ = __lt__ = __gt__ = __le__ = __ge__ = _look
    __len__ = __iter__ = __getitem__ = __getattr__ = __repr__ = __str__ = __format__ = _look


@functools.cache
def _engine(items: int, memory: int) -> tuple[Any, Any]:
    import yaql

    options = {"yaql.limitIterators": items, "yaql.memoryQuota": memory}
    return yaql.YaqlFactory().create(options), yaql.create_context()


def _plain(value: Any) -> Any:
    if type(value) is _Gap:
        return {GAP: value.number}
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
    if request["has_gaps"]:
        return _around_gaps(statement, request["data"], context.create_child_context())
    return statement.evaluate({"data": json.loads(request["data"])}, context.create_child_context())


def _around_gaps(statement: Any, data: str, context: Any) -> Any:
    """yaql's own conversions of the data and of the result would look at each gap."""
    from yaql.language import utils

    def inward(value: Any, _: Any = None) -> Any:
        return _Gap(value[GAP]) if isinstance(value, dict) and GAP in value else utils.convert_input_data(value, inward)

    def outward(value: Any, *_: Any) -> Any:
        return value if type(value) is _Gap else utils.convert_output_data(value, limited, statement.engine, outward)

    def limited(items: Any) -> Any:
        return utils.limit_iterable(items, statement.engine)

    context["$"] = inward({"data": json.loads(data)})
    return outward(statement.expression(utils.NO_VALUE, context, statement.engine))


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
        except _Needed as needed:
            reply = json.dumps({"needs": needed.args[0]})
        except MemoryError:
            return
        except Exception as error:
            reply = json.dumps({"error": (str(error) or type(error).__name__)[:300]})
        allowance, _ = signal.setitimer(signal.ITIMER_PROF, 0)
        print(reply, flush=True)


if __name__ == "__main__":
    sys.path[:], *_limits = json.loads(sys.argv[1])
    serve(*_limits)
