"""What needs a newer Nova or Cinder is refused in the plan, by name and microversion."""

import pytest

from tests.support.hot import hot, ref, resource, server
from tests.support.pinning import pinned

TYPED = [{"image": "cirros", "volume_size": 1, "volume_type": "__DEFAULT__", "delete_on_termination": True}]


@pytest.mark.parametrize(
    ("version", "word", "thing"),
    [
        (52, "a server", server("web")),
        (64, "rules", resource("Nova::ServerGroup", rules={"max_server_per_host": 2})),
        (67, "volume_type", server("web", image=None, block_device_mapping_v2=TYPED)),
    ],
    ids=["server", "rules", "volume-type"],
)
def test_create_is_refused_just_below_its_microversion(stack, project, version, word, thing):
    template = hot(net=resource("Neutron::Net"), thing=thing | {"depends_on": ["net"]})
    with pinned(project, version - 1):
        assert stack.deploy(template).failed("thing", word, f"2.{version}", "main.yaml").writes == []
    with pinned(project, version):
        stack.deploy(template).succeeded()


def test_rebuild_with_user_data(stack, project):
    def template(user_data, image="cirros"):
        return hot(
            web=server(
                "web", user_data=user_data, user_data_update_policy="REBUILD", image=image, metadata={"is": user_data}
            )
        )

    with pinned(project, 56):
        stack.deploy(template("one")).succeeded()
        assert stack.deploy(template("two")).failed("user_data", "2.57", "REPLACE").writes == []
        stack.deploy(template("one", "cirros-next")).succeeded()
    with pinned(project, 57):
        stack.deploy(template("two", "cirros-next")).succeeded()
    assert project.user_data(project.servers()["web"]["id"]) == "two"


@pytest.mark.traits("oldest")
@pytest.mark.parametrize("way", ["attachment", "mapping"])
def test_multiattach(stack, project, way):
    shared = {"name": project.name, "extra_specs": {"multiattach": "<is> True"}}
    project.admin.block_storage.post("/types", json={"volume_type": shared}, raise_exc=True)
    disk = resource("Cinder::Volume", size=1, volume_type=project.name)
    users = {"web": server("web", block_device_mapping_v2=[{"volume_id": ref("disk"), "boot_index": -1}])}
    if way == "attachment":
        mount = resource("Cinder::VolumeAttachment", instance_uuid=ref("web"), volume_id=ref("disk"))
        users = {"web": server("web"), "mount": mount}
    assert stack.deploy(hot(disk=disk, **users)).failed("multiattach", "2.60").writes == []
    stack.deploy(hot(disk=disk)).succeeded()
    assert stack.deploy(hot(disk=disk, **users)).failed("multiattach", "2.60").writes == []


@pytest.mark.traits("oldest")
def test_volume_from_a_backup_is_not_made_empty(stack, project, sandbox):
    from tests.sandbox.web import Reply

    def backups(call):
        if call.project == project.name and str(call).endswith("/backups/detail"):
            return Reply(200, {"backups": [{"id": "0" * 32, "name": "nightly", "size": 1, "status": "available"}]})
        return None

    with sandbox.hooks(before=backups):
        result = stack.deploy(hot(disk=resource("Cinder::Volume", backup_id="nightly")))
    assert result.failed("backup", "3.47").writes == []


@pytest.mark.traits("oldest")
def test_volume_from_the_image_of_a_volume_backed_server(stack, project):
    image = project.cloud.image.post("/images", json={"name": "listing", "block_device_mapping": "[{}]"}).json()
    result = stack.deploy(hot(disk=resource("Cinder::Volume", size=1, image=image["id"])))
    assert result.failed("3.46", "snapshot_id").writes == []


@pytest.mark.traits("oldest")
def test_attached_volume_grows_from_3_42_on(stack, project, sandbox):
    def template(size):
        mount = resource("Cinder::VolumeAttachment", instance_uuid=ref("web"), volume_id=ref("disk"))
        return hot(web=server("web"), disk=resource("Cinder::Volume", size=size), mount=mount)

    stack.deploy(template(1)).succeeded()
    with sandbox.tuned(volume_microversion=41):
        assert stack.deploy(template(2)).failed("attached", "3.42").writes == []
    stack.deploy(template(2)).succeeded()
