"""Serves the sandbox on loopback, one port for each service."""

import contextlib
import importlib
import json
import pkgutil
import selectors
import shutil
import socket
import ssl
import tempfile
import threading
import traceback
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import BaseServer, ThreadingTCPServer
from typing import Any, Self
from urllib.parse import parse_qs, unquote

from . import services
from .cloud import Cloud, Row, Settings, new_id
from .services import keystone
from .tap import Drop, Hook, Tap
from .traits import TRAITS
from .web import FIXTURES, SERVICES, Reply, Request

for _module in pkgutil.walk_packages(services.__path__, f"{services.__name__}."):
    importlib.import_module(_module.name)


class Sandbox:
    """A cloud with the lab's fixtures: `with Sandbox(latency=0.05) as sandbox`. Keywords are those of `Settings`.

    `home` is laid out as the lab's is, with `clouds.yaml`, the call log, fault rules and consoles. With `tls`, it
    serves HTTPS under an authority of its own, whose certificate is `ca.pem` there.
    """

    def __init__(self, home: Path | None = None, *, tls: bool = False, **settings: Any) -> None:
        implied = {name: value for trait in settings.get("traits", ()) for name, value in TRAITS[trait].items()}
        self.settings = Settings(**implied | settings)
        self.home = home or Path(tempfile.mkdtemp(prefix="sandbox-"))
        self.cloud, self.tap = Cloud(self.settings, self.home), Tap(self.home)
        self.crashes: list[str] = []
        """Tracebacks of the sandbox's own bugs and of failed hooks, each of which was answered with 500."""
        self.tls = _private_authority(self.home / "ca.pem") if tls else None
        self._temporary = home is None
        self._running = contextlib.ExitStack()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> Self:
        if self._temporary:
            self._running.callback(shutil.rmtree, self.home, ignore_errors=True)
        absent = {"swift": not self.settings.swift, "cinder": self.cloud.has("no_cinder")}
        names = [name for name in SERVICES if not absent.get(name)]
        listeners = [self._running.enter_context(_Listener(self, name)) for name in names]
        scheme = "https" if self.tls else "http"
        self.cloud.urls = {each.service: f"{scheme}://127.0.0.1:{each.server_address[1]}" for each in listeners}
        admin = keystone.bootstrap(self.cloud)
        for build in FIXTURES:
            build(self.cloud, admin)
        (self.home / "data/consoles").mkdir(exist_ok=True)
        clouds = {"lab": self.credentials(), "lab-admin": self.credentials("admin")}
        (self.home / "clouds.yaml").write_text(json.dumps({"clouds": clouds}, indent=2))
        bell, ringer = socket.socketpair()
        accepting = threading.Thread(target=_accept, args=(listeners, bell), name="sandbox", daemon=True)
        accepting.start()
        self._running.callback(accepting.join)
        self._running.callback(ringer.close)
        return self

    def stop(self) -> None:
        self._running.close()

    def credentials(self, user: str = "demo") -> Row:
        """An entry of clouds.yaml, for a user and the project of the same name."""
        auth = {"auth_url": f"{self.cloud.urls['keystone']}/v3", "username": user, "password": keystone.PASSWORD}
        scope = {"project_name": user, "user_domain_name": "Default", "project_domain_name": "Default"}
        trust = {"cacert": str(self.home / "ca.pem")} if self.tls else {}
        return {"region_name": keystone.REGION, "auth": auth | scope} | trust

    def write_clouds(self, file: Path) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        # Whoever waits for the file must never read half of it.
        draft = file.with_name(f".{file.name}.new")
        draft.write_text(json.dumps({"clouds": {"sandbox": self.credentials()}}, indent=2))
        draft.replace(file)

    def revoke_tokens(self, project_id: str) -> None:
        with self.cloud.lock:
            for token in self.cloud[keystone.TOKENS].find("project_id", project_id):
                self.cloud[keystone.TOKENS].remove(token)

    @contextlib.contextmanager
    def hooks(self, before: Hook | None = None, after: Hook | None = None) -> Iterator[None]:
        """Inside the block, calls these around each call to any service, but for an observer's."""
        with contextlib.ExitStack() as undo:
            for hooks, hook in ((self.tap.before, before), (self.tap.after, after)):
                if hook:
                    hooks.append(hook)
                    undo.callback(hooks.remove, hook)
            yield

    @contextlib.contextmanager
    def tuned(self, **settings: Any) -> Iterator[None]:
        """Changes settings inside the block."""
        before = {name: getattr(self.settings, name) for name in settings}
        vars(self.settings).update(settings)
        try:
            yield
        finally:
            vars(self.settings).update(before)

    def answer(self, request: Request) -> Reply:
        with self.cloud.lock:
            request.caller = keystone.caller_of(self.cloud, request.headers.get("x-auth-token", ""))
        try:
            return _encoded(self.tap.handle(request, self._carry_out))
        except Drop:
            raise
        except Exception:
            self.crashes.append(f"{request.method} {request.path}\n{traceback.format_exc()}")
            traceback.print_exc()
            return Reply(500, self.crashes[-1].encode(), {"Content-Type": "text/plain"})

    def _carry_out(self, request: Request) -> Reply:
        with self.cloud.lock:
            self.cloud.catch_up()
            # A reply shares lists and dicts with live rows, so it is encoded under the lock.
            return _encoded(SERVICES[request.service].answer(request))


