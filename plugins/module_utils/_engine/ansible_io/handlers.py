"""What each module asks of the engine, and the engine's answer as the module's result."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from ..operations.adopt.adoption import adopt_stack
from ..operations.cancel import cancel
from ..operations.compare import compare_files
from ..operations.compare_revisions import compare_revisions
from ..operations.delete import delete
from ..operations.deploy import deploy
from ..operations.export import export
from ..operations.finalize import finalize
from ..operations.host_keys import host_keys
from ..operations.info import describe_stacks
from ..operations.move_state import move_to
from ..operations.opening import foresee, open_session
from ..operations.remote_runs import due_work, take_replies
from ..operations.replace_server import replace_server
from ..operations.rollback import rollback
from ..operations.scale import scale
from ..operations.snapshot import delete_snapshot, restore_snapshot, take_snapshot
from ..operations.suspend import resume, suspend
from ..preview.changes import Preview
from ..preview.render_markdown import render_markdown
from ..preview.render_text import render_text
from ..run.request import Outcome
from ..run.session import Session
from ..template.bundle import Bundle
from ..template.library import Library
from .job import Job, Result
from .reporting import refuse_unknown_stack, reporter_for, short_list
from .template_info import template_info

KEPT_SECRETS = "kept_secrets"
"""A key of the result that `dispatch` takes out again."""
Operation = Callable[[Session], Outcome]
_BY_STATE: dict[str, Operation] = {
    "present": deploy,
    "absent": delete,
    "finalized": finalize,
    "abandoned": partial(delete, abandons=True),
    "suspended": suspend,
    "resumed": resume,
}
_OF_SNAPSHOT: dict[str, Operation] = {"present": take_snapshot, "absent": delete_snapshot, "restored": restore_snapshot}


def _run(operation: Operation, job: Job) -> Outcome:
    with open_session(job.access(), job.request(), job.console) as session:
        foresee(session, job.coming)
        return operation(session)


def change_stack(operation: Operation, job: Job) -> Result:
    return _of_outcome(_run(operation, job), job)


def stack_diff(job: Job) -> Result:
    job = replace(job, check_mode=True, diff=True)
    request = job.request()
    if job.options["base_revision"] is not None:
        with open_session(job.access(), request, job.console) as session:
            preview = compare_revisions(session, job.options["base_revision"], job.options["target_revision"])
        result = _of_preview(preview, job) | {"has_changes": bool(preview.changes or preview.outputs)}
    elif job.options["base_template"]:
        name = request.name or "stack"
        preview = compare_files(name, _base(job), job.bundle(), request, job.console.warn)
        result = _of_preview(preview, job) | {"has_changes": bool(preview.changes or preview.outputs)}
    else:
        outcome = _run(_BY_STATE[job.options["state"]], job)
        # A server in ERROR fails a run, but a comparison that shows it has done its job.
        outcome.failure = None
        preview = outcome.preview or Preview(request.name)
        result = _of_outcome(outcome, job) | {
            "has_changes": outcome.changed or bool(preview.changes) or preview.awaits_commit
        }
    return result | {"changed": False, "markdown": render_markdown(preview)}


def _base(job: Job) -> Bundle:
    """The base gets the same `secret_parameters`, where it declares them, or each would show as a change."""
    base = job.bundle("base_template")
    declared = Library(base).top.parameters.keys() - base.parameters.keys()
    secrets = job.options["secret_parameters"] or {}
    return base.with_parameters(secret_parameters={name: secrets[name] for name in secrets if name in declared})


def stack_info(job: Job, network: str | None = None, always: tuple[str, ...] = ("nested_stacks",)) -> Result:
    """`network` is the inventory's option. `always` is included unasked, and the inventory needs none of it."""
    options = job.options
    if options["owner"]:
        job.console.warn("owner matches nothing: a nested stack is part of its parent, and listed in nested_stacks.")
        return {"changed": False, "stacks": [], "report": ""}
    if options["view"] == "list":
        return short_list(job)
    reporter = reporter_for(job)
    stacks = describe_stacks(
        job.access(),
        job.console,
        name=options["name"],
        status=options["status"],
        tags=options["tags"] or (),
        include=[*always, *(options["include"] or ()), *(["drift"] if options["view"] == "drift" else [])],
        network=network,
        tell=reporter.add,
    )
    project = options["project"]
    chosen = [stack for stack in stacks if not project or project in (stack["project_id"], stack.get("project_name"))]
    if stacks and not chosen:
        job.console.warn(f"project matches nothing: only the login's project, {stacks[0]['project_id']}, is read.")
    if options["view"] in ("show", "events", "outputs") and not chosen:
        refuse_unknown_stack(job)
    report = reporter.text() if chosen else "No stacks."
    return {"changed": False, "stacks": [_with_familiar_keys(stack) for stack in chosen], "report": report}


