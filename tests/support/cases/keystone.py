"""Keystone's types. On the lab they touch none of the entries, users and roles that the lab itself uses."""

from tests.support.hot import ref, resource
from tests.support.identity import Keystone, own
from tests.support.type_cases import OURS, Case


def plain(noun, field, values, first=None, second=None, **more) -> Case:
    def spoil(project, body):
        Keystone(project)("PATCH", f"/{noun}s/{body['id']}", {noun: {field: f"{body[field]}x"}})

    return Case(
        f"Keystone::{noun.title()}",
        {"id" if noun == "region" else "name": own("it"), field: values[0]} | (first or {}),
        {field: values[1]} | (second or {}),
        *("update", f"keystone POST /v3/{noun}s$", lambda project: Keystone(project).all(noun, "it")),
        lambda body: body[field].partition(" [hearth")[0],
        *(values, spoil),
        admin=True,
        **more,
    )


def roles(project):
    return [each for word in ("it", "it2", "spoilt") for each in Keystone(project).all("role", word)]


def rename_role(project, body):
    keystone = Keystone(project)
    keystone("PATCH", f"/roles/{body['id']}", {"role": {"name": keystone.name("spoilt")}})


def assignment(actor) -> Case:
    def objects(project):
        keystone = Keystone(project)
        holders = [each | {"roles": keystone.grants(actor, each["id"])} for each in keystone.all(actor, "holder")]
        return [{"id": each["id"], "roles": sorted(each["roles"])} for each in holders if each["roles"]]

    def spoil(project, body):
        role, target = body["roles"][0]
        Keystone(project)("DELETE", f"/projects/{target}/{actor}s/{body['id']}/roles/{role}")

    def given(*names):
        return {"roles": [{"role": ref(name), "project": OURS} for name in names]}

    around = {name: resource("Keystone::Role", name=own(f"{actor}-{name}")) for name in "ab"}
    return Case(
        f"Keystone::{actor.title()}RoleAssignment",
        {actor: ref("holder")} | given("a"),
        given("a", "b"),
        *("update", f"keystone PUT .*/{actor}s/.*/roles/", objects, lambda body: len(body["roles"]), (1, 2), spoil),
        around | {"holder": resource(f"Keystone::{actor.title()}", name=own("holder"))},
        admin=True,
    )


WORDS = "one", "two"
CASES = [
    plain("domain", "description", WORDS, second={"enabled": False}),
    plain("project", "description", WORDS, {"tags": ["a"]}, {"tags": ["b"], "enabled": False}),
    plain("user", "email", ("a@example.org", "b@example.org"), {"password": "first secret"}, {"default_project": OURS}),
    plain("group", "description", WORDS),
    Case(
        *("Keystone::Role", {"name": own("it")}, {"name": own("it2")}, "update", "keystone POST /v3/roles$", roles),
        *(lambda body: body["name"].partition("-")[2], ("it", "it2"), rename_role),
        admin=True,
    ),
    assignment("user"),
    assignment("group"),
    plain("region", "description", WORDS, second={"enabled": False}),
    plain("service", "type", ("hearth-test", "hearth-other"), second={"enabled": False}),
    plain(
        *("endpoint", "url", ("https://one.invalid", "https://two.invalid")),
        {"service": ref("service"), "interface": "admin"},
        {"region": ref("region"), "interface": "internal"},
        around={
            "service": resource("Keystone::Service", type="hearth-unused", enabled=False),
            "region": resource("Keystone::Region"),
        },
    ),
]
