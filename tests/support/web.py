"""A web server on loopback, with one small image at /disk."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest


class OneImage(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.path == "/disk" else 404)
        self.send_header("Content-Length", "1024")
        self.end_headers()
        self.wfile.write(bytes(1024))

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def web():
    with HTTPServer(("127.0.0.1", 0), OneImage) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
