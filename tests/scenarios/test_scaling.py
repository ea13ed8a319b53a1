"""Groups grow, shrink and roll, and never claim a member that is not there."""

import pytest

from tests.support.hot import attr, group, hot, param, port, ref, resource, server

INDEXED = {"name": {"type": "string"}}
NESTED = {
    "wrapper.yaml": hot(parameters=INDEXED, inner=group(1, resource("node.yaml", name=param("name")))),
    "node.yaml": hot(parameters=INDEXED, port=port(), box=server(param("name"), networks=[{"port": ref("port")}])),
}
PAYLOAD = hot(
    parameters={"size": {"type": "number"}}, payload=group(param("size"), resource("wrapper.yaml", name="n%index%"))
)


def workers(count, member=None, **properties):
    return hot(
        workers=group(count, member or server("n%index%"), **properties), outputs={"ids": attr("workers", "refs")}
    )


def ids(project):
    return {name: found["id"] for name, found in project.servers().items()}


@pytest.mark.parametrize("rollback", [False, True])
def test_scale_out_past_the_quota_fails_every_time(stack, project, rollback):
    def deploy(size):
        return stack.deploy(PAYLOAD, {"parameters": {"size": size}}, NESTED, rollback=rollback)

    project.compute_quota(instances=3)
    deploy(3).succeeded()
    before = ids(project)
    for _ in range(4):
        deploy(4).failed("quota", "instances")
        assert ids(project) == before
    project.compute_quota(instances=4)
    deploy(4).succeeded()
    assert ids(project).items() > before.items() and project.counts() == {"servers": 4, "ports": 4}


def test_refusal_that_no_quota_predicts_fails_every_time(stack, project):
    def deploy(size):
        return stack.deploy(PAYLOAD, {"parameters": {"size": size}}, NESTED, rollback=False)

    deploy(1).succeeded()
    with project.faults({"call": "nova POST .*/servers$", "status": 403, "times": 1000}):
        for _ in range(4):
            deploy(2).failed("403")
    deploy(2).succeeded()
    assert project.counts() == {"servers": 2, "ports": 2}


def test_quota_shortfall_is_found_before_any_write(stack, project):
    project.compute_quota(instances=3)
    assert stack.deploy(PAYLOAD, {"parameters": {"size": 5}}, NESTED).failed("quota", "instances").writes == []


def test_grow_and_shrink_leave_the_other_members_alone(stack, project):
    stack.deploy(workers(2)).succeeded()
    before = ids(project)
    outputs = stack.deploy(workers(4)).succeeded().outputs
    assert outputs["ids"] == [ids(project)[f"n{index}"] for index in range(4)]
    stack.deploy(workers(2)).succeeded()
    assert ids(project) == before
    assert stack.deploy(workers(0)).succeeded().outputs == {"ids": []}


def test_removal_policy_takes_the_named_member_for_good(stack, project):
    stack.deploy(workers(3)).succeeded()
    before = ids(project)
    stack.deploy(workers(2, removal_policies=[{"resource_list": [before.pop("n1")]}])).succeeded()
    assert ids(project) == before
    stack.deploy(workers(3)).succeeded()
    assert sorted(ids(project)) == ["n0", "n2", "n3"]


def test_unknown_member_never_costs_a_healthy_one(stack, project):
    stack.deploy(workers(3)).succeeded()
    before = ids(project)
    stack.deploy(workers(2, removal_policies=[{"resource_list": ["typo"]}])).failed("typo")
    assert ids(project) == before


def test_member_in_error_is_not_reported_as_complete(stack, project):
    stack.deploy(workers(2)).succeeded()
    before = ids(project)
    project.admin.compute.reset_server_state(before["n1"], "error")
    result = stack.deploy(workers(2)).failed("workers/1", "status ERROR", "server_replace")
    assert "workers/0" not in result.message and result.writes == []
    assert ids(project) == before and project.servers()["n1"]["status"] == "ERROR"


def test_rolling_update_keeps_members_in_service(stack, project):
    def template(version):
        template = workers(
            3, server("n%index%", user_data=version, metadata={"lab_boot_seconds": str(project.seconds(3, 0.2))})
        )
        template["resources"]["workers"]["update_policy"] = {
            "rolling_update": {"max_batch_size": 1, "min_in_service": 2}
        }
        return template

    def count_serving():
        serving.append(sum(found["status"] == "ACTIVE" and bool(found["addresses"]) for found in project.all_servers()))

    stack.deploy(template("one")).succeeded()
    serving, before = [], {name: project.interfaces(name) for name in ids(project)}
    with project.watching(count_serving):
        stack.deploy(template("two")).succeeded()
    assert min(serving) >= 2
    assert {project.user_data(server_id) for server_id in ids(project).values()} == {"two"}
    assert {name: project.interfaces(name) for name in ids(project)} == before


def test_scale_needs_no_template_and_outlives_a_rerun(stack, project):
    stack.deploy(workers(2)).succeeded()
    assert stack.call("stack_scale", group="workers", count=4).succeeded().actions() == {
        "workers/2": "create",
        "workers/3": "create",
    }
    stack.call("stack_scale", group="workers", count=4).unchanged()
    stack.deploy(workers(2)).unchanged()
    stack.deploy(workers(3)).succeeded()
    assert sorted(ids(project)) == ["n0", "n1", "n2"]


@pytest.mark.lab_smoke
def test_removing_one_member_twice_removes_one(stack, project):
    stack.deploy(workers(3)).succeeded()
    before = ids(project)
    remove = ["1", before.pop("n1")]
    stack.call("stack_scale", group="workers", remove=remove).succeeded()
    stack.call("stack_scale", group="workers", remove=remove).unchanged()
    stack.call("stack_scale", group="workers", remove=["typo"]).failed("typo")
    assert ids(project) == before


def test_scaling_policy_stays_within_the_group_limits(stack, project):
    stack.deploy(
        hot(
            pool=resource("Heat::AutoScalingGroup", min_size=1, max_size=3, resource=server(None)),
            more=resource(
                "Heat::ScalingPolicy",
                auto_scaling_group_id=ref("pool"),
                adjustment_type="change_in_capacity",
                scaling_adjustment=5,
            ),
        )
    ).succeeded()
    assert len(ids(project)) == 1
    stack.call("stack_scale", policy="more").succeeded()
    assert len(ids(project)) == 3
    stack.call("stack_scale", group="pool", count=4).failed("max_size")
