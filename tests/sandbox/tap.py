"""The call log, fault rules and hooks. The files are the lab's, in the same places under the home folder."""

import json
import re
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .cloud import Row
from .web import Reply, Request

UNSEEN_AGENT = "lab-observer"
UNLOGGED = ("keystone", "swift")


class Drop(Exception):
    """Closes the connection without a reply."""


@dataclass
class Call:
    project: str
    """The name of the caller's project; empty for a call without a token."""
    request: Request
    status: int | None = None
    """None until the call has been carried out."""

    def __str__(self) -> str:
        return f"{self.request.service} {self.request.method} {self.request.path}"


Hook = Callable[[Call], Reply | None]
"""Runs in the call's thread, outside the cloud's lock. It may block, raise `Drop`, or return a reply to send."""


class Tap:
    def __init__(self, home: Path) -> None:
        self.before: list[Hook] = []
        self.after: list[Hook] = []
        self._calls, self._faults = home / "data/log/calls", home / "data/faults"
        self._matches: Counter[str] = Counter()
        self._lock = threading.Lock()
        for folder in (self._calls, self._faults):
            folder.mkdir(parents=True, exist_ok=True)

    def handle(self, request: Request, carry_out: Callable[[Request], Reply]) -> Reply:
        if UNSEEN_AGENT in request.headers.get("user-agent", ""):
            return carry_out(request)
        call, began = Call(request.caller.project_name, request), time.time()
        rule = self._rule(call)
        reply = _first_reply(self.before, call)
        spoiled = "status" in rule or rule.get("drop")
        if reply is None and (not spoiled or rule.get("after")):
            reply = carry_out(request)
            call.status = reply.status
            try:
                reply = _first_reply(self.after, call) or reply
            except Drop:
                self._log(call, began, 0, fault=True)
                raise
        if reply is None or spoiled:
            reply = Reply(rule.get("status", 0), b"injected fault", {"Content-Type": "text/plain"})
        self._log(call, began, reply.status, fault=bool(rule))
        if pause := rule.get("delay", 0) + request.cloud.settings.latency:
            time.sleep(pause)
        if rule.get("drop"):
            raise Drop
        reply.headers |= {name: str(value) for name, value in rule.get("headers", {}).items()}
        return reply

    def _rule(self, call: Call) -> Row:
        try:
            rules: list[Row] = json.loads((self._faults / f"{call.project}.json").read_text())
        except (FileNotFoundError, ValueError):
            return {}
        service = call.request.service
        for rule in rules:
            # The lab cannot fault these services, so a rule reaches them only by starting with their name.
            if service in UNLOGGED and not rule["call"].startswith(service):
                continue
            if re.search(rule["call"], str(call)):
                key = call.project + json.dumps(rule, sort_keys=True)
                with self._lock:
                    self._matches[key] += 1
                    if 0 < self._matches[key] - rule.get("skip", 0) <= rule.get("times", 1):
                        return rule
        return {}

    def _log(self, call: Call, began: float, status: int, *, fault: bool) -> None:
        if call.project and (fault or call.request.service not in UNLOGGED):
            line = {"at": began, "seconds": time.time() - began, "call": str(call), "status": status, "fault": fault}
            with open(self._calls / f"{call.project}.jsonl", "ab", buffering=0) as log:
                log.write(json.dumps(line).encode() + b"\n")


def _first_reply(hooks: list[Hook], call: Call) -> Reply | None:
    return next((reply for hook in list(hooks) if isinstance(reply := hook(call), Reply)), None)
