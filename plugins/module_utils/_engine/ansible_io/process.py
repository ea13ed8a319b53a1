"""A module as Ansible starts it: a process of its own."""

from __future__ import annotations

from ansible.module_utils.basic import AnsibleModule

from ..values import MASK
from .console import watched_console
from .dispatch import handler_of
from .execution import execute
from .inputs import SEALED, SENSITIVE, Parcel
from .job import Job
from .specs import SPECS


def serve(name: str) -> None:
    module = AnsibleModule(SPECS[name] | {SEALED: {"type": "str", "no_log": True}}, supports_check_mode=True)
    parcel = Parcel.unseal(module.params[SEALED]) if module.params[SEALED] else Parcel()
    options = {option: module.params[option] for option in SPECS[name]} | parcel.options
    console = watched_console(parcel.progress_file)
    job = Job(options, parcel.bundles, module.check_mode, module._diff, parcel.palette, console)
    result = execute(handler_of(name), job)

    for warning in result.pop("warnings"):
        module.warn(warning)
    shown = {option: MASK if option in SENSITIVE and value else value for option, value in options.items()}
    result["invocation"] = {"module_args": shown}
    if result.pop("failed", False):
        module.fail_json(**result)
    module.exit_json(**result)
