import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.template.nodes import Batches, Container, Members
from ansible_collections.hearth.openstack.plugins.module_utils._engine.values import UNKNOWN, Unknown

from tests.unit.template.support import Resources, expand, group, hot, refusal, value

NODE = hot("""
    parameters:
      name: {type: string, default: anon}
      network: {type: string, default: ''}
    conditions:
      wired: {not: {equals: [{get_param: network}, '']}}
    resources:
      box:
        type: OS::Nova::Server
        properties: {name: {get_param: name}, networks: {if: [wired, [{port: {get_resource: port}}]]}}
      port: {type: OS::Neutron::Port, condition: wired, properties: {network: {get_param: network}}}
    outputs:
      OS::stack_id: {value: {get_resource: box}}
      names: {value: [{get_param: name}]}
      facade: {value: {resource_facade: metadata}}
""")
FILES = {"node.yaml": NODE}
MEMBER = {"type": "node.yaml", "properties": {"name": "n%index%", "network": {"get_resource": "net"}}}
NET = {"type": "OS::Neutron::Net"}


def stack_of(resources, *environments, outputs=None, declared=None, version="2021-04-16", files=FILES, **options):
    outputs = {name: {"value": each} for name, each in (outputs or {}).items()}
    template = hot({"parameters": declared or {}, "resources": resources, "outputs": outputs}, version)
    return expand(template, *environments, files=files, **options)


def test_order_addresses_and_dependencies():
    stack = stack_of({"pool": group(1, MEMBER) | {"deletion_policy": "retain"}, "net": NET, "last": NET}, known=False)
    assert [(address, node.depends_on) for address, node in stack.nodes.items()] == [
        ("net", ()),
        ("pool", ("net",)),
        ("pool/0", ()),
        ("pool/0/port", ()),
        ("pool/0/box", ("pool/0/port",)),
        ("last", ()),
    ]
    assert stack.properties["pool/0/port"] == {"network": Unknown("net")}
    assert [stack.nodes[each].deletion_policy for each in ("pool/0/box", "last")] == ["Retain", "Delete"]
    assert str(stack.nodes["pool/0/port"].place_of("network")) == "node.yaml, line 11"


def test_a_run_reads_the_planned_leaves_with_its_own_values_and_is_then_forgotten():
    stack, run = stack_of({"net": NET, "pool": group(20, MEMBER)}, known=False), Resources()
    ports = [node for address, node in stack.nodes.items() if address.endswith("port")]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda leaf, run=run: leaf.properties(run), ports)) == [{"network": "id-net"}] * 20
    assert ports[0].properties(stack.resources) == {"network": Unknown("net")}
    gone = weakref.ref(run)
    del run
    gc.collect()
    assert gone() is None


def scaling(**properties):
    member = {"type": "node.yaml", "metadata": {"role": "web"}}
    return {
        "type": "OS::Heat::AutoScalingGroup",
        "properties": {"min_size": 1, "max_size": 3, "resource": member} | properties,
    }


CHAIN = {"type": "OS::Heat::ResourceChain", "properties": {"resources": ["node.yaml", "node.yaml"]}}


@pytest.mark.parametrize(
    ("container", "path", "expected"),
    [
        (group(2, MEMBER), ["refs"], ["id-g/7/box", "id-g/3/box"]),
        (group(2, MEMBER), ["refs", 1], "id-g/3/box"),
        (group(2, MEMBER), ["refs_map"], {"7": "id-g/7/box", "3": "id-g/3/box"}),
        (group(2, MEMBER), ["names", 0], ["n7", "n3"]),
        (group(2, MEMBER), ["attributes", "names", 0], {"7": "n7", "3": "n3"}),
        (group(2, MEMBER), ["resource.3"], "id-g/3/box"),
        (group(2, MEMBER), ["resource.3.resource.port", "mac"], "mac-of-g/3/port"),
        (group(2, MEMBER), ["removed_rsrc_list"], ["0", "1"]),
        (scaling(), ["current_size"], 2),
        (scaling(), ["outputs_list", "facade", "role"], ["web", "web"]),
        (scaling(), ["outputs", "names"], {"7": ["anon"], "3": ["anon"]}),
        (scaling(), ["resource.1"], "id-g/3/box"),
        (CHAIN, ["refs"], ["id-g/0/box", "id-g/1/box"]),
    ],
)
def test_attributes_leave_out_temporary_members(container, path, expected):
    members = Members(("7", "3"), temporary=("9",), removed=("1", "0"))
    stack = stack_of({"net": NET, "g": container}, outputs={"o": {"get_attr": ["g", *path]}}, members=lambda _: members)
    assert stack.outputs["o"] == expected
    assert container is CHAIN or isinstance(stack.nodes["g/9"], Container)


