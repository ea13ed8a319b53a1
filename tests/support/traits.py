"""Runs the scenarios that are marked `each_trait` on sandboxes with each trait: all of them, or a seeded few."""

import random

import pytest

from tests.sandbox.traits import TRAITS
from tests.sweeps.journeys import FULL, SEED

# No scenario can run while its servers are in a cell that is down.
GENERAL = [trait for trait in TRAITS if trait != "down_cell"]
LACKS = {"no_l3": r"::(Router|FloatingIP)", "no_cinder": r"OS::Cinder::|block_device_mapping"}
"""By trait, what a template must not hold for its scenario to apply."""
FEW = 4


def parametrize(metafunc) -> None:
    if metafunc.definition.get_closest_marker("each_trait") and metafunc.config.getoption("cloud") == "sandbox":
        metafunc.parametrize("trait", [pytest.param(None, id="plain"), *GENERAL], indirect=True)


def _applies(item, trait: str) -> bool:
    """A case that signals by the console has a cloud of its own."""
    exempt = any(trait in marker.args for marker in item.iter_markers("not_with"))
    return not exempt and item.callspec.params.get("channel") != "console"


def left_out(items: list) -> set:
    dice, found = random.Random(SEED), set()
    for trait in GENERAL:
        cases = [item for item in items if hasattr(item, "callspec") and item.callspec.params.get("trait") == trait]
        fitting = [item for item in cases if _applies(item, trait)]
        found |= set(cases) - set(fitting if FULL else dice.sample(fitting, min(FEW, len(fitting))))
    return found
