"""Small things that templates written for Heat rely on."""

import json
import time

import pytest

from tests.support.hot import attr, group, hot, own_network, param, port, ref, resource, server

WORD = resource("Heat::Value", value="hello")
BROKEN = "heat_template_version: 2021-04-16\nparameters:\n  key: {hidden: true, default: hunter2}\n b: 2\n"
ADDRESSES = attr("door", "fixed_ips")


def yaql(expression, data):
    return {"yaql": {"expression": expression, "data": data}}


def validate(stack, template, environment=None, files=None):
    return stack.call("template_info", name=None, **stack.inputs(template, environment, files))


def test_typed_value_is_checked_and_left_as_it_is(stack):
    given = [("number", "8080"), ("number", "0.1250"), ("string", 404), ("string", True), ("boolean", "False")]

    def values(given):
        typed = {f"v{n}": resource("Heat::Value", type=type, value=value) for n, (type, value) in enumerate(given)}
        return hot(**typed, outputs={"all": [attr(name, "value") for name in typed]})

    assert (
        json.dumps(stack.deploy(values(given)).succeeded().outputs["all"]) == '["8080", "0.1250", 404, true, "False"]'
    )
    stack.deploy(values(given)).unchanged()
    respelt = stack.deploy(values([("number", 8080), *given[1:]])).succeeded()
    assert (respelt.actions(), respelt.outputs["all"][0]) == ({"v0": "update"}, 8080)
    assert stack.deploy(values(given)).succeeded().outputs["all"][0] == "8080"
    for wrong in [("number", "eighty"), ("string", 1.5), ("json", [1]), ("comma_delimited_list", "a,b")]:
        stack.deploy(values([wrong])).failed("v0", f"is not of type {wrong[0]}")
    secret = values([("number", param("pin"))]) | {"parameters": {"pin": {"type": "string", "hidden": True}}}
    assert "x1" not in stack.deploy(secret, parameters={"pin": "x1"}).failed("v0").message


def test_output_with_a_missing_resource_is_null_unless_it_reads_an_attribute(stack):
    stale = {"gone": ref("renamed"), "off": ref("off"), "inside": {"list_join": ["", ["a", ref("renamed")]]}}
    template = hot(word=WORD, off=WORD | {"condition": False}, outputs=stale | {"good": attr("word", "value")})
    validate(stack, template).succeeded()
    result = stack.deploy(template).succeeded()
    assert result.outputs == dict.fromkeys(stale) | {"good": "hello"}
    assert "The output 'gone' cannot be computed" in result.printed and "renamed" in result.printed
    stack.deploy(template).unchanged()
    stack.deploy(hot(outputs={"it": attr("renamed", "value")})).failed("renamed")
    stack.deploy(hot(it=resource("Heat::Value", value=ref("renamed")))).failed("renamed")


def test_such_an_output_of_a_nested_stack_harms_only_a_resource_that_reads_it(stack):
    inner = hot(word=WORD, outputs={"good": attr("word", "value"), "stale": ref("gone"), "OS::stack_id": ref("gone")})
    files = {"inner.yaml": inner}
    resources = {
        "part": resource("inner.yaml"),
        "remote": resource("Heat::Stack", template={"get_file": "inner.yaml"}),
        "reader": resource("Heat::Value", value=[ref("part"), attr("remote", "outputs")]),
    }
    outputs = {"good": attr("part", "good"), "stale": attr("part", "stale"), "read": attr("reader", "value")}
    found = stack.deploy(hot(**resources, outputs=outputs), files=files).succeeded().outputs
    id, remote = found.pop("read")
    assert found == {"good": "hello", "stale": None}
    assert id.startswith("arn:openstack:heat:") and remote == found | {"OS::stack_id": None}
    reads = resources | {"reader": resource("Heat::Value", value=attr("part", "stale"))}
    assert stack.deploy(hot(**reads), files=files).failed("inner.yaml", "gone").writes == []


