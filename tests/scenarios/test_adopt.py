"""Stacks that real Heat built move over without a restart, and Heat lets go without harming them."""

import json
import time

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.operations.adopt import edits

from tests.ansible.plays import role
from tests.support import agents
from tests.support.hot import attr, group, hot, own_network, param, port, ref, resource, server, site
from tests.support.project import WRITE, until

lab_only = pytest.mark.lab_only
STRING, HIDDEN = {"type": "string"}, {"type": "string", "hidden": True}


class Heat:
    def __init__(self, project, name="legacy"):
        self.api, self.name, self.project_id = project.cloud.orchestration, name, project.id

    def stacks(self):
        """An admin's list holds every project's."""
        listed = self.api.get("/stacks", params={"show_nested": True}, raise_exc=True).json()["stacks"]
        return [each for each in listed if each.get("project", self.project_id) == self.project_id]

    def show(self):
        return self.api.get(f"/stacks/{self.name}", raise_exc=True).json()["stack"]

    @property
    def path(self):
        return f"/stacks/{self.name}/{self.show()['id']}"

    def deploy(self, template, files=None, expect="COMPLETE", **request):
        texts = {name: text if isinstance(text, str) else json.dumps(text) for name, text in (files or {}).items()}
        request |= {"template": template, "files": texts}
        if any(each["stack_name"] == self.name for each in self.stacks()):
            self.api.put(self.path, json=request, raise_exc=True)
            until(lambda: self.show()["updated_time"])
        else:
            self.api.post("/stacks", json=request | {"stack_name": self.name}, raise_exc=True)
        until(lambda: time.sleep(1) or not self.show()["stack_status"].endswith("IN_PROGRESS"), 300)
        stack = self.show()
        assert stack["stack_status"].endswith(expect), stack["stack_status_reason"]
        return {each["output_key"]: each["output_value"] for each in stack["outputs"]}

    def delete(self):
        self.api.delete(self.path, raise_exc=True)
        until(lambda: not self.stacks())


@pytest.fixture
def heat(project):
    return Heat(project)


def adopt(stack, *flags, **options):
    return stack.start("stack_adopt", flags, heat_stack="legacy", **options).finish()


def release(stack, project, heat, **options):
    """The log holds Heat's calls too. It may try to delete what is gone already."""
    before, began = project.snapshot(), time.time()
    adopt(stack, release=True, **options).succeeded()
    assert [call for call in project.calls(began) if WRITE.match(call["call"]) and call["status"] != 404] == []
    assert heat.stacks() == []
    assert project.snapshot() == before
    adopt(stack, release=True, **options).unchanged()


@lab_only
@pytest.mark.lab_smoke
def test_each_common_kind_is_taken_over_released_and_replaced(stack, project, heat):
    template = site(networks=[{"port": ref("port")}, {"network": "private"}, {"subnet": ref("subnet")}])
    template["resources"]["port"]["depends_on"] = ["subnet"]
    template["resources"]["token"] = resource("Heat::RandomString")
    template["outputs"] |= hot({"token": ref("token"), "id": param("OS::stack_id"), "name": param("OS::stack_name")})[
        "outputs"
    ]
    outputs = heat.deploy(template)
    before, interfaces = project.picture(), project.interfaces("web")

    preview = adopt(stack, "--check", "--diff", release=True).succeeded()
    assert preview.writes == [] and preview.returned["changed"] and set(preview.actions()) == set(template["resources"])
    assert stack.call("stack_info").returned["stacks"] == []
    adopt(stack, plan_digest="other").failed("approved")

    adopted = adopt(stack).succeeded()
    assert "destroys" in adopted.printed and adopted.outputs == outputs and adopted.returned["drift"] == []
    assert "destroys" in adopt(stack).unchanged().printed
    assert stack.deploy(template).unchanged().outputs == outputs
    release(stack, project, heat)
    assert project.picture() == before

    stack.call("server_replace", server="web").succeeded()
    assert project.interfaces("web") == interfaces and project.servers()["web"]["id"] != outputs["server"]
    stack.deploy(template).unchanged()


