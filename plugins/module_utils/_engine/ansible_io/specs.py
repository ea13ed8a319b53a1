"""The options of every module, and the rules between them."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ..errors import HearthError, did_you_mean
from ..plan.batch_sizes import read_serial
from ..text import printable

Options = dict[str, Any]
Spec = dict[str, dict[str, Any]]

_STRINGS = {"type": "list", "elements": "str"}

CONNECTION: Spec = {
    "cloud": {"type": "raw"},
    "auth": {"type": "dict"},
    "auth_type": {"type": "str"},
    "region_name": {"type": "str"},
    "interface": {"type": "str", "choices": ["public", "internal", "admin"], "aliases": ["endpoint_type"]},
    "validate_certs": {"type": "bool", "aliases": ["verify"]},
    "ca_cert": {"type": "str", "aliases": ["cacert"]},
    "client_cert": {"type": "str", "aliases": ["cert"]},
    "client_key": {"type": "str", "aliases": ["key"], "no_log": True},
    "api_timeout": {"type": "int"},
    "sdk_log_path": {"type": "str"},
    "sdk_log_level": {"type": "str", "choices": ["INFO", "DEBUG"], "default": "INFO"},
}
COMMON: Spec = CONNECTION | {
    "state_store": {"type": "str"},
    "state_passphrase": {"type": "str", "no_log": True},
    "previous_state_passphrase": {"type": "str", "no_log": True},
    "lock_timeout": {"type": "int"},
    "concurrency": {"type": "int"},
    "timeout": {"type": "int", "default": 3600},
    "wait": {"type": "bool", "default": True},
}
_NAME: Spec = {"name": {"type": "str", "required": True}}
_SECRETS: Spec = {"secret_parameters": {"type": "dict", "no_log": True}}
_TEMPLATE: Spec = _SECRETS | {
    "template": {"type": "str"},
    "environment": _STRINGS,
    "parameters": {"type": "dict"},
    "search_path": _STRINGS,
    "remote_src": {"type": "bool", "default": False},
}
_INTENT: Spec = {
    "protect": _STRINGS,
    "moved": {"type": "dict"},
    "import": {"type": "dict"},
    "replace": _STRINGS,
    "reset_sizes": {"type": "bool", "default": False},
    "keep_parameters": {"type": "bool", "default": False},
    "alarm_receiver": {"type": "str"},
    "tags": _STRINGS | {"aliases": ["tag"]},
}
_STRATEGY: Spec = {
    "replace_strategy": {"type": "str", "choices": ["auto", "keep_old", "delete_old"], "default": "auto"},
    "max_unavailable": {"type": "int"},
    "drift": {"type": "str", "choices": ["repair", "strict", "ignore"], "default": "repair"},
}
_FINALIZE: Spec = {"finalize": {"type": "bool", "default": True}}
_APPROVAL: Spec = {"plan_digest": {"type": "str"}, "message": {"type": "str"}}
_PAUSES: Spec = {
    "serial": {"type": "raw"},
    "pause": _STRINGS | {"choices": ["batches", "hooks"]},
    "resume": {"type": "str"},
}
_DEPLOYMENTS: Spec = {"deployments": {"type": "str", "choices": ["agent", "ssh"]}}
_RUN: Spec = (
    _DEPLOYMENTS | _STRATEGY | _FINALIZE | _APPROVAL | _PAUSES | {"rollback": {"type": "bool", "default": True}}
)

SPECS: dict[str, Spec] = {
    "stack": {
        **_NAME,
        "state": {
            "type": "str",
            "choices": ["present", "absent", "finalized", "abandoned", "suspended", "resumed"],
            "default": "present",
        },
        "lost_state": {"type": "str", "choices": ["refuse", "delete", "abandon"], "default": "refuse"},
        **_TEMPLATE,
        **_INTENT,
        **_RUN,
        **COMMON,
    },
    "stack_diff": {
        "name": {"type": "str"},
        "state": {"type": "str", "choices": ["present", "absent", "suspended", "resumed"], "default": "present"},
        "base_template": {"type": "str"},
        "base_environment": _STRINGS,
        "base_parameters": {"type": "dict"},
        "base_revision": {"type": "raw"},
        "target_revision": {"type": "raw"},
        **_TEMPLATE,
        **_INTENT,
        **_STRATEGY,
        **_FINALIZE,
        **_PAUSES,
        **_DEPLOYMENTS,
        **COMMON,
    },
    "stack_scale": {
        **_NAME,
        "group": {"type": "str"},
        "count": {"type": "int"},
        "remove": _STRINGS,
        "policy": {"type": "str"},
        "alarms": {"type": "bool", "default": False},
        **_RUN,
        **COMMON,
    },
    "server_replace": {**_NAME, "server": {"type": "str", "required": True}, **_RUN, **COMMON},
    "stack_rollback": {
        **_NAME,
        "revision": {"type": "raw"},
        "cancel": {"type": "bool", "default": False},
        "resume": _PAUSES["resume"],
        **_DEPLOYMENTS,
        **_STRATEGY,
        **_APPROVAL,
        **COMMON,
    },
    "stack_snapshot": {
        **_NAME,
        "snapshot": {"type": "str", "required": True},
        "state": {"type": "str", "choices": ["present", "absent", "restored"], "default": "present"},
        **_STRATEGY,
        **_APPROVAL,
        "rollback": _RUN["rollback"],
        "resume": _PAUSES["resume"],
        **_DEPLOYMENTS,
        **COMMON,
    },
    "stack_info": {
        "name": {"type": "str"},
        "status": {"type": "str"},
        "tags": _STRINGS,
        "include": _STRINGS | {"choices": ["drift", "events", "bundle"]},
        "view": {"type": "str", "choices": ["list", "show", "events", "outputs", "drift"]},
        "address": {"type": "str"},
        "output": {"type": "str"},
        "limit": {"type": "raw"},
        "owner": {"type": "str", "aliases": ["owner_id"]},
        "project": {"type": "str", "aliases": ["project_id"]},
        **COMMON,
    },
    "stack_deployments": {**_NAME, "replies": {"type": "list", "elements": "dict"}, **COMMON},
    "stack_host_keys": {**_NAME, **COMMON},
    "stack_adopt": {
        **_NAME,
        "heat_stack": {"type": "str"},
        "release": {"type": "bool", "default": False},
        **_DEPLOYMENTS,
        **_SECRETS,
        **_APPROVAL,
        **COMMON,
    },
    "stack_export": {"ids": _STRINGS, **COMMON},
    "state_move": {
        **_NAME,
        "target_state_store": {"type": "str"},
        "lock_source": {"type": "bool", "default": True},
        **COMMON,
    },
    # It takes the common options, and uses none, so that one `module_defaults` serves the whole group.
    "template_info": {**_TEMPLATE, "template": {"type": "str", "required": True}, **COMMON},
}
SEALED = "sealed_inputs"
RESERVED = ("message",)
"""Ansible forbids a module these names. The action plugin takes them, and hands them over sealed."""
SENSITIVE = (
    "cloud",
    "auth",
    "client_key",
    "state_store",
    "target_state_store",
    "state_passphrase",
    "previous_state_passphrase",
    "parameters",
    "base_parameters",
    "secret_parameters",
    "replies",
)
"""Ansible would write these to syslog and `-vvv`; marked `no_log`, each leaf would be starred out of every result."""

_LEAST = {"count": 0, "lock_timeout": 0, "concurrency": 1, "max_unavailable": 1, "timeout": 1, "api_timeout": 1}
_NEEDS = {
    "environment": "template",
    "base_template": "template",
    "base_environment": "base_template",
    "base_parameters": "base_template",
    "target_revision": "base_revision",
}
_LONGEST_MESSAGE = 1000
_RECEIVER = re.compile(r"none|https?://([\w.-]+|\[[\da-fA-F:.]+\])(:\d{1,5})?(/[\w.~%/-]*)?", re.ASCII)


def plain(value: Any) -> Any:
    """JSON data, without Ansible's string classes; dates and vaulted values become text."""
    return json.loads(json.dumps(value, default=lambda each: dict(each) if isinstance(each, Mapping) else str(each)))


