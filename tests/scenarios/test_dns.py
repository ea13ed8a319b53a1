"""Zones and record sets. test_types.py has the plain life of each."""

import time

import pytest

from tests.sandbox.services.designate import ZONES
from tests.support.by_hand import importing
from tests.support.dns_and_shares import (
    DOMAIN,
    answers,
    designate,
    dns_and_shares,
    domain,
    hand_made_record,
    hand_made_zone,
    path_of,
    record,
    record_sets,
    zone,
    zones,
)
from tests.support.hot import attr, group, hot, own_network, param, port, ref, resource, server
from tests.support.project import until
from tests.support.stacks import InProcess

BOMB = resource("Heat::TestResource", ["www"], fail=True)


@pytest.fixture(autouse=True)
def dns(project):
    project.need("dns")
    yield
    until(lambda: not dns_and_shares(project), project.seconds(30, 1))


def address_of(project, name: str) -> list[str]:
    return project.interfaces(name)[0][2]


def refused(run, *words):
    assert run.failed(*words).writes == []


@pytest.mark.parametrize("named_port", [False, True])
def test_record_follows_its_server(stack, project, named_port):
    def template(last=11, user_data="", **more):
        ip = f"192.168.24.{last}"
        entry = {"port": ref("port")} if named_port else {"subnet": ref("subnet"), "fixed_ip": ip}
        more |= {"port": port(ref("net"), fixed_ips=[{"ip_address": ip}])} if named_port else {}
        web = server("web", networks=[entry], user_data=user_data)
        return hot(**own_network(), zone=zone(), web=web, www=record("www", attr("web", "first_address")), **more)

    def points_at(last):
        [plugged] = [each for each in project.ports() if each["device_id"]]
        assert answers(project) == {"www": [f"192.168.24.{last}"]} == {"www": [plugged["fixed_ips"][0]["ip_address"]]}

    stack.deploy(template()).succeeded()
    [made] = record_sets(project)
    points_at(11)

    replaced = stack.call("server_replace", server="web").succeeded()
    assert [write for write in replaced.writes if write.startswith("designate")] == []
    points_at(11)

    assert stack.deploy(template(12), flags=("--check",)).actions()["www"] == "update"
    stack.deploy(template(12), finalize=False).succeeded()
    assert stack.deploy(template(12)).succeeded().writes == []
    points_at(12)
    stack.deploy(template(12)).unchanged()

    stack.deploy(template(13, "new", bomb=BOMB)).failed("bomb", "Rolled back")
    points_at(12)

    with project.faults({"call": "nova POST .*/servers$", "status": 403}):
        stack.deploy(template(13, "new"), rollback=False).failed("web", "403")
    stack.deploy(template(13, "new"), finalize=False).succeeded()
    points_at(13)
    stack.call("stack_rollback").succeeded()
    points_at(12)

    stack.call("stack_rollback", revision=1).succeeded()
    points_at(11)
    assert [each["id"] for each in record_sets(project)] == [made["id"]]


def test_record_follows_a_server_that_is_made_again_with_a_new_floating_ip(stack, project):
    floating = resource("Neutron::FloatingIP", floating_network="public")
    records = {
        "www": record("www", attr("ip", "floating_ip_address")),
        "in": record("in", attr("web", "first_address")),
    }
    template = hot(zone=zone(), ip=floating, web=server("web"), **records)
    stack.deploy(template).succeeded()
    project.purge()
    until(lambda: not project.all_servers())
    stack.deploy(template).succeeded()
    [address] = project.network("floatingips")
    assert answers(project) == {"www": [address["floating_ip_address"]], "in": address_of(project, "web")}


@pytest.mark.parametrize("strategy", ["auto", "delete_old"])
def test_record_follows_an_address_that_the_cloud_chooses(stack, project, strategy):
    def deploy(entry, **more):
        web, www = server("web", networks=[entry], user_data=str(entry)), record("www", attr("web", "first_address"))
        return stack.deploy(hot(**own_network(), zone=zone(), web=web, www=www, **more), replace_strategy=strategy)

    def follows(prefix):
        assert answers(project) == {"www": address_of(project, "web")} and answers(project)["www"][0].startswith(prefix)

    deploy({"network": "private"}).succeeded()
    deploy({"subnet": ref("subnet")}, bomb=BOMB).failed("bomb", "Rolled back")
    follows("10.")
    deploy({"subnet": ref("subnet")}).succeeded()
    follows("192.")
    stack.call("stack_rollback", revision=1).succeeded()
    follows("10.")