@lab_only
def test_playbooks_follow_the_guide(playbook, project, heat):
    template = hot(web=server("web"))
    heat.deploy(template)
    before = project.picture()
    assert role(playbook, "adopt", "--check", "--diff", heat_stack="legacy", release="").succeeded().writes == []
    assert "destroys" in role(playbook, "adopt", heat_stack="legacy", release="").succeeded().printed
    plan = role(playbook, "plan", template="shop.yaml", files={"shop.yaml": template}).succeeded()
    assert "No changes" in plan.printed
    role(playbook, "adopt", heat_stack="legacy", release="true").succeeded()
    assert heat.stacks() == [] and project.picture() == before


@lab_only
def test_groups_keep_their_members_and_neither_roll_nor_resize(stack, project, heat):
    def scaling(**more):
        return resource("Heat::AutoScalingGroup", min_size=1, max_size=4, resource=port(), **more)

    files = {
        "cell.yaml": hot(
            pool=scaling(desired_capacity=1, rolling_updates={"max_batch_size": 1}),
            grow=resource(
                "Heat::ScalingPolicy",
                auto_scaling_group_id=ref("pool"),
                adjustment_type="change_in_capacity",
                scaling_adjustment=1,
            ),
            outputs={"name": param("OS::stack_name")},
        )
    }

    def template(count, removed=()):
        ports = group(count, port(name="p%index%"), removal_policies=[{"resource_list": list(removed)}])
        return hot(
            ports=ports | {"update_policy": {"rolling_update": {"max_batch_size": 1}}},
            cell=resource("cell.yaml"),
            inline=resource("Heat::Stack", template=json.dumps(hot(port=port(name="inline")))),
            outputs={"refs": attr("ports", "refs"), "group": ref("ports"), "cell": attr("cell", "name")},
        )

    rules = {"cell": {"grow": {"restricted_actions": "update"}}, "ports": {"hooks": "pre-delete"}}
    heat.deploy(template(3), files)
    outputs = heat.deploy(template(2, ["1"]), files, environment={"resource_registry": {"resources": rules}})
    cell = next(each for each in heat.stacks() if each["stack_name"] == outputs["cell"])
    heat.api.post(f"/stacks/{cell['stack_name']}/{cell['id']}/resources/grow/signal", raise_exc=True)
    until(
        lambda: len(project.ports()) == 5 and all(each["stack_status"].endswith("COMPLETE") for each in heat.stacks())
    )
    time.sleep(3)
    stack.call("stack_adopt", heat_stack=cell["id"]).failed("nested")

    assert adopt(stack).succeeded().outputs == outputs
    assert stack.deploy(template(2), files=files).unchanged().outputs == outputs
    release(stack, project, heat)
    assert stack.call("stack_scale", group="ports", count=3).succeeded().actions() == {"ports/3": "create"}
    assert list(stack.call("stack_scale", policy="cell/grow").succeeded().actions().values()) == ["create"]
    stack.call("stack_rollback", revision=1).succeeded()
    assert len(project.ports()) == 5


@lab_only
def test_stack_that_was_changed_after_the_adoption_is_released(stack, project, heat):
    template = hot(
        **own_network(),
        web=server(None, networks=[{"subnet": ref("subnet")}]),
        disk=resource("Cinder::Volume", size=1),
        mount=resource("Cinder::VolumeAttachment", instance_uuid=ref("web"), volume_id=ref("disk")),
        spares=group(2, port()),
    )
    heat.deploy(template)
    adopt(stack).succeeded()
    stack.call("server_replace", server="web").succeeded()
    stack.call("stack_scale", group="spares", count=1).succeeded()
    release(stack, project, heat)
    stack.deploy(template).unchanged()


