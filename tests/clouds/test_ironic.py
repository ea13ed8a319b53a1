"""Servers on bare metal: on the sandbox's model of Ironic, and with `--cloud lab` on Ironic itself."""

import dataclasses
import json
import re
from pathlib import Path

import pytest

from tests.sandbox.services.neutron.ports import PORTS
from tests.sandbox.web import SERVICES, Reply
from tests.support.hot import attr, group, hot, own_network, port, ref, resource
from tests.support.project import until
from tests.support.rack import machine, rack_of
from tests.support.trust import fail_at_the_end, refused, volume

pytestmark = pytest.mark.traits("ironic")

ADDRESS = ["192.168.24.10"]
EXAMPLE = Path(__file__).parents[2] / "examples/baremetal/node.yaml"
FOR_EVER = 100_000
WAITS = "node (OS::Nova::Server): no valid host yet"


@pytest.fixture
def rack(project):
    with rack_of(project) as rack:
        yield rack


def resources(**changes) -> dict:
    networks = [{"subnet": ref("subnet"), "fixed_ip": ADDRESS[0]}]
    return own_network() | {"node": machine("node", **{"networks": networks} | changes)}


def node(**changes) -> dict:
    return hot(**resources(**changes))


def on_named_port(port_properties: dict, **changes) -> dict:
    return resources(networks=[{"port": ref("port")}], **changes) | {"port": port(ref("net"), **port_properties)}


def identity(project) -> tuple[str, list[str]]:
    return project.servers()["node"]["id"], [id for id, _, _ in project.interfaces("node")]


def is_at_rest(stack, template) -> bool:
    return stack.deploy(template).unchanged().returned["drift"] == []


def boots(run) -> int:
    return sum(call.startswith("nova POST") and call.endswith("/servers") for call in run.writes)


def test_example_gets_a_new_address_on_the_same_node(stack, project, rack):
    rack.offer(1)
    stack.deploy(EXAMPLE, parameters={"flavor": "baremetal"}).succeeded()
    before = project.servers()["machine"]["id"], rack.nic_of(project.servers()["machine"]["id"])
    assert stack.deploy(EXAMPLE, parameters={"flavor": "baremetal"}).unchanged().returned["drift"] == []
    moved = stack.deploy(EXAMPLE, parameters={"flavor": "baremetal", "address": "192.168.90.20"}).succeeded()
    assert rack.wired("machine") == [moved.outputs["address"]] == ["192.168.90.20"]
    assert (project.servers()["machine"]["id"], rack.nic_of(project.servers()["machine"]["id"])) == before
    assert [call.split()[:2] for call in moved.writes] == [["neutron", "PUT"]]


@pytest.mark.parametrize("declared", [{}, {"binding:vnic_type": "normal"}, {"binding:vnic_type": "baremetal"}])
def test_what_ironic_writes_into_a_port_is_no_drift(stack, project, rack, declared):
    rack.offer(1)
    given = on_named_port(declared, user_data=attr("port", "mac_address"))
    made = stack.deploy(hot(**given, outputs={"mac": attr("port", "mac_address")})).succeeded()
    assert made.outputs["mac"] == project.ports()[0]["mac_address"]
    stack.deploy(hot(**given, outputs={"mac": attr("port", "mac_address")}), drift="strict").unchanged()
    fail_at_the_end(stack, given | {"port": port(ref("net"), name="renamed", **declared)}).failed("back at revision 1")
    assert rack.wired("node")


@pytest.mark.sandbox_only
def test_smart_nic_is_no_drift(stack, project, rack, sandbox):
    rack.offer(1)
    stack.deploy(node()).succeeded()
    sandbox.cloud[PORTS][project.ports()[0]["id"]]["binding:vnic_type"] = "smart-nic"
    assert is_at_rest(stack, node())


