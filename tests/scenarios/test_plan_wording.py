"""A plan, and a run's progress, as a person reads them."""

import re

import pytest

from tests.support.hot import attr, group, hot, own_network, port, ref, resource, server, site

MEMBER = hot(port=port(), box=server("box", networks=[{"port": ref("port")}]))
FILES = {"member.yaml": MEMBER}


def members(count, **more):
    return group(count, {"type": "member.yaml"}) | more


def volume(size=1, **more):
    return resource("Cinder::Volume", size=size) | more


def plan(stack, template, **options) -> str:
    return stack.deploy(template, flags=("--check", "--diff"), **options).succeeded().returned["diff"]["prepared"]


def signed(text) -> list[str]:
    return [line.strip() for line in text.splitlines() if re.match(r" {6,}[-+] ", line)]


def hints(text) -> list[str]:
    return re.findall(r"moved: \{(.*?)\}", text)


def firewall(*ports):
    rules = [{"protocol": "tcp", "port_range_min": each, "port_range_max": each} for each in ports]
    return resource("Neutron::SecurityGroup", rules=rules)


def test_one_changed_item_of_a_list_is_one_line_out_and_one_in(stack):
    def template(last, order):
        routes = [{"destination": f"10.{each}.0.0/16", "nexthop": "192.168.24.9"} for each in (1, 2, last)]
        pairs = [{"ip_address": f"10.9.9.{each}"} for each in (1, 2, last)]
        resources = own_network() | {"firewall": firewall(*[7001, 7002, 7000 + last][::order])}
        resources["subnet"]["properties"]["host_routes"] = routes[::order]
        return hot(**resources, port=port(ref("net"), allowed_address_pairs=pairs[::order]))

    stack.deploy(template(3, 1)).succeeded()
    for order in (1, -1):
        assert sorted(signed(plan(stack, template(4, order)))) == [
            '+ {destination: "10.4.0.0/16", nexthop: "192.168.24.9"}',
            '+ {ip_address: "10.9.9.4"}',
            '+ {port_range_min: 7004, port_range_max: 7004, protocol: "tcp"}',
            '- {destination: "10.3.0.0/16", nexthop: "192.168.24.9"}',
            '- {ip_address: "10.9.9.3"}',
            '- {port_range_min: 7003, port_range_max: 7003, protocol: "tcp"}',
        ]


def test_each_drift_is_told_once(stack, project):
    template = hot(firewall=firewall(7001, 7002), named=port(name="ours"), lost=port(name="lost"))
    stack.deploy(template).succeeded()
    network, ports = project.cloud.network, {each["name"]: each["id"] for each in project.ports()}
    [rule] = [each for each in project.network("security_group_rules") if each["port_range_min"] == 7002]
    network.delete(f"/security-group-rules/{rule['id']}")
    added = {"security_group_id": rule["security_group_id"], "direction": "ingress", "protocol": "udp"}
    network.post("/security-group-rules", json={"security_group_rule": added}, raise_exc=True)
    network.put(f"/ports/{ports['ours']}", json={"port": {"name": "theirs"}})
    network.delete(f"/ports/{ports['lost']}")
    told = stack.call("stack_info", view="drift").returned["report"]
    for text in (plan(stack, template), plan(stack, template, drift="strict"), told):
        counts = [text.count(each) for each in ("min: 7002", "udp", "theirs", "deleted by someone", "7001")]
        assert counts == [1, 1, 1, 1, 0] and max(map(len, text.splitlines())) <= 120, text
    assert '"ours" -> "theirs"' in told and "left as it is" not in plan(stack, template, drift="strict")


def test_every_loss_is_named_and_volumes_come_first(stack):
    stack.deploy(hot(app=group(4, server("n%index%")), db=server("db"), zdata=volume())).succeeded()
    text = plan(stack, hot())
    assert "Data is lost in zdata, app/[0-3] and db.\n" in text and "their disks are lost" in text


