"""The module stack_deployments: hands out the configs that are to run over SSH, and takes their replies."""

from __future__ import annotations

import base64
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..cloud.endpoint import Body
from ..errors import HearthError
from ..model.context import Context
from ..run import report
from ..run.chores import chores_of_pause, owed_chores
from ..run.session import Session
from ..state.schedule import Chore
from ..values import reveal


def _context_of(session: Session) -> Context:
    session.require_stack()
    context = session.context()
    for record in session.stack.records.values():
        context.index.add(record)
    return context


def due_work(session: Session) -> tuple[list[Body], list[Body]]:
    """One piece of work for each server, and the facts of those servers. A rollback's chores go one by one."""
    context, stack = _context_of(session), session.stack
    chores = owed_chores(stack)[:1] or [chore for _, chore in chores_of_pause(context, stack)]
    by_server: defaultdict[str, list[Chore]] = defaultdict(list)
    for chore in sorted(chores, key=lambda chore: reveal(chore.entry)["name"]):
        by_server[chore.server].append(chore)
    # After a failed clean-up, the server of a DELETE action is retired.
    records = [replace(each, retired=False) if each.id in by_server else each for each in stack.records.values()]
    revision = stack.pending.target if stack.pending else session.base
    facts = report.server_facts(context, records, revision.groups if revision else ())
    work = [
        {
            "server": server,
            "host": its[0].host,
            "deployments": [f"{chore.address} ({chore.action})" for chore in its],
            "ids": [chore.id for chore in its],
            # Encoded, so that Ansible takes nothing in it for a template.
            "configs": base64.b64encode(json.dumps([reveal(chore.entry) for chore in its]).encode()).decode(),
        }
        for server, its in by_server.items()
    ]
    return work, [server for server in facts if server["id"] in by_server]


def _by_id(replies: list[Body]) -> Iterator[tuple[str, Body]]:
    for reply in replies:
        if not isinstance(reply.get("ids"), list):
            raise HearthError("Each of replies needs the ids of its work.")
        try:
            answers: Any = json.loads(base64.b64decode(reply.get("answers") or "e30="))
        except (ValueError, TypeError, RecursionError):
            answers = None
        for id in map(str, reply["ids"]):
            answer = answers.get(id) if isinstance(answers, dict) else None
            trouble = str(reply.get("msg") or "the server sent no reply")
            yield id, answer if isinstance(answer, dict) else {"deploy_trouble": trouble}


def take_replies(session: Session, replies: list[Body]) -> tuple[bool, list[str]]:
    """Whether any was news, and the failures among a rollback's chores. The run judges those of its pause."""
    context, stack, answers = _context_of(session), session.stack, dict(_by_id(replies))
    owed, failures = owed_chores(stack), []
    for chore in owed:
        facet = context.types.named(chore.type).over_ssh
        if facet and chore.id in answers and (failure := facet.failure_in(chore, answers[chore.id])):
            failures.append(f"{chore.address}: the {chore.action} of the rollback failed: {failure}.")
    stack.owed = [chore for chore in owed if chore.id not in answers]
    answered = [(resource, chore) for resource, chore in chores_of_pause(context, stack) if chore.id in answers]
    for resource, chore in answered:
        if resource.type.over_ssh:
            resource.type.over_ssh.receive(resource, answers[chore.id])
            stack.records[resource.record.key] = resource.record
    changed = bool(answered) or stack.owed != owed
    if changed and not session.request.check_mode:
        session.ledger.save(stack)
    return changed, failures