def test_address_pair_follows_the_mac_through_replacement_and_rollback(stack, project, rack):
    def pairs() -> set:
        [found] = project.ports()
        own = found["mac_address"]
        return {
            (pair["ip_address"], pair["mac_address"].replace(own, "own")) for pair in found["allowed_address_pairs"]
        }

    virtual = {"ip_address": "192.168.24.98", "mac_address": "00:00:5e:00:01:01"}
    declared = {"allowed_address_pairs": [{"ip_address": "192.168.24.99"}, virtual]}
    expected = {("192.168.24.99", "own"), tuple(virtual.values())}
    rack.offer(2)
    stack.deploy(hot(**on_named_port(declared))).succeeded()
    assert pairs() == expected and is_at_rest(stack, hot(**on_named_port(declared)))
    stack.deploy(hot(**on_named_port(declared, user_data="two")), finalize=False).succeeded()
    assert pairs() == expected
    stack.call("stack_rollback").succeeded()
    assert pairs() == expected and rack.wired("node") and is_at_rest(stack, hot(**on_named_port(declared)))


def test_pair_that_a_crash_left_with_the_old_mac_is_mended_and_a_strangers_stays(stack, project, rack):
    template = hot(**on_named_port({"allowed_address_pairs": [{"ip_address": "192.168.24.99"}]}))
    rack.offer(1)
    stack.deploy(template).succeeded()
    [found] = project.ports()
    stale, strangers = ({"ip_address": f"192.168.24.{last}", "mac_address": "fa:16:3e:00:00:01"} for last in (99, 77))
    project.cloud.network.put(f"/ports/{found['id']}", json={"port": {"allowed_address_pairs": [stale, strangers]}})
    stack.deploy(template).succeeded()
    mended = sorted(project.ports()[0]["allowed_address_pairs"], key=lambda pair: pair["ip_address"])
    assert mended == [strangers, stale | {"mac_address": found["mac_address"]}]


def test_slaac_address_follows_the_mac_and_hinders_no_rollback(stack, project, rack):
    def dual(address, **changes):
        modes = {"ipv6_address_mode": "slaac", "ipv6_ra_mode": "slaac"}
        six = resource("Neutron::Subnet", network=ref("net"), cidr="fd00:24::/64", ip_version=6, **modes)
        return on_named_port({"fixed_ips": [{"ip_address": address}]}, **changes) | {"six": six}

    rack.offer(2)
    stack.deploy(hot(**dual(ADDRESS[0]))).succeeded()
    before = sorted(rack.wired("node"))
    assert len(before) == 2 and is_at_rest(stack, hot(**dual(ADDRESS[0])))
    fail_at_the_end(stack, dual("192.168.24.11", user_data="two")).failed("back at revision 1")
    assert sorted(rack.wired("node")) == before


@pytest.mark.sandbox_only
def test_mac_that_nova_still_lists_is_no_port_that_someone_added(stack, project, rack, sandbox):
    def old_cache(call):
        if call.project == project.name and re.match("nova GET .*/servers/[^/]*$", str(call)):
            reply = SERVICES["nova"].answer(call.request)
            text = json.dumps(reply.body).replace(mac, "fa:16:3e:00:00:01")
            return Reply(reply.status, json.loads(text), reply.headers)
        return None

    rack.offer(1)
    stack.deploy(node()).succeeded()
    mac = project.ports()[0]["mac_address"]
    with sandbox.hooks(before=old_cache):
        assert is_at_rest(stack, node())


def test_port_goes_from_metal_to_a_virtual_machine_and_back(stack, project, rack):
    rack.offer(1)
    stack.deploy(node()).succeeded()
    before = identity(project)
    refused(stack.deploy(node(flavor="m1.medium")), "cannot resize from or to bare metal")
    virtual = node(flavor="m1.tiny", flavor_update_policy="REPLACE")
    stack.deploy(virtual, finalize=False).succeeded()
    assert [(each["id"], each["binding:vnic_type"]) for each in project.ports()] == [(before[1][0], "normal")]
    stack.call("stack_rollback").succeeded()
    assert identity(project) == before and rack.wired("node") == ADDRESS
    stack.deploy(virtual).succeeded()
    assert project.ports()[0]["binding:vnic_type"] == "normal" and is_at_rest(stack, virtual)


