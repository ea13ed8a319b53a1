"""One call of a module, and its options in the engine's terms."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, fields

from ..cloud.pace import Pace
from ..errors import HearthError
from ..run.request import Access, Console, Request
from ..template.bundle import Bundle
from .specs import CONNECTION, Options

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


def access_of(options: Options, pace: Pace | None = None) -> Access:
    given = {name: options[name] for name in (*_FROM_ENVIRONMENT, "concurrency") if options[name] is not None}
    connection = {name: options[name] for name in CONNECTION if options[name] is not None}
    if "sdk_log_path" not in connection:
        connection.pop("sdk_log_level", None)
    return Access(connection=connection, pace=pace or Pace(), **given)


@dataclass
class Job:
    options: Options
    bundles: dict[str, Bundle] | None = None
    check_mode: bool = False
    diff: bool = False
    palette: dict[str, str] = field(default_factory=dict)
    console: Console = field(default_factory=Console)
    pace: Pace | None = None

    def bundle(self, option: str = "template") -> Bundle:
        return (self.bundles or {})[option]

    def access(self) -> Access:
        return access_of(self.options, self.pace)

    def request(self) -> Request:
        names = (each.name for each in fields(Request))
        request = Request(**{name: self.options[name] for name in names if self.options.get(name) is not None})
        request.check_mode = self.check_mode
        request.moved = {old: str(new) for old, new in request.moved.items()}
        if request.revision not in (None, "previous"):
            request.revision = int(self.options["revision"])
        if self.bundles:
            request.bundle, request.parameters, request.secret_parameters = self.bundle(), {}, {}
        return request
