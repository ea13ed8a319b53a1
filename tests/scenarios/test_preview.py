"""The preview shows every change and no false one, and drift is told from intent."""

import json
import re

import pytest

from tests.support.hot import attr, group, hot, own_network, param, port, ref, resource, server, site


def firewall(*rules):
    return hot(firewall=resource("Neutron::SecurityGroup", rules=list(rules)))


def on_own_network(**properties):
    six = resource("Neutron::Subnet", network=ref("net"), cidr="2001:db8::/64", ip_version=6)
    return hot(**own_network(), six=six, port=port(ref("net"), **properties))


def name_servers(*addresses):
    return hot(
        net=resource("Neutron::Net"),
        subnet=resource("Neutron::Subnet", network=ref("net"), cidr="10.9.0.0/24", dns_nameservers=list(addresses)),
    )


ALIKE = {
    "address order and case": (
        on_own_network(
            fixed_ips=[{"ip_address": "192.168.24.9"}, {"ip_address": "2001:DB8::0A"}], mac_address="FA:16:3E:00:00:0A"
        ),
        on_own_network(
            fixed_ips=[{"ip_address": "2001:db8::a"}, {"ip_address": "192.168.24.9"}], mac_address="fa:16:3e:00:00:0a"
        ),
    ),
    "full port range": (
        firewall({"protocol": "tcp", "port_range_min": 1, "port_range_max": 65535}),
        firewall({"protocol": 6}),
    ),
    "rule order": (
        firewall({"protocol": "tcp"}, {"protocol": "udp"}),
        firewall({"protocol": "udp"}, {"protocol": "tcp"}),
    ),
    "defaults written out": (
        hot(port=port()),
        hot(port=port(admin_state_up="true", port_security_enabled=True, security_groups=["default"])),
    ),
    "json": (site(), json.dumps(site())),
    "the only network, named": (hot(web=server("web", networks=None)), hot(web=server("web"))),
}


@pytest.mark.parametrize("case", ALIKE)
def test_no_false_change(stack, case):
    first, second = ALIKE[case]
    stack.deploy(first).succeeded()
    assert stack.deploy(second).unchanged().actions() == {}
    stack.deploy(first).unchanged()


def test_order_counts_in_name_servers_and_an_empty_list_is_not_an_omitted_one(stack, project):
    stack.deploy(name_servers("192.0.2.1", "192.0.2.2")).succeeded()
    assert stack.deploy(name_servers("192.0.2.2", "192.0.2.1")).succeeded().actions() == {"subnet": "update"}
    for groups, count in (({}, 1), ({"security_groups": []}, 0), ({}, 1)):
        stack.deploy(hot(port=port(**groups))).succeeded()
        assert [len(each["security_groups"]) for each in project.ports()] == [count]


def test_image_uploaded_anew_rebuilds_nothing_and_serves_a_replacement(stack, project):
    parameters = {
        "image": {"type": "string", "default": "monthly", "constraints": [{"custom_constraint": "glance.image"}]}
    }
    template = hot(parameters=parameters, web=server("web", image=param("image")))
    old = project.upload_image("monthly")
    stack.deploy(template).succeeded()
    project.cloud.image.delete_image(old)
    stack.deploy(template).unchanged()
    new = project.upload_image("monthly")
    stack.deploy(template).unchanged()
    stack.call("server_replace", server="web").succeeded()
    assert project.servers()["web"]["image"]["id"] == new


def test_run_does_less_when_an_unknown_turns_out_as_it_was(stack, project):
    def template(salt):
        blank = {"str_replace": {"template": "same", "params": {"unused": ref("token")}}}
        return hot(token=resource("Heat::RandomString", salt=salt), web=server("web", user_data=blank))

    stack.deploy(template("a")).succeeded()
    assert stack.deploy(template("b")).succeeded().writes == []


def test_neighbour_that_reads_an_address_outlives_a_replacement(stack):
    def template(release):
        return hot(db=server("db", user_data=release), web=server("web", user_data=attr("db", "first_address")))

    stack.deploy(template("one")).succeeded()
    assert stack.deploy(template("two")).succeeded().actions() == {"db": "replace"}


def test_files_compare_through_attributes_groups_and_configs(stack):
    def template(count, text):
        config = resource("Heat::SoftwareConfig", config=text)
        neighbour = server("app", user_data=attr("port", "fixed_ips", 0, "ip_address"))
        return hot(
            port=port(), app=neighbour, config=config, nodes=group(count, server("n%index%", user_data=ref("config")))
        )

    def compare(base, target):
        options = {"name": None, "cloud": "none", "base_template": stack.inputs(base)["template"]}
        return stack.call("stack_diff", **options, **stack.inputs(target)).succeeded()

    assert not compare(template(1, "a\nb\n"), template(1, "a\nb\n")).returned["has_changes"]
    diff = compare(template(1, "a\nb\n"), template(2, "a\nc\n"))
    assert diff.actions() == {"config": "replace", "nodes/0": "replace", "nodes/1": "create"}
    assert "+ c" in diff.returned["plan"]


