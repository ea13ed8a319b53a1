"""For generated templates A and B, with A's objects in the cloud: they are imported by id, or taken from their stack.

An import with B that fails leaves them as they were. One with A changes nothing, and then leads to B as any stack does.
"""

import os
import random

import pytest

from tests.support.by_hand import NO_OBJECTS, importing, only_markers, taken
from tests.support.exports import exported, without_markers
from tests.support.hot import hot
from tests.support.project import Project
from tests.support.stacks import InProcess
from tests.support.trust import refused
from tests.support.volumes import shared_type
from tests.sweeps.journeys import FULL, SEED
from tests.sweeps.likeness import likeness
from tests.sweeps.pairs import Pair
from tests.sweeps.test_template_pairs import REFUSALS, identities

COUNT = int(os.environ.get("HEARTH_PAIRS", 100 if FULL else 2))
CANNOT_IMPORT = (
    *REFUSALS,
    "cannot be imported without being",
    "in a second deploy",
    "Take the router off the subnet first",
    "not (by|from) this stack",
    "List each of its networks",
)


def sources(stack, pair, which, by_address):
    """The option `import`, for the objects of A that the template has too."""
    [info] = stack.call("stack_info").succeeded().returned["stacks"]
    objects = (each for each in info["resources"] if not any(word in each["type"] for word in NO_OBJECTS))
    found = {each["address"]: taken(each["address"], stack.name) if by_address else each["id"] for each in objects}
    first, wanted = pair.sides[0].addresses, pair.sides[which].addresses
    places = {wanted[name]: first[name] for name in first.keys() & wanted.keys()}
    workers = (f"workers/{number}" for number in range(pair.genes[which]["workers"] or 0))
    return {new: found[old] for new, old in (places | {each: each for each in workers}).items() if old in found}


@pytest.mark.parametrize("seed", range((SEED - 1) * COUNT, SEED * COUNT))
def test_import_and_go_on(stack, project, sandboxes, tmp_path, monkeypatch, seed):
    monkeypatch.setenv("HEARTH_STATE_STORE", str(tmp_path / "store"))
    pair, dice = Pair(seed, lacks=["balancer"] if project.site.is_lab else []), random.Random(f"import {seed}")
    by_address, pair.by_condition = dice.random() < 0.5, False
    print(pair.story, "by address" if by_address else "by id")
    giver, fresh = InProcess(project, tmp_path, "giver"), InProcess(Project(sandboxes(frozenset())), tmp_path, "fresh")
    kinds = {each: shared_type(each.project) if pair.genes[0]["shared"] else None for each in (stack, fresh)}
    first, second = (pair.inputs(which, kinds[stack]) for which in (0, 1))

    def looks(run, which, on=project):
        return likeness(on, run.outputs, pair.sides[which].resources)

    def shown(run):
        print(run.printed, run.message)
        return run

    wanted = looks(fresh.deploy(**pair.inputs(1, kinds[fresh])).succeeded(), 1, fresh.project)
    fresh.leave_nothing()
    made = giver.deploy(**first).succeeded()
    as_a, as_b = ({"import": sources(giver, pair, which, by_address), "flags": ("--diff",)} for which in (0, 1))
    if not by_address:
        giver.call("stack", state="abandoned").succeeded()
    before = looks(made, 0), identities(project)

    as_b["replace"] = dice.sample(sorted(as_b["import"]), dice.choice([0, 0, 1]))
    undone = shown(stack.deploy(**pair.inputs(1, kinds[stack], failing=True), **as_b)).failed()
    if "changes" not in undone.returned:
        refused(undone, "|".join(CANNOT_IMPORT))
    assert "rollback failed" not in undone.message and "fault of its own" not in undone.message
    if "cannot be given back" in undone.message and as_b["replace"]:
        giver.delete().succeeded()
        rest = exported(stack)
        importing(stack, rest["template"], rest["import"]).succeeded()
        return
    assert (looks(made, 0), identities(project)) == before
    if by_address:
        shown(giver.deploy(**first, flags=("--diff",))).unchanged()

    held = without_markers(project.snapshot())
    run = only_markers(shown(stack.deploy(**first, **as_a)))
    assert set(run.actions().values()) <= {"import", "create"} and without_markers(project.snapshot()) == held
    stack.deploy(**first, **as_a).unchanged()
    if by_address:
        assert shown(giver.deploy(hot(), flags=("--diff",))).succeeded().writes == []
        giver.delete().succeeded()

    run = shown(stack.deploy(**second, moved=pair.moved, flags=("--diff",)))
    if not run.ok:
        refused(run, "|".join(REFUSALS))
    elif by_address or all(pair.genes[0][f"{name} user_data"] == pair.genes[1][f"{name} user_data"] for name in "ab"):
        assert looks(run, 1) == wanted
