"""Software deployments by agents. A stand-in plays them here, and the real ones do in tests/guests."""

import email
import json

import pytest

from tests.sandbox.server import Sandbox
from tests.support.agents import ALWAYS, Agents, deployment, failing_after, inputs_of, node, script, seed_of, site
from tests.support.hot import attr, group, hot, param, ref, resource, server
from tests.support.project import Project, until
from tests.support.signals import containers, guest, guests, said, says
from tests.support.site import Site
from tests.support.stacks import InProcess


@pytest.fixture
def agents(project):
    with Agents(project) as playing:
        yield playing
    assert containers(project) == []


def test_outputs_feed_another_server_and_only_a_change_runs_again(stack, project, agents):
    def deploy(word):
        more = {"db": node("db"), "use": deployment("db", values={"word": attr("install", "said")})}
        return stack.deploy(site(values={"word": word}, more=more, outputs={"said": attr("use", "said")}))

    assert deploy("one").succeeded().outputs == {"said": "said of db said of web one"}
    deploy("one").unchanged()
    assert deploy("two").succeeded().actions() == {"install": "update", "use": "update"}
    assert agents.journal("web") == ["CREATE install one", "UPDATE install two"]
    assert agents.journal("db") == ["CREATE use said of web one", "UPDATE use said of web two"]


@pytest.mark.traits("rgw")
def test_ceph(stack, agents):
    assert stack.deploy(site(actions=ALWAYS)).succeeded().outputs == {"said": "said of web"}


