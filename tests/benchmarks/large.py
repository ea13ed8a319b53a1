"""Large stacks on the sandbox: time, CPU, memory, threads and calls. Prints a Markdown table.

Each step is a whole ansible-playbook run, and the sandbox runs in this process. The figures cover Ansible's processes
and the module's: the CPU of all, and the memory and the threads of the largest.
"""

import argparse
import contextlib
import json
import os
import tempfile
import time
import warnings
from pathlib import Path

from tests.benchmarks.design import FILES, cluster
from tests.sandbox.server import Sandbox
from tests.support.playbook import ROOT, Run
from tests.support.project import Project
from tests.support.site import Site

STEPS = ("create", "preview", "rerun", "scale by one", "delete")


def most_threads(pid):
    counts = [0]
    with contextlib.suppress(OSError):
        counts.append(len(os.listdir(f"/proc/{pid}/task")))
        counts += map(most_threads, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
    return max(counts)


def task_of(step, members):
    if step == "scale by one":
        return "stack_scale", {"group": "nodes", "count": members + 1}
    return "stack", {"state": "absent"} if step == "delete" else {"template": "main.yaml"}


def measure(project, step, members, arguments):
    module, options = task_of(step, members)
    task = {f"hearth.openstack.{module}": options | {"name": "app", "concurrency": arguments.concurrency}}
    play = [{"hosts": "localhost", "gather_facts": False, "tasks": [task | {"check_mode": step == "preview"}]}]
    with tempfile.TemporaryDirectory() as home:
        for name, document in (FILES | {"main.yaml": cluster(members), "play.yml": play}).items():
            Path(home, name).write_text(json.dumps(document))
        # The tests' callback, which saves the result, is no part of a user's run.
        variables = [f"ANSIBLE_COLLECTIONS_PATH={arguments.collections}", "ANSIBLE_CALLBACK_PLUGINS=none"]
        run, threads = Run(project, Path(home), ["env", *variables, "ansible-playbook", "play.yml"]), 0
        while not (ended := os.wait4(run.process.pid, os.WNOHANG))[0]:
            threads = max(threads, most_threads(run.process.pid))
            time.sleep(0.05)
        _, run.process.returncode, usage = ended
        assert run.process.returncode == 0, run.printed()[-2000:]
    seconds, cpu, calls = time.time() - run.began, usage.ru_utime + usage.ru_stime, len(project.calls(run.began))
    return f"{seconds:.1f} s | {cpu:.1f} s | {usage.ru_maxrss / 1024:.0f} MB | {threads} | {calls:,}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("members", nargs="*", type=int, default=[100, 1000])
    parser.add_argument("--step", action="append", choices=STEPS[1:], help="after the create; default: all")
    parser.add_argument("--latency", type=float, default=0, help="seconds added to each call")
    parser.add_argument("--boot", type=float, default=0.005, help="seconds of each step of a boot")
    parser.add_argument("--concurrency", type=int, default=8)
    parser.add_argument("--collections", default=ROOT / ".cache", help="where another release is installed")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| Members | Step | Time | CPU | Memory | Threads | Calls |\n" + "|---" * 7 + "|")
    for members in arguments.members:
        with Sandbox(latency=arguments.latency, transition=arguments.boot) as sandbox:
            project = Project(Site(sandbox))
            for step in ("create", *(arguments.step or STEPS[1:])):
                print(f"| {members:,} | {step} | {measure(project, step, members, arguments)} |", flush=True)


if __name__ == "__main__":
    main()
