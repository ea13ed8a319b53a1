"""The same task again finishes what it began, and starts nothing else."""

import json
import re

import pytest

from tests.ansible.plays import role
from tests.support.hot import attr, group, hot, param, port, ref, resource, server
from tests.support.trust import SECOND_BOOT_IS_REFUSED, fail_at_the_end, ids, refused, stuck, volume

RELEASE = {"release": {"type": "string", "default": "one"}}


def workers(count, release):
    return hot(workers=group(count, server("n%index%", user_data=release)))


def rolling():
    template = workers(2, param("release")) | {"parameters": RELEASE}
    template["resources"]["workers"]["update_policy"] = {"rolling_update": {"max_batch_size": 1}}
    return template


def digest(stack, template, **options):
    return stack.call("stack_diff", **stack.inputs(template), **options).succeeded().returned["plan_digest"]


def test_repeated_return_to_the_previous_revision_stays_on_it(stack, project):
    for name in ("good", "bad"):
        stack.deploy(hot(**{name: resource("Neutron::Net", name=name)})).succeeded()
    with stuck(project, "networks"):
        for _ in range(2):
            stack.call("stack_rollback", revision="previous").failed("403", "again")
    for name in ("good", "bad"):  # once that run is finished, the task applies anew
        stack.call("stack_rollback", revision="previous").succeeded()
        assert [found["name"] for found in project.network("networks")] == [name]


@pytest.mark.parametrize("cooldown", [0, 3600])
def test_repeated_policy_takes_no_second_member(stack, project, cooldown):
    pool = resource(
        "Heat::AutoScalingGroup", min_size=1, max_size=3, desired_capacity=3, resource=resource("Neutron::Net")
    )
    adjustment = {"adjustment_type": "change_in_capacity", "scaling_adjustment": -1, "cooldown": cooldown}
    fewer = resource("Heat::ScalingPolicy", auto_scaling_group_id=ref("pool"), **adjustment)
    stack.deploy(hot(pool=pool, fewer=fewer)).succeeded()
    with stuck(project, "networks"):
        stack.call("stack_scale", policy="fewer").failed("403", "again")
    assert "only finishes the clean-up" in stack.call("stack_scale", policy="fewer").succeeded().returned["plan"]
    assert project.counts() == {"networks": 2}
    stack.call("stack_scale", policy="fewer").succeeded()
    assert project.counts() == {"networks": 2 if cooldown else 1}


@pytest.mark.parametrize(
    ("module", "option"), [("server_replace", "web"), ("server_replace", "its id"), ("stack", "web")]
)
def test_repeated_replacement_keeps_the_new_server(stack, project, module, option):
    stack.deploy(hot(web=server("web"))).succeeded()
    [old] = ids(project, "servers")
    options = {"replace": [option]} if module == "stack" else {"server": old if option == "its id" else option}
    with stuck(project, "servers"):
        stack.call(module, **options).failed("403", "again")
    [new] = set(ids(project, "servers")) - {old}
    stack.call(module, **options).succeeded()
    assert ids(project, "servers") == [new]


def test_another_task_after_a_stuck_clean_up_is_carried_out(stack, project):
    stack.deploy(hot(web=server("web"))).succeeded()
    with stuck(project, "servers"):
        stack.deploy(hot(web=server("web", user_data="two"))).failed("403")
    before = set(ids(project, "servers"))
    stack.call("server_replace", server="web").succeeded()
    [new] = ids(project, "servers")
    assert new not in before


def versioned(version):
    probe = resource("Heat::TestResource", value=version, fail=param("sick"))
    sick = {"sick": {"type": "boolean", "default": False}}
    return hot(parameters=sick, outputs={"version": attr("probe", "output")}, probe=probe)


def test_parameters_alone_go_on_with_the_template_of_a_failed_update(stack):
    stack.deploy(versioned("old")).succeeded()
    stack.deploy(versioned("new"), parameters={"sick": True}, rollback=False).failed("probe")
    assert stack.call("stack", parameters={"sick": False}).succeeded().outputs == {"version": "new"}


def test_parameters_alone_say_that_they_start_from_the_old_template_after_a_rollback(stack):
    stack.deploy(versioned("old")).succeeded()
    stack.deploy(versioned("new"), parameters={"sick": True}).failed("Rolled back")
    run = stack.call("stack", parameters={"sick": False}).succeeded()
    assert run.outputs == {"version": "old"} and "starts from the template of revision 1" in run.printed


def test_parameters_alone_are_refused_while_a_rollback_is_unfinished(stack, project):
    stack.deploy(hot(web=server("web"))).succeeded()
    with stuck(project, "servers"):
        fail_at_the_end(stack, {"web": server("web", user_data="two")}).failed("rollback failed too")
    refused(stack.call("stack"), "not clear which template")


@pytest.mark.parametrize("first_try", ["waits", "fails"])
def test_second_try_reports_all_servers_that_the_run_has_changed(stack, project, first_try):
    def servers(release, image):
        return {"a": server("a", user_data=release), "b": server("b", image=image), "same": server("same")}

    stack.deploy(hot(**servers("one", "cirros"), leaving=server("leaving"))).succeeded()
    resources = servers("two", "cirros-next") | {"new": server("new")}
    if first_try == "waits":
        stack.deploy(hot(**resources), finalize=False).succeeded()
    else:
        fail_at_the_end(stack, resources, rollback=False)
    reported = stack.deploy(hot(**resources), finalize=False).succeeded().returned["servers"]
    actions = {each["address"]: each["action"] for each in reported}
    assert actions == {"a": "replace", "b": "rebuild", "new": "create", "leaving": "delete", "same": None}