def test_cloud_without_swift_boots_the_server_and_refuses_the_deployment(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with Sandbox(swift=False) as sandbox:
        project = Project(Site(sandbox))
        stack = InProcess(project, tmp_path)
        assert stack.deploy(site(), timeout=5).failed("no Swift temporary URLs", "deployments: ssh").writes == []
        stack.deploy(hot(web=node("web", user_data="own"))).succeeded()
        assert project.user_data(project.servers()["web"]["id"]) == "own"


def test_entry_has_heats_inputs_and_entries_are_in_the_order_of_their_names(stack, project, agents):
    inputs = [{"name": "port", "type": "Number", "default": "80"}, {"name": "on", "type": "Boolean"}, {"name": "s"}]
    more = {"first": deployment(name="a", after=["install"], signal_transport="NO_SIGNAL")}
    template = site(config=script(inputs=inputs), values={"on": True, "x": [1]}, name="b", more=more)
    made = stack.deploy(template).succeeded().returned
    id = project.servers()["web"]["id"]
    first, second = agents.document(agents.url(id))["deployments"]
    assert (first["name"], second["name"], second["group"]) == ("a", "b", "script")
    given = inputs_of(second)
    assert "temp_url_sig" in given.pop("deploy_signal_id") and "deploy_signal_id" not in inputs_of(first)
    assert given == {
        "port": "80",
        "on": "True",
        "s": None,
        "x": [1],
        "deploy_server_id": id,
        "deploy_action": "CREATE",
        "deploy_stack_id": f"app/{made['stack']['id']}",
        "deploy_resource_name": "install",
        "deploy_signal_transport": "CFN_SIGNAL",
        "deploy_signal_verb": "PUT",
    }
    stack.deploy(site(config=script(inputs=inputs), values={"on": True, "x": [1]}, name="b")).succeeded()
    assert [each["name"] for each in agents.document(agents.url(id))["deployments"]] == ["b"]


def test_actions_and_replace_on_change(stack, agents):
    config = script(inputs=[{"name": "word", "replace_on_change": True}, {"name": "other"}])

    def deploy(actions, **values):
        return stack.deploy(site(config=config, values=values, actions=actions)).succeeded()

    deploy(["CREATE", "DELETE"], word="one", other=1)
    assert deploy(["CREATE", "DELETE"], word="one", other=2).outputs == {"said": "said of web one"}
    assert deploy(["CREATE", "DELETE"], word="two", other=2).actions() == {"install": "replace"}
    assert agents.journal("web") == ["CREATE install one", "CREATE install two", "DELETE install one"]


def test_structured_deployments_and_components(stack, project, agents):
    parts = [{"actions": ["CREATE"], "tool": "script", "config": "#!/bin/sh"}, {"actions": ["DELETE"], "tool": "salt"}]
    nested = {"a": [{"get_input": "word"}, {"get_input": "absent"}], "b": {"get_input": "deploy_action"}}

    def template(**properties):
        return hot(
            web=node("web"),
            config=resource("Heat::StructuredConfig", group="hiera", config=nested),
            fill=deployment(kind="StructuredDeployment", values={"word": "hi"}, **properties),
            component=resource("Heat::SoftwareComponent", configs=parts),
            run=deployment(config="component", after=["fill"], actions=[]),
        )

    assert stack.deploy(template(input_values_validate="STRICT")).failed("fill", "input absent").writes == []
    stack.deploy(template()).succeeded()
    id = project.servers()["web"]["id"]
    stack.delete().succeeded()
    assert agents.journal(id) == ["CREATE fill hi", "CREATE run", "DELETE run"]
    filled, component, _ = agents.runs[id]
    assert filled["config"] == {"a": ["hi", None], "b": "CREATE"}
    assert (component["group"], [each["tool"] for each in component["config"]["configs"]]) == (
        "component",
        ["script", "salt"],
    )


@pytest.mark.parametrize("kind", ["SoftwareDeploymentGroup", "StructuredDeployments"])
def test_scaling_configures_only_the_members_that_come_and_go(stack, project, agents, kind):
    join = resource(f"Heat::{kind}", config=ref("config"), servers=attr("pool", "refs_map"), actions=ALWAYS)
    outputs = {key: attr("join", key) for key in ("said", "deploy_status_codes")}
    stack.deploy(hot(pool=group(1, node("n%index%")), config=script(), join=join, outputs=outputs)).succeeded()
    assert stack.call("stack_scale", group="pool", count=2).succeeded().outputs == {
        "said": {"0": "said of n0", "1": "said of n1"},
        "deploy_status_codes": {"0": 0, "1": 0},
    }
    second = project.servers()["n1"]["id"]
    stack.call("stack_scale", group="pool", count=1).succeeded()
    assert (agents.journal("n0"), agents.journal(second)) == (["CREATE 0"], ["CREATE 1", "DELETE 1"])


def test_rolling_update_of_a_group_stops_at_the_first_failure(stack, agents):
    def template(**values):
        servers = {"a": ref("a"), "b": ref("b")}
        join = resource("Heat::SoftwareDeploymentGroup", config=ref("config"), servers=servers, input_values=values)
        join["update_policy"] = {"rolling_update": {"max_batch_size": 1}}
        return hot(a=node("a"), b=node("b"), config=script(), join=join)

    stack.deploy(template(word="one")).succeeded()
    stack.deploy(template(word="two", exit="3")).failed("join/a", "status 3")
    assert agents.journal("a") == ["CREATE a one", "UPDATE a two", "UPDATE a one"]
    assert agents.journal("b") == ["CREATE b one"]
    stack.deploy(template(word="one")).unchanged()


def test_replacement_is_configured_anew_and_its_rollback_runs_nothing_on_the_old_server(stack, project, agents):
    stack.deploy(site({"user_data": "one"}, actions=ALWAYS)).succeeded()
    old = project.servers()["web"]["id"]
    stack.deploy(site({"user_data": "two"}, actions=ALWAYS, more=failing_after("install"))).failed("broken")
    assert project.servers()["web"]["id"] == old and len(containers(project)) == 1
    stack.deploy(site({"user_data": "one"}, actions=ALWAYS)).unchanged()
    stack.call("server_replace", server="web").succeeded()
    assert agents.journal(old) == agents.journal("web") == ["CREATE install"] and len(containers(project)) == 1


def test_rebuilt_server_is_configured_anew_in_the_templates_order(stack, project, agents):
    def deploy(image):
        more = {"later": deployment(name="a", after=["install"], actions=ALWAYS)}
        return stack.deploy(site({"image": image}, name="b", more=more))

    deploy("cirros").succeeded()
    image = project.upload_image("newer")
    assert deploy(image).succeeded().actions() == {"web": "rebuild", "install": "replace", "later": "replace"}
    assert agents.journal("web") == ["CREATE install", "CREATE later"] * 2
    deploy(image).unchanged()


def test_restored_disk_is_not_configured_anew(stack, agents):
    stack.deploy(site()).succeeded()
    stack.call("stack_snapshot", snapshot="monday").succeeded()
    assert stack.call("stack_snapshot", snapshot="monday", state="restored").succeeded().actions() == {"web": "rebuild"}
    stack.deploy(site()).unchanged()
    assert agents.journal("web") == ["CREATE install"]
    stack.delete().succeeded()


def test_failed_script_speaks_and_is_tried_again_only_when_asked(stack, project, agents):
    stack.deploy(hot(web=node("web"))).succeeded()
    noisy = "early\n" + "x\n" * 50 + "the table is \x1b[31mlocked"
    failure = stack.deploy(site(values={"exit": "73", "stderr": noisy})).failed("install", "on web", "status 73")
    assert "the table is \\u001b[31mlocked" in failure.message and "early" not in failure.message
    assert agents.document(agents.url(project.servers()["web"]["id"]))["deployments"] == []
    stack.deploy(site(values={"exit": "1"}, actions=ALWAYS), rollback=False).failed("status 1")
    stack.deploy(site(values={"word": "mended"})).succeeded()
    assert agents.journal("web") == ["CREATE install", "CREATE install", "CREATE install mended"]


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ('{"oops": "", "deploy_status_code": 0}', "error output oops"),
        ("<html>", "not JSON"),
        ('{"said": NaN}', "not JSON"),
        ("[" * 30 + "]" * 30, "not a JSON object"),
        (None, "larger than 1 MiB"),
    ],
)
def test_reply_that_is_no_success(stack, agents, reply, words):
    config = script(outputs=["said", {"name": "oops", "error_output": True}])
    big = {"repeat": {"for_each": {"N": list("abcdefghijk")}, "template": "x" * 100_000}}
    stack.deploy(site(config=config, values={"reply": reply or {"list_join": ["", big]}})).failed("install", words)


