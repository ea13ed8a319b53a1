"""Stacks that feed each other: previews with unknown outputs, their approval, and what is in the way of a delete."""

import json

import pytest

from tests.ansible.plays import EXAMPLES, check, start
from tests.support.hot import attr, group, hot, keypair, own_network, param, port, ref, resource, routed_network, server
from tests.support.stacks import InProcess
from tests.sweeps.journeys import FULL

LATER = "(known after the run)"
CHECK = {"flags": ("--check", "--diff")}
LAN = hot(**own_network(), outputs={"net": ref("net"), "subnet": ref("subnet")})


def typed(**types):
    return {name: {"type": type} for name, type in types.items()}


ON_LAN = hot(
    parameters=typed(net="string", subnet="string") | {"note": {"type": "string", "default": "a"}},
    port=port(param("net"), fixed_ips=[{"subnet": param("subnet")}], name=param("note")),
)


@pytest.fixture
def lan(project, tmp_path):
    return InProcess(project, tmp_path, "lan")


@pytest.mark.parametrize(
    ("schema", "value", "shown"),
    [
        ({"type": "string", "constraints": [{"custom_constraint": "neutron.network"}]}, LATER, LATER),
        ({"type": "string", "constraints": [{"custom_constraint": "ip_addr"}]}, f"10.{LATER}", LATER),
        ({"type": "string", "hidden": True, "immutable": True}, LATER, LATER),
        ({"type": "number", "constraints": [{"range": {"min": 1}}]}, LATER, LATER),
        ({"type": "boolean"}, LATER, LATER),
        ({"type": "comma_delimited_list"}, ["a", LATER], ["a", LATER]),
        ({"type": "comma_delimited_list"}, f"a,{LATER}", LATER),
        ({"type": "json"}, {"a": [1, LATER]}, {"a": [1, LATER]}),
        ({"type": "json"}, {LATER: 1}, LATER),
    ],
)
def test_unknown_output_stays_unknown_in_a_preview_and_stops_a_run(stack, schema, value, shown):
    template = hot(parameters={"given": schema}, outputs={"given": param("given")})
    assert stack.deploy(template, parameters={"given": value}, **CHECK).succeeded().outputs == {"given": shown}
    assert stack.deploy(template, secret_parameters={"given": value}, **CHECK).succeeded().outputs == {"given": LATER}
    assert stack.deploy(template, parameters={"given": value}).failed("given", "preview of another stack").writes == []


def test_plan_that_lacked_outputs_approves_its_run_and_no_other(stack, lan, project):
    first = lan.deploy(LAN, **CHECK).succeeded()
    preview = stack.deploy(ON_LAN, parameters=first.outputs, **CHECK).succeeded()
    assert preview.actions() == {"port": "create"} and "the parameters net, subnet" in preview.printed
    digest = preview.returned["plan_digest"]
    outputs = lan.deploy(LAN, plan_digest=first.returned["plan_digest"]).succeeded().outputs
    assert lan.call("stack_info").returned["stacks"][0]["output_values"] == outputs

    other = ON_LAN | {"description": "edited"}
    assert stack.deploy(other, parameters=outputs, plan_digest=digest).failed("template").writes == []
    stack.deploy(ON_LAN, parameters=outputs | {"note": "b"}, plan_digest=digest).failed("a parameter differs")
    stack.deploy(ON_LAN, parameters=outputs, plan_digest=digest[:-6]).failed("not the approved plan")
    with project.faults({"call": "neutron POST .*/ports", "status": 400, "times": 99}):
        stack.deploy(ON_LAN, parameters=outputs, plan_digest=digest, rollback=False).failed("400")
    stack.deploy(ON_LAN, parameters=outputs, plan_digest=digest).succeeded()
    assert [each["network_id"] for each in project.ports()] == [outputs["net"]]

    # An output that turns out as it was: the replacement that was shown is not needed.
    again = stack.call("stack", parameters={"net": LATER}, **CHECK).succeeded()
    assert again.actions() == {"port": "replace"}
    stack.call("stack", parameters={"net": outputs["net"]}, plan_digest=again.returned["plan_digest"]).unchanged()
    stack.delete().succeeded()
    lan.delete().succeeded()


def test_outputs_that_lead_to_more_than_was_shown_are_refused(stack, project):
    template = hot(parameters=typed(size="number"), ports=group(param("size"), port()))
    preview = stack.deploy(template, parameters={"size": LATER}, **CHECK).succeeded()
    assert preview.actions() == {"ports/0": "create"} and "size is not known yet" in preview.printed
    approved = {"plan_digest": preview.returned["plan_digest"]}
    assert (
        stack.deploy(template, parameters={"size": 2}, **approved).failed("more than was shown at ports/1").writes == []
    )
    stack.deploy(template, parameters={"size": 1}, **approved).succeeded()

    optional = hot(parameters=typed(size="number"), ports=template["resources"]["ports"] | {"condition": "some"})
    optional["conditions"] = {"some": {"not": {"equals": [param("size"), 0]}}}
    approved = {"plan_digest": stack.deploy(optional, parameters={"size": LATER}, **CHECK).returned["plan_digest"]}
    stack.deploy(optional, parameters={"size": 0}, **approved).failed("more than was shown at ports/0")
    assert len(project.ports()) == 1


