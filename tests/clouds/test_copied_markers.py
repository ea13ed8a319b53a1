"""A restore copies a volume's metadata, and a transfer takes it along. The marker is in there."""

import time

import pytest

from tests.sandbox.tap import Drop
from tests.support.hot import hot, ref, resource, server
from tests.support.playbook import Killable
from tests.support.project import Project, until
from tests.support.stacks import InProcess
from tests.support.trust import external, ids, remove, stranger, volume
from tests.support.volumes import back_up, restore, shown, transfer

CREATE = "cinder POST .*/volumes$"
needs_backups = pytest.mark.sandbox_only


def disk(**properties):
    return hot(disk=volume(**properties), outputs={"id": ref("disk")})


def made(stack, **properties):
    return stack.deploy(disk(**properties)).succeeded().outputs["id"]


def set_metadata(project, id, metadata):
    stranger(project).cinder(f"PUT /volumes/{id}/metadata", {"metadata": metadata})


def mark_as_the_first_release(project, id):
    held = shown(project, id)["metadata"]
    set_metadata(project, id, held | {"hearth": held["hearth"].partition("@")[0]})


@pytest.fixture
def noted(request, sandbox):
    """Whether Cinder writes src_backup_id, which Train's does not."""
    with sandbox.tuned(**{} if request.param else {"volume_microversion": 59}):
        yield request.param


def forget_the_restore(project, id):
    stranger(project).cinder(f"DELETE /volumes/{id}/metadata/src_backup_id")


def is_found_without_state(stack, id):
    elsewhere = stack.delete(state_store=str(stack.folder()), lost_state="delete", flags=("--check",))
    return id in elsewhere.succeeded().actions()


def assert_is_left_alone(stack, project, copy):
    before = shown(project, copy)
    stack.delete(lost_state="delete").unchanged()
    own = made(stack)
    assert is_found_without_state(stack, own) and not is_found_without_state(stack, copy)
    stack.delete().succeeded()
    assert ids(project, "volumes") == [copy] and shown(project, copy) == before
    remove(project, "volumes", copy)


@needs_backups
@pytest.mark.parametrize("noted", [True, False], ids=["noted", "older-cinder"], indirect=True)
@pytest.mark.parametrize("first_release", [False, True], ids=["today", "first-release"])
def test_restored_volume_is_not_the_old_stacks(stack, project, first_release, noted):
    original = made(stack)
    if first_release:
        mark_as_the_first_release(project, original)
    backup = back_up(project, original)
    stack.delete().succeeded()
    copy = restore(project, backup)
    if not noted:
        forget_the_restore(project, copy)
    if first_release and not noted:
        assert f"may have got it from the backup {backup}" in stack.delete(lost_state="delete").unchanged().printed
    assert_is_left_alone(stack, project, copy)


@needs_backups
def test_backup_of_the_deletion_policy_restores_to_a_stranger(stack, project):
    project.volume_quota(backups=-1)
    original = stack.deploy(hot(disk=volume() | {"deletion_policy": "Snapshot"}, outputs={"id": ref("disk")}))
    mark_as_the_first_release(project, original.outputs["id"])
    stack.delete().succeeded()
    [backup] = stranger(project).cinder("GET /backups")
    copy = restore(project, backup["id"])
    forget_the_restore(project, copy)
    assert "may have got it" not in stack.delete(lost_state="delete").unchanged().printed
    assert_is_left_alone(stack, project, copy)


@needs_backups
def test_lost_state_deletes_the_first_releases_volume_and_not_its_copy(stack, project):
    original = made(stack)
    mark_as_the_first_release(project, original)
    stack.deploy(disk()).unchanged()
    copy = restore(project, back_up(project, original))
    forget_the_restore(project, copy)
    stack.delete(state_store=str(stack.folder()), lost_state="delete").succeeded()
    assert ids(project, "volumes") == [copy]
    remove(project, "volumes", copy)


@needs_backups
def test_first_releases_volume_is_lost_state_beside_an_unrelated_backup(stack, project, backup):
    own = made(stack)
    mark_as_the_first_release(project, own)
    stack.deploy(disk(), state_store=str(stack.folder())).failed("carry its marker", own)
    assert is_found_without_state(stack, own)


def test_clone_that_is_given_the_same_metadata_is_a_stranger(stack, project):
    original = made(stack)
    copy = stranger(project).volume(source_volid=original, metadata=shown(project, original)["metadata"])["id"]
    stack.delete().succeeded()
    assert_is_left_alone(stack, project, copy)


