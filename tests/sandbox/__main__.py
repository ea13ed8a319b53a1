"""Serves a sandbox until it is interrupted or terminated."""

import argparse
import signal
from pathlib import Path

from .cloud import Settings
from .server import Sandbox
from .traits import TRAITS


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tests.sandbox", description=__doc__)
    add, default = parser.add_argument, Settings()
    add("--clouds", type=Path, required=True, metavar="FILE", help="the clouds.yaml to write once it is ready")
    add("--home", type=Path, metavar="DIR", help="keeps the call log, fault rules and consoles, as LAB_HOME does")
    add("--transition", type=float, default=default.transition, metavar="SECONDS", help="of each background step")
    add("--latency", type=float, default=default.latency, metavar="SECONDS", help="added to each call")
    add("--page-size", type=int, default=default.page_size, metavar="N", help="the longest page of a list")
    add("--no-swift", dest="swift", action="store_false", help="a cloud with no object store")
    add("--trait", dest="traits", action="append", default=[], choices=TRAITS, help="may be given more than once")
    options = vars(parser.parse_args())
    clouds, stops = options.pop("clouds"), {signal.SIGINT, signal.SIGTERM}
    signal.pthread_sigmask(signal.SIG_BLOCK, stops)
    with Sandbox(**options) as sandbox:
        sandbox.write_clouds(clouds)
        print(f"The sandbox is up: export OS_CLIENT_CONFIG_FILE={clouds.resolve()} OS_CLOUD=sandbox", flush=True)
        signal.sigwait(stops)


if __name__ == "__main__":
    main()
