"""Reads stacks, and changes nothing."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import asdict
from typing import Any

from ..errors import HearthError
from ..plan.addresses import natural_order
from ..plan.drift import drift_of
from ..plan.goal import Goal
from ..plan.planner import Planner, identity_of
from ..plan.wording import Wording
from ..resources.server_addresses import addresses
from ..resources.servers import SERVER
from ..resources.world import World
from ..state.ledger import Ledger
from ..state.model import Record, Revision
from ..template.bundle import Bundle
from ..template.expansion import Expansion
from ..values import reveal, secret_texts, shown, taint
from . import report
from .request import Access, Console, Request
from .session import Session, reach, read_session


def _resource(record: Record) -> dict[str, Any]:
    return {
        "address": record.address,
        "type": record.type,
        "id": shown(taint(record.id, secret_texts(record.properties))),
        "status": record.phase,
        "retired": record.retired,
        "external": record.external,
        "owner": record.owner,
    }


def _drift(session: Session, revision: Revision | None) -> list[dict[str, Any]]:
    if revision is None:
        return []
    world, bundle = session.world(), Bundle.from_data(revision.bundle)
    goal = Goal("info", bundle, groups=revision.groups)
    plan = Planner(
        goal, session.stack, session.base, world, Expansion(bundle, identity_of(session.stack, world))
    ).plan()
    return [asdict(drift) for drift in drift_of(plan, Wording(plan))]


def _note_network(world: World, records: list[Record], servers: list[dict[str, Any]], network: str) -> None:
    """Tells which addresses are on the network, which the keys of `addresses` do not if its name is hidden."""
    by_id = {record.id: record for record in records if record.type == SERVER.name}
    for server in servers:
        ports = reveal(by_id[server["id"]].properties.get("ports"))
        wanted = {entry["addr"] for entry in addresses(world, ports or []).get(network, ())}
        server["on_network"] = [
            each for listed in server["addresses"].values() for each in listed if each["addr"] in wanted
        ]


def _describe(session: Session, include: Collection[str], network: str | None) -> dict[str, Any]:
    stack, ledger, world = session.stack, session.ledger, session.world()
    revision = report.latest(stack, session.base)
    records = sorted(stack.records.values(), key=lambda record: natural_order(record.address))
    groups = {*(revision.groups if revision else ()), *(stack.pending.target.groups if stack.pending else ())}
    servers = report.server_facts(world, records, groups)
    if network:
        _note_network(world, records, servers, network)
    facts = report.stack_facts(stack, revision) | {
        "project_id": session.cloud.project_id,
        "project_name": session.cloud.project_name,
        "revision": stack.revision,
        "awaits_finalize": bool(stack.pending and stack.pending.unfinalized),
        "protect": stack.protect,
        "groups": {address: group.members for address, group in revision.groups.items()} if revision else {},
        "resources": [_resource(record) for record in records if not record.owner],
        "servers": servers,
        "history": stack.history,
        "state_store": ledger.store.location,
        "lock_holder": ledger.holder(),
    }
    if "drift" in include:
        facts["drift"] = _drift(session, revision)
    if "events" in include:
        facts["events"] = [asdict(event) for event in stack.events]
    if "bundle" in include:
        facts["bundle"] = Bundle.from_data(revision.bundle).shown() if revision else None
    return facts


def describe_stacks(
    access: Access,
    console: Console,
    *,
    name: str | None = None,
    status: str | None = None,
    tags: Collection[str] = (),
    include: Collection[str] = (),
    network: str | None = None,
) -> list[dict[str, Any]]:
    found = []
    with reach(access, console) as (cloud, store):
        for each in [name] if name else sorted(store.stack_names()):
            try:
                ledger = Ledger(store.of(each), each, access.state_passphrase, access.previous_state_passphrase)
                session = read_session(access, Request(each, check_mode=True), console, cloud, ledger)
            except HearthError as error:
                if name:
                    raise
                console.warn(f"The stack '{each}' is left out: {error}")
                continue
            stack = session.stack
            has_status = not status or f"_{stack.status}".endswith(f"_{status.upper()}")
            if session.exists and has_status and set(tags or ()) <= set(stack.tags):
                found.append(_describe(session, include or (), network))
    return found