def test_secrets_and_signal_urls_are_masked_in_a_reply(stack, agents):
    leak = {"list_join": [" ", [param("password"), "https://x/y?temp_url_sig=0123abcd&z"]]}

    def deploy(**values):
        template = site(
            values={"stdout": leak, "stderr": leak} | values, outputs={"out": attr("install", "deploy_stdout")}
        )
        template["parameters"] = {"password": {"type": "string", "hidden": True, "default": "very-s3cret"}}
        return stack.deploy(template, flags=("--diff", "-vvv"))

    runs = [deploy().succeeded(), deploy(exit="1").failed("status 1"), stack.call("stack_info", include=["events"])]
    assert runs[0].outputs == {"out": "****** https://x/y?temp_url_sig=******&z"}
    shown = "".join(run.printed + str(run.returned) for run in runs)
    assert "s3cret" not in shown and "0123abcd" not in shown


def test_timeout_names_the_server_and_the_cause_and_its_rollback_does_not_wait(stack, project, agents):
    stack.deploy(site(values={"word": "one"})).succeeded()
    failure = stack.deploy(site(values={"mute": True}), timeout=project.seconds(20, 2))
    failure.failed("install", "agent of web", "has answered before", "no hook for the group script", "rolled back")
    assert "did not wait for web" in failure.printed
    until(lambda: agents.journal("web") == ["CREATE install one", "UPDATE install", "UPDATE install one"])
    assert stack.deploy(site(values={"word": "one"})).unchanged().outputs == {"said": "said of web one"}


