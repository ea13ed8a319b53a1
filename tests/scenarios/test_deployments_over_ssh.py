"""The engine's side of `deployments: ssh`. The roles' side is tested on real guests, in tests/guests."""

import json

import pytest

from tests.support.agents import ALWAYS, OverSsh, deployment, failing_after, node, script, site
from tests.support.hot import attr, group, hot, param, resource
from tests.support.signals import containers


@pytest.fixture
def ssh(stack):
    return OverSsh(stack)


def test_independent_configs_share_a_pause_and_outputs_feed_the_rest(stack, project, ssh):
    def template(word):
        more = {
            "db": node("db", user_data_format="RAW"),
            "beside": deployment("db"),
            "use": deployment("db", values={"word": attr("install", "said")}),
            "net": resource("Neutron::Net", name=attr("use", "said")),
        }
        return site({"user_data": "own"}, values={"word": word}, more=more)

    plan = stack.call("stack_diff", **stack.inputs(template("one")), deployments="ssh").succeeded().returned
    assert plan["pauses"] == 2 and "Over SSH" in plan["plan"]
    ssh.deploy(template("one")).succeeded()
    assert ssh.rounds == [["CREATE beside", "CREATE install one"], ["CREATE use said of web one"]]
    assert project.user_data(project.servers()["web"]["id"]) == "own" and containers(project) == []
    stack.deploy(template("one")).unchanged()
    assert ssh.deploy(template("two"), deployments=None).succeeded().outputs == {"said": "said of web two"}
    assert ssh.rounds[2:] == [["UPDATE install two"], ["UPDATE use said of web two"]]
    assert [each["name"] for each in project.network("networks")] == ["said of db said of web two"]
    stack.deploy(template("two")).unchanged()


def test_pause_is_not_passed_without_replies_and_a_relaunch_repeats_nothing(stack, ssh):
    template = site(values={"word": param("secret")})
    template["parameters"] = {"secret": {"type": "string", "hidden": True, "default": "very-s3cret"}}
    template["outputs"] = {}
    first = stack.deploy(template, deployments="ssh", flags=("-vvv", "--diff")).succeeded()
    assert first.returned["paused"]["reason"] == "deployments" and "s3cret" not in first.printed
    stack.deploy(template, resume=first.returned["paused"]["token"]).failed("install has not been run", "roles")
    ssh.run_due(store=False)
    ssh.deploy(template).succeeded()
    assert ssh.journal("web") == ["CREATE install very-s3cret"]


def test_failure_is_rolled_back_with_the_old_inputs(stack, project, ssh):
    ssh.deploy(site(values={"word": "one"})).succeeded()
    more = {"extra": deployment(actions=ALWAYS)}
    failure = ssh.deploy(site(values={"word": "two", "exit": "9", "stderr": "no room"}, more=more))
    failure.failed("install", "UPDATE failed on web", "status 9", "no room", "rolled back")
    assert ssh.rounds[1:] == [["CREATE extra", "UPDATE install two"], ["UPDATE install one"], ["DELETE extra"]]
    again = stack.deploy(site(values={"word": "one"})).unchanged()
    assert again.outputs == {"said": "said of web one"} and again.returned["owed_deployments"] == 0


def test_failure_of_what_a_rollback_left_is_told(stack, ssh):
    ssh.deploy(site(values={"exit_on_UPDATE": "4"})).succeeded()
    token = stack.deploy(site(values={"word": "two"})).returned["paused"]["token"]
    assert token and stack.call("stack_rollback").succeeded().returned["owed_deployments"] == 1
    ssh.run_due().failed("install: the UPDATE of the rollback failed", "status 4")


@pytest.mark.parametrize("values", [{"mute": True}, {"exit": "1"}], ids=["unreachable", "failing"])
def test_failed_run_that_stays_runs_anew_when_it_is_repeated(stack, ssh, values):
    for _ in range(2):
        ssh.deploy(site(values=values), rollback=False).failed("CREATE failed on web")
    ssh.deploy(site(actions=ALWAYS)).succeeded()
    assert ssh.journal("web") == ["CREATE install"] * 3
    ssh.call(state="absent").succeeded()


def test_delete_actions_run_in_reverse_order_while_the_server_is_there(stack, project, ssh):
    ssh.deploy(site(actions=ALWAYS, more={"later": deployment(after=["install"], actions=ALWAYS)})).succeeded()
    assert stack.delete().succeeded().returned["pauses"] == 2 and list(project.servers()) == ["web"]
    ssh.call(state="absent").succeeded()
    assert ssh.rounds[2:] == [["DELETE later"], ["DELETE install"]] and project.servers() == {}