@pytest.mark.parametrize("broken", [BROKEN, "", "resources: {a: {type: absent.yaml}}", "a: !Ref b", b"\xff\x00"])
def test_broken_template_matters_only_once_it_is_used(stack, broken):
    environment = {"resource_registry": {"Shop::Spare": "spare.yaml", "Shop::Outer": "outer.yaml"}}
    files = {"spare.yaml": broken, "outer.yaml": hot(inner=resource("spare.yaml"))}
    unused = hot(word=WORD, off=resource("spare.yaml") | {"condition": False}, none=group(0, resource("spare.yaml")))
    validate(stack, unused, environment, files).succeeded()
    stack.deploy(unused, environment, files).succeeded()
    shown = stack.call("stack_info", include=["bundle"]).succeeded().returned["stacks"][0]["bundle"]["files"]
    assert "spare.yaml" in shown and "hunter2" not in json.dumps(shown)
    stack.call("stack_scale", group="none", count=1).failed("spare.yaml")
    for type in ("Shop::Spare", "Shop::Outer"):
        validate(stack, hot(it={"type": type}), environment, files).failed("spare.yaml")
        stack.deploy(hot(it={"type": type}), environment, files).failed("spare.yaml")


def test_count_is_known_if_yaql_needs_nothing_unknown_for_it(stack, project):
    roles = [{"on": True, "id": ref("door")}, {"on": False, "id": ADDRESSES}, {"on": True, "id": ADDRESSES}]
    template = hot(
        door=port(),
        chosen=resource("Heat::Value", value=yaql("$.data.where($.on)", roles)),
        nets=group(yaql("$.data.len()", attr("chosen", "value")), resource("Neutron::Net")),
        outputs={"first": attr("chosen", "value", 0, "id")},
    )
    assert len(validate(stack, template).succeeded().returned["resources"]) == 4
    outputs = stack.deploy(template).succeeded().outputs
    assert project.counts() == {"ports": 1, "networks": 2} and outputs == {"first": project.ports()[0]["id"]}
    stack.deploy(template).unchanged()


def shaped_by(value):
    """Each way in which a value can decide what a stack holds."""
    text = {"list_join": ["", [yaql("str($.data)", value), "x"]]}
    is_on = {"equals": [param("it"), "x"]}
    part = resource("part.yaml", it=text)
    asks = {"it": {"type": "string"}}
    return [
        ({"it": group(yaql("$.data.len()", value), WORD)}, {}),
        (
            {
                "size": resource("Heat::Value", value=value),
                "it": group(yaql("len($.data)", attr("size", "value")), WORD),
            },
            {},
        ),
        ({"it": group(1, {"type": text})}, {}),
        ({"it": group(1, WORD, removal_policies=[{"resource_list": [text]}])}, {}),
        ({"it": resource("Heat::ResourceChain", resources=value)}, {}),
        ({"it": WORD | {"deletion_policy": text}}, {}),
        ({"it": part}, {"part.yaml": hot(parameters=asks, inner=WORD | {"condition": {"and": [is_on, True]}})}),
        ({"it": part}, {"part.yaml": hot(parameters=asks, inner=group({"if": [is_on, 1, 2]}, WORD))}),
    ]


@pytest.mark.parametrize("case", range(len(shaped_by(0))))
def test_template_info_refuses_what_no_parameter_could_make_known(stack, case):
    parameters = {"network": {"type": "string"}, "names": {"type": "json"}}

    def inputs(value):
        resources, files = shaped_by(value)[case]
        return hot(parameters=parameters, door=port(param("network")), **resources), None, files

    refused = stack.deploy(*inputs(ADDRESSES), parameters={"network": "private", "names": []})
    assert validate(stack, *inputs(ADDRESSES)).failed("only the run").message == refused.failed().message
    validate(stack, *inputs(param("names"))).succeeded()


def test_template_info_passes_a_count_that_a_deploy_can_learn_before_it_writes(stack):
    sources = [attr("given", "name"), attr("subnet", "cidr"), attr("door", "network_id")]
    template = hot(
        parameters={"text": {"type": "string"}},
        given=resource("Neutron::Net") | {"external_id": "an-id"},
        door=port(param("text")),
        **own_network(param("text")),
        **{f"g{n}": group(yaql("$.data.len()", source), WORD) for n, source in enumerate(sources)},
    )
    validate(stack, template).succeeded()