def test_failure_ends_the_wait_for_other_deployments(stack, project, agents):
    more = {"slow": deployment(values={"mute": True}, actions=ALWAYS)}
    stack.deploy(site(values={"exit": "1"}, more=more)).failed("install", "status 1", "rolled back")
    assert project.servers() == {}


def test_files_are_compared_with_no_cloud(stack):
    join = resource("Heat::SoftwareDeploymentGroup", config=ref("config"), servers={"a": ref("web")})
    base, target = (stack.inputs(site(values={"word": word}, more={"join": join}))["template"] for word in "ab")
    assert stack.call("stack_diff", base_template=base, template=target).succeeded().actions() == {"install": "update"}
    assert stack.call("template_info", name=None, template=target).succeeded().returned["unsupported"] == []


def test_failed_delete_action_keeps_the_server_until_that_is_stopped(stack, project, agents):
    stack.deploy(site(values={"exit_on_DELETE": "2"}, actions=ALWAYS)).succeeded()
    stack.delete().failed("DELETE failed on web", "stop the server first")
    project.cloud.compute.stop_server(project.servers()["web"]["id"])
    until(lambda: project.servers()["web"]["status"] == "SHUTOFF")
    assert "DELETE action was not run, as web is SHUTOFF" in stack.delete().succeeded().printed


def test_server_that_someone_deleted_leaves_no_container(stack, project, agents):
    stack.deploy(site(actions=ALWAYS)).succeeded()
    project.cloud.compute.delete_server(project.servers()["web"]["id"])
    until(lambda: not project.servers())
    stack.deploy(site(actions=ALWAYS)).succeeded()
    assert agents.journal("web") == ["CREATE install"] and len(containers(project)) == 1


@pytest.mark.parametrize(
    ("config", "web", "words"),
    [
        (script(group=None), {}, "has no group"),
        (script(group="scripts"), {}, "no hook for the group 'scripts'"),
        (script("echo hi"), {}, "does not begin with #!"),
        (script("#!/bin/sh\ncurl $deploy_auth_url"), {}, "deploy_auth_url"),
        (script(), {"networks": [{"allocate_network": "none"}]}, "web has no network"),
    ],
)
def test_plan_warns_of_what_would_hang(stack, config, web, words):
    assert words in stack.deploy(site(web, config), flags=("--check",)).succeeded().printed


@pytest.mark.parametrize(
    ("template", "words"),
    [
        (site({"user_data_format": "RAW"}), "user_data_format is not SOFTWARE_CONFIG"),
        (site({"user_data": "x" * 49_000}), "with the agent's seed"),
        (site({"user_data": '{"ignition": {"version": "3.0.0"}, "storage": []}'}), "`storage`"),
        (site(server="elsewhere"), "OS::Heat::DeployedServer"),
        (site(more={"net": resource("Neutron::Net", name=attr("install", "sad"))}), "no output 'sad'. Did you mean"),
        (
            hot(web=node("web"), it=resource("Heat::SoftwareDeployment", server=ref("web"), config="x")),
            "not a software",
        ),
        (hot(it=resource("Heat::SoftwareDeploymentGroup", servers={"a/b": "x"})), "hold a /"),
        (hot(it=resource("Heat::SoftwareComponent", configs=[{"tool": "script"}] * 2)), "same action"),
    ],
)
def test_refusals(stack, template, words):
    assert stack.deploy(template).failed(words, "main.yaml").writes == []


def test_server_without_a_seed_stays_and_refuses_a_deployment_until_it_is_replaced(stack, project, agents):
    stack.deploy(hot(web=server("web"))).succeeded()
    stack.deploy(hot(web=node("web"))).unchanged()
    assert stack.deploy(site()).failed("booted without the seed", "option replace", "deployments: ssh").writes == []
    stack.deploy(site(), replace=["web"]).succeeded()
    assert agents.journal("web") == ["CREATE install"]


