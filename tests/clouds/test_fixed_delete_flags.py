"""Before 2.85, Nova cannot change `delete_on_termination`."""

import pytest

from tests.support.hot import group, hot, ref, resource, server
from tests.support.pinning import pinned
from tests.support.project import until
from tests.support.trust import fail_at_the_end, ids, preview, remove, stranger


@pytest.fixture(autouse=True)
def pike(project):
    with pinned(project, 52):
        yield


def booted_from(volume, flag=True, **more):
    return server(
        "db", image=None, block_device_mapping_v2=[{"volume_id": volume, "delete_on_termination": flag}], **more
    )


def own_root(image="cirros", policy="Delete", **more):
    root = resource("Cinder::Volume", size=1, image=image) | {"deletion_policy": policy}
    return {"root": root, "db": booted_from(ref("root"), **more)}


def with_data(flag=True, **more):
    mapping = [{"volume_id": ref("data"), "boot_index": -1, "delete_on_termination": flag}]
    return {"data": resource("Cinder::Volume", size=1), "db": server("db", block_device_mapping_v2=mapping, **more)}


def flags(project):
    return [each["delete_on_termination"] for each in project.servers()["db"]["os-extended-volumes:volumes_attached"]]


def test_stack_that_boots_from_its_own_volume_is_destroyed(stack, project):
    stack.deploy(hot(**own_root())).succeeded()
    assert flags(project) == [True]
    stack.delete().succeeded()
    assert project.inventory() == {}


@pytest.mark.parametrize("image", ["cirros", "broken"])
def test_failed_create_is_rolled_back(stack, project, image):
    last = server("last", image="broken") | {"depends_on": ["db"]}
    stack.deploy(hot(**own_root(image), last=last)).failed("Nothing of the stack is left")
    assert project.inventory() == {}


def test_what_would_cost_the_boot_volume_is_refused(stack, project):
    stack.deploy(hot(**own_root())).succeeded()
    for result in (
        stack.deploy(hot(**own_root(user_data="two"))),
        stack.deploy(hot(**own_root(flag=False)), flags=("--check",)),
        stack.deploy(hot(root=own_root()["root"])),
        stack.call("server_replace", server="db"),
    ):
        assert result.failed("2.85", "db", "volume root", "option replace").writes == []
    before = ids(project, "volumes")
    stack.deploy(hot(**own_root(user_data="two")), replace=["root"]).succeeded()
    assert len(ids(project, "volumes")) == 1 and ids(project, "volumes") != before


@pytest.mark.parametrize("policy", ["Retain", "Snapshot"])
def test_volume_that_is_to_be_kept_is_not_deleted_with_its_server(stack, project, policy):
    stack.deploy(hot(**own_root())).succeeded()
    stack.deploy(hot(**own_root(policy=policy))).succeeded()
    assert stack.delete().failed("2.85", policy).writes == []
    stack.deploy(hot(**own_root())).succeeded()


def test_failed_replacement_of_server_and_volume_leaves_both(stack, project):
    stack.deploy(hot(**own_root())).succeeded()
    before = project.picture()
    stack.deploy(hot(**own_root("broken"))).failed("back at revision 1")
    assert project.picture() == before


def test_boot_volume_is_not_given_up_before_the_commit(stack, project):
    stack.deploy(hot(**own_root())).succeeded()
    result = stack.deploy(hot(**own_root("cirros-next")), replace_strategy="delete_old")
    assert result.failed("2.85", "before the commit", "keep_old").writes == []


@pytest.mark.sandbox_only
def test_roll_keeps_old_boot_volumes_until_the_commit(stack, project):
    def deploy(image, **options):
        member = own_root(image)
        del member["db"]["properties"]["name"]
        template = hot(pool=group(2, {"type": "member.yaml"}))
        return stack.deploy(template, files={"member.yaml": hot(**member)}, max_unavailable=1, **options)

    deploy("cirros").succeeded()
    assert deploy("cirros-next").failed("2.85", "keep_old").writes == []
    deploy("cirros-next", replace_strategy="keep_old").succeeded()
    assert project.counts() == {"servers": 2, "ports": 2, "volumes": 2}


def test_data_volume_outlives_a_failed_replacement_and_its_server(stack, project):
    stack.deploy(hot(**with_data())).succeeded()
    before, broken = project.picture(), hot(**with_data(user_data="two", image="broken"))
    assert not preview(stack, broken)["db"]["reversible"]
    stack.deploy(broken).failed("back at revision 1")
    assert project.picture() == before
    stack.deploy(hot(**with_data())).unchanged()


@pytest.mark.parametrize("how", ["taken-out", "deleted-first"])
def test_data_volume_is_detached_before_its_server_goes(stack, project, how):
    stack.deploy(hot(**with_data())).succeeded()
    before = ids(project, "volumes")
    after = with_data(user_data="two") if how == "deleted-first" else {"data": with_data()["data"]}
    stack.deploy(hot(**after), replace_strategy="delete_old").succeeded()
    assert ids(project, "volumes") == before


def test_volume_from_outside_survives_an_undo_and_goes_with_the_stack(stack, project):
    make = stranger(project)
    volume = make.volume(imageRef=make.image("cirros"))["id"]
    fail_at_the_end(stack, {"db": booted_from(volume)})
    until(lambda: [each["status"] for each in project.volumes()] == ["available"])
    stack.deploy(hot(db=booted_from(volume))).succeeded()
    stack.delete().succeeded()
    assert project.volumes() == []


def test_flagged_volume_from_outside_keeps_its_server_in_the_stack(stack, project):
    make = stranger(project)
    volume = make.volume(imageRef=make.image("cirros"))["id"]
    with pinned(project, 85):
        stack.deploy(hot(db=booted_from(volume))).succeeded()
    assert stack.deploy(hot()).failed("2.85", volume).writes == []


def test_volume_that_nova_made_goes_with_an_undo_and_stays_otherwise(stack, project):
    db = server("db", image=None, block_device_mapping_v2=[{"image": "cirros", "volume_size": 1}])
    fail_at_the_end(stack, {"db": db})
    assert project.inventory() == {}
    stack.deploy(hot(db=db)).succeeded()
    stack.delete().succeeded()
    [left] = ids(project, "volumes")
    remove(project, "volumes", left)


def test_volume_of_a_run_that_never_committed_outlives_a_failed_boot(stack, project):
    fail_at_the_end(stack, with_data(), rollback=False)
    before = ids(project, "volumes")
    stack.deploy(hot(**with_data(user_data="two", image="broken")), rollback=False).failed("db")
    stack.deploy(hot(**with_data(user_data="two"))).succeeded()
    assert ids(project, "volumes") == before