@lab_only
def test_heat_does_not_pass_on_an_attribute_that_changed_after_the_adoption(stack, project, heat):
    def pair(name):
        return {"one": port(name=name), "other": resource("Neutron::Net", name=attr("one", "name"))}

    def deploy(by, outer, inner):
        return by.deploy(hot(**pair(outer), nested=resource("pair.yaml")), files={"pair.yaml": hot(**pair(inner))})

    deploy(heat, "outer", "inner")
    adopt(stack).succeeded()
    deploy(stack, "outer-2", "inner-2").succeeded()
    adopt(stack, release=True).failed("read name of nested/one, which")
    deploy(stack, "outer-3", "inner").succeeded()
    project.cloud.network.put(
        f"/networks/{project.network('networks', name='outer-3')[0]['id']}", json={"network": {"name": "untouched"}}
    )
    release(stack, project, heat)


@lab_only
def test_other_types_are_taken_over_and_released(stack, project, heat):
    template = hot(
        **own_network(),
        router=resource("Neutron::Router"),
        gateway=resource("Neutron::RouterGateway", router_id=ref("router"), network="public"),
        interface=resource("Neutron::RouterInterface", router=ref("router"), subnet=ref("subnet")),
        route=resource(
            "Neutron::ExtraRoute",
            ["interface"],
            router_id=ref("router"),
            destination="10.9.0.0/24",
            nexthop="192.168.24.9",
        ),
        port=port(ref("net"), fixed_ips=[{"subnet": ref("subnet")}]),
        address=resource("Neutron::FloatingIP", floating_network="public"),
        link=resource(
            "Neutron::FloatingIPAssociation",
            ["interface", "gateway"],
            floatingip_id=ref("address"),
            port_id=ref("port"),
        ),
        firewall=resource("Neutron::SecurityGroup", rules=[{"direction": "egress", "protocol": "udp"}]),
        rule=resource("Neutron::SecurityGroupRule", security_group=ref("firewall"), protocol="icmp"),
        apart=resource("Nova::ServerGroup", policies=["anti-affinity"]),
        bucket=resource("Swift::Container"),
        pause=resource("Heat::Delay"),
        nothing=resource("Heat::None"),
        chain=resource("Heat::ResourceChain", resources=["OS::Heat::RandomString"]),
        outputs={"bucket": ref("bucket"), "route": ref("route"), "chain": attr("chain", "refs")},
    )
    outputs = heat.deploy(template)
    assert adopt(stack).succeeded().returned["drift"] == []
    release(stack, project, heat)
    assert stack.deploy(template).unchanged().outputs == outputs


@lab_only
def test_load_balancer_is_taken_over_and_released(stack, project, heat):
    if not any(each["type"] == "load-balancer" for each in project.cloud.service_catalog):
        pytest.skip("the lab runs without Octavia")
    template = hot(
        balancer=resource("Octavia::LoadBalancer", vip_subnet="private"),
        pool=resource("Octavia::Pool", loadbalancer=ref("balancer"), protocol="TCP", lb_algorithm="ROUND_ROBIN"),
        member=resource("Octavia::PoolMember", pool=ref("pool"), address="192.0.2.7", protocol_port=80),
    )
    heat.deploy(template)
    assert adopt(stack).succeeded().returned["drift"] == []
    release(stack, project, heat)
    stack.deploy(template).unchanged()


@lab_only
def test_server_outlives_its_image_and_keeps_its_config(stack, project, heat):
    image = project.upload_image("golden")
    template = hot(
        parameters={"image": STRING | {"constraints": [{"custom_constraint": "glance.image"}]}},
        script=resource("Heat::SoftwareConfig", config="#!/bin/true"),
        mime=resource("Heat::MultipartMime", parts=[{"config": ref("script")}]),
        web=server("web", image=param("image"), user_data=ref("mime")),
        booted=server("booted", image=None, block_device_mapping_v2=[ROOT_VOLUME]),
    )
    given = {"image": "golden"}
    heat.deploy(template, parameters=given)
    project.cloud.image.delete(f"/images/{image}", raise_exc=True)
    adopt(stack).succeeded()
    stack.deploy(template, parameters=given).unchanged()
    adopt(stack, release=True).failed("golden")
    image = project.upload_image("golden")
    stack.deploy(template, parameters=given).unchanged()
    release(stack, project, heat)
    stack.call("server_replace", server="web").succeeded()
    assert project.servers()["web"]["image"]["id"] == image
    assert "#!/bin/true" in project.user_data(project.servers()["web"]["id"])


