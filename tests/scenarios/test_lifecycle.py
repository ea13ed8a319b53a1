"""Create, preview, update in place, delete."""

import json

import pytest

from tests.support.hot import SITE_COUNTS, attr, hot, param, port, ref, resource, server, site
from tests.support.project import until

pytestmark = pytest.mark.each_trait


@pytest.mark.lab_smoke
def test_create_then_rerun_changes_nothing(stack, project):
    outputs = stack.deploy(site()).succeeded().outputs
    web = project.servers()["web"]
    assert project.counts() == SITE_COUNTS
    assert (web["status"], web["id"], web["key_name"]) == ("ACTIVE", outputs["server"], "key")
    [address] = project.network("floatingips")
    assert (address["floating_ip_address"], address["fixed_ip_address"]) == (outputs["floating"], outputs["fixed"])
    assert [volume["status"] for volume in project.volumes()] == ["in-use"]
    assert stack.deploy(site()).unchanged().outputs == outputs


def test_floating_ip_waits_for_the_router_without_being_told(stack, project):
    template = site()
    del template["resources"]["address"]["depends_on"]
    with project.faults({"call": "neutron POST .*/routers", "delay": project.seconds(4, 0.3)}):
        stack.deploy(template).succeeded()
    assert project.counts() == SITE_COUNTS


def test_check_mode_predicts_the_run_and_writes_nothing(stack, project):
    preview = stack.deploy(site(), flags=("--check",)).succeeded()
    assert preview.returned["changed"] and preview.actions() == dict.fromkeys(site()["resources"], "create")
    assert {call["call"].split()[1] for call in project.calls()} <= {"GET", "HEAD"}
    assert list(project.cloud.object_store.containers()) == []
    assert stack.deploy(site()).succeeded().actions() == preview.actions()
    stack.deploy(site(), flags=("--check",)).unchanged()

    preview = stack.deploy(site(flavor="m1.small"), flags=("--check", "--diff")).succeeded()
    assert preview.writes == [] and preview.actions() == {"web": "update"}
    assert "m1.tiny" in preview.printed and "m1.small" in preview.printed
    assert stack.delete(flags=("--check",)).succeeded().actions() == dict.fromkeys(site()["resources"], "delete")
    assert project.counts() == SITE_COUNTS


def test_cloudformation_json_gains_a_port_and_a_server(stack, project):
    network, image = project.cloud.network.find_network("private").id, project.cloud.image.find_image("cirros").id
    flavor = project.cloud.compute.find_flavor("m1.tiny").id

    def cluster(*nodes):
        resources = {}
        for node in nodes:
            resources[f"{node}-port"] = {"Type": "OS::Neutron::Port", "Properties": {"network_id": network}}
            resources[node] = {
                "Type": "OS::Nova::Server",
                "Properties": {
                    "name": node,
                    "flavor": flavor,
                    "image": image,
                    "networks": [{"port": {"Ref": f"{node}-port"}}],
                },
            }
        return json.dumps({"AWSTemplateFormatVersion": "2010-09-09", "Resources": resources, "Outputs": {}})

    stack.deploy(cluster("one")).succeeded()
    before = project.servers()["one"]["id"], project.interfaces("one")
    stack.deploy(cluster("one", "two")).succeeded()
    assert (project.servers()["one"]["id"], project.interfaces("one")) == before
    assert len(project.interfaces("two")) == 1


def test_floating_ip_on_a_server_without_a_port_resource(stack, project):
    template = hot(
        web=server("web"),
        address=resource(
            "Neutron::FloatingIP", floating_network="public", port_id=attr("web", "addresses", "private", 0, "port")
        ),
    )
    stack.deploy(template).succeeded()
    assert [address["port_id"] for address in project.network("floatingips")] == [project.interfaces("web")[0][0]]


def test_name_metadata_flavor_and_image_change_in_place(stack, project):
    stack.deploy(hot(web=server("web", metadata={"tier": "a", "old": "x"}))).succeeded()
    before = project.servers()["web"]["id"], project.interfaces("web")
    stack.deploy(hot(web=server("www", metadata={"tier": "b"}, flavor="m1.small", image="cirros-next"))).succeeded()
    www = project.servers()["www"]
    assert (www["id"], project.interfaces("www")) == before
    assert (www["status"], www["flavor"]["original_name"]) == ("ACTIVE", "m1.small")
    assert www["image"]["id"] == project.cloud.image.find_image("cirros-next").id
    assert www["metadata"]["tier"] == "b" and "old" not in www["metadata"]