def test_seed_goes_beside_the_users_own_data(stack, project, agents):
    parts = [{"config": "#cloud-config\n{}"}, {"config": "#!/bin/sh\necho é", "subtype": "x-shellscript"}]
    ignition = {"ignition": {"version": "3.0.0"}, "storage": {"files": [{"path": "/own"}]}}
    more = {
        "parts": resource("Heat::MultipartMime", parts=parts),
        "mime": node("mime", user_data=ref("parts")),
        "plain": node("plain", user_data="#!/bin/sh\r\nü"),
    }
    more["plain"]["metadata"] = {"os-collect-config": {"polling_interval": 5}, "peer": ref("mime")}
    template = site({"user_data": json.dumps(ignition)}, more=more)
    assert "no effect" not in stack.deploy(template).succeeded().printed
    more["plain"]["metadata"]["peer"] = "other"
    assert stack.deploy(template).succeeded().writes == []
    sent = {name: project.user_data(found["id"]) for name, found in project.servers().items()}

    def own(name):
        listed = email.message_from_string(sent[name]).get_payload()[1:]
        return [(part.get_content_subtype(), part.get_payload(decode=True).decode()) for part in listed]

    assert own("mime") == [("plain", "#cloud-config\n{}"), ("x-shellscript", "#!/bin/sh\necho é")]
    assert own("plain") == [("plain", "#!/bin/sh\r\nü")]
    seed = seed_of(sent["plain"])
    assert (seed["peer"], seed["os-collect-config"]["polling_interval"]) == (project.servers()["mime"]["id"], 5)
    own_file, *seeds = json.loads(sent["web"])["storage"]["files"]
    assert own_file == {"path": "/own"} and [each["mode"] for each in seeds] == [0o640] * 2
    assert len({json.dumps(seed_of(text)) for text in sent.values()}) == 3


def test_deployed_server_polls_the_url_in_its_attribute(stack, agents):
    box = {"box": resource("Heat::DeployedServer", name="box")}
    settings = stack.deploy(hot(**box, outputs={"it": attr("box", "os_collect_config")})).succeeded().outputs["it"]
    agents.outside["box"] = settings["request"]["metadata_url"]
    template = hot(**box, config=script(), install=deployment("box"), outputs={"said": attr("install", "said")})
    assert stack.deploy(template).succeeded().outputs == {"said": "said of box"}


def test_server_takes_its_deployment_to_another_stack(stack, project, agents):
    stack.deploy(site(values={"word": "one"})).succeeded()
    other = InProcess(project, stack.scratch, "other")
    given = {address: {"stack": "app", "address": address} for address in ("web", "config", "install")}
    other.deploy(site(values={"word": "one"}), **{"import": given}).succeeded()
    stack.delete().succeeded()
    other.deploy(site(values={"word": "two"})).succeeded()
    assert agents.journal("web") == ["CREATE install one", "UPDATE install two"]
    assert len(agents.document(agents.url(project.servers()["web"]["id"]))["deployments"]) == 1
    other.delete().succeeded()


def test_suspend_and_resume_run_their_actions(stack, agents):
    more = {"quiet": deployment(actions=["SUSPEND"], after=["install"])}
    stack.deploy(site(actions=["SUSPEND", "RESUME"], more=more)).succeeded()
    for state in ("suspended", "resumed") * 2:
        stack.call("stack", state=state).succeeded()
    assert agents.journal("web") == ["SUSPEND quiet", "SUSPEND install", "RESUME install"] * 2


def test_swift_signal(stack, project):
    template = hot(
        handle=resource("Heat::SwiftSignalHandle"),
        web=guest("web", says(data="up")),
        ready=resource("Heat::SwiftSignal", handle=ref("handle"), timeout=120),
        outputs={"said": attr("ready", "data"), "url": attr("handle", "endpoint"), "ref": ref("handle")},
    )
    with guests(project):
        result = stack.deploy(template)
    assert said(result) == {"1": "up"} and result.outputs["url"] == result.outputs["ref"]