def stack_host_keys(job: Job) -> Result:
    keys, is_news = host_keys(job.access(), job.request(), job.console)
    return {"changed": is_news, "host_keys": keys}


def stack_export(job: Job) -> Result:
    """Ansible would take a result with the key `skipped` for that of a task that did not run."""
    found = export(job.access(), job.console, job.options["ids"])
    return {"changed": False, "template": found.template, "import": found.ids, "left_out": found.left_out}


def stack_deployments(job: Job) -> Result:
    replies, request = job.options["replies"], job.request()
    request.check_mode |= replies is None
    with open_session(job.access(), request, job.console) as session:
        if replies is None:
            work, servers = due_work(session)
            return {"changed": False, "name": request.name, "work": work, "servers": servers}
        changed, failures = take_replies(session, replies)
    return {"changed": changed} | ({"failed": True, "msg": " ".join(failures)} if failures else {})


def state_move(job: Job) -> Result:
    name, target, lock_source = (job.options[key] for key in ("name", "target_state_store", "lock_source"))
    moved, location = move_to(target, name, job.access(), job.console, lock_source, job.check_mode)
    return {"changed": moved, "state_store": location}


HANDLERS: dict[str, Callable[[Job], Result]] = {
    "stack": lambda job: change_stack(_BY_STATE[job.options["state"]], job),
    "stack_scale": partial(change_stack, scale),
    "server_replace": partial(change_stack, replace_server),
    "stack_rollback": lambda job: change_stack(cancel if job.options["cancel"] else rollback, job),
    "stack_snapshot": lambda job: change_stack(_OF_SNAPSHOT[job.options["state"]], job),
    "stack_adopt": partial(change_stack, adopt_stack),
    "stack_diff": stack_diff,
    "stack_deployments": stack_deployments,
    "stack_host_keys": stack_host_keys,
    "stack_export": stack_export,
    "stack_info": stack_info,
    "state_move": state_move,
    "template_info": template_info,
}


def _of_preview(preview: Preview, job: Job, as_done: Callable[[], Preview] | None = None) -> Result:
    text = render_text(preview)
    result: Result = {
        "changes": [asdict(change) for change in preview.changes],
        "output_changes": [asdict(change) for change in preview.outputs],
        "quotas": [asdict(quota) for quota in preview.quotas],
        "drift": [asdict(drift) for drift in preview.drift],
        "notes": preview.notes,
        "batches": [asdict(batch) for batch in preview.batches],
        "pauses": preview.pauses,
        "plan": text,
        "plan_digest": preview.digest,
    }
    if job.diff:
        if job.palette or as_done:
            paint = (lambda line, style: job.palette[style].format(line)) if job.palette else None
            text = render_text(as_done() if as_done else preview, paint)
        result["diff"] = {"prepared": text.rstrip("\n") + "\n"}
    return result


def _of_outcome(outcome: Outcome, job: Job) -> Result:
    result = _of_preview(outcome.preview or Preview(job.options["name"]), job, outcome.as_done) | {
        "changed": outcome.changed,
        "outputs": outcome.outputs,
        "servers": outcome.servers,
        "revision": outcome.revision,
        "awaits_finalize": outcome.awaits_finalize,
        "not_undone": outcome.not_undone,
        "paused": outcome.paused,
        "owed_deployments": outcome.owed_deployments,
        "disturbed": outcome.disturbed,
    }
    if outcome.stack is not None:
        result["stack"] = _with_familiar_keys(outcome.stack)
    if outcome.kept_secrets:
        result[KEPT_SECRETS] = outcome.kept_secrets
    if outcome.failure:
        result |= {"failed": True, "msg": outcome.failure}
    return result


def _with_familiar_keys(stack: dict[str, Any]) -> dict[str, Any]:
    """Adds the other names under which `openstack.cloud` returns the same facts."""
    return {"stack_name": stack.get("name"), "template_description": stack.get("description")} | stack
