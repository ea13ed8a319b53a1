"""A multiattach volume takes one attach or detach at a time."""

import pytest

from tests.support.hot import hot, ref, resource, server
from tests.support.trust import fail_at_the_end, volume
from tests.support.volumes import shared_type


@pytest.fixture(autouse=True)
def slow_enough_to_collide(site):
    if not site.sandbox:
        yield
        return
    with site.sandbox.tuned(transition=0.08):
        yield


def holders(project):
    [shared] = project.volumes()
    names = {each["id"]: name for name, each in project.servers().items()}
    assert shared["status"] == ("in-use" if shared["attachments"] else "available")
    return "".join(sorted(names[each["server_id"]] for each in shared["attachments"]))


def cluster(kind, attached, **more):
    mount = {"volume_id": ref("disk")}
    mounts = {f"on_{n}": resource("Cinder::VolumeAttachment", instance_uuid=ref(n), **mount) for n in attached}
    return {"disk": volume(volume_type=kind), **{name: server(name, **more) for name in "abc"}, **mounts}


def test_attachments_take_turns(stack, project):
    kind = shared_type(project)
    stack.deploy(hot(**cluster(kind, ""))).succeeded()
    stack.deploy(hot(**cluster(kind, "abc"))).succeeded()
    assert holders(project) == "abc"
    fail_at_the_end(stack, cluster(kind, "abc", user_data="two"), timeout=project.seconds(300, 30))
    assert holders(project) == "abc"
    stack.deploy(hot(**cluster(kind, "a")), timeout=project.seconds(300, 30)).succeeded()
    assert holders(project) == "a"


def test_no_server_gives_it_up_for_another(stack, project):
    kind = shared_type(project)
    stack.deploy(hot(**cluster(kind, "a"))).succeeded()
    [first] = project.volumes()[0]["attachments"]
    fail_at_the_end(stack, cluster(kind, "b"))
    assert project.volumes()[0]["attachments"] == [first]


def test_servers_boot_with_it_in_turn(stack, project):
    kind, mapped = shared_type(project), {"block_device_mapping_v2": [{"volume_id": ref("disk"), "boot_index": -1}]}
    stack.deploy(hot(**cluster(kind, "", **mapped))).succeeded()
    assert holders(project) == "abc"
    stack.deploy(hot(**cluster(kind, "", **mapped, user_data="two"))).succeeded()
    assert holders(project) == "abc"


def test_refusal_that_a_stranger_caused_is_waited_out(stack, project, sandbox):
    def come_between(call):
        if call.project == project.name and "os-volume_attachments" in str(call) and call.request.method == "POST":
            while strangers:
                request = {"volumeAttachment": {"volumeId": project.volumes()[0]["id"]}}
                path = f"/servers/{strangers.pop()}/os-volume_attachments"
                project.cloud.compute.post(path, json=request, microversion="2.60", raise_exc=True)

    kind = shared_type(project)
    stack.deploy(hot(**cluster(kind, ""))).succeeded()
    strangers = [project.servers()["c"]["id"]]
    with sandbox.hooks(before=come_between):
        stack.deploy(hot(**cluster(kind, "a"))).succeeded()
    assert holders(project) == "ac"
