"""What the engine found, as a module's result."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from ..preview.changes import Preview
from ..preview.render_text import render_text
from ..run.request import Outcome
from .job import Job

Result = dict[str, Any]


def of_preview(preview: Preview, job: Job) -> Result:
    text = render_text(preview)
    result: Result = {
        "changes": [asdict(change) for change in preview.changes],
        "output_changes": [asdict(change) for change in preview.outputs],
        "quotas": [asdict(quota) for quota in preview.quotas],
        "drift": [asdict(drift) for drift in preview.drift],
        "notes": preview.notes,
        "plan": text,
        "plan_digest": preview.digest,
    }
    if job.diff:
        if job.palette:
            text = render_text(preview, lambda line, kind: job.palette[kind].format(line))
        result["diff"] = {"prepared": text.rstrip("\n") + "\n"}
    return result


def of_outcome(outcome: Outcome, job: Job) -> Result:
    result = of_preview(outcome.preview or Preview(job.options["name"]), job) | {
        "changed": outcome.changed,
        "outputs": outcome.outputs,
        "servers": outcome.servers,
        "revision": outcome.revision,
        "awaits_finalize": outcome.awaits_finalize,
        "not_undone": outcome.not_undone,
    }
    if outcome.stack is not None:
        result["stack"] = with_familiar_keys(outcome.stack)
    if outcome.failure:
        result |= {"failed": True, "msg": outcome.failure}
    return result


def with_familiar_keys(stack: dict[str, Any]) -> dict[str, Any]:
    """Adds the other names under which `openstack.cloud` returns the same facts."""
    return {"stack_name": stack.get("name"), "template_description": stack.get("description")} | stack