def test_transferred_volume_is_not_of_the_namesake_in_its_new_project(stack, project, site, tmp_path):
    giver = InProcess(Project(site), tmp_path)
    gift = made(giver)
    transfer(giver.project, project, gift)
    giver.leave_nothing()
    assert_is_left_alone(stack, project, gift)


@needs_backups
@pytest.mark.parametrize("noted", [True, False], ids=["noted", "older-cinder"], indirect=True)
def test_copy_is_no_twin_of_a_create_that_was_never_answered(stack, project, noted):
    began = time.time()
    with project.faults({"call": CREATE, "delay": 60}):
        run = Killable(project, stack.scratch).start("stack", **stack.inputs(disk()))
        until(lambda: project.faulted(began) or not run.running())
        run.kill()
    project.end_leases()
    [original] = ids(project, "volumes")
    stranger(project).volume_is({"id": original}, "available")
    copy = restore(project, back_up(project, original))
    if not noted:
        forget_the_restore(project, copy)
    assert made(stack) == original
    stack.delete().succeeded()
    assert ids(project, "volumes") == [copy]
    remove(project, "volumes", copy)


@pytest.fixture
def backup(project, tmp_path):
    """Of a volume of the stack `old`, which is gone."""
    old = InProcess(project, tmp_path, "old")
    backup = back_up(project, made(old, metadata={"colour": "red", "age": "9"}))
    old.leave_nothing()
    return backup


@needs_backups
@pytest.mark.parametrize("name", ["data", "restore_backup_1"])
def test_volume_that_the_stack_restores_is_its_own(stack, project, backup, name):
    given = {"backup_id": backup, "name": name, "metadata": {"colour": "blue"}}
    own = made(stack, **given)
    held = shown(project, own)
    assert (held["name"], held["description"], held["metadata"]["colour"]) == (name, None, "blue")
    assert is_found_without_state(stack, own)
    assert not is_found_without_state(InProcess(project, stack.scratch, "old"), own)
    assert not stack.deploy(disk(**given), drift="strict").unchanged().returned["drift"]


@needs_backups
def test_restore_whose_reply_is_lost_is_found_again(stack, project, sandbox, backup):
    def lose_once_restored(call):
        if call.project == project.name and str(call).endswith("/volumes") and not lost:
            lost.append(until(lambda: [each for each in project.volumes() if each["status"] == "available"]))
            raise Drop

    lost = []
    with sandbox.hooks(after=lose_once_restored):
        own = made(stack, backup_id=backup)
    assert lost and ids(project, "volumes") == [own]


@needs_backups
def test_volume_that_is_restored_over_is_marked_again(stack, project, backup):
    own = made(stack)
    restore(project, backup, over=own)
    assert not is_found_without_state(InProcess(project, stack.scratch, "old"), own)
    assert stack.deploy(disk(), flags=("--check",)).succeeded().returned["drift"]
    assert stack.deploy(disk()).succeeded().actions() == {"disk": "update"}
    assert is_found_without_state(stack, own)
    stack.deploy(disk()).unchanged()


@needs_backups
def test_restore_of_its_own_backup_changes_nothing(stack, project):
    own = made(stack)
    restore(project, back_up(project, own), over=own)
    assert not stack.deploy(disk()).unchanged().returned["drift"] and is_found_without_state(stack, own)


@needs_backups
def test_restored_volume_that_never_had_a_marker_has_lost_none(stack, project):
    original = stranger(project).volume()["id"]
    copy = restore(project, back_up(project, original))
    remove(project, "volumes", original)
    stack.deploy(hot(disk=external("Cinder::Volume", copy))).succeeded()
    assert "metadata" not in str(stack.deploy(disk()).succeeded().returned["changes"])
    assert is_found_without_state(stack, copy)


def test_snapshots_and_images_carry_no_marker(stack, project):
    template = hot(web=server("web") | {"deletion_policy": "Snapshot"}, disk=resource("Cinder::Volume", size=1))
    stack.deploy(template).succeeded()
    by_hand, [original] = stranger(project), ids(project, "volumes")
    snapshot = by_hand.cinder("POST /snapshots", {"snapshot": {"volume_id": original}}, 202)["id"]
    until(lambda: by_hand.cinder(f"GET /snapshots/{snapshot}")["status"] == "available")
    copies = [by_hand.volume(snapshot_id=snapshot), by_hand.volume(source_volid=original)]
    assert [copy["metadata"] for copy in copies] == [{}, {}]
    remove(project, "volumes", *(copy["id"] for copy in copies))
    by_hand.cinder(f"DELETE /snapshots/{snapshot}", None, 202)
    by_hand.cinder.gone(f"/snapshots/{snapshot}")
    stack.delete().succeeded()
    [image] = project.images()
    assert not [key for key in image if "hearth" in key]
