"""Template diff, approval and drift."""

from tests.support.hot import SITE_COUNTS, hot, param, ref, resource, server, site
from tests.support.project import until


def test_diff_names_the_property_that_forces_a_replacement(stack):
    stack.deploy(site()).succeeded()
    diff = stack.call("stack_diff", **stack.inputs(site(key_name=None, metadata={"a": "b"}))).unchanged()
    [web] = [change for change in diff.returned["changes"] if change["address"] == "web"]
    assert (web["action"], web["type"], web["data_loss"]) == ("replace", "OS::Nova::Server", True)
    assert {item["name"]: item["forces_replacement"] for item in web["properties"]} == {
        "key_name": True,
        "metadata": False,
    }
    assert set(diff.actions()) == {"web", "mount"}


def test_diff_of_two_files_needs_no_cloud(stack, project):
    base = stack.inputs(site())["template"]
    diff = stack.call(
        "stack_diff", name=None, cloud="no-such-cloud", base_template=base, **stack.inputs(site(flavor="m1.small"))
    ).succeeded()
    assert diff.actions() == {"web": "update"}
    assert project.calls() == []


def test_only_the_approved_plan_is_applied(stack, project):
    def sized(flavor, **more):
        return hot(web=server("web", flavor=flavor), **more)

    stack.deploy(sized("m1.tiny")).succeeded()
    digest = stack.call("stack_diff", **stack.inputs(sized("m1.small"))).succeeded().returned["plan_digest"]
    assert stack.deploy(sized("m1.medium"), plan_digest=digest).failed("plan").writes == []
    stack.deploy(sized("m1.small"), plan_digest=digest).succeeded()
    assert project.servers()["web"]["flavor"]["original_name"] == "m1.small"


def test_protected_resource_is_not_replaced(stack):
    stack.deploy(site(), protect=["web"]).succeeded()
    assert stack.deploy(site(key_name=None)).failed("web", "key_name").writes == []
    assert stack.delete().failed("web", "protect").writes == []
    stack.deploy(site(), protect=[]).succeeded()


def test_server_deleted_by_hand_comes_back_on_its_port(stack, project):
    stack.deploy(site()).succeeded()
    before = project.interfaces("web")
    project.cloud.compute.delete_server(project.servers()["web"]["id"])
    until(lambda: not project.servers() and project.volumes()[0]["status"] == "available")
    stack.deploy(site()).succeeded()
    assert project.counts() == SITE_COUNTS
    assert project.interfaces("web") == before and project.volumes()[0]["status"] == "in-use"


def test_rule_added_by_hand_is_taken_out_only_on_request(stack, project):
    template = hot(firewall=resource("Neutron::SecurityGroup", name="fw", rules=[{"protocol": "icmp"}]))
    stack.deploy(template).succeeded()
    [before] = project.network("security_groups", name="fw")
    project.cloud.network.create_security_group_rule(
        security_group_id=before["id"], direction="ingress", protocol="tcp"
    )
    stack.deploy(template).unchanged()
    stack.deploy(template, drift="strict").succeeded()
    [after] = project.network("security_groups", name="fw")
    assert sorted(r["id"] for r in after["security_group_rules"]) == sorted(
        r["id"] for r in before["security_group_rules"]
    )


def test_parameters_change_without_the_template(stack, project):
    parameters = {"size": {"type": "string"}, "name": {"type": "string"}}
    stack.deploy(
        hot(parameters=parameters, web=server(param("name"), flavor=param("size"))),
        parameters={"size": "m1.tiny", "name": "web"},
    ).succeeded()
    assert stack.call("stack", parameters={"size": "m1.small"}).succeeded().actions() == {"web": "update"}
    assert project.servers()["web"]["flavor"]["original_name"] == "m1.small"


def test_renamed_resource_is_moved_not_rebuilt(stack, project):
    stack.deploy(hot(web=server("web"))).succeeded()
    before = project.inventory()
    renamed = hot(frontend=server("web"), outputs={"id": ref("frontend")})
    outputs = stack.deploy(renamed, moved={"web": "frontend"}).succeeded().outputs
    assert project.inventory() == before and [outputs["id"]] == before["servers"]
    stack.deploy(renamed, moved={"web": "frontend"}).unchanged()


def test_hidden_parameter_is_never_printed(playbook, project):
    def deploy(password, *flags):
        template = hot(
            parameters={"password": {"type": "string", "hidden": True}},
            web=server("web", user_data={"str_replace": {"template": "pw=PW", "params": {"PW": param("password")}}}),
        )
        return playbook.deploy(
            template, {"parameters": {"password": password}}, flags=("--diff", "-vvv", *flags)
        ).succeeded()

    runs = [
        deploy("first-s3cret"),
        deploy("second-s3cret", "--check"),
        playbook.call("stack_info", flags=("-vvv",)).succeeded(),
    ]
    assert project.user_data(project.servers()["web"]["id"]) == "pw=first-s3cret"
    assert runs[1].actions() == {"web": "replace"}
    assert not [run for run in runs if "s3cret" in run.printed + str(run.returned)]