def test_records_follow_a_scale(stack, project):
    member = hot(
        {"ip": attr("box", "first_address")},
        {"name": {"type": "string"}, "zone": {"type": "string"}},
        box=server(param("name")),
        own=record(param("name"), attr("box", "first_address"), zone=param("zone")),
    )
    pool = group(2, resource("member.yaml", name="web%index%", zone=ref("zone")))
    template = hot(zone=zone(), pool=pool, www=record("www", records=attr("pool", "ip")))
    stack.deploy(template, files={"member.yaml": member}).succeeded()
    for count in (3, 0, 1):
        began = time.time()
        stack.call("stack_scale", group="pool", count=count).succeeded()
        own = {name: address_of(project, name) for name in project.servers()}
        assert len(own) == count and answers(project) == own | {"www": sorted(ip for (ip,) in own.values())}
        if count == 0:
            steps = [write.split()[:2] for write in project.writes(began)]
            assert steps.index(["designate", "PUT"]) < steps.index(["nova", "DELETE"])
    stack.call("stack_scale", group="pool", count=2, finalize=False).succeeded()
    stack.call("stack_rollback").succeeded()
    assert answers(project) == own | {"www": [ip for (ip,) in own.values()]}


def test_names_and_types_change_hands(stack, project):
    def deploy(**records):
        return stack.deploy(hot(zone=zone(), **records))

    full = f"www.{domain(project)}"
    first = {
        "www": record("www", "192.0.2.1", "192.0.2.1"),
        "any": record("*", "192.0.2.2"),
        "own": record(None, "192.0.2.3"),
    }
    deploy(**first).succeeded()
    deploy(**first).unchanged()
    assert [name for name in answers(project) if name.startswith("app-own-")]
    spelt_out = deploy(**first | {"www": record(full.replace("www", "WWW"), "192.0.2.1")}).succeeded()
    assert spelt_out.writes == []

    alias = record("www", "example.org.", type="CNAME")
    deploy(www=alias, bomb=BOMB).failed("bomb", "Rolled back")
    assert answers(project)["www"] == ["192.0.2.1"]
    [change] = [each for each in deploy(www=alias).succeeded().returned["changes"] if each["address"] == "www"]
    assert change["deletes_first"] and answers(project) == {"www": ["example.org."]}

    [old] = zones(project)
    stack.deploy(hot(zone=zone(), www=alias), replace=["zone"]).succeeded()
    assert zones(project)[0]["id"] != old["id"] and answers(project) == {"www": ["example.org."]}


def test_zone_below_another_goes_first(stack, project):
    below = {"list_join": [".", ["sub", DOMAIN]]}
    by_name = record("www", "192.0.2.1", zone=below)
    stack.deploy(hot(a=zone(), b=zone(name=below), www=by_name)).succeeded()
    assert [each["name"] for each in record_sets(project)] == [f"www.sub.{domain(project)}"]
    stack.delete().succeeded()
    assert zones(project) == []


def test_what_others_made_is_neither_taken_nor_deleted(stack, project):
    zone_id = hand_made_zone(project)
    theirs = hand_made_record(project, zone_id, "www")
    refused(stack.deploy(hot(zone=zone())), "exists already", zone_id, "import")
    for given in ({}, {"type": "CNAME", "records": ["example.org."]}):
        clash = hot(www=record("www", "192.0.2.1", zone=domain(project), **given))
        refused(stack.deploy(clash), "exists already", theirs["id"])

    external = {"type": "OS::Designate::RecordSet", "external_id": theirs["id"]}
    outputs = {"theirs": attr("www", "show", "records"), "serial": attr("zone", "serial")}
    template = hot(outputs, zone=zone(), www=external, mine=record("mine", "192.0.2.1"))
    shown = importing(stack, template, {"zone": zone_id}).succeeded().outputs
    assert shown["theirs"] == ["192.0.2.99"] and shown["serial"] > 0

    refused(stack.deploy(template, replace=["zone"]), "deleted first", theirs["name"])
    assert "zone cannot be deleted while" in str(stack.delete(flags=("--check",)).returned)
    stack.delete().failed("held by", theirs["name"])
    assert answers(project) == {"www": ["192.0.2.99"]}
    designate(project, f"DELETE {path_of(theirs)}")


