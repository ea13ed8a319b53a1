"""Shares, with their rules, networks, types and security services. test_types.py has the plain life of each."""

import gzip
import json

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.cloud.catalog import DNS, SHARE
from ansible_collections.hearth.openstack.plugins.module_utils._engine.types.neutron.net import Net

from tests.scenarios.test_adopt import Heat
from tests.support.dns_and_shares import (
    allow,
    clients,
    deny,
    dns_and_shares,
    domain,
    listed,
    manila,
    path_of,
    record,
    record_sets,
    rule,
    rules_of,
    share,
    share_types,
    shares,
    zone,
)
from tests.support.hot import attr, group, hot, own_network, param, ref, resource, server
from tests.support.project import Project, until
from tests.support.stacks import InProcess
from tests.support.type_cases import OURS, make_admin

PASSWORD = "correct-horse-battery"


@pytest.fixture(autouse=True)
def has_manila(project):
    project.need("sharev2")
    yield
    until(lambda: not dns_and_shares(project), project.seconds(30, 1))


def refused(run, *words):
    assert run.failed(*words).writes == []


def only_share(project) -> str:
    [found] = shares(project)
    return found["id"]


def share_type(**more) -> dict:
    given = {"name": OURS, "is_public": False, "driver_handles_share_servers": False}
    return resource("Manila::ShareType", **given | more)


def served(cidr="192.168.24.0/24", user="svc", services=("directory",), **more) -> dict:
    place = {"neutron_network": ref("net"), "neutron_subnet": ref("subnet")}
    return hot(
        {"paths": attr("files", "export_locations"), "cidr": attr("place", "cidr"), "status": attr("files", "status")},
        **own_network(cidr),
        directory=resource("Manila::SecurityService", type="ldap", user=user, password=PASSWORD),
        place=resource("Manila::ShareNetwork", **place, security_services=list(map(ref, services)), **more),
        files=share(share_type="served", share_network=ref("place")),
    )


def test_share_counts_as_data(stack, project):
    stack.deploy(hot(files=share())).succeeded()
    id = only_share(project)
    for template in (hot(), hot(files=share(share_protocol="CIFS"))):
        [change] = stack.deploy(template, flags=("--check",)).returned["changes"]
        assert change["data_loss"]
        refused(stack.deploy(template, protect=["files"]), "protect names 'files'")
    stack.deploy(
        hot(files=share(share_protocol="CIFS"), bomb=resource("Heat::TestResource", ["files"], fail=True))
    ).failed()

    assert stack.deploy(hot(files=share(share_type="default"))).succeeded().writes == []
    grown = hot(files=share(share_type="default", size=2))
    with project.faults({"call": "manila POST .*/action", "status": 504, "after": True}):
        [change] = stack.deploy(grown).succeeded().returned["changes"]
    assert (change["action"], change["data_loss"], change["reversible"]) == ("update", False, False)
    refused(stack.deploy(hot(files=share(share_type="default"))), "cannot shrink from 2 GB to 1 GB")
    assert [(each["id"], each["size"]) for each in shares(project)] == [(id, 2)]
    assert "files is not in the snapshot" in str(
        stack.call("stack_snapshot", snapshot="a", flags=("--check",)).returned
    )

    with project.faults({"call": "manila DELETE", "status": 504, "after": True}):
        stack.delete().succeeded()
    assert shares(project) == []


def test_rules_of_others_stay_and_the_templates_are_repaired(stack, project):
    template = hot(files=share(rule("10.1.0.1"), rule("10.2.0.0/24", "ro")))
    with project.faults({"call": "manila POST .*/action", "status": 504, "after": True, "times": 2}):
        stack.deploy(template).succeeded()
    id = only_share(project)
    stack.deploy(hot(files=share(rule("10.2.0.0/24", "ro"), rule("10.1.0.1/32", "rw")))).unchanged()

    deny(project, id, "10.2.0.0/24")
    allow(project, id, rule("10.2.0.0/24", "rw"))
    allow(project, id, rule("10.9.0.9"))
    manila(project, f"POST /shares/{id}/metadata", {"metadata": {"theirs": "1"}})
    stack.deploy(template).succeeded()
    assert clients(project, id) == {"10.1.0.1": "rw", "10.2.0.0/24": "ro", "10.9.0.9": "rw"}
    stack.deploy(template).unchanged()

    fewer = hot(files=share(rule("10.1.0.1"), metadata={"ours": 1}))
    [change] = stack.deploy(fewer).succeeded().returned["changes"]
    assert [each["act"] for each in change["permits"]] == ["detach"]
    assert clients(project, id) == {"10.1.0.1": "rw", "10.9.0.9": "rw"}
    assert shares(project)[0]["metadata"] == {"theirs": "1", "ours": "1"}
    stack.deploy(fewer, drift="strict").succeeded()
    assert clients(project, id) == {"10.1.0.1": "rw"}


