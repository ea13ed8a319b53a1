"""Records that change their address: by `moved`, back again in a rollback, and ports that are handed over."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ..errors import HearthError, did_you_mean
from ..resources.servers import SERVER
from ..state.model import Record
from ..values import Unknown
from .addresses import is_within, renamed
from .observing import exists
from .parts import PORT
from .steps import Plan, Step

Destinations = dict[str, tuple[str, str | None]]
"""By record key: the new address and owner."""


def still_to_move(asked: Mapping[str, str], done: Mapping[str, str], addresses: list[str]) -> dict[str, str]:
    """A rename stays in a playbook after it is done, and then does nothing."""

    def is_held(outer: str) -> bool:
        return any(is_within(address, outer) for address in addresses)

    moves = {old: new for old, new in asked.items() if done.get(old) != new and is_held(old) and old != new}
    for old, new in asked.items():
        if addresses and not is_held(old) and not is_held(new) and done.get(old) != new:
            raise HearthError(f"moved names '{old}', which the stack does not have.{did_you_mean(old, addresses)}")
        staying = [address for address in addresses if is_within(address, new) and renamed(address, moves) == address]
        if old in moves and (staying or list(moves.values()).count(new) > 1):
            raise HearthError(f"moved cannot rename '{old}' to '{new}': another resource has that address.")
    return moves


def rename(record: Record, moves: Mapping[str, str]) -> Record:
    return replace(
        record,
        address=renamed(record.address, moves),
        owner=record.owner and renamed(record.owner, moves),
        depends_on=[renamed(address, moves) for address in record.depends_on],
    )


def handovers(plan: Plan) -> Destinations:
    """A server's port that becomes a resource of its own, or stops being one, stays the same port."""
    leaving = {each.record.id: each for each in plan.leaving() if each.type is PORT and exists(each)}
    found: Destinations = {}
    for server in plan.steps.values() if leaving else ():
        before = server.previous or server.subject
        ports = server.subject.properties.get("ports") if server.type is SERVER and before.type is SERVER else None
        spare = [leaving[id] for id in before.before["ports"] or [] if id in leaving] if isinstance(ports, list) else []
        for new in _new_ports(plan, ports) if spare else ():
            network = new.subject.properties["network"]
            fitting = (old for old in spare if old.before["network"] == network and old.record.key not in found)
            old = next((old for old in fitting if bool(old.record.owner) != bool(new.owner)), None)
            if old is not None and old.record.address not in plan.steps:
                found[old.record.key] = new.address, new.owner
    return found


def _new_ports(plan: Plan, ports: object) -> list[Step]:
    sources = [port.source for port in ports if isinstance(port, Unknown)] if isinstance(ports, list) else []
    steps = [plan.steps[source] for source in sources if source in plan.steps]
    return [step for step in steps if step.type is PORT and step.previous is None]
