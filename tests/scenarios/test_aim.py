"""A scale, a replacement and a repair change what they are aimed at and what follows from that, and nothing else."""

import pytest

from tests.support.hot import attr, group, hot, keypair, port, ref, resource, server
from tests.support.trust import (
    SECOND_BOOT_IS_REFUSED,
    fail_at_the_end,
    ids,
    preview,
    refused,
    remove,
    stuck,
    volume,
)

POOL = group(1, port(name="n%index%"))
APART = resource("Nova::ServerGroup", policies=["soft-anti-affinity"])


def image_of(project, name: str) -> str:
    return project.cloud.image.get(f"/images/{project.servers()[name]['image']['id']}").json()["name"]


@pytest.mark.parametrize("finalize", [True, False])
def test_scale_after_a_rollback_that_kept_an_image_and_a_size(stack, project, finalize):
    stack.deploy(hot(pool=POOL, db=server("db"), disk=volume())).succeeded()
    fail_at_the_end(stack, {"pool": POOL, "db": server("db", image="cirros-next"), "disk": volume(2)})
    run = stack.call("stack_scale", group="pool", count=2, finalize=finalize).succeeded()
    assert run.actions() == {"pool/1": "create"} and "db differs from the template in its image" in run.returned["plan"]
    assert stack.call("stack", state="finalized").succeeded().writes == []
    assert stack.call("stack_info", include=["drift"]).succeeded().returned["stacks"][0]["drift"] == []
    assert image_of(project, "db") == "cirros-next"
    assert preview(stack, hot(pool=POOL, db=server("db"), disk=volume(2)))["db"]["action"] == "rebuild"


def test_what_reads_the_group_follows_a_scale_and_keeps_its_image(stack, project):
    def resources(image):
        members = {"list_join": [",", attr("pool", "name")]}
        return {"pool": POOL, "db": server("db", image=image, metadata={"members": members})}

    stack.deploy(hot(**resources("cirros"))).succeeded()
    fail_at_the_end(stack, resources("cirros-next"))
    assert stack.call("stack_scale", group="pool", count=2).succeeded().actions() == {
        "pool/1": "create",
        "db": "update",
    }
    assert (project.servers()["db"]["metadata"]["members"], image_of(project, "db")) == ("n0,n1", "cirros-next")


def test_members_that_stay_keep_their_image_through_a_scale_and_a_replacement(stack, project):
    stack.deploy(hot(pool=group(2, server("n%index%")))).succeeded()
    fail_at_the_end(stack, {"pool": group(2, server("n%index%", image="cirros-next"))})
    assert stack.call("stack_scale", group="pool", count=3).succeeded().actions() == {"pool/2": "create"}
    assert stack.call("server_replace", server="pool/0").succeeded().actions() == {"pool/0": "replace"}
    assert [image_of(project, f"n{index}") for index in range(3)] == ["cirros", "cirros-next", "cirros"]


def test_scale_waits_until_a_failed_rename_is_finished_or_undone(stack, project):
    stack.deploy(hot(pool=POOL, db=volume())).succeeded()
    before = ids(project, "volumes")
    fail_at_the_end(stack, {"pool": POOL, "data": volume()}, moved={"db": "data"}, rollback=False)
    refused(stack.call("stack_scale", group="pool", count=2), "has changed data.*stack_rollback")
    stack.call("stack_rollback").succeeded()
    stack.call("stack_scale", group="pool", count=2).succeeded()
    assert ids(project, "volumes") == before


def test_old_template_takes_a_failed_rename_back(stack, project):
    stack.deploy(hot(pool=group(1, volume())), protect=["pool"]).succeeded()
    stack.call("stack_scale", group="pool", count=2).succeeded()
    fail_at_the_end(stack, {"disks": group(1, volume())}, moved={"pool": "disks"}, rollback=False)
    run = stack.deploy(hot(pool=group(1, volume()))).succeeded()
    assert run.actions() == {"pool/0": "move", "pool/1": "move", "late": "delete"} and run.writes == []
    assert stack.call("stack_info").returned["stacks"][0]["protect"] == ["pool"]
    stack.call("stack", protect=[]).succeeded()


def test_scale_does_not_finish_the_rest_of_a_failed_create(stack):
    sick = resource("Heat::TestResource", fail=True)
    stack.deploy(hot(pool=POOL, sick=sick, db=volume() | {"depends_on": ["sick"]}), rollback=False).failed("sick")
    refused(stack.call("stack_scale", group="pool", count=2), "create did not finish")


def test_scale_and_its_rollback_leave_what_another_clean_up_left(stack, project):
    stack.deploy(hot(pool=POOL, old=volume())).succeeded()
    with stuck(project, "volumes"):
        stack.deploy(hot(pool=POOL)).failed("403")
    run = stack.call("stack_scale", group="pool", count=2).succeeded()
    assert run.actions() == {"pool/1": "create"} and "did not delete old" in run.returned["plan"]
    with project.faults({"call": "neutron POST .*/ports", "status": 403}):
        stack.call("stack_scale", group="pool", count=3).failed("Rolled back")
    assert len(project.volumes()) == 1
    assert stack.deploy(hot(pool=POOL)).succeeded().actions() == {"old": "delete"}


