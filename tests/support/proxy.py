"""An HTTP proxy on loopback, which reaches only the ports that it is given and logs what it passes on."""

import contextlib
import http.client
import selectors
import socket
import threading
from collections.abc import Iterable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


class Proxy(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, urls: Iterable[str], loses=lambda method, url: False) -> None:
        """It answers 504 to a call that it `loses`, once that was carried out."""
        super().__init__(("127.0.0.1", 0), _Relay)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.allowed = {urlsplit(url).netloc for url in urls}
        self.loses = loses
        self.log: list[tuple[str, str]] = []

    def __enter__(self) -> "Proxy":
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_) -> None:
        self.shutdown()
        self.server_close()


class _Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_) -> None:
        pass

    def connect(self, place: str) -> socket.socket | None:
        if place not in self.server.allowed:
            self.send_error(403)
            return None
        port = int(place.rpartition(":")[2])
        onward = socket.create_connection(("127.0.0.1", port))
        onward.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.server.log.append((self.command, self.path))
        return onward

    def do_CONNECT(self) -> None:
        self.close_connection = True
        if not (onward := self.connect(self.path)):
            return
        self.send_response(200)
        self.end_headers()
        with onward, selectors.DefaultSelector() as selector, contextlib.suppress(ConnectionError):
            selector.register(onward, selectors.EVENT_READ, self.connection)
            selector.register(self.connection, selectors.EVENT_READ, onward)
            while True:
                for key, _ in selector.select():
                    if not (data := key.fileobj.recv(1 << 16)):
                        return
                    key.data.sendall(data)

    def forward(self) -> None:
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not (onward := self.connect(url.netloc)):
            return
        with contextlib.closing(http.client.HTTPConnection(url.netloc)) as connection:
            connection.sock = onward
            connection.request(self.command, url._replace(scheme="", netloc="").geturl(), body, dict(self.headers))
            reply = connection.getresponse()
            if self.server.loses(self.command, self.path):
                self.send_error(504)
                return
            self.send_response_only(reply.status)
            for name, value in reply.getheaders():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.read())

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = forward
