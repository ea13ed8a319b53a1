"""Servers change, and their ports, addresses and volumes stay."""

import pytest

from tests.support.hot import SITE_COUNTS, attr, hot, own_network, port, ref, resource, routed_network, server, site

pytestmark = pytest.mark.each_trait

CANNOT_DETACH = {"lab_fail": "attach,detach"}
NEEDS_USSURI = pytest.mark.not_with("oldest", because="the plan refuses it: see test_fixed_delete_flags.py")


@pytest.mark.parametrize("slow", [False, True], ids=["quick-detach", "slow-detach"])
def test_replaced_server_keeps_port_floating_ip_and_volume(stack, project, slow):
    metadata = {"lab_detach_seconds": str(project.seconds(15, 0.4) if slow else 0)}
    before = stack.deploy(site(metadata=metadata)).succeeded().outputs
    interfaces = project.interfaces("web")
    after = stack.deploy(site(metadata=metadata, key_name=None)).succeeded().outputs
    assert after["server"] != before["server"] and project.servers()["web"]["key_name"] is None
    assert project.interfaces("web") == interfaces and project.counts() == SITE_COUNTS
    assert [(a["floating_ip_address"], a["port_id"]) for a in project.network("floatingips")] == [
        (before["floating"], interfaces[0][0])
    ]
    assert [a["server_id"] for a in project.volumes()[0]["attachments"]] == [after["server"]]


@pytest.mark.lab_smoke
def test_failed_replacement_gives_the_old_server_its_port_back(stack, project):
    stack.deploy(site()).succeeded()
    before = project.picture()
    stack.deploy(site(key_name=None, image="broken")).failed("web")
    assert project.picture() == before
    stack.deploy(site()).unchanged()


@pytest.mark.parametrize("entry", [{"network": "private"}, {"subnet": "private"}])
def test_replaced_server_keeps_a_port_that_the_template_does_not_name(stack, project, entry):
    stack.deploy(hot(web=server("web", networks=[entry], user_data="one"))).succeeded()
    before, interfaces = project.servers()["web"]["id"], project.interfaces("web")
    stack.deploy(hot(web=server("web", networks=[entry], user_data="two"))).succeeded()
    assert project.servers()["web"]["id"] != before and project.interfaces("web") == interfaces


@pytest.mark.parametrize("metadata", [{}, CANNOT_DETACH], ids=["detaches", "cannot-detach"])
def test_fixed_ip_changes_on_the_same_server(stack, project, metadata):
    def template(address):
        return hot(
            **own_network(),
            node=server("node", metadata=metadata, networks=[{"network": ref("net"), "fixed_ip": address}]),
        )

    stack.deploy(template("192.168.24.10")).succeeded()
    before = project.servers()["node"]["id"]
    stack.deploy(template("192.168.24.20")).succeeded()
    assert project.servers()["node"]["id"] == before
    assert [addresses for _, _, addresses in project.interfaces("node")] == [["192.168.24.20"]]


def test_fixed_ip_changes_under_a_floating_ip(stack, project):
    def template(address):
        return hot(
            **routed_network(),
            port=port(ref("net"), fixed_ips=[{"subnet": ref("subnet"), "ip_address": address}]),
            web=server("web", networks=[{"port": ref("port")}]),
            address=resource("Neutron::FloatingIP", ["interface"], floating_network="public", port_id=ref("port")),
            outputs={"floating": attr("address", "floating_ip_address")},
        )

    floating = stack.deploy(template("192.168.24.10")).succeeded().outputs["floating"]
    stack.deploy(template("192.168.24.20")).succeeded()
    assert [(a["floating_ip_address"], a["fixed_ip_address"]) for a in project.network("floatingips")] == [
        (floating, "192.168.24.20")
    ]


def test_security_groups_of_a_server_reach_its_ports(stack, project):
    for user_data in ("one", "two"):
        stack.deploy(
            hot(
                firewall=resource("Neutron::SecurityGroup", name="fw"),
                web=server("web", security_groups=[ref("firewall")], user_data=user_data),
            )
        ).succeeded()
        assert [found["security_groups"] for found in project.ports()] == [
            [project.network("security_groups", name="fw")[0]["id"]]
        ]


