"""The status of a multiattach volume while one of its attachments comes or goes."""

import contextlib

from tests.support.project import until
from tests.support.volumes import shared_type


def test_shared_volume_takes_one_change_at_a_time(project, nova, cinder, make):
    def slowly():
        return project.sandbox.tuned(transition=1.5) if project.sandbox else contextlib.nullcontext()

    def holders():
        return len(make.volume_is(volume, "in-use")["attachments"])

    volume = make.volume(volume_type=shared_type(project))
    path, request = f"/volumes/{volume['id']}", {"volumeAttachment": {"volumeId": volume["id"]}}
    first, third = make.boot(metadata={"lab_volume_detach_seconds": "8"}), make.boot()
    make.settled(first, "ACTIVE"), make.settled(third, "ACTIVE")
    nova(f"POST {first}/os-volume_attachments", request)
    assert holders() == 1

    # A boot reserves the volume at once, and attaches it only on the host.
    root = {"uuid": make.image("cirros"), "source_type": "image", "destination_type": "local", "boot_index": 0}
    data = {"uuid": volume["id"], "source_type": "volume", "destination_type": "volume", "boot_index": -1}
    with slowly():
        second = make.boot(block_device_mapping_v2=[root, data])
        assert cinder(f"GET {path}")["status"] == "reserved"
        nova(f"POST {third}/os-volume_attachments", request, 400, "status must be")
    make.settled(second, "ACTIVE")
    assert holders() == 2

    with slowly():
        nova(f"DELETE {first}/os-volume_attachments/{volume['id']}", None, 202)
        assert cinder(f"GET {path}")["status"] == "detaching"
        nova(f"DELETE {second}/os-volume_attachments/{volume['id']}", None, 400, "status must be")
    until(lambda: holders() == 1)
