"""The quotas that hold for one server group, one volume type or one volume."""

import pytest

from tests.support.hot import group, hot, param, ref, resource, server
from tests.support.trust import remove, volume


def members(count, **more):
    return group(count, server(None, scheduler_hints={"group": ref("spread")}, **more))


def spread(count, **more):
    return hot(spread=resource("Nova::ServerGroup", policies=["soft-anti-affinity"]), pool=members(count, **more))


@pytest.fixture
def fast(project):
    """The name of a new volume type."""
    cinder = project.admin.block_storage
    made = cinder.post("/types", json={"volume_type": {"name": project.name}}, raise_exc=True).json()["volume_type"]
    yield project.name
    cinder.delete(f"/types/{made['id']}")


def test_full_group_counts_the_old_server_of_a_replacement(stack, project):
    project.compute_quota(server_group_members=2)
    assert stack.deploy(spread(3)).failed("server_group_members of spread", "3 more needed").writes == []
    stack.deploy(spread(2)).succeeded()
    assert stack.call("stack_scale", group="pool", count=3).failed("server_group_members").writes == []
    assert stack.call("server_replace", server="pool/0").failed("server_group_members", "delete_old").writes == []
    stack.call("server_replace", server="pool/0", replace_strategy="delete_old").succeeded()
    project.compute_quota(server_group_members=3)
    assert stack.deploy(spread(2, user_data="two")).failed("2 more needed, 1 free").writes == []
    stack.deploy(spread(2, user_data="two"), max_unavailable=1).succeeded()


def test_each_group_has_its_own_count(stack, project):
    project.compute_quota(server_group_members=1)
    groups = {name: resource("Nova::ServerGroup") for name in ("a", "b")}
    stack.deploy(
        hot(**groups, **{f"in_{name}": server(name, scheduler_hints={"group": ref(name)}) for name in groups})
    ).succeeded()


def test_another_users_members_do_not_count(stack, project):
    project.compute_quota(server_group_members=1)
    stack.deploy(spread(1)).succeeded()
    identity, named = project.admin.identity, {"name": f"{project.name}-2", "domain_id": "default", "password": "lab"}
    user = identity.post("/users", json={"user": named}, raise_exc=True).json()["user"]
    identity.put(f"/projects/{project.id}/users/{user['id']}/roles/{project.site.member_role}", raise_exc=True)
    colleague = {"auth": project.connection["auth"] | {"username": named["name"]}}
    stack.deploy(spread(2), **colleague).succeeded()
    result = stack.call("server_replace", server="pool/0", replace_strategy="delete_old", **colleague)
    assert result.failed("server_group_members").writes == []


def test_quota_of_a_volume_type(stack, project, fast):
    project.volume_quota(**{f"volumes_{fast}": 1, f"gigabytes_{fast}": 2})
    one, plain = volume(volume_type=fast), volume(3)
    assert stack.deploy(hot(a=one, b=one)).failed(f"volumes_{fast}: 2 more needed").writes == []
    stack.deploy(hot(a=one, b=plain)).succeeded()
    for changed in (
        {"a": volume(3, volume_type=fast)},
        {"b": volume(3, volume_type=fast)},
        {"c": resource("Cinder::Volume", source_volid=ref("a"))},
    ):
        assert stack.deploy(hot(**{"a": one, "b": plain} | changed)).failed("quota", f"s_{fast}").writes == []
    stack.deploy(hot(a=volume(2, volume_type=fast), b=volume(4))).succeeded()


def test_default_type_and_volumes_that_nova_makes(stack, project, fast):
    def booting(**more):
        mapping = {"image": "cirros", "volume_size": 2, "delete_on_termination": True} | more
        return server("web", image=None, block_device_mapping_v2=[mapping])

    project.volume_quota(gigabytes___DEFAULT__=2)
    assert stack.deploy(hot(web=booting(), disk=volume())).failed("gigabytes___DEFAULT__: 3 more").writes == []
    stack.deploy(hot(web=booting(volume_type=fast), disk=volume(2))).succeeded()


def test_size_of_one_volume(stack, project):
    project.volume_quota(per_volume_gigabytes=2)
    web = server("web", image=None, block_device_mapping_v2=[{"image": "cirros", "volume_size": 3}])
    assert stack.deploy(hot(web=web)).failed("per_volume_gigabytes: web needs 3").writes == []
    stack.deploy(hot(a=volume(2), b=volume(2))).succeeded()
    assert stack.deploy(hot(a=volume(3), b=volume(2))).failed("per_volume_gigabytes: a needs 3").writes == []
    project.volume_quota(per_volume_gigabytes=1)
    stack.deploy(hot(a=volume(2, name="renamed"), b=volume(2), c=volume())).succeeded()


def test_roll_that_failed_is_resumed_in_the_room_that_it_began_in(stack, project):
    project.compute_quota(server_group_members=3)
    stack.deploy(spread(2)).succeeded()
    stack.deploy(spread(2, user_data="two", image="broken"), max_unavailable=1, rollback=False).failed("pool/0")
    stack.deploy(spread(2, user_data="two"), max_unavailable=1).succeeded()


def test_hidden_volume_type_and_group_are_not_named(stack, project, fast):
    project.volume_quota(**{f"volumes_{fast}": 1})
    project.compute_quota(server_group_members=1)
    theirs = project.cloud.compute.create_server_group(name="theirs", policies=["soft-affinity"]).id
    secrets = {"type": fast, "group": theirs}
    template = hot(
        parameters={name: {"type": "string", "hidden": True} for name in secrets},
        disk=volume(volume_type=param("type")),
        web=server("web", scheduler_hints={"group": param("group")}),
    )
    planned = stack.deploy(template, parameters=secrets, flags=("--check",)).succeeded().returned
    remove(project, "os-server-groups", theirs)
    assert {"volumes_******", "server_group_members of ******"} <= {each["name"] for each in planned["quotas"]}
    assert fast not in str(planned) and theirs not in str(planned)
