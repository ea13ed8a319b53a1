"""No slip in a type or in the planner costs data. Each test plants one, and looks at what the cloud still holds."""

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.cloud.catalog import IDENTITY
from ansible_collections.hearth.openstack.plugins.module_utils._engine.plan import planner
from ansible_collections.hearth.openstack.plugins.module_utils._engine.plan.choosing import Chooser
from ansible_collections.hearth.openstack.plugins.module_utils._engine.run import writing
from ansible_collections.hearth.openstack.plugins.module_utils._engine.types.neutron.net import Net
from ansible_collections.hearth.openstack.plugins.module_utils._engine.types.nova.server.server import Server

from tests.support.hot import hot, own_network, port, ref, resource, routed_network, server, site
from tests.support.trust import ids, preview, refused, remove, stranger, volume

SLIPS = {
    "delete a server": ("compute", "DELETE", "/servers/{server}", None),
    "force a delete": ("compute", "POST", "/servers/{server}/action", {"forceDelete": None}),
    "rebuild": ("compute", "POST", "/servers/{server}/action", {"rebuild": {"imageRef": "any"}}),
    "stop": ("compute", "POST", "/servers/{server}/action", {"os-stop": None}),
    "detach a port": ("compute", "DELETE", "/servers/{server}/os-interface/{port}", None),
    "detach a volume": ("compute", "DELETE", "/servers/{server}/os-volume_attachments/{volume}", None),
    "delete a key": ("compute", "DELETE", "/os-keypairs/key", None),
    "delete a volume": ("volume", "DELETE", "/volumes/{volume}", None),
    "wipe a volume": ("volume", "POST", "/volumes/{volume}/action", {"os-reimage": {"image_id": "any"}}),
    "take an address": ("network", "PUT", "/ports/{port}", {"port": {"fixed_ips": []}}),
    "unpoint a floating IP": ("network", "PUT", "/floatingips/{floating}", {"floatingip": {"port_id": None}}),
    "point it elsewhere": ("network", "PUT", "/floatingips/{floating}", {"floatingip": {"port_id": "any"}}),
    "clear a gateway": ("network", "PUT", "/routers/{router}", {"router": {"external_gateway_info": {}}}),
    "cut an interface": ("network", "PUT", "/routers/{router}/remove_router_interface", {"subnet_id": "any"}),
    "delete a rule": ("network", "DELETE", "/security-group-rules/{rule}", None),
    "move a forward": ("network", "PUT", "/floatingips/{floating}/port_forwardings/any", {"port_forwarding": {}}),
    "take a host out": ("compute", "POST", "/os-aggregates/1/action", {"remove_host": {"host": "any"}}),
    "take QoS specs off": ("volume", "GET", "/qos-specs/any/disassociate", None),
    "delete a group": ("network", "DELETE", "/security-groups/{group}", None),
    "disable a user": ("identity", "PATCH", "/users/any", {"user": {"enabled": False}}),
    "take a role": ("identity", "DELETE", "/projects/any/users/any/roles/any", None),
    "take a membership": ("identity", "DELETE", "/groups/any/users/any", None),
    "delete an object": ("object_store", "DELETE", "/backups/monday", None),
}


def test_destructive_call_that_the_plan_did_not_show_is_not_sent(stack, project, monkeypatch):
    stack.deploy(site()).succeeded()
    before, held = project.snapshot(), project.inventory()
    [firewall] = project.network("security_groups", id=held["security_groups"][0])
    kinds = {"server": "servers", "port": "ports", "volume": "volumes", "floating": "floatingips", "router": "routers"}
    names = {name: held[kind][0] for name, kind in kinds.items()} | {"rule": firewall["security_group_rules"][0]["id"]}
    names["group"] = firewall["id"]
    template = site()
    template["resources"]["extra"] = resource("Neutron::Net")
    for slip, (service, method, path, body) in SLIPS.items():
        call = (service, method, path.format(**names), body)

        def settle(self, subject, call=call):
            api = subject.cloud.service(IDENTITY) if call[0] == "identity" else getattr(subject.cloud, call[0])
            api.request(*call[1:3], json=call[3])

        monkeypatch.setattr(Net, "finish_create", settle)
        run = stack.deploy(template).failed("fault of its own", f"no permit for {method} {call[2]}", "Rolled back")
        assert all("/networks" in write for write in run.writes), slip
    assert project.snapshot() == before


def test_old_server_cannot_be_deleted_before_the_commit(stack, project, monkeypatch):
    stack.deploy(hot(web=server("web"))).succeeded()
    before = project.picture()
    monkeypatch.setattr(Server, "make_way", Server.delete)
    stack.call("server_replace", server="web").failed("fault of its own", "no permit for DELETE /servers/")
    assert project.picture() == before


def test_server_cannot_be_deleted_without_the_snapshot_that_the_plan_promised(stack, project, monkeypatch):
    stack.deploy(hot(web=server("web") | {"deletion_policy": "Snapshot"})).succeeded()
    with monkeypatch.context() as patch:
        patch.setattr(writing, "needs_snapshot", lambda subject: False)
        stack.delete().failed("fault of its own")
    assert list(project.servers()) == ["web"]
    stack.deploy(hot(web=server("web"))).succeeded()


