"""Seeded pairs of templates with port forwards or an operator's types: B is undone to A, and ends as a fresh B does."""

import os
import random
import re

import pytest

from tests.support.cases import core
from tests.support.cases.core import AMPHORA, LUKS, TOPOLOGIES, ours, private_type
from tests.support.hot import attr, hot, ref, resource
from tests.support.project import Project
from tests.support.stacks import InProcess
from tests.support.trust import fail_at_the_end
from tests.support.type_cases import OURS, make_admin
from tests.sweeps import pairs
from tests.sweeps.journeys import FULL, SEED, Counter, Journey
from tests.sweeps.pairs import Genes, each
from tests.sweeps.test_kills import kill
from tests.sweeps.test_template_pairs import REFUSALS

COUNT = int(os.environ.get("HEARTH_PAIRS", 100 if FULL else 1))
WRITE = re.compile(r"(nova|neutron|cinder|octavia) (POST|PUT|DELETE|GET .*associate) ?(?!.*subnetpools)")
SPELLINGS = ["", "", "_renamed"]


def forwarding(genes):
    made = (
        pairs.network(genes) | pairs.routing(genes) | {f"{name}_port": pairs.named_port(genes, name) for name in "ab"}
    )
    made |= {name: resource("Neutron::FloatingIP", floating_network="public") for name in "xy"}
    taken = set()
    for name in (name for name in "pqr" if genes[f"{name} from"]):
        address, outer, port, inner = (genes[f"{name} {what}"] for what in ("from", "outer", "to", "inner"))
        if taken.isdisjoint(places := {(address, outer), (port, inner)}):
            taken |= places
            made[name + genes[f"{name} spelling"]] = resource(
                "Neutron::FloatingIPPortForward",
                floating_ip=ref(address),
                protocol="tcp",
                external_port=outer,
                internal_port=ref(f"{port}_port"),
                internal_port_number=inner,
                internal_ip_address=attr(f"{port}_port", "fixed_ips", 0, "ip_address"),
            )
    if genes["y at"] and all(address != "y" for address, _ in taken):
        made["y"]["properties"]["port_id"] = ref(f"{genes['y at']}_port")
    return made


def forwards_seen(project, outputs):
    ports = {each["id"]: each["name"] for each in project.network("ports")}
    addresses = {name: project.network("floatingips", id=id)[0] for name, id in outputs.items()}
    return {
        name: (
            ports.get(address["port_id"]),
            sorted(
                (each["external_port"], ports[each["internal_port_id"]], each["internal_port"])
                for each in address["port_forwardings"]
            ),
        )
        for name, address in addresses.items()
    }


def operating(genes):
    def add(name, type, /, **properties):
        made[name + genes[f"{name} spelling"]] = resource(type, **properties)
        return ref(name + genes[f"{name} spelling"])

    made, free = {name: private_type(name) for name in "ab"}, {"a", "b"}
    if genes["limits"]:
        add("quota", "Nova::Quota", project=OURS, **genes["limits"])
    for name, other in ("uv", "vu"):
        called = ours(other if genes["swap names"] else name)
        specs = add(f"specs_{name}", "Cinder::QoSSpecs", name=ours(name), specs=genes[f"{name} specs"])
        if types := sorted(free & set(genes[f"{name} types"])):
            free -= set(types)
            add(f"qos_{name}", "Cinder::QoSAssociation", qos_specs=specs, volume_types=list(map(ref, types)))
        hosts = [host for host in ("lab", "spare") if genes[f"{host} in"] == name]
        zone = genes[f"{name} zone"]
        add(f"hosts_{name}", "Nova::HostAggregate", name=called, hosts=hosts, availability_zone=zone and ours(zone))
    if genes["encrypted"]:
        settings = LUKS | {"key_size": genes["key size"]}
        add("secure", "Cinder::EncryptedVolumeType", volume_type=ref(genes["encrypted"]), **settings)
    profile = add("profile", "Octavia::FlavorProfile", name=ours("profile"), flavor_data=genes["data"], **AMPHORA)
    if genes["flavor"]:
        add("flavor", "Octavia::Flavor", name=ours(genes["flavor"]), flavor_profile=profile)
    return made


def operations_seen(project, outputs):
    specs = {each["id"]: each for each in core.qos_specs(project)}
    keys = {each["volume_type_id"]: each["key_size"] for each in core.encryptions(project)}
    profiles = {each["id"]: each["flavor_data"] for each in core.offered(project, "flavorprofile")}
    seen = {
        "limits": core.limits(project, "Nova"),
        "specs": sorted((each["name"], each["consumer"], sorted(each["specs"].items())) for each in specs.values()),
        "types": sorted(
            (each["name"], specs.get(each.get("qos_specs_id"), {}).get("name"), keys.get(each["id"]))
            for each in core.volume_types(project)
        ),
        "aggregates": sorted(
            (each["name"], each["availability_zone"], sorted(each["hosts"])) for each in core.aggregates(project)
        ),
        "profiles": sorted(profiles.values()),
        "flavors": [(each["name"], profiles[each["flavor_profile_id"]]) for each in core.offered(project, "flavor")],
    }
    return str(seen).replace(project.id, "ours")


