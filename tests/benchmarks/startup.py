"""What a rerun of one resource costs over an empty task, on the sandbox."""

import statistics
import tempfile
import time
import warnings
from pathlib import Path

from tests.sandbox.server import Sandbox
from tests.support.hot import hot, port
from tests.support.playbook import Playbook
from tests.support.project import Project
from tests.support.site import Site

EMPTY = {"play.yml": [{"hosts": "localhost", "gather_facts": False, "tasks": [{"ansible.builtin.ping": {}}]}]}


def median_seconds(run):
    times = []
    for _ in range(3):
        began = time.monotonic()
        run().succeeded()
        times.append(time.monotonic() - began)
    return statistics.median(times)


def main():
    warnings.simplefilter("ignore")
    with Sandbox() as sandbox, tempfile.TemporaryDirectory() as scratch:
        stack = Playbook(Project(Site(sandbox)), Path(scratch))
        stack.deploy(hot(port=port())).succeeded()
        rerun = median_seconds(lambda: stack.deploy(hot(port=port())))
        empty = median_seconds(lambda: stack.command("ansible-playbook", "play.yml", files=EMPTY))
    print(f"rerun {rerun:.1f} s, ping {empty:.1f} s")


if __name__ == "__main__":
    main()
