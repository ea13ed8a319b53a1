"""What each module that reaches the cloud asks of the engine."""

from __future__ import annotations

from dataclasses import replace

from ..plan.changes import Preview
from ..run import operations
from ..template.bundle import Bundle
from ..template.library import Library
from .job import Job
from .results import Result, of_outcome, of_preview


def stack(job: Job) -> Result:
    operation = {
        "present": operations.deploy,
        "absent": operations.delete,
        "finalized": operations.finalize,
        "abandoned": operations.abandon,
    }[job.options["state"]]
    return of_outcome(operation(job.access(), job.request(), job.console), job)


def stack_scale(job: Job) -> Result:
    return of_outcome(operations.scale(job.access(), job.request(), job.console), job)


def server_replace(job: Job) -> Result:
    return of_outcome(operations.replace_server(job.access(), job.request(), job.console), job)


def stack_rollback(job: Job) -> Result:
    return of_outcome(operations.rollback(job.access(), job.request(), job.console), job)


def stack_adopt(job: Job) -> Result:
    request = job.request()
    request.heat_stack = request.heat_stack or request.name
    return of_outcome(operations.adopt(job.access(), request, job.console), job)


def stack_diff(job: Job) -> Result:
    from ..plan.render_markdown import render_markdown

    job = replace(job, check_mode=True, diff=True)
    request = job.request()
    if job.options["base_template"]:
        from ..plan.offline import compare

        name = request.name or "stack"
        preview = compare(name, _base(job), job.bundle(), request, job.console.warn)
        result = of_preview(preview, job) | {"has_changes": bool(preview.changes or preview.outputs)}
    else:
        operation = operations.delete if job.options["state"] == "absent" else operations.diff
        outcome = operation(job.access(), request, job.console)
        preview = outcome.preview or Preview(request.name)
        result = of_outcome(outcome, job) | {
            "has_changes": outcome.changed or bool(preview.changes) or preview.awaits_commit
        }
    return result | {"changed": False, "markdown": render_markdown(preview)}


def _base(job: Job) -> Bundle:
    """The base gets the same `secret_parameters`, where it declares them, or each would show as a change."""
    base = job.bundle("base_template")
    declared = Library(base).top.parameters.keys() - base.parameters.keys()
    secrets = job.options["secret_parameters"] or {}
    return base.with_parameters(secret_parameters={name: secrets[name] for name in secrets if name in declared})