FORWARDING = {
    **pairs.NETWORK,
    **each("ab", pinned=[False, True]),
    "gateway": ["property", "resource"],
    "interface": ["subnet", "subnet", "other port"],
    "interface on": ["router", "spare"],
    "y at": [None, "a", "b"],
    **each("pqr", outer=[2201, 2202], to=["a", "b"], inner=[22, 80], spelling=SPELLINGS, **{"from": [None, *"xxy"]}),
}
OPERATING = {
    "limits": [None, {"key_pairs": 7}, {"key_pairs": 8, "cores": 9}, {"cores": 10}],
    "swap names": [False, True],
    **each("uv", specs=[{"a": 1}, {"b": 2, "consumer": "both"}], types=["", "a", "b", "ab"], zone=[None, "n", "s"]),
    **each(["lab", "spare"], **{"in": [None, "u", "v"]}),
    "encrypted": [None, "a", "b"],
    "key size": [256, 512],
    "data": TOPOLOGIES,
    "flavor": [None, "small", "large"],
    **each(["quota", "secure", "profile", "flavor"], spelling=SPELLINGS),
    **each([f"{word}_{name}" for word in ("specs", "qos", "hosts") for name in "uv"], spelling=SPELLINGS),
}
THEMES = {
    "forwarding": (FORWARDING, forwarding, forwards_seen),
    "operating": (OPERATING, operating, operations_seen),
}


def draw(theme, seed):
    """Two templates, and the function that tells what a project has of them."""
    (options, build, seen), dice = THEMES[theme], random.Random(f"{theme} {seed}")
    one = Genes({name: dice.choice(values) for name, values in options.items()})
    other = Genes(one | {name: dice.choice(options[name]) for name in dice.sample(sorted(options), 9)})
    print(one, {name: value for name, value in other.items() if value != one[name]}, sep="\n")
    outputs = {name: ref(name) for name in "xy" if name in build(one)}
    return hot(outputs, **build(one)), hot(outputs, **build(other)), seen


def previewed(stack, template):
    preview = stack.deploy(template, flags=("--check", "--diff"))
    print(preview.printed)
    if not preview.ok:
        assert any(re.search(reason, preview.message) for reason in REFUSALS), preview.message
        pytest.skip(f"the plan refuses: {preview.message}")
    return preview


@pytest.mark.parametrize("seed", range((SEED - 1) * COUNT, SEED * COUNT))
# An aggregate would put the lab's one host into a zone.
@pytest.mark.parametrize("theme", ["forwarding", pytest.param("operating", marks=pytest.mark.sandbox_only)])
def test_a_to_b_and_back(stack, project, sandboxes, tmp_path, monkeypatch, theme, seed):
    monkeypatch.setenv("HEARTH_STATE_STORE", str(tmp_path / "store"))
    first, second, seen = draw(theme, seed)
    fresh = InProcess(Project(sandboxes(frozenset())), tmp_path, "fresh")
    for admin in (project, fresh.project) if theme == "operating" else ():
        make_admin(admin)
    empty = seen(project, {})

    wanted = seen(fresh.project, fresh.deploy(second).succeeded().outputs)
    fresh.leave_nothing()
    ids = stack.deploy(first).succeeded().outputs
    before = seen(project, ids)
    preview = previewed(stack, second)

    undone = fail_at_the_end(stack, second["resources"], flags=("--diff",))
    print(undone.printed)
    undone.failed("Rolled back")
    assert seen(project, ids) == before
    stack.deploy(first).unchanged()

    assert stack.deploy(second).succeeded().actions() == preview.actions()
    assert seen(project, ids) == wanted
    stack.deploy(second).unchanged()
    stack.delete().succeeded()
    assert seen(project, {}) == empty


@pytest.mark.parametrize("seed", range((SEED - 1) * COUNT, SEED * COUNT))
@pytest.mark.parametrize("theme", THEMES)
def test_killed_on_the_way_to_b(stack, project, sandbox, theme, seed):
    """A first way there, which is not committed, tells how many writes it takes."""
    first, second, seen = draw(theme, seed)
    if theme == "operating":
        make_admin(project)
    empty, ids = seen(project, {}), stack.deploy(first).succeeded().outputs
    before, journey = seen(project, ids), Journey(first, template=second, options={"finalize": False})
    previewed(stack, second)
    with sandbox.hooks(before=(writes := Counter(project, WRITE))):
        journey.run(stack).succeeded()
    if not writes.seen:
        stack.leave_nothing()
        pytest.skip("B takes no write before its commit")
    stack.call("stack_rollback").succeeded()

    dice = random.Random(f"{theme} kills {seed}")
    for recovery in ("roll back", "finish"):
        point, carried_out = dice.randrange(len(writes.seen)), dice.random() < 0.7
        print(kill(stack, sandbox, journey, point, carried_out, print, WRITE), carried_out, recovery)
        if recovery == "roll back":
            stack.call("stack_rollback").succeeded()
            assert seen(project, ids) == before
    stack.deploy(second).succeeded()
    finished = seen(project, ids)
    stack.delete().succeeded()
    assert seen(project, {}) == empty
    assert seen(project, stack.deploy(second).succeeded().outputs) == finished
