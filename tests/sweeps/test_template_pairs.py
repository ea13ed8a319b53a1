"""For generated templates A and B: B is undone to A, the run is its preview, and A then B ends as a fresh B does.

The fresh B is always on the sandbox, so on the lab the two clouds are compared as well.
"""

import os
import re
from dataclasses import replace

import pytest

from tests.support.pauses import Roll
from tests.support.project import Project
from tests.support.stacks import InProcess
from tests.support.volumes import shared_type
from tests.sweeps.journeys import CLOUD_WRITE, FULL, SEED
from tests.sweeps.likeness import likeness
from tests.sweeps.pairs import Pair

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
LINK = re.compile(
    r"Association|Attachment|RouterInterface|RouterGateway|ExtraRoute|SecurityGroupRule|PoolMember|::Pool"
)
LINK_CALL = re.compile(r"os-volume_attachments|os-interface|PUT .*/(routers|floatingips|ports)/|/lbaas/pools/")
COUNT = int(os.environ.get("HEARTH_PAIRS", 300 if FULL else 10))
REFUSALS = (
    # A port keeps an address that it has, unless the template gives it another.
    r"it wants the same address as \S+, which has 192",
    r"gateway_ip cannot change while router \S+ holds it, and port \S+ has the new address",
)


def owners(stack):
    [info] = stack.call("stack_info").succeeded().returned["stacks"]
    return {each["id"]: each["address"] for each in info["resources"]}


def identities(project):
    """What a rollback gives back beside the likeness: the objects, and the addresses that the cloud chose."""
    ports = [each for each in project.network("ports") if each["name"] or each["device_owner"].startswith("compute:")]
    return {
        "servers": sorted(each["id"] for each in project.all_servers()),
        "volumes": sorted(each["id"] for each in project.volumes()),
        "floating": sorted(each["floating_ip_address"] for each in project.network("floatingips")),
        "routers": sorted(each["id"] for each in project.network("routers")),
        "ports": sorted(
            # Neutron deletes a router's port with its interface.
            (
                each["name"] if "leg" in each["name"] else each["id"],
                sorted(ip["ip_address"] for ip in each["fixed_ips"]),
            )
            for each in ports
            if each["device_owner"] != "Octavia"
        ),
    }


def check_announced(run, earlier, ids, gone):
    """Each object that went had a permit, and each call was on a shown object, or a shown link's on its end."""
    changes = run.returned["changes"]
    assert gone <= {each["id"] for change in changes for each in change["permits"] if each["act"] == "delete"}
    shown = {address for change in changes for address in (change["address"], change["moved_from"]) if address}
    links = [change for change in (*changes, *earlier) if change["address"] in shown]
    ends = {
        end for change in links if LINK.search(change["type"]) or "Server" in change["type"] for end in change["after"]
    }
    for write in run.writes:
        address = next((ids[id] for id in UUID.findall(write) if id in ids), None)
        allowed = shown | ends if LINK_CALL.search(write) else shown
        assert address is None or any(f"{address}/".startswith(f"{each}/") for each in allowed), write


def undo(stack, pair, inputs):
    """Begins the second template, and takes it back in the pair's own way."""
    if pair.undone == "at its end":
        return stack.deploy(**inputs(failing=True)).failed("late", "Rolled back")
    refusal = {"call": CLOUD_WRITE.pattern, "skip": pair.refused_write, "status": 403}
    with stack.project.faults(*[refusal] if pair.undone == "at a refused write" else []):
        begun = stack.deploy(**inputs(), finalize=False, rollback=False)
    print(begun.printed)
    if not begun.ok:
        assert pair.undone == "at a refused write" and "403" in begun.failed().message, begun.message
    return stack.call("stack_rollback", flags=("--diff",)).succeeded()


def approved_run(stack, pair, inputs):
    """The preview, and the run that its digest approves: the first call's plan, with the writes of all."""
    options = stack.inputs(inputs["template"], files=inputs["files"]) | {
        name: inputs[name] for name in ("parameters", "moved")
    }
    roll = Roll(stack, pause=["batches"] if pair.pauses else [], **options)
    preview = stack.call("stack", flags=("--check",), **roll.options).succeeded()
    roll.options["plan_digest"] = preview.returned["plan_digest"]
    roll.story()
    writes = [write for each in roll.results for write in each.writes]
    printed = "".join(each.printed for each in roll.results)
    return preview, replace(roll.results[-1], returned=roll.results[0].returned, writes=writes, printed=printed)


@pytest.mark.parametrize("seed", range((SEED - 1) * COUNT, SEED * COUNT))
def test_a_to_b_and_back(stack, project, sandboxes, tmp_path, monkeypatch, seed):
    monkeypatch.setenv("HEARTH_STATE_STORE", str(tmp_path / "store"))
    pair = Pair(seed, lacks=["balancer"] if project.site.is_lab else [])
    print(pair.story)
    fresh = InProcess(Project(sandboxes(frozenset())), tmp_path, "fresh")
    kinds = {each: shared_type(each.project) if pair.genes[0]["shared"] else None for each in (stack, fresh)}
    first, second = pair.inputs(0, kinds[stack]), pair.inputs(1, kinds[stack]) | {"moved": pair.moved}

    def looks(run, which, on=project):
        return likeness(on, run.outputs, pair.sides[which].resources)

    def shown(run):
        print(run.printed)
        return run

    wanted = looks(fresh.deploy(**pair.inputs(1, kinds[fresh])).succeeded(), 1, fresh.project)
    fresh.leave_nothing()
    created = stack.deploy(**first).succeeded()
    before = looks(created, 0), identities(project)

    preview = shown(stack.deploy(**second, flags=("--check", "--diff")))
    assert preview.writes == []
    if not preview.ok:
        assert any(re.search(reason, preview.message) for reason in REFUSALS), preview.message
        pytest.skip(f"the plan refuses: {preview.message}")

    # A disk that was rebuilt or has grown is not undone.
    lasting = any(pair.genes[0][name] != pair.genes[1][name] for name in ("a image", "a flavor"))
    undone = shown(undo(stack, pair, lambda **how: pair.inputs(1, kinds[stack], **how) | {"moved": pair.moved}))
    if lasting and "keeps its" in str(undone.returned["not_undone"]):
        before[0]["machines"]["a"] |= {key: looks(undone, 0)["machines"]["a"][key] for key in ("image", "kind")}
    else:
        stack.deploy(**first).unchanged()
    assert (looks(undone, 0), identities(project)) == before

    ids, inventory = owners(stack), project.inventory()
    preview, run = approved_run(stack, pair, second)
    assert shown(run).actions() == preview.actions()
    gone = set().union(*inventory.values()).difference(*project.inventory().values())
    check_announced(run, created.returned["changes"], owners(stack) | ids, gone & ids.keys())
    assert looks(run, 1) == wanted
    stack.deploy(**second).unchanged()

    if run.returned["changed"] and not (lasting or project.site.is_lab):
        back = shown(stack.call("stack_rollback", revision="previous", flags=("--diff",)))
        if back.ok:
            assert looks(back, 0) == before[0]
        else:
            assert back.writes == [] and any(re.search(reason, back.message) for reason in REFUSALS), back.message
