"""`stack_export`: what it writes, what it leaves out, and that importing it changes nothing."""

import base64
import json
import re
import time

import pytest
import yaml

from tests.ansible.plays import role
from tests.scenarios.test_load_balancers import CHANGES, balanced, octavia  # noqa: F401
from tests.support.exports import exported, round_trip
from tests.support.hot import attr, hot, keypair, own_network, port, ref, resource, routed_network, server, site
from tests.support.stacks import InProcess
from tests.support.trust import stranger
from tests.support.type_cases import CASES, make_admin
from tests.sweeps.journeys import points

UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
MEMBERS_CASES = [each for each in CASES if not each.admin and "Image" not in each.type]
SSH = {"protocol": "tcp", "port_range_min": 22, "port_range_max": 22}


def abandoned(stack, template):
    stack.deploy(template).succeeded()
    stack.call("stack", state="abandoned").succeeded()


def left_out(found):
    return {(each["address"] or each["kind"], each["property"]) for each in found["left_out"]}


def attach(hand, server_id, volume):
    hand.nova(f"POST /servers/{server_id}/os-volume_attachments", {"volumeAttachment": {"volumeId": volume["id"]}})
    hand.volume_is(volume, "in-use")


def test_hand_made_site_reads_as_a_person_would_write_it(stack, project):
    hand = stranger(project)
    net = hand("network", name="Office LAN")["id"]
    subnet = hand("subnet", network_id=net, cidr="192.168.24.0/24", ip_version=4)["id"]
    router = hand("router", name="edge", external_gateway_info={"network_id": hand.public["id"]})["id"]
    hand.neutron(f"PUT /routers/{router}/add_router_interface", {"subnet_id": subnet})
    wall = hand("security_group", name="web")["id"]
    hand("security_group_rule", security_group_id=wall, direction="ingress", **SSH)
    given = {"networks": [{"uuid": net, "fixed_ip": "192.168.24.9"}], "security_groups": [{"name": "web"}]}
    metadata = {"role": "web", "db_password": "hunter2", "dsn": "pg://me:hunter2@db/shop"}
    user_data = base64.b64encode(b"hunter2").decode()
    web = hand.settled(hand.boot(name="web", metadata=metadata, user_data=user_data, **given), "ACTIVE")["id"]
    attach(hand, web, hand.volume())
    [(interface, _, _)] = project.interfaces("web")
    hand("floatingip", floating_network_id=hand.public["id"], port_id=interface)

    found = exported(stack)
    resources = yaml.safe_load(found["template"])["resources"]
    entry = {"network": ref("office_lan"), "fixed_ip": "192.168.24.9", "floating_ip": ref("web_floating_ip")}
    assert {name: each["properties"] for name, each in resources.items()} == {
        "office_lan": {"name": "Office LAN"},
        "office_lan_subnet": {"network": ref("office_lan"), "cidr": "192.168.24.0/24"},
        "edge": {"name": "edge", "external_gateway_info": {"network": "public"}},
        "office_lan_subnet_interface": {"router": ref("edge"), "subnet": ref("office_lan_subnet")},
        "web_security_group": {"name": "web", "rules": [SSH]},
        "web_volume": {"size": 1},
        "web": {"name": "web", "image": "cirros", "flavor": "m1.tiny", "networks": [entry]}
        | {"security_groups": [ref("web_security_group")], "metadata": {"role": "web"}},
        "web_volume_attachment": {"instance_uuid": ref("web"), "volume_id": ref("web_volume")},
        "web_floating_ip": {"floating_network": "public"},
    }
    assert left_out(found) == {("web", "user_data"), ("web", "metadata.db_password"), ("web", "metadata.dsn")}
    assert "hunter2" not in json.dumps(found) and not UUID.search(found["template"])
    assert exported(stack) == found

    part = exported(stack, ids=[web])
    assert part["import"].keys() == {"web", "web_volume", "web_floating_ip"}
    assert yaml.safe_load(part["template"])["resources"]["web"]["properties"]["security_groups"] == ["web"]
    assert exported(stack, ids=[net])["import"] == {"office_lan": net, "office_lan_subnet": subnet}
    assert exported(stack, ids=[])["import"] == {}
    stack.call("stack_export", name=None, ids=[web, "nothing"]).failed("ids names nothing")

    round_trip(stack, project)
    resources["web"]["properties"]["user_data"] = "hunter2"
    assert stack.deploy(hot(**resources)).succeeded().writes == []
    assert project.servers()["web"]["metadata"].items() >= metadata.items()