def test_rule_that_the_backend_refuses_is_rolled_back(stack, project):
    stack.deploy(hot(files=share(rule("10.1.0.1")))).succeeded()
    run = stack.deploy(hot(files=share(rule("someone", type="user")))).failed(
        "failed to apply the user rule for someone"
    )
    assert run.returned["stack"]["status"] == "ROLLBACK_COMPLETE"
    assert clients(project, only_share(project)) == {"10.1.0.1": "rw"}


def test_rules_follow_a_scale(stack, project):
    each = {"repeat": {"for_each": {"%ip%": attr("pool", "first_address")}, "template": rule("%ip%")}}
    stack.deploy(hot(pool=group(1, server("web%index%")), files=share(access_rules=each))).succeeded()
    for count in (2, 1):
        stack.call("stack_scale", group="pool", count=count).succeeded()
        addresses = {project.interfaces(name)[0][2][0] for name in project.servers()}
        assert len(addresses) == count and clients(project, only_share(project)).keys() == addresses


def test_share_on_a_network_of_its_own(stack, project):
    outputs = stack.deploy(served()).succeeded().outputs
    assert (outputs["cidr"], outputs["status"]) == ("192.168.24.0/24", "available")
    assert [":/path/to/fake/share/" in path for path in outputs["paths"]] == [True, True]
    stack.deploy(served()).unchanged()
    for change in ({"cidr": "192.168.25.0/24"}, {"user": "other"}, {"services": []}):
        refused(stack.deploy(served(**change)), "Manila cannot change", only_share(project))
    assert stack.deploy(served(name="renamed")).succeeded().actions() == {"place": "update"}
    stack.delete().succeeded()
    assert [listed(project, kind) for kind in ("shares", "share-networks", "security-services")] == [[], [], []]


def test_share_network_with_no_share_follows_its_subnet(stack, project):
    for cidr in ("192.168.24.0/24", "192.168.25.0/24", None):
        place = resource("Manila::ShareNetwork", neutron_subnet=cidr and ref("subnet"))
        stack.deploy(hot(**own_network(cidr) if cidr else {}, place=place)).succeeded()
        subnets = [(each["network_id"], each["id"]) for each in project.network("subnets")] or [(None, None)]
        assert [
            (each["neutron_net_id"], each["neutron_subnet_id"]) for each in listed(project, "share-networks")
        ] == subnets


def test_lost_state(stack, project, tmp_path):
    stack.deploy(served(), state_store=str(tmp_path / "lost")).succeeded()
    refused(stack.deploy(served()), "carry its marker", "OS::Manila::Share ", "OS::Manila::SecurityService")
    stack.delete(lost_state="delete").succeeded()
    assert [listed(project, kind) for kind in ("shares", "share-networks", "security-services")] == [[], [], []]


def test_password_is_never_shown(stack, project):
    def template(password):
        directory = resource("Manila::SecurityService", type="ldap", password=password)
        return hot({"all": attr("directory", "show")}, directory=directory)

    loud = {"flags": ("--diff", "-vvv")}
    runs = [stack.deploy(template(PASSWORD), **loud).succeeded()]
    [made] = listed(project, "security-services")
    assert made["password"] == PASSWORD
    manila(project, f"PUT /security-services/{made['id']}", {"security_service": {"password": "set-by-someone-else"}})
    runs += [stack.call("stack_diff", **loud), stack.call("stack_info", **loud)]
    runs += [stack.deploy(template(each), **loud).succeeded() for each in (PASSWORD, "another-long-one", None)]
    assert [list(each.actions()) for each in runs[-3:]] == [["directory"]] * 3
    theirs = manila(
        project, "POST /security-services", {"security_service": {"type": "ldap", "password": "not-ours-at-all"}}
    )
    external = {"type": "OS::Manila::SecurityService", "external_id": theirs["security_service"]["id"]}
    runs.append(stack.deploy(hot({"all": attr("theirs", "show")}, theirs=external), **loud).succeeded())
    said = json.dumps([(each.succeeded().returned, each.printed) for each in runs])
    assert not [
        each for each in (PASSWORD, "set-by-someone-else", "another-long-one", "not-ours-at-all") if each in said
    ]
    manila(project, f"DELETE /security-services/{external['external_id']}")


