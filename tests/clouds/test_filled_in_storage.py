"""What Cinder and Glance fill in or rewrite is no drift, and is left as it is."""

import pytest

from tests.sandbox.services.glance import IMAGES
from tests.support.hot import hot, ref, resource, server
from tests.support.trust import stranger, volume
from tests.support.volumes import shared_type, volume_type
from tests.support.web import web  # noqa: F401


def assert_at_rest(stack, template):
    assert stack.deploy(template, drift="strict").unchanged().returned["drift"] == []


def test_defaults_of_a_volume_and_its_attachment(stack, project):
    def template(**more):
        mount = resource("Cinder::VolumeAttachment", instance_uuid=ref("vm"), volume_id=ref("a"), mountpoint="/dev/vdq")
        return hot(a=volume(read_only=True, **more), b=volume(volume_type=kind), vm=server("vm"), mount=mount)

    kind = shared_type(project)
    stack.deploy(template(metadata={"x": "1"})).succeeded()
    assert_at_rest(stack, template(metadata={"x": "1"}))
    stack.deploy(template(metadata={"y": "2"})).succeeded()
    [attached] = [each for each in project.volumes() if each["attachments"]]
    assert attached["metadata"].keys() - {"hearth", "hearth_stack", "attached_mode"} == {"readonly", "y"}
    assert_at_rest(stack, template(metadata={"y": "2"}))


@pytest.mark.sandbox_only
def test_size_that_the_backend_rounds_up(stack, project):
    kind = volume_type(project, **{"sandbox:size_step": "8"})
    for asked, given in ((1, 8), (3, 8), (9, 16)):
        template = hot(disk=volume(asked, volume_type=kind))
        stack.deploy(template).succeeded()
        assert [each["size"] for each in project.volumes()] == [given]
        assert_at_rest(stack, template)
    stack.deploy(hot(disk=volume(2, volume_type=kind))).failed("cannot shrink")


@pytest.mark.sandbox_only
def test_notes_of_a_backend_stay_and_a_strangers_do_not(stack, project):
    first, second = (volume_type(project, **{"sandbox:note": key}) for key in ("array", "tier"))
    for template in (hot(disk=volume(volume_type=first, metadata={"a": 1})), hot(disk=volume(volume_type=second))):
        stack.deploy(template).succeeded()
        assert_at_rest(stack, template)
    stranger(project).cinder(f"POST /volumes/{project.volumes()[0]['id']}/metadata", {"metadata": {"by": "hand"}})
    assert stack.deploy(template, drift="strict").succeeded().actions() == {"disk": "update"}
    assert project.volumes()[0]["metadata"].keys() == {"array", "tier", "hearth", "hearth_stack"}


def test_image_that_glance_converts_and_adds_to(stack, project, sandbox, web):  # noqa: F811
    def template(**more):
        formats = {"disk_format": "qcow2", "container_format": "ovf"}
        return hot(image=resource("Glance::WebImage", location=f"{web}/disk", **formats, **more))

    stack.deploy(template(extra_properties={"a": "1"})).succeeded()
    rewritten = {"disk_format": "raw", "container_format": "bare", "os_distro": "site", "hw_disk_bus": "scsi"}
    [image] = project.images()
    with sandbox.cloud.lock:
        sandbox.cloud[IMAGES][image["id"]].update(rewritten)
    assert_at_rest(stack, template(extra_properties={"a": "1"}))
    stack.deploy(template(min_ram=1), drift="strict").succeeded()
    [image] = project.images()
    assert rewritten.items() <= image.items() and "a" not in image