def test_retained_record_loses_its_marker_and_is_imported_by_any_spelling(stack, project):
    zone_id = hand_made_zone(project)
    kept = record("www", "192.0.2.1", zone=param("zone"), description="d" * 160) | {"deletion_policy": "Retain"}
    template = hot(
        None, {"zone": {"type": "string", "constraints": [{"custom_constraint": "designate.zone"}]}}, www=kept
    )
    refused(stack.deploy(template, parameters={"zone": "none.test."}), "none.test.", "not found")
    stack.deploy(template, parameters={"zone": domain(project)}).succeeded()
    stack.delete().succeeded()
    [left] = record_sets(project)
    assert "hearth" not in left["description"]
    spelt_out = hot(www=record(left["name"], "192.0.2.1", zone=zone_id))
    assert importing(stack, spelt_out, {"www": left["id"]}).succeeded().actions() == {"www": "import"}
    stack.delete().succeeded()
    assert record_sets(project) == []
    designate(project, f"DELETE /zones/{zone_id}")


def test_lost_state(stack, project, tmp_path):
    template = hot(zone=zone(), www=record("www", "192.0.2.1"))
    stack.deploy(template, state_store=str(tmp_path / "lost")).succeeded()
    refused(stack.deploy(template), "carry its marker", "OS::Designate::Zone", "OS::Designate::RecordSet")
    stack.delete(lost_state="delete").succeeded()
    assert zones(project) == []


MISTAKES = {
    "Use OS::Designate::Zone": {"old": resource("Designate::Domain", name="example.org.")},
    "Use OS::Designate::RecordSet": {"old": resource("Designate::Record", data="192.0.2.1")},
    "must end with a dot": {"zone": zone(name="example.org")},
    "email is required": {"zone": zone(email=None)},
    "primaries is required": {"zone": zone(type="SECONDARY")},
    "records[1] of an A record is no IPv4": {"www": record("www", "192.0.2.1", "2001:db8::1")},
    "is not in the zone": {"www": record("www.example.org.", "192.0.2.1")},
    "SOA record by itself": {"www": record(DOMAIN, "x", type="SOA")},
    "can have no NS record": {"www": record(DOMAIN, "ns.example.org.", type="NS")},
    "same name and type": {"www": record("www", "192.0.2.1"), "alias": record("WWW", "example.org.", type="CNAME")},
    "same name as": {"twin": zone()},
}


def test_mistakes_are_refused_before_any_write(stack):
    for words, resources in MISTAKES.items():
        refused(stack.deploy(hot(**{"zone": zone()} | resources)), "main.yaml, line", words)


def test_secondary_zone(stack, project, sandbox):
    """The lab has no name server to transfer from."""
    first = zone(type="SECONDARY", masters=["127.0.0.1"], ttl=60)
    stack.deploy(hot(zone=first)).succeeded()
    stack.deploy(hot(zone=zone(type="SECONDARY", primaries=["127.0.0.1:53"]))).unchanged()
    stack.deploy(hot(zone=zone(type="SECONDARY", primaries=["127.0.0.2"]))).succeeded()
    assert [each["masters"] for each in zones(project)] == [["127.0.0.2:53"]]


def test_change_that_the_name_servers_miss_fails_and_replaces_nothing(stack, project, sandbox):
    first, second = (hot(zone=zone(), www=record("www", ip)) for ip in ("192.0.2.1", "192.0.2.2"))
    stack.deploy(first).succeeded()
    row = sandbox.cloud[ZONES][zones(project)[0]["id"]]
    row["_unreachable"] = True
    stack.deploy(second, rollback=False).failed("www", "too few name servers")
    row["_unreachable"] = False
    assert stack.deploy(second, drift="strict").succeeded().actions() == {"www": "update"}
    assert [each["status"] for each in record_sets(project)] == ["ACTIVE"]


def test_many_records_are_read_by_pages(stack, project, sandbox, tmp_path):
    template = hot(zone=zone(), all=group(7, record("web%index%", "192.0.2.1")))
    with sandbox.tuned(page_size=2):
        stack.deploy(template).succeeded()
        began = time.time()
        stack.deploy(template).unchanged()
        assert not [call for call in project.calls(began) if "/recordsets/" in call["call"]]
        other = InProcess(project, tmp_path, "other")
        refused(other.deploy(hot(www=record("web6", "192.0.2.1", zone=DOMAIN))), "exists already")


def test_other_stacks_call_neither_designate_nor_manila(stack, project):
    stack.deploy(hot(port=port())).succeeded()
    stack.call("stack_info").succeeded()
    stack.delete().succeeded()
    assert project.calls() and not [
        each for each in project.calls() if each["call"].startswith(("designate", "manila"))
    ]