ROOT_VOLUME = {"image": "cirros", "volume_size": 1, "boot_index": 0, "delete_on_termination": True}


@lab_only
def test_hidden_values_are_asked_for_and_verified(stack, project, heat):
    files = {"inner.yaml": hot(parameters={"inner": HIDDEN}, port=port(name=param("inner")))}
    template = hot(
        parameters={"password": HIDDEN, "unused": HIDDEN, "preset": HIDDEN | {"default": "as-written"}},
        value=resource("Heat::Value", value=param("password")),
        nested=resource("inner.yaml"),
    )
    given, environment = {"password": "hunter22", "unused": "anything"}, {"parameter_defaults": {"inner": "deep-down"}}
    heat.deploy(template, files, parameters=given, environment=environment)
    secrets = given | {"inner": "deep-down"}
    adopt(stack).failed("secret_parameters", "inner, password, unused")
    for name in ("password", "inner", "preset"):
        assert adopt(stack, secret_parameters=secrets | {name: "mistaken"}).failed(name).writes == []
    adopted = adopt(stack, "-vvv", "--diff", secret_parameters=secrets).succeeded()
    assert "confirms the value of unused." in adopted.printed and "hunter22" not in adopted.printed
    stack.deploy(template, environment, files, secret_parameters=given).unchanged()
    release(stack, project, heat)


@lab_only
def test_wait_condition_waits_again_only_for_a_new_server(stack, project, heat):
    script = '#!/bin/sh\n# lab guest\nSIGNAL --data-binary \'{"status": "SUCCESS", "data": "up"}\'\n'
    template = hot(
        handle=resource("Heat::WaitConditionHandle"),
        wait=resource("Heat::WaitCondition", handle=ref("handle"), timeout=120),
        web=server(
            "web", user_data={"str_replace": {"template": script, "params": {"SIGNAL": attr("handle", "curl_cli")}}}
        ),
        outputs={"said": attr("wait", "data")},
    )
    with project.guests():
        outputs = heat.deploy(template)
    adopt(stack).succeeded()
    assert stack.deploy(template).unchanged().outputs == outputs
    release(stack, project, heat)
    with project.guests():
        assert stack.call("server_replace", server="web").succeeded().actions() == {"web": "replace", "wait": "update"}
    assert "hearth-signals" in project.user_data(project.servers()["web"]["id"])


@lab_only
def test_what_cannot_be_taken_whole_is_refused(stack, project, heat):
    adopt(stack).failed("no stack 'legacy'")
    heat.deploy(hot(port=port(), signal=resource("Heat::DeployedServer"), plain=resource("Heat::None")))
    assert adopt(stack).failed("DeployedServer", "signal").writes == []
    heat.deploy(hot(port=port(), bad=resource("Heat::TestResource", fail=True)), expect="FAILED")
    assert adopt(stack).failed("UPDATE_FAILED").writes == []
    assert stack.call("stack_info").returned["stacks"] == []
    heat.delete()


