"""The path that every module takes, in Ansible and in process: whatever happens, it ends in a result that is safe."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..run.request import Console
from ..template.problems import TemplateError
from ..text import printable, printable_lines
from ..values import MASK, scrub, watching_secrets
from .console import last_words, watched_console
from .failures import failure
from .job import KEPT_SECRETS, Job, Result, SealedInputs, gather_bundles, with_environment
from .masking import Mask, named_secrets, secret_parameters
from .specs import RESERVED, SEALED, SENSITIVE, SPECS


def serve(name: str, handler: Callable[[Job], Result]) -> None:
    """Runs a module as Ansible starts it, in a process of its own.

    Each module brings its handler, because Ansible parses and packs all that a module imports, for every playbook.
    """
    spec = {option: rules for option, rules in SPECS[name].items() if option not in RESERVED}
    module = AnsibleModule(spec | {SEALED: {"type": "str", "no_log": True}}, supports_check_mode=True)
    inputs = SealedInputs.unseal(module.params[SEALED]) if module.params[SEALED] else SealedInputs()
    options = {option: module.params.get(option) for option in SPECS[name]} | inputs.options
    console = watched_console(inputs.progress_file)
    job = Job(options, inputs.bundles, module.check_mode, module._diff, inputs.palette, console, coming=inputs.coming)
    with last_words(inputs.last_words_file) as say:
        result = execute(handler, job)
        say(_state_of(options.get("name"), result))

    for warning in result.pop("warnings"):
        module.warn(warning)
    shown = {option: MASK if option in SENSITIVE and value else value for option, value in options.items()}
    result["invocation"] = {"module_args": shown}
    if result.pop("failed", False):
        module.fail_json(**result)
    module.exit_json(**result)


def _state_of(name: str | None, result: Result) -> str:
    stack = result.get("stack")
    revision = f", and its last good revision is {result['revision']}" if result.get("revision") else ""
    state = f" The stack is {stack['status']}{revision}." if stack else ""
    if not result.get("failed"):
        return printable(f"{name}: the run came to its end before it could be stopped.{state}")
    return printable(f"{name}: stopped.{state} {result['msg']}")


def execute(handler: Callable[[Job], Result], job: Job) -> Result:
    # A message may quote a library or the cloud, which may quote what they were sent.
    mask, outer = Mask(named_secrets(job.options)), job.console
    warnings: dict[str, None] = {}

    def safe(text: str) -> str:
        return printable_lines(mask.text(text))

    def warn(sentence: str) -> None:
        if (shown := safe(scrub(sentence, foreign=False))) not in warnings:
            warnings[shown] = None
            outer.warn(shown)

    console = Console(lambda line: outer.progress(printable(mask.text(line))), warn, outer.cancelled)
    with ExitStack() as on_exit:
        # A template's mistakes are masked where they are found. Here, a default such as "password" would hit a name.
        is_masked = False
        try:
            options = with_environment(job.options)
            mask = Mask(named_secrets(options))
            on_exit.enter_context(watching_secrets(named_secrets(options)))
            if not options["wait"]:
                warn("wait: false has no effect, since no service would carry the run on. Use Ansible's async instead.")
            bundles = gather_bundles(options) if job.bundles is None else job.bundles
            result = handler(replace(job, options=options, bundles=bundles, console=console))
        except Exception as error:
            result, is_masked = failure(error), isinstance(error, TemplateError)
        if "msg" in result and not is_masked:
            result["msg"] = scrub(result["msg"], foreign=False)
    kept = secret_parameters({"secret_parameters": result.pop(KEPT_SECRETS, None)})
    _mask_outputs(result, Mask([*secret_parameters(job.options), *kept]))
    result |= {key: safe(result[key]) for key in ("msg", "exception") if key in result}
    if result.get("failed"):
        result = _escaped(result)
    return result | {"warnings": list(warnings)}


def _escaped(value: Any) -> Any:
    """Ansible prints all of a failed result, as JSON that leaves bidi overrides and 8-bit controls as they are."""
    if isinstance(value, dict):
        return {_escaped(key): _escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_escaped(item) for item in value]
    return re.sub(r"[^\0-~]+", lambda found: printable(found[0]), value) if isinstance(value, str) else value


def _mask_outputs(result: Result, mask: Mask) -> None:
    """The engine returns a declared output as it is; `secret_parameters` promises more."""
    if "outputs" in result:
        result["outputs"] = mask.data(result["outputs"])
    for output in result.get("stack", {}).get("outputs") or ():
        output["output_value"] = mask.data(output["output_value"])
