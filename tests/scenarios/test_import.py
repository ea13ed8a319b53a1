"""Objects that exist come under a stack, and go back as they were if the run fails."""

import json

import pytest

from tests.scenarios.test_load_balancers import front
from tests.scenarios.test_load_balancers import octavia as octavia
from tests.scenarios.test_types import with_url
from tests.support.by_hand import (
    NO_OBJECTS,
    clear_away,
    described_site,
    hand_made_server,
    hand_made_site,
    importing,
    only_markers,
    taken,
)
from tests.support.cases import ADDED
from tests.support.hot import PUBLIC_KEY, attr, group, hot, keypair, own_network, port, ref, resource, server
from tests.support.stacks import InProcess
from tests.support.trust import external, refused, stranger, volume
from tests.support.type_cases import CASES
from tests.support.web import web as web
from tests.sweeps.journeys import points


def failing(template: dict) -> dict:
    late = resource("Heat::TestResource", list(template["resources"]), fail=True)
    return template | {"resources": template["resources"] | {"late": late}}


def ids_of(stack) -> dict[str, str]:
    """For the option `import`. Links need none."""
    listed = stack.call("stack_info").returned["stacks"][0]["resources"]
    return {each["address"]: each["id"] for each in listed if not any(word in each["type"] for word in NO_OBJECTS)}


def test_hand_made_site_is_imported_untouched_and_then_lives_as_any_other(stack, project):
    ids, template = hand_made_site(project), described_site()
    before, interfaces = project.picture(), project.interfaces("web")
    preview = importing(stack, template, ids, flags=("--check",)).succeeded()
    assert preview.writes == [] and preview.actions() == dict.fromkeys(template["resources"], "import")
    assert "5 to import" in preview.returned["plan"]
    only_markers(importing(stack, template, ids, plan_digest=preview.returned["plan_digest"]))
    assert project.picture() == before and project.servers()["web"]["metadata"]["owner"] == "ops"
    importing(stack, template, ids).unchanged()
    stack.deploy(template).unchanged()

    importing(stack, described_site(metadata={"release": "2"}), ids).succeeded()
    stack.call("stack_rollback", revision="previous").succeeded()
    stack.call("server_replace", server="web").succeeded()
    assert project.servers()["web"]["id"] != ids["web"]
    assert project.interfaces("web") == interfaces and project.volumes()[0]["status"] == "in-use"
    importing(stack, template, ids).unchanged()


def test_difference_that_would_destroy_is_refused_by_its_name(stack, project):
    ids = hand_made_site(project)
    stranger(project).nova("POST /os-keypairs", {"keypair": {"name": "key", "public_key": PUBLIC_KEY}}, 201)
    root = {"image": "cirros", "volume_size": 1, "boot_index": 0}
    for change, words in (
        ({"image": "cirros-next"}, 'web: .*being rebuilt: its image is .*"cirros-next"'),
        ({"key_name": "key"}, 'main.yaml, line \\d+: web: .*key_name is not set, and the template has "key"'),
        ({"config_drive": True}, "web: .*config_drive"),
        ({"networks": [{"network": "private"}]}, "web: .*port's network"),
        ({"image": None, "block_device_mapping_v2": [root]}, "web: .*block_device_mapping_v2"),
    ):
        refused(importing(stack, described_site(**change), ids), f"^[^\n]*{words}.*name web in the option replace")
    wrong = described_site()
    wrong["resources"]["subnet"]["properties"]["cidr"] = "192.168.99.0/24"
    refused(importing(stack, wrong, ids), '^[^\n]*subnet: .*cidr is "192.168.24.0/24"')

    interfaces = project.interfaces("web")
    run = importing(stack, described_site(key_name="key"), ids, replace=["web"]).succeeded()
    assert run.actions()["web"] == "replace" and project.servers()["web"]["key_name"] == "key"
    assert project.interfaces("web") == interfaces and project.volumes()[0]["status"] == "in-use"
    project.cloud.compute.delete("/os-keypairs/key", raise_exc=True)


