# mypy: disable-error-code="import-not-found"
"""Runs one OpenStack process: serve.py api SERVICE MODULE | compute | swift KIND."""

import importlib
import io
import sys
from collections.abc import Callable, Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from settings import ETC, PORT
from tap import Tap


def unchunked(app: WSGIApplication) -> WSGIApplication:
    """Buffers a chunked body. Left to Glance, it ends with cheroot's socket closed under the client's next call."""

    def call(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if environ.pop("HTTP_TRANSFER_ENCODING", "").lower() == "chunked":
            body = environ["wsgi.input"].read()
            list(environ["wsgi.input"].read_trailer_lines())
            environ |= {"wsgi.input": io.BytesIO(body), "CONTENT_LENGTH": str(len(body))}
        return app(environ, start_response)

    return call


def api(service: str, module: str) -> None:
    from cheroot import wsgi

    app = unchunked(Tap(service, importlib.import_module(module).application))
    wsgi.Server(("127.0.0.1", PORT[service]), app, numthreads=32, request_queue_size=256).start()


def compute() -> None:
    sys.argv += ["--config-file", str(ETC / "nova.conf")]
    from nova.cmd import compute as command

    sys.modules["nova.virt.lab"] = importlib.import_module("lab_compute")
    command.main()


def swift(kind: str) -> None:
    from swift.common import utils, wsgi

    utils.set_swift_dir(str(ETC))
    wsgi.run_wsgi(str(ETC / f"swift-{kind}.conf"), f"{kind}-server", verbose=True)


if __name__ == "__main__":
    command, *arguments = sys.argv[1:]
    del sys.argv[1:]
    commands: dict[str, Callable[..., None]] = {"api": api, "compute": compute, "swift": swift}
    commands[command](*arguments)
