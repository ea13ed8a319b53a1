"""What operators make: aggregates, scopes, segments, QoS specs, encryption, Octavia's offerings and Ironic's ports."""

import pytest

from tests.sandbox.services.ironic import ironic
from tests.sandbox.web import Refusal
from tests.scenarios.test_adopt import Heat, adopt
from tests.scenarios.test_import import ids_of
from tests.scenarios.test_types import Together
from tests.support.cases import core
from tests.support.cases.core import AMPHORA, LUKS, TOPOLOGIES, ours, private_type
from tests.support.hot import attr, hot, own_network, param, ref, resource
from tests.support.trust import fail_at_the_end, preview, refused, stranger, volume
from tests.support.type_cases import OURS, TWO_PORTS, make_admin, send
from tests.support.web import web as web


@pytest.fixture(autouse=True)
def admin(project):
    make_admin(project)


def test_aggregate_of_someone_else_is_not_taken_and_a_missing_host_is_named(stack, project):
    theirs = send(project.admin.compute, "POST", "/os-aggregates", {"aggregate": {"name": f"{project.id}-it"}})
    refused(stack.deploy(hot(it=resource("Nova::HostAggregate", name=ours("it")))), "exists, and is not this stack's")
    wrong = resource("Nova::HostAggregate", name=ours("new"), hosts=["labb"])
    refused(stack.deploy(hot(it=wrong)), "compute host 'labb' was not found. Did you mean")
    checked = {"host": {"type": "string", "default": "labb", "constraints": [{"custom_constraint": "nova.host"}]}}
    refused(stack.deploy(hot({"host": param("host")}, checked)), "does not meet the constraint nova.host")
    send(project.admin.compute, "DELETE", f"/os-aggregates/{theirs['aggregate']['id']}")


def test_aggregate_leaves_its_zone_as_a_new_one_of_the_same_name(stack, project):
    def zoned(zone):
        return {"it": resource("Nova::HostAggregate", name=ours("it"), availability_zone=zone and ours(zone))}

    def seen():
        return [(each["name"], each["availability_zone"]) for each in core.aggregates(project)]

    stack.deploy(hot(**zoned("north"))).succeeded()
    assert stack.deploy(hot(**zoned("south"))).succeeded().actions() == {"it": "update"}
    fail_at_the_end(stack, zoned(None)).failed("Rolled back")
    assert seen() == [(f"{project.id}-it", f"{project.id}-south")]
    assert stack.deploy(hot(**zoned(None))).succeeded().actions() == {"it": "replace"}
    fail_at_the_end(stack, zoned("north")).failed("Rolled back")
    assert seen() == [(f"{project.id}-it", None)]


def test_lost_create_of_a_scope_takes_no_namesake_and_a_shared_one_stays_shared(stack, project):
    def scoped(**given):
        pool = resource("Neutron::SubnetPool", prefixes=["10.9.0.0/24"], address_scope=ref("scope"))
        return hot({"id": ref("scope")}, scope=resource("Neutron::AddressScope", name="one", **given), pool=pool)

    theirs = stranger(project)("address_scope", name="one", ip_version=4)["id"]
    with project.faults({"call": "neutron POST .*/address-scopes", "status": 504}):
        own = stack.deploy(scoped()).succeeded().outputs["id"]
    assert [pool["address_scope_id"] for pool in project.network("subnetpools")] == [own] and own != theirs
    assert stack.deploy(scoped(shared=True)).succeeded().returned["changes"][0]["reversible"] is False
    refused(stack.deploy(scoped()), "a shared address scope stays shared")
    stack.delete().succeeded()
    assert [each["id"] for each in project.network("address_scopes")] == [theirs]
    stranger(project).neutron(f"DELETE /address-scopes/{theirs}", status=204)


def test_subnet_follows_its_segment_as_a_new_subnet(stack, project):
    def routed(segment):
        subnet = resource("Neutron::Subnet", network=ref("net"), cidr="192.168.24.0/24", segment=ref(segment))
        part = resource("Neutron::Segment", network=ref("net"), network_type="vxlan", name=segment)
        return {"net": resource("Neutron::Net"), segment: part, "subnet": subnet}

    def seen():
        names = {each["id"]: each["name"] for each in core.segments(project)}
        return list(names.values()), [names[each["segment_id"]] for each in project.network("subnets")]

    stack.deploy(hot(**routed("east"))).succeeded()
    fail_at_the_end(stack, routed("west")).failed("Rolled back")
    assert seen() == (["east"], ["east"])
    assert stack.deploy(hot(**routed("west"))).succeeded().actions()["subnet"] == "replace"
    assert seen() == (["west"], ["west"])
    stack.delete(lost_state="delete", state_store=str(stack.folder())).succeeded()
    assert project.inventory() == {}


