"""Batches, and the pauses around them."""

import time

import pytest

from tests.support.hot import attr, group, hot, param, port, ref, resource, server
from tests.support.pauses import RELEASE, TWO, Roll, ids, names, released, workers
from tests.support.signals import guest, guests, said, says, waiting


@pytest.mark.lab_smoke
def test_old_servers_serve_until_their_drain_and_stay_until_their_check(stack, project):
    stack.deploy(workers(3)).succeeded()
    old, interfaces, roll, seen = ids(project), project.interfaces("n2"), Roll(stack, serial="[1, 2]", **TWO), []
    for paused in roll:
        states = {each["id"]: each["status"] for each in project.all_servers()}
        seen.append(
            (
                paused["batch"],
                names(paused["done"]),
                names(paused["next"]),
                [states.get(old[f"n{n}"]) for n in range(3)],
            )
        )
        assert {each["id"] for each in paused["done"]}.isdisjoint(old.values())
        assert (paused["reason"], paused["group"], paused["batches"]) == ("batches", "workers", 2)
    assert seen == [
        (0, [], ["n0"], ["ACTIVE", "ACTIVE", "ACTIVE"]),
        (1, ["n0"], ["n1", "n2"], ["SHUTOFF", "ACTIVE", "ACTIVE"]),
        (2, ["n1", "n2"], [], [None, "SHUTOFF", "SHUTOFF"]),
    ]
    assert roll.results[0].writes == [] and "Batch 2 of 2: workers/1 and workers/2." in roll.results[0].returned["plan"]
    assert len(project.servers()) == 3 and project.interfaces("n2") == interfaces
    assert {each["action"] for each in roll.results[-1].returned["servers"]} == {"replace"}
    assert roll.call().unchanged().returned["paused"] is None


@pytest.mark.parametrize("change", [{"image": "cirros-next"}, {"flavor": "m1.small"}], ids=["rebuild", "resize"])
def test_changes_in_place_go_in_batches(stack, project, change):
    stack.deploy(hot(workers=group(2, server("n%index%")))).succeeded()
    roll = Roll(stack, serial=1, **stack.inputs(hot(workers=group(2, server("n%index%", **change)))))
    assert roll.story() == [([], ["n0"]), (["n0"], ["n1"]), (["n1"], [])]
    touched = [{name for name, id in ids(project).items() if id in " ".join(each.writes)} for each in roll.results]
    assert touched == [set(), {"n0"}, {"n1"}, set()]


def test_a_change_that_no_server_notices_has_no_pause(stack):
    stack.deploy(hot(web=server("web"))).succeeded()
    roll = Roll(stack, **stack.inputs(hot(web=server("web", metadata={"a": "b"}))))
    assert roll.story() == [] and roll.results[0].writes


def test_scale_out_is_checked_and_scale_in_is_drained(stack, project):
    stack.deploy(workers(1)).succeeded()
    out = Roll(stack, "stack_scale", group="workers", count=4, serial=[1, "67%"])
    assert [(names(each["done"]), len(project.servers())) for each in out] == [([], 1), (["n1"], 2), (["n2", "n3"], 4)]
    back = Roll(stack, "stack_scale", group="workers", count=1, serial=2)
    assert [(names(each["next"]), len(ids(project))) for each in back] == [(["n1", "n2"], 4), (["n3"], 4), ([], 4)]
    assert list(project.servers()) == ["n0"]


def test_server_that_gives_way_to_an_external_one_is_drained(stack, project):
    stack.deploy(hot(web=server("old"), other=server("other") | {"deletion_policy": "Retain"})).succeeded()
    other = {"type": "OS::Nova::Server", "external_id": ids(project)["other"]}
    assert Roll(stack, **stack.inputs(hot(web=other))).story() == [([], ["old"]), ([], [])]
    assert list(project.servers()) == ["other"]
    stack.delete().succeeded()
    project.purge()


def test_single_servers_and_nested_groups_go_in_the_order_of_their_dependencies(stack, project):
    cell = hot(
        parameters=RELEASE | {"cell": {"type": "string"}},
        nodes=group(2, released({"list_join": ["-", [param("cell"), "%index%"]]})),
    )
    template = hot(
        parameters=RELEASE,
        front=released("front") | {"depends_on": ["cells"]},
        cells=group(2, resource("cell.yaml", ["db"], cell="c%index%", release=param("release")), index_var="%cell%"),
        db=released("db"),
    )
    cells = template["resources"]["cells"]
    cells["depends_on"] = cells["properties"]["resource_def"].pop("depends_on")
    cells["properties"]["resource_def"]["properties"]["cell"] = "c%cell%"
    stack.deploy(template, files={"cell.yaml": cell}).succeeded()
    project.compute_quota(instances=7)
    drained = [going for _, going in Roll(stack, serial=1, **TWO).story()]
    assert drained == [["db"], ["c0-0"], ["c0-1"], ["c1-0"], ["c1-1"], ["front"], []]


