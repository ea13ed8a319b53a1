"""The path that every module takes, in Ansible and in process: whatever happens, it ends in a result that is safe."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ..run.request import Console
from ..text import printable, printable_lines
from . import masking
from .failures import failure
from .inputs import gather_bundles
from .job import Job, with_environment
from .results import Result

Handler = Callable[[Job], Result]


def execute(handler: Handler, job: Job) -> Result:
    mask, outer = masking.for_messages(job.options), job.console
    warnings: dict[str, None] = {}

    def safe(text: str) -> str:
        return printable_lines(mask.text(text))

    def warn(sentence: str) -> None:
        if (shown := safe(sentence)) not in warnings:
            warnings[shown] = None
            outer.warn(shown)

    console = Console(lambda line: outer.progress(printable(mask.text(line))), warn, outer.cancelled)
    try:
        options = with_environment(job.options)
        mask = masking.for_messages(options)
        if not options["wait"]:
            warn("wait: false has no effect, since no service would carry the run on. Use Ansible's async instead.")
        bundles = gather_bundles(options) if job.bundles is None else job.bundles
        result = handler(replace(job, options=options, bundles=bundles, console=console))
    except Exception as error:
        result = failure(error)
    _mask_outputs(result, masking.for_outputs(job.options))
    result |= {key: safe(result[key]) for key in ("msg", "exception") if key in result}
    return result | {"warnings": list(warnings)}


def _mask_outputs(result: Result, mask: masking.Mask) -> None:
    if "outputs" in result:
        result["outputs"] = mask.data(result["outputs"])
    for output in result.get("stack", {}).get("outputs") or ():
        output["output_value"] = mask.data(output["output_value"])
