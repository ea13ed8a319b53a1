"""An import dies before and after each of its writes, to the cloud and to the state of either stack.

Each object then has one owner at most, and exactly one if it came from a stack. No recovery loses or doubles it.
"""

import pytest

from tests.support.by_hand import NO_OBJECTS, taken
from tests.support.exports import without_markers
from tests.support.hot import hot, own_network, ref, resource, server
from tests.support.project import Project
from tests.support.stacks import InProcess
from tests.support.trust import refused, volume
from tests.sweeps.journeys import ANY_WRITE, FULL, SEED, Counter, Journey, points
from tests.sweeps.test_kills import kill

TEMPLATE = hot(
    **own_network(),
    web=server("web", networks=[{"network": ref("net")}]),
    disk=volume(name="disk"),
    mount=resource("Cinder::VolumeAttachment", instance_uuid=ref("web"), volume_id=ref("disk")),
)
RECOVERIES = ("finish", "roll back", "delete the taker", "delete the giver")


def held(stack) -> dict[str, str]:
    """The ids of the objects that it owns, by address."""
    stacks = stack.call("stack_info").succeeded().returned["stacks"]
    found = (each for info in stacks for each in info["resources"] if not each["external"])
    return {each["address"]: each["id"] for each in found if not any(word in each["type"] for word in NO_OBJECTS)}


def marks(project) -> set[str | None]:
    """The stacks that the markers name."""
    described = [each["description"] for each in (*project.ports(), *project.network("networks"))]
    labels = {text.partition("[hearth ")[2].partition(":")[0] or None for text in described}
    machine = project.servers()["web"]
    labels |= {each["metadata"].get("hearth", "").partition(":")[0] or None for each in (machine, *project.volumes())}
    return labels | {tag.removeprefix("hearth-") for tag in machine["tags"]}


@pytest.mark.parametrize("source", ["a stack", "no stack"])
def test_killed_import_leaves_one_owner(site, sandbox, tmp_path, source, record_property):
    def set_out():
        project = Project(site)
        giver, taker = InProcess(project, tmp_path, "giver"), InProcess(project, tmp_path, "taker")
        giver.deploy(TEMPLATE).succeeded()
        ids = held(giver)
        if source == "no stack":
            giver.call("stack", state="abandoned").succeeded()
        asked = {name: taken(name, "giver") if source == "a stack" else id for name, id in ids.items()}
        return giver, taker, ids, Journey(None, template=TEMPLATE, options={"import": asked})

    _, taker, _, journey = set_out()
    with sandbox.hooks(before=(writes := Counter(taker.project, ANY_WRITE))):
        journey.run(taker).succeeded()
    taker.leave_nothing()

    recoveries = RECOVERIES if source == "a stack" else RECOVERIES[:3]
    kills = [(point, after) for point in points(source, len(writes.seen), 1) for after in (False, True)]
    record_property("kills", len(kills))
    for point, after in kills:
        recovery = recoveries[(2 * point + after + SEED) % len(recoveries)] if FULL or after else "finish"
        giver, taker, ids, journey = set_out()
        project, before = taker.project, without_markers(taker.project.snapshot())
        call = kill(taker, sandbox, journey, point, after, lambda paused: None)
        print(f"killed {'after' if after else 'before'} write {point}, {call}; then {recovery}")

        owned = held(giver), held(taker)
        assert owned in ((ids if source == "a stack" else {}, {}), ({}, ids))
        if source == "a stack" and owned[1]:
            refused(giver.deploy(TEMPLATE), "the stack 'taker' has taken it")
        [info] = taker.call("stack_info").returned["stacks"] or [{"revision": 0}]
        owner = taker
        if recovery == "finish":
            journey.run(taker).succeeded()
        elif recovery == "delete the giver":
            giver.delete().succeeded()
            if not owned[1]:
                taker.leave_nothing()
                continue
            journey.run(taker).succeeded()
        elif not info["revision"]:
            (taker.call("stack_rollback") if recovery == "roll back" else taker.delete()).succeeded()
            owner = giver if source == "a stack" else None
        else:
            journey.run(taker).succeeded()

        assert without_markers(project.snapshot()) == before
        assert marks(project) == {owner and owner.name}
        if owner is None:
            owner = taker
            journey.run(taker).succeeded()
        (giver if owner is taker else taker).delete().succeeded()
        assert held(owner) == ids and without_markers(project.snapshot()) == before
        owner.deploy(TEMPLATE).unchanged()
        owner.leave_nothing()
    assert not sandbox.crashes, sandbox.crashes
