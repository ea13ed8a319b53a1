"""Who owns a group's size, who goes first, and how members roll."""

import pytest

from tests.support.hot import attr, group, hot, param, port, ref, resource, server


def workers(count, release="one", policy=None, **more):
    template = hot(workers=group(count, server("n%index%", user_data=release, **more)))
    if policy:
        template["resources"]["workers"]["update_policy"] = policy
    return template


def pool(adjustment_type="change_in_capacity", amount=1, size=None, **policy):
    return hot(
        pool=resource(
            "Heat::AutoScalingGroup", min_size=1, max_size=9, resource=resource("Heat::RandomString"), **(size or {})
        ),
        step=resource(
            "Heat::ScalingPolicy",
            auto_scaling_group_id=ref("pool"),
            adjustment_type=adjustment_type,
            scaling_adjustment=amount,
            **policy,
        ),
        outputs={"size": attr("pool", "current_size"), "url": attr("step", "signal_url")},
    )


def fewest_serving(project, act):
    serving = []
    with project.watching(lambda: serving.append(sum(each["status"] == "ACTIVE" for each in project.all_servers()))):
        result = act()
    return min(serving), result


@pytest.mark.parametrize(
    ("kind", "amount", "more", "size"),
    [
        ("exact_capacity", 7, {}, 7),
        ("change_in_capacity", -9, {}, 1),
        ("percent_change_in_capacity", 10, {}, 5),
        ("percent_change_in_capacity", -70, {}, 2),
        ("percent_change_in_capacity", 10, {"min_adjustment_step": 3}, 7),
    ],
)
def test_adjustment_types(stack, kind, amount, more, size):
    assert "stack_scale" in stack.deploy(pool(kind, amount, {"desired_capacity": 4}, **more)).succeeded().printed
    assert stack.call("stack_scale", policy="step").succeeded().outputs["size"] == size


def test_policy_rests_during_its_cooldown(stack):
    stack.deploy(pool(cooldown=600)).succeeded()
    assert stack.call("stack_scale", policy="step").succeeded().outputs["size"] == 2
    assert "cooldown" in stack.call("stack_scale", policy="step").unchanged().printed
    assert stack.deploy(pool(cooldown=600)).unchanged().outputs["size"] == 2
    assert stack.deploy(pool(cooldown=600), reset_sizes=True).succeeded().outputs["size"] == 1


def test_bad_requests_are_refused_before_any_write(stack):
    stack.deploy(workers(1)).succeeded()
    for words, options in {
        ("workers",): {"group": "worker", "count": 2},
        ("count",): {"group": "workers", "count": -1},
        ("count", "1.5"): {"group": "workers", "count": 1.5},
        ("limit",): {"group": "workers", "count": 10**9},
    }.items():
        assert stack.call("stack_scale", **options).failed(*words).writes == []


def test_size_from_a_parameter_that_others_use_is_not_scaled(stack):
    template = hot(
        parameters={"size": {"type": "number", "default": 1}},
        tokens=group(param("size"), resource("Heat::RandomString")),
        quorum=resource("Heat::Value", value=param("size")),
    )
    stack.deploy(template).succeeded()
    stack.call("stack_scale", group="tokens", count=2).failed("size", "parameters")


def test_shrinking_takes_the_failed_member_first(stack, project):
    stack.deploy(workers(3)).succeeded()
    project.admin.compute.reset_server_state(project.servers()["n0"]["id"], "error")
    stack.call("stack_scale", group="workers", count=3).failed("workers/0", "server_replace")
    assert stack.call("stack_scale", group="workers", count=2).succeeded().actions() == {"workers/0": "delete"}
    stack.deploy(workers(3)).unchanged()


def test_group_shrinks_after_a_growth_that_failed(stack, project):
    stack.deploy(workers(2)).succeeded()
    with project.faults({"call": "nova POST .*/servers$", "status": 403, "times": 99}):
        stack.deploy(workers(4), rollback=False).failed("403")
        stack.call("stack_scale", group="workers", count=1).succeeded()
    assert project.counts() == {"servers": 1, "ports": 1}


