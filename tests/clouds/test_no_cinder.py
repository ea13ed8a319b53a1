"""A cloud with no block storage."""

import pytest

from tests.support.hot import hot, ref, resource, server, site
from tests.support.trust import external, fail_at_the_end, refused, volume

pytestmark = pytest.mark.traits("no_cinder")
SOME_ID = "6f1f4b0e-58f5-4f6c-9d0a-0d5c1b7f3a11"


def without_volumes(**web):
    template = site(**web)
    del template["resources"]["disk"], template["resources"]["mount"]
    return template


def test_stack_with_no_volumes_lives_its_whole_life(stack, project):
    first = stack.deploy(without_volumes()).succeeded()
    assert "Cinder" not in first.printed
    stack.deploy(without_volumes()).unchanged()
    stack.deploy(without_volumes(flavor="m1.small")).succeeded()
    before = project.picture()
    fail_at_the_end(stack, without_volumes(flavor="m1.small", user_data="two")["resources"])
    assert project.picture() == before
    replaced = stack.call("server_replace", server="web").succeeded().outputs
    assert replaced["server"] != first.outputs["server"] and replaced["floating"] == first.outputs["floating"]
    stack.call("stack_rollback", revision=1).succeeded()
    assert first.outputs["fixed"] in str(stack.call("stack_info").succeeded().returned["stacks"][0]["outputs"])
    stack.delete(state_store=str(stack.folder()), lost_state="delete").succeeded()


def test_local_disks_need_no_cinder(stack, project):
    swap = server("web", block_device_mapping_v2=[{"swap_size": 1}])
    stack.deploy(hot(web=swap), flags=("--check",)).succeeded()


@pytest.mark.parametrize(
    "culprit",
    [
        volume(),
        volume(volume_type="fast"),
        external("Cinder::Volume", SOME_ID),
        resource("Cinder::VolumeType", name="fast"),
        resource("Cinder::VolumeAttachment", instance_uuid=ref("web"), volume_id=SOME_ID),
        server("s", image=None, block_device_mapping_v2=[{"image": "cirros", "volume_size": 1}]),
        server("s", image=None, block_device_mapping_v2=[{"snapshot_id": SOME_ID}]),
        server("s", block_device_mapping=[{"device_name": "vdb", "volume_id": SOME_ID}]),
    ],
    ids=["volume", "typed", "external", "type", "attachment", "from-image", "from-snapshot", "old-mapping"],
)
def test_what_needs_cinder_is_refused_by_name(stack, culprit):
    refused(stack.deploy(hot(web=server("web"), culprit=culprit)), "(?s)culprit.*block-storage")


def test_constraint_that_needs_cinder_names_its_parameter(stack):
    kind = {"type": "string", "default": "fast", "constraints": [{"custom_constraint": "cinder.vtype"}]}
    refused(stack.deploy(hot(parameters={"kind": kind}, web=server("web"))), "'kind'.*block-storage")