def test_declared_vnic_type_changes_along_with_the_server(stack, project, rack):
    rack.offer(1)
    stack.deploy(hot(**on_named_port({}, flavor="m1.tiny"))).succeeded()
    before = project.picture()
    metal = on_named_port({"binding:vnic_type": "baremetal"}, flavor_update_policy="REPLACE")
    stack.deploy(hot(**metal), finalize=False).succeeded()
    stack.call("stack_rollback").succeeded()
    assert identity(project) == (before["servers"]["node"][0], before["ports"])
    assert project.ports()[0]["binding:vnic_type"] == "normal"


def test_replacement_with_no_spare_node_names_delete_old(stack, project, rack):
    rack.offer(1)
    stack.deploy(node()).succeeded()
    before = identity(project)
    run = stack.deploy(node(user_data="two")).failed("No valid host", "delete_old", "back at revision 1")
    assert boots(run) == 1 and identity(project) == before and rack.wired("node") == ADDRESS


def test_delete_old_waits_for_the_node_to_be_cleaned(stack, project, rack):
    rack.offer(1, clean_seconds=20 if project.site.is_lab else FOR_EVER)
    stack.deploy(node()).succeeded()
    old, ports = identity(project)
    running = stack.start("stack", **stack.inputs(node(user_data="two")), replace_strategy="delete_old")
    until(lambda: WAITS in running.printed() or not running.running())
    if project.sandbox:
        rack.end_cleaning()
    run = running.finish().succeeded()
    new, same = identity(project)
    assert WAITS in run.printed and new != old and same == ports and rack.wired("node") == ADDRESS
    assert not [call for call in run.writes if call.startswith("neutron")]
    assert is_at_rest(stack, node(user_data="two"))


@pytest.mark.sandbox_only
def test_node_that_nova_does_not_yet_know_to_be_cleaning_is_waited_for(stack, project, rack):
    rack.offer(1, clean_seconds=FOR_EVER, unnoticed=1)
    stack.deploy(node()).succeeded()
    running = stack.start("stack", **stack.inputs(node(user_data="two")), replace_strategy="delete_old")
    until(lambda: WAITS in running.printed() or not running.running())
    rack.end_cleaning()
    assert WAITS in running.finish().succeeded().printed and rack.wired("node") == ADDRESS


@pytest.mark.sandbox_only
def test_deploy_right_after_a_destroy_outlasts_novas_old_view_of_the_nodes(stack, project, rack):
    rack.offer(1, clean_seconds=FOR_EVER, unnoticed=1)
    stack.deploy(node()).succeeded()
    stack.delete().succeeded()
    running = stack.start("stack", **stack.inputs(node()), pace=dataclasses.replace(project.pace, outage=60))
    until(lambda: WAITS in running.printed() or not running.running())
    rack.end_cleaning()
    assert "which nodes are free" in running.finish().succeeded().printed and rack.wired("node") == ADDRESS


def test_new_node_whose_image_does_not_boot_is_tried_once(stack, rack):
    rack.offer(1)
    run = stack.deploy(node(image="broken")).failed("Nothing of the stack is left")
    assert boots(run) == 1


def test_image_that_does_not_boot_is_tried_once_and_the_old_record_boots_again(stack, project, rack):
    rack.offer(2, clean_seconds=40)
    stack.deploy(node(user_data="one")).succeeded()
    _, ports = identity(project)
    run = stack.deploy(node(user_data="two", image="broken"), replace_strategy="delete_old").failed("Rolled back")
    assert [project.user_data(each["id"]) for each in project.all_servers()] == ["one"], run.message
    assert identity(project)[1] == ports and rack.wired("node") == ADDRESS
    assert "delete_old" not in run.message
    if project.sandbox:
        assert WAITS not in run.printed.partition("rolling back")[0]


