"""What each module that reaches the cloud asks of the engine."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ..operations.adopt.adoption import adopt_stack
from ..operations.delete import delete
from ..operations.deploy import deploy
from ..operations.finalize import finalize
from ..operations.opening import open_session
from ..operations.replace_server import replace_server
from ..operations.rollback import rollback
from ..operations.scale import scale
from ..preview.changes import Preview
from ..run.request import Outcome, Request
from ..run.session import Session
from ..template.bundle import Bundle
from ..template.library import Library
from .job import Job
from .results import Result, of_outcome, of_preview


def stack(job: Job) -> Result:
    operations: dict[str, Callable[[Session], Outcome]] = {
        "present": deploy,
        "absent": delete,
        "finalized": finalize,
        "abandoned": partial(delete, abandons=True),
    }
    operation = operations[job.options["state"]]
    return of_outcome(_run(operation, job, job.request()), job)


def stack_scale(job: Job) -> Result:
    return of_outcome(_run(scale, job, job.request()), job)


def server_replace(job: Job) -> Result:
    return of_outcome(_run(replace_server, job, job.request()), job)


def stack_rollback(job: Job) -> Result:
    return of_outcome(_run(rollback, job, job.request()), job)


def stack_adopt(job: Job) -> Result:
    request = job.request()
    request.heat_stack = request.heat_stack or request.name
    return of_outcome(_run(adopt_stack, job, request), job)


def stack_diff(job: Job) -> Result:
    from ..preview.render_markdown import render_markdown

    job = replace(job, check_mode=True, diff=True)
    request = job.request()
    if job.options["base_template"]:
        from ..operations.compare import compare_files

        name = request.name or "stack"
        preview = compare_files(name, _base(job), job.bundle(), request, job.console.warn)
        result = of_preview(preview, job) | {"has_changes": bool(preview.changes or preview.outputs)}
    else:
        outcome = _run(delete if job.options["state"] == "absent" else deploy, job, request)
        # A server in ERROR fails a run, but a comparison that shows it has done its job.
        outcome.failure = None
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


def _run(operation: Callable[[Session], Outcome], job: Job, request: Request) -> Outcome:
    with open_session(job.access(), request, job.console) as session:
        return operation(session)
