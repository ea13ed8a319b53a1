"""One cluster through its life on the lab, on each engine in turn. Prints a Markdown table."""

import argparse
import statistics
import sys
import tempfile
import time
import warnings
from pathlib import Path

from tests.benchmarks.peers import Floor, Hearth, Heat, Tofu
from tests.support.project import Project
from tests.support.site import Site

ENGINES = {"floor": Floor, "heat": Heat, "tofu": Tofu, "hearth": Hearth}
STEPS = ("create", "rerun", "add one", "roll", "delete")


def life(engine, members):
    """Each step that the engine has, what it does, and how many servers it must leave."""
    if isinstance(engine, Floor):
        # It cannot add one, so it rolls a server less than the others.
        yield "create", lambda: engine.apply(members), members
    else:
        for step, size in (("create", members), ("rerun", members), ("add one", members + 1)):
            yield step, lambda size=size: engine.apply(size), size
        members += 1
    if hasattr(engine, "roll"):
        yield "roll", lambda: engine.roll(members), members
    yield "delete", engine.delete, 0


def measure(site, name, members):
    """The seconds and the calls of each step."""
    project, figures = Project(site), {}
    with tempfile.TemporaryDirectory() as scratch:
        for step, act, size in life(ENGINES[name](project, Path(scratch)), members):
            old, began = {each["id"] for each in project.all_servers()}, time.time()
            act()
            seconds = time.time() - began
            figures[step] = seconds, sum(not call["call"].startswith("heat") for call in project.calls(began))
            servers = project.all_servers()
            assert [each["status"] for each in servers] == ["ACTIVE"] * size
            assert step != "roll" or old.isdisjoint(each["id"] for each in servers)
            print(name, members, step, "{:.1f} s, {} calls".format(*figures[step]), file=sys.stderr)
    assert project.inventory() == {}
    return figures


def medians(runs, step):
    found = [run[step] for run in runs if step in run]
    return "{:.1f} s, {:.0f} calls".format(*map(statistics.median, zip(*found, strict=True))) if found else ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--members", type=int, default=30)
    parser.add_argument("--runs", type=int, default=1, help="gives the medians of so many runs, which take turns")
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
    runs = [{name: measure(site, name, arguments.members) for name in names} for _ in range(arguments.runs)]
    print(f"| Engine | {' | '.join(STEPS)} |\n" + "|---" * (len(STEPS) + 1) + "|")
    for name in names:
        print(f"| {name} | {' | '.join(medians([run[name] for run in runs], step) for step in STEPS)} |")


if __name__ == "__main__":
    main()