def resting(cooldown, word="one"):
    return hot(
        word=resource("Heat::Value", value=word),
        pool=resource("Heat::AutoScalingGroup", min_size=1, max_size=9, cooldown=cooldown, resource=WORD),
        grow=resource(
            "Heat::ScalingPolicy",
            auto_scaling_group_id=ref("pool"),
            adjustment_type="change_in_capacity",
            scaling_adjustment=1,
        ),
    )


@pytest.mark.sandbox_only
def test_cooldown_of_a_group_starts_with_each_deploy_that_changes_something(stack, monkeypatch, tmp_path):
    def rests():
        result = stack.call("stack_scale", policy="grow", flags=("--check",)).succeeded()
        assert ("cooldown" in result.printed) != result.returned["changed"]
        return not result.returned["changed"]

    def wait_it_out():
        monkeypatch.setattr(time, "time", lambda before=time.time: before() + 601)

    monkeypatch.setenv("HEARTH_STATE_STORE", str(tmp_path / "store"))
    stack.deploy(resting(0)).succeeded()
    assert not rests()
    stack.deploy(resting(600)).succeeded()
    assert rests()
    wait_it_out()
    stack.deploy(resting(600)).unchanged()
    stack.call("stack_scale", group="pool", count=2).succeeded()
    failing = resting(600)
    failing["resources"]["probe"] = resource("Heat::TestResource", fail=True)
    stack.deploy(failing).failed("probe")
    assert not rests()
    stack.deploy(resting(600, "two"), finalize=False).succeeded()
    wait_it_out()
    stack.call("stack", state="finalized").succeeded()
    assert rests()
    stack.delete().succeeded()
    stack.deploy(resting(600)).succeeded()
    assert "cooldown" in stack.call("stack_scale", policy="grow").unchanged().printed


def test_test_resource_fails_any_update_while_it_is_told_to(stack):
    def probe(**properties):
        return hot(probe=resource("Heat::TestResource", **properties))

    stack.deploy(probe()).succeeded()
    stack.deploy(probe(fail=True)).failed("probe", "Test Resource failed")
    stack.deploy(probe()).unchanged()
    for _ in range(2):
        stack.deploy(probe(fail=True), rollback=False).failed("Test Resource failed")
    # It would wait for ever if the value changed too.
    stack.deploy(probe(action_wait_secs={"update": -1}), timeout=60).succeeded()


def with_interfaces(*entries, **more):
    return hot(**own_network(), web=server("web", networks=list(entries)) | {"depends_on": ["subnet"]}, **more)


def addresses_in_order(project):
    [found] = project.servers()["web"]["addresses"].values()
    return [each["addr"] for each in found]


def test_entries_that_its_ports_meet_as_they_stand_cost_no_detach(stack, project):
    net, subnet = {"network": ref("net")}, {"subnet": ref("subnet")}
    stack.deploy(with_interfaces(net, net | {"fixed_ip": "192.168.24.33"}, subnet)).succeeded()
    before = addresses_in_order(project)
    assert stack.deploy(with_interfaces(subnet, net, net | subnet)).succeeded().writes == []
    stack.deploy(with_interfaces(subnet, net, net | subnet)).unchanged()
    stack.call("server_replace", server="web").succeeded()
    assert addresses_in_order(project) == before


def test_plan_shows_each_interface_that_is_detached_for_the_order(stack, project):
    one, two, three = ({"network": ref("net"), "fixed_ip": f"192.168.24.{last}"} for last in (11, 12, 13))
    stack.deploy(with_interfaces(one, two, three)).succeeded()
    failing = resource("Heat::TestResource", ["web"], fail=True)
    stack.deploy(with_interfaces(two, one, three, probe=failing)).failed("probe")
    assert addresses_in_order(project) == [each["fixed_ip"] for each in (one, two, three)]

    result = stack.deploy(with_interfaces(two, one, three)).succeeded()
    [change] = result.returned["changes"]
    assert "interfaces 1, 3 are detached and attached again" in result.returned["plan"] and change["downtime"]
    assert [permit["act"] for permit in change["permits"]] == ["detach"]
    assert len([call for call in result.writes if "DELETE" in call]) == 2
    assert addresses_in_order(project) == [each["fixed_ip"] for each in (two, one, three)]

    result = stack.deploy(with_interfaces(two, three)).succeeded()
    assert "attached again" not in result.returned["plan"] and not result.returned["changes"][0]["downtime"]