def test_remove_with_count_refills_under_a_new_name(stack, project):
    stack.deploy(workers(2)).succeeded()
    stack.call("stack_scale", group="workers", remove=["0"], count=2).succeeded()
    assert sorted(project.servers()) == ["n1", "n2"]


def test_temporary_member_keeps_the_group_in_service(stack, project):
    policy = {"rolling_update": {"max_batch_size": 1, "min_in_service": 2}}
    stack.deploy(workers(2, policy=policy)).succeeded()
    fewest, result = fewest_serving(project, lambda: stack.deploy(workers(2, "two", policy)).succeeded())
    assert fewest >= 2 and result.actions() == {"workers/0": "replace", "workers/1": "replace", "workers/2": "create"}
    assert project.counts() == {"servers": 2, "ports": 2}
    stack.deploy(workers(2, "two", policy)).unchanged()


def test_roll_needs_spare_quota_for_one_batch_only(stack, project):
    stack.deploy(workers(3)).succeeded()
    project.compute_quota(instances=4)
    assert stack.deploy(workers(3, "two")).failed("instances: 3 more needed, 1 free, limit 4").writes == []
    fewest, _ = fewest_serving(project, lambda: stack.deploy(workers(3, "two"), max_unavailable=1).succeeded())
    assert fewest >= 2


def test_failed_batch_stops_the_roll_and_the_rolled_member_comes_back(stack, project):
    stack.deploy(workers(3)).succeeded()
    last, interfaces = project.servers()["n2"]["id"], [project.interfaces(f"n{index}") for index in range(3)]
    with project.faults({"call": "nova POST .*/servers$", "status": 403, "skip": 1}):
        run = stack.deploy(workers(3, "two"), max_unavailable=1).failed("workers/1", "new id: workers/0")
    assert not [write for write in run.writes if last in write]
    assert {project.user_data(each["id"]) for each in project.all_servers()} == {"one"}
    assert [project.interfaces(f"n{index}") for index in range(3)] == interfaces


def started_before_another_ended(printed):
    lines = [line for line in printed.splitlines() if "OS::Nova::Server" in line]
    return ["creating" in line for line in lines] != [True, False] * (len(lines) // 2)


def test_batch_create_builds_one_batch_after_another(stack):
    assert not started_before_another_ended(
        stack.deploy(workers(3, policy={"batch_create": {"max_batch_size": 1}})).succeeded().printed
    )


def test_hard_anti_affinity_boots_one_member_at_a_time(stack, project, sandbox):
    template = workers(3, scheduler_hints={"group": ref("apart")}, metadata={"lab_boot_seconds": "0.1"})
    template["resources"]["apart"] = resource("Nova::ServerGroup")
    building = []

    def look(call):
        if str(call).startswith("nova POST") and str(call).endswith("/servers"):
            building.extend(each["name"] for each in project.all_servers() if each["status"] == "BUILD")

    with sandbox.tuned(hosts=3), sandbox.hooks(before=look):
        stack.deploy(template).succeeded()
    assert building == [] and len(project.servers()) == 3


def test_autoscaling_group_becomes_a_resource_group_and_back(stack, project):
    scaling = hot(pool=resource("Heat::AutoScalingGroup", min_size=1, max_size=3, resource=port()))
    stack.deploy(scaling).succeeded()
    stack.call("stack_scale", group="pool", count=3).succeeded()
    for template in (hot(pool=group(2, port())), scaling):
        stack.deploy(template).succeeded()
        assert project.counts() == {"ports": 2}
        stack.deploy(template).unchanged()


def test_removal_list_that_named_a_replaced_server_can_be_emptied(stack, project):
    def pool(*removed):
        policies = {"removal_policies": [{"resource_list": list(removed)}], "removal_policies_mode": "update"}
        return hot(pool=group(2, server("n%index%"), **policies))

    stack.deploy(pool()).succeeded()
    old = project.servers()["n0"]["id"]
    stack.call("server_replace", server=old).succeeded()
    assert [stack.deploy(each).succeeded().writes for each in (pool(old), pool())] == [[], []]