def test_mistakes_in_the_option_are_refused(stack, project):
    disk, private = stranger(project).volume()["id"], stranger(project).private["id"]
    [default] = stranger(project).neutron(f"GET /security-groups?name=default&project_id={project.id}")
    two = hot(one=volume(), two=volume())
    for template, ids, words in (
        (two, {"onr": disk}, "'onr', which the template does not have. Did you mean"),
        (two, {"one": private}, "one: .*is no OS::Cinder::Volume"),
        (two, {"one": disk, "two": disk}, "two: .*same object to one"),
        (two, {"one": [disk]}, "'one' an object's id, or a dict"),
        (two, {"one": {"stack": "x"}}, "'one' an object's id, or a dict"),
        (two, {"one": taken("db", "nowhere")}, "no such stack"),
        (two, {"one": taken("two")}, "use the option moved"),
        (hot(web=server("web")), {"web": disk}, "web: .*is no OS::Nova::Server"),
        (hot(pool=group(1, volume())), {"pool": disk}, "'pool/NAME'"),
        (hot(word=resource("Heat::RandomString")), {"word": "abc"}, "nothing to import"),
        (hot(one=external("Cinder::Volume", disk)), {"one": disk}, "external_id"),
        (hot(net=resource("Neutron::Net")), {"net": private}, "another project"),
        (hot(rules=resource("Neutron::SecurityGroup")), {"rules": default["id"]}, "default security group"),
    ):
        refused(importing(stack, template, ids), words)
    own = stack.deploy(hot(one=volume(), outputs={"id": ref("one")})).succeeded().outputs["id"]
    refused(importing(stack, two, {"one": disk}), "one: .*another object here")
    refused(importing(stack, two, {"two": own}), "two: .*already, as one")
    importing(stack, two, {"two": disk}).succeeded()


@pytest.mark.parametrize("ending", ["its own rollback", "stack_rollback", "delete"])
def test_run_that_is_not_committed_gives_back_as_it_was(stack, project, ending):
    ids = hand_made_site(project)
    stranger(project).neutron(f"PUT /networks/{ids['net']}", {"network": {"description": "long " * 51}})
    before = project.snapshot()
    networks = [{"network": ref("net")}, {"network": "private"}]
    template = described_site(metadata={"owner": "dev"}, networks=networks, security_groups=[ref("rules")], tags=["t"])
    template["resources"]["rules"] = resource("Neutron::SecurityGroup")
    template["resources"]["subnet"]["properties"] |= {"name": "inner", "dns_nameservers": ["192.0.2.53"]}
    if ending == "its own rollback":
        importing(stack, failing(template), ids).failed("late", "Given back")
    else:
        run = importing(stack, template, ids, finalize=False).succeeded()
        shown = {each["address"]: {item["name"] for item in each["properties"]} for each in run.returned["changes"]}
        assert run.actions()["web"] == "import" and shown["web"] >= {"metadata", "networks", "tags"}
        assert len(project.interfaces("web")) == 2
        importing(stack, template, ids, finalize=False).unchanged()
    if ending == "stack_rollback":
        assert not any(each["data_loss"] for each in stack.call("stack_rollback").succeeded().returned["changes"])
    elif ending == "delete":
        stack.delete().succeeded()
    assert project.snapshot() == before
    clear_away(project)


def test_template_without_what_a_failed_run_imported_gives_it_back(stack, project):
    disk = stranger(project).volume(name="old")["id"]
    before = project.snapshot()
    importing(stack, failing(hot(disk=volume(name="new"))), {"disk": disk}, rollback=False).failed("late")
    refused(stack.deploy(hot(disk=volume(image="cirros"))), "disk: .*being replaced")
    assert "only given back" in stack.deploy(hot()).succeeded().returned["plan"]
    assert project.snapshot() == before
    clear_away(project)


def test_failed_replacement_of_an_imported_server_starts_it_again(stack, project):
    nic = stranger(project).port(name="nic")["id"]
    ids = {"nic": nic, "web": hand_made_server(project, networks=[{"port": nic}])}
    before = project.snapshot()
    template = hot(nic=port(), web=server("web", networks=[{"port": ref("nic")}], image="cirros-next"))
    importing(stack, failing(template), ids, replace=["web"]).failed("late")
    assert project.snapshot() == before
    importing(stack, template, ids, replace=["web"], finalize=False).succeeded()
    stack.call("stack", state="finalized").succeeded()
    assert project.servers()["web"]["id"] != ids["web"]


def test_rollback_past_an_import_lets_go_and_the_way_forward_takes_again(stack, project):
    ids = hand_made_site(project)
    before = project.snapshot()
    stack.deploy(hot()).succeeded()
    importing(stack, described_site(), ids).succeeded()
    back = only_markers(stack.call("stack_rollback", revision=1))
    assert not any(each["data_loss"] for each in back.returned["changes"]) and project.snapshot() == before
    assert set(only_markers(stack.call("stack_rollback", revision=2)).actions().values()) == {"import"}
    stack.deploy(described_site()).unchanged()