def validated(module: str, given: Mapping[str, Any]) -> Options:
    """Every option of the module under its main name, converted to its type; None where it was left out."""
    spec = SPECS[module]
    names = [name for main, option in spec.items() for name in (main, *option.get("aliases", ()))]
    for name in given:
        if name not in names:
            raise HearthError(f"hearth.openstack.{module} has no option '{name}'.{did_you_mean(name, names)}")
    if "plan_digest" in given and not str(given["plan_digest"] or "").strip():
        raise HearthError("plan_digest is empty. Give the digest of the approved plan, or leave the option out.")
    # The validator's only use for no_log is to collect values to mask, which masking.py does with more care.
    checker = ArgumentSpecValidator({name: option | {"no_log": False} for name, option in spec.items()})
    result = checker.validate({name: value for name, value in plain(given).items() if value is not None})
    if result.error_messages:
        raise HearthError("; ".join(result.error_messages))
    options = {name: result.validated_parameters.get(name) for name in spec}
    if options.get("import"):
        options["import"] = {address: _import_source(address, source) for address, source in options["import"].items()}
    _check_values(options)
    _check_combination(module, options)
    return options


def _import_source(address: str, source: Any) -> str | dict[str, str]:
    def is_word(value: Any) -> bool:
        return isinstance(value, str | int) and not isinstance(value, bool) and bool(str(value).strip())

    if is_word(source):
        return str(source)
    if isinstance(source, dict) and source.keys() == {"stack", "address"} and all(map(is_word, source.values())):
        return {key: str(value) for key, value in source.items()}
    raise HearthError(
        f"import must give '{printable(address)}' an object's id, or a dict with the keys stack and address."
    )