@lab_only
def test_adoption_and_release_go_on_after_failures_but_not_after_heats_update(stack, project, heat):
    heat.deploy(hot(port=port(name="a")))
    project.cloud.network.put(f"/ports/{project.ports()[0]['id']}", json={"port": {"name": "drifted"}}, raise_exc=True)
    with project.faults({"call": "neutron PUT .*/ports/", "status": 403}):
        adopt(stack).failed("again")
    assert adopt(stack).succeeded().returned["changed"] and "hearth" in project.ports()[0]["description"]
    stack.call("stack_adopt", name="twin", heat_stack="legacy").failed("belongs to the stack 'app'")

    heat.deploy(hot(port=port(name="a"), more=port(name="b")))
    adopt(stack, release=True).failed("changed since")
    stack.call("stack", state="abandoned").succeeded()
    assert [each["address"] for each in adopt(stack).succeeded().returned["drift"]] == ["port"]
    with project.faults({"call": "heat PATCH", "status": 502, "after": True}, {"call": "heat DELETE", "status": 403}):
        adopt(stack, release=True).failed("403")
    release(stack, project, heat)


def test_name_that_holds_another_stack_is_refused(stack):
    stack.deploy(hot(port=port())).succeeded()
    assert adopt(stack, release=True).failed("exists already").writes == []


@pytest.mark.sandbox_only
def test_cloud_without_heat_is_explained(stack):
    assert adopt(stack).failed("Heat", "legacy").writes == []


def test_release_freezes_an_attribute_only_where_all_take_plain_text_from_it():
    def template(*path):
        return hot(user=port(name=attr("web", *path), dns_name=attr("web", "name")), outputs={"all": attr("web")})

    networks = {"private": ["10.0.0.7"]}
    frozen = edits.frozen(template("networks", "private", 0), "web", "networks", networks)
    assert frozen["resources"]["user"] == port(name="10.0.0.7", dns_name=attr("web", "name"))
    for path in [(), ("networks",), ("networks", param("which"), 0), (param("what"),)]:
        assert edits.frozen(template(*path), "web", "networks", networks) is None


def test_release_drops_only_what_would_make_heat_act():
    def template(policy, **size):
        pool = resource("Heat::AutoScalingGroup", min_size=1, max_size=3, resource=port(), **size)
        return hot(pool=pool, ports=group(2, port(replacement_policy=policy)))

    written = template("REPLACE_ALWAYS", desired_capacity=2)
    assert edits.calmed(written, resized=False) == template("AUTO", desired_capacity=2)
    assert edits.calmed(written, resized=True) == template("AUTO")
    assert edits.calmed_files({"a.yaml": json.dumps(template("AUTO")), "boot.sh": "#!/bin/sh"}, resized=True) == {}


@lab_only
def test_deployments_are_taken_over_without_running_again(stack, project, heat):
    def template(word="one"):
        answered = {"signal_transport": "TEMP_URL_SIGNAL", "actions": agents.ALWAYS}
        servers = {"a": ref("web")}
        more = {
            "all": resource("Heat::SoftwareDeploymentGroup", config=ref("config"), servers=servers, **answered),
            "never": agents.deployment(actions=["DELETE"], signal_transport="TEMP_URL_SIGNAL"),
            "net": resource("Neutron::Net", name=attr("install", "said")),
            "component": resource("Heat::SoftwareComponent", configs=[{"tool": "script", "actions": agents.ALWAYS}]),
            "part": agents.deployment(config="component", signal_transport="TEMP_URL_SIGNAL"),
        }
        web, outputs = {"software_config_transport": "POLL_TEMP_URL"}, {"all": attr("all", "said")}
        return agents.site(web, outputs=outputs, values={"word": word}, more=more, **answered)

    with agents.Agents(project) as playing:
        outputs = heat.deploy(template())
        adopted = adopt(stack).succeeded()
        assert adopted.outputs == outputs == {"all": {"a": "said of web"}} and "still poll Heat" in adopted.printed
        stack.deploy(template()).unchanged()
        release(stack, project, heat)
        assert sorted(playing.journal("web")) == ["CREATE a", "CREATE install one", "CREATE part"]
        assert stack.deploy(template("two")).failed("booted without the seed", "deployments: ssh").writes == []
        stack.deploy(template("two"), replace=["web"]).succeeded()
        assert sorted(playing.journal("web")) == ["CREATE a", "CREATE install two", "CREATE part"]
        stack.delete().succeeded()