def test_all_of_a_member_changes_in_its_batch(stack, project):
    member = hot(
        parameters=RELEASE | {"name": {"type": "string"}},
        nic=port(name=param("release")),
        box=released(param("name"), networks=[{"port": ref("nic")}]),
        disk=resource("Cinder::Volume", size=1),
        mount=resource("Cinder::VolumeAttachment", instance_uuid=ref("box"), volume_id=ref("disk")),
    )
    template = hot(parameters=RELEASE, workers=group(2, resource("m.yaml", name="n%index%", release=param("release"))))
    stack.deploy(template, files={"m.yaml": member}).succeeded()
    seen = []
    for _ in Roll(stack, serial=1, **TWO):
        attached = {each["server_id"] for volume in project.volumes() for each in volume["attachments"]}
        assert attached == set(ids(project).values())
        seen.append(sorted(each["name"] for each in project.ports()))
    assert seen == [["one", "one"], ["one", "two"], ["two", "two"]]


def test_serial_only_tightens_the_templates_policy(stack):
    template = workers(4)
    template["resources"]["workers"]["update_policy"] = {"rolling_update": {"max_batch_size": 2}}
    stack.deploy(template).succeeded()

    def sizes(**options):
        return [len(each["servers"]) for each in stack.call("stack_diff", **TWO, **options).returned["batches"]]

    assert (sizes(serial=3), sizes(serial=[1, "100%"]), sizes(pause=["batches"])) == ([2, 2], [1, 2, 1], [2, 2])


def test_borrowed_member_is_checked_first_and_drained_last(stack, project):
    template = workers(1)
    template["resources"]["workers"]["update_policy"] = {"rolling_update": {"min_in_service": 1}}
    stack.deploy(template).succeeded()
    assert Roll(stack, **TWO).story() == [([], []), (["n1"], ["n0"]), (["n0"], ["n1"]), ([], [])]
    assert list(project.servers()) == ["n0"]


def test_serial_without_pauses_rolls_in_one_call_with_one_batch_of_room(stack, project):
    stack.deploy(workers(2, db=released("db"))).succeeded()
    project.compute_quota(instances=4)
    stack.call("stack", **TWO, replace_strategy="keep_old", serial=1).failed("quota")
    least = []
    with project.watching(lambda: least.append(len(ids(project)))):
        result = stack.call("stack", **TWO, serial=1).succeeded()
    assert min(least) >= 2 and result.returned["paused"] is None and len(project.servers()) == 3


@pytest.mark.parametrize("serial", [0, "0%", -1, "many", [1, "x"], 1.5, True, {"a": 1}])
def test_bad_serial_is_refused(stack, serial):
    assert stack.deploy(workers(1), serial=serial).failed("serial must be").writes == []


def test_pause_needs_its_token_and_keeps_other_tasks_out(stack, project):
    stack.deploy(workers(2)).succeeded()
    before, roll = project.picture(), Roll(stack, serial=1, **TWO)
    paused, first = roll.until(1), roll.results[0].returned["paused"]["token"]
    for given in ({}, {"resume": first}):
        assert roll.call(**given).unchanged().returned["paused"] == paused | {"repeated": True}
    [info] = stack.call("stack_info").returned["stacks"]
    assert (info["paused"]["token"], info["lock_holder"]) == (paused["token"], None)
    assert "Paused after batch 1 of 2" in info["status_reason"]
    roll.call(resume="made-up").failed("resume", "nothing was changed")
    for module, options in [
        ("stack", TWO),
        ("stack", {"state": "finalized"}),
        ("stack_scale", {"group": "workers", "count": 3}),
        ("server_replace", {"server": "workers/1"}),
    ]:
        assert stack.call(module, **options).failed("paused after batch 1 of 2", "stack_rollback").writes == []
    assert names(stack.call("stack_rollback").succeeded().returned["disturbed"]) == ["n0", "n1"]
    assert project.picture() == before and stack.call("stack_info").returned["stacks"][0]["paused"] is None
    assert roll.call(resume=paused["token"]).failed("rolled back").writes == []


def test_last_token_sent_twice_replaces_nothing_again(stack):
    stack.deploy(workers(1)).succeeded()
    roll = Roll(stack, "server_replace", server="workers/0")
    *_, last = roll
    assert roll.call(resume=last["token"]).failed("may have ended").writes == []