def test_mistakes_in_a_segment_are_refused(stack):
    for given, words in (
        ({"network_type": "flat"}, "a flat segment needs a physical_network"),
        ({"network_type": "vlan", "physical_network": "p"}, "a vlan segment needs a segmentation_id"),
        ({"network_type": "vlan", "physical_network": "p", "segmentation_id": 4095}, "at most 4094"),
        ({"network_type": "vxlan", "physical_network": "p"}, "has no physical_network"),
    ):
        refused(stack.deploy(hot(it=resource("Neutron::Segment", network="private", **given))), words)


def test_association_of_someone_else_is_refused_and_a_preview_associates_nothing(stack, project):
    parts = {name: resource("Cinder::QoSSpecs", name=ours(name), specs={"a": 1}) for name in ("slow", "fast")}
    parts["disk"] = private_type("disk")
    ids = stack.deploy(hot({name: ref(name) for name in parts}, **parts)).succeeded().outputs
    link = resource("Cinder::QoSAssociation", qos_specs=ours("fast"), volume_types=[ours("disk")])
    assert preview(stack, hot(**parts, link=link)).keys() == {"link"} and core.associated(project) == []
    for specs in ("slow", "fast"):
        core.change_association(project, "associate", ids[specs], ids["disk"])
        refused(stack.deploy(hot(**parts, link=link)), "the association of volume type .* is not from this stack")
        core.change_association(project, "disassociate", ids[specs], ids["disk"])
    stack.deploy(hot(**parts, link=link)).succeeded()
    assert [each["qos_specs_id"] for each in core.associated(project)] == [ids["fast"]]
    link["properties"]["volume_types"] = []
    [change] = stack.deploy(hot(**parts, link=link)).succeeded().returned["changes"]
    assert [each["act"] for each in change["permits"]] == ["detach"]
    assert core.associated(project) == []


@pytest.mark.sandbox_only
def test_encryption_comes_before_its_volumes_and_stays_as_it_is_under_them(stack, project):
    def encrypted(address="secure", **changes):
        secure = resource("Cinder::EncryptedVolumeType", ["slow"], volume_type=ref("kind"), **LUKS | changes)
        volumes = {"one": volume(volume_type=ref("kind")), "two": volume(volume_type=ref(address))}
        return hot(**volumes, kind=private_type("kind"), slow=resource("Neutron::Net"), **{address: secure})

    with project.faults({"call": "neutron POST .*/networks", "delay": 0.2}):
        stack.deploy(encrypted()).succeeded()
    assert {each["volume_type"] for each in project.volumes()} == {f"{project.id}-kind"}
    for address in ("secure", "renamed"):
        refused(stack.deploy(encrypted(address, key_size=512)), "changes no encryption while a volume has the type")
    assert stack.deploy(encrypted("renamed")).succeeded().writes == []
    assert [each["key_size"] for each in core.encryptions(project)] == [256]


def test_encryption_of_someone_else_is_refused(stack, project):
    id = stack.deploy(hot({"id": ref("kind")}, kind=private_type("kind"))).succeeded().outputs["id"]
    theirs = {"encryption": LUKS | {"control_location": "front-end"}}
    send(project.admin.block_storage, "POST", f"/types/{id}/encryption", theirs)
    secure = resource("Cinder::EncryptedVolumeType", volume_type=ref("kind"), **LUKS)
    refused(stack.deploy(hot(kind=private_type("kind"), secure=secure)), "encryption .* is not from this stack")


