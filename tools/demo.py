"""Runs examples/tour.yml against a sandbox."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.sandbox.server import Sandbox

TOUR = Path(__file__).resolve().parents[1] / "examples/tour.yml"


@contextmanager
def on_a_sandbox() -> Iterator[dict[str, str]]:
    """Yields the environment for Ansible."""
    with Sandbox() as sandbox:
        clouds = sandbox.home / "demo/clouds.yaml"
        sandbox.write_clouds(clouds)
        # Whatever names the reader's own cloud or state store must not reach the demo.
        environment = {name: value for name, value in os.environ.items() if not name.startswith(("OS_", "HEARTH_"))}
        yield environment | {
            "OS_CLIENT_CONFIG_FILE": str(clouds),
            "OS_CLOUD": "sandbox",
            "ANSIBLE_LOCALHOST_WARNING": "false",
            "ANSIBLE_INVENTORY_UNPARSED_WARNING": "false",
        }


def main() -> int:
    with on_a_sandbox() as environment:
        command = ["ansible-playbook", str(TOUR), "--diff"]
        return subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
