"""For seeded templates A and B of Keystone's and Barbican's types, a run from A to B is killed at one of its writes.

Then it is finished, and ends as a fresh B does, or is undone, and ends as A was.
"""

import random
import re

import pytest

from tests.sandbox.services.keystone import DOMAINS, GROUPS, PROJECTS, ROLES, USERS, key_of
from tests.support.hot import hot, ref, resource
from tests.support.identity import own
from tests.support.project import Project
from tests.support.stacks import InProcess
from tests.support.type_cases import make_admin
from tests.support.vault import Barbican, secret
from tests.sweeps.journeys import FULL, SEED, Counter, Journey
from tests.sweeps.test_kills import kill

COUNT = 150 if FULL else 3
WRITE = re.compile(r"(keystone|barbican|swift) (POST|PUT|PATCH|DELETE) (?!/v3/auth)")


def drawn(dice):
    pick = dice.choice
    user, box, places = pick(["user", "user", "renamed"]), pick(["box", "other_box"]), dice.sample("pq", 2)
    inside = {"domain": pick(["default", "default", ref("domain")])}

    def roles():
        scopes = [{"project": ref("p")}, {"project": ref("q")}, {"domain": ref("domain")}]
        return [{"role": ref("role"), **scope} for scope in scopes if dice.random() < 0.5]

    made = {
        name: resource("Keystone::Project", name=own(word), **inside) for name, word in zip("pq", places, strict=True)
    }
    made |= {name: resource(f"Keystone::{name.title()}", name=own(name)) for name in ("domain", "role")}
    made["team"] = resource("Keystone::Group", name=own("team"), roles=roles())
    given = {"password": pick(["one word", "two words"]), "enabled": pick([True, False]), "roles": roles()}
    made[user] = resource("Keystone::User", name=own("user"), groups=pick([[], [ref("team")]]), **given)
    for name in dice.sample("abc", pick([0, 1, 2])):
        actor = pick([{"user": ref(user)}, {"group": ref("team")}])
        made[name] = resource(f"Keystone::{next(iter(actor)).title()}RoleAssignment", roles=roles(), **actor)
    made["word"] = secret(pick(["first text", "second text"]), name="word")
    made[box] = resource("Barbican::GenericContainer", name="box", secrets=[{"name": "word", "ref": ref("word")}])
    made["key"] = resource("Barbican::Order", name="key", type="key", algorithm="aes", bit_length=pick([128, 256]))
    return hot(**made)


def likeness(project):
    cloud, barbican = project.sandbox.cloud, Barbican(project)
    with cloud.lock:
        tables = (cloud[kind] for kind in (DOMAINS, PROJECTS, ROLES, GROUPS, USERS))
        rows = [row for table in tables for row in table if row["name"].startswith(project.id)]
        names = {key_of(row): row["name"].removeprefix(project.id) for row in rows}
        seen = [
            (
                *(names[row["id"]], names.get(row.get("domain_id"), ""), row.get("enabled"), row["_password"]),
                sorted((names[target], names[role]) for target, held in row["_roles"].items() for role in held),
                sorted(map(names.get, row.get("_groups", ()))),
            )
            for row in rows
        ]
    words = [barbican.payload(each["id"]) for each in barbican.all("secret", "word")]
    keys = [each["bit_length"] for each in barbican.all("secret", "key")]
    return sorted(seen, key=str), barbican.counts(), words, keys


@pytest.mark.parametrize("seed", range((SEED - 1) * COUNT, SEED * COUNT))
def test_killed_update_is_finished_or_undone(site, sandbox, tmp_path, seed):
    dice = random.Random(f"identities {seed}")
    first, second = drawn(dice), drawn(dice)
    fresh, whole, killed = (InProcess(Project(site), tmp_path) for _ in range(3))
    for stack, template in ((fresh, second), (whole, first), (killed, first)):
        make_admin(stack.project)
        stack.deploy(template).succeeded()
    started, wanted = likeness(killed.project), likeness(fresh.project)
    with sandbox.hooks(before=(writes := Counter(whole.project, WRITE))):
        whole.deploy(second).succeeded()
    assert likeness(whole.project) == wanted
    whole.deploy(second, drift="strict").unchanged()

    point, carried_out = dice.randrange(len(writes.seen)), dice.random() < 0.5
    print(kill(killed, sandbox, Journey(None, template=second), point, carried_out, print, WRITE), carried_out)
    if dice.random() < 0.5:
        killed.deploy(second).succeeded()
        assert likeness(killed.project) == wanted
    else:
        revision = killed.call("stack_rollback").succeeded().returned["revision"]
        assert likeness(killed.project) == (started if revision == 1 else wanted)
    for stack in (fresh, whole, killed):
        stack.delete().succeeded()
        assert likeness(stack.project) == ([], {}, [], [])
    assert not sandbox.crashes, sandbox.crashes