def test_profile_in_use_is_replaced_with_its_flavor_unless_a_stranger_uses_it(stack, project):
    def offering(data):
        return {
            "profile": resource("Octavia::FlavorProfile", name=ours("profile"), flavor_data=data, **AMPHORA),
            "flavor": resource("Octavia::Flavor", name=ours("small"), flavor_profile=ref("profile")),
        }

    def seen():
        [flavor], [profile] = (core.offered(project, noun) for noun in ("flavor", "flavorprofile"))
        return flavor["name"], flavor["flavor_profile_id"] == profile["id"], profile["flavor_data"]

    project.need("load-balancer")
    refused(stack.deploy(hot(**offering("{"))), "flavor_data is not JSON")
    template = hot({"id": attr("flavor", "flavor_profile_id")}, **offering(TOPOLOGIES[0]))
    body = {"flavor": {"name": project.id, "flavor_profile_id": stack.deploy(template).succeeded().outputs["id"]}}
    theirs = send(project.admin.load_balancer, "POST", "/lbaas/flavors", body)["flavor"]["id"]
    refused(stack.deploy(hot(**offering(TOPOLOGIES[1]))), f"the load balancer flavor '{project.id}' uses it")
    send(project.admin.load_balancer, "DELETE", f"/lbaas/flavors/{theirs}")
    fail_at_the_end(stack, offering(TOPOLOGIES[1])).failed("Rolled back")
    assert seen() == (f"{project.id}-small", True, TOPOLOGIES[0])
    assert set(stack.deploy(hot(**offering(TOPOLOGIES[1]))).succeeded().actions().values()) == {"replace"}
    assert seen() == (f"{project.id}-small", True, TOPOLOGIES[1])


def test_load_balancer_gets_the_stacks_flavor_and_zone(stack, project):
    project.need("load-balancer")
    chosen = {"flavor": ours("small"), "availability_zone": ref("zone")}
    template = hot(
        {"seen": attr("balancer", "show"), "flavor": ref("flavor")},
        **own_network(),
        profile=resource("Octavia::FlavorProfile", flavor_data=TOPOLOGIES[0], **AMPHORA),
        flavor=resource("Octavia::Flavor", name=ours("small"), flavor_profile=ref("profile")),
        place=resource("Octavia::AvailabilityZoneProfile", availability_zone_data="{}", **AMPHORA),
        zone=resource("Octavia::AvailabilityZone", name=ours("north"), availability_zone_profile=ref("place")),
        balancer=resource("Octavia::LoadBalancer", vip_subnet=ref("subnet"), **chosen),
    )
    made = stack.deploy(template).succeeded().outputs
    assert (made["seen"]["flavor_id"], made["seen"]["availability_zone"]) == (made["flavor"], f"{project.id}-north")
    stack.deploy(template).unchanged()


def test_profiles_are_read_from_every_page(stack, project, sandbox):
    profiles = dict.fromkeys("abc", resource("Octavia::FlavorProfile", flavor_data="{}", **AMPHORA))
    stack.deploy(hot(**profiles)).succeeded()
    lost = {"call": "octavia POST .*/flavorprofiles", "status": 504, "after": True}
    with sandbox.tuned(page_size=2), project.faults(lost):
        stack.deploy(hot(**profiles, last=profiles["a"])).succeeded()
    assert sum(call["call"].startswith("octavia POST") for call in project.calls()) == 4


def test_bare_metal_port_moves_and_takes_no_other_address(stack, project):
    project.need("baremetal")
    nodes = {name: core.enroll(project, f"{project.id}-{name}") for name in "ab"}
    mac, taken = core.new_mac(), core.new_mac()
    core.ironic(project, "POST", "/ports", {"node_uuid": nodes["a"], "address": taken})
    switch = {"switch_id": "AA:BB:CC:00:00:01", "port_id": "Gi0/1"}

    def wired(node, address=mac, **more):
        nic = resource("Ironic::Port", node=ours(node), address=address.upper(), **more)
        return hot({name: attr("nic", name) for name in ("node_uuid", "local_link_connection")}, nic=nic)

    def seen():
        ports = core.ironic(project, "GET", "/ports/detail")["ports"]
        return {each["address"]: (each["node_uuid"], each["local_link_connection"].get("port_id")) for each in ports}

    refused(stack.deploy(wired("a", taken)), "has that address, and is not this stack's")
    refused(stack.deploy(wired("c")), "bare-metal node .*-c' was not found")
    assert stack.deploy(wired("a", local_link_connection=switch)).succeeded().outputs["node_uuid"] == nodes["a"]
    stack.deploy(wired("a", local_link_connection=switch)).unchanged()
    fail_at_the_end(stack, wired("b")["resources"]).failed("Rolled back")
    assert seen() == {taken: (nodes["a"], None), mac: (nodes["a"], "Gi0/1")}
    moved = stack.deploy(wired("b")).succeeded()
    assert moved.actions() == {"nic": "replace"} and list(moved.outputs.values()) == [nodes["b"], {}]
    assert seen() == {taken: (nodes["a"], None), mac: (nodes["b"], None)}
    stack.deploy(wired("b")).unchanged()