def test_the_first_version_applies_a_path_to_the_whole_list():
    resources, outputs = {"g": group(2, value("m%index%"))}, {"o": {"get_attr": ["g", "value", 1]}}
    assert stack_of(resources, outputs=outputs, version="2013-05-23").outputs == {"o": "m1"}
    assert stack_of(resources, outputs=outputs, version="2014-10-16").outputs == {"o": ["0", "1"]}


def test_a_chain_goes_step_by_step():
    assert stack_of({"c": CHAIN}).nodes["c/1"].depends_on == ("c/0",)


def test_a_group_tells_its_policies():
    pool = group("2", NET, removal_policies=[{"resource_list": [0, "an-id"]}], removal_policies_mode="update")
    pool["update_policy"] = {"rolling_update": {"min_in_service": 1}, "batch_create": {"max_batch_size": 4}}
    stack = stack_of({"pool": pool, "auto": scaling(cooldown=60, rolling_updates={"pause_time": 2})})
    told, auto = stack.nodes["pool"].group, stack.nodes["auto"].group
    assert (told.size, told.removals, told.removals_replace) == (2, ("0", "an-id"), True)
    assert (told.rolling_update, told.batch_create) == (Batches(1, 0, 1), Batches(4))
    assert (auto.size, auto.size_is_given, auto.max_size, auto.cooldown) == (1, False, 3, 60)
    assert auto.rolling_update == Batches(1, 2)


@pytest.mark.parametrize(
    ("container", "words"),
    [
        (group(-1, NET), "count must not be negative"),
        (group(1.5, NET), "count must be a whole number"),
        (group(10**9, NET), "count is above the limit"),
        (group({"get_attr": ["net", "mtu"]}, NET), "g: only the run would learn count"),
        (group(1, {"type": {"get_attr": ["net", "name"]}}), "g: only the run would learn resource_def.type"),
        (group(1, NET, cuont=2), "Did you mean 'count'?"),
        (scaling(desired_capacity=4), "between min_size and max_size"),
        ({"type": "node.yaml", "properties": {"network": {"get_attr": ["net", "name"]}}}, "g/port: only the run"),
        ({"type": "node.yml"}, "must end in .yaml or .template"),
        (NET | {"update_policy": {"rolling_update": {}}}, "takes no update_policy"),
    ],
)
def test_refusals(container, words):
    assert words in refusal(stack_of, {"net": NET, "g": container}, known=False)


def test_a_name_with_a_slash_is_refused():
    assert "slash" in refusal(stack_of, {"a/b": NET})


def test_a_count_may_come_from_a_resource_that_is_known():
    stack = stack_of({"g": group({"get_attr": ["n", "value"]}, NET), "n": value(2)}, known=False)
    assert list(stack.nodes) == ["n", "g", "g/0", "g/1"]


def test_an_unknown_if_waits_for_both_branches():
    child = hot(
        {
            "parameters": {"p": {"type": "string"}},
            "resources": {
                "v": value(
                    {"if": [{"equals": [{"get_param": "p"}, "x"]}, {"get_resource": "a"}, {"get_resource": "b"}]}
                ),
                "a": NET,
                "b": NET,
            },
        }
    )
    resources = {"net": NET, "c": {"type": "c.yaml", "properties": {"p": {"get_attr": ["net", "name"]}}}}
    stack, run = stack_of(resources, files={"c.yaml": child}, known=False), Resources()
    run.leaves = stack.resources.leaves
    assert (stack.nodes["c/v"].depends_on, stack.properties["c/v"]) == (("c/a", "c/b"), {"value": UNKNOWN})
    assert stack.nodes["c/v"].properties(run) == {"value": "id-c/b"}