def test_failed_delete_action_keeps_its_deployment(stack, project, ssh):
    ssh.deploy(site(values={"exit_on_DELETE": "2"}, actions=ALWAYS)).succeeded()
    ssh.deploy(hot(web=node("web"))).failed("DELETE failed on web", "rolled back")
    for _ in range(2):
        ssh.call(state="absent").failed("DELETE failed on web", "stop the server first")
    assert ssh.journal("web") == ["CREATE install", "DELETE install", "CREATE install", *["DELETE install"] * 2]
    project.cloud.compute.delete_server(project.servers()["web"]["id"])


def test_each_batch_is_configured_before_it_is_checked(stack, project, ssh):
    member = hot(
        parameters={"release": {"type": "string"}, "name": {"type": "string"}},
        web=node(param("name"), user_data=param("release")),
        config=script(),
        install=deployment(values={"word": param("name")}, actions=ALWAYS),
    )

    def inputs(release):
        pool = group(2, resource("member.yaml", release=release, name="n%index%"))
        return stack.inputs(hot(pool=pool), files={"member.yaml": member})

    ssh.call(**inputs("one"), deployments="ssh").succeeded()
    options, story = inputs("two") | {"serial": 1, "pause": ["batches"]}, []
    paused = stack.call("stack", **options).succeeded().returned["paused"]
    while paused:
        story.append((paused["reason"], paused["batch"]))
        ssh.run_due()
        paused = stack.call("stack", **options, resume=paused["token"]).succeeded().returned["paused"]
    assert story == [("batches", 0), ("deployments", 0), ("batches", 1), ("deployments", 1), ("batches", 2)]
    ssh.call("stack_scale", group="pool", count=3).succeeded()
    ssh.call("stack_scale", group="pool", count=2).succeeded()
    ssh.call("server_replace", server="pool/0/web").succeeded()
    assert [" ".join(each).replace(" install", "") for each in ssh.rounds] == [
        *("CREATE n0 CREATE n1", "CREATE n0", "CREATE n1", "CREATE n2", "DELETE n2", "CREATE n0")
    ]
    ssh.call(state="absent").succeeded()


def test_rollback_of_a_replacement_runs_nothing_and_a_return_to_a_revision_pauses(stack, project, ssh):
    ssh.deploy(site(values={"word": "one"})).succeeded()
    ssh.deploy(site({"user_data": "new"}, values={"word": "one"}, more=failing_after("install"))).failed("broken")
    ssh.deploy(site(values={"word": "two"})).succeeded()
    assert ssh.call("stack_rollback", revision=1).succeeded().outputs == {"said": "said of web one"}
    assert ssh.journal("web") == ["CREATE install one", "UPDATE install two", "UPDATE install one"]


@pytest.mark.sandbox_only
def test_restore_pauses_for_what_has_changed_since_its_snapshot(stack, ssh):
    ssh.deploy(site(values={"word": "one"})).succeeded()
    stack.call("stack_snapshot", snapshot="monday").succeeded()
    ssh.deploy(site(values={"word": "two"})).succeeded()
    restored = ssh.call("stack_snapshot", snapshot="monday", state="restored").succeeded()
    assert restored.outputs == {"said": "said of web one"} and restored.writes == []
    assert ssh.journal("web") == ["CREATE install one", "UPDATE install two", "UPDATE install one"]


def test_component_and_deployed_server(stack, ssh):
    parts = [
        {"actions": ["UPDATE"], "tool": "script", "config": "#!u"},
        {"tool": "ansible", "actions": ["CREATE"], "config": "[]"},
    ]
    box = resource("Heat::DeployedServer", name="box.example")
    stack.deploy(
        hot(web=box, config=resource("Heat::SoftwareComponent", configs=parts), it=deployment()), deployments="ssh"
    )
    assert stack.call("stack_deployments").returned["work"][0]["host"] == "box.example"
    ssh.run_due().succeeded()
    [[entry]] = ssh.runs.values()
    assert (entry["group"], entry["config"]) == ("ansible", "[]") and "signal_id" not in json.dumps(entry)


def test_other_groups_are_refused(stack):
    template = site(config=script(group="puppet"))
    assert stack.deploy(template, deployments="ssh").failed("install", "not puppet").writes == []


def test_name_that_is_no_host_is_refused(stack):
    template = hot(web=resource("Heat::DeployedServer", name="-v"), config=script(), install=deployment())
    assert stack.deploy(template, deployments="ssh").failed("install", "the name of a host").writes == []
