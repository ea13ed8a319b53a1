"""For generated templates: deploy, abandon, export and import leaves the cloud as it was, and a plan that is empty."""

import os
import random

import pytest

from tests.support.exports import round_trip, without_markers
from tests.support.hot import ref, resource
from tests.support.project import Project
from tests.support.stacks import InProcess
from tests.support.volumes import shared_type
from tests.sweeps.journeys import FULL, SEED
from tests.sweeps.likeness import likeness
from tests.sweeps.pairs import Pair

COUNT = int(os.environ.get("HEARTH_PAIRS", 100 if FULL else 3))


def generated(project, seed):
    """The first template of a pair, with some of what no pair has."""
    pair, dice = Pair(seed, lacks=["balancer"] if project.site.is_lab else []), random.Random(seed)
    print(pair.story)
    pair.by_condition = False
    inputs = pair.inputs(0, shared_type(project) if pair.genes[0]["shared"] else None)
    resources = inputs["template"]["resources"]
    if pair.theme == "servers" and "b" in resources and dice.random() < 0.5:
        root = {"image": "cirros", "volume_size": 1, "boot_index": 0, "delete_on_termination": dice.random() < 0.5}
        resources["b"]["properties"] |= {"block_device_mapping_v2": [root], "image": None}
    if "a" in resources and dice.random() < 0.5:
        resources["apart"] = resource("Nova::ServerGroup", policies=["soft-anti-affinity"])
        resources["a"]["properties"] |= {"scheduler_hints": {"group": ref("apart")}, "tags": ["blue"]}
    return inputs


def looks(stack, template):
    """Without the user data, which no export holds."""
    [info] = stack.call("stack_info").succeeded().returned["stacks"]
    floating = {each["address"]: each["id"] for each in info["resources"] if each["type"].endswith("FloatingIP")}
    found = likeness(stack.project, floating, template)
    for machine in found["machines"].values():
        del machine["user_data"]
        # A volume that Nova made has no name, and its copy gets a default one.
        machine["volumes"] = sorted(name == "disk" for name in machine["volumes"])
    return found | {"volumes": sorted(found["volumes"])}


@pytest.mark.parametrize("seed", range((SEED - 1) * COUNT, SEED * COUNT))
def test_deploy_abandon_export_import(stack, project, site, tmp_path, seed):
    inputs = generated(project, seed)
    stack.deploy(**inputs).succeeded()
    before = without_markers(project.snapshot())
    stack.call("stack", state="abandoned").succeeded()
    found = round_trip(stack, project)
    assert without_markers(project.snapshot()) == before
    assert {each["property"] for each in found["left_out"]} <= {"user_data"}

    # An import trusts what a template leaves out, so only a fresh copy shows that the template says it all.
    fresh = InProcess(Project(site), tmp_path)
    kind, text = inputs["parameters"].get("shared_type"), found["template"]
    fresh.deploy(text.replace(kind, shared_type(fresh.project)) if kind else text).succeeded()
    assert looks(fresh, inputs["template"]) == looks(stack, inputs["template"])
    fresh.leave_nothing()
