"""Keystone's types together. Each one's own life is in tests/support/cases/keystone.py."""

import json
import re

import pytest

from tests.clouds.test_access import endpoints, use_proxy
from tests.scenarios.test_adopt import Heat, adopt
from tests.scenarios.test_import import failing
from tests.support.by_hand import importing
from tests.support.hot import attr, hot, param, ref, resource
from tests.support.identity import Keystone, own
from tests.support.project import Project
from tests.support.proxy import Proxy
from tests.support.stacks import InProcess
from tests.support.trust import preview
from tests.support.type_cases import OURS, make_admin, send

FIRST, SECOND = "correct horse", "battery staple"


@pytest.fixture
def keystone(project):
    make_admin(project)
    return Keystone(project)


def named(kind, word, **properties):
    return resource(f"Keystone::{kind}", name=own(word), **properties)


def tenant(**user):
    inside = {"domain": ref("domain")}
    given = {"password": FIRST, "groups": [ref("team")], "roles": [{"role": ref("role"), **inside}]} | user
    resources = {
        "domain": named("Domain", "domain"),
        "top": named("Project", "top", **inside),
        "child": named("Project", "child", parent=ref("top"), **inside),
        "role": named("Role", "role"),
        "team": named("Group", "team", roles=[{"role": "reader", "project": ref("child")}], **inside),
        "user": named("User", "user", default_project=ref("child"), **inside, **given),
    }
    outputs = {name: ref(name) for name in resources} | {"parent": attr("child", "parent_id")}
    return hot(outputs | {"show": attr("user", "show")}, **resources)


def catalog():
    return {
        "north": resource("Keystone::Region", id=own("north")),
        "zone": resource("Keystone::Region", parent_region=ref("north")),
        "service": named("Service", "service", type="hearth-test", enabled=False),
        "endpoint": named(
            "Endpoint",
            "endpoint",
            service=ref("service"),
            region=ref("zone"),
            interface="admin",
            url="https://a.invalid",
        ),
    }


def with_catalog(template):
    return template | {"resources": template["resources"] | catalog()}


def test_life_of_a_tenant(stack, project, keystone):
    run = stack.deploy(tenant(), flags=("--diff", "-v")).succeeded()
    made = run.outputs
    assert made["parent"] == made["top"] and "hearth" not in json.dumps(made["show"])
    assert keystone.accepts(made["user"], FIRST) and keystone.groups(made["user"]) == {made["team"]}
    assert keystone.grants("user", made["user"]) == {(made["role"], made["domain"])}
    assert "holds secrets" in run.printed and FIRST not in run.printed

    changed = tenant(password=SECOND, groups=[], roles=[], enabled=False)
    change = preview(stack, changed)["user"]
    assert change["downtime"] and {each["act"] for each in change["permits"]} == {"stop", "detach"}
    run = stack.deploy(failing(changed), flags=("--diff", "-v")).failed("late")
    assert FIRST not in run.printed and SECOND not in run.printed
    assert keystone.accepts(made["user"], FIRST) and keystone.groups(made["user"]) == {made["team"]}
    assert keystone.grants("user", made["user"]) == {(made["role"], made["domain"])}

    stack.deploy(tenant(password=SECOND, groups=[], roles=[])).succeeded()
    assert keystone.accepts(made["user"], SECOND) and not keystone.accepts(made["user"], FIRST)
    assert keystone.groups(made["user"]) == keystone.grants("user", made["user"]) == set()
    stack.deploy(tenant(password=None)).succeeded()
    assert keystone.accepts(made["user"], SECOND)

    # Neutron gives a project its default security group along with its first other one.
    first = {"security_group": {"name": "first", "project_id": made["child"]}}
    first = send(project.admin.network, "POST", "/security-groups", first)["security_group"]
    send(project.admin.network, "DELETE", f"/security-groups/{first['id']}")
    (group,) = project.listed(
        project.admin.network, "/security-groups", "security_groups", {"project_id": made["child"]}
    )
    planned = stack.delete(flags=("--check",)).succeeded().returned
    assert {each["address"] for each in planned["changes"] if each["data_loss"]} == {"domain", "top", "child", "user"}
    assert "Data is lost in" in planned["plan"]
    stack.delete().succeeded()
    assert keystone.all("domain", "domain") == keystone.all("role", "role") == []
    assert project.admin.network.get(f"/security-groups/{group['id']}").status_code == 404


def test_project_at_a_new_address_outlasts_a_failed_run(stack, keystone):
    stack.deploy(hot(old=named("Project", "shop"))).succeeded()
    before, second = keystone.one("project", "shop"), hot(new=named("Project", "shop"))
    assert preview(stack, second)["old"]["data_loss"]
    stack.deploy(failing(second)).failed("late")
    assert keystone.one("project", "shop") == before
    stack.deploy(second, protect=["old"]).failed("protect")
    stack.deploy(second, moved={"old": "new"}).succeeded()
    assert keystone.one("project", "shop") == before


