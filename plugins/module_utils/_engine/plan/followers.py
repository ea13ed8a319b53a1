"""Which servers a wait condition or a pool member follows."""

from __future__ import annotations

from collections import defaultdict

from .addresses import lineage
from .steps import Plan, Step


def link(plan: Plan) -> set[str]:
    """Fills in `followed` and `followers`. Returns the addresses of the followers whose servers go down."""
    followers = [step for step in plan.steps.values() if step.type.follower]
    if not followers:
        return set()
    inside: defaultdict[str, list[Step]] = defaultdict(list)
    users: defaultdict[str, list[Step]] = defaultdict(list)
    for server in (step for step in plan.steps.values() if step.type.machine):
        for address in lineage(server.address):
            inside[address].append(server)
        for address in _with_sources(plan, server.depends_on):
            users[address].append(server)
    for step in followers:
        follows = step.type.follower.follows if step.type.follower else ()
        shared = [address for address in step.leaf.depends_on if _is_of(plan, address, follows)]
        servers = [server for address in step.leaf.depends_on for server in inside[address]]
        servers += [server for address in shared for server in users[address]]
        if not servers:
            # One that is alone in its nested template gets its server through a parameter.
            servers = [server for address in step.depends_on for server in inside[address]]
            outer = [address for address in step.depends_on if _is_of(plan, address, follows)]
            servers += [server for address in outer for server in users[address]]
        step.followed = [server for server in dict.fromkeys(servers) if step.address not in server.depends_on]
        for server in step.followed:
            server.followers.append(step)
    return {step.address for step in followers if any(disturbs(server, step) for server in step.followed)}


def disturbs(server: Step, follower: Step) -> bool:
    facet = follower.type.follower
    # A guest that gets its own disk back only reboots, as after a resize.
    only_reboots = server.action == "update" or (
        server.restore and server.restore.object_id == server.resource.record.id
    )
    return facet is not None and server.takes_down and (not only_reboots or facet.follows_resizes)


def _is_of(plan: Plan, address: str, types: tuple[str, ...]) -> bool:
    return address in plan.steps and plan.steps[address].type.name in types


def _with_sources(plan: Plan, addresses: list[str]) -> set[str]:
    """The addresses, and those that reach a server through configs and values."""
    found, waiting = set(), list(addresses)
    while waiting:
        address = waiting.pop()
        if address not in found:
            found.add(address)
            if (step := plan.steps.get(address)) and step.type.service is None and not step.type.follower:
                waiting += step.depends_on
    return found
