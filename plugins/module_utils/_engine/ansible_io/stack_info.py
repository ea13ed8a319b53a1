"""What the modules `stack_info` and `stack_host_keys` read. The inventory reads the same."""

from __future__ import annotations

from ..operations.host_keys import host_keys
from ..operations.info import describe_stacks
from .job import Job, Result, with_familiar_keys
from .reporting import refuse_unknown_stack, reporter_for, short_list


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
    return {"changed": False, "stacks": [with_familiar_keys(stack) for stack in chosen], "report": report}


def stack_host_keys(job: Job) -> Result:
    keys, is_news = host_keys(job.access(), job.request(), job.console)
    return {"changed": is_news, "host_keys": keys}
