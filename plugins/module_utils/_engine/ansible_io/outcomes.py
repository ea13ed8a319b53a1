"""Runs an operation on a stack, and gives its outcome as a module's result."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict

from ..operations.opening import foresee, open_session
from ..preview.changes import Preview
from ..preview.render_text import render_text
from ..run.request import Outcome
from ..run.session import Session
from .job import KEPT_SECRETS, Job, Result, with_familiar_keys

Operation = Callable[[Session], Outcome]


def run_operation(operation: Operation, job: Job) -> Outcome:
    with open_session(job.access(), job.request(), job.console) as session:
        foresee(session, job.coming)
        return operation(session)


def change_stack(operation: Operation, job: Job) -> Result:
    return of_outcome(run_operation(operation, job), job)


def of_preview(preview: Preview, job: Job, as_done: Callable[[], Preview] | None = None) -> Result:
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


def of_outcome(outcome: Outcome, job: Job) -> Result:
    result = of_preview(outcome.preview or Preview(job.options["name"]), job, outcome.as_done) | {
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
        result["stack"] = with_familiar_keys(outcome.stack)
    if outcome.kept_secrets:
        result[KEPT_SECRETS] = outcome.kept_secrets
    if outcome.failure:
        result |= {"failed": True, "msg": outcome.failure}
    return result