def test_stopped_server_is_resized_and_stays_stopped(stack, project):
    stack.deploy(hot(web=server("web"))).succeeded()
    project.cloud.compute.stop_server(project.servers()["web"]["id"])
    until(lambda: project.servers()["web"]["status"] == "SHUTOFF")
    stack.deploy(hot(web=server("web", flavor="m1.small"))).succeeded()
    web = project.servers()["web"]
    assert (web["status"], web["flavor"]["original_name"]) == ("SHUTOFF", "m1.small")


def test_id_in_place_of_a_name_is_no_change(stack, project):
    def template(network, image):
        return hot(port=port(network), web=server("web", image=image, networks=[{"port": ref("port")}]))

    stack.deploy(template("private", "cirros")).succeeded()
    ids = project.cloud.network.find_network("private").id, project.cloud.image.find_image("cirros").id
    assert stack.deploy(template(*ids)).succeeded().writes == []


def test_retired_image_blocks_nothing(stack, project):
    image = project.upload_image("monthly")
    stack.deploy(hot(web=server("web", image="monthly"))).succeeded()
    before = project.servers()["web"]["id"]
    project.cloud.image.delete_image(image)
    stack.deploy(hot(web=server("web", image="monthly", metadata={"a": "b"}))).succeeded()
    assert project.servers()["web"]["id"] == before


def test_one_security_group_gives_way_to_another(stack, project):
    def template(name):
        return hot(**{name: resource("Neutron::SecurityGroup", name=name)}, port=port(security_groups=[ref(name)]))

    stack.deploy(template("old")).succeeded()
    [before] = project.ports()
    stack.deploy(template("new")).succeeded()
    [after], [new] = project.ports(), project.network("security_groups", name="new")
    assert (after["id"], after["security_groups"]) == (before["id"], [new["id"]])
    assert project.network("security_groups", name="old") == []


def test_nested_templates_with_a_registry_and_defaults(stack, project):
    node = hot(
        parameters={"name": {"type": "string"}, "size": {"type": "string", "default": "m1.tiny"}},
        box=server(param("name"), flavor=param("size"), user_data={"get_file": "boot.txt"}),
        outputs={"ip": attr("box", "first_address"), "OS::stack_id": ref("box")},
    )
    template = hot(
        db={"type": "My::Node", "properties": {"name": "db"}}, outputs={"ip": attr("db", "ip"), "id": ref("db")}
    )
    environment = {"resource_registry": {"My::Node": "lib/node.yaml"}, "parameter_defaults": {"size": "m1.small"}}
    outputs = (
        stack.deploy(template, environment, {"lib/node.yaml": node, "lib/boot.txt": "{{ as typed }}"})
        .succeeded()
        .outputs
    )
    db = project.servers()["db"]
    assert outputs == {"ip": project.interfaces("db")[0][2][0], "id": db["id"]}
    assert (db["flavor"]["original_name"], project.user_data(db["id"])) == ("m1.small", "{{ as typed }}")


def test_mistakes_are_named_before_any_write(stack):
    for words, template in {
        ("web", "flavour"): hot(port=port(), web=server("web", flavour="m1.tiny")),
        ("web", "no-such-image"): hot(port=port(), web=server("web", image="no-such-image")),
        ("nowhere",): hot(port=port(), web=server("web", networks=[{"port": ref("nowhere")}])),
        ("size",): hot(parameters={"size": {"type": "string"}}, port=port(), web=server("web", flavor=param("size"))),
        ("fixed_ips[0] needs subnet or ip_address",): hot(port=port(), blank=port(fixed_ips=[{"ip_address": ""}])),
        ("chicken", "egg"): hot(chicken=port(name=ref("egg")), egg=port(name=ref("chicken"))),
    }.items():
        assert stack.deploy(template).failed(*words).writes == []


def test_name_is_not_taken_for_the_id_of_another_kind(stack, project):
    key = resource("Nova::KeyPair", name="private")
    stack.deploy(hot(key=key, port=resource("Neutron::Port", ["key"], network="private"))).succeeded()
    assert len(project.ports()) == 1