def test_replacement_that_needs_what_someone_deleted_is_refused_before_the_server_stops(stack, project):
    web = server("web", key_name=ref("key"))
    stack.deploy(hot(key=keypair(), web=web, apart=APART, db=server("db", scheduler_hints={"group": ref("apart")})))
    project.cloud.compute.delete("/os-keypairs/key", raise_exc=True)
    remove(project, "os-server-groups", *ids(project, "server_groups"))
    refused(stack.call("server_replace", server="web"), "web: it needs key, which is gone")
    refused(stack.call("server_replace", server="db"), "db: the server group .* does not exist")


# Repair


def test_repair_of_a_server_group_costs_no_disk_now_or_later(stack, project):
    def template(**more):
        return hot(apart=APART, db=server("db", scheduler_hints={"group": ref("apart")}, **more))

    stack.deploy(template()).succeeded()
    before = ids(project, "servers")
    remove(project, "os-server-groups", *ids(project, "server_groups"))
    run = stack.deploy(template()).succeeded()
    assert run.actions() == {"apart": "create"} and "db keeps its scheduler_hints" in run.returned["plan"]
    [drift] = stack.deploy(template()).unchanged().returned["drift"]
    assert drift["address"] == "db" and "scheduler_hints" in drift["detail"]
    assert stack.deploy(template(metadata={"tier": "gold"})).succeeded().actions() == {"db": "update"}
    assert ids(project, "servers") == before
    stack.call("server_replace", server="db").succeeded()
    assert stack.deploy(template(metadata={"tier": "gold"})).unchanged().returned["drift"] == []


@pytest.mark.parametrize("first_try", ["ends well", "waits", "fails", "is rolled back"])
def test_repair_of_a_source_volume_keeps_its_copy(stack, project, first_try):
    resources = {"source": volume(), "copy": volume(source_volid=ref("source"))}
    template = hot(**resources, outputs={name: ref(name) for name in resources})
    made = stack.deploy(template).succeeded().outputs
    remove(project, "volumes", made["source"])
    if first_try == "waits":
        stack.deploy(template, finalize=False).succeeded()
        stack.call("stack", state="finalized").succeeded()
    elif first_try != "ends well":
        fail_at_the_end(stack, resources, rollback=first_try == "is rolled back")
    assert stack.deploy(template).succeeded().outputs["copy"] == made["copy"]
    assert stack.deploy(template).unchanged().returned["drift"] == []


def test_repair_spares_a_server_that_quotes_the_object_through_a_config_but_an_edit_does_not(stack, project):
    def template(release):
        config = resource("Heat::SoftwareConfig", config={"list_join": [" ", [release, ref("disk")]]})
        return hot(disk=volume(), config=config, db=server("db", user_data=ref("config")))

    stack.deploy(template("one")).succeeded()
    remove(project, "volumes", *ids(project, "volumes"))
    assert preview(stack, template("two"))["db"]["action"] == "replace"
    assert "db" not in stack.deploy(template("one")).succeeded().actions()
    stack.deploy(template("one")).unchanged()


# Guards


def test_keep_old_keeps_the_old_servers_of_a_roll(stack, project):
    def workers(release):
        return hot(workers=group(2, server("n%index%", user_data=release)))

    stack.deploy(workers("one")).succeeded()
    before = project.picture()
    with project.faults(SECOND_BOOT_IS_REFUSED):
        stack.deploy(workers("two"), replace_strategy="keep_old", max_unavailable=1).failed("403")
    assert project.picture() == before


@pytest.mark.parametrize("pattern", ["db", "d?"])
@pytest.mark.parametrize("rename", ["stays", "is rolled back", "is gone back from"])
def test_protect_follows_its_volume(stack, project, pattern, rename):
    stack.deploy(hot(db=volume()), protect=[pattern]).succeeded()
    if rename == "is rolled back":
        fail_at_the_end(stack, {"store": volume()}, moved={"db": "store"})
    else:
        stack.deploy(hot(store=volume()), moved={"db": "store"}).succeeded()
        stack.deploy(hot(store=volume()), moved={"db": "store"}).unchanged()
    if rename == "is gone back from":
        stack.call("stack_rollback", revision="previous").succeeded()
    refused(stack.delete(), "protect")
    stack.call("stack", protect=[]).succeeded()


def test_protect_that_came_with_the_rename_holds_after_its_rollback(stack):
    stack.deploy(hot(db=volume())).succeeded()
    fail_at_the_end(stack, {"store": volume()}, moved={"db": "store"}, protect=["store"])
    refused(stack.delete(), "db would be deleted, but protect")
    stack.call("stack", protect=[]).succeeded()


def test_protect_holds_for_a_server_that_an_unfinished_run_has_retired(stack, project):
    stack.deploy(hot(db=server("db"))).succeeded()
    template = hot(db=server("db", user_data="two"))
    fail_at_the_end(stack, template["resources"], rollback=False)
    refused(stack.deploy(template, protect=["db"]), "db would be deleted, but protect")


def test_volume_that_a_stuck_clean_up_left_can_still_be_protected_and_taken_back(stack, project):
    stack.deploy(hot(db=volume())).succeeded()
    before = ids(project, "volumes")
    with stuck(project, "volumes"):
        stack.deploy(hot()).failed("403")
    refused(stack.deploy(hot(), protect=["db"]), "db would be deleted, but protect")
    fail_at_the_end(stack, {"db": volume()}, protect=["db"])
    assert stack.call("stack_rollback").succeeded().writes == []
    stack.deploy(hot(db=volume()), protect=[]).succeeded()
    assert ids(project, "volumes") == before