def test_grant_stays_while_any_spelling_declares_it(stack, project, keystone):
    roles = [{"role": "reader", "project": OURS}]

    def template(*spellings):
        others = {name: resource("Keystone::UserRoleAssignment", user=ref("user"), roles=roles) for name in spellings}
        inline = roles if others.pop("inline", None) else []
        return hot({"id": ref("user")}, user=named("User", "user", roles=inline), **others)

    for spellings in (["inline"], ["a"], ["b"], ["b", "inline"], ["b", "c"], ["c"], ["inline"], ["a", "inline"], ["a"]):
        id = stack.deploy(template(*spellings), drift="strict").succeeded().outputs["id"]
        assert len(keystone.grants("user", id)) == 1, spellings
    stack.deploy(template("a"), drift="strict").unchanged()
    stack.deploy(template()).succeeded()
    assert keystone.grants("user", id) == set()


def test_what_others_granted_stays(stack, project, keystone):
    user, theirs, ours = keystone.make("user", "guest"), keystone.make("role", "theirs"), keystone.make("role", "ours")
    keystone("PUT", f"/projects/{project.id}/users/{user}/roles/{theirs}")
    roles = [{"role": own(word), "project": project.name} for word in ("theirs", "ours")]
    given = resource("Keystone::UserRoleAssignment", user=f"{keystone.name('guest')}{{Default}}", roles=roles)
    template = hot(given=given, team=named("Group", "team"))
    assert "had 1 of these roles already" in stack.deploy(template).succeeded().printed
    assert keystone.grants("user", user) == {(theirs, project.id), (ours, project.id)}

    team = keystone.one("group", "team")["id"]
    keystone("PUT", f"/projects/{project.id}/groups/{team}/roles/{theirs}")
    assert stack.deploy(template).unchanged().returned["drift"]
    stack.deploy(template, drift="strict").succeeded()
    assert keystone.grants("group", team) == set()

    # A name that was looked up once is looked up again when its object is gone.
    keystone("DELETE", f"/roles/{ours}")
    ours = keystone.make("role", "ours")
    stack.deploy(template).succeeded()
    assert (ours, project.id) in keystone.grants("user", user)
    stack.delete().succeeded()
    assert keystone.grants("user", user) == {(theirs, project.id)}
    for path in (f"/users/{user}", f"/roles/{theirs}", f"/roles/{ours}"):
        keystone("DELETE", path)


@pytest.mark.parametrize(("type", "noun"), [("Project", "project"), ("Region", "region")])
def test_namesake_is_neither_taken_nor_deleted(stack, keystone, type, noun):
    id = keystone.make(noun, "taken")
    before, given = keystone.one(noun, "taken"), {"id" if noun == "region" else "name": own("taken")}
    run = stack.deploy(hot(it=resource(f"Keystone::{type}", **given))).failed("main.yaml", id, "not this stack's")
    assert "changes" not in run.returned
    external = hot({"id": ref("it")}, it={"type": f"OS::Keystone::{type}", "external_id": id})
    assert stack.deploy(external).succeeded().outputs == {"id": id}
    stack.delete().succeeded()
    assert keystone.one(noun, "taken") == before
    keystone("DELETE", f"/{noun}s/{id}")


def test_nothing_of_others_goes_with_a_domain_a_service_or_a_region(stack, keystone):
    domain = stack.deploy(with_catalog(hot({"id": ref("it")}, it=named("Domain", "it")))).succeeded().outputs["id"]
    link = {"service_id": keystone.one("service", "service")["id"], "interface": "admin", "url": "https://b.invalid"}
    theirs = [
        ("user", keystone.make("user", "lodger", domain_id=domain)),
        ("endpoint", keystone.make("endpoint", "theirs", **link)),
        ("region", keystone.make("region", "theirs", parent_region_id=keystone.name("north"))),
    ]
    assert "cannot be deleted while it is used by" in stack.delete(flags=("--check",)).succeeded().returned["plan"]
    stack.delete().failed(f"user {keystone.name('lodger')}", f"endpoint {keystone.name('theirs')}", "region")
    assert keystone.one("domain", "it")["enabled"]
    for noun, id in theirs:
        keystone("DELETE", f"/{noun}s/{id}")


def test_member_is_refused_in_the_plan(stack):
    run = stack.deploy(hot(net=resource("Neutron::Net"), it=resource("Keystone::Role")))
    assert run.failed("main.yaml", "manage roles").writes == []