def test_access_key_is_neither_shown_nor_stored(stack, project, sandbox, tmp_path, monkeypatch):
    """The lab's driver issues no keys."""
    monkeypatch.setenv("HEARTH_STATE_STORE", str(store := tmp_path / "store"))
    first, second = (
        hot(
            {"all": attr("files", "show")},
            files=share(*(rule(name, type="cephx") for name in names), share_protocol="CEPHFS"),
        )
        for names in (["alice"], ["alice", "bob"])
    )
    runs = [
        stack.deploy(each, flags=("--diff", "-vvv"), finalize=each is first).succeeded() for each in (first, second)
    ]
    keys = [each["access_key"] for each in rules_of(project, only_share(project))]
    stored = [file.read_bytes() for file in store.rglob("*") if file.is_file()]
    kept = [gzip.decompress(each.partition(b"\n")[2]) for each in stored if each.startswith(b'{"format"')]
    assert len(keys) == 2 and all(keys) and "alice" in str(kept)
    assert not [key for key in keys if key in str([kept, *(each.printed for each in runs)])]


def test_share_type_changes_in_place_and_a_share_with_no_backend_says_why(stack, project):
    refused_type = stack.deploy(hot(kind=share_type())).failed("kind", "403")
    assert refused_type.returned["stack"]["status"] == "ROLLBACK_COMPLETE"
    make_admin(project)
    files = share(share_type=ref("kind"))
    stack.deploy(hot(kind=share_type(extra_specs={"share_backend_name": "none"}), files=files)).failed("No storage")
    assert shares(project) == []

    stack.deploy(hot(kind=share_type(), files=files)).succeeded()
    renamed = share_type(name=f"{project.id}-2", extra_specs={"snapshot_support": "<is> False"})
    assert stack.deploy(hot(kind=renamed, files=files)).succeeded().actions() == {"kind": "update"}
    stack.deploy(hot(kind=renamed, files=files)).unchanged()
    assert [(each["name"], each["extra_specs"]["snapshot_support"]) for each in share_types(project)] == [
        (f"{project.id}-2", "False")
    ]


def test_share_type_of_another_projects_stack_is_not_taken(stack, project, tmp_path):
    other = InProcess(Project(project.site), tmp_path)
    make_admin(project), make_admin(other.project)
    template = hot(kind=share_type(name=project.id))
    stack.deploy(template).succeeded()
    refused(other.deploy(template), "exists already")
    other.delete(lost_state="delete").succeeded()
    assert len(share_types(project)) == 1


def test_share_from_a_snapshot_outlives_it(stack, project):
    make_admin(project)
    resources = {"kind": share_type(), "files": share(share_type=ref("kind"))}
    stack.deploy(hot(**resources)).succeeded()
    made = manila(project, "POST /snapshots", {"snapshot": {"share_id": only_share(project), "name": "nightly"}})
    path = f"/snapshots/{made['snapshot']['id']}"
    until(lambda: manila(project, f"GET {path}")["snapshot"]["status"] == "available")
    parameters = {"from": {"type": "string", "constraints": [{"custom_constraint": "manila.share_snapshot"}]}}
    template = hot(None, parameters, **resources, copy=share(snapshot=param("from")))
    refused(stack.deploy(template, parameters={"from": "weekly"}), "weekly", "not found")
    stack.deploy(template, parameters={"from": "nightly"}).succeeded()
    assert {each["snapshot_id"] for each in shares(project)} == {None, made["snapshot"]["id"]}
    assert "files cannot be deleted while" in str(stack.delete(flags=("--check",)).returned)
    manila(project, f"DELETE {path}")
    until(lambda: not listed(project, "snapshots"))
    stack.deploy(template, parameters={"from": "nightly"}).unchanged()