def _check_values(options: Options) -> None:
    for name, least in _LEAST.items():
        if isinstance(options.get(name), bool):
            raise HearthError(f"{name} must be a number, not {str(options[name]).lower()}.")
        if options.get(name) is not None and options[name] < least:
            raise HearthError(f"{name} must be {least} or more, not {options[name]}.")
    for name in ("name", "template", "base_template", "server", "group", "policy"):
        if options.get(name) == "":
            raise HearthError(f"{name} is empty.")
    if not isinstance(options["cloud"], str | dict | None):
        raise HearthError("cloud must be the name of a cloud in clouds.yaml, or a dict like an entry of that file.")
    read_serial(options.get("serial"))
    # The value is not quoted: it may hold the very password that it must not.
    if options.get("alarm_receiver") is not None and not _RECEIVER.fullmatch(options["alarm_receiver"]):
        raise HearthError(
            "alarm_receiver must be none, or an http or https URL with no user, password, query or fragment. "
            "Aodh logs the URLs that it calls, so they can hold no secret."
        )
    if "snapshot" in options and not re.fullmatch(r"\w[\w.:+-]{0,63}", options["snapshot"], re.ASCII):
        raise HearthError(
            f"snapshot must be a name of at most 64 letters, digits and the signs _ . : + -, that starts with a letter "
            f"or a digit, not '{options['snapshot']}'."
        )
    for name in ("revision", "base_revision", "target_revision"):
        if options.get(name) not in (None, "previous") and not str(options[name]).isdecimal():
            raise HearthError(f"{name} must be a number or 'previous', not '{options[name]}'.")
    if options.get("view") and options["limit"] is not None and not str(options["limit"]).isdecimal():
        raise HearthError(f"limit must be a number of lines, or 0 for all, not '{options['limit']}'.")
    if len(options.get("message") or "") > _LONGEST_MESSAGE:
        raise HearthError(f"message is longer than {_LONGEST_MESSAGE} characters.")


def _check_combination(module: str, options: Options) -> None:
    state = options.get("state", "present")
    for name, needed in _NEEDS.items():
        if state == "present" and options.get(name) and not options[needed]:
            raise HearthError(f"{name} needs {needed} too.")
    if options.get("lost_state", "refuse") != "refuse" and state not in ("absent", "abandoned"):
        raise HearthError("lost_state applies only with state: absent or state: abandoned.")
    if (state, options.get("lost_state")) == ("abandoned", "delete"):
        raise HearthError("state: abandoned keeps the resources, so lost_state cannot be delete. Use abandon.")
    if options.get("base_revision") is not None and (
        options["template"] or options["parameters"] or state != "present"
    ):
        raise HearthError("base_revision compares two stored revisions: leave template, parameters and state out.")
    if options.get("view") in ("show", "events", "outputs") and not options["name"]:
        raise HearthError(f"Give name (hearth_name in a playbook): {options['view']} is about one stack.")
    if module == "stack_diff" and not (options["name"] or options["base_template"]):
        raise HearthError("Give name, to compare with the deployed stack, or base_template, to compare with files.")
    if module == "stack_diff" and state != "present" and options["base_template"]:
        raise HearthError(f"state: {state} is previewed on a deployed stack, and takes no base_template.")
    if options.get("cancel") and options["revision"] is not None:
        raise HearthError("cancel undoes the run that it stops: leave revision out.")
    # Not `required` in the spec, since it reaches the module sealed.
    if module == "state_move" and not (options["target_state_store"] or "").strip():
        raise HearthError("Give target_state_store, the store to move the state to.")
    if module == "stack_scale":
        sized = options["count"] is not None or options["remove"] is not None
        if options["policy"] and (options["count"] is not None or options["remove"]):
            raise HearthError("policy decides the size itself: leave count and remove out.")
        if options["alarms"] and (sized or options["group"] or options["policy"]):
            raise HearthError("With alarms, the stack's alarms choose: leave group, count, remove and policy out.")
        if not (options["policy"] or options["alarms"] or (options["group"] and sized)):
            raise HearthError("Give group with count or remove, or give policy, or alarms: true.")