def test_unknown_external_id_is_previewed_and_approved(stack, lan):
    template = hot(
        parameters=typed(net="string"),
        net={"type": "OS::Neutron::Net", "external_id": param("net")},
        port=port(ref("net")),
        web=server("web", networks=[{"network": ref("net")}], metadata={"on": attr("net", "name")}),
    )
    preview = stack.deploy(template, parameters={"net": LATER}, **CHECK).succeeded()
    assert preview.actions() == {"port": "create", "web": "create"}
    net = lan.deploy(LAN).succeeded().outputs["net"]
    stack.deploy(template, parameters={"net": net}, plan_digest=preview.returned["plan_digest"]).succeeded()
    stack.delete().succeeded()
    lan.delete().succeeded()


def test_plan_of_a_delete_names_what_is_in_its_way(stack, lan, project):
    shared = routed_network() | {"wall": resource("Neutron::SecurityGroup"), "disk": resource("Cinder::Volume", size=1)}
    shared |= {"door": port(ref("net")), "own": port(ref("net"), security_groups=[ref("wall")])}
    given = lan.deploy(hot(**shared, outputs={name: ref(name) for name in ("net", "wall", "disk", "door")})).outputs
    alone = lan.delete(**CHECK).succeeded()
    assert alone.returned["notes"] == []
    stack.deploy(
        hot(
            web=server("web", networks=[{"port": given["door"]}]),
            guarded=port(security_groups=[given["wall"]]),
            mount=resource("Cinder::VolumeAttachment", instance_uuid=ref("web"), volume_id=given["disk"]),
            address=resource("Neutron::FloatingIP", floating_network="public", port_id=given["door"]),
            extra=resource("Neutron::Subnet", network=given["net"], cidr="fd00:5::/64", ip_version=6),
        )
    ).succeeded()
    stray = project.cloud.network.create_port(network_id=given["net"])
    preview = lan.call("stack_diff", state="absent").unchanged()
    for address, user in {"door": "web", "disk": "web", "wall": "guarded", "interface": "address"}.items():
        assert (
            f"Note: {address} cannot be deleted while it is used by {user} of the stack 'app'"
            in preview.returned["plan"]
        )
    assert "net takes with it extra of the stack 'app'" in preview.returned["plan"]
    assert f"net cannot be deleted while it is used by port {stray.id} (of no stack)." in preview.returned["notes"]

    project.cloud.network.delete_port(stray)
    stack.delete().succeeded()
    lan.delete(plan_digest=alone.returned["plan_digest"]).succeeded()


def test_failed_delete_names_a_stack_whose_state_it_cannot_read(stack, lan):
    stack.deploy(ON_LAN, parameters=lan.deploy(LAN).outputs, state_passphrase="sesame").succeeded()
    lan.delete().failed("net cannot be deleted while it is used by the stack 'app' (port ")
    stack.delete(state_passphrase="sesame").succeeded()
    lan.delete().succeeded()


def test_servers_tell_what_they_are_but_no_secret(stack, project):
    hidden = {"word": {"type": "string", "hidden": True}, "look": {"type": "string", "hidden": True}}
    metadata = {"role": "db", "dsn": {"list_join": ["", ["x:", param("word")]]}, "api_token": "written-out"}
    template = hot(
        parameters=hidden,
        db=server("db", metadata=metadata, tags=["blue", param("word")]),
        shy=server("shy", image=param("look"), metadata={"map_replace": [{"k": "v"}, {"keys": {"k": param("word")}}]}),
    )
    run = stack.deploy(template, parameters={"word": "opensesame", "look": "cirros-next"}).succeeded()
    db = project.servers()["db"]
    project.cloud.compute.set_server_metadata(db["id"], rack="7", copy="is opensesame", admin_pass="by-the-guest")
    [info] = stack.call("stack_info").succeeded().returned["stacks"]
    told = [[each[key] for key in ("metadata", "tags", "flavor", "image", "zone")] for each in info["servers"]]
    zone = db["OS-EXT-AZ:availability_zone"]
    assert told == [[{"role": "db", "rack": "7"}, ["blue"], "m1.tiny", "cirros", zone], [{}, [], "m1.tiny", None, zone]]
    assert run.returned["servers"][0]["metadata"] == {"role": "db"} and run.returned["servers"][0]["zone"] == zone


