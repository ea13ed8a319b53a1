"""The IP addresses that a replacement gives up."""

from __future__ import annotations

from collections.abc import Iterator

from ..cloud.ip_addresses import ip_addresses
from ..plan.addresses import matches, pattern_of
from ..plan.steps import Plan, Step, is_retained
from ..values import leaves, secret_texts, shown, taint
from .changes import Change


def lost_addresses(step: Step) -> list[str]:
    """What the new object asks for by number, it takes over."""
    old = step.previous
    if step.action != "replace" or step.type.moves or old is None or not old.record.committed or is_retained(old):
        return []
    asked = {leaf for leaf in leaves(step.resource.properties) if isinstance(leaf, str)}
    lost = [ip for ip in ip_addresses(old.live) if ip not in asked]
    return list(shown(taint(lost, secret_texts(old.record.properties))))


def advice_on_addresses(plan: Plan, changes: list[Change], groups: set[str]) -> Iterator[str]:
    """Who names a whole member in `replace` mostly means its server."""
    for asked in plan.goal.replace:
        inside = [each for each in changes if each.action == "replace" and matches(each.address, [asked])]
        servers = [
            each.address for each in inside if each.address in plan.steps and plan.steps[each.address].type.machine
        ]
        if servers and any(each.loses and each.address not in servers for each in inside):
            only = servers[0] if len(servers) == 1 else pattern_of(servers[0], groups)
            yield (
                f"replace names '{asked}', which includes ports or floating IPs, so their addresses are lost. "
                f"To replace only the server and keep them, use server_replace, or give replace: [{only}]."
            )