def test_dropping_external_id_imports_a_server_with_the_port_that_nova_made(stack, project):
    id = hand_made_server(project)
    before, outside, own = project.snapshot(), hot(web=external("Nova::Server", id)), hot(web=server("web"))
    interfaces = project.interfaces("web")
    stack.deploy(outside).succeeded()
    refused(stack.deploy(hot(web=server("web", image="cirros-next"))), "web: .*being rebuilt")
    stack.deploy(failing(own)).failed("late")
    assert project.snapshot() == before
    stack.deploy(outside).unchanged()
    assert only_markers(stack.deploy(own)).actions() == {"web": "import"}
    stack.deploy(own).unchanged()
    only_markers(stack.call("stack_rollback", revision="previous"))
    assert project.snapshot() == before
    only_markers(stack.call("stack_rollback", revision="previous"))
    stack.call("server_replace", server="web").succeeded()
    assert project.interfaces("web") == interfaces


def test_what_the_template_left_out_replaces_nothing_when_it_is_written_down(stack, project):
    stranger(project).nova("POST /os-keypairs", {"keypair": {"name": "key", "public_key": PUBLIC_KEY}}, 201)
    id = hand_made_server(project, key_name="key", config_drive=True)
    assert "Its replacement would have no key" in importing(stack, hot(web=server("web")), {"web": id}).printed
    said = {"key_name": "key", "config_drive": True, "user_data": "x"}
    run = importing(stack, hot(key=keypair(), web=server("web", **said)), {"key": "key"}).succeeded()
    assert run.actions() == {"key": "import"} and "imported without its user_data" in run.returned["plan"]
    for change, action in (({"user_data": "y"}, "replace"), ({"user_data": None, "key_name": None}, None)):
        planned = stack.deploy(hot(key=keypair(), web=server("web", **said | change)), flags=("--check",))
        assert planned.succeeded().actions().get("web") == action


def test_user_data_that_only_the_run_learns_is_trusted_once(stack, project):
    def template(length):
        return hot(
            word=resource("Heat::RandomString", length=length), web=server("web", user_data=attr("word", "value"))
        )

    id = hand_made_server(project)
    only_markers(importing(stack, template(8), {"web": id}))
    stack.deploy(template(8)).unchanged()
    assert stack.deploy(template(9), flags=("--check",)).succeeded().actions()["web"] == "replace"


def test_port_that_the_template_does_not_list_stays_through_a_replacement(stack, project):
    id = hand_made_server(project, networks=[{"uuid": stranger(project).private["id"]}] * 2)
    interfaces = project.interfaces("web")
    run = only_markers(importing(stack, hot(web=server("web")), {"web": id}))
    assert [each["kind"] for each in run.returned["drift"]] == ["added"]
    stack.call("server_replace", server="web").succeeded()
    assert project.interfaces("web") == interfaces
    stack.delete().succeeded()
    clear_away(project)


@pytest.mark.parametrize("scaling", [False, True])
def test_imported_members_scale(stack, project, scaling):
    pool = resource("Heat::AutoScalingGroup", min_size=0, max_size=4, desired_capacity=2, resource=volume())
    template = hot(pool=pool if scaling else group(2, volume()))
    ids = {f"pool/{name}": stranger(project).volume()["id"] for name in ("ab" if scaling else "01")}
    assert only_markers(importing(stack, template, ids)).actions() == dict.fromkeys(ids, "import")
    for count in (3, 1, 2):
        stack.call("stack_scale", group="pool", count=count).succeeded()
        importing(stack, template, ids).unchanged()
        assert project.counts() == {"volumes": count}


def test_group_that_allows_no_egress_gets_none_from_an_update(stack, project):
    hand = stranger(project)
    made = hand("security_group", name="closed")
    for rule in made["security_group_rules"]:
        hand.neutron(f"DELETE /security-group-rules/{rule['id']}", status=204)
    template = hot(rules=resource("Neutron::SecurityGroup", rules=[{"protocol": "icmp"}]))
    importing(stack, template, {"rules": made["id"]}).succeeded()
    rules = hand.neutron(f"GET /security-groups/{made['id']}")["security_group_rules"]
    assert [rule["direction"] for rule in rules] == ["ingress"]


SAMPLE = [pytest.param(CASES[index], marks=pytest.mark.sandbox_only) for index in points("import", len(CASES), 3)]


