"""The stack_info module."""

from __future__ import annotations

from ..operations.info import describe_stacks
from .job import Job
from .results import Result, with_familiar_keys


def stack_info(job: Job, network: str | None = None) -> Result:
    """`network` is the inventory's option."""
    options = job.options
    if options["owner"]:
        job.console.warn("owner matches nothing: a nested stack is part of its parent, and listed in its resources.")
        return {"changed": False, "stacks": []}
    stacks = describe_stacks(
        job.access(),
        job.console,
        name=options["name"],
        status=options["status"],
        tags=options["tags"] or (),
        include=options["include"] or (),
        network=network,
    )
    project = options["project"]
    chosen = [stack for stack in stacks if not project or project in (stack["project_id"], stack.get("project_name"))]
    if stacks and not chosen:
        job.console.warn(
            f"project matches nothing: only the stacks of {stacks[0]['project_id']}, the login's, are read."
        )
    return {"changed": False, "stacks": [with_familiar_keys(stack) for stack in chosen]}