def test_planner_that_drops_a_record_unasked_shows_the_loss_and_meets_the_guard(stack, project, monkeypatch):
    def forgetful(self):
        self.held = []
        choose(self)

    stack.deploy(hot(db=volume())).succeeded()
    [db], choose = ids(project, "volumes"), Chooser.choose
    with monkeypatch.context() as patch:
        patch.setattr(Chooser, "choose", forgetful)
        entry = preview(stack, hot(db=volume()))["db"]
        refused(stack.deploy(hot(db=volume()), protect=["db"]), "db would be deleted, but protect")
    assert entry["data_loss"] and [(each["act"], each["id"]) for each in entry["permits"]] == [("delete", db)]


def test_planner_that_does_not_settle_writes_nothing(stack, monkeypatch):
    with monkeypatch.context() as patch:
        passes = iter(range(1000))
        patch.setattr(planner.followers, "link", lambda plan: {str(next(passes))})
        assert stack.deploy(hot(db=volume())).failed("fault of its own", "passes").writes == []


def test_entry_lists_its_permits(stack, project):
    stack.deploy(site()).succeeded()
    [web] = ids(project, "servers")
    permits = preview(stack, site(key_name=None))["web"]["permits"]
    assert {(each["act"], each["id"], each["before_commit"]) for each in permits} == {
        ("stop", web, True),
        ("detach", web, True),
        ("delete", web, False),
    }
    assert preview(stack, site(metadata={"tier": "gold"}))["web"]["permits"] == []


def test_old_object_that_goes_beside_an_update_shows_its_loss(stack, project):
    stack.deploy(hot(web=server("web"))).succeeded()
    with project.faults({"call": "DELETE .*/servers/[^/]*$", "status": 403, "times": 9}):
        stack.call("server_replace", server="web").failed("403")
    entry = preview(stack, hot(web=server("web", metadata={"tier": "gold"})))["web"]
    assert (entry["action"], entry["data_loss"]) == ("update", True) and "deletes the earlier" in entry["reason"]


def test_subnet_that_goes_with_its_network_is_shown_though_it_is_retained(stack, project):
    resources = own_network()
    resources["subnet"]["deletion_policy"] = "Retain"
    stack.deploy(hot(**resources), protect=["subnet"]).succeeded()
    refused(stack.delete(), "subnet would be deleted along with net, but protect")
    assert "subnet goes with it" in preview(stack, hot(), protect=[])["net"]["reason"]
    stack.call("stack", protect=[]).succeeded()


def test_port_that_goes_with_its_router_interface_is_shown_and_can_be_protected(stack, project):
    resources = routed_network() | {"leg": port(ref("net"))}
    interface = resources.pop("interface") | {"properties": {"router": ref("router"), "port": ref("leg")}}
    stack.deploy(hot(**resources, interface=interface)).succeeded()
    refused(stack.deploy(hot(**resources), protect=["leg"]), "leg .* protect")
    leg = preview(stack, hot(**resources))["leg"]
    assert leg["action"] == "replace" and "the cloud deletes it along with interface" in leg["reason"]
    stack.deploy(hot(**resources)).succeeded()
    stack.deploy(hot(**resources)).unchanged()


def test_floating_ip_that_is_taken_from_another_port_shows_in_the_plan(stack, project):
    by_hand = stranger(project)
    theirs = by_hand.port()
    address = by_hand("floatingip", floating_network_id=by_hand.public["id"], port_id=theirs["id"])["id"]
    template = hot(
        ours=port(), link=resource("Neutron::FloatingIPAssociation", floatingip_id=address, port_id=ref("ours"))
    )
    assert [(each["act"], each["id"]) for each in preview(stack, template)["link"]["permits"]] == [("detach", address)]
    stack.deploy(template).succeeded()
    assert project.network("floatingips")[0]["port_id"] not in (None, theirs["id"])
    stack.delete().succeeded()
    remove(project, "floatingips", address)
    remove(project, "ports", theirs["id"])


@pytest.mark.parametrize("declared", [True, False])
def test_volume_from_outside_goes_with_its_server_only_if_the_template_and_the_plan_say_so(stack, project, declared):
    by_hand = stranger(project)
    disk = by_hand.volume()
    device = {"volume_id": disk["id"], "boot_index": -1, "delete_on_termination": True}
    stack.deploy(hot(web=server("web", block_device_mapping_v2=[device] if declared else None))).succeeded()
    if not declared:
        attachment = {"volumeAttachment": {"volumeId": disk["id"], "delete_on_termination": True}}
        by_hand.nova(f"POST /servers/{ids(project, 'servers')[0]}/os-volume_attachments", attachment)
        by_hand.volume_is(disk, "in-use")
    assert (f"volume {disk['id']} goes with it" in stack.delete().succeeded().returned["plan"]) == declared
    if not declared:
        by_hand.volume_is(disk, "available")
        remove(project, "volumes", disk["id"])
    by_hand.cinder.gone(f"/volumes/{disk['id']}")