@pytest.mark.parametrize("case", [*SAMPLE, *ADDED], ids=lambda case: case.type)
def test_every_type_is_compared_given_back_imported_and_passed_on(stack, project, tmp_path, web, case):
    first, second = (with_url(case.template(version), web) for version in (0, 1))
    case.prepare(project)
    stack.deploy(first).succeeded()
    ids = ids_of(stack)
    stack.call("stack", state="abandoned").succeeded()
    other = InProcess(project, tmp_path, "other")

    run = importing(other, failing(second), ids).failed()
    if case.action == "replace" and "it" in ids and case.type != "Nova::FloatingIP":
        refused(run, "it: it cannot be imported without being replaced")
    else:
        assert "Given back" in run.message and ("late" in run.message or "it" not in ids), run.message
        assert "other:" not in json.dumps(case.objects(project), default=dict)
    # A pool's prefixes cannot shrink again.
    version = int(case.type == "Neutron::SubnetPool")
    template = second if version else first
    assert case.seen(project) == [case.values[0]]

    assert importing(other, template, ids).succeeded().actions() == dict.fromkeys(first["resources"], "import")
    importing(other, template, ids).unchanged()
    importing(stack, template, ids).failed("belongs to the stack 'other'")
    only_markers(importing(stack, template, {name: taken(name, "other") for name in ids}))
    other.delete().succeeded()
    stack.deploy(template).unchanged()
    assert case.seen(project) == [case.values[version]]
    stack.delete().succeeded()
    assert case.seen(project) == []


def test_load_balancer_with_all_its_parts(stack, project, tmp_path, octavia):
    member = resource("Octavia::PoolMember", pool=ref("pool"), address="192.168.24.9", protocol_port=80)
    template = hot(**own_network() | front() | {"member": member})
    stack.deploy(template).succeeded()
    ids, held = ids_of(stack), octavia.ids()
    stack.call("stack", state="abandoned").succeeded()
    moved = hot(
        **template["resources"] | {"member": member | {"properties": member["properties"] | {"protocol_port": 81}}}
    )
    refused(importing(stack, moved, ids), "member: .*protocol_port is 80")
    importing(stack, failing(template), ids).failed("late")
    assert "hearth" not in json.dumps([octavia.all(kind) for kind in held])
    other = InProcess(project, tmp_path, "other")
    assert set(importing(other, template, ids).succeeded().actions().values()) == {"import"}
    importing(stack, template, {name: taken(name, "other") for name in ids}).succeeded()
    other.delete().succeeded()
    stack.deploy(template).unchanged()
    assert octavia.ids() == held


@pytest.mark.sandbox_only
def test_plan_reads_each_kind_with_one_list(stack, project):
    template = hot(pool=group(8, server("n%index%")), disks=group(8, volume()))
    stack.deploy(template).succeeded()
    ids = ids_of(stack)
    stack.call("stack", state="abandoned").succeeded()
    began = len(project.calls())
    importing(stack, template, ids, flags=("--check",)).succeeded()
    assert [call["call"] for call in project.calls()[began:] if call["call"].rpartition("/")[2] in ids.values()] == []
    importing(stack, template, ids).succeeded()


def test_update_that_a_failed_run_could_not_take_back_waits_for_a_second_deploy(stack, project):
    def template(one, two):
        ports = {"one": one, "two": two}
        return hot(
            **own_network(),
            **{
                name: port(ref("net"), fixed_ips=[{"ip_address": f"192.168.24.{last}"}]) for name, last in ports.items()
            },
        )

    stack.deploy(template(11, 12)).succeeded()
    ids = ids_of(stack)
    stack.call("stack", state="abandoned").succeeded()
    refused(importing(stack, template(12, 11), ids), "one: two is being imported.*in a second deploy")
    only_markers(importing(stack, template(11, 12), ids))
    importing(stack, template(12, 11), ids).succeeded()


def test_mapping_that_is_added_later_is_trusted_only_if_the_server_has_it(stack, project):
    ids = hand_made_site(project)
    importing(stack, described_site(), ids).succeeded()
    for name, action in (("disk", None), ("other", "replace")):
        template = described_site(block_device_mapping_v2=[{"volume_id": ref(name), "boot_index": -1}])
        template["resources"]["other"] = volume()
        del template["resources"]["mount"]
        assert stack.deploy(template, flags=("--check",)).succeeded().actions().get("web") == action