def _private_authority(file: Path) -> ssl.SSLContext:
    # Here, so that a sandbox without TLS runs without the package.
    import trustme

    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(file)
    return context


def _encoded(reply: Reply) -> Reply:
    if isinstance(reply.body, bytes):
        return reply
    return Reply(reply.status, json.dumps(reply.body).encode(), {"Content-Type": "application/json"} | reply.headers)


def _accept(listeners: list["_Listener"], bell: socket.socket) -> None:
    with bell, selectors.DefaultSelector() as selector:
        selector.register(bell, selectors.EVENT_READ)
        for listener in listeners:
            selector.register(listener, selectors.EVENT_READ, listener)
        while True:
            for key, _ in selector.select():
                if key.data is None:
                    return
                key.data.handle_request()


class _Listener(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256
    timeout = 0

    def __init__(self, sandbox: Sandbox, service: str) -> None:
        self.sandbox, self.service = sandbox, service
        self.connections: set[socket.socket] = set()
        super().__init__(("127.0.0.1", 0), _Connection)

    def get_request(self) -> tuple[socket.socket, Any]:
        connection, address = super().get_request()
        if self.sandbox.tls:
            # The handshake is left to the connection's own thread, at its first read.
            connection = self.sandbox.tls.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
        return connection, address

    def server_close(self) -> None:
        super().server_close()
        for connection in list(self.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = 1 << 16

    def __init__(self, request: socket.socket, address: Any, server: BaseServer) -> None:
        assert isinstance(server, _Listener)
        self.listener = server
        server.connections.add(request)
        try:
            with contextlib.suppress(ConnectionError, ssl.SSLError):  # clients get killed, or distrust us
                super().__init__(request, address, server)
        finally:
            server.connections.discard(request)

    def log_message(self, format: str, *args: Any) -> None:
        """The tap keeps the log."""

    def handle_expect_100(self) -> bool:
        super().handle_expect_100()
        self.wfile.flush()
        return True

    def serve(self) -> None:
        sandbox, (path, _, query) = self.listener.sandbox, self.path.partition("?")
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(sandbox.cloud, self.listener.service, self.command, unquote(path), id=f"req-{new_id()}")
        request.query, request.headers, request.data = parse_qs(query, keep_blank_values=True), headers, self._read()
        try:
            reply = sandbox.answer(request)
        except Drop:
            self.close_connection = True
            return
        self.send_response(reply.status)
        standard = {"Content-Length": str(len(reply.body)), "X-Openstack-Request-Id": request.id}
        for name, value in (standard | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.body)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def _read(self) -> bytes:
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self._exactly(int(self.headers.get("Content-Length") or 0))
        chunks = []
        while size := int(self.rfile.readline().split(b";")[0] or b"1", 16):
            chunks.append(self._exactly(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def _exactly(self, size: int) -> bytes:
        data = self.rfile.read(size)
        if len(data) < size:
            raise ConnectionAbortedError("the client left in the middle of its request")
        return data
