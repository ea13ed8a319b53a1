"""Failures unwind in order and leave nothing behind."""

import pytest

from tests.support.hot import (
    SITE_COUNTS,
    attr,
    group,
    hot,
    keypair,
    own_network,
    param,
    port,
    ref,
    resource,
    server,
    site,
)

pytestmark = pytest.mark.each_trait

SCRIPT = """#!/bin/sh
# lab guest
if [ NAME = SICK ]; then NOTIFY --data-binary '{"status": "FAILURE", "reason": "no ping"}'
else NOTIFY --data-binary '{"status": "SUCCESS", "id": "ping", "data": "NAME"}'; fi
"""
CHILD = hot(
    parameters={name: {"type": "string"} for name in ("name", "sick", "firewall", "key", "subnet")},
    front=port(security_groups=[param("firewall")]),
    handle=resource("Heat::WaitConditionHandle"),
    box=server(
        param("name"),
        key_name=param("key"),
        networks=[{"port": ref("front")}, {"subnet": param("subnet")}],
        user_data={
            "str_replace": {
                "template": SCRIPT,
                "params": {"NAME": param("name"), "SICK": param("sick"), "NOTIFY": attr("handle", "curl_cli")},
            }
        },
    ),
    ready=resource("Heat::WaitCondition", ["box"], handle=ref("handle"), timeout=120),
    outputs={"said": attr("ready", "data")},
)


def parent(count, sick="nobody"):
    member = resource(
        "child.yaml", name="vm%index%", sick=sick, firewall=ref("firewall"), key=ref("key"), subnet=ref("subnet")
    )
    return hot(
        **own_network(),
        firewall=resource("Neutron::SecurityGroup"),
        key=keypair(),
        vms=group(count, member),
        outputs={"said": attr("vms", "said")},
    )


@pytest.mark.lab_smoke
def test_guests_signal_success(stack, project):
    with project.guests():
        outputs = stack.deploy(parent(2), files={"child.yaml": CHILD}).succeeded().outputs
    assert outputs == {"said": ['{"ping": "vm0"}', '{"ping": "vm1"}']}


@pytest.mark.parametrize(
    "faults",
    [
        [],
        [{"call": "nova DELETE .*/os-keypairs/", "status": 401}],
        [{"call": "neutron DELETE .*/ports/", "status": 503, "times": 3}],
    ],
    ids=["plain", "token-refused", "neutron-hiccup"],
)
def test_failed_signal_rolls_a_new_stack_back_to_nothing(stack, project, faults):
    with project.guests(), project.faults(*faults):
        stack.deploy(parent(3, sick="vm1"), files={"child.yaml": CHILD}).failed("no ping")
    assert project.faulted() == bool(faults)
    assert project.inventory() == {}


def test_failed_update_restores_what_it_changed_and_what_it_dropped(stack, project):
    stack.deploy(site()).succeeded()
    before = project.inventory()
    changed = site(flavor="m1.small", metadata={"release": "2"})
    del changed["resources"]["disk"], changed["resources"]["mount"]
    changed["resources"]["extra"] = server("extra", image="broken", depends_on=["web"])
    stack.deploy(changed).failed("extra")
    web = project.servers()["web"]
    assert project.inventory() == before and project.volumes()[0]["status"] == "in-use"
    assert web["flavor"]["original_name"] == "m1.tiny" and "release" not in web["metadata"]


def test_rollback_keeps_a_volume_that_it_cannot_shrink(stack, project):
    stack.deploy(hot(disk=resource("Cinder::Volume", size=1))).succeeded()
    before = project.inventory()
    with project.faults({"call": "neutron POST .*/networks", "status": 400, "times": 100}):
        stack.deploy(hot(disk=resource("Cinder::Volume", size=2), net=resource("Neutron::Net", ["disk"]))).failed("net")
    assert project.inventory() == before
    stack.deploy(hot(disk=resource("Cinder::Volume", size=2), net=resource("Neutron::Net", ["disk"]))).succeeded()
    assert [(volume["id"], volume["size"]) for volume in project.volumes()] == [(before["volumes"][0], 2)]


def test_failed_boots_leak_no_ports(stack, project):
    for _ in range(3):
        stack.deploy(hot(web=server("web", image="broken", networks=[{"subnet": "private"}])), rollback=False).failed(
            "web"
        )
    assert len(project.ports()) <= 1 and len(project.all_servers()) == 1


def test_rollback_can_wait_until_someone_has_looked(stack, project):
    stack.deploy(site()).succeeded()
    before = project.picture()
    stack.deploy(site(key_name=None, image="broken"), rollback=False).failed("web")
    [info] = stack.call("stack_info").succeeded().returned["stacks"]
    assert info["status"] == "UPDATE_FAILED"
    assert stack.call("stack_rollback", flags=("--check",)).succeeded().writes == []
    stack.call("stack_rollback").succeeded()
    assert project.picture() == before
    stack.call("stack_rollback").unchanged()


def test_old_server_waits_while_the_new_one_is_tested(stack, project):
    stack.deploy(site()).succeeded()
    before = project.picture()
    stack.deploy(site(key_name=None), finalize=False).succeeded()
    assert len(project.all_servers()) == 2
    stack.call("stack_rollback").succeeded()
    assert project.picture() == before
    new = stack.deploy(site(key_name=None), finalize=False).succeeded().outputs["server"]
    assert stack.deploy(site(flavor="m1.small")).failed("finalize").writes == []
    stack.call("stack", state="finalized").succeeded()
    assert project.inventory()["servers"] == [new]


def test_rollback_to_an_earlier_revision(stack, project):
    first = stack.deploy(site()).succeeded().returned["revision"]
    stack.deploy(site(flavor="m1.small")).succeeded()
    stack.call("stack_rollback", revision=first).succeeded()
    assert project.servers()["web"]["flavor"]["original_name"] == "m1.tiny" and project.counts() == SITE_COUNTS


def test_stranger_in_the_way_is_named_and_spared(stack, project):
    stack.deploy(hot(firewall=resource("Neutron::SecurityGroup", name="fw"), web=server("web"))).succeeded()
    network = project.cloud.network
    stranger = network.create_port(
        network_id=network.find_network("private").id,
        security_group_ids=[project.network("security_groups", name="fw")[0]["id"]],
    )
    stack.delete().failed("firewall", stranger.id)
    assert project.counts() == {"ports": 1, "security_groups": 1}
    network.delete_port(stranger)
