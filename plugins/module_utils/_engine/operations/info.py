"""Reads stacks, and changes nothing."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import asdict
from typing import Any

from ..errors import HearthError
from ..plan.addresses import natural_order
from ..plan.goal import Goal, Operation
from ..plan.planner import Planner, expansion_of
from ..preview.drift import drift_of
from ..preview.wording import Wording
from ..run import report
from ..run.history import history_facts
from ..run.pausing import paused_facts
from ..run.request import Access, Console, Request
from ..run.session import Session
from ..state.ledger import Ledger
from ..state.records import Record, Revision
from ..template.bundle import Bundle
from ..values import secret_texts, shown, taint
from .nested import nested_stacks
from .opening import reach, read_session
from .reports.stack_list import has_status
from .snapshot import snapshot_facts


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
    context, bundle = session.context(), Bundle.from_data(revision.bundle)
    goal = Goal(Operation.INFO, bundle, groups=revision.groups)
    plan = Planner(goal, session.stack, session.base, context, expansion_of(bundle, session.stack, context)).plan()
    return [asdict(drift) for drift in drift_of(plan, Wording.of(plan))]


def _describe(session: Session, include: Collection[str], network: str | None) -> dict[str, Any]:
    stack, ledger, context = session.stack, session.ledger, session.context()
    revision = report.latest(stack, session.base)
    records = sorted(stack.records.values(), key=lambda record: natural_order(record.address))
    groups = {*(revision.groups if revision else ()), *(stack.pending.target.groups if stack.pending else ())}
    servers = report.server_facts(context, records, groups, network=network)
    facts = report.stack_facts(stack, revision) | {
        "project_id": session.cloud.project_id,
        "project_name": session.cloud.project_name,
        "output_values": report.plain_outputs(revision.outputs) if revision else {},
        "revision": stack.revision,
        "awaits_finalize": bool(stack.pending and stack.pending.unfinalized),
        "paused": paused_facts(stack, servers),
        "protect": stack.protect,
        "groups": {address: group.members for address, group in revision.groups.items()} if revision else {},
        "resources": [_resource(record) for record in records if not (record.owner or record.given_to)],
        "servers": servers,
        "history": history_facts(stack.history),
        "snapshots": snapshot_facts(stack),
        "set_aside": [_resource(record) for record in stack.set_aside.values()],
        "state_store": ledger.store.location,
        "lock_holder": ledger.holder(),
    }
    if "nested_stacks" in include:
        facts["nested_stacks"] = nested_stacks(session)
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
    tell: Callable[[Session, dict[str, Any]], None] = lambda session, facts: None,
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
            if session.exists and has_status(stack.status, status) and set(tags or ()) <= set(stack.tags):
                found.append(_describe(session, include or (), network))
                tell(session, found[-1])
    return found
