"""A run dies before and after each write to the cloud and to its state; the next one finishes, undoes or deletes.

From the moment of its death no call of the run reaches the sandbox, which holds the state too. To everything
outside the process that is a SIGKILL; tests/scenarios/test_crashes.py sends real ones.
"""

import pytest

from tests.sandbox.web import Reply
from tests.support.agents import documents
from tests.sweeps.journeys import (
    ANY_WRITE,
    FULL,
    JOURNEYS,
    SEED,
    Counter,
    addresses,
    configs_run,
    leave_nothing,
    points,
    shape,
)


def handed_out(pauses):
    """A pause that is repeated counts once."""
    names = ([tuple(each["address"] for each in paused[side]) for side in ("done", "next")] for paused in pauses)
    return list(dict.fromkeys(map(tuple, names)))


def kill(stack, sandbox, journey, point, carried_out, attend, writes=ANY_WRITE):
    counter, death = Counter(stack.project, writes), {}

    def before(call):
        if call.project != stack.project.name:
            return None
        if not death and counter.number(call) == point:
            death["call"] = call
            if carried_out:
                return None
        return Reply(400, b"dead") if death else None

    def after(call):
        return Reply(400, b"dead") if death and call.project == stack.project.name else None

    with sandbox.hooks(before=before, after=after):
        journey.run(stack, attend)
    stack.project.end_leases()
    return str(death.get("call"))


@pytest.mark.parametrize("name", JOURNEYS)
def test_killed_run_leaks_nothing_and_doubles_nothing(set_out, sandbox, name, record_property):
    journey = JOURNEYS[name]
    stack, _ = set_out(journey, pictured=False)
    with sandbox.hooks(before=(writes := Counter(stack.project, ANY_WRITE))):
        journey.run(stack, (all_pauses := []).append).succeeded()
    finished = again = shape(stack.project)
    run_once = configs_run(stack.project)
    if name == "restore":
        # Killed after its last write, it has ended, and the same task restores once more.
        journey.run(stack).succeeded()
        again = shape(stack.project)
    leave_nothing(stack)

    # The recoveries take turns: the seeds 1, 2 and 3 between them pair every kill with each.
    recoveries = journey.recoveries
    kills = [(point, after) for point in points(name, len(writes.seen), 2) for after in (False, True)]
    cases = [(point, after, recoveries[(2 * point + after + SEED) % len(recoveries)]) for point, after in kills]
    cases = cases if FULL else cases[1:3]
    record_property("kills", len(cases))
    for point, carried_out, recovery in cases:
        stack, _ = set_out(journey, pictured=False)
        project = stack.project
        if recovery == "roll back":
            started = shape(project) if name != "rollback" else finished
            revision = next((each["revision"] for each in stack.call("stack_info").returned["stacks"]), 0)
        held, pauses = addresses(project), []
        call = kill(stack, sandbox, journey, point, carried_out, pauses.append)
        print(f"killed {'after' if carried_out else 'before'} write {point}, {call}; then {recovery}")

        if recovery == "finish":
            journey.run(stack, pauses.append).succeeded()
            assert handed_out(pauses) == handed_out(all_pauses)
            assert shape(project) in (finished, again) and configs_run(project) == run_once
        elif recovery == "roll back":
            result = stack.call("stack_rollback").succeeded()
            ends = [started if result.returned["revision"] == revision else finished]
            assert shape(project) in ends + [finished] * (not journey.makes_revision)
        if recovery != "delete" and not name.startswith(("delete", "autoscale")):
            assert addresses(project) >= held
        leave_nothing(stack)
        assert not project.images() and not documents(project)
        assert "app/" not in project.cloud.object_store.get("/hearth").text, "state was left behind"
