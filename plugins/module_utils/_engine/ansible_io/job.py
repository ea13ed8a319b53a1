"""One call of a module: what the action plugin sends, the user's files, and the options in the engine's terms."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any

from ..cloud.pace import Pace
from ..errors import HearthError
from ..plan.goal import ImportSource
from ..run.request import Access, Console, Request
from ..template.bundle import Bundle
from ..template.fetch import is_url
from ..template.gather import gather
from ..values import bare_id
from .specs import CONNECTION, Options

Result = dict[str, Any]
KEPT_SECRETS = "kept_secrets"
"""A key of the result that `dispatch` takes out again."""
_FROM_ENVIRONMENT = ("state_store", "state_passphrase", "previous_state_passphrase", "lock_timeout")


def with_environment(options: Options) -> Options:
    """Read where the module runs, so that the task's `environment` keyword counts. A blank variable is unset."""
    found: Options = {
        name: os.environ.get(f"HEARTH_{name.upper()}") or None
        for name in _FROM_ENVIRONMENT
        if options[name] in (None, "")
    }
    if seconds := found.get("lock_timeout"):
        if not seconds.isdecimal():
            raise HearthError(f"HEARTH_LOCK_TIMEOUT must be a whole number of seconds, not '{seconds}'.")
        found["lock_timeout"] = int(seconds)
    return options | found


def absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def gather_bundles(
    options: Options, find: Callable[[str], str] = absolute, read: Callable[[str], bytes] | None = None
) -> dict[str, Bundle]:
    """The bundle of `template` and that of `base_template`, under those names, where the options ask for them."""
    if options.get("state", "present") != "present" or not options.get("template"):
        return {}

    def located(paths: list[str] | None) -> list[str]:
        return [path if is_url(path) else find(path.removeprefix("file://")) for path in paths or ()]

    return {
        f"{side}template": gather(
            located([options[f"{side}template"]])[0],
            located(options[f"{side}environment"]),
            parameters=options[f"{side}parameters"],
            secret_parameters=None if side else options["secret_parameters"],
            search_path=located(options["search_path"]),
            read=read,
        )
        for side in ("", "base_")
        if options.get(f"{side}template")
    }


@dataclass
class SealedInputs:
    """What the action plugin hands to the module."""

    options: Options = field(default_factory=dict)
    bundles: dict[str, Bundle] | None = None
    """None where the module is to read the files itself."""
    progress_file: str | None = None
    last_words_file: str | None = None
    palette: dict[str, str] = field(default_factory=dict)
    """For each style of line in a plan, a format string that colours it."""
    coming: list[list[str]] = field(default_factory=list)
    """The type and the name of each object that an earlier preview of another stack would make."""

    def seal(self) -> str:
        data: dict[str, Any] = dict(vars(self))
        if self.bundles is not None:
            data["bundles"] = {name: bundle.to_data() for name, bundle in self.bundles.items()}
        # The prefix keeps Ansible from taking the string for a dict.
        return "sealed:" + json.dumps(data)

    @classmethod
    def unseal(cls, text: str) -> SealedInputs:
        data = json.loads(text.removeprefix("sealed:"))
        if data["bundles"] is not None:
            data["bundles"] = {name: Bundle.from_data(bundle) for name, bundle in data["bundles"].items()}
        return cls(**data)


@dataclass
class Job:
    options: Options
    bundles: dict[str, Bundle] | None = None
    check_mode: bool = False
    diff: bool = False
    palette: dict[str, str] = field(default_factory=dict)
    console: Console = field(default_factory=Console)
    pace: Pace | None = None
    coming: list[list[str]] = field(default_factory=list)

    def bundle(self, option: str = "template") -> Bundle:
        return (self.bundles or {})[option]

    def access(self) -> Access:
        options = self.options
        given = {name: options[name] for name in (*_FROM_ENVIRONMENT, "concurrency") if options[name] is not None}
        connection = {name: options[name] for name in CONNECTION if options[name] is not None}
        if "sdk_log_path" not in connection:
            connection.pop("sdk_log_level", None)
        return Access(connection=connection, pace=self.pace or Pace(), **given)

    def request(self) -> Request:
        names = (each.name for each in fields(Request))
        request = Request(**{name: self.options[name] for name in names if self.options.get(name) is not None})
        request.check_mode = self.check_mode
        request.heat_stack = request.heat_stack or request.name
        request.moved = {old: str(new) for old, new in request.moved.items()}
        if self.options.get("state", "present") == "present":
            request.imports = {
                address: ImportSource(**source) if isinstance(source, dict) else ImportSource(bare_id(source))
                for address, source in (self.options.get("import") or {}).items()
            }
        if request.revision not in (None, "previous"):
            request.revision = int(self.options["revision"])
        if self.bundles:
            request.bundle, request.parameters, request.secret_parameters = self.bundle(), {}, {}
        return request


def with_familiar_keys(stack: dict[str, Any]) -> dict[str, Any]:
    """Adds the other names under which `openstack.cloud` returns the same facts."""
    return {"stack_name": stack.get("name"), "template_description": stack.get("description")} | stack
