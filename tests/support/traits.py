"""Runs the scenarios that are marked `each_trait` on sandboxes with each trait: all of them, or a seeded few."""

import os
import random

import pytest

from tests.sandbox.traits import TRAITS

# No scenario can run while its servers are in a cell that is down.
GENERAL = [trait for trait in TRAITS if trait != "down_cell"]
LACKS = {"no_l3": r"::(Router|FloatingIP)", "no_cinder": r"OS::Cinder::|block_device_mapping"}
"""By trait, what a template must not hold for its scenario to apply."""
FEW = 4


def parametrize(metafunc) -> None:
    if metafunc.definition.get_closest_marker("each_trait") and metafunc.config.getoption("cloud") == "sandbox":
        exempt = {trait for marker in metafunc.definition.iter_markers("not_with") for trait in marker.args}
        traits = [pytest.param(trait, id=trait) for trait in GENERAL if trait not in exempt]
        metafunc.parametrize("trait", [pytest.param(None, id="plain"), *traits], indirect=True)


def left_out(items: list) -> set:
    if os.environ.get("HEARTH_SWEEP") == "full":
        return set()
    dice, found = random.Random(int(os.environ.get("HEARTH_SEED", "1"))), set()
    for trait in GENERAL:
        cases = [item for item in items if hasattr(item, "callspec") and item.callspec.params.get("trait") == trait]
        found.update(dice.sample(cases, max(0, len(cases) - FEW)))
    return found