def test_stack_of_the_same_name_in_another_project_is_left_alone(project, keystone, tmp_path):
    other = Project(project.site)
    make_admin(other)
    ours, theirs = (InProcess(each, tmp_path, project.name) for each in (project, other))
    kept = hot(it=named("Project", "it"), kept=named("Group", "kept") | {"deletion_policy": "Retain"})
    theirs.deploy(kept).succeeded()
    ours.deploy(with_catalog(tenant()), state_store=str(tmp_path / "lost")).succeeded()
    ours.deploy(tenant()).failed("carry its marker")

    foreign, thief = Keystone(other), InProcess(project, tmp_path, "thief")
    ids = {"it": foreign.one("project", "it")["id"]}
    importing(thief, hot(it=resource("Keystone::Project")), ids).failed("another project")
    importing(thief, hot(it=resource("Keystone::Project")), {"it": project.id}).failed("logged in with it")
    ours.delete(lost_state="delete").succeeded()
    assert (
        keystone.all("domain", "domain") == keystone.all("region", "north") == keystone.all("service", "service") == []
    )
    theirs.deploy(kept).unchanged()
    theirs.delete().succeeded()
    group = foreign.one("group", "kept")
    assert group["description"] == "" and foreign.all("project", "it") == []
    foreign("DELETE", f"/groups/{group['id']}")


def test_name_in_two_domains_and_long_lists(stack, project, sandbox, keystone):
    domains = [keystone.make("domain", word) for word in "abc"]
    ids = [keystone.make("project", "twin", domain_id=domain) for domain in domains]

    def template(name):
        constraints = [{"custom_constraint": "keystone.project"}]
        parameters = {"home": {"type": "string", "default": name, "constraints": constraints}}
        user = resource("Keystone::User", default_project=param("home"))
        return hot({"home": attr("user", "default_project_id")}, parameters, user=user)

    with sandbox.tuned(page_size=2):
        stack.deploy(template(keystone.name("twin"))).failed(*ids, "{DOMAIN}")
        exact = f"{keystone.name('twin')}{{{keystone.name('c')}}}"
        assert stack.deploy(template(exact)).succeeded().outputs == {"home": ids[2]}


@pytest.mark.lab_only
def test_each_write_loses_its_reply(stack, project, keystone, monkeypatch):
    """The lab's own faults do not reach Keystone."""
    template, lost = with_catalog(tenant()), set()
    for actor, holder in (("user", "user"), ("group", "team")):
        given = {actor: ref(holder), "roles": [{"role": ref("role"), "project": ref("top")}]}
        template["resources"][f"{actor}_roles"] = resource(f"Keystone::{actor.title()}RoleAssignment", **given)

    def loses(method, url):
        is_write = method != "GET" and url.startswith(project.connection["auth"]["auth_url"]) and "/auth/" not in url
        return is_write and (method, url) not in lost and not lost.add((method, url))

    with Proxy(endpoints(project), loses) as proxy:
        use_proxy(monkeypatch, proxy)
        made = stack.deploy(template).succeeded().outputs
        assert len({url for method, url in lost if method == "POST"}) == 8
        assert len(keystone.grants("user", made["user"])) == len(keystone.grants("group", made["team"])) == 2
        assert len(keystone.all("service", "service")) == len(keystone.all("endpoint", "endpoint")) == 1
        stack.deploy(template).unchanged()
        stack.delete().succeeded()
    monkeypatch.undo()
    assert keystone.all("domain", "domain") == keystone.all("region", "north") == []


@pytest.mark.lab_only
def test_taken_over_from_heat(stack, project, keystone):
    template, heat = with_catalog(tenant(roles=[])), Heat(project)
    roles = [{"role": ref("role"), "project": ref("top")}]
    template["resources"]["given"] = resource("Keystone::UserRoleAssignment", user=ref("user"), roles=roles)
    made = heat.deploy(template)
    adopt(stack, release=True).succeeded()
    assert heat.stacks() == [] and keystone.accepts(made["user"], FIRST)
    run = stack.deploy(template).succeeded()
    assert run.actions() == {} and not run.returned["drift"]
    assert run.outputs | {"show": None} == made | {"show": None}
    del template["resources"]["given"]
    stack.deploy(template).succeeded()
    assert keystone.grants("user", made["user"]) == set()
    stack.delete().succeeded()
    assert keystone.all("domain", "domain") == keystone.all("region", "north") == []


@pytest.mark.parametrize(
    ("type", "properties", "words"),
    [
        ("Group", {"roles": [{"role": "a"}]}, "either project or domain"),
        ("UserRoleAssignment", {"user": "u", "roles": [{"role": "a", "project": "p", "domain": "d"}]}, "not both"),
        ("Project", {"name": "x" * 65}, "at most 64"),
        ("Region", {"id": "a/b"}, "no slash"),
        ("Endpoint", {"service": "s", "interface": "public", "url": "example.org"}, "scheme"),
    ],
)
def test_mistake_is_named_with_no_cloud(stack, type, properties, words):
    inputs = stack.inputs(hot(it=resource(f"Keystone::{type}", **properties)))
    stack.call("template_info", name=None, cloud=None, **inputs).failed("main.yaml", words)


def test_stack_without_these_types_calls_neither_service(stack, sandbox):
    calls = []
    with sandbox.hooks(before=lambda call: calls.append(str(call))):
        stack.deploy(hot(net=resource("Neutron::Net"))).succeeded()
        stack.delete().succeeded()
    assert calls and [call for call in calls if re.match("barbican|keystone .* /v3/(?!auth/)", call)] == []