def test_a_wrong_member_is_an_error_but_only_a_warning_while_there_is_none():
    member = {"type": "node.yaml", "properties": {"nmae": "x"}}
    assert "Did you mean 'name'?" in refusal(stack_of, {"g": group(1, member)})
    assert "Did you mean 'name'?" in stack_of({"g": group(0, member)}).warnings
    assert "'nmae'" in refusal(stack_of, {"g": group(0, member)}, members=lambda _: Members(("0",)))


def test_a_sketch_needs_no_parameters():
    member = {"type": "node.yaml", "properties": {"network": {"get_param": "net"}}}
    declared = {"size": {"type": "number"}, "net": {"type": "string"}}
    stack = stack_of({"g": group({"get_param": "size"}, member)}, declared=declared, unknown_parameters=True)
    assert list(stack.nodes) == ["g", "g/0", "g/0/port", "g/0/box"]


@pytest.mark.parametrize(
    ("other", "shared"),
    [({"get_param": ["plan", "web"]}, "plan"), ({"get_param": "plan"}, "plan"), ({"get_param": ["plan", "db"]}, None)],
)
def test_a_size_is_traced_to_a_value_that_others_use(other, shared):
    tier = hot({"parameters": {"n": {"type": "number"}}, "resources": {"g": group({"get_param": "n"}, NET)}})
    size = {"get_param": ["plan", "web"]}
    resources = {"tier": {"type": "tier.yaml", "properties": {"n": size}}, "other": value(other)}
    declared = {"plan": {"type": "json", "default": {"web": 1, "db": 1}}}
    stack = stack_of(resources, declared=declared, outputs={"size": size}, files={"tier.yaml": tier})
    assert stack.nodes["tier/g"].group.shared_parameter == shared


def test_the_registry():
    environment = """
        resource_registry:
          OS::Nova::Server: node.yaml
          Old::*: OS::Neutron::*
          Old::Thing: OS::Cinder::Volume
          Old::Net: OS::Cinder::Volume
          resources:
            mute: {Old::Net: OS::Heat::None}
            "d?": {restricted_actions: replace}
            pool: {"1": {OS::Quantum::Port: OS::Heat::None}}
    """
    resources = {
        "db": {"type": "OS::Nova::Server"},
        "net": {"type": "Old::Net"},
        "thing": {"type": "Old::Thing"},
        "mute": {"type": "Old::Net"},
        "pool": group(2, {"type": "OS::Quantum::Port"}),
    }
    leaves = stack_of(resources, environment).resources.leaves
    assert {address: leaf.type for address, leaf in leaves.items()} == {
        "db/box": "OS::Nova::Server",
        "net": "OS::Neutron::Net",
        "thing": "OS::Cinder::Volume",
        "mute": "OS::Heat::None",
        "pool/0": "OS::Neutron::Port",
        "pool/1": "OS::Heat::None",
    }
    assert [address for address, leaf in leaves.items() if leaf.restricted_actions] == ["db/box"]
    assert "circle" in refusal(stack_of, {"a": {"type": "A::B"}}, "resource_registry: {A::B: C::D, C::D: A::B}")


def test_a_heat_stack_in_the_same_region():
    def inner(region):
        properties = {"template": {"get_file": "sub/s.yaml"}, "context": {"region_name": region}}
        return {"s": {"type": "OS::Heat::Stack", "properties": properties}}

    files = {"sub/s.yaml": hot("outputs: {note: {value: {get_file: note}}}"), "sub/note": "beside it"}
    stack = stack_of(inner("RegionOne"), outputs={"o": {"get_attr": ["s", "outputs"]}}, files=files)
    assert stack.outputs == {"o": {"note": "beside it"}}
    assert "region_name" in refusal(stack_of, inner("Elsewhere"), files=files)


def test_an_output_may_not_name_an_attribute_that_the_members_lack():
    outputs = {"o": {"get_attr": ["g", "attributes", "worth"]}}
    assert "no attribute 'worth'" in refusal(stack_of, {"g": group(1, value(1))}, outputs=outputs)