def test_twin_of_a_deleted_resource_suggests_moved(stack):
    stack.deploy(hot(web=server("web"))).succeeded()
    assert "moved: {web: www}" in stack.deploy(hot(www=server("web")), flags=("--check", "--diff")).succeeded().printed
    assert stack.deploy(hot(www=server("web")), moved={"web": "wwww"}).failed("wwww").writes == []


def test_moved_group_keeps_its_members_and_a_rollback_moves_it_back(stack, project):
    def template(name):
        return hot(**{name: group(2, server("n%index%"))})

    stack.deploy(template("old")).succeeded()
    stack.call("stack_scale", group="old", remove=["0"]).succeeded()
    moved = stack.deploy(template("new"), moved={"old": "new"}, finalize=False).succeeded()
    assert (moved.actions(), moved.writes) == ({"new/1": "move"}, [])
    assert stack.call("stack_rollback").succeeded().writes == []
    stack.deploy(template("old")).unchanged()


def test_restricted_actions_are_honoured(stack):
    environment = {"resource_registry": {"resources": {"web": {"restricted_actions": "replace"}}}}
    stack.deploy(hot(web=server("web")), environment).succeeded()
    assert stack.deploy(hot(web=server("web", user_data="x")), environment).failed("restricted_actions").writes == []
    stack.deploy(hot(web=server("www")), environment).succeeded()


def test_three_modes_of_drift(stack, project):
    template = hot(web=server("web", metadata={"ours": "1"}))
    stack.deploy(template).succeeded()
    project.cloud.compute.set_server_metadata(project.servers()["web"]["id"], ours="2", theirs="3")

    def metadata():
        return {key: value for key, value in project.servers()["web"]["metadata"].items() if key != "hearth"}

    [info] = stack.call("stack_info", include=["drift"]).succeeded().returned["stacks"]
    assert [(each["address"], each["kind"]) for each in info["drift"]] == [("web", "changed"), ("web", "added")]
    stack.deploy(template, drift="ignore").unchanged()
    stack.deploy(template).succeeded()
    assert metadata() == {"ours": "1", "theirs": "3"}
    stack.deploy(template, drift="strict").succeeded()
    assert metadata() == {"ours": "1"}


def test_secret_is_masked_wherever_it_flows_and_nothing_else_is(stack, project):
    def deploy(secret, **options):
        template = hot(
            parameters={"secret": {"type": "string", "hidden": True}},
            net=resource("Neutron::Net", name=param("secret")),
            web=server(param("secret"), metadata={"copy": attr("net", "name"), "plain": "visible"}),
        )
        return stack.deploy(template, {"parameters": {"secret": secret}}, flags=("--diff", "-v"), **options)

    runs = [deploy("first-s3cret").succeeded(), deploy("second-s3cret").succeeded()]
    project.cloud.compute.set_server_metadata(project.all_servers()[0]["id"], plain="drifted")
    runs += [
        stack.call("stack_info", include=["drift", "events", "bundle"], flags=("-v",)).succeeded(),
        deploy("third-s3cret"),
    ]
    assert not [run.printed for run in runs if "s3cret" in run.printed]
    assert "visible" in runs[0].printed and "drifted" in runs[2].printed


@pytest.mark.parametrize("address", ["", "members/0"])
def test_immutable_parameter_keeps_its_value(stack, address):
    sized = hot(
        parameters={"size": {"type": "number", "immutable": True}}, it=resource("Heat::Value", value=param("size"))
    )

    def deploy(size, count=1):
        if not address:
            return stack.deploy(sized, parameters={"size": size})
        return stack.deploy(hot(members=group(count, resource("sized.yaml", size=size))), files={"sized.yaml": sized})

    deploy(1).succeeded()
    deploy("1").unchanged()
    deploy(2).failed("'size' is immutable", address)
    deploy(1, count=2).succeeded()


@pytest.mark.parametrize("drift", ["repair", "strict"])
def test_plan_shows_what_others_added_as_removed_only_if_the_run_removes_it(stack, project, drift):
    template = hot(web=server("web", metadata={"tier": "gold"}))
    stack.deploy(template).succeeded()
    edited = {"metadata": {"tier": "tin", "owner": "ops"}}
    project.cloud.compute.post(f"/servers/{project.servers()['web']['id']}/metadata", json=edited, raise_exc=True)
    run = stack.deploy(template, drift=drift).succeeded()
    held = {key: value for key, value in project.servers()["web"]["metadata"].items() if key != "hearth"}
    [change] = run.returned["changes"][0]["properties"]
    assert change["after"] == held and ("owner" in held) == (drift == "repair")
    assert re.findall('([-+]) owner: "ops"', run.returned["plan"]) == ["-" if drift == "strict" else "+"]


def test_rebuild_for_new_user_data_is_refused_if_its_image_is_retired(stack, project):
    def template(release):
        return hot(web=server("web", image="monthly", user_data=release, user_data_update_policy="REBUILD"))

    image = project.upload_image("monthly")
    stack.deploy(template("one")).succeeded()
    project.cloud.image.delete(f"/images/{image}", raise_exc=True)
    assert stack.deploy(template("two")).failed("'monthly' was not found").writes == []