@pytest.mark.sandbox_only
@pytest.mark.parametrize("way_out", ["again", "rollback"])
def test_wait_ends_at_the_timeout_and_a_later_run_takes_it_up(stack, project, rack, way_out):
    rack.offer(1, clean_seconds=FOR_EVER)
    stack.deploy(node(user_data="one")).succeeded()
    task = stack.inputs(node(user_data="two")) | {"replace_strategy": "delete_old"}
    stack.call("stack", **task, timeout=3, rollback=False).failed("timed out")
    running = stack.start("stack", **task) if way_out == "again" else stack.start("stack_rollback")
    until(lambda: WAITS in running.printed() or not running.running())
    rack.end_cleaning()
    running.finish().succeeded()
    expected = "two" if way_out == "again" else "one"
    assert [project.user_data(each["id"]) for each in project.all_servers()] == [expected]
    assert rack.wired("node") == ADDRESS


def test_rolling_replacement_needs_one_spare_node(stack, project, rack):
    def template(user_data):
        nodes = group(2, machine("node%index%", user_data=user_data))
        return hot(nodes=nodes | {"update_policy": {"rolling_update": {"max_batch_size": 1}}})

    rack.offer(3, clean_seconds=20)
    stack.deploy(template("one")).succeeded()
    addresses = [rack.wired(name) for name in ("node0", "node1")]
    stack.deploy(template("two")).succeeded()
    assert [rack.wired(name) for name in ("node0", "node1")] == addresses
    assert [project.user_data(each["id"]) for each in project.all_servers()] == ["two", "two"]


def test_run_that_freed_no_node_does_not_wait_for_one(stack, project, rack):
    rack.offer(0)
    for _ in range(2):  # The second deletes the first's server, which never had a host.
        run = stack.deploy(node(), rollback=False, timeout=60).failed("No valid host")
        assert boots(run) == 1 and "delete_old" not in run.message


def test_port_for_which_the_node_has_no_nic_is_refused_at_the_first_try(stack, project, rack):
    rack.offer(1)
    stack.deploy(node()).succeeded()
    networks = [*resources()["node"]["properties"]["networks"], {"network": "private"}]
    run = stack.deploy(node(networks=networks)).failed("could not attach port", "NIC", "back at revision 1")
    assert sum("os-interface" in call for call in run.writes) == 1 and "may have been" not in run.message
    assert rack.wired("node") == ADDRESS and len(project.ports()) == 1


def test_volume_for_a_running_node_is_refused_in_the_plan(stack, rack):
    mount = resource("Cinder::VolumeAttachment", instance_uuid=ref("node"), volume_id=ref("disk"))
    rack.offer(1)
    for _ in ("with a new server", "with one that runs"):
        refused(stack.deploy(hot(**resources(), disk=volume(), mount=mount)), "mount.*attaches no volume")
        stack.deploy(node()).succeeded()


def test_node_is_rebuilt_on_its_port(stack, project, rack):
    rack.offer(1)
    stack.deploy(node()).succeeded()
    before = identity(project)
    assert stack.deploy(node(image="cirros-next")).succeeded().actions() == {"node": "rebuild"}
    assert (
        identity(project) == before and rack.wired("node") == ADDRESS and is_at_rest(stack, node(image="cirros-next"))
    )


def test_running_node_moves_to_another_network(stack, project, rack):
    rack.offer(1)
    stack.deploy(node()).succeeded()
    server_id, _ = identity(project)
    elsewhere = node(networks=[{"network": "private"}])
    stack.deploy(elsewhere).succeeded()
    assert identity(project)[0] == server_id and rack.wired("node")[0].startswith("10.0.")
    assert is_at_rest(stack, elsewhere)


@pytest.mark.sandbox_only
def test_room_that_a_virtual_machine_left_is_not_awaited_for_long_by_another_flavor(stack, project, rack):
    rack.offer(0)
    stack.deploy(node(flavor="m1.tiny")).succeeded()
    run = stack.deploy(node(flavor_update_policy="REPLACE"), replace_strategy="delete_old", timeout=120)
    assert "timed out" not in run.failed("No valid host", "Rolled back").message
    assert [each["flavor"]["original_name"] for each in project.all_servers()] == ["m1.tiny"]