@pytest.mark.sandbox_only
def test_preview_finds_the_outputs_and_names_of_an_earlier_one(playbook, stack, lan, project):
    """Ends with the real run of both under the digests of the previews."""
    user = hot(
        parameters=typed(net="string")
        | {"key": {"type": "string", "constraints": [{"custom_constraint": "nova.keypair"}]}},
        web=server("web", key_name=param("key"), networks=[{"network": param("net")}]),
    )
    files = {
        "lan.yaml": hot(**own_network(), key=keypair(), outputs={"net": ref("net"), "key": ref("key")}),
        "app.yaml": user,
    }
    lookup = "{{ lookup('hearth.openstack.outputs', 'lan', previewed=true) }}"
    tasks = [
        {"hearth.openstack.stack_diff": {"name": "lan", "template": "lan.yaml"}},
        {"ansible.builtin.debug": {"msg": lookup.replace("true", "false")}, "ignore_errors": True, "register": "real"},
        check("real is failed", "'There is no stack' in real.msg"),
        {"hearth.openstack.stack_diff": {"name": "app", "template": "app.yaml", "parameters": lookup}},
    ]
    run = start(playbook, tasks, files=files).finish().succeeded()
    assert run.writes == [] and run.actions() == {"web": "create"}
    outputs = lan.deploy(files["lan.yaml"]).succeeded().outputs
    path = stack.folder() / "app.yaml"
    path.write_text(json.dumps(user, indent=1))
    stack.call("stack", template=str(path), parameters=outputs, plan_digest=run.returned["plan_digest"]).succeeded()
    assert project.servers()["web"]["key_name"] == "key"
    stack.delete().succeeded()
    lan.delete().succeeded()


def test_example_templates_are_previewed_together_and_deployed_as_approved(stack, project, tmp_path):
    network, data = (InProcess(project, tmp_path, name) for name in ("network", "data"))

    def run(options):
        def one(driver, **parameters):
            path = EXAMPLES / f"environments/{driver.name}.yaml"
            return driver.deploy(path, parameters=parameters, **options(driver.name)).succeeded()

        first = one(network, cidr="192.168.60.0/24")
        second = one(data, size=1, **first.outputs)
        third = one(stack, size=2, subnet=first.outputs["subnet"], database=f"pg://{second.outputs['address']}/shop")
        return {"network": first, "data": second, "app": third}

    plans = run(lambda name: CHECK)
    runs = run(lambda name: {"plan_digest": plans[name].returned["plan_digest"]})
    assert [each.actions() for each in runs.values()] == [each.actions() for each in plans.values()]
    assert len(runs["app"].outputs["addresses"]) == 2
    for each in (stack, data, network):
        each.delete().succeeded()


@pytest.mark.skipif(not FULL, reason="starts Ansible five times; set HEARTH_SWEEP=full")
def test_one_approval_builds_the_example_environment(playbook, project, tmp_path, monkeypatch):
    monkeypatch.setenv("ANSIBLE_SHOW_CUSTOM_STATS", "true")
    folder = EXAMPLES / "environments"

    def run(play, *flags, **values):
        (tmp_path / "vars.json").write_text(json.dumps({"stage": "staging"} | values))
        return playbook.command("ansible-playbook", str(folder / play), "-e", f"@{tmp_path}/vars.json", *flags)

    earlier = {"other": {"digest": "d", "text": "user_data: {{ undefined }}", "has_changes": False}}
    planned = run("stacks.yml", job="plan", hearth_plans=earlier).succeeded()
    artifacts = json.JSONDecoder().raw_decode(planned.printed.rpartition("RUN: ")[2])[0]
    plans = artifacts["hearth_plans"]
    assert planned.writes == [] and plans.keys() == {"other", "staging-network", "staging-data", "staging-app"}
    assert plans["other"] == earlier["other"] and plans["staging-app"]["has_changes"] is True
    assert (
        "no plan for the stack 'production-network'"
        in run("stacks.yml", job="deploy", **artifacts | {"stage": "production", "hearth_plan_digest": ""})
        .failed()
        .printed
    )

    run("stacks.yml", job="deploy", **artifacts).succeeded()
    printed = playbook.command("ansible-inventory", "-i", str(folder / "hearth.yml"), "--list").succeeded().printed
    groups = json.JSONDecoder().raw_decode(printed[printed.index("{\n") :])[0]
    assert [groups[name]["hosts"] for name in ("role_db", "role_web")] == [["staging-data.db"], ["staging-app.web.0"]]
    by_role = {each["metadata"]["role"]: each for each in project.all_servers()}
    [[address]] = by_role["db"]["addresses"].values()
    assert by_role["web"]["metadata"]["database"] == f"postgresql://{address['addr']}/shop"
    run("destroy.yml").succeeded()
