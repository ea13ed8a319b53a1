"""One stack on one screen."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...cloud.ip_addresses import ip_addresses
from ...errors import HearthError, did_you_mean
from ...model.resource import Resource
from ...plan.observing import exists, observe
from ...preview.render_values import brief
from ...preview.short_names import folded, listed
from ...run.pausing import where
from ...run.session import Session
from ...run.setting_aside import SET_ASIDE
from ...values import secret_texts, shown, taint
from .resource_tree import ResourceRow, ResourceTree
from .tables import WIDTH, cut, labelled, minute, one_line, table

_REVISIONS_SHOWN = 5
_PHASES = {"creating": "being created", "changing": "being changed", "gone": "deleted"}


def groups_of(session: Session) -> set[str]:
    pending = session.stack.pending
    return {*(session.base.groups if session.base else ()), *(pending.target.groups if pending else ())}


def overview(session: Session, facts: dict[str, Any], focus: str = "", reads_cloud: bool = True) -> list[str]:
    tree = ResourceTree(_resources(session, facts, reads_cloud), groups_of(session), focus)
    if focus and focus not in tree.addresses:
        raise HearthError(f"The stack has nothing at the address '{focus}'.{did_you_mean(focus, tree.addresses)}")
    if focus:
        return tree.lines()
    heading = [line for label, text in _heading(session, facts) if text for line in labelled(label, text)]
    return [*heading, "", *tree.lines(), *_revisions(facts["history"]), *_snapshots(facts["snapshots"])]


def _heading(session: Session, facts: dict[str, Any]) -> Iterator[tuple[str, str]]:
    changed = minute(facts["updated_at"] or facts["created_at"])
    given = {name: value for name, value in facts["parameters"].items() if not name.startswith(("OS::", "AWS::"))}
    old = (each.owner or each.address for each in session.stack.records.values() if each.retired)
    revision = f"revision {facts['revision']}" if facts["revision"] else "no revision yet"
    yield "Stack", facts["name"]
    yield (
        "",
        "" if facts["description"] == "No description" else cut(one_line(facts["description"].strip()), WIDTH - 12),
    )
    yield "Status", f"{facts['status']}, {revision}, changed {changed} UTC"
    yield "Reason", "" if facts["awaits_finalize"] or facts["paused"] else facts["status_reason"]
    yield "Run", _run(session, facts)
    for label, key in (("Just done", "done"), ("Next", "next")) if facts["paused"] else ():
        yield label, listed(folded((each["address"] for each in facts["paused"][key]), groups_of(session)))
    yield "Old objects", (names := listed(folded(old, groups_of(session)))) and f"still in the cloud at {names}"
    aside = [f"{each['address'].removeprefix(SET_ASIDE)} ({each['id']})" for each in facts["set_aside"]]
    yield "Set aside", f"until their snapshots are deleted, the old volumes of {listed(aside)}" if aside else ""
    yield "Parameters", ", ".join(f"{name}={brief(value)}" for name, value in given.items())
    yield "Protected", ", ".join(facts["protect"])
    yield "Tags", ", ".join(facts["tags"])


def _run(session: Session, facts: dict[str, Any]) -> str:
    pending = session.stack.pending
    origin = pending.target.origin if pending else {}
    about = [pending.target.action if pending else "", origin.get("by") and f"by {origin['by']}", origin.get("message")]
    run = f"A run ({', '.join(filter(None, about))})" if pending else "A run"
    if facts["lock_holder"]:
        return f"{run} is under way. The lock is held by {facts['lock_holder']}."
    if (pause := session.stack.pause) and (schedule := session.stack.schedule):
        undo = "" if schedule.committed else " To undo it, use stack_rollback."
        return (
            f"{run} is paused {where(pause, len(schedule.batches))}. If its job has ended, start that again. "
            f"To pass the pause by hand, give its task resume: {facts['paused']['token']}.{undo}"
        )
    if facts["awaits_finalize"]:
        return f"{run} waits for its commit. Commit it with state: finalized, or undo it with stack_rollback."
    if pending:
        return f"{run} did not finish. Run it again to go on, or undo it with stack_rollback."
    return "The last run did not finish. Run it again." if facts["status"].endswith("IN_PROGRESS") else ""


def _resources(session: Session, facts: dict[str, Any], reads_cloud: bool) -> dict[str, ResourceRow]:
    records = session.stack.records.values()
    secrets = secret_texts([session.base and session.base.parameters, *(each.properties for each in records)])
    servers = {server["address"]: server for server in facts["servers"]}
    context = session.context(offline=not reads_cloud)
    for record in records:
        context.index.add(record)

    def row(resource: Resource) -> ResourceRow:
        record, body = resource.record, resource.live or {}
        name, ips = body.get("name") or record.properties.get("name") or "", ip_addresses(body)
        if server := servers.get(record.address):
            name, ips = server["name"], [each["addr"] for held in server["addresses"].values() for each in held]
        name, ips, id = shown(taint([name, ips or [*filter(None, [body.get("cidr")])], record.id or ""], secrets))
        return ResourceRow(record.type, _status(resource), str(name), ips, id if resource.type.service else "")

    current = (each for each in records if not each.owner and not each.retired)
    return {each.record.address: row(each) for each in observe(context, current, unseen={})}


def _status(resource: Resource) -> str:
    record, body = resource.record, resource.live or {}
    if resource.supposed:
        return "unknown"
    if record.phase == "ready" and not exists(resource):
        return "MISSING"
    own = body.get("provisioning_status") or body.get("status")
    return ", ".join(filter(None, [own and str(own), _PHASES.get(record.phase), "external" * record.external]))


def _revisions(history: list[dict[str, Any]]) -> list[str]:
    rows = [
        (
            each["revision"],
            minute(each["created_at"]),
            each["by"],
            ": ".join(filter(None, [each["action"], each["summary"]])),
            ", ".join(each["changed_parameters"]),
            each["message"],
        )
        for each in history[-_REVISIONS_SHOWN:]
    ]
    titles = ("REVISION", "WHEN (UTC)", "BY", "WHAT", "PARAMETERS", "MESSAGE")
    return ["", *table(titles, rows, titles[3:])] if rows else []


def _snapshots(snapshots: list[dict[str, Any]]) -> list[str]:
    rows = [
        (
            each["name"],
            minute(each["created_at"]),
            each["by"],
            each["revision"],
            len(each["copies"]),
            "" if each["status"] == "COMPLETE" else each["status"],
            each["message"],
        )
        for each in snapshots
    ]
    titles = ("SNAPSHOT", "WHEN (UTC)", "BY", "REVISION", "COPIES", "STATUS", "MESSAGE")
    return ["", *table(titles, rows, ["MESSAGE"])] if rows else []