@pytest.mark.parametrize("metadata", [{}, CANNOT_DETACH], ids=["detaches", "cannot-detach"])
@pytest.mark.parametrize("address", ["192.168.24.10", "192.168.24.20"], ids=["same-address", "new-address"])
def test_unnamed_port_becomes_a_port_resource(stack, project, address, metadata):
    stack.deploy(
        hot(
            **own_network(),
            node=server("node", metadata=metadata, networks=[{"network": ref("net"), "fixed_ip": "192.168.24.10"}]),
        )
    ).succeeded()
    before = project.servers()["node"]["id"]
    stack.deploy(
        hot(
            **own_network(),
            port=port(ref("net"), fixed_ips=[{"subnet": ref("subnet"), "ip_address": address}]),
            node=server("node", metadata=metadata, networks=[{"network": ref("net"), "port": ref("port")}]),
        )
    ).succeeded()
    assert project.servers()["node"]["id"] == before and len(project.ports()) == 1
    assert [addresses for _, _, addresses in project.interfaces("node")] == [[address]]


def test_server_that_cannot_detach_is_replaced_by_deleting_it_first(stack, project):
    stack.deploy(site(metadata=CANNOT_DETACH)).succeeded()
    before, interfaces = project.picture(), project.interfaces("web")
    changed = site(metadata=CANNOT_DETACH, key_name=None)
    stack.deploy(changed).failed("web", "delete_old")
    assert project.picture() == before
    stack.deploy(changed, replace_strategy="delete_old").succeeded()
    assert project.interfaces("web") == interfaces and project.servers()["web"]["key_name"] is None


def test_replacement_at_full_quota_leaves_the_server_on_the_network(stack, project):
    stack.deploy(site()).succeeded()
    project.compute_quota(instances=1)
    before = project.picture()
    stack.deploy(site(key_name=None)).failed("quota")
    assert project.picture() == before


def test_server_in_error_is_replaced_and_keeps_its_address(stack, project):
    stack.deploy(hot(web=server("web", user_data="one"))).succeeded()
    before, interfaces = project.servers()["web"]["id"], project.interfaces("web")
    project.admin.compute.reset_server_state(before, "error")
    stack.deploy(hot(web=server("web", user_data="two"))).succeeded()
    web = project.servers()["web"]
    assert web["id"] != before and web["status"] == "ACTIVE" and project.interfaces("web") == interfaces


@pytest.mark.parametrize("delete_on_termination", [False, pytest.param(True, marks=NEEDS_USSURI)])
def test_boot_volume_survives_a_replacement(stack, project, delete_on_termination):
    def template(user_data):
        mapping = [{"volume_id": ref("root"), "delete_on_termination": delete_on_termination}]
        return hot(
            root=resource("Cinder::Volume", size=1, image="cirros"),
            db=server("db", image=None, block_device_mapping_v2=mapping, user_data=user_data),
        )

    stack.deploy(template("one")).succeeded()
    [root], interfaces = project.volumes(), project.interfaces("db")
    stack.deploy(template("two")).succeeded()
    db = project.servers()["db"]
    assert [(v["id"], [a["server_id"] for a in v["attachments"]]) for v in project.volumes()] == [
        (root["id"], [db["id"]])
    ]
    assert project.user_data(db["id"]) == "two" and project.interfaces("db") == interfaces


def test_replace_on_request_happens_once_per_server_id(stack, project):
    before = stack.deploy(site()).succeeded().outputs["server"]
    interfaces = project.interfaces("web")
    preview = stack.call("server_replace", server=before, flags=("--check",)).succeeded()
    assert preview.actions()["web"] == "replace" and preview.writes == []
    stack.call("server_replace", server=before).succeeded()
    assert project.servers()["web"]["id"] != before and project.interfaces("web") == interfaces
    stack.call("server_replace", server=before).unchanged()
    stack.deploy(site()).unchanged()