def test_admin_is_not_given_the_user_data(stack, project):
    make_admin(project)
    abandoned(stack, hot(web=server("web", user_data="hunter2"), bare=server("bare")))
    found = round_trip(stack, project)
    assert left_out(found) == {("web", "user_data")} and "hunter2" not in json.dumps(found)
    assert found["import"].keys() == {"web", "bare"}


def test_what_stacks_hold_stays_out(stack, project, tmp_path):
    root = {"image": "cirros", "volume_size": 1, "boot_index": 0, "delete_on_termination": True}
    held = site()
    held["resources"] |= {
        "apart": resource("Nova::ServerGroup"),
        "box": resource("Swift::Container"),
        "on_volume": server("on_volume", image=None, block_device_mapping_v2=[root]),
    }
    stack.deploy(held).succeeded()
    assert exported(stack)["import"] == {} and exported(stack)["left_out"] == []
    web = project.servers()["web"]["id"]
    stack.call("stack_export", name=None, ids=[web]).failed("web of the stack 'app'")

    # Another store, or another passphrase, leaves only the markers to go by.
    assert exported(stack, state_store=str(tmp_path / "empty"))["import"].keys() == {"key", "app_apart"}
    stack.deploy(held, state_passphrase="sesame").succeeded()
    found = exported(stack)
    assert found["import"] == {} and left_out(found) == {("keypair", None), ("server group", None)}
    stack.delete(state_passphrase="sesame").succeeded()


def test_links_that_a_stack_holds_stay_out(stack, project, tmp_path):
    hand, user = stranger(project), InProcess(project, tmp_path, "user")
    subnet, router, disk = hand.subnet()["id"], hand("router")["id"], hand.volume()["id"]
    links = hot(
        gateway=resource("Neutron::RouterGateway", router_id=router, network="public"),
        interface=resource("Neutron::RouterInterface", router=router, subnet=subnet),
        route=resource("Neutron::ExtraRoute", router_id=router, destination="10.9.0.0/16", nexthop="192.168.7.9"),
        web=server("web"),
        mount=resource("Cinder::VolumeAttachment", instance_uuid=ref("web"), volume_id=disk),
    )
    user.deploy(links).succeeded()
    found = round_trip(stack, project)
    assert yaml.safe_load(found["template"])["resources"].keys() == {
        "network",
        "network_subnet",
        "router",
        "web_volume",
    }
    assert found["left_out"] == [] and "public" not in found["template"]
    user.deploy(links).unchanged()
    user.delete().succeeded()


def test_names_and_texts_of_any_sort_stay_text(stack, project):
    hand = stranger(project)
    names = ["a/b", "a b", "a_b_2", "007", "yes", "", "сеть", "x # y: {{ z }}", "null"]
    for name in names:
        hand("network", name=name, description=f"{name}:\u202e\n# z" if "#" in name else f"{name}:")
    for metadata in ({"get_param": "x"}, {"get_file": "absent", "type": "a.yaml", "on": "1.10", "- a: b": "a\n\n b\n"}):
        hand.volume(metadata=metadata)
    found = round_trip(stack, project)
    resources = yaml.safe_load(found["template"])["resources"]
    written = [each["properties"].get("name", "") for each in resources.values() if each["type"].endswith("Net")]
    assert sorted(written) == sorted(names) and "\u202e" not in found["template"] and "сеть" in found["template"]
    assert all(re.fullmatch(r"[a-z][a-z0-9_]*", name) for name in resources)
    assert {name for _, name in left_out(found)} == {"metadata.get_param", "metadata.get_file", "metadata.type"}


