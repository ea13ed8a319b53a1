"""The module `stack_diff`: a preview, or a comparison of two templates or revisions."""

from __future__ import annotations

from dataclasses import replace

from ..operations.compare import compare_files
from ..operations.compare_revisions import compare_revisions
from ..operations.opening import open_session
from ..preview.changes import Preview
from ..preview.render_markdown import render_markdown
from ..template.bundle import Bundle
from ..template.library import Library
from .job import Job, Result
from .outcomes import of_outcome, of_preview, run_operation
from .stack_states import BY_STATE


def stack_diff(job: Job) -> Result:
    job = replace(job, check_mode=True, diff=True)
    request = job.request()
    if job.options["base_revision"] is not None:
        with open_session(job.access(), request, job.console) as session:
            preview = compare_revisions(session, job.options["base_revision"], job.options["target_revision"])
        result = of_preview(preview, job) | {"has_changes": bool(preview.changes or preview.outputs)}
    elif job.options["base_template"]:
        name = request.name or "stack"
        preview = compare_files(name, _base(job), job.bundle(), request, job.console.warn)
        result = of_preview(preview, job) | {"has_changes": bool(preview.changes or preview.outputs)}
    else:
        outcome = run_operation(BY_STATE[job.options["state"]], job)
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
