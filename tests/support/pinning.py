"""Makes a project's Nova look older to the collection."""

import contextlib
import http.client
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


@contextlib.contextmanager
def pinned(project, minor: int):
    """The sandbox is set to 2.`minor`. The lab gets a proxy on loopback, which rewrites the version document."""
    if project.sandbox:
        with project.sandbox.tuned(compute_microversion=minor):
            yield
        return
    nova, connection = urlsplit(project.cloud.compute.get_endpoint()), project.connection
    with ThreadingHTTPServer(("127.0.0.1", 0), _forwarder(nova.netloc, f"2.{minor}")) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        url = nova._replace(netloc=f"127.0.0.1:{proxy.server_port}").geturl()
        project.connection = {"cloud": connection.get("cloud", connection) | {"compute_endpoint_override": url}}
        try:
            yield
        finally:
            project.connection = connection
            proxy.shutdown()


def _forwarder(host: str, newest: str) -> type[BaseHTTPRequestHandler]:
    class Forwarder(BaseHTTPRequestHandler):
        def log_message(self, format, *args):
            """The lab keeps the log."""

        def forward(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length") or 0))
            with contextlib.closing(http.client.HTTPConnection(host)) as upstream:
                upstream.request(self.command, self.path, sent, dict(self.headers) | {"Accept-Encoding": "identity"})
                reply = upstream.getresponse()
                body = reply.read()
            if self.path.rstrip("/").endswith("/v2.1"):
                body = json.dumps({"version": json.loads(body)["version"] | {"version": newest}}).encode()
            self.send_response(reply.status)
            self.send_header("Content-Type", reply.getheader("Content-Type", "application/json"))
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = do_PUT = do_DELETE = forward

    return Forwarder