def test_groups_that_name_each_other_make_no_circle(stack, project):
    hand = stranger(project)
    one, two, three = (hand("security_group", name=name)["id"] for name in ("one", "two", "three"))
    for group, remote, traffic in ((one, two, SSH), (two, one, {}), (one, one, {}), (two, three, {}), (three, two, {})):
        hand("security_group_rule", security_group_id=group, remote_group_id=remote, direction="ingress", **traffic)
    found = round_trip(stack, project)
    assert found["import"].keys() == {"one", "two", "three", "one_tcp_22"}
    assert [each["reason"][:10] for each in found["left_out"]] == ["two groups"]


def test_rare_shapes_of_network_and_disk(stack, project):
    pairs = {"allowed_address_pairs": [{"ip_address": "192.168.24.64/26"}]}
    slaac = {"ip_version": 6, "ipv6_ra_mode": "slaac", "ipv6_address_mode": "slaac"}
    pools = [{"start": "10.7.0.5", "end": "10.7.0.50"}]
    two = [{"ip_address": "192.168.24.31"}, {"ip_address": "192.168.24.32"}]
    devices = [
        {"volume_id": ref("root")},
        {"volume_id": ref("scratch"), "boot_index": -1, "delete_on_termination": True},
    ]
    template = hot(
        **routed_network(),
        six=resource("Neutron::Subnet", network=ref("net"), cidr="fd00:24::/64", **slaac),
        side=resource("Neutron::Net", port_security_enabled=False, value_specs={"mtu": 1300}, tags=["b", "a"]),
        closed=resource(
            "Neutron::Subnet", network=ref("side"), cidr="10.7.0.0/24", gateway_ip=None, allocation_pools=pools
        ),
        leg=port(ref("side"), fixed_ips=[{"ip_address": "10.7.0.9"}]),
        by_port=resource("Neutron::RouterInterface", router=ref("router"), port=ref("leg")),
        far=resource("Neutron::Subnet", network=ref("side"), cidr="10.6.0.0/24") | {"depends_on": ["bare", "db"]},
        gate=port(ref("side"), name="gate", fixed_ips=[{"subnet": ref("far"), "ip_address": "10.6.0.1"}]),
        by_gate=resource("Neutron::RouterInterface", router=ref("router"), port=ref("gate")),
        double=port(ref("net"), name="double", fixed_ips=two, security_groups=[]),
        bare=port(ref("side"), no_fixed_ips=True),
        only_six=port(ref("net"), fixed_ips=[{"subnet": ref("six")}]),
        address=resource(
            "Neutron::FloatingIP", floating_network="public", port_id=ref("double"), fixed_ip_address="192.168.24.32"
        ),
        root=resource("Cinder::Volume", size=1, image="cirros"),
        scratch=resource("Cinder::Volume", size=1, description="goes along"),
        copy=resource("Cinder::Volume", source_volid=ref("root"), read_only=True),
        apart=resource("Nova::ServerGroup", policies=["soft-affinity"]),
        db=server(
            "db",
            image=None,
            block_device_mapping_v2=devices,
            networks=[
                {"port": ref("double")},
                {"network": ref("side")},
                {"network": ref("net"), "port_extra_properties": pairs},
            ],
            scheduler_hints={"group": ref("apart")},
            config_drive=True,
            tags=["blue"],
        )
        | {"depends_on": ["copy"]},
        island=server("island", networks=[{"allocate_network": "none"}]),
    )
    abandoned(stack, template)
    found = round_trip(stack, project)
    assert not UUID.search(found["template"])
    written = {name: each.get("properties") for name, each in yaml.safe_load(found["template"])["resources"].items()}
    assert written["db"]["block_device_mapping_v2"] == [
        {"volume_id": ref("app_root"), "boot_index": 0},
        {"volume_id": ref("app_scratch"), "boot_index": -1, "delete_on_termination": True},
    ]
    assert written["db"]["scheduler_hints"] == {"group": ref("app_apart")} and written["db"]["tags"] == ["blue"]
    assert written["app_closed"]["gateway_ip"] is None and written["app_closed"]["allocation_pools"] == pools
    assert written["app_side"]["value_specs"] == {"mtu": 1300} and written["app_bare"]["no_fixed_ips"] is True
    assert written["app_far_interface"]["port"] == ref("gate")
    assert written["app_only_six"]["fixed_ips"] == [{"subnet": ref("app_six")}]


