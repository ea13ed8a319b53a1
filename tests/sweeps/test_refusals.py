"""Each write of a run is refused in turn: after the rollback the cloud is as before."""

import pytest

from tests.sandbox.web import Reply
from tests.sweeps.journeys import CLOUD_WRITE, JOURNEYS, Counter, addresses, leave_nothing, points, shape


def comparable(snapshot):
    """A rule that was dropped and made again is the same rule, and so is a router's interface."""
    for id, port in list(snapshot.get("ports", {}).items()):
        if port["device_owner"] == "network:router_interface":
            snapshot["ports"][port["device_id"], str(port["fixed_ips"])] = {}
            del snapshot["ports"][id]
    for group in snapshot.get("security_groups", {}).values():
        rules = [
            rule | {"id": None, "description": rule["description"] or ""} for rule in group["security_group_rules"]
        ]
        group["security_group_rules"] = sorted(rules, key=lambda rule: str(sorted(rule.items())))
    return snapshot


@pytest.mark.parametrize(
    "name",
    [
        *("create", "update", "replacement", "scale", "paused-roll", "cloudformation", "suspend", "snapshot"),
        *("new-router", "dns-and-shares", "new-dns-and-shares"),
        *("alarms", "autoscale"),
        *("software", "software-over-ssh"),
    ],
)
def test_refused_write_is_rolled_back(set_out, sandbox, name, record_property):
    journey = JOURNEYS[name]
    stack, _ = set_out(journey)
    with sandbox.hooks(before=(writes := Counter(stack.project, CLOUD_WRITE))):
        journey.run(stack).succeeded()
    finished = shape(stack.project)
    leave_nothing(stack)

    chosen = points(name, len(writes.seen), sample=2)
    record_property("refusals", len(chosen))
    for point in chosen:
        stack, before = set_out(journey)
        started, held = shape(stack.project), addresses(stack.project)
        counter = Counter(stack.project, CLOUD_WRITE)

        def refuse(call, counter=counter, point=point):
            return Reply(403, b"refused by the sweep") if counter.number(call) == point else None

        with sandbox.hooks(before=refuse):
            result = journey.run(stack)
        # When a bulk create is refused, its ports are asked for one by one.
        if len(counter.seen) > point and not (result.ok and counter.seen[point].endswith("POST /v2.0/ports")):
            where = f"write {point}, {counter.seen[point]}: {result.message}"
            result.failed("refused by the sweep")
            if "Made again under a new id" in result.message:
                assert name in ("paused-roll", "dns-and-shares") and shape(stack.project) == started, where
                assert addresses(stack.project) == held, where
            elif name == "new-router" and "is in place" not in result.message:
                # An interface that comes back has a new port.
                assert (shape(stack.project), addresses(stack.project)) == (started, held), where
                assert stack.project.snapshot()["floatingips"] == before["floatingips"], where
            elif "is in place" not in result.message:
                assert comparable(stack.project.snapshot()) == comparable(before), where
                assert "dns" not in name or shape(stack.project) == started, where
        journey.run(stack).succeeded()
        assert shape(stack.project) == finished
        leave_nothing(stack)
