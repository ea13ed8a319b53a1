"""WSGI middleware that logs each client's call and injects faults. README.md gives both formats."""

import contextlib
import functools
import json
import os
import re
import threading
import time
import urllib.request
from collections.abc import Callable
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from settings import DATA, LOG, url

UNSEEN_AGENT = "lab-observer"


@functools.lru_cache(maxsize=4096)
def project_of(token: str) -> str:
    request = urllib.request.Request(
        url("keystone", "/v3/auth/tokens?nocatalog"), headers={"X-Auth-Token": token, "X-Subject-Token": token}
    )
    with (
        contextlib.suppress(OSError, KeyError),
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30) as reply,
    ):
        return str(json.load(reply)["token"]["project"]["name"])
    return ""


class Tap:
    def __init__(self, service: str, app: WSGIApplication) -> None:
        self.service, self.app = service, app
        self.seen: dict[str, int] = {}
        self.lock = threading.Lock()

    def fault(self, project: str, call: str) -> dict[str, Any]:
        try:
            rules: list[dict[str, Any]] = json.loads((DATA / f"faults/{project}.json").read_text())
        except (FileNotFoundError, ValueError):
            return {}
        for rule in rules:
            if re.search(rule["call"], call):
                with self.lock:
                    key = project + json.dumps(rule, sort_keys=True)
                    self.seen[key] = seen = self.seen.get(key, 0) + 1
                if 0 < seen - rule.get("skip", 0) <= rule.get("times", 1):
                    return rule
        return {}

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Any:
        token = environ.get("HTTP_X_AUTH_TOKEN")
        between_services = "HTTP_X_SERVICE_TOKEN" in environ
        if (
            self.service == "keystone"
            or not token
            or between_services
            or UNSEEN_AGENT in environ.get("HTTP_USER_AGENT", "")
        ):
            return self.app(environ, start_response)
        project = project_of(token)
        call = f"{self.service} {environ['REQUEST_METHOD']} {environ['PATH_INFO']}"
        rule, started = self.fault(project, call), time.time()
        reply: dict[str, Any] = {}
        body: list[bytes] = []

        def note(status: str, headers: list[tuple[str, str]], exc_info: Any = None) -> Callable[[bytes], None]:
            reply.update(status=status, headers=headers)
            return body.append

        if "status" not in rule or rule.get("after"):
            result = self.app(environ, note)
            body.extend(result)
            getattr(result, "close", lambda: None)()
        if "status" in rule:
            body = [b"injected fault"]
            note(f"{rule['status']} Injected", [("Content-Type", "text/plain"), ("Content-Length", str(len(body[0])))])
        line = {
            "at": started,
            "seconds": time.time() - started,
            "call": call,
            "status": int(reply["status"][:3]),
            "fault": bool(rule),
        }
        log = os.open(LOG / f"calls/{project}.jsonl", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        os.write(log, json.dumps(line).encode() + b"\n")
        os.close(log)
        time.sleep(rule.get("delay", 0))
        start_response(reply["status"], reply["headers"])
        return body