def test_relaunched_deploy_role_verifies_the_new_servers_again(playbook, stack, project):
    stack.deploy(workers(2, "one")).succeeded()
    before = project.picture()
    template = json.dumps(workers(1, "two"))
    approved = digest(stack, template)
    stack.deploy(template, finalize=False, plan_digest=approved).succeeded()
    message = "new={{ hearth_new_hosts | join(',') }} leaving={{ hearth_leaving_hosts | join(',') }};"
    files = {"main.yaml": template, "verify.yml": [{"ansible.builtin.fail": {"msg": message}}]}
    run = role(playbook, "deploy", template="main.yaml", verify="verify.yml", plan_digest=approved, files=files)
    assert "new=app.workers.0 leaving=app.workers.1;" in run.failed().printed
    assert project.picture() == before


def test_run_that_waits_shows_in_the_plan_and_fails_the_drift_role(playbook, stack):
    stack.deploy(hot(front=port())).succeeded()
    template = hot(front=port(), back=port())
    stack.deploy(template, finalize=False).succeeded()
    for finalize in (True, False):
        plan = stack.call("stack_diff", **stack.inputs(template), finalize=finalize).succeeded().returned
        assert plan["has_changes"] and "No changes" not in plan["plan"]
        assert re.search("waits for its commit.*created back", plan["plan"])
    refused(stack.call("stack"), "waits for its commit")
    assert "A run waits for its commit in app" in role(playbook, "drift").failed().printed


# Approval


def test_plan_that_deletes_between_batches_approves_a_run_that_waits_but_not_the_reverse(stack, project):
    stack.deploy(rolling()).succeeded()
    two = {"parameters": {"release": "two"}}
    refused(
        stack.deploy(rolling(), **two, plan_digest=digest(stack, rolling(), **two, finalize=False)), "changes differ"
    )
    stack.deploy(rolling(), **two, plan_digest=digest(stack, rolling(), **two), finalize=False).succeeded()
    assert len(project.all_servers()) == 4


def test_refused_digest_says_what_differs(stack, project):
    def template(**more):
        return hot(parameters=RELEASE, web=server("web", image="own", metadata={"release": param("release")}), **more)

    def why(given, **options):
        run = stack.deploy(given, plan_digest=approved, **options).failed("not the approved plan")
        assert run.writes == []
        return re.search(r"'\. (.*?)\. Now", run.message)[1]

    image = project.upload_image("own")
    approved = digest(stack, template())
    assert why(template(), parameters={"release": "two"}) == "A parameter differs"
    assert why(template(disk=volume())) == "The template or an environment differs"
    project.cloud.image.delete(f"/images/{image}", raise_exc=True)
    project.upload_image("own")
    assert why(template()).startswith("A name stands for another object")
    stack.deploy(template()).succeeded()
    approved = digest(stack, template())
    assert why(template(), replace=["web"]).startswith("The changes differ")
    stack.call("server_replace", server="web").succeeded()
    assert why(template()) == "The stack has had another run since"


def test_digest_covers_the_rest_of_its_run_and_no_more(stack, project):
    stack.deploy(hot(a=server("a"), b=server("b"))).succeeded()
    template = hot(a=server("a", user_data="two"), b=server("b"))
    approved = digest(stack, template)
    with project.faults({"call": "nova POST .*/servers$", "status": 403}):
        stack.deploy(template, plan_digest=approved, rollback=False).failed("403")
    refused(stack.deploy(template, plan_digest=approved, replace_strategy="delete_old"), "not the approved plan")
    with stuck(project, "servers"):
        stack.deploy(template, plan_digest=approved).failed("is in place")
    stack.deploy(template, plan_digest=approved).succeeded()
    refused(stack.deploy(template, plan_digest=approved), "not the approved plan")


def test_second_try_deletes_the_temporary_member_of_the_first(stack, project):
    def resources(release):
        policy = {"rolling_update": {"max_batch_size": 1, "min_in_service": 1}}
        return {"workers": group(1, server("n%index%", user_data=release)) | {"update_policy": policy}}

    stack.deploy(hot(**resources("one"))).succeeded()
    with project.faults(SECOND_BOOT_IS_REFUSED):
        stack.deploy(hot(**resources("two")), rollback=False).failed("403")
    assert stack.deploy(hot(**resources("two"))).succeeded().actions()["workers/1"] == "delete"
    assert project.counts() == {"servers": 1, "ports": 1}


def test_server_that_is_taken_back_does_not_bring_back_a_dropped_attachment(stack, project):
    mount = resource("Cinder::VolumeAttachment", instance_uuid=ref("web"), volume_id=ref("disk"))
    stack.deploy(hot(web=server("web"), disk=volume(), mount=mount)).succeeded()
    old = ids(project, "servers")
    with stuck(project, "servers"):
        stack.deploy(hot(web=server("web", user_data="two"), disk=volume())).failed("403")
    stack.deploy(hot(web=server("web"), disk=volume())).succeeded()
    assert ids(project, "servers") == old and project.volumes()[0]["attachments"] == []


def test_retained_objects_that_are_taken_back_get_their_markers_again(stack, project):
    retained = {"deletion_policy": "Retain"}
    kept = {"port": port() | retained, "web": server("web", networks=[{"port": ref("port")}]) | retained}
    stack.deploy(hot(**kept)).succeeded()
    before = project.snapshot()
    with project.faults({"call": "nova DELETE .*/tags/", "status": 403}):
        stack.delete().failed("web")
    stack.deploy(hot(**kept)).succeeded()
    assert project.snapshot() == before
    stack.deploy(hot(**{name: each | {"deletion_policy": "Delete"} for name, each in kept.items()})).succeeded()