def test_what_is_neither_made_nor_deleted_is_not_counted_so(stack, project):
    stack.deploy(hot(kept=port() | {"deletion_policy": "Retain"})).succeeded()
    [ours] = project.ports()
    shared = {"type": "OS::Neutron::Net", "external_id": ours["network_id"]}
    text = plan(stack, hot(shared=shared))
    assert "0 to create, 0 to update, 0 to replace, 0 to delete, 1 to refer to, 1 to leave in the cloud." in text
    assert "= kept (OS::Neutron::Port): stays in the cloud" in text and "deleted" not in text
    stack.deploy(hot(shared=shared)).succeeded()
    assert (
        stack.call("stack_info").returned["stacks"][0]["history"][-1]["summary"] == "1 refer to, 1 leave in the cloud"
    )
    project.cloud.network.delete(f"/ports/{ours['id']}")


def test_rollback_that_brings_the_old_disk_back_loses_no_data(stack):
    stack.deploy(hot(web=server("web"))).succeeded()
    stack.call("server_replace", server="web", finalize=False).succeeded()
    undo = stack.call("stack_rollback", flags=("--check",)).succeeded().returned
    assert "lost" not in undo["plan"] and "the old one comes back, with its data" in undo["plan"]
    stack.call("stack", state="finalized").succeeded()
    stack.deploy(hot(web=server("web", user_data="new"))).succeeded()
    assert "Data is lost in web." in stack.call("stack_rollback", revision=2, flags=("--check",)).returned["plan"]


def test_deploy_that_drops_a_failed_runs_server_shows_the_loss(stack, project):
    stack.deploy(hot(web=server("web"))).succeeded()
    late = resource("Neutron::Net", ["web"])
    with project.faults({"call": "neutron POST .*/networks", "status": 400}):
        stack.deploy(hot(web=server("web", user_data="new"), late=late), rollback=False).failed("late")
    assert "Data is lost in web." in stack.deploy(hot(web=server("web")), flags=("--check",)).returned["plan"]


def test_renames_get_the_hints_that_work(stack):
    def template(one, two, many, nested):
        resources = {one: port(), two: port(), many: members(2), nested: {"type": "member.yaml"}}
        return hot(**resources)

    stack.deploy(template("left", "right", "web", "db"), files=FILES).succeeded()
    renamed = template("right_port", "left_port", "frontend", "database")
    found = hints(plan(stack, renamed, files=FILES))
    assert found == ["db: database", "left: left_port", "right: right_port", "web: frontend"]
    moved = dict(hint.split(": ") for hint in found)
    assert set(stack.deploy(renamed, files=FILES, moved=moved, flags=("--check",)).actions().values()) == {"move"}
    inner = {"member.yaml": hot(port=port(), vm=MEMBER["resources"]["box"])}
    assert hints(plan(stack, template("left", "right", "web", "db"), files=inner)) == [
        *("db/box: db/vm", "web/0/box: web/0/vm, web/1/box: web/1/vm")
    ]
    assert hints(plan(stack, hot(web=members(3), left=port(), right=port()), files=FILES)) == []


def test_renaming_what_is_protected_advises_moved_and_not_lifting(stack):
    stack.deploy(hot(db=volume(), logs=volume(2)), protect=["db", "logs"]).succeeded()
    refusal = stack.deploy(hot(database=volume(), logs=volume(2))).failed("protect names 'db'").message
    assert hints(refusal) == ["db: database"] and "lifts" not in refusal
    stack.deploy(hot(database=volume())).failed("moved: {db: database}", "lifts")
    stack.deploy(hot(database=volume(), logs=volume(2)), moved={"db": "database"}, protect=[]).succeeded()


def test_replacing_a_member_says_that_its_address_is_lost_and_a_pattern_keeps_it(stack, project):
    template = hot(web=members(2))
    stack.deploy(template, files=FILES).succeeded()
    before, servers = {each["id"] for each in project.ports()}, {each["id"] for each in project.all_servers()}
    ips = [each["fixed_ips"][0]["ip_address"] for each in project.ports()]
    text = plan(stack, template, files=FILES, replace=["web/0"])
    assert sum(f"its IP address {ip} is lost" in text for ip in ips) == 1
    assert "IP addresses are lost in web/0/port." in text and "server_replace, or give replace: [web/0/box]" in text
    run = stack.call("stack", replace=["web/*/box"]).succeeded()
    assert (
        run.actions() == {"web/0/box": "replace", "web/1/box": "replace"}
        and "IP addresses are" not in run.returned["plan"]
    )
    assert {each["id"] for each in project.ports()} == before
    assert servers.isdisjoint(each["id"] for each in project.all_servers())
    stack.call("stack", replace=["web/*/bax"]).failed("web/*/bax")