def test_bare_metal_port_changes_its_address_and_its_group(stack, project):
    project.need("baremetal")
    node = core.enroll(project, f"{project.id}-node")
    bond = core.ironic(project, "POST", "/portgroups", {"node_uuid": node, "name": f"{project.id}-bond"})["uuid"]
    ids = set()
    for mac, group in ((core.new_mac(), None), (core.new_mac(), bond), (core.new_mac(), None)):
        template = hot(nic=resource("Ironic::Port", node=node, address=mac, portgroup=group and ours("bond")))
        stack.deploy(template).succeeded()
        [port] = core.ironic(project, "GET", "/ports/detail")["ports"]
        assert (port["address"], port["portgroup_uuid"]) == (mac, group)
        ids.add(port["uuid"])
        stack.deploy(template).unchanged()
    assert len(ids) == 1


def test_locked_node_is_waited_for(stack, project, sandbox):
    def lock_once(call):
        if str(call) == "ironic POST /v1/ports" and not refusals:
            refusals.append(call)
            return ironic.error(Refusal(409, "Node 1 is locked by host lab, please retry after the operation."))
        return None

    refusals, node = [], core.enroll(project, project.id)
    with sandbox.hooks(before=lock_once):
        stack.deploy(hot(nic=resource("Ironic::Port", node=node, address=core.new_mac()))).succeeded()
    assert refusals and len(core.ironic(project, "GET", "/ports")["ports"]) == 1


def test_stack_with_none_of_them_asks_for_none(stack, project):
    stack.deploy(hot(**own_network(), disk=volume())).succeeded()
    stack.delete().succeeded()
    words = ("ironic", "aggregates", "address-scopes", "segments", "forwardings", "qos-specs", "encryption", "lbaas/f")
    assert [call["call"] for call in project.calls() if any(word in call["call"] for word in words)] == []


@pytest.mark.lab_only
def test_they_are_taken_over_from_heat(stack, project):
    project.need("load-balancer")
    template = hot(
        **TWO_PORTS,
        address=resource("Neutron::FloatingIP", floating_network="public"),
        ssh=resource("Neutron::FloatingIPPortForward", ["interface"], **core.forward("one", 11, 2201)),
        scope=resource("Neutron::AddressScope"),
        routed=resource("Neutron::Net"),
        segment=resource("Neutron::Segment", network=ref("routed"), network_type="vxlan"),
        limits=resource("Nova::Quota", project=OURS, key_pairs=7),
        hosts=resource("Nova::HostAggregate", name=ours("hosts"), metadata={"a": "1"}),
        kind=private_type("kind"),
        secure=resource("Cinder::EncryptedVolumeType", volume_type=ref("kind"), **LUKS),
        profile=resource("Octavia::FlavorProfile", flavor_data="{}", **AMPHORA),
        flavor=resource("Octavia::Flavor", name=ours("small"), flavor_profile=ref("profile")),
        outputs={name: ref(name) for name in ("ssh", "scope", "segment", "hosts", "secure", "flavor")},
    )
    heat = Heat(project)
    outputs = heat.deploy(template)
    assert adopt(stack).succeeded().returned["drift"] == []
    adopt(stack, release=True).succeeded()
    assert heat.stacks() == []
    assert stack.deploy(template).unchanged().outputs == outputs
    stack.delete().succeeded()
    assert core.limits(project, "Nova")["key_pairs"] == 100
    assert core.aggregates(project) == core.volume_types(project) == core.offered(project, "flavor") == []


@pytest.mark.lab_only
def test_heat_is_not_made_to_update_qos_specs(stack, project):
    link = resource("Cinder::QoSAssociation", qos_specs=ref("specs"), volume_types=[ref("kind")])
    heat = Heat(project)
    heat.deploy(hot(kind=private_type("kind"), specs=resource("Cinder::QoSSpecs", specs={"a": "1"}), link=link))
    adopt(stack, release=True).failed("any update in Heat replaces or breaks", "specs", "link")
    assert len(core.associated(project)) == 1 and heat.show()["stack_status"] == "CREATE_COMPLETE"
    heat.delete()


def test_all_are_imported_in_one_run(stack, project, web):
    for case in {case.needs: case for case in core.CASES}.values():
        case.prepare(project)
    together = Together(stack, core.CASES, web)
    together.deploy(0).succeeded()
    ids = ids_of(stack)
    stack.call("stack", state="abandoned").succeeded()
    run = together.deploy(0, **{"import": ids}).succeeded()
    assert set(run.actions().values()) == {"import"} and {f"{name}/it" for name in together.cases} <= set(run.actions())
    together.deploy(0).unchanged()
    stack.delete().succeeded()
    assert [case.type for case in core.CASES if case.objects(project)] == []