@pytest.mark.parametrize(
    "case", [MEMBERS_CASES[index] for index in points("export", len(MEMBERS_CASES), 4)], ids=lambda each: each.type
)
def test_each_type_that_a_member_can_make(stack, project, case):
    abandoned(stack, case.template(1))
    round_trip(stack, project)
    assert case.seen(project) == [case.values[1]]


def test_load_balancer_comes_with_its_parts(stack, project, octavia):  # noqa: F811
    template = balanced(**CHANGES)
    template["resources"] |= routed_network() | {
        "web": server("web", networks=[{"network": ref("net"), "fixed_ip": "192.168.24.50"}]),
        "address": resource("Neutron::FloatingIP", floating_network="public", port_id=attr("lb", "vip_port_id")),
    }
    template["resources"]["lb"]["properties"]["vip_subnet"] = ref("subnet")
    template["resources"]["member"]["properties"] |= {"subnet": ref("subnet"), "address": "192.168.24.50"}
    abandoned(stack, template)
    before = octavia.ids()
    assert len(exported(stack, ids=before["loadbalancers"])["import"]) == len(before) + 1
    found = round_trip(stack, project)
    assert octavia.ids() == before and not UUID.search(found["template"])
    assert yaml.safe_load(found["template"])["resources"]["web_member"]["depends_on"] == ["web"]


@pytest.mark.lab_only
def test_what_heat_holds_is_left_to_adoption(stack, project):
    heat = project.cloud.orchestration
    made = heat.create_stack(name="old", template=hot(**own_network(), key=keypair(), web=server("web")))
    heat.wait_for_status(made, "CREATE_COMPLETE", failures=["CREATE_FAILED"], interval=1, wait=400)
    found = exported(stack)
    by_id = stack.deploy(hot(key=keypair()), **{"import": {"key": "key"}})
    heat.delete_stack(made)
    heat.wait_for_delete(made, interval=1, wait=400)
    assert by_id.failed("key is key of Heat stack 'old'").writes == []
    assert found["import"] == {} and len(found["left_out"]) == 5
    assert all("Heat stack 'old'" in each["reason"] for each in found["left_out"])


@pytest.mark.sandbox_only
def test_thousand_objects_take_one_list_for_each_kind(stack, project):
    def calls():
        began = time.time()
        return exported(stack), sorted(call["call"] for call in project.calls(began))

    def add(servers, ports):
        for _ in range(servers):
            last = hand.boot(networks=[{"uuid": net}])
            volumes.append(hand.cinder("POST /volumes", {"volume": {"size": 1}}, 202))
        hand.neutron("POST /ports", {"ports": [{"network_id": net}] * ports}, 201)
        hand.settled(last, "ACTIVE")
        hand.volume_is(volumes[-1], "available")

    hand, volumes = stranger(project), []
    net = hand.subnet("10.8.0.0/20")["network_id"]
    add(1, 1)
    _, few = calls()
    add(19, 957)
    found, many = calls()
    assert len(found["import"]) == 1000 and many == few
    lists = [call for call in many if not call.startswith(("swift", "keystone"))]
    assert len(lists) == len(set(lists))
    project.purge()
    for volume in volumes:
        hand.cinder(f"DELETE /volumes/{volume['id']}", status=202)
        hand.cinder.gone(f"/volumes/{volume['id']}")
    project.purge()


@pytest.mark.sandbox_only
@pytest.mark.slow
def test_playbook_writes_the_files_and_overwrites_none(playbook, stack, project, tmp_path):
    net = stranger(project)("network", name="{{ lan }}")["id"]
    role(playbook, "export", dest=tmp_path / "out/shop.yaml", ids="").succeeded()
    written = (tmp_path / "out/shop.yaml").read_text()
    assert written == exported(stack)["template"]
    assert yaml.safe_load((tmp_path / "out/shop.import.yml").read_text()) == {"hearth_import": {"lan": net}}
    round_trip(stack, project)
    assert "exists with other content" in role(playbook, "export", dest=tmp_path / "out/shop.yaml").failed().printed
    assert (tmp_path / "out/shop.yaml").read_text() == written
