"""The option `view` of stack_info."""

from __future__ import annotations

from ..errors import HearthError, did_you_mean
from ..operations.reports.stack_list import list_stacks, list_text
from ..operations.reports.views import Reporter
from .job import Job, Result


def reporter_for(job: Job) -> Reporter:
    options = job.options
    reporter = Reporter(options["name"], options["view"], (options["address"] or "").strip("/"), options["output"])
    if options["view"] and options["limit"] is not None:
        reporter.limit = int(options["limit"])
    return reporter


def short_list(job: Job) -> Result:
    options = job.options
    found = list_stacks(
        job.access(), job.console, options["name"], options["status"], options["tags"] or (), options["project"]
    )
    stacks = [{"name": each.name, "status": each.summary.status, "revision": each.summary.revision} for each in found]
    return {"changed": False, "stacks": stacks, "report": "\n".join(list_text(found))}


def refuse_unknown_stack(job: Job) -> None:
    name = job.options["name"]
    names = [each.name for each in list_stacks(job.access(), job.console, None, None, (), None)]
    if name in names:
        raise HearthError(f"The stack '{name}' does not match status, tags or project.")
    raise HearthError(f"There is no stack '{name}'.{did_you_mean(name, names)} The playbook list shows all stacks.")
