"""Large stacks on the sandbox: the time, memory, calls and state bytes of the engine. Prints a Markdown table.

Each step runs in a new process, without Ansible and at the default pace; the sandbox runs in this one.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

from tests.benchmarks.design import FILES, cluster
from tests.sandbox.server import Sandbox
from tests.support.project import Project
from tests.support.site import Site
from tests.support.stacks import Stack

ENGINE = """
import json, sys
from tests.support.modules import run_module
options, check = json.loads(sys.argv[1])
result = run_module("stack", options, check_mode=check)
sys.exit(result["msg"] if result.get("failed") else 0)
"""


def run(sandbox, project, options, check):
    written = []

    def weigh(call):
        if call.request.service == "swift" and call.request.method == "PUT":
            written.append(int(call.request.headers.get("content-length", 0)))

    began = time.time()
    with sandbox.hooks(before=weigh):
        process = subprocess.Popen([sys.executable, "-c", ENGINE, json.dumps([options, check])])
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    figures = (time.time() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, sum(written) / 1024)
    return "{:.1f} s | {:.1f} s | {:.0f} MB | {:.0f} KB | ".format(*figures) + str(len(project.calls(began)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("members", nargs="*", type=int, default=[100, 1000])
    parser.add_argument("--latency", type=float, default=0, help="seconds added to each call")
    parser.add_argument("--boot", type=float, default=0.005, help="seconds of each step of a boot")
    parser.add_argument("--concurrency", type=int)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| Members | Step | Time | Engine's CPU | Peak memory | State written | Calls |\n" + "|---" * 7 + "|")
    for members in arguments.members:
        with (
            Sandbox(latency=arguments.latency, transition=arguments.boot) as sandbox,
            tempfile.TemporaryDirectory() as scratch,
        ):
            project = Project(Site(sandbox))
            common = project.connection | {"name": "app", "concurrency": arguments.concurrency}
            deploy = common | Stack(project, Path(scratch)).inputs(cluster(members), files=FILES)
            steps = {
                "first preview": (deploy, True),
                "create": (deploy, False),
                "preview": (deploy, True),
                "rerun": (deploy, False),
                "delete": (common | {"state": "absent"}, False),
            }
            for step, (options, check) in steps.items():
                print(f"| {members} | {step} | {run(sandbox, project, options, check)} |", flush=True)


if __name__ == "__main__":
    main()
