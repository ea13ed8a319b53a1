"""One cluster through its life on the lab, on each engine in turn. Prints a Markdown table."""

import argparse
import tempfile
import time
import warnings
from pathlib import Path

from tests.benchmarks.peers import Floor, Hearth, Heat, Tofu
from tests.support.project import Project
from tests.support.site import Site

ENGINES = {"floor": Floor, "heat": Heat, "tofu": Tofu, "hearth": Hearth}


def measure(site, name, members):
    project, figures = Project(site), {}
    steps = {"create": members, "rerun": members, "add one": members + 1, "delete": 0}
    with tempfile.TemporaryDirectory() as scratch:
        engine = ENGINES[name](project, Path(scratch))
        for step, size in steps.items():
            if name == "floor" and step in ("rerun", "add one"):
                figures[step] = ""
                continue
            began = time.time()
            engine.apply(size) if size else engine.delete()
            seconds = time.time() - began
            calls = sum(not call["call"].startswith("heat") for call in project.calls(began))
            assert [found["status"] for found in project.all_servers()] == ["ACTIVE"] * size
            figures[step] = f"{seconds:.1f} s, {calls} calls"
    assert project.inventory() == {}
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--members", type=int, default=30)
    parser.add_argument("engines", nargs="*", default=list(ENGINES))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    site, names = Site(), arguments.engines
    if "tofu" in names and not Tofu.install():
        print("OpenTofu is left out: micromamba is needed to install it.")
        names.remove("tofu")
    # The services import and cache much on first use.
    for name in (name for name in names if name in ("floor", "heat")):
        measure(site, name, 1)
    print("| Engine | create | rerun | add one | delete |\n|---|---|---|---|---|")
    for name in names:
        print(f"| {name} | {' | '.join(measure(site, name, arguments.members).values())} |", flush=True)


if __name__ == "__main__":
    main()
