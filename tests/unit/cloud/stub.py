"""A cloud whose every answer a test writes. Only Keystone and version discovery are built in."""

import json
import threading
from collections import defaultdict
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

DROP = object()
"""An answer: close the connection instead of replying."""
PASSWORD = "open-sesame"


@dataclass
class Seen:
    call: str
    query: dict
    headers: object
    body: object
    port: int


@dataclass
class Reply:
    status: int
    body: object = None
    headers: dict = field(default_factory=dict)


class Stub(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.seen = []
        self.roles = ["member"]
        self.region = "North"
        self.endpoints = {
            "compute": f"{self.url}/nova/v2.1",
            "network": f"{self.url}/neutron",
            "volumev3": f"{self.url}/cinder/v3/p1",
            "image": f"{self.url}/glance/",
            "object-store": f"{self.url}/swift/v1/AUTH_p1",
        }
        self._answers = defaultdict(lambda: [Reply(404, {"itemNotFound": {"message": "No such thing."}})])
        self._lock = threading.Lock()
        self.on("POST /v3/auth/tokens", self.login)
        self.on("GET /nova/v2.1/", {"version": {"version": "2.104"}})
        self.on("GET /cinder/v3/", {"versions": [{"version": "3.71"}]})

    def on(self, call, *answers):
        """Gives the answers in turn, and the last for ever. Each is a body, a Reply, DROP or a function of Seen."""
        self._answers[call] = list(answers)

    def calls(self, prefix):
        return [seen for seen in self.seen if seen.call.startswith(prefix)]

    def options(self, **auth):
        auth = auth or {"username": "me", "password": PASSWORD, "user_domain_id": "default"}
        auth_type = "v3token" if "token" in auth else "v3password"
        return {"cloud": {"auth_type": auth_type, "auth": {"auth_url": f"{self.url}/v3", "project_id": "p1", **auth}}}

    def answer(self, seen):
        with self._lock:
            self.seen.append(seen)
            answers = self._answers[seen.call]
            answer = answers.pop(0) if len(answers) > 1 else answers[0]
        answer = answer(seen) if callable(answer) else answer
        return answer if answer is DROP or isinstance(answer, Reply) else Reply(200, answer)

    def login(self, seen):
        catalog = [
            {"type": kind, "endpoints": [{"interface": "public", "region_id": self.region, "url": url}]}
            for kind, url in self.endpoints.items()
        ]
        token = {
            "methods": ["password"],
            "expires_at": "2999-01-01T00:00:00Z",
            "user": {"id": "u1", "name": "demo"},
            "project": {"id": "p1"},
            "roles": [{"id": role, "name": role} for role in self.roles],
            "catalog": catalog,
        }
        return Reply(201, {"token": token}, {"X-Subject-Token": f"token-{len(self.calls('POST /v3'))}"})


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        url, sent = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        call, query = f"{self.command} {url.path}", dict(parse_qsl(url.query))
        reply = self.server.answer(Seen(call, query, self.headers, sent, self.client_address[1]))
        if reply is DROP:
            self.close_connection = True
            return
        body = (
            b""
            if reply.body is None
            else (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
        )
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(body), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def log_message(self, *_):
        pass