def test_retained_share_keeps_its_rules_and_serves_as_an_external_one(stack, project):
    stack.deploy(hot(files=share(rule("10.1.0.1"), description="ours") | {"deletion_policy": "Retain"})).succeeded()
    stack.delete().succeeded()
    [left] = shares(project)
    assert (left["description"], clients(project, left["id"])) == ("ours", {"10.1.0.1": "rw"})
    external = {"type": "OS::Manila::Share", "external_id": left["id"]}
    run = stack.deploy(hot({"paths": attr("files", "export_locations")}, files=external)).succeeded()
    assert len(run.outputs["paths"]) == 2 and run.writes + stack.delete().succeeded().writes == []
    manila(project, f"DELETE /shares/{left['id']}")


MISTAKES = {
    "access_rules[0].access_to is neither": share(rule("10.1.0.1/24")),
    "access_rules[1] repeats": share(rule("10.1.0.1"), rule("10.1.0.1/32", "ro")),
    "Did you mean 'served'": share(share_type="serve"),
    "share network 'none' was not found": share(share_network="none"),
    "Snapshot is not supported": share() | {"deletion_policy": "Snapshot"},
    "needs neutron_subnet": resource("Manila::ShareNetwork", neutron_network="private"),
    "not a subnet of": resource("Manila::ShareNetwork", neutron_network="public", neutron_subnet="private"),
    "nova_network is not supported": resource("Manila::ShareNetwork", nova_network="private"),
}


def test_mistakes_are_refused_before_any_write(stack):
    for words, definition in MISTAKES.items():
        refused(stack.deploy(hot(it=definition)), "main.yaml, line", words)


def test_lists_that_manila_cuts_short_are_read_whole(stack, project, sandbox, tmp_path):
    with sandbox.tuned(page_size=2):
        stack.deploy(hot(all=group(5, share())), state_store=str(tmp_path / "lost")).succeeded()
        stack.delete(lost_state="delete").succeeded()
    assert shares(project) == []


@pytest.mark.lab_only
def test_stack_of_heats_is_adopted(stack, project):
    project.need("dns")
    make_admin(project)
    # An admin's list holds the stacks of all projects.
    heat, template = Heat(project, project.name), served()
    template["resources"] |= {
        "kind": share_type(extra_specs={"a": "1"}),
        "open": share(rule("10.1.0.1"), name="open", metadata={"a": "b"}),
        "zone": zone(name=domain(project), description="ours"),
        "www": record("www", "192.0.2.1"),
        "any": record(None, "192.0.2.2"),
    }
    template["resources"]["any"]["properties"].pop("name")
    outputs, before = heat.deploy(template), dns_and_shares(project)
    adopted = stack.call("stack_adopt", heat_stack=heat.name, release=True).succeeded()
    assert adopted.returned["drift"] == [] and adopted.outputs["paths"] == outputs["paths"]
    assert heat.name not in [each["stack_name"] for each in heat.stacks()] and dns_and_shares(project) == before
    stack.deploy(template).unchanged()


def test_gate_holds_back_what_takes_something_away(stack, project, monkeypatch):
    project.need("dns")
    resources = {"zone": zone(), "www": record("www", "192.0.2.1"), "files": share(rule("10.1.0.1"), size=2)}
    stack.deploy(hot(**resources)).succeeded()
    before, id = dns_and_shares(project), only_share(project)
    for api, method, path, body in (
        (DNS, "PUT", path_of(record_sets(project)[0]), {"records": []}),
        (SHARE, "POST", f"/shares/{id}/action", {"deny_access": {"access_id": rules_of(project, id)[0]["id"]}}),
        (SHARE, "POST", f"/shares/{id}/action", {"shrink": {"new_size": 1}}),
        (SHARE, "POST", f"/share-networks/{id}/action", {"remove_security_service": {"security_service_id": id}}),
    ):

        def slip(self, made, call=(api, method, path, body)):
            made.cloud.service(call[0]).request(*call[1:3], json=call[3])

        monkeypatch.setattr(Net, "finish_create", slip)
        stack.deploy(hot(**resources, net=resource("Neutron::Net"))).failed(f"no permit for {method} {path}")
    assert dns_and_shares(project) == before