def test_an_address_that_looks_like_a_pattern_means_itself(stack):
    stack.deploy(hot(**{"web[1]": server("a"), "web1": server("b")})).succeeded()
    for module, option in (("stack", {"replace": ["web[1]"]}), ("server_replace", {"server": "web[1]"})):
        assert stack.call(module, flags=("--check",), **option).actions() == {"web[1]": "replace"}


def test_diff_after_a_run_has_the_values_that_it_learnt(stack):
    made = stack.deploy(site(), flags=("--diff",)).succeeded()
    run = stack.deploy(site(key_name=None), flags=("--diff",)).succeeded()
    assert "known after" not in made.printed + run.printed and made.outputs["floating"] in made.printed
    assert f'-> "web ({run.outputs["server"][:8]})"' in run.printed and "Done: 1 replaced, 1 updated." in run.printed
    assert "known after the run" in run.returned["plan"]


def test_diff_after_a_run_says_that_a_feared_replacement_did_not_happen(stack, project):
    def template(name):
        return hot(**{name: port(name=name)}, web=server("web", user_data=attr(name, "tenant_id")))

    stack.deploy(template("a")).succeeded()
    before = project.servers()["web"]["id"]
    run = stack.deploy(template("b"), flags=("--diff",)).succeeded()
    assert (run.actions()["web"], project.servers()["web"]["id"]) == ("replace", before)
    assert "web (OS::Nova::Server): not replaced after all" in run.printed and "Data is lost" not in run.printed


@pytest.mark.sandbox_only
def test_progress_of_a_large_group_is_short_and_counts_to_the_end(stack):
    files = {"member.yaml": hot(first=port(), second=port(name=ref("first")))}
    run = stack.deploy(hot(web=members(24), alone=port()), files=files, flags=("--diff",)).succeeded()
    lines = [line for line in run.printed.splitlines() if line.startswith("app [")]
    assert len(lines) < 20 and lines[-1].startswith("app [49 of 49] ") and len(run.printed.splitlines()) < 35
    assert any("web/[0-23]/second (OS::Neutron::Port): 24 of 24 created" in line for line in lines)
    assert "known after" not in run.printed
    deleted = stack.delete().succeeded().printed.splitlines()
    assert len(deleted) < 20 and deleted[-1].startswith("app [49 of 49] ")


def test_progress_names_each_batch(stack):
    def template(data):
        return hot(web=group(4, server("n%index%", user_data=data)))

    assert "@" not in stack.deploy(template("a")).succeeded().printed
    lines = stack.deploy(template("b"), max_unavailable=2).succeeded().printed.splitlines()
    assert [line for line in lines if line.endswith("replacing")] == [
        "app [0 of 4, batch 1 of 2] web/[0-1] (OS::Nova::Server): replacing",
        "app [2 of 4, batch 2 of 2] web/[2-3] (OS::Nova::Server): replacing",
    ]


def test_new_resource_shows_a_long_item_whole(stack):
    fixed = [{"subnet": ref("subnet"), "ip_address": "192.168.24.123"}]
    template = hot(**own_network(), left_port=port(ref("net"), fixed_ips=fixed))
    assert 'ip_address: "192.168.24.123"}' in plan(stack, template)


def test_commonest_mistakes_say_what_to_give_instead(stack):
    stack.deploy(hot(web=server("web", image="debian-13"))).failed("'debian-13' was not found", "can use: ", "cirros")
    stack.deploy(hot(web=resource("Nova::Sever"))).failed("is not supported. Did you mean 'OS::Nova::Server'?")
    stack.deploy(hot(wait=resource("Heat::Delay", min_wait=30)), timeout=1).failed("The option timeout")
    stack.deploy(hot(port=port())).succeeded()
    stack.call("stack_scale", group="web", count=1).failed("It has no groups")
