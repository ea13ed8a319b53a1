"""Finds the handler of a module, and calls any module in process."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..cloud.pace import Pace
from ..errors import HearthError
from ..run.request import Console
from .execution import Handler, execute
from .failures import failure
from .job import Job
from .results import Result
from .specs import validated


def run_module(
    module: str,
    options: Mapping[str, Any],
    *,
    check_mode: bool = False,
    diff: bool = False,
    console: Console | None = None,
    pace: Pace | None = None,
) -> Result:
    """Takes the options as a playbook gives them, and returns the module's result, also on failure."""
    try:
        job = Job(validated(module, options), check_mode=check_mode, diff=diff, console=console or Console(), pace=pace)
    except HearthError as error:
        return failure(error) | {"warnings": []}
    return execute(handler_of(module), job)


def handler_of(module: str) -> Handler:
    if module == "template_info":
        from .template_info import template_info

        return template_info
    if module == "stack_info":
        from .stack_info import stack_info

        return stack_info
    from . import handlers

    handler: Handler = getattr(handlers, module)
    return handler