def test_rollback_goes_batch_by_batch_from_the_last(stack, project):
    stack.deploy(workers(4)).succeeded()
    Roll(stack, serial=1, **TWO).until(3)
    least = []
    with project.watching(lambda: least.append(len(ids(project)))):
        undone = stack.call("stack_rollback").succeeded()
    lines = [line for line in undone.printed.splitlines() if "workers/" in line and "@" not in line]
    assert min(least) >= 3
    assert list(dict.fromkeys(line.partition("workers/")[2][0] for line in lines))[:3] == ["2", "1", "0"]
    assert {project.user_data(each) for each in ids(project).values()} == {"one"} and len(project.servers()) == 4


def test_failed_boot_rolls_the_whole_run_back(stack, project):
    stack.deploy(workers(2)).succeeded()
    roll = Roll(stack, serial=1, replace_strategy="keep_old", **TWO)
    before, paused = project.picture(), roll.until(1)
    with project.faults({"call": "nova POST .*/servers$", "status": 400}):
        failed = roll.call(resume=paused["token"]).failed("workers/1", "Rolled back")
    assert project.picture() == before and names(failed.returned["disturbed"]) == ["n0", "n1"]
    assert failed.returned["paused"] is None


def test_canary_that_dies_after_its_check_ends_the_roll(stack, project):
    stack.deploy(workers(2)).succeeded()
    before, roll = project.picture(), Roll(stack, serial=1, **TWO)
    paused = roll.until(1)
    project.admin.compute.reset_server_state(paused["done"][0]["id"], "error")
    roll.call(resume=paused["token"]).failed("workers/0 has changed since its batch ended", "Rolled back")
    assert project.picture() == before


def test_another_task_checks_what_a_failed_run_left_unchecked(stack, project):
    stack.deploy(workers(2)).succeeded()
    with project.faults({"call": "nova POST .*/servers$", "status": 400, "skip": 1}):
        stack.call("stack", serial=1, rollback=False, **TWO).failed("workers/1")
    assert Roll(stack, serial=1, **TWO).story() == [(["n0"], []), (["n1"], [])]


def test_one_digest_approves_the_whole_roll(stack, project):
    stack.deploy(workers(3)).succeeded()
    digest = stack.call("stack_diff", serial=1, **TWO).returned["plan_digest"]
    assert Roll(stack, serial=3, plan_digest=digest, **TWO).call().failed("not the approved plan").writes == []
    roll = Roll(stack, serial=1, plan_digest=digest, finalize=False, **TWO)
    assert len(roll.story()) == 4 and roll.results[-1].returned["awaits_finalize"] and len(project.all_servers()) == 6
    stack.call("stack", state="finalized").succeeded()
    assert len(project.servers()) == 3


def test_what_cannot_be_undone_waits_for_the_last_check(stack, project):
    stack.deploy(workers(1, disk=resource("Cinder::Volume", size=1))).succeeded()
    roll = Roll(stack, **TWO, **stack.inputs(workers(1, disk=resource("Cinder::Volume", size=2))))
    assert [project.volumes()[0]["size"] for _ in roll] == [1, 1] and project.volumes()[0]["size"] == 2


def test_wait_condition_hears_servers_of_all_batches(stack):
    def template(release):
        return stack.inputs(waiting(2, workers=group(2, guest("vm%index%", says(id="NAME", data=release)))))

    with guests(stack.project):
        for release in ("one", "two"):
            roll = Roll(stack, serial=1, **template(release))
            assert len(roll.story()) == 3 and said(roll.results[-1]) == {"vm0": release, "vm1": release}


def test_rolled_back_create_leaves_nothing(stack, project):
    Roll(stack, serial=1, **stack.inputs(workers(2))).until(1)
    stack.call("stack_rollback").succeeded()
    assert project.inventory() == {}


def test_delete_that_is_paused_can_be_undone(stack, project):
    stack.deploy(workers(2, outputs={"all": attr("workers", "refs")})).succeeded()
    before = project.picture()
    assert names(Roll(stack, state="absent").until(0)["next"]) == ["n0", "n1"]
    stack.call("stack").failed("paused")
    stack.call("stack_rollback").succeeded()
    assert project.picture() == before and stack.call("stack").unchanged().outputs["all"]
    assert len(Roll(stack, state="absent").story()) == 2 and project.inventory() == {}


@pytest.mark.sandbox_only
def test_a_pause_costs_the_same_calls_in_a_larger_group(stack, project):
    def reads_at_a_pause(count):
        stack.deploy(workers(count), parameters={"release": "one"}).succeeded()
        roll = Roll(stack, serial=1, **TWO)
        roll.until(1)
        began = time.time()
        roll.call().unchanged()
        made = len(project.calls(began))
        stack.call("stack_rollback").succeeded()
        return made

    assert reads_at_a_pause(12) == reads_at_a_pause(40)
