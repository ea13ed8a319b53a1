"""How long a server is off the network while it is replaced, on the lab."""

import statistics
import tempfile
import time
import warnings
from pathlib import Path

from tests.support.hot import hot, server
from tests.support.project import Project
from tests.support.site import Site
from tests.support.stacks import InProcess

REPLACEMENTS = 5


def seconds_off(stack, project):
    """From the arrival of the call that stops the old server until the new one is seen ACTIVE."""
    old, active = project.servers()["web"]["id"], []

    def look():
        listed = project.cloud.compute.get("/servers", params={"status": "ACTIVE"}).json()["servers"]
        active.extend(time.time() for each in listed if each["id"] != old)

    with project.watching(look):
        stack.call("server_replace", server=old).succeeded()
    return active[0] - next(call["at"] for call in project.calls() if call["call"].endswith(f"{old}/action"))


def main():
    warnings.simplefilter("ignore")
    project = Project(Site())
    with tempfile.TemporaryDirectory() as scratch:
        stack = InProcess(project, Path(scratch))
        stack.deploy(hot(web=server("web"))).succeeded()
        times = [seconds_off(stack, project) for _ in range(REPLACEMENTS)]
        stack.leave_nothing()
    print(f"median {statistics.median(times):.1f} s, from {min(times):.1f} to {max(times):.1f} s")


if __name__ == "__main__":
    main()
